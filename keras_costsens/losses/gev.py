"""Losses with the GEV link, for a rare class (Agarwal et al., PMLR 32, 2014)."""

import abc
import math
from typing import Any

import numpy as np
from keras import ops
from scipy import special

from keras_costsens import links
from keras_costsens._keras import tensors
from keras_costsens._keras.output_kinds import OutputKind
from keras_costsens._keras.slopes import with_slope
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.losses.loss_base import MEAN, LabelLoss

# The incomplete gamma functions of the back ends fail for xi >= 0, so G(-xi, t) is computed here:
# by Gauss-Laguerre quadrature for t >= 1, and by a series below. Both reach float64 precision.
_NODES, _WEIGHTS = (part[:32] for part in special.roots_laguerre(80))  # the rest weigh nothing
_ORDERS = np.arange(1, 19)
_FACTORS = (-1.0) ** _ORDERS / special.factorial(_ORDERS)

# The log loss of a probability that float64 can barely tell from 0.
_LARGEST_LOG_LOSS = 700.0


class GEVLoss(LabelLoss, abc.ABC):
    """Reads labels and raw scores, then leaves the formula to `value_and_slope`."""

    def __init__(
        self,
        xi: float,
        *,
        label_smoothing: float = 0,
        multi_label: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.link = links.GEV(xi)
        super().__init__(
            OutputKind(link=self.link),
            label_smoothing=label_smoothing,
            multi_label=multi_label,
            ignore_class=ignore_class,
            reduction=reduction,
            name=name,
            dtype=dtype,
        )

    @property
    def xi(self) -> float:
        return self.link.xi

    @abc.abstractmethod
    def value_and_slope(self, y: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """The loss and its derivative, for labels y and scores v, both `(..., 1)`."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        if len(y_pred.shape) > 1 and y_pred.shape[-1] != 1:
            raise ValueError(
                f"{type(self).__name__} needs one raw score per example: `y_pred` must have shape "
                "(N, 1); for one per label, pass multi_label=True. "
                f"Received: shape {tuple(y_pred.shape)}."
            )
        if not tensors.is_packed(y_true, y_pred):
            y_true = ops.where(y_true == -1, ops.zeros_like(y_true), y_true)
        labels, scores = tensors.read_labels(y_true, y_pred)
        value, slope = self.value_and_slope(self._smoothed(labels)[..., 1:], scores)
        return with_slope(value, slope, scores)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "xi": self.xi}


@register
class GEVCanonical(GEVLoss):
    """The proper loss that is convex in the score under the link `kc.links.GEV(xi)`.

    With G the upper incomplete gamma function, `loss(0, v) = G(-xi, t)` and
    `loss(1, v) = loss(0, v) - v + k`. The gradient is `F(v) - y` everywhere: outside the support
    the loss goes on as a straight line. For `xi >= 1`, k is 0 and the loss can be negative.

    Start the bias of the last layer at `loss.link.link(base_rate)`. A score of 0 stands for a
    probability of 0.37, and a network spends its first epochs on getting away from that.

    Args:
        xi: The shape of the link.
        label_smoothing: From 0 to 1, as in Keras. It biases the probabilities: see `kc.calibrate`.
        multi_label: Whether the predictions are `(N, L)`, one for each yes-or-no label. Packed
            targets show that by themselves.
        ignore_class: A label, such as -1 for padding, whose examples do not count.
        reduction: As for any Keras loss; None gives one value per example.
        name: In the logs.
        dtype: `"float64"` if you want it. The loss is never computed in less than float32.

    Call arguments:
        y_true: `(N,)` of 0 and 1, or of -1 and +1; or packed targets.
        y_pred: Raw scores `(N, 1)`. `kc.layers.InverseLink(loss.link)` makes them probabilities.

    Example:
        >>> import keras_costsens as kc
        >>> round(float(kc.GEVCanonical(0)([1], [[0.0]])), 4)
        0.7966

    Reference:
        Agarwal et al., PMLR 32 (2014).
    """

    def value_and_slope(self, y: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        def constant(array: np.ndarray) -> Tensor:
            return ops.convert_to_tensor(array, self.dtype)

        xi, log_t = self.xi, self.link._log_t(v, ops)
        powers = np.where(xi == _ORDERS, 1e-20, _ORDERS - xi)  # the limit, where xi is whole
        at_one = float(_WEIGHTS @ (1 + _NODES) ** (-xi - 1)) / math.e
        # This equals -1/xi - Gamma(-xi), without that form's cancellation near xi = 0.
        k = -at_one - float(np.sum(_FACTORS / powers)) if xi < 1 else 0.0

        t = ops.exp(ops.maximum(log_t, 0))
        integrand = ops.exp((-xi - 1) * ops.log(t + constant(_NODES)) - t)
        low = ops.sum(integrand * constant(_WEIGHTS), axis=-1, keepdims=True)
        # G(-xi, t) - v: the series' first term is v itself, and is kept out so as not to cancel.
        terms = ops.expm1(ops.minimum(log_t, 0) * constant(powers)) * constant(_FACTORS / powers)
        high = at_one - ops.sum(terms, axis=-1, keepdims=True)

        negative = ops.where(v > 0, high + v, low)
        positive = ops.where(v > 0, high, low - v) + k
        if xi < 1:
            positive = ops.abs(positive)  # against rounding
        return y * positive + (1 - y) * negative, self.link.inverse(v) - y


@register
class GEVLog(GEVLoss):
    """Log loss under the link `kc.links.GEV(xi)`: the comparison, which is not convex.

    It is infinite for a wrong example outside the support. So that training can go on, it rises
    with slope 1 from where it reaches 700.

    Args:
        xi: The shape of the link.
        label_smoothing: From 0 to 1, as in Keras. It biases the probabilities: see `kc.calibrate`.
        multi_label: Whether the predictions are `(N, L)`, one for each yes-or-no label. Packed
            targets show that by themselves.
        ignore_class: A label, such as -1 for padding, whose examples do not count.
        reduction: As for any Keras loss; None gives one value per example.
        name: In the logs.
        dtype: `"float64"` if you want it. The loss is never computed in less than float32.

    Call arguments:
        y_true: `(N,)` of 0 and 1, or of -1 and +1; or packed targets.
        y_pred: Raw scores `(N, 1)`. `kc.layers.InverseLink(loss.link)` makes them probabilities.

    Example:
        >>> import keras_costsens as kc
        >>> round(float(kc.GEVLog(0)([1], [[0.0]])), 4)
        1.0
    """

    def value_and_slope(self, y: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        log_density = self.link._log_density(v, ops)
        with np.errstate(over="ignore"):
            edges = self.link._score_at(np.array([-_LARGEST_LOG_LOSS, math.log(_LARGEST_LOG_LOSS)]))
        sides = zip((1 - y, y), (1, -1), self.link._log_tails(v, ops), edges, strict=True)
        value = slope = ops.zeros_like(v)
        for share, sign, log_tail, edge in sides:
            beyond = log_tail < -_LARGEST_LOG_LOSS
            line = _LARGEST_LOG_LOSS + sign * (v - float(np.clip(edge, -1e38, 1e38)))
            value = value + share * ops.where(beyond, line, -log_tail)
            slope = slope + share * sign * ops.exp(ops.where(beyond, 0.0, log_density - log_tail))
        return value, slope
