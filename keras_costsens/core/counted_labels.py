"""Reading labels, and which of them count: by their weights, and by `ignore_class`."""

from typing import Any

import numpy as np

from keras_costsens.core import checks


def counted_labels(
    labels: Any,
    shape: tuple[int, ...],
    classes: int,
    sample_weight: Any = None,
    ignore_class: int | None = None,
    costs: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Class indices and weights of that `shape`, from indices or from one-hot rows.

    What does not count may hold anything, as in the Keras metrics. It gets the label 0 and the
    weight 0. That includes the padding of `kc.pack`, whose labels and `costs` are all zeros.
    """
    labels, weights = checks.as_array(labels, "labels"), spread_weights(sample_weight, shape)
    ignore_class = checks.check_ignore_class(ignore_class)
    if labels.shape == (*shape, classes):
        if ignore_class is not None:
            weights = weights * labels.any(axis=-1)
        elif costs is not None and costs.shape[:-2] == shape:
            weights = weights * (labels.any(axis=-1) | costs.any(axis=(-2, -1)))
        labels = only_counted(labels, weights, np.arange(classes) == 0)
        checks.require((labels == 0) | (labels == 1), labels, "labels", "indices or one-hot")
        checks.check_distributions(labels, "labels")
        labels = labels.argmax(axis=-1)
    elif labels.shape == (*shape, 1):
        labels = labels[..., 0]
    if labels.shape != shape:
        raise ValueError(
            f"`labels` must have shape {shape}, one for each prediction, or be one-hot. "
            f"Received: shape {labels.shape}."
        )
    if ignore_class is not None:
        weights = weights * (labels != ignore_class)
    return checks.check_indices(only_counted(labels, weights, 0), "labels", classes), weights


def spread_weights(sample_weight: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Weights of that `shape`, from one for each example or one for each of its steps."""
    if sample_weight is None:
        return np.ones(shape)
    weights = checks.check_finite(sample_weight, "sample_weight").astype(np.float64)
    checks.require(weights >= 0, weights, "sample_weight", "0 or more")
    leading = weights.shape[:-1] if weights.shape[-1:] == (1,) else weights.shape
    if leading != shape[: len(leading)] or (weights.ndim and len(weights) != shape[0]):
        expected = f"{shape[:1]} or {shape}" if shape[1:] else shape
        raise ValueError(
            f"`sample_weight` must have shape {expected}. Received: shape {weights.shape}."
        )
    return np.broadcast_to(weights.reshape(*leading, *[1] * (len(shape) - len(leading))), shape)


def only_counted(values: np.ndarray, weights: np.ndarray, filler: Any) -> np.ndarray:
    """`values`, with `filler` wherever the weight is 0. They may have more axes."""
    if weights.all():
        return values
    counted = (weights > 0).reshape(*weights.shape, *[1] * (values.ndim - weights.ndim))
    return np.where(counted, values, filler)


def require_some(weights: np.ndarray) -> None:
    if not weights.any():
        raise ValueError("No example counts: all are ignored, or have a weight of 0.")
