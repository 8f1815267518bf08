"""Reading the `y_true` and `y_pred` that Keras hands to losses and metrics."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens import _checks
from keras_costsens.decisions import both_classes
from keras_costsens.targets import in_graph, unpack

Tensor = Any  # a tensor of whichever back end Keras runs on

register = keras.saving.register_keras_serializable(package="keras_costsens")


def wide_dtype(dtype: Any) -> str:
    """float64 if that was asked for, else float32: a cost of 1e5 is infinite in float16."""
    policy = keras.dtype_policies.get(dtype or keras.config.floatx())
    return "float64" if policy.compute_dtype == "float64" else "float32"


def is_packed(y_true: Tensor, y_pred: Tensor) -> bool:
    """Whether `y_true` has the extra axis of packed targets."""
    shape = tuple(y_true.shape)
    return len(shape) >= max(3, len(y_pred.shape) + 1) and shape[-1] != 1


def read_packed(y_true: Tensor, y_pred: Tensor, owner: str) -> tuple[Tensor, Tensor, Tensor]:
    """Labels `(..., K)`, costs `(..., D, K)`, and predictions with a last axis of K or 1."""
    if not is_packed(y_true, y_pred):
        raise ValueError(
            f"{owner} needs costs: `y_true` must be packed targets of shape (N, 1 + D, K), from "
            f"`kc.pack(labels, costs)`. Received: shape {tuple(y_true.shape)}, as of plain labels."
        )
    labels, costs = unpack(y_true)
    outputs = ops.expand_dims(y_pred, -1) if len(y_pred.shape) < len(labels.shape) else y_pred
    _check_shapes(labels, outputs, y_true, y_pred)
    return labels, costs, outputs


def read_labels(y_true: Tensor, y_pred: Tensor, owner: str) -> tuple[Tensor, Tensor]:
    """As `read_packed`, less the costs; class indices and one-hot labels will do too."""
    if is_packed(y_true, y_pred):
        labels, _, outputs = read_packed(y_true, y_pred, owner)
        return labels, outputs
    outputs = ops.expand_dims(y_pred, -1) if len(y_pred.shape) == 1 else y_pred
    classes = max(outputs.shape[-1], 2)
    labels = ops.expand_dims(y_true, -1) if len(y_true.shape) < len(outputs.shape) else y_true
    if labels.shape[-1] == 1:
        if (values := concrete(labels)) is not None:
            _checks.check_indices(values, "y_true", classes)
        labels = ops.cast(labels == ops.arange(classes, dtype=labels.dtype), labels.dtype)
        labels = nan_unless(ops.max(labels, axis=-1, keepdims=True) > 0, labels)
    _check_shapes(labels, outputs, y_true, y_pred)
    return labels, outputs


def nan_unless(valid: Tensor, values: Tensor) -> Tensor:
    """Poison what a compiled graph cannot raise an error for, so that it does not pass unseen."""
    return ops.where(valid, values, ops.zeros_like(values) + math.nan)


def concrete(tensor: Tensor) -> np.ndarray | None:
    """The values of an eager tensor, or None while a graph is being traced."""
    if in_graph(tensor):
        return None
    try:
        return np.asarray(ops.convert_to_numpy(tensor))
    except (TypeError, NotImplementedError):  # a tracer of another back end
        return None


def probabilities(outputs: Tensor, from_logits: bool) -> Tensor:
    """`(..., K)` probabilities from K outputs, or from one for class 1."""
    if from_logits:
        return ops.softmax(_class_logits(outputs))
    return both_classes(outputs, ops) if outputs.shape[-1] == 1 else outputs


def log_probabilities(outputs: Tensor, from_logits: bool) -> Tensor:
    """Their logarithms: exact from logits, and otherwise floored as Keras floors them."""
    if from_logits:
        return ops.log_softmax(_class_logits(outputs))
    return ops.log(ops.maximum(probabilities(outputs, False), keras.config.epsilon()))


def _class_logits(outputs: Tensor) -> Tensor:
    if outputs.shape[-1] == 1:
        return ops.concatenate([ops.zeros_like(outputs), outputs], axis=-1)
    return outputs


def _check_shapes(labels: Tensor, outputs: Tensor, y_true: Tensor, y_pred: Tensor) -> None:
    expected = tuple(labels.shape)
    received = (*outputs.shape[:-1], 2 if outputs.shape[-1] == 1 else outputs.shape[-1])
    if len(expected) != len(received) or any(
        isinstance(a, int) and isinstance(b, int) and a != b
        for a, b in zip(expected, received, strict=True)
    ):
        raise ValueError(
            f"`y_pred` must have shape {expected}, a row per example and a column per class, to "
            f"match `y_true` of shape {tuple(y_true.shape)}; for two classes one column will do. "
            f"Received: shape {tuple(y_pred.shape)}."
        )
