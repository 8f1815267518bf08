"""Cost matrices given as data frames: decisions down the side, and classes across the top."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens._utils.class_order import have_an_order
from keras_costsens._utils.named_probabilities import NamedProbabilities, refuse_sorted_classes


def as_frame(costs: Any) -> Any:
    """The data frame that has the names of `costs`, or None: itself, or the first of many."""
    if _is_frame(costs):
        return costs
    if isinstance(costs, list | tuple) or getattr(costs, "dtype", None) == np.dtype(object):
        first = next(iter(costs), None) if np.iterable(costs) else None
        return first if _is_frame(first) else None
    return None


def names_of(axis: Any) -> list[Any] | None:
    """The names along an axis, or None for the numbering that pandas gives by default."""
    names = list(axis)
    by_default = type(axis).__name__ == "RangeIndex" and names == list(range(len(names)))
    return None if by_default else names


def find(wanted: Sequence[Any], names: Sequence[Any]) -> list[int | None]:
    """The place of each of `wanted` among `names`. Failing an equal name, the spelling counts."""
    exact = {name: place for place, name in enumerate(names)}
    spelled = {str(name).strip().lower(): place for place, name in enumerate(names)}
    return [exact.get(name, spelled.get(str(name).strip().lower())) for name in wanted]


def permutation(wanted: Sequence[Any], names: Sequence[Any] | None) -> list[int] | None:
    """The order that turns `names` into `wanted`, or None unless they are the same names."""
    if names is None or len(names) != len(wanted):
        return None
    places = [place for place in find(wanted, names) if place is not None]
    return places if len(set(places)) == len(names) else None


def in_own_order(costs: Any) -> Any:
    """The numbers of `costs` as they stand, for a use to which the classes' order is nothing."""
    return costs if as_frame(costs) is None else _values_of(costs)


def _values_of(costs: Any) -> Any:
    """The numbers of one data frame or of many, all in the order of the first."""
    if _is_frame(costs):
        return costs.to_numpy()
    first, matrices = as_frame(costs), []
    for row, frame in enumerate(costs):
        rows = permutation(list(first.index), list(getattr(frame, "index", ())))
        columns = permutation(list(first.columns), list(getattr(frame, "columns", ())))
        if rows is None or columns is None:
            raise ValueError(f"`costs` must have the same names throughout, but row {row} has not.")
        matrices.append(frame.to_numpy()[rows][:, columns])
    return np.stack(matrices)


def rows_of_classes(frame: Any, classes: Sequence[Any]) -> list[int] | None:
    """Each class's row in a square matrix; None if the decisions are not named after classes."""
    decisions = names_of(frame.index)
    if decisions is None or len(decisions) != len(classes):
        return None
    rows = permutation(classes, decisions)
    numbered = frame.index.dtype.kind in "iu"
    if rows is None and not numbered and set(find(classes, decisions)) != {None}:
        raise ValueError(
            f"The rows of `costs` must be the classes {list(classes)}, or decisions with names of "
            f"their own. Received: {decisions}."
        )
    return rows


def for_indices(costs: Any, matched: bool = False) -> Any:
    """The matrices for class indices, with decision i in the place of class i.

    Names that are indices say where they belong. With other names class i is column i, if the
    caller has `matched` its classes to the columns, or if no other order can have been meant.
    """
    frame = as_frame(costs)
    if frame is None:
        return costs
    classes, decisions = list(frame.columns), list(frame.index)
    if len(set(classes)) < len(classes):
        raise ValueError(f"`costs` must have one column for each class. Received: {classes}.")
    if not (matched or _suits_indices(frame)):
        raise ValueError(
            f"`costs` has the classes {classes[:10]}, and there are no names to match them "
            "with. Give the labels by name, or the probabilities as a data frame, such as "
            "`pd.DataFrame(probabilities, columns=model.classes_)`. If class i is column i of "
            "`costs`, pass `costs.to_numpy()`."
        )
    columns = permutation(range(len(classes)), classes) or list(range(len(classes)))
    rows = rows_of_classes(frame, [classes[column] for column in columns])
    rows = rows or permutation(range(len(decisions)), decisions) or list(range(len(decisions)))
    return _values_of(costs)[..., rows, :][..., columns]


