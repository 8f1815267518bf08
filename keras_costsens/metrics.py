"""Streaming Keras metrics on packed targets. Their values do not depend on the batch size."""

from typing import Any

import keras
from keras import ops

from keras_costsens._keras import counting, tensors
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens._utils import checks
from keras_costsens.decisions import RULES, are_distributions, argmax_rule, bayes_rule, expectation
from keras_costsens.evaluation import savings

__all__ = ["AverageCost", "OnLabels", "Savings", "TotalCost"]


class _CostMetric(keras.metrics.Metric):
    """Decides for each example, and sums what that cost."""

    _default_name: str
    _direction = "down"  # lets EarlyStopping and ModelCheckpoint do without `mode`

    def __init__(
        self,
        rule: str = "bayes",
        *,
        from_logits: bool = False,
        ignore_class: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        suffix = "" if checks.check_choice(rule, "rule", RULES) == "bayes" else "_argmax"
        super().__init__(name=name or self._default_name + suffix, dtype=tensors.wide_dtype(dtype))
        self.rule = rule
        self.from_logits = bool(from_logits)
        self.ignore_class = checks.check_ignore_class(ignore_class)
        # A float32 sum stops taking in small costs once it is large. JAX has no float64 by default.
        self._sum_dtype = "float64" if keras.config.backend() == "tensorflow" else self.dtype
        self.total = self._add_sum("total")

    def _add_sum(self, name: str, shape: tuple[int, ...] = ()) -> keras.Variable:
        return self.add_variable(shape, "zeros", dtype=self._sum_dtype, name=name)

    def _accumulate(self, outcomes: Tensor, weights: Tensor) -> None:
        """Keep what else the metric needs of the weighted costs of all decisions, `(N, D)`."""

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        batch = counting.read_batch(y_true, y_pred, sample_weight, self.ignore_class, self.dtype)
        owner, weights = type(self).__name__, batch.weights
        labels, costs, outputs = tensors.read_packed(batch.y_true, batch.outputs, owner)
        probabilities = tensors.probabilities(outputs, self.from_logits)
        choices, classes = costs.shape[-2:]
        if self.rule == "bayes":
            decisions = bayes_rule(probabilities, costs, ops)
            valid = ops.all(are_distributions(probabilities, ops))
        elif choices == classes:
            decisions = argmax_rule(probabilities, ops)
            valid = ops.all(probabilities >= 0)  # their scale does not change the likeliest
        else:
            raise ValueError(
                '`rule="argmax"` needs one decision per class. '
                f"Received: {choices} decisions for {classes} classes."
            )
        outcomes = expectation(labels, costs, ops) * weights[..., None]
        outcomes = ops.reshape(ops.cast(outcomes, self._sum_dtype), (-1, choices))
        chosen = ops.one_hot(ops.reshape(decisions, (-1,)), choices, dtype=self._sum_dtype)
        # NaN, logits and raw scores have no cost; they must not be credited with some decision.
        self.total.assign_add(tensors.nan_unless(valid, ops.sum(outcomes * chosen)))
        self._accumulate(outcomes, ops.cast(weights, self._sum_dtype))

    def get_config(self) -> dict[str, Any]:
        options = {"from_logits": self.from_logits, "ignore_class": self.ignore_class}
        return {**super().get_config(), "rule": self.rule, **options}


@register
class TotalCost(_CostMetric):
    """The summed cost of the decisions.

    Args:
        rule: `"bayes"` takes the decision of least expected cost, `"argmax"` the likeliest class.
        from_logits: Whether the predictions are logits.
        ignore_class: A label whose examples do not count.
    """

    _default_name = "total_cost"

    def result(self) -> Tensor:
        return ops.cast(self.total, self.dtype)


@register
class AverageCost(_CostMetric):
    """The cost per example, or per unit of sample weight. Takes the arguments of `TotalCost`."""

    _default_name = "average_cost"

    def __init__(self, rule: str = "bayes", **kwargs: Any) -> None:
        super().__init__(rule, **kwargs)
        self.count = self._add_sum("count")

    def _accumulate(self, outcomes: Tensor, weights: Tensor) -> None:
        self.count.assign_add(ops.sum(weights))

    def result(self) -> Tensor:
        return ops.cast(ops.divide_no_nan(self.total, self.count), self.dtype)


@register
class Savings(_CostMetric):
    """The share saved of the cheapest constant decision's cost, as in `kc.evaluate`.

    That decision is the cheapest over all batches so far. Takes the arguments of `TotalCost`.
    """

    _default_name = "savings"
    _direction = "up"

    def __init__(self, rule: str = "bayes", **kwargs: Any) -> None:
        super().__init__(rule, **kwargs)
        self.constants: keras.Variable | None = None  # the first batch says how many there are

    def _accumulate(self, outcomes: Tensor, weights: Tensor) -> None:
        if self.constants is None:
            self.constants = self._add_sum("constants", (outcomes.shape[-1],))
        self.constants.assign_add(ops.sum(outcomes, axis=0))

    def result(self) -> Tensor:
        if self.constants is None:
            return ops.zeros((), self.dtype)
        total = ops.convert_to_tensor(self.total)
        return ops.cast(savings(total, ops.min(self.constants), ops), self.dtype)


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
    """Lets a stock metric read packed targets, as in `OnLabels("accuracy")`.

    The metric gets the form it expects: class indices if it is sparse, the column of class 1 if it
    is binary (AUC, Precision, ...) and there are two classes, and otherwise one-hot labels.

    Args:
        metric: A Keras metric, its name, or a function of `y_true` and `y_pred`.
        from_logits: Turn the predictions into probabilities first.
        ignore_class: A label whose examples do not count.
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
        per_class = any(
            getattr(metric, option, None) not in (None, False)
            for option in ("top_k", "multi_label")
        ) or (getattr(metric, "class_id", None) is not None)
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
