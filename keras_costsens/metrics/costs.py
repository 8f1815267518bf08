"""What the decisions of a model cost. The values do not depend on the batch size."""

from typing import Any

import keras
from keras import ops

from keras_costsens._keras import counting, tensors
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens._utils import checks
from keras_costsens.decisions import RULES, are_distributions, argmax_rule, bayes_rule, expectation
from keras_costsens.evaluation import savings


class _CostMetric(keras.metrics.Metric):
    """Decides for each example, and sums what that cost."""

    _default_name: str
    _direction = "down"  # lets EarlyStopping and ModelCheckpoint do without `mode`

    def __init__(
        self,
        rule: str = "bayes",
        *,
        costs: Any = None,
        from_logits: bool = False,
        ignore_class: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        suffix = "" if checks.check_choice(rule, "rule", RULES) == "bayes" else "_argmax"
        super().__init__(name=name or self._default_name + suffix, dtype=tensors.wide_dtype(dtype))
        self.rule = rule
        self.costs = None if costs is None else checks.check_one_matrix(costs)
        self.from_logits = bool(from_logits)
        self.ignore_class = checks.check_ignore_class(ignore_class)
        # A float32 sum stops taking in small costs once it is large. JAX has no float64 by default.
        self._sum_dtype = "float64" if keras.config.backend() == "tensorflow" else self.dtype
        self.total = self._add_sum("total")
        self._add_other_sums()

    def _add_sum(self, name: str, shape: tuple[int, ...] = ()) -> keras.Variable:
        return self.add_variable(shape, "zeros", dtype=self._sum_dtype, name=name)

    def _add_other_sums(self) -> None:
        """Make what else the metric needs."""

    def _accumulate(self, outcomes: Tensor, weights: Tensor) -> None:
        """Keep what else the metric needs of the weighted costs of all decisions, `(N, D)`."""

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        batch = counting.read_batch(y_true, y_pred, sample_weight, self.ignore_class, self.dtype)
        owner, weights = type(self).__name__, batch.weights
        labels, costs, outputs = tensors.read_costs(batch.y_true, batch.outputs, self.costs, owner)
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
        costs = None if self.costs is None else self.costs.tolist()
        return {**super().get_config(), "rule": self.rule, "costs": costs, **options}


@register
class TotalCost(_CostMetric):
    """The summed cost of the decisions.

    Args:
        rule: `"bayes"` takes the decision of least expected cost, `"argmax"` the likeliest class.
        costs: One `(D, K)` matrix for all examples, in place of any in the targets.
        from_logits: Whether the predictions are logits. Scores that are neither give NaN.
        ignore_class: A label whose examples do not count.
        name: In the logs. By default the class's in snake case, and `_argmax` for that rule.
        dtype: Of the result: float32 or wider.

    Call arguments:
        y_true: Packed targets `(N, 1 + D, K)`, from `kc.pack`; with `costs`, plain labels too.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> targets = kc.pack([0, 0, 1, 1], [[0, 5], [2, 0]])
        >>> float(kc.metrics.TotalCost()(targets, np.array([0.1, 0.6, 0.7, 0.9])))
        2.0
    """

    _default_name = "total_cost"

    def result(self) -> Tensor:
        return ops.cast(self.total, self.dtype)


@register
class AverageCost(_CostMetric):
    """The cost per example, or per unit of sample weight.

    Args:
        rule: `"bayes"` takes the decision of least expected cost, `"argmax"` the likeliest class.
        costs: One `(D, K)` matrix for all examples, in place of any in the targets.
        from_logits: Whether the predictions are logits. Scores that are neither give NaN.
        ignore_class: A label whose examples do not count.
        name: In the logs. By default the class's in snake case, and `_argmax` for that rule.
        dtype: Of the result: float32 or wider.

    Call arguments:
        y_true: Packed targets `(N, 1 + D, K)`, from `kc.pack`; with `costs`, plain labels too.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> targets = kc.pack([0, 0, 1, 1], [[0, 5], [2, 0]])
        >>> float(kc.metrics.AverageCost()(targets, np.array([0.1, 0.6, 0.7, 0.9])))
        0.5
    """

    _default_name = "average_cost"

    def _add_other_sums(self) -> None:
        self.count = self._add_sum("count")

    def _accumulate(self, outcomes: Tensor, weights: Tensor) -> None:
        self.count.assign_add(ops.sum(weights))

    def result(self) -> Tensor:
        return ops.cast(ops.divide_no_nan(self.total, self.count), self.dtype)


@register
class Savings(_CostMetric):
    """The share saved of the cheapest constant decision's cost, as in `kc.evaluate`.

    That decision is the cheapest over all batches so far.

    Args:
        rule: `"bayes"` takes the decision of least expected cost, `"argmax"` the likeliest class.
        costs: One `(D, K)` matrix for all examples, in place of any in the targets.
        from_logits: Whether the predictions are logits. Scores that are neither give NaN.
        ignore_class: A label whose examples do not count.
        name: In the logs. By default the class's in snake case, and `_argmax` for that rule.
        dtype: Of the result: float32 or wider.

    Call arguments:
        y_true: Packed targets `(N, 1 + D, K)`, from `kc.pack`; with `costs`, plain labels too.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> targets = kc.pack([0, 0, 1, 1], [[0, 5], [2, 0]])
        >>> float(kc.metrics.Savings()(targets, np.array([0.1, 0.6, 0.7, 0.9])))
        0.5
    """

    _default_name = "savings"
    _direction = "up"

    def _add_other_sums(self) -> None:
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
