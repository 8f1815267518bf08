"""Reading the `y_true` and `y_pred` that Keras hands to losses and metrics."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import internals
from keras_costsens.core import checks
from keras_costsens.core.decisions import both_classes
from keras_costsens.core.packed_targets import unpack
from keras_costsens.core.tensor_types import shapes_agree, tracing_framework

Tensor = Any  # a tensor of whichever back end Keras runs on

register = keras.saving.register_keras_serializable(package="keras_costsens")

_HALF_PRECISION_ERROR = 0.1
_LARGEST_LOGIT = 1e30
_STEEPEST = 1e36  # leaves float32 room for the sums on the way back


def wide_dtype(dtype: Any) -> str:
    """float64 if that was asked for, else float32: a cost of 1e5 is infinite in float16."""
    policy = keras.dtype_policies.get(dtype or keras.config.floatx())
    return "float64" if policy.compute_dtype == "float64" else "float32"


def is_packed(y_true: Tensor, y_pred: Tensor) -> bool:
    """Whether `y_true` has the extra axis of packed targets."""
    shape = tuple(y_true.shape)
    return len(shape) >= max(3, len(y_pred.shape) + 1) and shape[-1] != 1


def widened(y_pred: Tensor, dtype: str) -> Tensor:
    """The predictions in `dtype`."""
    if not ops.is_tensor(y_pred):
        return ops.convert_to_tensor(y_pred, dtype)
    outputs = ops.cast(y_pred, dtype)
    if keras.backend.standardize_dtype(y_pred.dtype) != "float16":
        return outputs
    # On its way back, the slope 1 / p of a logarithm would overflow float16. Damp it near 0.
    fixed, smallest = ops.stop_gradient(outputs), float(np.finfo("float16").tiny)
    small = ops.logical_and(fixed > 0, fixed < smallest)
    damping = ops.where(small, fixed / smallest, ops.ones_like(fixed))
    return ops.where(small, fixed + damping * (outputs - fixed), outputs)


def by_label(y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
    """Multi-label targets and predictions, with each label as an example of two classes."""
    packed, shape = is_packed(y_true, y_pred), tuple(y_true.shape)
    fits = shapes_agree(shape[:-2] if packed else shape, tuple(y_pred.shape))
    if len(y_pred.shape) < 2 or not fits or (packed and shape[-1] != 2):
        raise ValueError(
            "With multi_label=True, or costs (L, D, 2), `y_pred` must have shape (N, L), and "
            "`y_true` that shape or packed (N, L, 1 + D, 2). For a matrix per example, use "
            f"`kc.pack`. Received: shapes {tuple(y_pred.shape)} and {shape}."
        )
    return y_true if packed else ops.expand_dims(y_true, -1), ops.expand_dims(y_pred, -1)


def aligned(y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
    """Labels and predictions of the same examples, each with a last axis of K or of 1."""
    if is_packed(y_true, y_pred):
        labels = unpack(y_true)[0]
        outputs = ops.expand_dims(y_pred, -1) if len(y_pred.shape) < len(labels.shape) else y_pred
    else:
        outputs = ops.expand_dims(y_pred, -1) if len(y_pred.shape) == 1 else y_pred
        labels = ops.expand_dims(y_true, -1) if len(y_true.shape) < len(outputs.shape) else y_true
    _check_shapes(labels, outputs, y_true, y_pred)
    return labels, outputs


def read_costs(
    y_true: Tensor, y_pred: Tensor, matrix: np.ndarray | None, owner: str
) -> tuple[Tensor, Tensor, Tensor]:
    """Labels `(..., K)`, costs `(..., D, K)`, and predictions with a last axis of K or 1.

    The costs are `matrix`, `(D, K)` or one for each label; without it, those in the packed targets.
    """
    if matrix is not None:
        labels, outputs = read_labels(y_true, y_pred)
        if labels.shape[-1] != matrix.shape[-1]:
            raise ValueError(
                f"`y_pred` must have the {matrix.shape[-1]} classes of `costs`. "
                f"Received: shape {tuple(y_pred.shape)}."
            )
        if matrix.ndim == 3 and not shapes_agree(labels.shape[-2:-1], matrix.shape[:1]):
            raise ValueError(
                f"`y_pred` must have the {len(matrix)} labels of `costs`; for a matrix per "
                f"example, use `kc.pack`. Received: {labels.shape[-2]} labels."
            )
        return labels, ops.convert_to_tensor(matrix, labels.dtype), outputs
    if not is_packed(y_true, y_pred):
        raise ValueError(
            f"{owner} needs costs: `y_true` must be packed targets of shape (N, 1 + D, K), from "
            f"`kc.pack(labels, costs)`. Received: shape {tuple(y_true.shape)}, as of plain labels."
        )
    labels, outputs = aligned(y_true, y_pred)
    return labels, unpack(y_true)[1], outputs


def require_cost_for_each_score(
    y_true: Any, y_pred: Any, owner: str, decisions: Sequence[str] | None = None
) -> None:
    """Raise unless measured costs and a policy's scores have one shape, with a column each."""
    costs, scores = (
        tuple(y.shape if hasattr(y, "shape") else np.shape(y)) for y in (y_true, y_pred)
    )
    if len(scores) < 2 or scores[-1] == 1 or not shapes_agree(costs, scores):
        raise ValueError(
            f"{owner} needs a cost and a score for each of D decisions, so the targets and the "
            f"outputs must both have shape (N, D). Received: shapes {costs} and {scores}."
        )
    if decisions is not None and len(decisions) != scores[-1]:
        raise ValueError(
            f"{owner} needs a score for each of the decisions {list(decisions)}. "
            f"Received: outputs of shape {scores}."
        )


