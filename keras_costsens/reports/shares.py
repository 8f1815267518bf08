"""A share of some rows, with its interval."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens.reports.unseen_rows import Z


@dataclasses.dataclass(frozen=True)
class Share:
    """Of some rows, by their weight, with a 95% interval. It is NaN if there are no such rows."""

    share: float
    interval: Sequence[float]


def share_of_rows(hits: np.ndarray, weights: np.ndarray, units: np.ndarray) -> Share:
    if not len(hits):
        return Share(np.nan, [np.nan, np.nan])
    share = min(float(np.average(hits, weights=weights)), 1.0)
    return with_interval(share, effective_rows(hits, weights, units))


def effective_rows(hits: np.ndarray, weights: np.ndarray, units: np.ndarray) -> float:
    """As many independent rows as these are worth, given their weights and groups."""
    weights = weights / weights.sum()
    share = min(float(weights @ hits), 1.0)
    variance = np.sum(np.bincount(units, weights * (hits - share)) ** 2)
    if hits.any() and not hits.all() and variance:
        return min(share * (1 - share) / variance, 1 / np.sum(weights**2))
    # Nothing shows how alike the rows of a group are, so it counts as one.
    return 1 / np.sum(np.bincount(units, weights) ** 2)


def with_interval(share: float, rows: float) -> Share:
    """Wilson's."""
    middle = (share * rows + Z**2 / 2) / (rows + Z**2)
    half = Z * np.sqrt(rows * share * (1 - share) + Z**2 / 4) / (rows + Z**2)
    return Share(share, [max(float(middle - half), 0.0), min(float(middle + half), 1.0)])
