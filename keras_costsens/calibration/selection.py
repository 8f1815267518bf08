"""Choosing a calibration map by cross-validation, from the simplest to the richest.

A richer map must lower the held-out loss of the one before it by more than luck would. It is then
taken only in part, and the more fully the clearer its gain is, as in James and Stein's estimator.
So a map that has won by a narrow margin, as some will on a hundred rows, changes little.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keras_costsens._utils.threads import one_blas_thread
from keras_costsens.calibration.fitting import Prior, Terms, fit_terms, scaling_of
from keras_costsens.calibration.objective import Objective
from keras_costsens.calibration.scaling import LEAST_PROBABILITY, CalibrationMap, floors_of
from keras_costsens.predictions import Predictions

FOLDS = 5
_LEAST_GAIN = 2  # in nats; a gain must also exceed its standard error
_MOST_MIXED_CLASSES = 50
_VALUES_TO_JUDGE = 5_000_000  # with more scores than this in all the folds, fewer are held out
_FEWEST_FOR_EDBD = 500
_MOST_PRODUCTS = 20_000_000  # of rows, decisions and classes, in one pass under EDBD

_NARROW = {"scale": 0.7, "shared": 0.5, "offsets": 0.5, "slopes": 0.15, "mixing": 0.04}
_WIDE = {"scale": 2, "shared": 2, "offsets": 2, "slopes": 0.5, "mixing": 0.2}


class _Trial(NamedTuple):
    """A prior's terms for each fold, and the held-out loss of each unit that was judged."""

    prior: Prior
    terms: Sequence[Terms]
    losses: np.ndarray


class _Folds:
    """The rows of a unit, such as the pixels of an image, stay in one fold."""

    def __init__(self, units: np.ndarray, values: int, seed: int) -> None:
        self._units = units
        of_units = np.random.default_rng(seed).permutation(units.max() + 1) % FOLDS
        self.count = int(np.clip(_VALUES_TO_JUDGE // values, 1, FOLDS))
        self._judged = of_units < self.count
        self._held_out = [of_units[units] == fold for fold in range(self.count)]

    def trial(self, objective: Objective, prior: Prior, starts: Sequence[Terms]) -> _Trial:
        terms = []
        for held_out, start in zip(self._held_out, starts, strict=True):
            weights = objective.weights * ~held_out[:, None]
            terms.append(fit_terms(dataclasses.replace(objective, weights=weights), prior, start))
        return _Trial(prior, terms, self.losses(objective, terms))

    def losses(self, objective: Objective, terms: Sequence[Terms]) -> np.ndarray:
        losses = np.zeros(len(self._units))
        for held_out, own in zip(self._held_out, terms, strict=True):
            losses += held_out * objective.row_losses(scaling_of(own, objective.logs.shape))
        return np.bincount(self._units, losses)[self._judged]


def choose_map(predictions: Predictions, seed: int = 0) -> CalibrationMap:
    """The map for these rows. Those of one example stay in one fold, as they share their luck."""
    counted = predictions.weights.any(axis=1)
    predictions = predictions if counted.all() else predictions.take(counted)
    floors = floors_of(predictions.scores, predictions.from_logits)
    objective = Objective.of(predictions, floors)
    units = np.unique(predictions.examples, return_inverse=True)[1]
    method = "none"
    terms: Terms = {}
    if units.max() + 1 >= FOLDS and np.ptp(predictions.labels[predictions.weights > 0]):
        with one_blas_thread():
            for name, richer, step in _improvements(objective, units, seed):
                method, terms = name, _toward(terms, richer, step)
    if method == "none":
        floors = np.minimum(floors, np.log(LEAST_PROBABILITY))  # even a 0 stays as it is
    return CalibrationMap(
        method, scaling_of(terms, objective.logs.shape), floors, predictions.from_logits
    )


def _improvements(
    objective: Objective, units: np.ndarray, seed: int
) -> Iterator[tuple[str, Terms, float]]:
    """Each kind of map that gains on the last: its name, its fit on all rows, and how far to go."""
    log_loss = dataclasses.replace(objective, costs=None)
    folds = _Folds(units, objective.logs.size, seed)
    starts: Sequence[Terms] = [{}] * folds.count
    name, current = "", _Trial({}, starts, folds.losses(log_loss, starts))
    for method, priors in _methods(*objective.logs.shape[1:]):
        trials = [folds.trial(log_loss, prior, starts) for prior in priors]
        best = min(trials, key=lambda trial: trial.losses.sum())
        starts = trials[0].terms
        if step := _step(current.losses - best.losses):
            name, current = method, best
            yield name, _fitted_on_all(log_loss, best), step
    if name and _can_fit_under_edbd(objective):
        refit = folds.trial(objective, current.prior, current.terms)
        if step := _step(folds.losses(objective, current.terms) - refit.losses):
            yield f"{name} under EDBD", _fitted_on_all(objective, refit), step


def _methods(labels: int, classes: int) -> Iterator[tuple[str, list[Prior]]]:
    """Each kind of map with the priors to try. A kind has all the terms of the one before it."""
    names = ["scale"]
    yield "temperature", [{"scale": _NARROW["scale"]}]
    if labels > 1:
        names.append("shared")
        yield "shared offset", [{name: _WIDE[name] for name in names}]
    richer = {"offsets": "offsets", "vector": "slopes"}
    if labels == 1 and 2 < classes <= _MOST_MIXED_CLASSES:
        richer["matrix"] = "mixing"
    for method, term in richer.items():
        names.append(term)
        yield method, [{name: widths[name] for name in names} for widths in (_NARROW, _WIDE)]


def _step(gains: np.ndarray) -> float:
    """How far to go towards a map that gains so much on each held-out unit, from 0 to 1."""
    gain, needed = gains.sum(), max(gains.std() * len(gains) ** 0.5, _LEAST_GAIN)
    return float(1 - (needed / gain) ** 2) if gain > needed else 0.0


def _fitted_on_all(objective: Objective, trial: _Trial) -> Terms:
    return fit_terms(objective, trial.prior, trial.terms[0])


def _toward(terms: Terms, richer: Terms, step: float) -> dict[str, np.ndarray]:
    return {name: (1 - step) * terms.get(name, 0) + step * richer[name] for name in richer}


def _can_fit_under_edbd(objective: Objective) -> bool:
    if objective.costs is None or objective.weights.sum() < _FEWEST_FOR_EDBD:
        return False
    return objective.logs.size * objective.costs.shape[-2] <= _MOST_PRODUCTS
