"""Stock metrics on packed targets."""

from typing import Any, Self

import keras
from keras import ops

from keras_costsens._keras import internals, stock_metrics, tensors
from keras_costsens._keras.output_kinds import LOGITS, PROBABILITIES, OutputKind
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.core.decisions import argmax_rule
from keras_costsens.metrics.metric_base import OutputMetric

_stock = keras.metrics
_AUC_THRESHOLDS, _LARGEST_LOG_ODDS = 1000, 20


@register
class RareClassAUC(keras.metrics.AUC):
    """Keras's AUC, with thresholds that also tell small probabilities apart.

    Its 200 even ones put all those of a rare class in the first few bins. The curve depends on the
    order alone, so the tails are stretched before they are binned.
    """

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        p = ops.clip(y_pred, 0, 1)
        log_odds = ops.clip(ops.log(p) - ops.log1p(-p), -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        stretched = (log_odds + _LARGEST_LOG_ODDS) / (2 * _LARGEST_LOG_ODDS)
        super().update_state(y_true, (p + stretched) / 2, sample_weight)


@register
class OnLabels(OutputMetric):
    """Lets a stock metric read packed targets.

    The metric gets the form it expects: class indices if it is sparse, the column of class 1 if it
    is binary (AUC, Precision, ...) and there are two classes, and otherwise one-hot labels.
    Several labels are pooled, unless the metric takes a column for each, as `F1Score` and
    `AUC(multi_label=True)` do.

    Args:
        metric: A Keras metric, its name, or a function of `y_true` and `y_pred`. By name,
            `"AUC"` gets thresholds that are fine enough for a rare class.
        from_logits: Whether the predictions are logits. By default, as the compiled loss says.
        link: One of `kc.links`, if they are its scores. By default, that of a compiled GEV loss.
        multi_label: Whether they are `(N, L)`, one for each yes-or-no label. By default, as the
            packed targets or the compiled loss show.
        ignore_class: A label whose examples do not count. By default, that of the compiled loss.
        name: In the logs. By default the metric's own.
        dtype: float32 or wider.

    Call arguments:
        y_true: Class indices `(N,)`, one-hot labels `(N, K)`, or packed targets, less their costs.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> targets = kc.pack([0, 0, 1, 1], [[0, 5], [2, 0]])
        >>> float(kc.metrics.OnLabels("accuracy")(targets, np.array([0.1, 0.6, 0.7, 0.9])))
        0.75
    """

    def __init__(
        self,
        metric: Any,
        *,
        from_logits: bool | None = None,
        link: Any = None,
        multi_label: bool | None = None,
        ignore_class: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        if metric in ("accuracy", "acc"):
            metric = _stock.CategoricalAccuracy(name=metric)
        if metric in ("AUC", "auc"):
            metric = RareClassAUC(_AUC_THRESHOLDS, name="auc")
        metric = _stock.get(metric)
        if not isinstance(metric, _stock.Metric):
            function = getattr(metric, "func", metric)
            title = getattr(function, "__name__", None) or getattr(function, "name", None)
            metric = _stock.MeanMetricWrapper(metric, name=title)
        super().__init__(
            from_logits=from_logits,
            link=link,
            multi_label=multi_label,
            ignore_class=ignore_class,
            name=name or metric.name,
            dtype=dtype or metric.dtype,
        )
        self.metric = metric
        self._form = stock_metrics.label_form(metric)
        direction = internals.direction_of(metric)
        if isinstance(metric, _stock.FalsePositives | _stock.FalseNegatives):
            direction = "down"
        elif isinstance(metric, (*stock_metrics.CONFUSION_METRICS, _stock.BinaryIoU)):
            direction = direction or "up"
        internals.set_direction(self, direction)

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        order_only = stock_metrics.goes_by_order(self.metric)
        batch, kind = self._read(y_true, y_pred, sample_weight, order_only)
        labels, outputs = tensors.read_labels(batch.y_true, batch.outputs)
        if stock_metrics.wants_logits(self.metric):
            scores = kind.log_probabilities(outputs)
            positive = scores[..., 1:] - scores[..., :1]
        else:
            scores = kind.probabilities(outputs)
            positive = scores[..., 1:]
        takes_columns = self._is_per_class() or isinstance(self.metric, _stock.FBetaScore)
        if batch.has_labels and self.multi_label is not False and takes_columns:
            self._update_by_label(labels[..., 1], positive[..., 0], batch.weights)
            return
        weights = ops.reshape(batch.weights, (-1,))
        labels, scores, positive = (
            ops.reshape(part, (-1, part.shape[-1])) for part in (labels, scores, positive)
        )
        truth, predictions = self._as_expected(labels, scores, positive, outputs.shape[-1] == 1)
        if self._form == "binary" and not isinstance(self.metric, _stock.Mean):
            weights = weights[:, None]  # these weigh every column
        self.metric.update_state(truth, predictions, sample_weight=weights)

    def _update_by_label(self, labels: Tensor, scores: Tensor, weights: Tensor) -> None:
        labels, scores, weights = (
            ops.reshape(part, (-1, labels.shape[-1])) for part in (labels, scores, weights)
        )
        if isinstance(self.metric, _stock.FBetaScore):
            # It weighs whole rows, and does not count a true negative.
            scores = ops.where(weights > 0, scores, ops.zeros_like(scores))
            weights = ops.max(weights, axis=-1)
        self.metric.update_state(labels, scores, sample_weight=weights)

    def _default_kind(self) -> OutputKind:
        return LOGITS if stock_metrics.wants_logits(self.metric) else PROBABILITIES

    def _is_per_class(self) -> bool:
        return bool(
            getattr(self.metric, "top_k", None)
            or getattr(self.metric, "multi_label", False)
            or getattr(self.metric, "class_id", None) is not None
        )

    def _as_expected(
        self, labels: Tensor, scores: Tensor, positive: Tensor, single: bool
    ) -> tuple[Tensor, Tensor]:
        """`positive` is the score of class 1, and `single` whether the model gave only that."""
        metric, per_class = self.metric, self._is_per_class()
        if self._form == "binary" and labels.shape[-1] == 2 and not per_class:
            return labels[:, 1:], positive
        all_sparse = isinstance(metric, _stock.Accuracy)
        sparse_truth = all_sparse or getattr(metric, "sparse_y_true", False)
        if sparse_truth or self._form == "sparse":
            sparse_scores = all_sparse or getattr(metric, "sparse_y_pred", False)
            return argmax_rule(labels, ops), argmax_rule(scores, ops) if sparse_scores else scores
        if single and not (per_class or self._form == "categorical"):
            return labels[:, 1:], positive
        return labels, scores

    def reset_state(self) -> None:
        self._strays.assign(0)
        self.metric.reset_state()

    def result(self) -> Tensor:
        return self._checked(self.metric.result())

    def get_config(self) -> dict[str, Any]:
        metric = keras.saving.serialize_keras_object(self.metric)
        return {**super().get_config(), "metric": metric}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        metric = keras.saving.deserialize_keras_object(config["metric"])
        return super().from_config({**config, "metric": metric})
