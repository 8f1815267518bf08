"""The evidence for some probabilities, from rows whose class is known."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from keras_costsens.evaluation import Evaluation, savings
from keras_costsens.reports import calibration
from keras_costsens.reports.cross_tables import (
    Cell,
    CrossTable,
    Policy,
    Rate,
    breakdown_of,
    policy_of,
    rates_of,
)
from keras_costsens.reports.evaluation_data import Choices, EvaluationData
from keras_costsens.reports.limits import LimitUse, likeliest_first, limit_uses
from keras_costsens.reports.periods import Period, by_period
from keras_costsens.reports.resampling import Saving, savings_over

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


def figures_of(
    probabilities: np.ndarray, chosen: Choices, data: EvaluationData, seed: int
) -> Figures:
    """`chosen` are the decisions that the probabilities led to."""
    choices, paid, constant = chosen.indices, data.paid(chosen.indices), data.constant
    others = {
        "policy": data.policy,
        "rival": data.rival,
        "likeliest": likeliest_first(probabilities, data),
    }
    predictions, design = data.predictions(probabilities), data.design()
    better = calibration.recalibrated(predictions, seed) if data.given is None else None
    if better is not None:
        others["recalibrated"] = data.decide(better[:, 0]).indices
    if data.given is None and _costs_differ(data):
        others["costs alone"] = data.decide_by_costs_alone()
    theirs = {name: each for name, each in others.items() if each is not None}
    outcomes = data.outcomes(probabilities, choices, theirs)
    rivals = {name: data.paid(each) for name, each in theirs.items()}
    over = savings_over({**rivals, "baseline": data.baselines}, paid, design, seed, outcomes)
    without_limits = None
    if data.constraints:
        free = dataclasses.replace(data, constraints=(), prices=None)
        if_free = free.decide(probabilities).indices
        without_limits = savings_over(
            {"baseline": free.decision_costs},
            free.paid(if_free),
            design,
            seed,
            free.outcomes(probabilities, if_free, {}),
        )["baseline"]
    by_class = CrossTable(len(data.decisions), len(data.classes))
    by_class.add(choices, data.labels, data.weights, paid)
    policies = {}
    for name in ("policy", "rival"):
        if name in theirs:
            changes = CrossTable(len(data.decisions), len(data.decisions))
            changes.add(theirs[name], choices, data.weights, rivals[name] - paid)
            policies[name] = policy_of(changes, data.decisions, over[name])
    brier_scores = calibration.brier_scores(probabilities, data.labels)
    lot = np.average(data.lot(constant), axis=0, weights=data.weights).tolist()
    return Figures(
        test_rows=len(data),
        grouped=data.groups is not None,
        evaluation=data.evaluation(choices),
        constant_decision=data.decisions[constant],
        baseline_rates={
            name: share for name, share in zip(data.decisions, lot, strict=True) if share > 1e-12
        },
        constant_costs=dict(
            zip(data.decisions, data.decision_costs.sum(axis=0).tolist(), strict=True)
        ),
        saving=over["baseline"],
        costs_alone=over.get("costs alone"),
        perfect_cost=float(data.decision_costs.min(axis=1).sum()),
        rates=rates_of(by_class, data.decisions),
        breakdown=breakdown_of(by_class, data.decisions, data.classes),
        policy=policies.get("policy"),
        rival=policies.get("rival"),
        limits=limit_uses(probabilities, chosen, data, over["baseline"].cost),
        without_limits=without_limits,
        likeliest_first=over.get("likeliest"),
        periods=by_period(design, paid, data.baselines[:, constant], outcomes),
        brier=float(np.average(brier_scores, weights=data.weights)),
        calibration=calibration.calibration_bins(predictions),
        miscalibration=over.get("recalibrated"),
    )


def _costs_differ(data: EvaluationData) -> bool:
    """Whether the rows can be told apart without a model, by their costs or what they use."""
    varying = [each.usage for each in data.constraints]
    if data.typical_costs.ndim == 3:
        varying.append(data.typical_costs)
    return any((values != values[0]).any() for values in varying)