def _suits_indices(frame: Any) -> bool:
    """Whether it is plain which column a class index stands for."""
    classes = list(frame.columns)
    if _class_names(frame) is None:
        return not _are_numbers_sorted_as_text(frame)
    # Of two classes the positive one comes last, however it sorts.
    return have_an_order(classes) or (len(classes) > 2 and frame.columns.is_monotonic_increasing)


def _are_numbers_sorted_as_text(frame: Any) -> bool:
    """As folders are: "0", "1", "10", "2". Class 2 may then be "2" or "10"."""
    places = permutation(range(frame.shape[1]), list(frame.columns))
    return places is not None and places != sorted(places) and frame.columns.is_monotonic_increasing


def for_classes(costs: Any, classes: Sequence[Any] | None) -> Any:
    """The matrices for a model whose columns are these `classes`; None if they are not known.

    The rows are numbered as `kc.decide` numbers them: as in the frame, or as its columns where the
    decisions are named after the classes.
    """
    frame, order = as_frame(costs), class_places(costs, classes)
    if order is not None:
        rows = rows_of_classes(frame, list(frame.columns)) or list(range(len(frame)))
        return _values_of(costs)[..., rows, :][..., np.argsort(order)]
    if frame is not None and not _suits_indices(frame):
        raise ValueError(
            f"`costs` has the classes {list(frame.columns)[:10]}, and the model's are not known by "
            "name. Give `class_names=`, in the order of its outputs, to `kc.calibrate` or "
            "`kc.assess`; a calibrated model keeps them. Or pass an array in that order."
        )
    return for_indices(costs)


def class_places(costs: Any, classes: Sequence[Any] | None) -> list[int] | None:
    """For each column of `costs`, its place among `classes`; None unless both have names."""
    frame = as_frame(costs)
    if frame is None or classes is None:
        return None
    order = permutation(list(frame.columns), classes)
    if order is None and _class_names(frame) is not None:
        raise ValueError(
            f"The columns of `costs` must be the classes {list(classes)[:10]}. "
            f"Received: {list(frame.columns)[:10]}."
        )
    return order


def labels_and_costs(labels: Any, costs: Any) -> tuple[Any, Any]:
    """`for_indices(costs)`, and labels that go with it: names become the column's index."""
    frame = as_frame(costs)
    classes = None if frame is None else _class_names(frame)
    if classes is None:
        return labels, for_indices(costs)
    if _is_frame(labels) and labels.shape[1] > 1:  # one-hot
        return probabilities_and_costs(labels, costs)
    if not (_holds_text(labels) or _are_numbered(labels, classes)):
        return labels, for_indices(costs)
    return indices_of(labels, classes, "labels"), for_indices(costs, matched=True)


def axis_names(costs: Any, shape: tuple[int, ...]) -> tuple[list[str], list[str]]:
    """The decisions and the classes of `for_indices(costs)`; their numbers, if they have none."""
    decisions, classes, frame = list(range(shape[-2])), list(range(shape[-1])), as_frame(costs)
    if frame is not None:
        classes = _class_names(frame) or classes
        if rows_of_classes(frame, classes) is not None:
            decisions = classes
        elif permutation(decisions, list(frame.index)) is None:
            decisions = list(frame.index)
    return list(map(str, decisions)), list(map(str, classes))


def decision_indices(decisions: Any, costs: Any, argument: str = "decisions") -> Any:
    """Decisions given by name, as rows of `for_indices(costs)`."""
    frame = as_frame(costs)
    if frame is None or not _holds_text(decisions):
        return decisions
    classes = list(frame.columns)
    are_classes = rows_of_classes(frame, classes) is not None
    return indices_of(decisions, classes if are_classes else list(frame.index), argument)


