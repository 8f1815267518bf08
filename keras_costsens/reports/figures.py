"""The evidence for some probabilities, from rows whose class is known."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from keras_costsens.evaluation import Evaluation, savings
from keras_costsens.reports import calibration
from keras_costsens.reports.cases import Cases, Choices
from keras_costsens.reports.limits import LimitUse, likeliest_first, limit_uses
from keras_costsens.reports.periods import Period, by_period
from keras_costsens.reports.resampling import Saving, savings_over

_NEARLY_PERFECT = 0.9


@dataclasses.dataclass(frozen=True)
class Cell:
    """The rows of one true class that got one decision."""

    decision: str
    truth: str
    rows: int
    cost: float


@dataclasses.dataclass(frozen=True)
class Rate:
    decision: str
    rows: int
    share: float


@dataclasses.dataclass(frozen=True)
class Change:
    """The rows that get `decision`, where today's policy has `policy`."""

    policy: str
    decision: str
    rows: int
    saved: float


@dataclasses.dataclass(frozen=True)
class Policy:
    """Today's decisions, and what changing them saves."""

    saving: Saving
    rates: Sequence[Rate]
    changes: Sequence[Change]


@dataclasses.dataclass(frozen=True)
class Figures:
    """What the decisions on some labelled rows came to.

    Attributes:
        grouped: Whether the intervals resample groups.
        baseline_rates: The baseline's shares of the rows; several only under limits.
        constant_costs: Of each decision for all the rows, whatever the limits.
        saving: Over the baseline.
        costs_alone: Over deciding with every row at the base rate. None where that is no more than
            the baseline, as the rows have one cost matrix, or where the decisions were given.
        perfect_cost: With every outcome known in advance, and no limits.
        without_limits: What `saving` would then be.
        likeliest_first: Over filling the one limit by probability alone.
        miscalibration: Over recalibrated probabilities, if those are clearly better.
    """

    test_rows: int
    grouped: bool
    evaluation: Evaluation
    constant_decision: str
    baseline_rates: Mapping[str, float]
    constant_costs: Mapping[str, float]
    saving: Saving
    costs_alone: Saving | None
    perfect_cost: float
    rates: Sequence[Rate]
    breakdown: Sequence[Cell]
    policy: Policy | None
    limits: Sequence[LimitUse]
    without_limits: Saving | None
    likeliest_first: Saving | None
    periods: Sequence[Period]
    brier: float
    calibration: Sequence[calibration.CalibrationBin]
    miscalibration: Saving | None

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


def assess(probabilities: np.ndarray, chosen: Choices, cases: Cases, seed: int) -> Figures:
    """`chosen` are the decisions that the probabilities led to."""
    choices, paid, constant = chosen.indices, cases.paid(chosen.indices), cases.constant
    others = {"policy": cases.policy, "likeliest": likeliest_first(probabilities, cases)}
    better = calibration.recalibrated(probabilities, cases, seed) if cases.given is None else None
    if better is not None:
        others["recalibrated"] = cases.decide(better).indices
    if cases.given is None and _costs_differ(cases):
        others["costs alone"] = cases.decide_by_costs_alone()
    rivals = {name: cases.paid(each) for name, each in others.items() if each is not None}
    over, unlimited = savings_over({**rivals, "baseline": cases.baselines}, paid, cases, seed), None
    if cases.constraints:
        free = dataclasses.replace(cases, constraints=(), prices=None)
        paid_if_free = free.paid(free.decide(probabilities).indices)
        unlimited = savings_over({"baseline": free.outcomes}, paid_if_free, free, seed)["baseline"]
    lot = np.average(cases.lot(constant), axis=0, weights=cases.weights).tolist()
    return Figures(
        test_rows=len(cases),
        grouped=cases.groups is not None,
        evaluation=cases.evaluation(choices),
        constant_decision=cases.decisions[constant],
        baseline_rates={
            name: share for name, share in zip(cases.decisions, lot, strict=True) if share > 1e-12
        },
        constant_costs=dict(zip(cases.decisions, cases.outcomes.sum(axis=0).tolist(), strict=True)),
        saving=over["baseline"],
        costs_alone=over.get("costs alone"),
        perfect_cost=float(cases.outcomes.min(axis=1).sum()),
        rates=_rates(choices, cases),
        breakdown=[
            Cell(*each) for each in _crossed(choices, cases.labels, cases.classes, paid, cases)
        ],
        policy=None if cases.policy is None else _policy(cases.policy, choices, cases, over),
        limits=limit_uses(probabilities, chosen, cases, over["baseline"].cost),
        without_limits=unlimited,
        likeliest_first=over.get("likeliest"),
        periods=by_period(cases, paid, cases.baselines[:, constant]),
        brier=calibration.brier(probabilities, cases),
        calibration=calibration.calibration_bins(probabilities, cases),
        miscalibration=over.get("recalibrated"),
    )


def _costs_differ(cases: Cases) -> bool:
    """Whether the rows can be told apart without a model, by their costs or what they use."""
    varying = [each.usage for each in cases.constraints]
    if cases.typical_costs.ndim == 3:
        varying.append(cases.typical_costs)
    return any((values != values[0]).any() for values in varying)


def _rates(choices: np.ndarray, cases: Cases) -> list[Rate]:
    counts, shares = np.bincount(choices, minlength=len(cases.decisions)), cases.shares(choices)
    return list(map(Rate, cases.decisions, counts.tolist(), shares.tolist()))


def _policy(
    today: np.ndarray, choices: np.ndarray, cases: Cases, over: dict[str, Saving]
) -> Policy:
    gains = cases.paid(today) - cases.paid(choices)
    changes = [Change(*each) for each in _crossed(today, choices, cases.decisions, gains, cases)]
    changes = [change for change in changes if change.rows and change.policy != change.decision]
    changes.sort(key=lambda change: -abs(change.saved))
    return Policy(over["policy"], _rates(today, cases), changes)


def _crossed(
    choices: np.ndarray, others: np.ndarray, names: Sequence[str], amounts: np.ndarray, cases: Cases
) -> list[tuple[str, str, int, float]]:
    """For each decision and each of `names`: the two, their rows, and the sum of `amounts`."""
    pairs, cells = list(itertools.product(cases.decisions, names)), choices * len(names) + others
    counts, sums = np.bincount(cells, minlength=len(pairs)), np.bincount(cells, amounts, len(pairs))
    return [
        (*pair, int(n), float(total)) for pair, n, total in zip(pairs, counts, sums, strict=True)
    ]
