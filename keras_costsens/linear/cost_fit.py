"""Fitting a single layer under EDBD by L-BFGS, and choosing n and the penalty on folds."""

import collections
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import optimize, sparse, special

from keras_costsens.core.decisions import bayes_rule, rows_of
from keras_costsens.core.divergence import divergence, gains_of, outcome_of
from keras_costsens.core.evaluate import chosen_values, outcome_costs

_FEW_CLASSES = 8
_ROUGH_ITERATIONS = 60  # enough to rank the settings


class Setting(NamedTuple):
    n: float | None  # None for logistic regression
    alpha: float


class Features(NamedTuple):
    """Stands for `values - offsets`, which would fill a sparse matrix in."""

    values: Any
    offsets: np.ndarray

    @classmethod
    def standardised(cls, X: Any, center: np.ndarray, scale: np.ndarray) -> Self:
        if sparse.issparse(X):
            return cls(X @ sparse.diags_array(1 / scale), center / scale)
        return cls((X - center) / scale, np.zeros_like(center))

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        return self.values @ coefficients - self.offsets @ coefficients

    def transposed_times(self, slopes: np.ndarray) -> np.ndarray:
        return self.values.T @ slopes - np.outer(self.offsets, slopes.sum(axis=0))


@dataclasses.dataclass(frozen=True)
class Rows:
    """Standardised features, with the labels' indices, their weights, and costs."""

    features: Features
    labels: np.ndarray
    weights: np.ndarray
    costs: np.ndarray

    def subset(self, rows: np.ndarray) -> Self:
        features = self.features._replace(values=self.features.values[rows])
        costs = rows_of(self.costs, rows)
        return type(self)(features, self.labels[rows], self.weights[rows], costs)

    @property
    def classes(self) -> int:
        return self.costs.shape[-1]

    def laid_out(self, values: np.ndarray) -> np.ndarray:
        """NumPy is slow along a short last axis, unless that is the outermost one in memory."""
        return np.asarray(values, order="F" if self.classes < _FEW_CLASSES else "C")

    @functools.cached_property
    def one_hot(self) -> np.ndarray:
        return self.laid_out(np.eye(self.classes)[self.labels])

    @functools.cached_property
    def gains(self) -> np.ndarray:
        return self.laid_out(gains_of(self.costs))

    @functools.cached_property
    def prior(self) -> np.ndarray:
        """The classes' shares, kept from 0 for a class that does not occur."""
        counts = self.weights @ self.one_hot
        return np.maximum(counts / counts.sum(), 1e-10)

    def log_probabilities(self, beta: np.ndarray) -> np.ndarray:
        """`beta` has the intercepts in its first row, and for two classes one column."""
        return log_probabilities(self.features.times(beta[1:]) + beta[0])

    def incurred_costs(self, beta: np.ndarray) -> np.ndarray:
        decisions = bayes_rule(np.exp(self.log_probabilities(beta)), self.costs)
        return self.weights * chosen_values(outcome_costs(self.labels, self.costs), decisions)


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """`(N, K)`, from K scores or from one for class 1."""
    if scores.shape[1] == 1:
        scores = np.stack([np.zeros(len(scores)), scores[:, 0]]).T
    return special.log_softmax(scores, axis=1)


