"""Choosing which groups of members to average, from their out-of-fold predictions."""

import itertools

import numpy as np

from keras_costsens.losses import EDBD
from keras_costsens.runtime.network import NUMPY, average
from keras_costsens.targets import unpack

_BRIER_SLACK = 1.005  # a blend's probabilities may be this much worse than the best blend's
_JUDGE_N = 4  # near the cost itself, but far less noisy than it


def choose_blend(logits: np.ndarray, targets: np.ndarray) -> tuple[int, ...]:
    """The even blend that costs least, among those with good probabilities.

    Args:
        logits: `(N, groups, K or 1)`.
        targets: Packed.
    """
    judge, labels, count = EDBD(_JUDGE_N, dtype="float32"), unpack(targets)[0], logits.shape[1]
    costs, briers = {}, {}
    for size in range(count, count // 2 - 1, -1):  # a lone winner among four is mostly luck
        for blend in itertools.combinations(range(count), size):
            probabilities = average(logits[:, blend], NUMPY)
            costs[blend] = float(judge(targets, probabilities))
            briers[blend] = np.mean((probabilities - labels) ** 2)
    good = [blend for blend in costs if briers[blend] <= _BRIER_SLACK * min(briers.values())]
    return min(good, key=lambda blend: costs[blend])
