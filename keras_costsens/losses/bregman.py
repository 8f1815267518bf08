"""The proper losses of Hepburn et al., PMLR 94 (2018), Eq. 18."""

from typing import Any, Self

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import tensors
from keras_costsens._keras.data_reader import costs_in
from keras_costsens._keras.slopes import with_slope
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.core import checks
from keras_costsens.core.divergence import Outcome, divergence, gains_of, norm, outcome_of
from keras_costsens.core.named_cost_matrix import check_shared_costs
from keras_costsens.losses.cold_start import cold_start_settings
from keras_costsens.losses.loss_base import MEAN, CostLoss, cross_entropy, weighted_logs


@register
class EDBD(CostLoss):
    """The example-dependent Bregman divergence: a proper loss shaped by each example's costs.

    To train from random weights, start with `EDBD.for_costs(costs)`. The bare loss is the paper's:
    it is bounded, so a confidently wrong example has no gradient and whole classes can die.

    With `G[i, j] = max_k C[k, j] - C[i, j]` and `z(p) = G p`, the loss is
    `||z(y)||_n - sum_i (z_i(p) / ||z(p)||_n) ** (n - 1) * z_i(y)`. The true probabilities
    minimise it, and as n grows it tends to the regret of the Bayes decision. The gradient is
    taken with respect to the predictions only.

    Args:
        n: Sharpness, above 1. A larger n is closer to the cost, and harder to optimise.
        log_weight: Adds this much cross entropy, after the division by `cost_scale`. The sum is
            still proper, and confidently wrong examples keep a gradient.
        stakes_power: Weighs that cross entropy by this power of the example's stakes: its largest
            regret, over `cost_scale`. As no label enters the weight, the sum stays proper.
        cost_scale: Divides the costs; `kc.costs.typical_regret(costs)` is a good value.
        from_logits: Whether the predictions are logits.
        label_smoothing: From 0 to 1, as in Keras. It biases the probabilities: see `kc.calibrate`.
        multi_label: Whether the predictions are `(N, L)`, one for each yes-or-no label. Packed
            targets show that by themselves.
        ignore_class: A label, such as -1 for padding, whose examples do not count.
        reduction: As for any Keras loss; None gives one value per example.
        name: In the logs.
        dtype: `"float64"` if you want it. The loss is never computed in less than float32.

    Call arguments:
        y_true: Packed targets `(N, 1 + D, K)`, from `kc.pack`.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import keras_costsens as kc
        >>> round(float(kc.EDBD(n=2)(kc.pack([1], [[0, 3], [4, 0]]), [[0.5, 0.5]])), 4)
        1.2

    Reference:
        Hepburn et al., PMLR 94 (2018), Eq. 18.
    """

    def __init__(
        self,
        n: float = 2.15,
        *,
        log_weight: float = 0,
        stakes_power: float = 0,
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
            cost_scale=cost_scale,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            multi_label=multi_label,
            ignore_class=ignore_class,
            reduction=reduction,
            name=name,
            dtype=dtype,
        )
        self._n = checks.check_number(n, "n", above=1)
        self._n_variable: keras.Variable | None = None
        self.log_weight = checks.check_number(log_weight, "log_weight", at_least=0)
        self.stakes_power = checks.check_number(stakes_power, "stakes_power", at_least=0)

    @classmethod
    def for_costs(cls, costs: Any, **overrides: Any) -> Self:
        """The loss with the settings that train from a cold start.

        `cost_scale` is the typical regret, so that the unit of money does not matter. With twenty
        classes or more, n is 4, and the cross entropy is weighted by the root of the stakes and
        counts 0.3 on average. With two classes, n is 2.15, and the cross entropy is unweighted and
        counts 1. Either way the cross entropy counts more as the stakes rest on fewer examples,
        since EDBD then learns from those alone.

        Args:
            costs: Those of the training examples, `(N, D, K)` or `(D, K)`; or the training data,
                with packed targets, as arrays `(x, y)` or as a data set. For `BD`, one matrix.
            **overrides: Any argument of the constructor.

        Returns:
            The loss.

        Example:
            >>> import keras_costsens as kc
            >>> loss = kc.EDBD.for_costs([[0, 9], [1, 0]], n=3)
            >>> loss.cost_scale, round(loss.log_weight, 2)
            (5.0, 1.64)
        """
        return cls(**{**cold_start_settings(*costs_in(costs)), **overrides})

    @property
    def n(self) -> float:
        """The sharpness. `kc.callbacks.Sharpen` changes it during training."""
        return self._n

    def _assign_n(self, n: float) -> bool:
        """Set n, and return whether graphs traced so far still hold an old value."""
        self._n = n
        if keras.config.backend() == "jax":
            return True  # JAX freezes every variable that does not belong to the model
        if self._n_variable is None:
            self._n_variable = keras.Variable(n, dtype=self.dtype, trainable=False, autocast=False)
            return True
        self._n_variable.assign(n)
        return False

    def _fix_n(self, n: float) -> None:
        """Set n for graphs yet to be traced. They are quicker with a constant."""
        self._n, self._n_variable = n, None

    def _current_n(self) -> Any:
        return self._n if self._n_variable is None else ops.convert_to_tensor(self._n_variable)

    def per_example(self, labels: Tensor, costs: Tensor, outputs: Tensor) -> Tensor:
        gains = gains_of(costs, ops)
        outcome = outcome_of(labels, gains, self._current_n(), ops)
        return self._from_gains(labels, outcome, gains, outputs)

    def _from_gains(
        self, labels: Tensor, outcome: Outcome, gains: Tensor, outputs: Tensor
    ) -> Tensor:
        logits = tensors.known_logits(outputs, self.from_logits)
        if logits is not None:
            return self._from_logits(labels, outcome, gains, logits)
        probabilities = tensors.probabilities(outputs, from_logits=False)
        value, slope = divergence(outcome, gains, probabilities, self._current_n(), ops)
        # Scaled afterwards: XLA would fuse it into the gains, and round a zero one below zero.
        loss = with_slope(value, slope, probabilities) / self.cost_scale
        if self.log_weight:
            loss += self._log_weights(gains) * cross_entropy(labels, outputs, from_logits=False)
        return loss

    def _from_logits(
        self, labels: Tensor, outcome: Outcome, gains: Tensor, logits: Tensor
    ) -> Tensor:
        """The slope is written out through the softmax too, which spares its backward pass."""
        shifted = logits - ops.stop_gradient(ops.max(logits, axis=-1, keepdims=True))
        odds = ops.exp(shifted)  # the divergence does not need them to sum to 1
        value, slope = divergence(outcome, gains, odds, self._current_n(), ops)
        if not self.log_weight:
            return with_slope(value, odds * slope, logits) / self.cost_scale
        weighted = labels * (self._log_weights(gains) * self.cost_scale)[..., None]
        weight = ops.sum(weighted, axis=-1, keepdims=True)
        total = ops.sum(odds, axis=-1, keepdims=True)
        value += weight * ops.log(total) - weighted_logs(weighted, shifted)
        slope = odds * (slope + weight / total) - weighted
        return with_slope(value, slope, logits) / self.cost_scale

    def _log_weights(self, gains: Tensor) -> Tensor:
        if not self.stakes_power:
            return ops.convert_to_tensor(self.log_weight, gains.dtype)
        stakes = ops.maximum(ops.max(gains, axis=(-2, -1)), 0) / self.cost_scale
        return self.log_weight * stakes**self.stakes_power

    def get_config(self) -> dict[str, Any]:
        own = {"n": self.n, "log_weight": self.log_weight, "stakes_power": self.stakes_power}
        return {**super().get_config(), **own}


