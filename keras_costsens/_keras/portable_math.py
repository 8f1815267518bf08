"""The functions of the links, from operations that ONNX and LiteRT have too.

Those lack `log1p`, `expm1` and `erfc`, or replace them by forms that lose a small probability.
"""

import math
import types
from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops
from scipy import special

from keras_costsens._keras.tensors import Tensor
from keras_costsens.core.tensor_types import dtype_name

_NEAR_ZERO = 0.25
_TERMS = {"float32": 7, "float64": 13}
_ERFC_END = 30.0  # beyond it the tail is 0 in any float type
_ERFC_DEGREE = {"float32": 12, "float64": 26}


def _polynomial(coefficients: Sequence[float], x: Tensor) -> Tensor:
    """By Horner's rule; the constant term comes first."""
    result = ops.zeros_like(x)
    for coefficient in reversed(coefficients):
        result = result * x + float(coefficient)
    return result


def _log1p(x: Tensor) -> Tensor:
    """Near 0, the series of `2 atanh(x / (2 + x))`."""
    near = ops.abs(x) < _NEAR_ZERO
    small = ops.where(near, x, 0.0)
    s = small / (2 + small)
    series = s * _polynomial([2 / (2 * k + 1) for k in range(_TERMS[dtype_name(x)])], s * s)
    return ops.where(near, series, ops.log(1 + x))


def _expm1(x: Tensor) -> Tensor:
    """Near 0, Taylor's series."""
    near = ops.abs(x) < _NEAR_ZERO
    small = ops.where(near, x, 0.0)
    factors = [1 / math.factorial(k + 1) for k in range(_TERMS[dtype_name(x)])]
    return ops.where(near, small * _polynomial(factors, small), ops.exp(x) - 1)


def _erfc(x: Tensor) -> Tensor:
    """For z >= 0 and `t = 2 / (2 + z)`, `erfc(z) * exp(z ** 2) / t` is nearly a polynomial in t."""

    def smooth_part(centred: Any) -> Any:
        t = (centred + 1) / 2
        return special.erfcx(2 / t - 2) / t

    x = ops.clip(x, -_ERFC_END, _ERFC_END)
    chebyshev = np.polynomial.chebyshev
    coefficients = chebyshev.cheb2poly(
        chebyshev.chebinterpolate(smooth_part, _ERFC_DEGREE[dtype_name(x)])
    )
    z = ops.where(x < 0, -x, x)  # `abs` would have no slope at 0
    t = 2 / (2 + z)
    tail = t * _polynomial(coefficients.tolist(), 2 * t - 1) * ops.exp(-z * z)
    return ops.where(x < 0, 2 - tail, tail)


FUNCTIONS = types.SimpleNamespace(
    erfc=_erfc,
    exp=ops.exp,
    expm1=_expm1,
    log1p=_log1p,
    minimum=ops.minimum,
    sigmoid=ops.sigmoid,
    where=ops.where,
)
