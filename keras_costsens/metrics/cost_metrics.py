"""What the decisions of a model cost. The values do not depend on the batch size."""

from typing import Any

import keras
from keras import ops

from keras_costsens._keras import (
    assertions,
    counted_batch,
    internals,
    origins,
    output_kinds,
    tensors,
)
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.core import checks, measured_costs
from keras_costsens.core.decisions import argmax_rule, bayes_rule, expectation, regrets
from keras_costsens.core.evaluate import savings
from keras_costsens.core.named_cost_matrix import check_shared_costs
from keras_costsens.metrics.metric_base import OutputMetric

_RULES = ("bayes", "argmax", "policy")


class _CostMetric(OutputMetric):
    """Decides for each example, and sums what that cost."""

    _default_name: str
    _better = "down"

    def __init__(
        self,
        rule: str = "bayes",
        *,
        costs: Any = None,
        from_logits: bool | None = None,
        link: Any = None,
        multi_label: bool | None = None,
        ignore_class: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        suffix = "_argmax" if checks.check_choice(rule, "rule", _RULES) == "argmax" else ""
        matrices = None if costs is None else check_shared_costs(costs)
        super().__init__(
            from_logits=from_logits,
            link=link,
            multi_label=True if matrices is not None and matrices.ndim == 3 else multi_label,
            ignore_class=ignore_class,
            name=name or self._default_name + suffix,
            dtype=dtype,
        )
        internals.set_direction(self, self._better)
        self.rule = rule
        self.costs = matrices
        # A float32 sum stops taking in small costs once it is large. JAX has no float64 by default.
        self._sum_dtype = "float64" if keras.config.backend() == "tensorflow" else self.dtype
        self.total = self._add_sum("total")
        self._add_other_sums()

    def _add_sum(self, name: str, shape: tuple[int, ...] = ()) -> keras.Variable:
        return self.add_variable(shape, "zeros", dtype=self._sum_dtype, name=name)

    def _add_other_sums(self) -> None:
        """Make what else the metric needs."""

    def _accumulate(self, outcomes: Tensor, batch: counted_batch.CountedBatch) -> None:
        """Keep what else the metric needs of the weighted costs of all decisions, `(..., D)`."""

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        follows_loss = output_kinds.trained_kind(origins.of_predictions(y_pred)).is_policy
        if self.rule == "policy" or follows_loss:
            self._update_by_scores(y_true, y_pred, sample_weight)
        else:
            self._update_by_probabilities(y_true, y_pred, sample_weight)

    def _update_by_scores(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor) -> None:
        owner = type(self).__name__
        if self.costs is not None or self._declared is not None:
            raise ValueError(
                f"Under a policy the targets are the costs and the outputs are scores, so {owner} "
                "takes no `costs`, `from_logits` or `link`."
            )
        costs = measured_costs.in_order(y_true, None)
        tensors.require_cost_for_each_score(costs, y_pred, owner)
        batch = counted_batch.read_batch(costs, y_pred, sample_weight, None, self.dtype, False)
        assertions.refuse_missing_costs(batch.y_true)
        self._add(batch.y_true, argmax_rule(batch.outputs, ops), batch.outputs, batch)

    def _update_by_probabilities(
        self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor
    ) -> None:
        batch, kind = self._read(y_true, y_pred, sample_weight, order_only=self.rule == "argmax")
        owner = type(self).__name__
        labels, costs, outputs = tensors.read_costs(batch.y_true, batch.outputs, self.costs, owner)
        probabilities = kind.probabilities(outputs)
        choices, classes = costs.shape[-2:]
        if self.rule == "bayes":
            decisions = bayes_rule(probabilities, self._deciding_costs(costs), ops)
        elif choices == classes:
            decisions = argmax_rule(probabilities, ops)
        else:
            raise ValueError(
                '`rule="argmax"` needs one decision per class. '
                f"Received: {choices} decisions for {classes} classes."
            )
        self._add(expectation(labels, costs, ops), decisions, probabilities, batch)

    def _add(
        self, costs: Tensor, decisions: Tensor, scores: Tensor, batch: counted_batch.CountedBatch
    ) -> None:
        """`costs` are those of all decisions, `(..., D)`, and `scores` what was decided by."""
        outcomes = ops.cast(costs * batch.weights[..., None], self._sum_dtype)
        choices = costs.shape[-1]
        chosen = ops.one_hot(ops.reshape(decisions, (-1,)), choices, dtype=self._sum_dtype)
        total = ops.sum(ops.reshape(outcomes, (-1, choices)) * chosen)
        # NaN has no cost; it must not be credited with some decision.
        self.total.assign_add(tensors.nan_unless(ops.all(scores == scores), total))
        self._accumulate(outcomes, batch)

    def _deciding_costs(self, costs: Tensor) -> Tensor:
        """Our own are reduced to regrets first, which float32 would lose in a large constant."""
        if self.costs is None:
            return costs
        return ops.convert_to_tensor(regrets(self.costs), costs.dtype)

    def get_config(self) -> dict[str, Any]:
        costs = None if self.costs is None else self.costs.tolist()
        return {**super().get_config(), "rule": self.rule, "costs": costs}


@register
class TotalCost(_CostMetric):
    """The summed cost of the decisions.

    Args:
        rule: `"bayes"` takes the decision of least expected cost, `"argmax"` the likeliest class.
            `"policy"` takes the largest score, as it does by itself under a compiled `PolicyEDBD`.
        costs: One `(D, K)` matrix for all examples, or `(L, D, 2)` for several labels, in place of
            any in the targets.
        from_logits: Whether the predictions are logits. By default, as the compiled loss says.
        link: One of `kc.links`, if they are its scores. By default, that of a compiled GEV loss.
        multi_label: Whether they are `(N, L)`, one for each yes-or-no label. By default, as the
            costs, the packed targets or the compiled loss show.
        ignore_class: A label whose examples do not count. By default, that of the compiled loss.
        name: In the logs. By default the class's in snake case, and `_argmax` for that rule.
        dtype: Of the result: float32 or wider.

    Call arguments:
        y_true: Packed targets `(N, 1 + D, K)`, from `kc.pack`; with `costs`, plain labels too.
            For a policy, costs `(N, D)`.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1. For a policy, scores `(N, D)`.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> targets = kc.pack([0, 0, 1, 1], [[0, 5], [2, 0]])
        >>> float(kc.metrics.TotalCost()(targets, np.array([0.1, 0.6, 0.7, 0.9])))
        2.0
    """

    _default_name = "total_cost"

    def result(self) -> Tensor:
        return self._checked(ops.cast(self.total, self.dtype))


@register
class AverageCost(_CostMetric):
    """The cost per example, or per unit of sample weight.

    Args:
        rule: `"bayes"` takes the decision of least expected cost, `"argmax"` the likeliest class.
            `"policy"` takes the largest score, as it does by itself under a compiled `PolicyEDBD`.
        costs: One `(D, K)` matrix for all examples, or `(L, D, 2)` for several labels, in place of
            any in the targets.
        from_logits: Whether the predictions are logits. By default, as the compiled loss says.
        link: One of `kc.links`, if they are its scores. By default, that of a compiled GEV loss.
        multi_label: Whether they are `(N, L)`, one for each yes-or-no label. By default, as the
            costs, the packed targets or the compiled loss show.
        ignore_class: A label whose examples do not count. By default, that of the compiled loss.
        name: In the logs. By default the class's in snake case, and `_argmax` for that rule.
        dtype: Of the result: float32 or wider.

    Call arguments:
        y_true: Packed targets `(N, 1 + D, K)`, from `kc.pack`; with `costs`, plain labels too.
            For a policy, costs `(N, D)`.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1. For a policy, scores `(N, D)`.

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

    def _accumulate(self, outcomes: Tensor, batch: counted_batch.CountedBatch) -> None:
        self.count.assign_add(ops.sum(ops.cast(batch.weights, self._sum_dtype)))

    def result(self) -> Tensor:
        return self._checked(ops.cast(ops.divide_no_nan(self.total, self.count), self.dtype))


@register
class Savings(_CostMetric):
    """The share saved of the cheapest constant decision's cost, as in `kc.evaluate`.

    That decision is the cheapest over all batches so far. Of several labels, each has its own.

    Args:
        rule: `"bayes"` takes the decision of least expected cost, `"argmax"` the likeliest class.
            `"policy"` takes the largest score, as it does by itself under a compiled `PolicyEDBD`.
        costs: One `(D, K)` matrix for all examples, or `(L, D, 2)` for several labels, in place of
            any in the targets.
        from_logits: Whether the predictions are logits. By default, as the compiled loss says.
        link: One of `kc.links`, if they are its scores. By default, that of a compiled GEV loss.
        multi_label: Whether they are `(N, L)`, one for each yes-or-no label. By default, as the
            costs, the packed targets or the compiled loss show.
        ignore_class: A label whose examples do not count. By default, that of the compiled loss.
        name: In the logs. By default the class's in snake case, and `_argmax` for that rule.
        dtype: Of the result: float32 or wider.

    Call arguments:
        y_true: Packed targets `(N, 1 + D, K)`, from `kc.pack`; with `costs`, plain labels too.
            For a policy, costs `(N, D)`.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1. For a policy, scores `(N, D)`.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> targets = kc.pack([0, 0, 1, 1], [[0, 5], [2, 0]])
        >>> float(kc.metrics.Savings()(targets, np.array([0.1, 0.6, 0.7, 0.9])))
        0.5
    """

    _default_name = "savings"
    _better = "up"

    def _add_other_sums(self) -> None:
        self.constants: keras.Variable | None = None  # the first batch says how many there are

    def _accumulate(self, outcomes: Tensor, batch: counted_batch.CountedBatch) -> None:
        # An axis of open length is one of steps, which share their baseline.
        labels = outcomes.shape[-2] if batch.has_labels and self.multi_label is not False else None
        shape = (labels or 1, outcomes.shape[-1])
        if self.constants is None:
            self.constants = self._add_sum("constants", shape)
        if tuple(self.constants.shape) != shape:
            raise ValueError(
                f"Savings has seen {tuple(self.constants.shape)} labels and decisions, and now "
                f"{shape}. If the outputs are steps of a sequence, pass multi_label=False."
            )
        self.constants.assign_add(ops.sum(ops.reshape(outcomes, (-1, *shape)), axis=0))

    def result(self) -> Tensor:
        if self.constants is None:
            return ops.zeros((), self.dtype)
        total = ops.convert_to_tensor(self.total)
        baseline = ops.sum(ops.min(self.constants, axis=-1))
        return self._checked(ops.cast(savings(total, baseline, ops), self.dtype))
