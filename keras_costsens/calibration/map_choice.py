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
from keras_costsens.calibration.map_fitting import Prior, Terms, fit_terms, scaling_of
from keras_costsens.calibration.objective import Objective
from keras_costsens.calibration.scaling import LEAST_PROBABILITY, CalibrationMap, floors_of
from keras_costsens.calibration.score_units import find_units
from keras_costsens.core.predictions import Predictions

FOLDS = 5
_LEAST_GAIN = 2  # in nats; a gain must also exceed its standard error
_MOST_MIXED_CLASSES = 50
_VALUES_TO_JUDGE = 5_000_000  # with more scores than this in all the folds, fewer are held out
_VALUES_TO_TRY_ON = 15_000_000  # of more, the trials take a part; the final fit takes all
_NEARLY_WHOLE = 0.98  # a longer step goes the whole way, so that simpler maps need no final fit
_FEWEST_FOR_EDBD = 500
_MOST_PRODUCTS = 20_000_000  # of rows, decisions and classes, in one pass under EDBD

_NARROW = {"scale": 0.7, "shared": 0.5, "offsets": 0.5, "slopes": 0.15, "mixing": 0.04}
_WIDE = {"scale": 2, "shared": 2, "offsets": 2, "slopes": 0.5, "mixing": 0.2}


class _Trial(NamedTuple):
    """A prior's terms for each fold, and the held-out loss of each unit that was judged."""

    prior: Prior
    terms: Sequence[Terms]
    losses: np.ndarray


class _Improvement(NamedTuple):
    """A kind of map that gains on the last, and how far to go toward it."""

    method: str
    objective: Objective
    trial: _Trial
    step: float


class _Folds:
    """The rows of a unit, such as the pixels of an image, stay in one fold."""

    def __init__(self, units: np.ndarray, values: int, seed: int) -> None:
        ranks = np.random.default_rng(seed).permutation(units.max() + 1)[units]
        self.count = int(np.clip(_VALUES_TO_JUDGE // values, 1, FOLDS))
        is_kept = ranks <= max(ranks.max() * _VALUES_TO_TRY_ON / values, FOLDS)
        self._training = [is_kept & (ranks % FOLDS != fold) for fold in range(self.count)]
        self._held_out = [ranks % FOLDS == fold for fold in range(self.count)]
        judged = np.concatenate([units[rows] for rows in self._held_out])
        self._judged_units = np.unique(judged, return_inverse=True)[1]

    def trial(self, objective: Objective, prior: Prior, starts: Sequence[Terms]) -> _Trial:
        pairs = zip(self._training, starts, strict=True)
        terms = [fit_terms(objective.take(rows), prior, start) for rows, start in pairs]
        return _Trial(prior, terms, self.losses(objective, terms))

    def losses(self, objective: Objective, terms: Sequence[Terms]) -> np.ndarray:
        losses = [
            objective.take(rows).row_losses(scaling_of(own, objective.logs.shape))
            for rows, own in zip(self._held_out, terms, strict=True)
        ]
        return np.bincount(self._judged_units, np.concatenate(losses))


def choose_map(
    predictions: Predictions, seed: int = 0, spare_absent: bool = False
) -> CalibrationMap:
    """The map for these rows. Those of one example stay in one fold, as they share their luck.

    With `spare_absent`, a class that no row has gets only what all the classes share.
    """
    predictions = predictions.counted()
    floors = floors_of(predictions.scores, predictions.from_logits)
    examples = np.unique(predictions.examples, return_inverse=True)[1]
    shape, from_logits = predictions.scores.shape, predictions.from_logits
    method, units = "none", None
    terms: Terms = {}
    if examples.max() + 1 >= FOLDS and np.ptp(predictions.labels[predictions.weights > 0]):
        with one_blas_thread():
            units = find_units(predictions, floors, seed)
            objective = Objective.of(predictions, floors, units)
            if spare_absent and (absent := predictions.base_rates() == 0).any():
                objective = dataclasses.replace(objective, absent=absent)
            found = list(_improvements(objective, examples, seed))
            whole = [place for place, each in enumerate(found) if each.step == 1]
            for each in found[max(whole, default=0) :]:
                richer = fit_terms(each.objective, each.trial.prior, each.trial.terms[0])
                method, terms = each.method, _toward(terms, richer, each.step)
    if units is not None and method in ("none", "temperature"):
        method = "offsets" if units.shifts.any() else "temperature"
    if method == "none":
        floors = np.minimum(floors, np.log(LEAST_PROBABILITY))  # even a 0 stays as it is
    return CalibrationMap(method, scaling_of(terms, shape), floors, from_logits, units)


def _improvements(objective: Objective, units: np.ndarray, seed: int) -> Iterator[_Improvement]:
    log_loss = dataclasses.replace(objective, costs=None)
    folds = _Folds(units, objective.logs.size, seed)
    starts: Sequence[Terms] = [{}] * folds.count
    name, current = "", _Trial({}, starts, folds.losses(log_loss, starts))
    for method, priors in _methods(*objective.logs.shape[1:]):
        trials = []
        for prior in priors:
            trials.append(folds.trial(log_loss, prior, starts))
            starts = trials[-1].terms
        best = min(trials, key=lambda trial: trial.losses.sum())
        starts = best.terms
        if step := _step(current.losses - best.losses):
            name, current = method, best
            yield _Improvement(name, log_loss, best, step)
    if name and _can_fit_under_edbd(objective):
        refit = folds.trial(objective, current.prior, current.terms)
        if step := _step(folds.losses(objective, current.terms) - refit.losses):
            yield _Improvement(f"{name} under EDBD", objective, refit, step)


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
    step = float(1 - (needed / gain) ** 2) if gain > needed else 0.0
    return 1.0 if step > _NEARLY_WHOLE else step


def _toward(terms: Terms, richer: Terms, step: float) -> dict[str, np.ndarray]:
    return {name: (1 - step) * terms.get(name, 0) + step * richer[name] for name in richer}


def _can_fit_under_edbd(objective: Objective) -> bool:
    if objective.costs is None or objective.weights.sum() < _FEWEST_FOR_EDBD:
        return False
    return objective.logs.size * objective.costs.shape[-2] <= _MOST_PRODUCTS
