"""Stock metrics on packed targets."""

from typing import Any

import keras
from keras import ops

from keras_costsens._keras import counting, tensors
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens._utils import checks
from keras_costsens.decisions import argmax_rule

_stock = keras.metrics
# The classes of two-class metrics that do not say so in their names.
_CONFUSION_METRICS = (
    _stock.AUC,
    _stock.FalseNegatives,
    _stock.FalsePositives,
    _stock.Precision,
    _stock.PrecisionAtRecall,
    _stock.Recall,
    _stock.RecallAtPrecision,
    _stock.SensitivityAtSpecificity,
    _stock.SpecificityAtSensitivity,
    _stock.TrueNegatives,
    _stock.TruePositives,
)


def _label_form(metric: keras.metrics.Metric) -> str | None:
    """The labels that a stock class or function takes: "sparse", "binary" or "categorical"."""
    if isinstance(metric, _CONFUSION_METRICS):
        return "binary"
    function = getattr(metric, "_fn", None)
    function = getattr(function, "func", function)  # of a functools.partial
    for source in (*type(metric).__mro__, function, type(function)):
        if getattr(source, "__module__", "").startswith("keras."):
            name = getattr(source, "__name__", "").lower()
            for form in ("sparse", "binary", "categorical"):
                if form in name:
                    return form
            if "divergence" in name:
                return "categorical"
    return None


@register
class OnLabels(keras.metrics.Metric):
    """Lets a stock metric read packed targets.

    The metric gets the form it expects: class indices if it is sparse, the column of class 1 if it
    is binary (AUC, Precision, ...) and there are two classes, and otherwise one-hot labels.

    Args:
        metric: A Keras metric, its name, or a function of `y_true` and `y_pred`.
        from_logits: Turn the predictions into probabilities first.
        ignore_class: A label whose examples do not count.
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
        from_logits: bool = False,
        ignore_class: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        if metric in ("accuracy", "acc"):
            metric = _stock.CategoricalAccuracy(name=metric)
        metric = _stock.get(metric)
        if not isinstance(metric, _stock.Metric):
            function = getattr(metric, "func", metric)
            title = getattr(function, "__name__", None) or getattr(function, "name", None)
            metric = _stock.MeanMetricWrapper(metric, name=title)
        super().__init__(name=name or metric.name, dtype=tensors.wide_dtype(dtype or metric.dtype))
        self.metric = metric
        self.from_logits = bool(from_logits)
        self.ignore_class = checks.check_ignore_class(ignore_class)
        self._form = _label_form(metric)
        if isinstance(metric, _stock.FalsePositives | _stock.FalseNegatives):
            self._direction = "down"
        elif hasattr(metric, "_direction"):
            self._direction = metric._direction
        elif isinstance(metric, (*_CONFUSION_METRICS, _stock.BinaryIoU)):
            self._direction = "up"

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        batch = counting.read_batch(y_true, y_pred, sample_weight, self.ignore_class, self.dtype)
        labels, outputs = tensors.read_labels(batch.y_true, batch.outputs)
        weights = ops.reshape(batch.weights, (-1,))
        labels, outputs = (ops.reshape(y, (-1, y.shape[-1])) for y in (labels, outputs))
        truth, predictions = self._as_expected(labels, outputs)
        if self._form == "binary" and not isinstance(self.metric, _stock.Mean):
            weights = weights[:, None]  # these weigh every column
        self.metric.update_state(truth, predictions, sample_weight=weights)

    def _wants_logits(self) -> bool:
        function = getattr(self.metric, "_fn", None)
        if function is None:
            return bool(self.metric.get_config().get("from_logits"))
        # The configuration of a wrapped function cannot be asked for unless it can be saved.
        options = {**getattr(function, "keywords", {}), **self.metric._fn_kwargs}
        return bool(options.get("from_logits") or getattr(function, "from_logits", False))

    def _as_expected(self, labels: Tensor, outputs: Tensor) -> tuple[Tensor, Tensor]:
        metric, single = self.metric, outputs.shape[-1] == 1
        if self._wants_logits():
            scores = tensors.log_probabilities(outputs, from_logits=True)
            positive = scores[:, 1:] - scores[:, :1]
        else:
            scores = tensors.probabilities(outputs, self.from_logits)
            positive = scores[:, 1:]
        per_class = (
            getattr(metric, "top_k", None)
            or getattr(metric, "multi_label", False)
            or getattr(metric, "class_id", None) is not None
        )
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
        self.metric.reset_state()

    def result(self) -> Tensor:
        return self.metric.result()

    def get_config(self) -> dict[str, Any]:
        metric = keras.saving.serialize_keras_object(self.metric)
        options = {"from_logits": self.from_logits, "ignore_class": self.ignore_class}
        return {**super().get_config(), "metric": metric, **options}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "OnLabels":
        return cls(**{**config, "metric": keras.saving.deserialize_keras_object(config["metric"])})
