"""The sandwich covariance of a fit, and the coefficients that the data leave open."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from keras_costsens.linear.design_matrix import DesignMatrix
from keras_costsens.linear.newton import FLAT, PenalizedLoss, unit_diagonal

_CERTAIN = 1e-3  # an error below this share of the rarer class's frequency counts as none


class Uncertainty(NamedTuple):
    covariance: np.ndarray  # of the intercept and the coefficients of X as given
    determined: np.ndarray  # False for those that the data leave open
    separated: bool
    unbounded: np.ndarray  # True for those that are open because their rows are fitted exactly


def sandwich(problem: PenalizedLoss, beta: np.ndarray) -> Uncertainty:
    """`H^-1 B H^-1`, with H the Hessian and B the summed outer products of the rows' gradients."""
    design, scale = problem.design, problem.design.scale
    unbounded = np.zeros(len(beta), bool)
    if not problem.penalty.any():
        unbounded = _open_without_certain_rows(problem, beta)
    hessian, spread = np.zeros((2, len(beta), len(beta)))
    highest_negative, lowest_positive = -math.inf, math.inf
    for block in design.blocks():
        scores = block.scores(beta * scale)
        terms = problem.objective.terms(block.positive, scores)
        hessian += block.weighted_gram(block.weights * terms.curvature)
        spread += block.weighted_gram((block.weights * terms.slope) ** 2)
        highest_negative = scores[~block.positive].max(initial=highest_negative)
        lowest_positive = scores[block.positive].min(initial=lowest_positive)
    hessian = hessian * scale * scale[:, None] + np.diag(problem.penalty)
    unit, curvatures, axes, original, firm, loose = _spectrum(design, hessian)
    half = (original[:, firm] / curvatures[firm]) @ (axes[:, firm].T * unit * scale)
    separated = bool(highest_negative < lowest_positive)
    if not separated and not firm.all() and not problem.penalty.any():
        # Flat directions beyond those of repeated columns: some group of rows is all one class.
        level = problem.at(problem.intercept_only()).hessian
        level = level * unit_diagonal(level) * unit_diagonal(level)[:, None]
        separated = firm.sum() < np.linalg.matrix_rank(level, 100 * FLAT, hermitian=True)
    determined = ~loose & (scale > 0)
    return Uncertainty(half @ spread @ half.T, determined & ~unbounded, separated, unbounded)


def _open_without_certain_rows(problem: PenalizedLoss, beta: np.ndarray) -> np.ndarray:
    """The coefficients that rest only on rows whose probability has reached their label.

    A GEV link reaches 0 or 1 at a finite score. Newton's method stops at that edge, where there
    is still some curvature, though the loss is flat beyond it.
    """
    design, link = problem.design, problem.objective.link
    certain = _CERTAIN * design.class_totals.min() / design.total

    def loose_among_rows(least_error: float) -> np.ndarray:
        gram = np.zeros((len(beta), len(beta)))
        for block in design.blocks():
            errors = np.abs(link.inverse(block.scores(beta * design.scale)) - block.positive)
            gram += block.weighted_gram(np.where(errors >= least_error, block.weights, 0))
        return _spectrum(design, gram * design.scale * design.scale[:, None]).loose

    loose = loose_among_rows(certain)
    return loose & ~loose_among_rows(0) if loose.any() else loose  # less the repeated columns


class _Spectrum(NamedTuple):
    """The eigenvectors of a Hessian whose diagonal was brought to 1 by the factors `unit`."""

    unit: np.ndarray
    curvatures: np.ndarray
    axes: np.ndarray
    original: np.ndarray  # the axes, in the coefficients of X as given
    firm: np.ndarray  # for each axis, whether it has curvature
    loose: np.ndarray  # for each coefficient, whether it moves along a flat axis


def _spectrum(design: DesignMatrix, hessian: np.ndarray) -> _Spectrum:
    unit = unit_diagonal(hessian)
    unit = np.where(unit == 0, 1, unit)
    curvatures, axes = linalg.eigh(hessian * unit * unit[:, None])
    firm = np.abs(curvatures) > 100 * FLAT
    original = design.to_original() * unit @ axes
    loose = np.abs(original[:, ~firm]).sum(axis=1) > 1e-6 * np.abs(original).sum(axis=1)
    return _Spectrum(unit, curvatures, axes, original, firm, loose)
