"""From the labels that scikit-learn users have to columns of the cost matrix, and back."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from keras_costsens import _checks


def encode_labels(y: Any, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The classes in sorted order, and each label's index, for matrices of `count` columns.

    Labels that are column numbers already stay so, even where some class does not occur.
    """
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    _checks.require(~pd.isna(y), y, "y", "a label in every row")
    if y.dtype.kind == "f":
        _checks.require(
            np.isfinite(y) & (y == np.floor(y)), y, "y", "labels, not continuous values"
        )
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


def name_decisions(decisions: np.ndarray, count: int, classes: np.ndarray) -> np.ndarray:
    """Class labels if the `count` decisions are the classes, and otherwise their row numbers."""
    return classes[decisions] if count == len(classes) else decisions
