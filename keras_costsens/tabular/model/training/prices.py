"""One price for each limit, so that rows can be decided one at a time."""

import dataclasses

import numpy as np

from keras_costsens.limits.constraints import Constraint
from keras_costsens.limits.solver import solve
from keras_costsens.tabular.io.typed import TypedTable
from keras_costsens.tabular.problem.costs import Costs
from keras_costsens.tabular.problem.limits import Portions, constraints_on

_NUDGE = 1 + 1e-9  # the first row left out ties at the price, and must stay out


def with_prices(
    formulas: Costs,
    cells: TypedTable,
    portions: Portions,
    expected: np.ndarray,
    weights: np.ndarray,
) -> Costs:
    """From the expected costs `(N, D)` of rows that the model has not seen."""
    limits = constraints_on(formulas.limits, formulas.decisions, formulas.usages(cells), portions)
    limits, expected = [each.times(weights) for each in limits], expected * weights[:, None]
    plan = solve(expected, limits, expected.argmin(axis=1))
    if any(each.keys is not None for each in limits):
        limits = [_pooled(each, plan.choices) for each in limits]
        plan = solve(expected, limits, expected.argmin(axis=1))
    priced = [
        dataclasses.replace(
            stated, price=float(price[0] * _NUDGE), rate=float(each.capacity[0] / weights.sum())
        )
        for stated, each, price in zip(formulas.limits, limits, plan.prices, strict=True)
    ]
    return dataclasses.replace(formulas, limits=priced)


def _pooled(limit: Constraint, choices: np.ndarray) -> Constraint:
    """One limit for all the groups, of what they use together. New rows will have other groups."""
    capacity = np.array([limit.used(choices).sum()])
    return dataclasses.replace(
        limit, groups=np.zeros_like(limit.groups), capacity=capacity, keys=None
    )
