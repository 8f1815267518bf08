"""Newton's method (Algorithm 1 of the slides) with a line search."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from keras_costsens.linear.design_matrix import DesignMatrix
from keras_costsens.linear.objectives import Objective

FLAT = 1e-12  # curvature below this share of the largest is rounding
_TRIALS = 40


class Iterate(NamedTuple):
    """The penalised mean loss at `beta`. Its `value` is None for the canonical losses."""

    beta: np.ndarray
    value: float | None
    gradient: np.ndarray
    hessian: np.ndarray

    @property
    def feasible(self) -> bool:
        return (self.value or 0) < 1e12 and bool(np.isfinite(self.hessian).all())


class Solution(NamedTuple):
    beta: np.ndarray
    iterations: int
    converged: bool


@dataclasses.dataclass(frozen=True)
class PenalizedLoss:
    """`sum(weights * loss) + sum(penalty * beta ** 2) / 2`, over the sum of the weights."""

    design: DesignMatrix
    objective: Objective
    penalty: np.ndarray

    def at(self, beta: np.ndarray) -> Iterate:
        """One pass over the data."""
        scale, total = self.design.scale, self.design.total
        value: float | None = None
        gradient, hessian = np.zeros(len(beta)), np.zeros((len(beta), len(beta)))
        with np.errstate(over="ignore", invalid="ignore"):  # a trial step may go anywhere
            for block in self.design.blocks():
                terms = self.objective.terms(block.positive, block.scores(beta * scale))
                gradient += block.weighted_sum(block.weights * terms.slope)
                hessian += block.weighted_gram(block.weights * terms.curvature)
                if terms.value is not None:
                    value = (value or 0) + block.weights @ terms.value
            hessian = hessian * scale * scale[:, None] + np.diag(self.penalty)
        return Iterate(
            beta,
            None if value is None else (value + self.penalty @ beta**2 / 2) / total,
            (gradient * scale + self.penalty * beta) / total,
            hessian / total,
        )

    def intercept_only(self) -> np.ndarray:
        beta = np.zeros(len(self.penalty))
        beta[0] = self.objective.link.link(self.design.class_totals[1] / self.design.total)
        return beta


def solve(
    problem: PenalizedLoss, tol: float, max_iter: int, start: np.ndarray | None = None
) -> Solution:
    """Iterate until no entry of the gradient exceeds `tol` and no entry of the step `sqrt(tol)`.

    The second condition is what fails on separable data, where the gradient vanishes while the
    coefficients run off, and what keeps a very rare class, whose gradient is small, from stopping
    early.
    """
    point = None if start is None else problem.at(start)
    if point is None or not point.feasible:
        point = problem.at(problem.intercept_only())
    for iteration in range(1, max_iter + 1):
        step = _newton_step(point)
        if np.abs(point.gradient).max() <= tol and np.abs(step).max() <= math.sqrt(tol):
            return Solution(point.beta + step, iteration, True)
        step *= min(1, 10 * (1 + np.abs(point.beta).max()) / (np.abs(step).max() or 1))
        search = _search_by_slope if point.value is None else _search_by_value
        following = search(problem, point, step)
        if following is None:
            return Solution(point.beta, iteration, False)
        point = following
    return Solution(point.beta, max_iter, False)


def _newton_step(point: Iterate) -> np.ndarray:
    unit = unit_diagonal(point.hessian)
    hessian, gradient = point.hessian * unit * unit[:, None], point.gradient * unit
    hessian[unit == 0, unit == 0] = 1
    if not point.gradient[unit == 0].any():
        factor, failed = linalg.lapack.dpotrf(hessian)
        if not failed and np.diag(factor).min() ** 2 > 100 * FLAT:
            return -unit * linalg.lapack.dpotrs(factor, gradient)[0]
    # Columns repeat, or the weights have vanished, or the loss is not convex here.
    unit = np.where(unit == 0, 1, unit)
    curvatures, axes = linalg.eigh(point.hessian * unit * unit[:, None])
    along = axes.T @ (point.gradient * unit)
    floor = FLAT * max(np.abs(curvatures).max(), 1)
    # Go downhill along a flat axis too, unless its slope is mere rounding.
    along[(np.abs(curvatures) <= floor) & (np.abs(along) <= 1e-11 + 1e-6 * np.abs(along).max())] = 0
    return -unit * (axes @ (along / np.maximum(np.abs(curvatures), floor)))


def unit_diagonal(hessian: np.ndarray) -> np.ndarray:
    """Factors that bring the diagonal to 1, or 0 where it is 0."""
    diagonal = np.abs(np.diag(hessian))
    return 1 / np.sqrt(np.where(diagonal > 1e-200, diagonal, np.inf))


def _search_by_slope(problem: PenalizedLoss, start: Iterate, step: np.ndarray) -> Iterate | None:
    """A convex loss has fallen wherever its slope is still negative, so its value is not needed."""
    initial, curvature = start.gradient @ step, step @ start.hessian @ step
    if not initial < 0:
        return None
    low, high, length, best = 0.0, 1.0, 1.0, None
    for _ in range(_TRIALS):
        point = problem.at(start.beta + length * step)
        slope = point.gradient @ step if point.feasible else math.inf
        if slope <= 0:
            if length == 1 or slope > 0.9 * initial:
                return point
            low, best = length, point
        elif slope < -0.1 * initial and 0.5 < step @ point.hessian @ step / (curvature or 1) < 2:
            return point  # just past the minimum of what is nearly a parabola
        else:
            high = length
        length = (low + high) / 2 if low else high * np.clip(initial / (initial - slope), 0.1, 0.7)
    return best


def _search_by_value(problem: PenalizedLoss, start: Iterate, step: np.ndarray) -> Iterate | None:
    """Halve the step until the loss falls by enough (Armijo's rule), rounding allowed for."""
    assert start.value is not None
    promised, rounding = 1e-4 * start.gradient @ step, 1e-14 * abs(start.value)
    for length in 0.5 ** np.arange(_TRIALS):
        point = problem.at(start.beta + length * step)
        if point.feasible and point.value <= start.value + length * promised + rounding:
            return point
    return None
