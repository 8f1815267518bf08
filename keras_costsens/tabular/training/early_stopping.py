"""When a member stops training: once it stalls, or clearly trails the best so far."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.runtime.members.blend import Member, MemberSpec

_MARGIN = 1.1  # a member this close to the leader often adds to the blend
_HOPE = 3  # on a curve that falls as 1 / sqrt(t), 2.4 times the later half's gain is still to come
_PROGRESS, _LEAST_GAIN = 1e-3, 1e-5  # as a share of the loss, and in nats


@dataclasses.dataclass(frozen=True, eq=False)
class Candidate:
    """A trained member. Each row's `probabilities` are from the model that left out its fold."""

    spec: MemberSpec
    member: Member
    probabilities: np.ndarray


class EarlyStopping:
    """The members that have finished, and the best out-of-fold log loss among them."""

    def __init__(self, folds: Folds) -> None:
        self._folds = folds
        self._leader = np.inf
        self.finished: list[Candidate] = []

    def add(self, candidate: Candidate) -> None:
        self.finished.append(candidate)
        self._leader = min(self._leader, self._folds.log_loss(candidate.probabilities))

    def should_stop(self, losses: Sequence[float], patience: int) -> bool:
        """From a member's out-of-fold log losses at even steps. `patience` is in those steps."""
        if len(losses) <= patience:
            return False
        best = min(losses)
        stalled = min(losses[:-patience]) - best < max(_PROGRESS * best, _LEAST_GAIN)
        hope = _HOPE * (min(losses[: len(losses) // 2]) - best)
        return stalled or best - hope > _MARGIN * self._leader
