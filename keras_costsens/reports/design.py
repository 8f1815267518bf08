"""How the rows of a report were drawn, which is how the bootstrap must draw them again."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Design:
    """Each array has an entry for each row.

    Attributes:
        weights: How many rows each stands for.
        units: Numbers from 0. The rows of one unit are not independent.
        times: Numbers; or if `dated`, days since 1970.
        strata: Numbers from 0, for parts of the rows whose shares in the population are known.
    """

    weights: np.ndarray
    units: np.ndarray
    times: np.ndarray | None = None
    dated: bool = False
    strata: np.ndarray | None = None


def numbered(groups: np.ndarray) -> np.ndarray:
    """For each row, the number of its group, from 0."""
    return np.unique(groups, return_inverse=True)[1]
