"""A calibration of someone else's scores, as the one member of a blend."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens.tabular.problem.score_columns import by_class


@dataclasses.dataclass(frozen=True)
class ScoreLayout:
    """The scores are one column for each class, or of two classes only that of `first_class`."""

    num_classes: int
    first_class: int
    method: str  # as `kc.Calibrator` names it

    def weight_shapes(self) -> list[tuple[int, int]]:
        """Of the floors, the slopes, the offsets and the mixing of a `CalibrationMap`."""
        return [(1, self.num_classes)] * 3 + [(self.num_classes, self.num_classes)]


@dataclasses.dataclass(frozen=True, eq=False)
class ScoreCalibration:
    """Its encoding has one bin from 0 to 1 for each column, so the positions are the scores."""

    plan: ScoreLayout
    weights: Sequence[np.ndarray]

    def probabilities(self, positions: np.ndarray) -> np.ndarray:
        # The other members decide without SciPy, which is slow to import.
        from keras_costsens.calibration.scaling import CalibrationMap, Scaling

        floors, *scaling = self.weights
        fitted = CalibrationMap(self.plan.method, Scaling(*scaling), floors, from_logits=False)
        return fitted.probabilities(by_class(positions.astype(np.float64), self.plan.first_class))
