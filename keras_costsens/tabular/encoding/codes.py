"""From positions to the centred piecewise-linear and one-hot codes that a network takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from keras_costsens.tabular.encoding.features import Feature
from keras_costsens.tabular.encoding.levels import MISSING


class _Unit(NamedTuple):
    owner: int
    level: int
    is_ramp: bool
    mean: float


class Codes:
    """One unit for each bin and category, and one for the gaps of a feature that had some.

    A missing value gets the average code, so one that training never saw shifts nothing.

    Attributes:
        owners: For each unit, the feature that it codes.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        units = []
        for owner, feature in enumerate(features):
            for level, mean in enumerate(feature.means):
                units.append(_Unit(owner, level, bool(feature.edges), mean))
            if feature.missing_share:
                units.append(_Unit(owner, MISSING, False, feature.missing_share))
        self.owners = np.array([unit.owner for unit in units], "int32")
        self._levels = np.array([unit.level for unit in units], "float32")
        self._is_ramp = np.array([unit.is_ramp for unit in units])
        self._means = np.array([unit.mean for unit in units], "float32")

    def expand(self, positions: Any, xp: Any) -> Any:
        """Codes `(N, units)` from float32 positions `(N, features)`."""
        spread = xp.take(positions, self.owners, axis=1)
        offsets = xp.subtract(spread, self._levels)
        codes = xp.where(self._is_ramp, xp.clip(offsets, 0, 1), xp.cast(offsets == 0, "float32"))
        absent = xp.logical_and(spread == MISSING, self._levels != MISSING)
        return xp.where(absent, 0.0, xp.subtract(codes, self._means))
