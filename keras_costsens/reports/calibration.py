"""Whether probabilities can be taken at their word, and what they would be if they could."""

import dataclasses

import numpy as np
from scipy import optimize, special, stats

from keras_costsens.reports.cases import Cases

_BINS, _FOLDS = 10, 5
_FEWEST_ROWS, _MOST_VALUES = 50, 200_000
_LEAST_PROBABILITY = 1e-6
# A gain in log loss: as a share of that of the base rates, in standard errors, and in all.
_LEAST_GAIN, _LEAST_Z, _LEAST_NATS = 0.01, 2, 4


@dataclasses.dataclass(frozen=True)
class CalibrationBin:
    rows: int
    forecast: float
    observed: float


def brier(probabilities: np.ndarray, cases: Cases) -> float:
    """Half the squared distance to the one-hot label: the usual score, for two classes."""
    errors = probabilities - np.eye(probabilities.shape[1])[cases.labels]
    return float(np.average((errors**2).sum(axis=1), weights=cases.weights) / 2)


def mean_auc(labels: np.ndarray, scores: np.ndarray) -> float:
    return float(class_aucs(labels, scores).mean())


def class_aucs(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of each class that occurs. `roc_auc_score` spends a wide table's time on its checks."""
    aucs = []
    for label in np.unique(labels):
        hits = labels == label
        ranks, count = stats.rankdata(scores[:, label]), np.count_nonzero(hits)
        aucs.append((ranks[hits].mean() - (count + 1) / 2) / max(len(hits) - count, 1))
    return np.array(aucs)


def calibration_bins(probabilities: np.ndarray, cases: Cases) -> list[CalibrationBin]:
    """Forecast against outcome in equal-sized bins: of class 1, or of each row's likeliest."""
    labels, weights = cases.labels, cases.weights
    watched = probabilities.argmax(axis=1) if probabilities.shape[1] > 2 else np.ones_like(labels)
    pairs = np.column_stack([probabilities[np.arange(len(labels)), watched], labels == watched])
    order = np.argsort(pairs[:, 0], kind="stable")
    bins = np.array_split(order, np.clip(len(labels) // 20, 1, _BINS))
    # Rows with one score stay together: a file sorted by label would part them by outcome.
    starts = np.searchsorted(pairs[order, 0], [pairs[rows[0], 0] for rows in bins])
    return [
        CalibrationBin(len(rows), *np.average(pairs[rows], 0, weights[rows]).tolist())
        for rows in np.split(order, np.unique(starts)[1:])
    ]


def recalibrated(probabilities: np.ndarray, cases: Cases, seed: int) -> np.ndarray | None:
    """Clearly better probabilities, made from these alone; None if there are none.

    Each class's logarithm gets a slope and an offset (vector scaling; for two classes, the beta
    calibration of Kull et al. 2017). A row's are fitted on other folds, so the gain is honest.
    """
    random, units = np.random.default_rng(seed), cases.units()
    if len(cases) < _FEWEST_ROWS or units.max() < _FOLDS or not np.ptp(cases.labels):
        return None
    logs = np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
    weights = cases.weights / cases.weights.mean()
    folds, better = (random.permutation(units.max() + 1) % _FOLDS)[units], np.empty_like(logs)
    for fold in range(_FOLDS):
        rows = random.permutation(np.flatnonzero(folds != fold))[: _MOST_VALUES // logs.shape[1]]
        slopes, offsets = _fit_scaling(logs[rows], cases.labels[rows], weights[rows])
        better[folds == fold] = special.log_softmax(slopes * logs[folds == fold] + offsets, axis=1)
    own = np.arange(len(cases)), cases.labels
    gains = np.bincount(units, weights * (better[own] - logs[own]))
    noise = gains.std(ddof=1) * len(gains) ** 0.5
    ignorance = len(cases) * special.entr(np.bincount(cases.labels, weights) / len(cases)).sum()
    least = max(_LEAST_Z * noise, _LEAST_GAIN * ignorance, _LEAST_NATS)
    return np.exp(better) if gains.sum() > least else None


def _fit_scaling(logs: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Slopes and offsets, `(2, K)`. A weak prior holds them near no change."""
    hits, unchanged = np.eye(logs.shape[1])[labels], np.repeat([1.0, 0.0], logs.shape[1])

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, offsets = values.reshape(2, -1)
        scaled, change = special.log_softmax(slopes * logs + offsets, axis=1), values - unchanged
        errors = weights[:, None] * (np.exp(scaled) - hits)
        loss = change @ change / 2 - weights @ (hits * scaled).sum(axis=1)
        return loss, np.concatenate([(errors * logs).sum(axis=0), errors.sum(axis=0)]) + change

    found = optimize.minimize(loss_and_gradient, unchanged, jac=True, method="L-BFGS-B")
    return found.x.reshape(2, -1)