def probabilities_and_costs(probabilities: Any, costs: Any) -> tuple[Any, Any]:
    """`for_indices(costs)`, and probabilities whose named columns follow its own."""
    frame = as_frame(costs)
    if isinstance(probabilities, NamedProbabilities) and probabilities.classes is not None:
        probabilities = _by_names(probabilities, frame)
    if frame is None:
        if _is_frame(probabilities) and probabilities.shape[1] == 2:
            _check_order_of_two(probabilities)
        return probabilities, costs
    if frame.shape[1] == 2 and np.shape(probabilities)[1:] in ((), (1,)):
        return _of_second_class(probabilities, frame), for_indices(costs, matched=True)
    # Columns without names are sorted, if they come from scikit-learn.
    are_sorted = frame.columns.is_monotonic_increasing and not _are_numbers_sorted_as_text(frame)
    if not _is_frame(probabilities):
        return probabilities, for_indices(costs, matched=are_sorted)
    classes = _class_names(frame) or list(range(frame.shape[1]))
    given = [class_of(name) for name in names_of(probabilities.columns) or []]
    if order := permutation(classes, given):
        return probabilities.iloc[:, order], for_indices(costs, matched=True)
    if _class_names(frame) and set(find(classes, given)) != {None}:
        raise ValueError(f"`costs` has the classes {classes}. Received columns for {given}.")
    return probabilities, for_indices(costs, matched=are_sorted)


def _check_order_of_two(probabilities: Any) -> None:
    """Beside an array of costs, columns that are merely sorted do not say which is class 1."""
    classes = [class_of(name) for name in probabilities.columns]
    are_numbered = [str(name)[-1:] for name in classes] == ["0", "1"]  # as are p0 and p1
    if probabilities.columns.is_monotonic_increasing and not (
        are_numbered or have_an_order(classes)
    ):
        refuse_sorted_classes(classes)


def _by_names(probabilities: NamedProbabilities, frame: Any) -> Any:
    """A data frame, if the costs have the same names; or else an array, if its order is sure."""
    import pandas as pd  # loaded already, as an estimator made these

    classes, values = probabilities.classes or [], np.asarray(probabilities)
    names = None if frame is None else names_of(frame.columns)
    if names is None or (_class_names(frame) is None and None in find(classes, names)):
        probabilities.check_order()
        return values
    if None in find(classes, names):
        raise ValueError(f"`costs` has the classes {names}. Received columns for {classes}.")
    if len(classes) == 1 and _class_names(frame) is None:
        return values if find(classes, [0, 1]) == [1] else 1 - values
    return pd.DataFrame(values, columns=classes)


def _of_second_class(probabilities: Any, frame: Any) -> Any:
    """One column of probabilities, which may be named after either of two classes."""
    is_frame, classes = _is_frame(probabilities), _class_names(frame)
    if classes is None:
        return probabilities
    name = probabilities.columns[0] if is_frame else getattr(probabilities, "name", None)
    (place,) = find([class_of(name)], classes)
    if place is None and not have_an_order(classes):
        raise ValueError(
            f"Nothing says whether this one column of probabilities is for {classes[0]!r} or for "
            f"{classes[1]!r}. Name it, as in `pd.Series(probabilities, name={classes[1]!r})`."
        )
    return 1 - probabilities if place == 0 else probabilities


def class_of(column: Any) -> Any:
    """The class that a column of probabilities is named after."""
    return column.removeprefix("probability_") if isinstance(column, str) else column


def _class_names(frame: Any) -> list[Any] | None:
    """None where the columns are class indices."""
    names = list(frame.columns)
    return None if permutation(range(len(names)), names) else names


def indices_of(values: Any, names: list[Any], argument: str) -> np.ndarray:
    """The place of each of the `values` among the `names`."""
    given = np.asarray(values, object)
    distinct = list(dict.fromkeys(given.flat))
    places = dict(zip(distinct, find(distinct, names), strict=True))
    for name, place in places.items():
        if place is None:
            raise ValueError(
                f"`{argument}` must be among {names}, as in `costs`. Received: {name!r}."
            )
    return np.reshape([places[name] for name in given.flat], given.shape)


def _is_array(values: Any) -> bool:
    return isinstance(values, list | tuple | np.ndarray) or hasattr(values, "to_numpy")


def _are_numbered(labels: Any, classes: list[Any]) -> bool:
    """Whether the classes have numbers for names, such as 1 to 3, and `labels` are not one-hot."""
    if not _is_array(labels) or not all(isinstance(name, numbers.Real) for name in classes):
        return False
    array = np.asarray(labels)
    return array.shape[1:][-1:] != (len(classes),) or not np.allclose(array.sum(axis=-1), 1)


def _holds_text(values: Any) -> bool:
    if not _is_array(values):
        return False
    array = np.asarray(values)
    return array.dtype.kind in "OU" and any(isinstance(value, str) for value in array.flat)


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "iloc")
