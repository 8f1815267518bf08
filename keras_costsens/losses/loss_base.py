"""What the losses share: precision, reading the targets, and serialisation."""

import abc
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import (
    assertions,
    counted_batch,
    habits,
    internals,
    origins,
    output_kinds,
    tensors,
)
from keras_costsens._keras.output_kinds import PROBABILITIES, OutputKind
from keras_costsens._keras.tensors import Tensor
from keras_costsens.core import checks
from keras_costsens.core.decisions import regrets
from keras_costsens.core.named_cost_matrix import check_shared_costs

MEAN = "sum_over_batch_size"

# Real logits do not sum to 1 this closely in row after row; a few typed by hand might.
_SOFTMAX_ERROR, _FEWEST_SOFTMAX_ROWS = 1e-4, 8


class WideLoss(keras.losses.Loss):
    """A loss computed in float32 or wider, on the examples that count.

    Attributes:
        output_kind: What it takes. The metrics, `Decide` and `export` follow it.
    """

    multi_label = False
    ignore_class: int | None = None

    def __init__(
        self, output_kind: OutputKind, *, reduction: str | None, name: str | None, dtype: Any
    ) -> None:
        name = name or type(self).__name__.lower()
        super().__init__(name=name, reduction=reduction, dtype=tensors.wide_dtype(dtype))
        self.output_kind = output_kind

    @property
    def from_logits(self) -> bool:
        """Whether the predictions are logits."""
        return self.output_kind.from_logits

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        # Keras would take a nested list for a structure of several outputs.
        y_true, y_pred = (np.asarray(y) if isinstance(y, list) else y for y in (y_true, y_pred))
        origin = origins.of_predictions(y_pred)
        habits.refuse_on_packed(y_true, y_pred, sample_weight, origin)
        batch = counted_batch.read_batch(
            y_true, y_pred, sample_weight, self.ignore_class, self.dtype, self.multi_label
        )
        if batch.has_labels and not self.multi_label:
            internals.declare_labels(self)
        predictions, weights = batch.outputs, batch.weights
        if self.output_kind == PROBABILITIES:
            self._require_probabilities(predictions, origin.head)
            if sample_weight is not None:
                predictions = tensors.away_from_zero(predictions, weights[..., None])
            if origin.head == ("sigmoid" if predictions.shape[-1] == 1 else "softmax"):
                tensors.vouch_for_logits(predictions)
        else:
            self._require_raw_scores(predictions, origin)
        if self.reduction in ("mean", MEAN):
            # As under Keras's own mask, the mean is over the examples that are present.
            weights = ops.divide_no_nan(weights, ops.mean(batch.present))
        return super().__call__(batch.y_true, predictions, weights)

    def _require_probabilities(self, predictions: Tensor, head: origins.Head | None) -> None:
        owner = type(self).__name__
        output_kinds.refuse_other_than_probabilities(
            head, predictions.shape[-1], owner, is_loss=True
        )
        if head not in ("softmax", "sigmoid", "labels"):  # these need no check in every step
            strays = output_kinds.are_strays(tensors.probabilities(predictions, from_logits=False))
            assertions.refuse(ops.any(strays), output_kinds.not_probabilities(owner, is_loss=True))

    def _require_raw_scores(self, scores: Tensor, origin: origins.Origin) -> None:
        owner, head = type(self).__name__, origin.head
        output_kinds.refuse_second_squashing(self.output_kind, head, owner)
        if head is None and self.from_logits and scores.shape[-1] != 1:
            is_whole = ops.abs(ops.sum(scores, axis=-1) - 1) <= _SOFTMAX_ERROR
            is_distribution = ops.logical_and(is_whole, ops.min(scores, axis=-1) >= 0)
            soft_rows = ops.sum(ops.cast(ops.max(scores, axis=-1) < 1, "int32"))
            assertions.refuse(
                ops.logical_and(ops.all(is_distribution), soft_rows >= _FEWEST_SOFTMAX_ROWS),
                output_kinds.squashed_twice(self.output_kind, "softmax", owner),
            )
        habits.refuse_on_scores(self.output_kind, scores.shape[-1], origin)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "dtype": self.dtype}


