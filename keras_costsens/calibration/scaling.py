"""The one form of calibration map: affine in the log probabilities.

A temperature, class offsets, vector scaling and matrix scaling (Guo et al. 2017) are all cases of
it. Log probabilities have the shape `(..., L, K)`, for L labels of K classes each; L is 1 unless
the scores are multi-label.
"""

import dataclasses
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from keras_costsens.core.decisions import expectation

LEAST_PROBABILITY = 1e-37  # float32 still holds it in full precision
LEAST_LOGIT = -1000.0  # for a class that is masked out, by minus infinity or by -1e9
_LEAST_SCORE = -1e25


@dataclasses.dataclass(frozen=True)
class Scaling:
    """New logits `slopes * logs + mixing @ logs + offsets`.

    Attributes:
        slopes, offsets: `(L, K)`.
        mixing: `(K, K)`, or None where each class goes by its own score alone.
    """

    slopes: Any
    offsets: Any
    mixing: Any = None

    def logits(self, logs: Any, xp: Any = np) -> Any:
        logits = logs * self.slopes + self.offsets
        return logits if self.mixing is None else logits + expectation(logs, self.mixing, xp)

    def astype(self, dtype: Any) -> Self:
        mixing = None if self.mixing is None else self.mixing.astype(dtype)
        return type(self)(self.slopes.astype(dtype), self.offsets.astype(dtype), mixing)


class Units(NamedTuple):
    """What makes logits of scores that are far from being those: `factors * scores + shifts`.

    Attributes:
        factors: `(L, 1)`; negative where the scores fall as their class gets likelier.
        shifts: `(L, K)`.
    """

    factors: Any
    shifts: Any


def floors_of(scores: np.ndarray, from_logits: bool) -> np.ndarray:
    """`(L, K)`: the least log probability of each class, for scores like these `(N, L, K)`.

    A forest's 0 means "less than one vote". Taken for 1e-37, one mistake among such rows would
    flatten the whole map.
    """
    if from_logits:
        return np.full(scores.shape[1:], LEAST_LOGIT)
    zeros = np.count_nonzero(scores == 0, axis=0)
    floors = np.zeros(zeros.shape)
    if zeros.any():
        smallest = scores.min(axis=0, where=scores > 0, initial=1)
        floors = np.where(zeros > 0, np.minimum(smallest, 1 / (1 + zeros)) / 2, 0)
    return np.log(np.maximum(floors, LEAST_PROBABILITY))


def starting_logs(
    scores: Any, floors: Any, from_logits: bool, units: Units | None, xp: Any = np
) -> Any:
    """The log probabilities that a map starts from."""
    if units is None:
        return floored_logs(scores, floors, from_logits, xp)
    logits = scores if from_logits else floored_logs(scores, floors, False, xp)
    # An infinite score must stay a number when it is turned round.
    logits = xp.maximum(logits, _LEAST_SCORE) * units.factors + units.shifts
    return floored_logs(logits, LEAST_LOGIT, True, xp)


def floored_logs(scores: Any, floors: Any, from_logits: bool, xp: Any = np) -> Any:
    if not from_logits:
        return xp.maximum(xp.log(xp.maximum(scores, LEAST_PROBABILITY)), floors)
    shifted = xp.maximum(scores - xp.max(scores, axis=-1, keepdims=True), floors)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=-1, keepdims=True))


@dataclasses.dataclass(frozen=True)
class CalibrationMap:
    """From a model's scores to calibrated probabilities.

    Attributes:
        method: The richest kind of map that has a part in `scaling`.
    """

    method: str
    scaling: Scaling
    floors: np.ndarray
    from_logits: bool
    units: Units | None = None

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """In float64, from checked scores `(..., L, K)`."""
        return special.softmax(self.scaling.logits(self.starting_logs(scores)), axis=-1)

    def starting_logs(self, scores: np.ndarray) -> np.ndarray:
        return starting_logs(scores.astype(np.float64), self.floors, self.from_logits, self.units)
