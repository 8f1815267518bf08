"""What the scikit-learn estimators that take costs share: reading `y`, and scoring."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from keras_costsens._utils import checks
from keras_costsens._utils.class_names import cost_order
from keras_costsens.cost_matrix import CostMatrix
from keras_costsens.evaluation import savings, total_and_baseline

COSTS_FORGOTTEN = "This model was fitted with costs for each row, so `{}` needs `costs` too."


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


def scoring_weights(y: Any, labels: np.ndarray, rows: int, sample_weight: Any) -> np.ndarray:
    """The weights, with the labels checked. `labels` are the indices of `y`, or -1 for none."""
    _check_rows(labels, rows)
    weights = np.ones(rows) if sample_weight is None else checks.check_weights(sample_weight, rows)
    known = (labels >= 0) | (weights == 0)
    checks.require(known, np.ravel(y), "y", "among the classes seen in training")
    return weights


def weighted_savings(
    labels: np.ndarray, decisions: np.ndarray, costs: np.ndarray, weights: np.ndarray
) -> float:
    """The savings of `decisions`, under `scoring_weights`."""
    checks.check_cost_shape(costs.shape, labels.shape)
    return float(savings(*total_and_baseline(np.maximum(labels, 0), decisions, costs, weights)))
