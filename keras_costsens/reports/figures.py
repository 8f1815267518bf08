"""The evidence for some probabilities, from rows whose class is known."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from keras_costsens.evaluation import Evaluation, weighted_evaluation
from keras_costsens.reports import calibration
from keras_costsens.reports.cases import Cases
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
        saving: Over the baseline.
        perfect_cost: With every label known in advance.
        miscalibration: Over recalibrated probabilities, if those are clearly better.
    """

    test_rows: int
    grouped: bool
    evaluation: Evaluation
    constant_decision: str
    saving: Saving
    perfect_cost: float
    rates: Sequence[Rate]
    breakdown: Sequence[Cell]
    policy: Policy | None
    periods: Sequence[Period]
    brier: float
    calibration: Sequence[calibration.CalibrationBin]
    miscalibration: Saving | None

    @property
    def share_of_possible(self) -> float:
        """Of what knowing every label would save."""
        possible = self.saving.cost - self.perfect_cost
        return self.saving.saved / possible if possible > 1e-9 * abs(self.saving.cost) else 0.0

    @property
    def is_nearly_perfect(self) -> bool:
        return self.share_of_possible >= _NEARLY_PERFECT

    def cells_by_cost(self) -> list[Cell]:
        """Those that have rows, the largest cost or benefit first."""
        cells = [cell for cell in self.breakdown if cell.rows]
        return sorted(cells, key=lambda cell: (-abs(cell.cost), -cell.rows))


def assess(probabilities: np.ndarray, choices: np.ndarray, cases: Cases, seed: int) -> Figures:
    """`choices` are the decisions that the probabilities led to."""
    paid, rivals = cases.paid(choices), {"baseline": cases.outcomes}
    if cases.policy is not None:
        rivals["policy"] = cases.paid(cases.policy)
    better = calibration.recalibrated(probabilities, cases, seed)
    if better is not None:
        rivals["recalibrated"] = cases.paid(cases.decide(better))
    over = savings_over(rivals, paid, cases, seed)
    constant = int(cases.outcomes.sum(axis=0).argmin())
    return Figures(
        test_rows=len(cases),
        grouped=cases.groups is not None,
        evaluation=weighted_evaluation(cases.labels, choices, cases.costs, cases.weights),
        constant_decision=cases.decisions[constant],
        saving=over["baseline"],
        perfect_cost=float(cases.outcomes.min(axis=1).sum()),
        rates=_rates(choices, cases),
        breakdown=[
            Cell(*each) for each in _crossed(choices, cases.labels, cases.classes, paid, cases)
        ],
        policy=None if cases.policy is None else _policy(cases.policy, choices, cases, over),
        periods=by_period(cases, paid, cases.outcomes[:, constant]),
        brier=calibration.brier(probabilities, cases),
        calibration=calibration.calibration_bins(probabilities, cases),
        miscalibration=over.get("recalibrated"),
    )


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
