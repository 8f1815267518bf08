"""Where costs meet the names of classes and decisions.

Each public call makes a `CostMatrix` of its `costs`, and matches its labels, probabilities or model
with that. Behind it there are only arrays and indices.
"""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from keras_costsens.core import checks
from keras_costsens.core.class_names import (
    class_of,
    find,
    have_an_order,
    indices_of,
    names_of,
    permutation,
)
from keras_costsens.core.named_probabilities import NamedProbabilities, refuse_sorted_classes


@dataclasses.dataclass(frozen=True, eq=False)
class CostMatrix:
    """Costs `(..., D, K)`, with the names that a data frame gave them.

    Decisions that are named after the classes have been put in the order of those.

    Attributes:
        values: An array; or what the user gave, if that was no data frame.
        classes: Of the columns; None unless it was a data frame.
        decisions: Of the rows; None if they are merely numbered.
        suits_indices: Whether it is plain which column a class index stands for.
        is_sorted: Whether the columns stand as scikit-learn's classes do.
        has_own_columns: Whether the user, and not pandas, has named them.
    """

    values: Any
    classes: list[Any] | None = None
    decisions: list[Any] | None = None
    suits_indices: bool = True
    is_sorted: bool = False
    has_own_columns: bool = False

    @classmethod
    def of(cls, costs: Any) -> Self:
        """From an array, a tensor, a data frame, or a data frame for each example."""
        frame = _first_frame(costs)
        if frame is None:
            return cls(costs)
        classes, decisions = list(frame.columns), names_of(frame.index)
        if len(set(classes)) < len(classes):
            raise ValueError(f"`costs` must have one column for each class. Received: {classes}.")
        is_sorted = frame.columns.is_monotonic_increasing
        if indices := permutation(range(len(classes)), classes):
            # Folders are sorted as text: "0", "1", "10", "2". Class 2 may then be "2" or "10".
            suits_indices = is_sorted = indices == sorted(indices) or not is_sorted
        else:
            # Of two classes the positive one comes last, however it sorts.
            suits_indices = have_an_order(classes) or (len(classes) > 2 and is_sorted)
        values = _values_of(costs, frame)
        if rows := _rows_of_classes(decisions, classes):
            values, decisions = values[..., rows, :], classes
        has_own_columns = names_of(frame.columns) is not None
        return cls(values, classes, decisions, suits_indices, is_sorted, has_own_columns)

    def by_indices(self) -> Self:
        """For use beside arrays: a row or a column that is named by an index moves there."""
        values, classes, decisions = self.values, self.classes, self.decisions
        if rows := permutation(range(len(decisions or ())), decisions):
            values, decisions = values[..., rows, :], None
        if columns := permutation(range(len(classes or ())), classes):
            values, classes = values[..., columns], [(classes or [])[each] for each in columns]
        decisions = classes if self.decisions == self.classes else decisions
        return dataclasses.replace(self, values=values, classes=classes, decisions=decisions)

    @property
    def class_names(self) -> list[Any] | None:
        """None where the columns are class indices."""
        if self.classes is None or permutation(range(len(self.classes)), self.classes):
            return None
        return self.classes

    def numbers(self, examples: tuple[int, ...] | None = None) -> np.ndarray:
        """The values in float64, checked."""
        return checks.check_matrices(self.values, examples).astype(np.float64, copy=False)

    def require_order(self, is_matched: bool = False) -> Self:
        """Raise unless class i is sure to be column i."""
        if not (self.suits_indices or is_matched):
            raise ValueError(
                f"`costs` has the classes {list(self.classes or ())[:10]}, and there are no names "
                "to match them with. Give the labels by name, or the probabilities as a data "
                "frame, such as `pd.DataFrame(probabilities, columns=model.classes_)`. If class i "
                "is column i of `costs`, pass `costs.to_numpy()`."
            )
        return self

    def match_labels(self, labels: Any) -> Any:
        """As indices of the columns, or as one-hot rows in their order."""
        if names := self.class_names:
            if _is_frame(labels) and labels.shape[1] > 1:
                return self.match_probabilities(labels)
            if _holds_text(labels) or _are_numbered(labels, names):
                return indices_of(labels, names, "labels")
        self.require_order()
        return labels

    def match_decisions(self, decisions: Any, argument: str = "decisions") -> Any:
        """As indices of the rows."""
        if self.classes is None or not _holds_text(decisions):
            return decisions
        return indices_of(decisions, self.decisions or [*range(self.values.shape[-2])], argument)

    def match_probabilities(self, probabilities: Any) -> Any:
        """With their columns in the order of these. One column is made that of class 1."""
        if isinstance(probabilities, NamedProbabilities) and probabilities.classes is not None:
            probabilities = self._by_names(probabilities)
        if self.classes is None:
            if _is_frame(probabilities) and probabilities.shape[1] == 2:
                _check_order_of_two(probabilities)
            return probabilities
        if len(self.classes) == 2 and np.shape(probabilities)[1:] in ((), (1,)):
            return self._of_second_class(probabilities)
        if _is_frame(probabilities):
            given = [class_of(name) for name in names_of(probabilities.columns) or []]
            if order := permutation(self.class_names or range(len(self.classes)), given):
                return probabilities.iloc[:, order]
            if self.class_names and set(find(self.classes, given)) != {None}:
                raise ValueError(
                    f"`costs` has the classes {self.classes}. Received columns for {given}."
                )
        # Columns without names are sorted, if they come from scikit-learn.
        self.require_order(self.is_sorted)
        return probabilities

    def _by_names(self, probabilities: NamedProbabilities) -> Any:
        """A data frame, if the costs have the same names; or an array, if its order is sure."""
        import pandas as pd  # loaded already, as an estimator made these

        classes, values = probabilities.classes or [], np.asarray(probabilities)
        are_known = self.has_own_columns and None not in find(classes, self.classes or [])
        if not are_known and self.class_names:
            raise ValueError(
                f"`costs` has the classes {self.classes}. Received columns for {classes}."
            )
        if not are_known:
            probabilities.check_order()
            return values
        if len(classes) == 1 and not self.class_names:
            return values if find(classes, [0, 1]) == [1] else 1 - values
        return pd.DataFrame(values, columns=classes)

    def _of_second_class(self, probabilities: Any) -> Any:
        """One column of probabilities, which may be named after either of two classes."""
        classes = self.class_names
        if classes is None:
            return probabilities
        (name,) = getattr(probabilities, "columns", [getattr(probabilities, "name", None)])
        (place,) = find([class_of(name)], classes)
        if place is None and not have_an_order(classes):
            raise ValueError(
                f"Nothing says whether this one column of probabilities is for {classes[0]!r} or "
                f"for {classes[1]!r}. Name it, as in "
                f"`pd.Series(probabilities, name={classes[1]!r})`."
            )
        return 1 - probabilities if place == 0 else probabilities

    def places_among(self, classes: Sequence[Any] | None) -> list[int] | None:
        """For each column, its place among a model's `classes`; None unless both have names."""
        if self.classes is None or classes is None:
            return None
        order = permutation(self.classes, classes)
        if order is None and self.class_names:
            raise ValueError(
                f"The columns of `costs` must be the classes {list(classes)[:10]}. "
                f"Received: {self.classes[:10]}."
            )
        return order

    def for_network(self, classes: Sequence[Any] | None) -> Any:
        """The values for outputs of these `classes`, if known. The rows keep their numbers."""
        if order := self.places_among(classes):
            return self.values[..., np.argsort(order)]
        if not self.suits_indices:
            raise ValueError(
                f"`costs` has the classes {list(self.classes or ())[:10]}, and the model's are not "
                "known by name. Give `class_names=`, in the order of its outputs, to "
                "`kc.calibrate` or `kc.assess`; a calibrated model keeps them. Or pass an array in "
                "that order."
            )
        return self.by_indices().values

    def for_estimator(
        self, classes: np.ndarray, positive_known: bool, decisions: Sequence[Any] | None = None
    ) -> Self:
        """With `classes` as its columns. Decisions that are the classes have no names of their own.

        Args:
            positive_known: Whether the user has said which of two classes comes last.
            decisions: The model's own names for them. Rows without names are taken for those.
        """
        values, names, given = self.numbers(), classes.tolist(), self.decisions
        if values.shape[-1] != len(names):
            raise ValueError(
                f"`costs` has columns for {values.shape[-1]} classes, but there are {len(names)}: "
                f"{names[:10]}."
            )
        own = list(decisions) if decisions and len(decisions) == values.shape[-2] else None
        if own and list(map(str, own)) == list(map(str, names)):
            own = None  # decisions that are the classes go with their columns
        columns = permutation(names, self.classes) if self.has_own_columns else None
        if columns:
            values = values[..., columns]
        elif self.has_own_columns and self.classes != list(range(len(names))):
            raise ValueError(
                f"The columns of `costs` must be the classes {names}. Received: {self.classes}. "
                "Rename them, or use those names as the labels."
            )
        elif not (positive_known or have_an_order(names)) and (
            own or self.classes or not _treat_classes_alike(values)
        ):
            raise ValueError(_unsettled(names))

        if own and (rows := permutation(own, given)):
            return type(self)(values[..., rows, :], names, own)
        if rows := _rows_of_classes(given, names):
            return type(self)(values[..., rows, :], names)
        if (own and not given) or values.shape[-2] != len(names) or not _are_numbers(given or []):
            return type(self)(values, names, given or own)
        if columns:
            # Its decisions are labels, so each row must stand in the place of its class.
            values = values[..., columns, :]
            values = values[..., rows_by_class(values), :]
        return type(self)(values, names)

    def names(
        self, shape: Sequence[int], classes: Sequence[Any] | None = None
    ) -> tuple[list[str], list[str]]:
        """Of the decisions and the classes: these, or else a model's `classes`, or numbers."""
        matrix = self if self.places_among(classes) else self.by_indices()
        own = self.class_names or list(range(shape[-1]))
        are_classes = self.classes is not None and self.decisions == self.classes
        decisions = own if are_classes else matrix.decisions or list(range(shape[-2]))
        shown = self.classes if matrix is self else classes
        shown = own if shown is None else shown
        return list(map(str, shown if decisions == own else decisions)), list(map(str, shown))