class _Objective:
    """The mean loss with its penalty, and the gradient of that."""

    def __init__(self, rows: Rows, setting: Setting, log_weight: float) -> None:
        self.rows, self.n = rows, setting.n
        self.shares = rows.weights / rows.weights.sum()
        self.penalty = setting.alpha / rows.weights.sum()
        self.log_weight, self.divergence_weight = 1.0, 0.0
        if self.n is not None:
            self.outcome = outcome_of(rows.one_hot, rows.gains, self.n)
            # Scaled to the size of cross entropy, so that a penalty means the same to both.
            guess = rows.laid_out(np.broadcast_to(rows.prior, rows.one_hot.shape))
            size = self.shares @ divergence(self.outcome, rows.gains, guess, self.n)[0][:, 0]
            if size > 0:  # or else nothing is at stake
                self.log_weight = log_weight
                self.divergence_weight = -(rows.prior @ np.log(rows.prior)) / size

    def __call__(self, beta: np.ndarray) -> tuple[float, np.ndarray]:
        rows = self.rows
        logs = rows.log_probabilities(beta)
        probabilities = np.exp(logs)
        losses = -self.log_weight * np.sum(rows.one_hot * logs, axis=1)
        slopes = self.log_weight * (probabilities - rows.one_hot)
        if self.divergence_weight:
            values, by_probability = divergence(self.outcome, rows.gains, probabilities, self.n)
            losses += self.divergence_weight * values[:, 0]
            slopes += self.divergence_weight * probabilities * by_probability
        by_score = slopes[:, -beta.shape[1] :] * self.shares[:, None]
        by_coefficient = rows.features.transposed_times(by_score) + self.penalty * beta[1:]
        gradient = np.vstack([by_score.sum(axis=0), by_coefficient])
        return self.shares @ losses + self.penalty / 2 * np.sum(beta[1:] ** 2), gradient


@dataclasses.dataclass(frozen=True)
class Solver:
    log_weight: float
    fit_intercept: bool
    max_iter: int

    def solve(self, rows: Rows, setting: Setting, start: np.ndarray | None = None) -> Any:
        """SciPy's result, with `x` in the shape of `beta`."""
        beta = self._first_guess(rows) if start is None else start
        objective = _Objective(rows, setting, self.log_weight)

        def value_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = objective(flat.reshape(beta.shape))
            if not self.fit_intercept:
                gradient[0] = 0
            return value, gradient.ravel()

        options = {"maxiter": self.max_iter, "maxcor": 30, "ftol": 1e-10, "gtol": 1e-6}
        result = optimize.minimize(
            value_and_gradient, beta.ravel(), jac=True, method="L-BFGS-B", options=options
        )
        result.x = result.x.reshape(beta.shape)
        return result

    def _first_guess(self, rows: Rows) -> np.ndarray:
        logs = np.log(rows.prior)
        intercepts = logs[1:] - logs[0] if rows.classes == 2 else logs - logs.mean()
        beta = np.zeros((1 + len(rows.features.offsets), len(intercepts)))
        if self.fit_intercept:
            beta[0] = intercepts
        return beta

    def choose(
        self,
        folds: Sequence[tuple[Rows, Rows]],
        ns: Sequence[float | None],
        alphas: Sequence[float],
    ) -> Setting:
        """That of least held-out cost; but the plainest, unless it is a standard error dearer.

        The log loss would not do for the penalty: it favours one that blurs the dearest decisions.
        """
        rough = dataclasses.replace(self, max_iter=min(self.max_iter, _ROUGH_ITERATIONS))
        by_fold: dict[Setting, list[np.ndarray]] = collections.defaultdict(list)
        for training, held in folds:
            logistic = None
            for alpha in sorted(alphas, reverse=True):
                logistic = rough.solve(training, Setting(None, alpha), logistic).x
                for setting in (Setting(n, alpha) for n in ns):
                    is_logistic = setting.n is None
                    beta = logistic if is_logistic else rough.solve(training, setting, logistic).x
                    by_fold[setting].append(held.incurred_costs(beta))
        costs = {setting: np.concatenate(parts) for setting, parts in by_fold.items()}
        cheapest, plain = min(costs, key=lambda each: costs[each].sum()), plainest(ns, alphas)
        saved = costs[plain] - costs[cheapest]
        return cheapest if saved.sum() > saved.std() * np.sqrt(len(saved)) else plain


def plainest(ns: Sequence[float | None], alphas: Sequence[float]) -> Setting:
    """The nearest to scikit-learn's default logistic regression."""
    return Setting(min(ns, key=lambda n: n or 0), min(alphas, key=lambda alpha: abs(alpha - 1)))
