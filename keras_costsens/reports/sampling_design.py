"""How the rows of a report were drawn, which is how the bootstrap must draw them again."""

import dataclasses
import functools
from typing import Self

import numpy as np

FEWEST_OUTSIDE = 10  # rows outside the commonest class, for any interval


@dataclasses.dataclass(frozen=True)
class Design:
    """Each array has an entry for each example.

    Attributes:
        weights: How many rows each stands for.
        groups: The rows of one are not independent.
        times: Numbers; or if `dated`, days since 1970.
        strata: Numbers from 0, for parts of the rows whose shares in the population are known.
        labels: Their classes, if each row has one.
        has_intervals: Whether the rows are enough for any.
    """

    weights: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    dated: bool = False
    strata: np.ndarray | None = None
    labels: np.ndarray | None = None
    has_intervals: bool = True

    @functools.cached_property
    def units(self) -> np.ndarray:
        """For each row, the number of its group from 0, or else its own."""
        return np.arange(len(self.weights)) if self.groups is None else numbered(self.groups)

    def part(self, rows: np.ndarray) -> Self:
        """For a period or a segment, in which the mix of classes is not known."""
        is_enough = self.labels is None or are_enough(np.bincount(self.labels[rows]))
        has_intervals = self.has_intervals and is_enough
        return type(self)(self.weights[rows], self.units[rows], has_intervals=has_intervals)


def are_enough(class_sizes: np.ndarray) -> bool:
    return bool(class_sizes.sum() - class_sizes.max() >= FEWEST_OUTSIDE)


def numbered(groups: np.ndarray) -> np.ndarray:
    """For each row, the number of its group, from 0."""
    return np.unique(groups, return_inverse=True)[1]
