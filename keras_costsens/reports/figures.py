"""The evidence for some probabilities, from rows whose class is known."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from keras_costsens.evaluation import Evaluation, savings
from keras_costsens.reports import calibration
from keras_costsens.reports.cross_tables import Cell, Policy, Rate
from keras_costsens.reports.limits import LimitUse
from keras_costsens.reports.periods import Period
from keras_costsens.reports.resampling import Saving

_NEARLY_PERFECT = 0.9


@dataclasses.dataclass(frozen=True)
class LabelCost:
    """One of several yes-or-no labels, with the baseline of its own."""

    label: int
    total_cost: float
    baseline_cost: float
    constant_decision: str


@dataclasses.dataclass(frozen=True)
class Figures:
    """What the decisions on some labelled rows came to.

    Attributes:
        grouped: Whether the intervals resample groups.
        constant_decision: None where several labels have different ones.
        baseline_rates: The baseline's shares of the rows; several only under limits.
        constant_costs: Of each decision for all the rows, whatever the limits.
        saving: Over the baseline.
        costs_alone: Over deciding with every row at the base rate. None where that is no more than
            the baseline, as the rows have one cost matrix, or where the decisions were given.
        perfect_cost: With every outcome known in advance, and no limits.
        without_limits: What `saving` would then be.
        likeliest_first: Over filling the one limit by probability alone.
        miscalibration: Over recalibrated probabilities, if those are clearly better.
        predictions: Their number, where an example has several: steps, pixels or labels.
        rival: Another model's decisions, set out as today's policy is.
    """

    test_rows: int
    grouped: bool
    evaluation: Evaluation
    constant_decision: str | None
    baseline_rates: Mapping[str, float]
    constant_costs: Mapping[str, float]
    saving: Saving
    costs_alone: Saving | None
    perfect_cost: float
    rates: Sequence[Rate]
    breakdown: Sequence[Cell]
    policy: Policy | None
    periods: Sequence[Period]
    brier: float
    calibration: Sequence[calibration.CalibrationBin]
    miscalibration: Saving | None
    limits: Sequence[LimitUse] = ()
    without_limits: Saving | None = None
    likeliest_first: Saving | None = None
    predictions: int | None = None
    by_label: Sequence[LabelCost] = ()
    rival: Policy | None = None

    @property
    def cheapest_for_all(self) -> str:
        """The decision, whatever the limits."""
        return min(self.constant_costs, key=lambda name: self.constant_costs[name])

    @property
    def share_of_possible(self) -> float:
        """Of what knowing every label would save."""
        saving = self.without_limits or self.saving
        possible = saving.cost - self.perfect_cost
        return saving.saved / possible if possible > 1e-9 * abs(saving.cost) else 0.0

    @property
    def next_savings_interval(self) -> list[float]:
        """For as many rows again. They have luck of their own, which doubles the variance."""
        saving = self.saving
        ends = saving.savings + 2**0.5 * (np.array(saving.savings_interval) - saving.savings)
        most = np.maximum(savings(self.perfect_cost, saving.cost), saving.savings_interval[1])
        return np.minimum(ends, most).tolist()

    @property
    def is_nearly_perfect(self) -> bool:
        return self.share_of_possible >= _NEARLY_PERFECT

    def cells_by_cost(self) -> list[Cell]:
        """Those that have rows, the largest cost or benefit first."""
        cells = [cell for cell in self.breakdown if cell.rows]
        return sorted(cells, key=lambda cell: (-abs(cell.cost), -cell.rows))
