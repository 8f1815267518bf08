"""Finding the unit and the direction of scores that are no log odds, such as an SVM's margins.

The maps are held near no change, which suits logits. Scores that are far from those, or that fall
as their class gets likelier, are first made into logits, by a fit that no unit enters.
"""

import numpy as np

from keras_costsens.calibration.map_fitting import Prior, Terms, fit_terms, scaling_of
from keras_costsens.calibration.objective import Objective
from keras_costsens.calibration.scaling import LEAST_LOGIT, Units, floored_logs
from keras_costsens.core.predictions import Predictions

_FACTOR_IN_REACH, _SHIFT_IN_REACH = 5, 20  # what the maps mend by themselves
_LEAST_GAIN = 2  # in nats, over the nearest factor that is in reach
_PRIOR = {"scale": 3, "offsets": 5}  # on standardised scores
_MOST_VALUES = 1_000_000
_OUTLYING = 10  # spreads


def find_units(predictions: Predictions, floors: np.ndarray, seed: int) -> Units | None:
    """None where the scores can stand as they are."""
    most = max(_MOST_VALUES // predictions.scores.shape[-1], 1000)
    if len(predictions) > most:
        predictions = predictions.take(np.random.default_rng(seed).choice(len(predictions), most))
    factors, shifts = np.ones((len(floors), 1)), np.zeros(floors.shape)
    for label, own_floors in enumerate(floors):
        counted = predictions.weights[:, label] > 0
        scores = predictions.scores[counted, label].astype(np.float64)
        labels, weights = predictions.labels[counted, label], predictions.weights[counted, label]
        if len(np.unique(labels)) > 1:
            logits = scores if predictions.from_logits else floored_logs(scores, own_floors, False)
            found = _factor_and_shift(logits, labels, weights, predictions.from_logits)
            factors[label], shifts[label, -1] = found
    return Units(factors, shifts) if (factors != 1).any() else None


def _factor_and_shift(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, has_unit: bool
) -> tuple[float, float]:
    """The shift is for class 1 of two. Probabilities have no unit, and are only turned round."""
    standard, centre, spread = _standardised(scores)
    direction = _direction(standard, labels, weights)
    if not direction or (direction > 0 and not has_unit):
        return 1, 0
    terms, loss = _fitted(direction * standard, labels, weights, _PRIOR)
    factor = direction * float(np.exp(terms["scale"])) / spread

    def is_clearly_better_than(other_factor: float) -> bool:
        offsets_only = {"offsets": _PRIOR["offsets"]}
        logits = other_factor * spread * standard
        return _fitted(logits, labels, weights, offsets_only)[1] - loss > _LEAST_GAIN

    if direction < 0 and not is_clearly_better_than(0):
        factor = 0.0  # the scores say nothing, and their direction is luck
    shift = float(np.diff(terms["offsets"][0])[0]) - factor * centre if scores.shape[1] == 2 else 0
    nearest = np.clip(factor, 1 / _FACTOR_IN_REACH, _FACTOR_IN_REACH) if has_unit else 0
    if nearest == factor:
        return (factor, shift) if abs(shift) > _SHIFT_IN_REACH else (1, 0)
    return (factor, shift) if is_clearly_better_than(nearest) else (1, 0)


def _standardised(scores: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Scores whose best class typically leads by 1; the centre of two classes; and that lead.

    Medians keep a masked class or a wild score from setting the unit.
    """
    centre = 0.0
    if scores.shape[1] == 2:
        margins = scores[:, 1] - scores[:, 0]
        centre = _finite_median(margins)
        scores = np.column_stack([np.minimum(centre - margins, 0), np.minimum(margins - centre, 0)])
    gaps = scores - scores.max(axis=1, keepdims=True)
    leads = -np.partition(gaps, -2, axis=1)[:, -2]
    spread = _finite_median(leads[leads > 0]) or 1.0
    return np.maximum(gaps / spread, LEAST_LOGIT), centre, spread


def _finite_median(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else 0.0


def _direction(standard: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """1 if a class scores higher in its own rows than in all, -1 if lower, and 0 if neither."""
    scores = np.maximum(standard, -_OUTLYING)
    usual = np.average(scores, axis=0, weights=weights)
    return float(np.sign(weights @ (scores[np.arange(len(labels)), labels] - usual[labels])))


def _fitted(
    logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, prior: Prior
) -> tuple[Terms, float]:
    """The likeliest terms, and their log loss."""
    logs = floored_logs(logits, LEAST_LOGIT, from_logits=True)
    objective = Objective.plain(logs[:, None], labels[:, None], weights[:, None])
    terms = fit_terms(objective, prior, {})
    return terms, float(objective.row_losses(scaling_of(terms, objective.logs.shape)).sum())