class LabelLoss(WideLoss):
    """A loss whose targets have labels."""

    def __init__(
        self,
        output_kind: OutputKind,
        *,
        label_smoothing: float,
        multi_label: bool,
        ignore_class: int | None,
        reduction: str | None,
        name: str | None,
        dtype: Any,
    ) -> None:
        super().__init__(output_kind, reduction=reduction, name=name, dtype=dtype)
        self.label_smoothing = checks.check_number(label_smoothing, "label_smoothing", at_least=0)
        if self.label_smoothing > 1:
            raise ValueError(f"`label_smoothing` must be at most 1. Received: {label_smoothing}.")
        self.multi_label = bool(multi_label)
        self.ignore_class = checks.check_ignore_class(ignore_class)

    def _smoothed(self, labels: Tensor) -> Tensor:
        """Labels `(..., K)`, mixed with even chances as in Keras's cross entropies."""
        if not self.label_smoothing:
            return labels
        return labels * (1 - self.label_smoothing) + self.label_smoothing / labels.shape[-1]

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "label_smoothing": self.label_smoothing,
            "multi_label": self.multi_label,
            "ignore_class": self.ignore_class,
        }


class CostLoss(LabelLoss, abc.ABC):
    """Unpacks and checks its inputs, then leaves the formula to `per_example`.

    Attributes:
        costs: One matrix for all examples, or one for each label, in place of any in the targets.
    """

    costs: np.ndarray | None = None

    def __init__(
        self,
        *,
        cost_scale: float = 1,
        from_logits: bool = False,
        label_smoothing: float = 0,
        multi_label: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(
            OutputKind(bool(from_logits)),
            label_smoothing=label_smoothing,
            multi_label=multi_label,
            ignore_class=ignore_class,
            reduction=reduction,
            name=name,
            dtype=dtype,
        )
        self.cost_scale = checks.check_number(cost_scale, "cost_scale", above=0)

    def _share_costs(self, costs: Any) -> None:
        self.costs = check_shared_costs(costs)
        self.multi_label |= self.costs.ndim == 3

    def _regrets(self) -> np.ndarray | None:
        """The losses with `costs` need no more, and float32 would lose them in a large constant."""
        return None if self.costs is None else regrets(self.costs)

    @abc.abstractmethod
    def per_example(self, labels: Tensor, costs: Tensor, outputs: Tensor) -> Tensor:
        """One value per example, from labels `(..., K)` and costs `(..., D, K)`."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        owner = type(self).__name__
        labels, costs, outputs = tensors.read_costs(y_true, y_pred, self._regrets(), owner)
        return self.per_example(self._smoothed(labels), costs, outputs)

    def get_config(self) -> dict[str, Any]:
        config = {
            **super().get_config(),
            "cost_scale": self.cost_scale,
            "from_logits": self.from_logits,
        }
        return config if self.costs is None else {**config, "costs": self.costs.tolist()}


def cross_entropy(labels: Tensor, outputs: Tensor, from_logits: bool) -> Tensor:
    """`-sum(labels * log(p))` for each example."""
    if tensors.known_logits(outputs, from_logits) is None:
        outputs = tensors.away_from_zero(outputs, ops.max(labels, axis=-1, keepdims=True))
    return -weighted_logs(labels, tensors.log_probabilities(outputs, from_logits))[..., 0]


def weighted_logs(weights: Tensor, logs: Tensor) -> Tensor:
    """`sum(weights * logs)`, as `(..., 1)`. A class that is masked by -inf counts only if true."""
    counted = ops.where(weights == 0, weights, logs)
    return ops.sum(weights * counted, axis=-1, keepdims=True)
