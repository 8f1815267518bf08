"""Losses of a score, as the solver needs them: two derivatives, and the value if it is cheap."""

import dataclasses
from typing import NamedTuple

import numpy as np

from keras_costsens import links


class Terms(NamedTuple):
    value: np.ndarray | None
    slope: np.ndarray
    curvature: np.ndarray


@dataclasses.dataclass(frozen=True)
class Canonical:
    """The convex loss that belongs to a link; for the logit it is log loss."""

    link: links.Link

    def terms(self, positive: np.ndarray, scores: np.ndarray) -> Terms:
        return Terms(None, self.link.inverse(scores) - positive, self.link.derivative(scores))


@dataclasses.dataclass(frozen=True)
class LogLoss:
    """`-log F` for class 1 and `-log(1 - F)` for class 0."""

    link: links.Link

    def terms(self, positive: np.ndarray, scores: np.ndarray) -> Terms:
        log_negative, log_positive = self.link._log_tails(scores)
        log_tail = np.where(positive, log_positive, log_negative)
        hazard = np.exp(self.link._log_density(scores, np) - log_tail)
        slope = np.where(positive, -hazard, hazard)
        return Terms(-log_tail, slope, slope * (slope + self.link._log_density_slope(scores)))


Objective = Canonical | LogLoss
