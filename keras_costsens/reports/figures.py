"""The evidence for a model, from rows that it has never seen."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from keras_costsens.decisions import decide
from keras_costsens.evaluation import (
    Evaluation,
    constant_decision,
    evaluate,
    incurred_costs,
    outcome_costs,
    savings,
)

_RESAMPLES, _CALIBRATION_BINS = 1000, 10


@dataclasses.dataclass(frozen=True)
class Cell:
    """The rows of one true class that got one decision."""

    decision: str
    truth: str
    rows: int
    cost: float


@dataclasses.dataclass(frozen=True)
class CalibrationBin:
    rows: int
    forecast: float
    observed: float


@dataclasses.dataclass(frozen=True)
class Figures:
    """What the Bayes decisions on some labelled rows came to. The intervals are of 95%."""

    test_rows: int
    evaluation: Evaluation
    constant_decision: str
    savings_interval: Sequence[float]
    saved_interval: Sequence[float]
    breakdown: Sequence[Cell]
    brier: float
    calibration: Sequence[CalibrationBin]

    @property
    def saved(self) -> float:
        return self.evaluation.baseline_cost - self.evaluation.total_cost

    def cells_by_cost(self) -> list[Cell]:
        """Those that have rows, the largest cost or benefit first."""
        cells = [cell for cell in self.breakdown if cell.rows]
        return sorted(cells, key=lambda cell: (-abs(cell.cost), -cell.rows))


def assess(
    probabilities: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
    decision_names: Sequence[str],
    class_names: Sequence[str],
    seed: int,
) -> Figures:
    decisions = decide(probabilities, costs)
    paid = incurred_costs(labels, decisions, costs)
    pairs = list(itertools.product(decision_names, class_names))
    cells = decisions * len(class_names) + labels
    counts, sums = np.bincount(cells, minlength=len(pairs)), np.bincount(cells, paid, len(pairs))
    savings_interval, saved_interval = _intervals(paid, outcome_costs(labels, costs), seed)
    return Figures(
        test_rows=len(labels),
        evaluation=evaluate(labels, decisions, costs),
        constant_decision=decision_names[constant_decision(labels, costs)],
        savings_interval=savings_interval,
        saved_interval=saved_interval,
        breakdown=[
            Cell(decision, truth, int(count), float(total))
            for (decision, truth), count, total in zip(pairs, counts, sums, strict=True)
        ],
        brier=_brier(probabilities, labels),
        calibration=_calibration(probabilities, labels),
    )


def _brier(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """Half the squared distance to the one-hot label: the usual score, for two classes."""
    errors = probabilities - np.eye(probabilities.shape[1])[labels]
    return float((errors**2).sum(axis=1).mean() / 2)


def _intervals(
    paid: np.ndarray, outcomes: np.ndarray, seed: int
) -> tuple[list[float], list[float]]:
    """Bootstrap percentiles of the savings, and of the cost saved.

    Each resample finds its own cheapest constant decision.
    """
    random, table, rows = np.random.default_rng(seed), np.c_[paid, outcomes], len(paid)
    totals = np.empty((_RESAMPLES, table.shape[1]))
    for resample in range(_RESAMPLES):
        totals[resample] = np.bincount(random.integers(rows, size=rows), minlength=rows) @ table
    cost, baseline = totals[:, 0], totals[:, 1:].min(axis=1)
    shares = savings(cost, baseline)
    # With very few positives a resample can miss them all, and have no savings to speak of.
    if np.isnan(shares).mean() < 0.05:
        shares = shares[~np.isnan(shares)]
    levels = [2.5, 97.5]
    return np.percentile(shares, levels).tolist(), np.percentile(baseline - cost, levels).tolist()


def _calibration(probabilities: np.ndarray, labels: np.ndarray) -> list[CalibrationBin]:
    """Forecast against outcome in equal-sized bins: of class 1, or of each row's likeliest."""
    watched = probabilities.argmax(axis=1) if probabilities.shape[1] > 2 else np.ones_like(labels)
    forecast, happened = probabilities[np.arange(len(labels)), watched], labels == watched
    count = int(np.clip(len(labels) // 20, 1, _CALIBRATION_BINS))
    return [
        CalibrationBin(len(rows), float(forecast[rows].mean()), float(happened[rows].mean()))
        for rows in np.array_split(np.argsort(forecast, kind="stable"), count)
    ]