def read_labels(y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
    """One-hot labels, from packed targets or plain labels, and the predictions."""
    labels, outputs = aligned(y_true, y_pred)
    if labels.shape[-1] == 1:
        classes = max(outputs.shape[-1], 2)
        indices, is_class = read_indices(labels, classes)
        labels = nan_unless(is_class, one_hot(indices, classes, labels.dtype))
    return labels, outputs


def read_indices(labels: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """Labels `(..., 1)` as integers `(...)`; and `(..., 1)`, false where 0 stands for no class."""
    values = concrete(labels)
    if values is not None:
        checks.check_indices(values, "y_true", classes)
    is_class = labels == ops.clip(ops.floor(labels), 0, classes - 1)
    indices = ops.where(is_class, labels, ops.zeros_like(labels))
    return ops.cast(ops.squeeze(indices, -1), "int32"), is_class


def one_hot(indices: Tensor, classes: int, dtype: Any) -> Tensor:
    return ops.one_hot(indices, classes, dtype=keras.backend.standardize_dtype(dtype))


def nan_unless(valid: Tensor, values: Tensor) -> Tensor:
    """Poison what a compiled graph cannot raise an error for, so that it does not pass unseen."""
    # A constant: tf2onnx turns any other `where` into products, and 0 times NaN is NaN.
    return ops.where(valid, values, ops.convert_to_tensor(math.nan, values.dtype))


def concrete(tensor: Tensor) -> np.ndarray | None:
    """The values of an eager tensor, or None while a graph is being traced."""
    if tracing_framework(tensor):
        return None
    try:
        return np.asarray(ops.convert_to_numpy(tensor))
    except (TypeError, RuntimeError):  # PyTorch's, under `torch.func` or on the meta device
        return None


def probabilities(outputs: Tensor, from_logits: bool) -> Tensor:
    """`(..., K)` probabilities from K outputs, or from one for class 1."""
    if from_logits:
        return ops.softmax(_class_logits(outputs))
    return both_classes(outputs, ops) if outputs.shape[-1] == 1 else outputs


def vouch_for_logits(outputs: Tensor) -> None:
    """Note that the logits which Keras keeps behind `outputs`, if any, are those of the classes."""
    if (logits := internals.logits_behind(outputs)) is not None:
        outputs._class_logits = _class_logits(logits)


def known_logits(outputs: Tensor, from_logits: bool) -> Tensor | None:
    """`(..., K)` logits that can stand in for `outputs` unchecked, or None."""
    return _class_logits(outputs) if from_logits else getattr(outputs, "_class_logits", None)


def log_probabilities(outputs: Tensor, from_logits: bool) -> Tensor:
    """Their logarithms: exact from logits, and from those that Keras keeps behind a softmax."""
    known = known_logits(outputs, from_logits)
    if known is not None:
        return ops.log_softmax(known)
    given = probabilities(outputs, False)
    logits = internals.logits_behind(outputs)
    if logits is None:
        return _floored_log(given)
    # Keras also keeps them behind several sigmoids, and behind a softmax over another axis.
    exact = log_probabilities(logits, from_logits=True)
    gaps = ops.abs(ops.exp(exact) - given)
    fitting = ops.all(
        gaps <= _HALF_PRECISION_ERROR * given + keras.config.epsilon(), axis=-1, keepdims=True
    )
    return ops.where(fitting, exact, _floored_log(given))


def _floored_log(p: Tensor) -> Tensor:
    """Floored as Keras floors it. The slope stays `1 / p`, or a wrong example could not recover."""
    floor, is_zero = math.log(keras.config.epsilon()), p <= 0
    logs = ops.log(ops.where(is_zero, ops.ones_like(p), p))
    floored = logs + ops.stop_gradient(ops.relu(floor - logs))
    return ops.where(is_zero, ops.full_like(p, floor), floored)


def away_from_zero(p: Tensor, weights: Tensor) -> Tensor:
    """The same values within float32's sight, such that a slope of `weights / p` stays finite."""
    least = ops.maximum(weights, 1) / _STEEPEST
    lift = ops.where(p > 0, ops.relu(least - p), ops.zeros_like(p))
    lifted = p + ops.stop_gradient(lift)
    internals.keep_logits(lifted, internals.logits_behind(p))
    return lifted


def _class_logits(outputs: Tensor) -> Tensor:
    if outputs.shape[-1] == 1:
        # A logit may overflow in float16, where its sigmoid is still a probability.
        finite = ops.clip(outputs, -_LARGEST_LOGIT, _LARGEST_LOGIT)
        return ops.concatenate([ops.zeros_like(outputs), finite], axis=-1)
    return outputs


def _check_shapes(labels: Tensor, outputs: Tensor, y_true: Tensor, y_pred: Tensor) -> None:
    received = (*outputs.shape[:-1], 2 if outputs.shape[-1] == 1 else outputs.shape[-1])
    expected = (*labels.shape[:-1], received[-1] if labels.shape[-1] == 1 else labels.shape[-1])
    if not shapes_agree(expected, received):
        raise ValueError(
            f"`y_pred` must have shape {expected}, a row per example and a column per class, to "
            f"match `y_true` of shape {tuple(y_true.shape)}; for two classes one column will do. "
            f"Received: shape {tuple(y_pred.shape)}."
        )
