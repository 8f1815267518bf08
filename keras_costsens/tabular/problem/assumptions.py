"""Named numbers in the formulas, and the ranges over which a report varies them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.formula_costs import Costs

Ranges = Mapping[str, Sequence[float]]  # for each name, its lowest and its highest value


def stated_ranges(vary: Any) -> Ranges:
    ranges = dict(vary or {})
    for name, ends in ranges.items():
        if np.shape(ends) != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
            raise ValueError(f"`vary` needs a low and a high value for {name!r}. Received: {ends}.")
    return ranges


def assumed_numbers(
    given: Mapping[str, float], vary: Ranges, columns: Sequence[str]
) -> dict[str, float]:
    """A number that is only varied is assumed halfway."""
    for name in (*vary, *given):
        if names.lookup(name, columns):
            raise ValueError(f"{name!r} is a column, so it cannot name a number too.")
    halfway = {
        name: float(f"{(low + high) / 2:.12g}")
        for name, (low, high) in vary.items()
        if not names.lookup(name, list(given))
    }
    return {**given, **halfway}


def check_assumptions(costs: Costs, given: Mapping[str, float], vary: Ranges) -> None:
    for name in [*given, *vary]:
        if names.lookup(name, list(costs.numbers)) is None:
            raise ValueError(f"No formula uses the number {name!r}.")
    for name in vary:
        for formula in costs.unknowns.values():
            if names.lookup(name, list(formula.numbers)):
                raise ValueError(
                    f"{name!r} cannot be varied without retraining: {formula.text!r} is not "
                    "linear in its `outcome`, so the model learns it as a whole."
                )
