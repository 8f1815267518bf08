"""Which examples of a batch count, and how much.

Keras multiplies by its mask and by the sample weights, and 0 times NaN is NaN. So whatever an
example that does not count holds is replaced before any arithmetic is done on it.
"""

import dataclasses

import keras
from keras import ops

from keras_costsens._keras import internals, tensors
from keras_costsens._keras.tensors import Tensor


class _Weighing(keras.losses.Loss):
    """Applies mask and sample weights to `y_true`. Keras offers that to losses only."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return y_true


@dataclasses.dataclass(frozen=True)
class CountedBatch:
    """Targets and predictions that are harmless wherever the weight is 0.

    Attributes:
        y_true: Packed targets, or plain labels.
        outputs: The predictions, with a last axis of classes or of 1.
        weights: One for each example: its sample weight, or 0 if it is masked or ignored.
        present: 1 for an example that is neither masked nor ignored, and otherwise 0.
        has_labels: Whether the predictions came as `(N, L)`, one for each yes-or-no label.
    """

    y_true: Tensor
    outputs: Tensor
    weights: Tensor
    present: Tensor
    has_labels: bool


def read_batch(
    y_true: Tensor,
    y_pred: Tensor,
    sample_weight: Tensor,
    ignore_class: int | None,
    dtype: str,
    multi_label: bool,
) -> CountedBatch:
    """Merge the mask of `y_pred`, `sample_weight` and `ignore_class`."""
    y_true = ops.convert_to_tensor(y_true, dtype)
    outputs = tensors.widened(y_pred, dtype)
    if multi_label:
        y_true, outputs = tensors.by_label(y_true, outputs)
    labels, outputs = tensors.aligned(y_true, outputs)
    counted = _labelled(labels, tensors.is_packed(y_true, outputs), ignore_class)
    labelled = ops.cast(counted, dtype)
    weigh = _Weighing(name="weights", reduction=None, dtype=dtype)
    masked = weigh(labelled, y_pred)
    weights = present = labelled
    if masked is not labelled or sample_weight is not None or ignore_class is not None:
        # Otherwise only `kc.pack` can have ignored an example, and has made it zeros already.
        weights = present = ops.reshape(masked, ops.shape(labelled))
        if sample_weight is not None:
            weights = ops.reshape(weigh(labelled, y_pred, sample_weight), ops.shape(labelled))
            weights = ops.where(present > 0, weights, ops.zeros_like(weights))
        counted = weights != 0
        y_true = _only(counted, y_true, 0)

    outputs = _only(counted, outputs, 1 / max(outputs.shape[-1], 2))
    logits = internals.logits_behind(y_pred)
    if logits is not None:
        logits = ops.reshape(ops.cast(logits, dtype), ops.shape(outputs))
        internals.keep_logits(outputs, _only(counted, logits, 0))
    has_labels = 2 <= len(y_pred.shape) < len(outputs.shape)
    return CountedBatch(y_true, outputs, weights, present, has_labels)


def _labelled(labels: Tensor, packed: bool, ignore_class: int | None) -> Tensor:
    """False for `ignore_class`, and for the row of zeros that `kc.pack` makes of it."""
    width = labels.shape[-1]
    if ignore_class is None and not packed:
        return ops.ones_like(labels[..., 0], dtype="bool")
    if width == 1:
        return labels[..., 0] != ignore_class
    labelled = ops.any(labels != 0, axis=-1)
    if ignore_class is not None and 0 <= ignore_class < width:
        return ops.logical_and(labelled, labels[..., ignore_class] != 1)
    return labelled


def _only(counted: Tensor, values: Tensor, filler: float) -> Tensor:
    while len(counted.shape) < len(values.shape):
        counted = ops.expand_dims(counted, -1)
    return ops.where(counted, values, ops.convert_to_tensor(filler, values.dtype))
