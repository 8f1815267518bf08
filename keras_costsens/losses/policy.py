"""EDBD for costs that were measured afterwards, where there is no class."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import assertions, origins, tensors
from keras_costsens._keras.data_reader import measured_costs_in
from keras_costsens._keras.output_kinds import OutputKind
from keras_costsens._keras.slopes import with_slope
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.core import checks, measured_costs
from keras_costsens.core.divergence import Outcome, divergence_in_logs, norm
from keras_costsens.losses.loss_base import MEAN, WideLoss

_N, _LOG_WEIGHT = 4, 0.1


@register
class PolicyEDBD(WideLoss):
    """EDBD where each decision's cost was measured on each example, such as a solver's run time.

    The model gives a raw score for each decision, and the largest is the one to take. Start with
    `PolicyEDBD.for_costs(costs)`.

    With the gains `z = (max(c) - c) / cost_scale` of an example's costs `c`, and `g = exp(o)` of
    its scores `o`, the loss is
    `||z||_n - sum_i (g_i / ||g||_n) ** (n - 1) * z_i + log_weight * sum_i (g_i - z_i * o_i)`.
    The first part is EDBD, and fixes the direction of `g`. The second is the Poisson loss, and
    fixes its size. The sum is least where `g` is the expected `z`. This extension is ours, and is
    not in the paper.

    Args:
        n: Sharpness, above 1. A larger n is closer to the cost, and harder to optimise.
        log_weight: Of the Poisson loss. At 0 the scores only rank the decisions, so that they
            cannot take the price of a limit.
        cost_scale: Divides the costs. The mean gain is a good value.
        decisions: Their names, in the order of the scores. Reports and exports show them, and a
            data frame of costs is matched by them, except in Keras's own `fit` and `evaluate`.
        reduction: As for any Keras loss; None gives one value per example.
        name: In the logs.
        dtype: `"float64"` if you want it. The loss is never computed in less than float32.

    Call arguments:
        y_true: Costs `(N, D)`, all finite. Benefits are negative costs.
        y_pred: Scores `(N, D)`, from a last layer without an activation.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> loss = kc.losses.PolicyEDBD(n=2, log_weight=0)
        >>> round(float(loss([[0.0, 5.0]], np.log([[3.0, 4.0]]))), 4)
        2.0

    Reference:
        Hepburn et al., PMLR 94 (2018), Eq. 18.
    """

    def __init__(
        self,
        n: float = _N,
        *,
        log_weight: float = _LOG_WEIGHT,
        cost_scale: float = 1,
        decisions: Sequence[Any] | None = None,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.cost_scale = checks.check_number(cost_scale, "cost_scale", above=0)
        kind = OutputKind(gain_unit=self.cost_scale)
        super().__init__(kind, reduction=reduction, name=name or "policy_edbd", dtype=dtype)
        self.n = checks.check_number(n, "n", above=1)
        self.log_weight = checks.check_number(log_weight, "log_weight", at_least=0)
        self.decisions = None if decisions is None else list(map(str, decisions))

    @classmethod
    def for_costs(cls, costs: Any, **overrides: Any) -> Self:
        """The loss with the settings that train from a cold start, in any unit of cost.

        `cost_scale` is the mean gain, so that scores of 0 are about right. `log_weight` makes the
        Poisson loss a tenth of EDBD, by the mean size of each.

        Args:
            costs: Those of the training examples, `(N, D)`; or the training data, as arrays
                `(x, costs)` or as a data set. The columns of a data frame name the decisions.
            **overrides: Any argument of the constructor.

        Returns:
            The loss.

        Example:
            >>> import keras_costsens as kc
            >>> kc.losses.PolicyEDBD.for_costs([[10, 90], [50, 10]]).cost_scale
            30.0
        """
        values, decisions = measured_costs_in(costs)
        gains = values.max(axis=1, keepdims=True) - values
        settings: dict[str, Any] = {"decisions": decisions}
        if gains.any():
            n = checks.check_number(overrides.get("n", _N), "n", above=1)
            settings["cost_scale"] = gains.mean()
            settings["log_weight"] = _LOG_WEIGHT * norm(gains, n).sum() / gains.sum()
        return cls(**{**settings, **overrides})

    def expected_regret(self, scores: Any) -> np.ndarray:
        """What each decision is expected to cost beyond the cheapest, in the unit of the costs.

        Args:
            scores: `(N, D)`, from a model that was trained under this loss. Those of a model from
                `kc.calibrate` have the prices of its limits in them.

        Returns:
            `(N, D)`, which `kc.policy.allocate` takes as expected costs.

        Example:
            >>> import numpy as np
            >>> import keras_costsens as kc
            >>> loss = kc.losses.PolicyEDBD(cost_scale=10)
            >>> loss.expected_regret(np.log([[3.0, 1.0]])).round(3).tolist()
            [[0.0, 20.0]]
        """
        values = checks.check_finite(scores, "scores").astype(np.float64)
        return measured_costs.regrets_of_scores(values, self.cost_scale)

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        costs = measured_costs.in_order(y_true, self.decisions)
        tensors.require_cost_for_each_score(costs, y_pred, "PolicyEDBD", self.decisions)
        if sample_weight is not None or len(getattr(y_pred, "shape", ())) != 2:
            return super().__call__(costs, y_pred, sample_weight)
        # Every row counts. To sort out those that do not would slow a small network by a tenth.
        self._require_raw_scores(y_pred, origins.of_predictions(y_pred))
        return keras.losses.Loss.__call__(self, costs, y_pred)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        assertions.refuse_missing_costs(y_true)
        gains = (ops.max(y_true, axis=-1, keepdims=True) - y_true) / self.cost_scale
        outcome = Outcome(gains, norm(gains, self.n, ops))
        value, slope = divergence_in_logs(outcome, y_pred, self.n, ops)
        if self.log_weight:
            scores = ops.minimum(y_pred, measured_costs.LARGEST_SCORE)
            expected = ops.exp(scores)
            value += self.log_weight * ops.sum(expected - gains * scores, axis=-1, keepdims=True)
            slope += self.log_weight * (expected - gains)
        return with_slope(value, slope, y_pred)

    def get_config(self) -> dict[str, Any]:
        names = ("n", "log_weight", "cost_scale", "decisions")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
