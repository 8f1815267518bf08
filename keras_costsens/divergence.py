"""The divergence of Hepburn et al., PMLR 94 (2018), Eq. 18, for arrays and for tensors."""

from typing import Any

import numpy as np

from keras_costsens._utils.tensor_types import dtype_name
from keras_costsens.decisions import expectation

# The slope grows as z(y) / z(p). Capping that ratio keeps it finite in float32 for any costs.
_LARGEST_RATIO = 1e20


def bregman(labels: Any, costs: Any, probabilities: Any, n: Any, xp: Any = np) -> tuple[Any, Any]:
    """`||z(y)||_n - <grad ||z(p)||_n, z(y)>` with `z(p) = (column maxima of C - C) p`.

    The slope is written out: it takes half the operations of automatic differentiation, which
    also gives NaN wherever a gain is zero.

    Returns:
        The values `(..., 1)`, and their slopes with respect to the probabilities.
    """
    tiny = float(np.finfo(dtype_name(costs)).tiny)
    gains = xp.maximum(xp.max(costs, axis=-2, keepdims=True) - costs, 0)
    z_y, z_p = expectation(labels, gains, xp), expectation(probabilities, gains, xp)
    norm_y, _ = _norm(z_y, n, tiny, xp)
    norm_p, direction = _norm(z_p, n, tiny, xp)
    gain = xp.sum(direction * z_y, axis=-1, keepdims=True)
    floor = norm_y / _LARGEST_RATIO + tiny
    divisor = xp.where(z_p > 0, xp.maximum(z_p, floor), 1.0)  # at 0 the direction is 0 too
    by_z = direction * (gain / xp.maximum(norm_p, floor) - z_y / divisor)
    slope = (n - 1) * expectation(by_z, xp.swapaxes(gains, -1, -2), xp)
    return xp.abs(norm_y - gain), slope  # abs, against rounding


def _norm(z: Any, n: Any, tiny: float, xp: Any) -> tuple[Any, Any]:
    """`||z||_n`, and its gradient `(z / ||z||_n) ** (n - 1)`, which is zero where z is."""
    largest = xp.max(z, axis=-1, keepdims=True)
    ratios = z / xp.maximum(largest, tiny)  # at most 1, so that no power overflows
    # A power has no derivative at 0, which would put NaN into a second derivative of the loss.
    is_zero = ratios == 0
    powers = xp.where(is_zero, ratios, xp.where(is_zero, 1.0, ratios) ** (n - 1))
    total = xp.sum(powers * ratios, axis=-1, keepdims=True)
    root = total ** (1 / n)
    return largest * root, powers * (root / xp.maximum(total, tiny))
