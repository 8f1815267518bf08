"""What the scikit-learn estimators that take costs share: reading `y`, and scoring."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from keras_costsens._classes import cost_order, costs_of_classes, numbers_of
from keras_costsens._utils import checks
from keras_costsens.evaluation import evaluate


def read_targets(
    y: Any, costs: Any, pos_label: Any, rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes in the order of the costs' columns, each label's index, and the costs.

    Without `costs`, every mistake costs 1.
    """
    count = None if costs is None else numbers_of(costs, (rows,)).shape[-1]
    classes, labels = _encode_labels(y, count)
    if len(labels) != rows:
        raise ValueError(
            f"`y` must have one row per row of `X`, which has {rows}. Received: {len(labels)}."
        )
    order = cost_order(classes, pos_label)
    classes, labels = classes[order], np.argsort(order)[labels]
    if costs is None:
        return classes, labels, 1 - np.eye(len(classes))
    return classes, labels, costs_of_classes(costs, classes, pos_label is not None)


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


def weighted_savings(
    y: Any, labels: np.ndarray, decisions: np.ndarray, costs: np.ndarray, sample_weight: Any
) -> float:
    """The savings of `decisions`. `labels` are the indices of `y`, -1 for an unknown class."""
    if sample_weight is not None:
        weights = checks.check_weights(sample_weight, len(labels))
        labels, costs = np.where(weights > 0, labels, 0), weights[:, None, None] * costs
    checks.require(labels >= 0, np.ravel(y), "y", "among the classes seen in training")
    return evaluate(labels, decisions, costs).savings
