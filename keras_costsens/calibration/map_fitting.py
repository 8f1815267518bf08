"""Fitting one calibration map, under normal priors that hold it near no change.

The map is `exp(scale) * ((1 + slopes) * logs + mixing @ logs) + offsets + shared`, where `shared`
is an offset for all the labels together. A prior names the terms that are free, with the standard
deviation of each.
"""

from collections.abc import Mapping

import numpy as np
from scipy import optimize

from keras_costsens.calibration.objective import Objective
from keras_costsens.calibration.scaling import Scaling

Prior = Mapping[str, float]
Terms = Mapping[str, np.ndarray]

# More precision is of no use. The gradient is in units of each term's standard error, and chance
# alone gains half a nat for each term.
_SMALL_GRADIENT, _SMALL_GAIN_PER_TERM = 0.02, 0.002
_ROUNDS, _STEPS_IN_A_ROUND = 12, 6
_LARGEST_SCALE = 12


def scaling_of(terms: Terms, shape: tuple[int, ...]) -> Scaling:
    """The map for log probabilities `(N, L, K)`. A term that is absent changes nothing."""
    factor = _factor(terms)
    zeros = np.zeros(shape[1:])
    return Scaling(
        factor * (1 + terms.get("slopes", zeros)),
        terms.get("offsets", zeros) + terms.get("shared", 0),
        factor * terms["mixing"] if "mixing" in terms else None,
    )


def fit_terms(objective: Objective, prior: Prior, start: Terms) -> Terms:
    """The likeliest terms, by L-BFGS on values that are scaled by their curvature.

    The curvature changes by orders of magnitude on the way, so it is taken anew every few steps.
    """
    terms = start
    for _ in range(_ROUNDS):
        terms, has_converged = _descend(objective, prior, terms)
        if has_converged:
            break
    return terms


def _descend(objective: Objective, prior: Prior, start: Terms) -> tuple[Terms, bool]:
    """The terms after a few steps, and whether they have converged."""
    shape = objective.logs.shape
    classes = shape[-1]
    shapes = {"scale": (), "shared": (classes,), "mixing": (classes, classes)}
    first = {name: start.get(name, np.zeros(shapes.get(name, shape[1:]))) for name in prior}
    ends = np.cumsum([value.size for value in first.values()])[:-1]

    def flat(terms: Terms) -> np.ndarray:
        return np.concatenate([np.ravel(terms[name]) for name in prior])

    def named(values: np.ndarray) -> Terms:
        parts = zip(prior, np.split(values, ends), strict=True)
        return {name: part.reshape(first[name].shape) for name, part in parts}

    precision = flat({name: np.full(first[name].shape, prior[name] ** -2.0) for name in prior})
    units = np.sqrt(flat(_curvature(objective, first)) + precision)

    losses = []

    def loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        values = scaled / units
        loss, gradient = _loss_and_gradient(objective, named(values))
        losses.append(loss + precision @ values**2 / 2)
        return losses[-1], (flat(gradient) + precision * values) / units

    options = {"gtol": _SMALL_GRADIENT, "maxiter": _STEPS_IN_A_ROUND}
    found = optimize.minimize(
        loss_and_gradient, flat(first) * units, jac=True, method="L-BFGS-B", options=options
    )
    is_slow = losses[0] - found.fun < _SMALL_GAIN_PER_TERM * len(units) * _STEPS_IN_A_ROUND
    return named(found.x / units), found.nit < _STEPS_IN_A_ROUND or is_slow


def _factor(terms: Terms) -> float:
    """One over the temperature. A line search may try values that would overflow."""
    return float(np.exp(np.clip(terms.get("scale", 0), -_LARGEST_SCALE, _LARGEST_SCALE)))


def _loss_and_gradient(objective: Objective, terms: Terms) -> tuple[float, Terms]:
    scaling = scaling_of(terms, objective.logs.shape)
    loss, by_map = objective.loss_and_gradient(scaling)
    factor = _factor(terms)
    gradient = {
        "scale": np.sum(by_map.slopes * scaling.slopes),
        "slopes": factor * by_map.slopes,
        "offsets": by_map.offsets,
        "shared": by_map.offsets.sum(axis=0),
    }
    if scaling.mixing is not None:
        gradient["scale"] += np.sum(by_map.mixing * scaling.mixing)
        gradient["mixing"] = factor * by_map.mixing
    return loss, gradient


def _curvature(objective: Objective, terms: Terms) -> Terms:
    common, by_map = objective.curvature(scaling_of(terms, objective.logs.shape))
    square = _factor(terms) ** 2
    curvature = {
        "scale": square * common,
        "slopes": square * by_map.slopes,
        "offsets": by_map.offsets,
        "shared": by_map.offsets.sum(axis=0),
    }
    return curvature if by_map.mixing is None else {**curvature, "mixing": square * by_map.mixing}