def check_costs(costs: Any, examples: tuple[int, ...] | None = None) -> np.ndarray:
    """Finite matrices for class indices."""
    return checks.check_matrices(CostMatrix.of(costs).by_indices().require_order().values, examples)


def check_shared_costs(costs: Any) -> np.ndarray:
    """The costs that all examples share, in float64: one matrix, or one for each label."""
    matrices = check_costs(costs).astype(np.float64)
    if matrices.ndim != 2 and (matrices.ndim, matrices.shape[-1]) != (3, 2):
        raise ValueError(
            "`costs` must be one (D, K) matrix, or (L, D, 2) for several labels; for a matrix per "
            f"example use `kc.pack` with EDBD or EDCE. Received: shape {matrices.shape}."
        )
    return matrices


def decision_names(count: int, classes: np.ndarray, names: Sequence[Any] | None) -> np.ndarray:
    """What `predict` calls each of `count` decisions: its name, its class, or its row number."""
    if names is None:
        return classes if count == len(classes) else np.arange(count)
    if list(map(str, names)) == list(map(str, classes)):
        return classes  # they keep the labels' own type
    return np.array(names, object if any(isinstance(name, str) for name in names) else None)


def rows_by_class(costs: np.ndarray) -> np.ndarray:
    """The order of a square matrix's rows that makes decision i the right one for class i."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    regret = costs - costs.min(axis=-2, keepdims=True)
    regret = regret.reshape(-1, *costs.shape[-2:]).mean(axis=0)
    classes, rows = linear_sum_assignment(regret.T)
    return rows if regret[rows, classes].sum() < np.trace(regret) else classes


def _first_frame(costs: Any) -> Any:
    """The data frame that has the names of `costs`, or None: itself, or the first of many."""
    if isinstance(costs, list | tuple) or getattr(costs, "dtype", None) == np.dtype(object):
        costs = costs if _is_frame(costs) or not np.iterable(costs) else next(iter(costs), None)
    return costs if _is_frame(costs) else None


def _values_of(costs: Any, first: Any) -> np.ndarray:
    """The numbers of one data frame or of many, all in the order of the `first`."""
    if costs is first:
        return costs.to_numpy()
    matrices = []
    for row, frame in enumerate(costs):
        rows = permutation(list(first.index), list(getattr(frame, "index", ())))
        columns = permutation(list(first.columns), list(getattr(frame, "columns", ())))
        if rows is None or columns is None:
            raise ValueError(f"`costs` must have the same names throughout, but row {row} has not.")
        matrices.append(frame.to_numpy()[rows][:, columns])
    return np.stack(matrices)


def _rows_of_classes(decisions: list[Any] | None, classes: list[Any]) -> list[int] | None:
    """Each class's row in a square matrix; None if the decisions are not named after classes."""
    if decisions is None or len(decisions) != len(classes):
        return None
    rows = permutation(classes, decisions)
    if rows is None and not _are_numbers(decisions) and set(find(classes, decisions)) != {None}:
        raise ValueError(
            f"The rows of `costs` must be the classes {classes}, or decisions with names of "
            f"their own. Received: {decisions}."
        )
    return rows


