"""Whether probabilities can be taken at their word, and what they would be if they could."""

import dataclasses

import numpy as np
from scipy import special

from keras_costsens.calibration.map_choice import choose_map
from keras_costsens.core.evaluate import chosen_values
from keras_costsens.core.predictions import Predictions
from keras_costsens.reports.sampling_design import numbered

_BINS, _FOLDS = 10, 3
_FEWEST_ROWS, _FEWEST_UNITS = 50, 10
_MOST_ROWS, _MOST_VALUES = 20_000, 1_000_000  # for each fit
_LEAST_PROBABILITY = 1e-6
# A gain in log loss: as a share of that of the base rates, in standard errors, and in all.
_LEAST_GAIN, _LEAST_Z, _LEAST_NATS = 0.01, 2, 4


@dataclasses.dataclass(frozen=True)
class CalibrationBin:
    rows: int
    forecast: float
    observed: float


def brier_scores(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Half the squared distance to the one-hot label: the usual score, for two classes."""
    errors = probabilities - (labels[..., None] == np.arange(probabilities.shape[-1]))
    return (errors**2).sum(axis=-1) / 2


def calibration_bins(predictions: Predictions) -> list[CalibrationBin]:
    """Forecast against outcome in equal-sized bins: of class 1, or of each row's likeliest."""
    counted = predictions.weights > 0
    probabilities = predictions.probabilities()[counted]
    labels, weights = predictions.labels[counted], predictions.weights[counted]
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


def recalibrated(predictions: Predictions, seed: int) -> np.ndarray | None:
    """Clearly better probabilities `(R, L, K)`, as `kc.Calibrator` makes them; or None.

    A row's map is chosen and fitted on other folds, so the gain is honest.
    """
    random, units = np.random.default_rng(seed), numbered(predictions.examples)
    is_mixed = np.ptp(predictions.labels[predictions.weights > 0])
    if len(predictions) < _FEWEST_ROWS or units.max() + 1 < _FEWEST_UNITS or not is_mixed:
        return None
    predictions = dataclasses.replace(predictions, costs=None)
    order = random.permutation(len(predictions))
    most = max(min(_MOST_ROWS, _MOST_VALUES // predictions.scores[0].size), _FEWEST_ROWS)
    if choose_map(predictions.take(order[:most]), seed).method == "none":
        return None
    folds = (random.permutation(units.max() + 1) % _FOLDS)[units]
    better = np.empty(predictions.scores.shape)
    for fold in range(_FOLDS):
        fitted = choose_map(predictions.take(order[folds[order] != fold][:most]), seed)
        better[folds == fold] = fitted.probabilities(predictions.scores[folds == fold])
    return better if _is_clearly_better(better, predictions, units) else None


def _is_clearly_better(better: np.ndarray, predictions: Predictions, units: np.ndarray) -> bool:
    labels, weights = predictions.labels, predictions.weights
    weights = weights / weights[weights > 0].mean()
    before, after = (
        np.log(np.maximum(chosen_values(probabilities, labels), _LEAST_PROBABILITY))
        for probabilities in (predictions.probabilities(), better)
    )
    gains = np.bincount(units, (weights * (after - before)).sum(axis=1))
    noise = gains.std(ddof=1) * len(gains) ** 0.5
    ignorance = weights.sum(axis=0) @ special.entr(predictions.base_rates()).sum(axis=1)
    return bool(gains.sum() > max(_LEAST_Z * noise, _LEAST_GAIN * ignorance, _LEAST_NATS))