@register
class BD(EDBD):
    """`EDBD` with one cost matrix for all examples.

    With `sample_weight=w` it equals EDBD on `w * costs` (at `log_weight=0`), which serves a
    thousand classes without a matrix per example.

    Args:
        costs: `(D, K)`; or `(L, D, 2)`, one for each of several yes-or-no labels.
        n: Sharpness, above 1. A larger n is closer to the cost, and harder to optimise.
        log_weight: Adds this much cross entropy, after the division by `cost_scale`. The sum is
            still proper, and confidently wrong examples keep a gradient.
        stakes_power: Weighs that cross entropy by this power of the example's stakes: its largest
            regret, over `cost_scale`. As no label enters the weight, the sum stays proper.
        cost_scale: Divides the costs; `kc.costs.typical_regret(costs)` is a good value.
        from_logits: Whether the predictions are logits.
        label_smoothing: From 0 to 1, as in Keras. It biases the probabilities: see `kc.calibrate`.
        multi_label: Whether the predictions are `(N, L)`, one for each yes-or-no label. Packed
            targets show that by themselves.
        ignore_class: A label, such as -1 for padding, whose examples do not count.
        reduction: As for any Keras loss; None gives one value per example.
        name: In the logs.
        dtype: `"float64"` if you want it. The loss is never computed in less than float32.

    Call arguments:
        y_true: Class indices `(N,)`, one-hot labels `(N, K)`, or packed targets, less their costs.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import keras_costsens as kc
        >>> round(float(kc.BD([[0, 3], [4, 0]], n=2)([1], [[0.5, 0.5]])), 4)
        1.2
    """

    def __init__(
        self,
        costs: Any,
        n: float = 2.15,
        *,
        log_weight: float = 0,
        stakes_power: float = 0,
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
            n,
            log_weight=log_weight,
            stakes_power=stakes_power,
            cost_scale=cost_scale,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            multi_label=multi_label,
            ignore_class=ignore_class,
            reduction=reduction,
            name=name,
            dtype=dtype,
        )
        self._share_costs(costs)

    @classmethod
    def for_costs(cls, costs: Any, **overrides: Any) -> Self:
        found, _ = costs_in(costs)
        if found is not costs:
            found = np.unique(found[found.any(axis=(-2, -1))], axis=0)  # less the padding
            if len(found) != 1:
                raise ValueError("The costs differ between the examples. Use `EDBD.for_costs`.")
            costs = found[0]
        matrix = check_shared_costs(costs)
        return cls(matrix, **{**cold_start_settings(matrix), **overrides})

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        assert self.costs is not None
        labels, outputs = tensors.aligned(y_true, y_pred)
        classes = self.costs.shape[-1]
        are_indices = labels.shape[-1] == 1 and outputs.shape[-1] == classes
        if not are_indices or self.costs.ndim == 3 or self.label_smoothing:
            return super().call(y_true, y_pred)
        # With one matrix, the gains under a class and their norm can be looked up.
        indices, is_class = tensors.read_indices(labels, classes)
        gains = gains_of(ops.convert_to_tensor(self._regrets(), labels.dtype), ops)
        by_class = ops.transpose(gains)
        norms = ops.take(norm(by_class, self._current_n(), ops), indices, axis=0)
        outcome = Outcome(ops.take(by_class, indices, axis=0), tensors.nan_unless(is_class, norms))
        one_hot = tensors.one_hot(indices, classes, labels.dtype)
        return self._from_gains(one_hot, outcome, gains, outputs)
