"""Links between the probability of class 1 and a real-valued score.

Every method takes arrays, which it computes in float64, or Keras tensors.
"""

import dataclasses
import math
import types
from typing import Any

import numpy as np
from scipy import special

from keras_costsens.core import checks
from keras_costsens.core.tensor_types import keras_ops

__all__ = ["GEV", "CLogLog", "Link", "Logit", "Probit"]

_NUMPY = types.SimpleNamespace(
    exp=np.exp,
    expm1=np.expm1,
    log=np.log,
    log1p=np.log1p,
    minimum=np.minimum,
    where=np.where,
    sigmoid=special.expit,
    erfc=special.erfc,
)
# exp(-exp(x)) is exactly 0 from here on in any float type, and exp(x) is still finite in float32.
_LARGEST_LOG_T = 50.0


def _prepare(values: Any) -> tuple[Any, Any]:
    """The values, and the functions that suit them."""
    ops = keras_ops(values)
    return (values, ops) if ops else (np.asarray(values, np.float64), _NUMPY)


@dataclasses.dataclass(frozen=True)
class Link:
    """A strictly increasing map from probabilities to scores. Its inverse is written F.

    Example:
        >>> import keras_costsens as kc
        >>> link = kc.links.Logit()
        >>> link.inverse(link.link([0.2])).round(6).tolist(), link.derivative([0]).tolist()
        ([0.2], [0.25])
    """

    def link(self, probabilities: Any) -> Any:
        """The scores that stand for some probabilities.

        Args:
            probabilities: Of class 1, in an array or a tensor of any shape.

        Returns:
            Scores of that shape.
        """
        p, xp = _prepare(probabilities)
        if xp is _NUMPY:
            checks.require((p >= 0) & (p <= 1), p, "probabilities", "between 0 and 1")
        with np.errstate(divide="ignore"):
            return self._link(p, xp)

    def inverse(self, scores: Any) -> Any:
        """`F(scores)`.

        Args:
            scores: An array or a tensor of any shape.

        Returns:
            Probabilities of class 1, of that shape.
        """
        return self._inverse(*_prepare(scores))

    def derivative(self, scores: Any) -> Any:
        """`F'(scores)`: how fast the probability grows with the score.

        Args:
            scores: An array or a tensor of any shape.

        Returns:
            Slopes of that shape.
        """
        v, xp = _prepare(scores)
        return xp.exp(self._log_density(v, xp))

    def _link(self, p: Any, xp: Any) -> Any:
        raise NotImplementedError

    def _inverse(self, v: Any, xp: Any) -> Any:
        raise NotImplementedError

    def _log_density(self, v: Any, xp: Any) -> Any:
        raise NotImplementedError

    def _log_tails(self, v: Any, xp: Any = _NUMPY) -> tuple[Any, Any]:
        """`log(1 - F)` and `log F`, accurate where F rounds to 0 or 1."""
        raise NotImplementedError

    def _log_density_slope(self, v: np.ndarray) -> np.ndarray:
        """`F'' / F'`."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Logit(Link):
    """`log(p / (1 - p))`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.links.Logit().inverse([0]).tolist()
        [0.5]
    """

    def _link(self, p: Any, xp: Any) -> Any:
        return xp.log(p) - xp.log1p(-p)

    def _inverse(self, v: Any, xp: Any) -> Any:
        return xp.sigmoid(v)

    def _log_density(self, v: Any, xp: Any) -> Any:
        return -abs(v) - 2 * xp.log1p(xp.exp(-abs(v)))


@dataclasses.dataclass(frozen=True)
class Probit(Link):
    """The quantile function of the standard normal distribution.

    Example:
        >>> import keras_costsens as kc
        >>> kc.links.Probit().link([0.975]).round(2).tolist()
        [1.96]
    """

    def _link(self, p: Any, xp: Any) -> Any:
        return special.ndtri(p) if xp is _NUMPY else math.sqrt(2) * xp.erfinv(2 * p - 1)

    def _inverse(self, v: Any, xp: Any) -> Any:
        return xp.erfc(-v / math.sqrt(2)) / 2

    def _log_density(self, v: Any, xp: Any) -> Any:
        return -(v * v + math.log(2 * math.pi)) / 2

    def _log_tails(self, v: Any, xp: Any = _NUMPY) -> tuple[Any, Any]:
        return special.log_ndtr(-v), special.log_ndtr(v)

    def _log_density_slope(self, v: np.ndarray) -> np.ndarray:
        return -v


@dataclasses.dataclass(frozen=True)
class GEV(Link):
    """The generalised extreme value link: `F(v) = exp(-t)`, with `t = (1 + xi v) ** (-1 / xi)`.

    At `xi = 0`, `t = exp(-v)`. Otherwise the support ends at `v = -1 / xi`: F is 0 below it for a
    positive xi, and 1 above it for a negative one.

    Args:
        xi: The shape, any real number.

    Example:
        >>> import keras_costsens as kc
        >>> kc.links.GEV(0.5).inverse([-3, 0]).round(4).tolist()
        [0.0, 0.3679]
    """

    xi: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "xi", checks.check_number(self.xi, "xi"))

    @property
    def _is_gumbel(self) -> bool:
        return abs(self.xi) < 1e-20  # where xi * v would underflow, and makes no difference

    def _log_t(self, v: Any, xp: Any) -> Any:
        if self._is_gumbel:
            return xp.minimum(-v, _LARGEST_LOG_T)
        outside = self.xi * v <= -1
        # The inner `where` keeps NaN out of the gradient.
        log_t = -xp.log1p(xp.where(outside, 0.0, self.xi * v)) / self.xi
        return xp.minimum(xp.where(outside, math.copysign(1e30, self.xi), log_t), _LARGEST_LOG_T)

    def _score_at(self, log_t: Any, xp: Any = _NUMPY) -> Any:
        return -log_t if self._is_gumbel else xp.expm1(-self.xi * log_t) / self.xi

    def _link(self, p: Any, xp: Any) -> Any:
        return self._score_at(xp.log(-xp.log(p)), xp)

    def _inverse(self, v: Any, xp: Any) -> Any:
        return xp.exp(-xp.exp(self._log_t(v, xp)))

    def _log_density(self, v: Any, xp: Any) -> Any:
        log_t = self._log_t(v, xp)
        return xp.where(self.xi * v <= -1, -math.inf, (1 + self.xi) * log_t - xp.exp(log_t))

    def _log_tails(self, v: Any, xp: Any = _NUMPY) -> tuple[Any, Any]:
        log_t = self._log_t(v, xp)
        t, small = xp.exp(log_t), log_t < -40  # there 1 - exp(-t) is t, which may underflow
        return xp.where(small, log_t, xp.log(-xp.expm1(-xp.where(small, 1.0, t)))), -t

    def _log_density_slope(self, v: np.ndarray) -> np.ndarray:
        base = 1 + self.xi * v
        return (np.exp(self._log_t(v, _NUMPY)) - 1 - self.xi) / np.where(base > 0, base, np.inf)


_GUMBEL = GEV(0)


@dataclasses.dataclass(frozen=True)
class CLogLog(Link):
    """`log(-log(1 - p))`: the mirror image of `GEV(0)`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.links.CLogLog().inverse([0]).round(4).tolist()
        [0.6321]
    """

    def _link(self, p: Any, xp: Any) -> Any:
        return xp.log(-xp.log1p(-p))

    def _inverse(self, v: Any, xp: Any) -> Any:
        return -xp.expm1(-xp.exp(_GUMBEL._log_t(-v, xp)))

    def _log_density(self, v: Any, xp: Any) -> Any:
        return _GUMBEL._log_density(-v, xp)

    def _log_tails(self, v: Any, xp: Any = _NUMPY) -> tuple[Any, Any]:
        return _GUMBEL._log_tails(-v, xp)[::-1]

    def _log_density_slope(self, v: np.ndarray) -> np.ndarray:
        return -_GUMBEL._log_density_slope(-v)


_BY_NAME = {"logit": Logit, "probit": Probit, "cloglog": CLogLog, "gev": GEV}


def get(link: Link | str | dict[str, Any]) -> Link:
    """A link from itself, from its name, or from what `serialize` gave."""
    if isinstance(link, Link):
        return link
    options = dict(link) if isinstance(link, dict) else {"name": link}
    name = checks.check_choice(options.pop("name"), "link", _BY_NAME)
    if name == "gev" and not options:
        raise ValueError("The GEV `link` needs its shape: pass `kc.links.GEV(xi)`.")
    return _BY_NAME[name](**options)


def serialize(link: Link) -> dict[str, Any]:
    """The link as plain data."""
    return {"name": type(link).__name__.lower(), **dataclasses.asdict(link)}
