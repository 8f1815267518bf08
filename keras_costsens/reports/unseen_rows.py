"""Widening an interval for the rows that a sample happened not to have.

A bootstrap knows only the rows at hand. Where a class is rare or amounts have a long tail, most
samples lack the rows that matter most, and its interval is too short on that side.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from keras_costsens.reports.number_text import NO_INTERVAL

Z = 1.96
_UNSEEN = 3  # so many of a kind may be expected, where a sample has none


class Outcomes(NamedTuple):
    """What each prediction would have cost under each class, `(N, K)`, weight and all.

    Attributes:
        chances: Of the classes.
        paid: Under the decisions.
        rivals: Under each rival's.
    """

    chances: np.ndarray
    paid: np.ndarray
    rivals: Mapping[str, np.ndarray]

    def take(self, rows: np.ndarray) -> Self:
        rivals = {name: costs[rows] for name, costs in self.rivals.items()}
        return type(self)(self.chances[rows], self.paid[rows], rivals)


def chances_of(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Scaled to expect each class once more than it occurs, however they are calibrated."""
    floored = probabilities + 1e-12
    return floored * (np.bincount(labels, minlength=floored.shape[1]) + 1) / floored.sum(axis=0)


def costs_by_class(costs: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """The chosen row of each cost matrix, `(..., K)`."""
    matrices = np.broadcast_to(costs, (*choices.shape, *costs.shape[-2:]))
    return np.take_along_axis(matrices, choices[..., None, None], axis=-2)[..., 0, :]


def normal_ends(terms: np.ndarray) -> list[float]:
    """The 95% interval for the sum of independent terms."""
    margin = Z * terms.std(ddof=1) * len(terms) ** 0.5 if len(terms) > 1 else np.nan
    return [terms.sum() - margin, terms.sum() + margin]


def widened(
    estimate: float,
    ends: Sequence[float],
    terms: np.ndarray,
    possible: np.ndarray | None = None,
    chances: np.ndarray | None = None,
) -> list[float]:
    """The interval for a sum, with room on each side for three more rows like the farthest.

    Each side also spans at least the spread that the probabilities foresee. That rests on the
    amounts of all the rows, and not only of the few whose class came true.

    Args:
        terms: What each row adds to the sum.
        possible, chances: The same under each class, and how likely that is.

    Returns:
        The two ends; NaN if the rows all add the same, and so show no spread.
    """
    margins = []
    for side, end in zip((-1, 1), ends, strict=True):
        margin = abs(end - estimate)
        farthest = np.max(side * (terms - terms.mean()))
        if possible is not None and chances is not None:
            beyond = np.maximum(side * (possible - np.average(possible, weights=chances)), 0)
            margin = np.maximum(margin, Z * np.sqrt(np.sum(chances * beyond**2)))
            farthest = max(farthest, beyond.max(axis=1).mean())
        margins.append(float(np.hypot(margin, _UNSEEN * farthest)))
    if np.allclose(margins, 0, atol=1e-12 * abs(estimate)):
        return list(NO_INTERVAL)
    return [estimate - margins[0], estimate + margins[1]]
