"""Cost matrices given as data frames: decisions down the side, and classes across the top."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np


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


def values_of(costs: Any) -> Any:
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

    Names that are indices say where they belong. With other names class i is column i, which
    gets a warning if it is suspect, unless the caller has `matched` its classes to the columns.
    """
    frame = as_frame(costs)
    if frame is None:
        return costs
    classes, decisions = list(frame.columns), list(frame.index)
    if len(set(classes)) < len(classes):
        raise ValueError(f"`costs` must have one column for each class. Received: {classes}.")
    columns = permutation(range(len(classes)), classes)
    if columns is None:
        columns = list(range(len(classes)))
        if not matched and not frame.columns.is_monotonic_increasing:
            warnings.warn(
                f"The classes of `costs` are taken in the order of its columns, {classes}, as "
                "there are no names to match them with. `predict_proba` has them sorted. If this "
                "order is right, pass `costs.to_numpy()`.",
                stacklevel=4,
            )
    rows = rows_of_classes(frame, [classes[column] for column in columns])
    rows = rows or permutation(range(len(decisions)), decisions) or list(range(len(decisions)))
    return values_of(costs)[..., rows, :][..., columns]


def labels_and_costs(labels: Any, costs: Any) -> tuple[Any, Any]:
    """`for_indices(costs)`, and labels that go with it: names become the column's index."""
    frame = as_frame(costs)
    classes = None if frame is None else _class_names(frame)
    if classes is None:
        return labels, for_indices(costs)
    if _is_frame(labels) and labels.shape[1] > 1:  # one-hot
        return probabilities_and_costs(labels, costs)
    if not _holds_text(labels):
        return labels, for_indices(costs)
    return _indices(labels, classes, "labels"), for_indices(costs, matched=True)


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
    return _indices(decisions, classes if are_classes else list(frame.index), argument)


def probabilities_and_costs(probabilities: Any, costs: Any) -> tuple[Any, Any]:
    """`for_indices(costs)`, and probabilities whose named columns follow its own."""
    frame = as_frame(costs)
    if frame is None:
        return probabilities, costs
    if frame.shape[1] == 2 and np.shape(probabilities)[1:] in ((), (1,)):
        return _of_second_class(probabilities, frame), for_indices(costs, matched=True)
    if not _is_frame(probabilities):
        return probabilities, for_indices(costs)
    classes = _class_names(frame) or list(range(frame.shape[1]))
    given = [_class_of(name) for name in names_of(probabilities.columns) or []]
    if order := permutation(classes, given):
        return probabilities.iloc[:, order], for_indices(costs, matched=True)
    if _class_names(frame) and set(find(classes, given)) != {None}:
        raise ValueError(f"`costs` has the classes {classes}. Received columns for {given}.")
    return probabilities, for_indices(costs)


def _of_second_class(probabilities: Any, frame: Any) -> Any:
    """One column of probabilities, which may be named after either of two classes."""
    classes = _class_names(frame)
    if classes is None:
        return probabilities
    name = (
        probabilities.columns[0] if _is_frame(probabilities) else getattr(probabilities, "name", "")
    )
    (place,) = find([_class_of(name)], classes)
    if place is None:
        warnings.warn(
            f"One column of probabilities is taken as that of {classes[1]!r}, the second column "
            "of `costs`. If that is right, name it so, or pass `costs.to_numpy()`.",
            stacklevel=5,
        )
    return 1 - probabilities if place == 0 else probabilities


def _class_of(column: Any) -> Any:
    return column.removeprefix("probability_") if isinstance(column, str) else column


def _class_names(frame: Any) -> list[Any] | None:
    """None where the columns are class indices."""
    names = list(frame.columns)
    return None if permutation(range(len(names)), names) else names


def _indices(values: Any, names: list[Any], argument: str) -> np.ndarray:
    given = np.asarray(values, object)
    distinct = list(dict.fromkeys(given.flat))
    places = dict(zip(distinct, find(distinct, names), strict=True))
    for name, place in places.items():
        if place is None:
            raise ValueError(
                f"`{argument}` must be among {names}, as in `costs`. Received: {name!r}."
            )
    return np.reshape([places[name] for name in given.flat], given.shape)


def _holds_text(values: Any) -> bool:
    if not isinstance(values, list | tuple | np.ndarray) and not hasattr(values, "to_numpy"):
        return False
    array = np.asarray(values)
    return array.dtype.kind in "OU" and any(isinstance(value, str) for value in array.flat)


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "iloc")
