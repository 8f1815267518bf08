"""What the scikit-learn estimators that take costs share: reading `y`, and scoring."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score
from sklearn.utils import column_or_1d

from keras_costsens.core import checks
from keras_costsens.core.class_names import cost_order
from keras_costsens.core.evaluate import savings, total_and_baseline
from keras_costsens.core.leaking_costs import refuse_leaking_costs
from keras_costsens.core.named_cost_matrix import CostMatrix, decision_names

COSTS_FORGOTTEN = "This model was fitted with costs for each row, so `{}` needs `costs` too."


class CostsMixin:
    """For an estimator on arrays, which gives `_decide`. It keeps the classes and the costs."""

    __metadata_request__score: ClassVar = {"costs": True}
    pos_label: Any
    trust_costs: bool

    def _decide(self, X: Any, costs: Any, method: str) -> tuple[np.ndarray, CostMatrix]:
        """Indices of the decisions, and the costs whose rows they are."""
        raise NotImplementedError

    def _learn_classes(self, classes: np.ndarray, matrix: CostMatrix, has_costs: bool) -> None:
        """From the results of `read_targets`."""
        self._cost_classes, self.classes_ = classes, np.sort(classes)
        self._named_decisions, self._has_costs = matrix.decisions, has_costs
        self._costs = matrix if matrix.values.ndim == 2 else None

    def _matched(self, costs: Any, method: str) -> CostMatrix:
        """Those of a later call, or else the one matrix of the fit."""
        if costs is not None:
            is_known, own = self.pos_label is not None, self._named_decisions
            return CostMatrix.of(costs).for_estimator(self._cost_classes, is_known, own)
        if self._costs is None:
            raise ValueError(COSTS_FORGOTTEN.format(method))
        return self._costs

    def _names_in(self, matrix: CostMatrix) -> np.ndarray:
        return decision_names(matrix.values.shape[-2], self._cost_classes, matrix.decisions)

    def score(self, X: Any, y: Any, costs: Any = None, sample_weight: Any = None) -> float:
        """How good the decisions on labelled rows are.

        Args:
            X: `(N, features)`.
            y: Labels `(N,)`.
            costs: As for `fit`. By default the one matrix that it was given.
            sample_weight: `(N,)`, how much each row counts.

        Returns:
            The savings of `predict`; or its accuracy, if neither `fit` nor this call had costs.
        """
        decisions, matrix = self._decide(X, costs, "score")
        classes = self._cost_classes
        labels = pd.Index(classes).get_indexer(np.ravel(y))
        if costs is None and not self._has_costs:
            return float(accuracy_score(labels, decisions, sample_weight=sample_weight))
        seen = None if self.trust_costs else matrix.values
        return savings_of(
            classes, y, labels, decisions, matrix.values, sample_weight, seen_costs=seen
        )


def read_targets(
    y: Any, costs: Any, pos_label: Any, rows: int
) -> tuple[np.ndarray, np.ndarray, CostMatrix]:
    """The classes in the order of the costs' columns, each label's index, and the costs.

    Without `costs`, every mistake costs 1.
    """
    matrix = CostMatrix.of(costs)
    count = None if costs is None else matrix.numbers((rows,)).shape[-1]
    classes, labels = _encode_labels(y, count)
    _check_rows(labels, rows)
    order = cost_order(classes, pos_label)
    classes, labels = classes[order], np.argsort(order)[labels]
    if costs is None:
        return classes, labels, CostMatrix(1 - np.eye(len(classes)))
    return classes, labels, matrix.for_estimator(classes, pos_label is not None)


def _check_rows(labels: np.ndarray, rows: int) -> None:
    if len(labels) != rows:
        raise ValueError(
            f"`y` must have one row per row of `X`, which has {rows}. Received: {len(labels)}."
        )


def _encode_labels(y: Any, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The classes in sorted order, and each label's index, for matrices of `count` columns.

    Labels that are column numbers already stay so, even where some class does not occur.
    """
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    checks.require(~pd.isna(y), y, "y", "a label in every row")
    if y.dtype.kind == "f":
        checks.require(np.isfinite(y) & (y == np.floor(y)), y, "y", "labels, not continuous values")
    try:
        classes, indices = np.unique(y, return_inverse=True)
    except TypeError:
        raise ValueError("`y` must not mix text and numbers.") from None
    if count is None or len(classes) == count:
        return classes, indices
    if y.dtype.kind in "iuf" and len(classes) < count and np.isin(classes, range(count)).all():
        return np.arange(count), y.astype(np.intp)
    raise ValueError(
        f"`costs` has columns for {count} classes, but `y` has {len(classes)}: "
        f"{classes[:10].tolist()}."
    )


def savings_of(
    classes: np.ndarray,
    y: Any,
    labels: np.ndarray,
    decisions: np.ndarray,
    costs: np.ndarray,
    sample_weight: Any,
    *,
    seen_costs: np.ndarray | None,
    probabilities: np.ndarray | None = None,
) -> float:
    """`labels` are the indices of `y`, or -1 for none.

    Any `seen_costs`, which the decisions were made by, must not give the labels away.
    """
    rows = len(decisions)
    _check_rows(labels, rows)
    weights = np.ones(rows) if sample_weight is None else checks.check_weights(sample_weight, rows)
    known = (labels >= 0) | (weights == 0)
    checks.require(known, np.ravel(y), "y", "among the classes seen in training")
    if seen_costs is not None:
        counted = np.where(weights > 0, labels, -1)
        refuse_leaking_costs(counted, seen_costs, probabilities, classes.tolist())
    checks.check_cost_shape(costs.shape, labels.shape)
    return float(savings(*total_and_baseline(np.maximum(labels, 0), decisions, costs, weights)))
