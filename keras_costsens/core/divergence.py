"""The divergence of Hepburn et al., PMLR 94 (2018), Eq. 18, for arrays and for tensors.

With the gains `G = column maxima of C - C` and `z(p) = G p`, it is
`||z(y)||_n - <grad ||z(p)||_n, z(y)>`.
"""

from typing import Any, NamedTuple

import numpy as np

from keras_costsens.core.decisions import expectation
from keras_costsens.core.tensor_types import dtype_name

# The slope grows as z(y) / z(p). Capping that ratio keeps it finite in float32 for any costs.
_LARGEST_RATIO = 1e20
_LARGEST_MULTIPLIED_POWER = 32
_FEWEST_CELLS_FOR_MATMUL = 64  # below this, the overhead for each matrix outweighs its product


class Outcome(NamedTuple):
    """What each decision gains under the true class, `z(y)`, and the norm `(..., 1)` of that."""

    gains: Any
    norm: Any


def bregman(labels: Any, costs: Any, probabilities: Any, n: Any, xp: Any = np) -> tuple[Any, Any]:
    """The values `(..., 1)`, and their slopes with respect to the probabilities."""
    gains = gains_of(costs, xp)
    return divergence(outcome_of(labels, gains, n, xp), gains, probabilities, n, xp)


def gains_of(costs: Any, xp: Any = np) -> Any:
    """What each decision saves beside the worst one for the same class."""
    return xp.max(costs, axis=-2, keepdims=True) - costs


def outcome_of(labels: Any, gains: Any, n: Any, xp: Any = np) -> Outcome:
    """That of one-hot or soft labels."""
    z_y = _expected_gains(labels, gains, xp)
    return Outcome(z_y, norm(z_y, n, xp))


def norm(z: Any, n: Any, xp: Any = np) -> Any:
    """`||z||_n`, as `(..., 1)`."""
    largest, _, total = _powers(z, n, xp)
    return largest * xp.exp(xp.log(total) / n)


def divergence(
    outcome: Outcome, gains: Any, probabilities: Any, n: Any, xp: Any = np
) -> tuple[Any, Any]:
    """As `bregman`. The slopes are orthogonal to the probabilities, as their scale is immaterial.

    The slope is written out: it takes half the operations of automatic differentiation, which
    also gives NaN wherever a gain is zero.
    """
    z_p = _expected_gains(probabilities, gains, xp)
    largest, powers, total = _powers(z_p, n, xp)
    # The gradient of the norm is `powers * shrinkage`.
    shrinkage = xp.exp((1 / n - 1) * xp.log(total))
    overlap = xp.sum(powers * outcome.gains, axis=-1, keepdims=True)
    # JAX differentiates a quotient with the square of its divisor, which must not underflow.
    floor = outcome.norm / _LARGEST_RATIO + _tiny(z_p) ** 0.5
    mean_ratio = overlap / total / xp.maximum(largest, floor)
    by_z = powers * (mean_ratio - outcome.gains / xp.maximum(z_p, floor))
    slope = _product(by_z, gains, xp) * ((n - 1) * shrinkage)
    return xp.abs(outcome.norm - overlap * shrinkage), slope  # abs, against rounding


def divergence_in_logs(outcome: Outcome, logs: Any, n: Any, ops: Any) -> tuple[Any, Any]:
    """The same from the logarithms of `z(p)`, with the slopes by those; for tensors only.

    No gain is then zero, and one softmax does the work of the floors and the powers.
    """
    log_shares = ops.log_softmax(n * logs)  # of the sum of `z(p) ** n`
    terms = ops.exp((1 - 1 / n) * log_shares) * outcome.gains
    overlap = ops.sum(terms, axis=-1, keepdims=True)
    return outcome.norm - overlap, (n - 1) * (ops.exp(log_shares) * overlap - terms)


def _powers(z: Any, n: Any, xp: Any) -> tuple[Any, Any, Any]:
    """The largest z; with r for z over that, `r ** (n - 1)`; and the sum of `r ** n`."""
    largest = xp.max(z, axis=-1, keepdims=True)
    # They are at most 1, so that no power overflows. Where every z is 0 the divisor is not a tiny
    # floor, as XLA would raise the inverse of such a constant to the power by itself.
    ratios = z / xp.where(largest > _tiny(z), largest, xp.array(1, dtype=dtype_name(z)))
    powers = _power(ratios, n - 1, xp)
    total = xp.sum(powers * ratios, axis=-1, keepdims=True)
    return largest, powers, xp.maximum(total, 0.5)  # it is under 1 only where every z is 0


def _power(base: Any, exponent: Any, xp: Any) -> Any:
    """`base ** exponent` for a base from 0 to 1, in operations several times quicker than that."""
    is_fixed = isinstance(exponent, int | float)
    if is_fixed and exponent % 1 == 0 and exponent <= _LARGEST_MULTIPLIED_POWER:
        return _whole_power(base, int(exponent))
    # A logarithm has no derivative at 0, which would put NaN into a second derivative of the loss.
    powers = xp.exp(exponent * xp.log(xp.maximum(base, _tiny(base))))
    if is_fixed and exponent > 1:
        return powers
    return xp.where(base == 0, base, powers)  # a root of the smallest number is far from 0


def _whole_power(base: Any, exponent: int) -> Any:
    if exponent == 1:
        return base
    half = _whole_power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def _expected_gains(probabilities: Any, gains: Any, xp: Any) -> Any:
    if len(gains.shape) == 2:
        return expectation(probabilities, gains, xp)
    # Where costs are scaled in the graph, XLA fuses that in and may round a zero gain below zero.
    if _is_small(gains):
        return xp.maximum(expectation(probabilities, gains, xp), 0)
    return xp.maximum(xp.squeeze(xp.matmul(gains, xp.expand_dims(probabilities, -1)), -1), 0)


def _product(rows: Any, matrix: Any, xp: Any) -> Any:
    """Each of `rows` times the one matrix, or times its own."""
    if len(matrix.shape) == 2 or _is_small(matrix):
        return expectation(rows, xp.swapaxes(matrix, -1, -2), xp)
    return xp.squeeze(xp.matmul(xp.expand_dims(rows, -2), matrix), -2)


def _is_small(matrix: Any) -> bool:
    decisions, classes = matrix.shape[-2:]
    return (decisions or classes) * classes < _FEWEST_CELLS_FOR_MATMUL


def _tiny(values: Any) -> float:
    """A floor for divisors. XLA turns `a / b / c` into `a / (b * c)`, which must not underflow."""
    return 16 * float(np.finfo(dtype_name(values)).tiny)
