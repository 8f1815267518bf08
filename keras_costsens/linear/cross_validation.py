"""Choosing the shape xi and the penalty alpha by their Brier score on validation folds."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold, check_cv

from keras_costsens.core import checks
from keras_costsens.linear.design_matrix import DesignMatrix
from keras_costsens.linear.objectives import Objective

ALPHAS = (1000.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.1, 0.001)
XIS = (-1.0, -0.5, 0.0, 0.5, 1.0, 1.5)
_FINE_STEPS = (-0.4, -0.3, -0.2, -0.1, 0.1, 0.2, 0.3, 0.4)
_MOST_ROWS_OF_A_CLASS = 25_000


def listed(setting: Any, default: Sequence[Any]) -> list[Any]:
    """The values to choose from, of a setting that is one value, several, or `"auto"`."""
    if isinstance(setting, str) and setting == "auto":
        return list(default)
    return list(setting) if np.ndim(setting) == 1 and len(setting) else [setting]


def grid(setting: Any, name: str, default: Sequence[float], least: float | None) -> list[Any]:
    return [checks.check_number(value, name, at_least=least) for value in listed(setting, default)]


@dataclasses.dataclass(frozen=True)
class Fold:
    training: DesignMatrix
    shift: float  # added to the intercept, to undo a balancing of the classes
    X: Any
    positive: np.ndarray
    weights: np.ndarray

    def squared_error(self, objective: Objective, beta: np.ndarray) -> float:
        coefficients = self.training.coefficients(beta)
        scores = self.X @ coefficients[1:] + coefficients[0] + self.shift
        return float(self.weights @ (objective.link.inverse(scores) - self.positive) ** 2)


def fold_rows(
    cv: Any,
    labels: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None,
    random: np.random.RandomState,
) -> tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray]:
    """Training and validation rows of each fold, and the weights to use with them.

    With a number of folds, a large class is thinned out and weighted up to match, so that the
    search takes bounded time and keeps every rare example.
    """
    if not isinstance(cv, int | np.integer):
        return list(check_cv(cv).split(labels, labels, groups)), weights
    checks.check_count(cv, "cv", 2)
    weights, kept = weights.astype(np.float64), []
    for label in np.unique(labels):
        rows = np.flatnonzero((labels == label) & (weights > 0))
        if len(rows) > _MOST_ROWS_OF_A_CLASS:
            weights[rows] *= len(rows) / _MOST_ROWS_OF_A_CLASS
            rows = random.choice(rows, _MOST_ROWS_OF_A_CLASS, replace=False)
        kept.append(rows)
    # Two classes must reach every fold. Any rarer ones need not.
    count, rows = min(cv, sorted(map(len, kept))[-2]), np.sort(np.concatenate(kept))
    if groups is not None:
        count = min(count, len(np.unique(groups[rows])))
    if count < 2:
        return [], weights
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        kind = StratifiedKFold if groups is None else GroupKFold
        splitter = kind(count, shuffle=True, random_state=random)
        splits = list(splitter.split(rows, labels[rows], None if groups is None else groups[rows]))
    return [(rows[training], rows[validation]) for training, validation in splits], weights


def choose(
    folds: Sequence[Fold],
    objective_for: Callable[[Any], Objective],
    fit: Callable[[DesignMatrix, Objective, float, np.ndarray | None], np.ndarray],
    xis: Sequence[Any],
    alphas: Sequence[float],
    refine: bool,
) -> tuple[Any, float]:
    """The best xi and alpha. Each fit starts from the solution of its nearest neighbour."""
    errors: dict[tuple[Any, float], float] = {}
    solutions: dict[tuple[Any, float], list[np.ndarray]] = {}

    def attempt(setting: tuple[Any, float], neighbour: tuple[Any, float] | None) -> None:
        objective = objective_for(setting[0])
        starts = solutions[neighbour] if neighbour else [None] * len(folds)
        solutions[setting] = [
            fit(fold.training, objective, setting[1], start)
            for fold, start in zip(folds, starts, strict=True)
        ]
        errors[setting] = sum(
            fold.squared_error(objective, beta)
            for fold, beta in zip(folds, solutions[setting], strict=True)
        )

    def best() -> tuple[Any, float]:
        # Differences of rounding must not decide: among equals, the stronger penalty comes first.
        least = min(errors.values())
        return next(key for key, error in errors.items() if error <= least * (1 + 1e-6) + 1e-9)

    for xi in xis:
        previous = None
        for alpha in sorted(alphas, reverse=True):
            attempt((xi, alpha), previous)
            previous = xi, alpha
    if refine:
        coarse = best()
        for step in _FINE_STEPS:
            if min(xis) <= (xi := round(coarse[0] + step, 1)) <= max(xis):
                attempt((xi, coarse[1]), coarse)
    return best()
