"""Named numbers in the formulas, from `--set` and `--vary`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.costs import Costs


class Variation(NamedTuple):
    name: str
    low: float
    high: float


def merged(
    stored: Mapping[str, float],
    given: Mapping[str, float],
    variations: Sequence[Variation],
    columns: Sequence[str],
) -> dict[str, float]:
    """A model's numbers, with those given. One that is only varied is assumed halfway."""
    numbers = dict(stored)
    halfway = {name: float(f"{(low + high) / 2:.12g}") for name, low, high in variations}
    for name, value in {**halfway, **given}.items():
        known = names.lookup(name, list(numbers))
        if known is None and names.lookup(name, columns):
            raise ValueError(f"{name!r} is a column, so it cannot name a number too.")
        if known is None or name in given:
            numbers[known or name] = value
    return numbers


def check_assumptions(
    formulas: Costs, given: Mapping[str, float], variations: Sequence[Variation]
) -> None:
    used = [name for formula in formulas.formulas for name in formula.numbers]
    for name in [*given, *(variation.name for variation in variations)]:
        if names.lookup(name, list(dict.fromkeys(used))) is None:
            raise ValueError(f"No formula uses the number {name!r}.")
    for variation in variations:
        for formula in formulas.unknowns.values():
            if names.lookup(variation.name, list(formula.numbers)):
                raise ValueError(
                    f"{variation.name!r} cannot be varied without retraining: {formula.text!r} is "
                    "not linear in its --outcome, so the model learns it as a whole."
                )
