"""The evidence for a model, from rows that it has never seen."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.decisions import decide
from keras_costsens.evaluation import (
    constant_decision,
    evaluate,
    incurred_costs,
    outcome_costs,
    savings,
)

_RESAMPLES, _CALIBRATION_BINS = 1000, 10


def assess(
    probabilities: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
    decision_names: Sequence[str],
    class_names: Sequence[str],
    seed: int,
) -> dict[str, Any]:
    decisions = decide(probabilities, costs)
    result, paid = evaluate(labels, decisions, costs), incurred_costs(labels, decisions, costs)
    cells, size = decisions * len(class_names) + labels, costs[0].size
    counts, sums = np.bincount(cells, minlength=size), np.bincount(cells, paid, size)
    pairs = ((decision, name) for decision in decision_names for name in class_names)
    return {
        "test_rows": len(labels),
        **dataclasses.asdict(result),
        "constant_decision": decision_names[constant_decision(labels, costs)],
        "saved": result.baseline_cost - result.total_cost,
        **_intervals(paid, outcome_costs(labels, costs), seed),
        "breakdown": [
            {"decision": decision, "class": name, "rows": int(count), "cost": float(total)}
            for (decision, name), count, total in zip(pairs, counts, sums, strict=True)
        ],
        "brier": brier(probabilities, labels),
        "calibration": _calibration(probabilities, labels),
    }


def brier(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """Half the squared distance to the one-hot label: the usual score, for two classes."""
    errors = probabilities - (labels[:, None] == np.arange(probabilities.shape[1]))
    return float((errors**2).sum(axis=1).mean() / 2)


def _intervals(paid: np.ndarray, outcomes: np.ndarray, seed: int) -> dict[str, list[float]]:
    """95% bootstrap percentiles. Each resample finds its own cheapest constant decision."""
    random, table, rows = np.random.default_rng(seed), np.c_[paid, outcomes], len(paid)
    draws = (
        np.bincount(random.integers(rows, size=rows), minlength=rows) for _ in range(_RESAMPLES)
    )
    totals = np.array([draw @ table for draw in draws])
    cost, baseline = totals[:, 0], totals[:, 1:].min(axis=1)
    shares = savings(cost, baseline)
    # With very few positives a resample can miss them all, and have no savings to speak of.
    defined = shares[~np.isnan(shares)] if np.isnan(shares).mean() < 0.05 else shares
    return {
        "savings_interval": np.percentile(defined, [2.5, 97.5]).tolist(),
        "saved_interval": np.percentile(baseline - cost, [2.5, 97.5]).tolist(),
    }


def _calibration(probabilities: np.ndarray, labels: np.ndarray) -> list[dict[str, float]]:
    """Forecast against outcome in equal-sized bins: of class 1, or of each row's likeliest."""
    watched = probabilities.argmax(axis=1) if probabilities.shape[1] > 2 else np.ones_like(labels)
    forecast, happened = probabilities[np.arange(len(labels)), watched], labels == watched
    count = int(np.clip(len(labels) // 20, 1, _CALIBRATION_BINS))
    return [
        {"rows": len(rows), "forecast": forecast[rows].mean(), "observed": happened[rows].mean()}
        for rows in np.array_split(np.argsort(forecast, kind="stable"), count)
    ]