def _treat_classes_alike(costs: np.ndarray) -> bool:
    """Whether the matrices are the same in any order of the classes."""
    if costs.shape[-2] != costs.shape[-1]:
        return False
    diagonal = np.eye(costs.shape[-1], dtype=bool)
    return bool((costs == np.where(diagonal, costs[..., :1, :1], costs[..., :1, 1:2])).all())


def _unsettled(classes: list[Any]) -> str:
    remedy = "Use the columns' indices as the labels, or give"
    if len(classes) == 2:
        remedy = (
            f"Name the positive class, as in pos_label={classes[0]!r}; or use labels that are True "
            "for it; or give"
        )
    return (
        f"Nothing says which column of `costs` is for which of the classes {classes[:10]}. "
        f"{remedy} `costs` as a data frame with the classes as its columns."
    )


def _check_order_of_two(probabilities: Any) -> None:
    """Beside an array of costs, columns that are merely sorted do not say which is class 1."""
    classes = [class_of(name) for name in probabilities.columns]
    are_numbered = [str(name)[-1:] for name in classes] == ["0", "1"]  # as are p0 and p1
    is_sorted = probabilities.columns.is_monotonic_increasing
    if is_sorted and not (are_numbered or have_an_order(classes)):
        refuse_sorted_classes(classes)


def _are_numbers(names: Sequence[Any]) -> bool:
    return all(isinstance(name, numbers.Integral) and type(name) is not bool for name in names)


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
