"""Costs as Python users give formulas: a data frame of decisions by classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from keras_costsens._utils import named_costs
from keras_costsens.tabular.problem.costs import Costs, Entry


def has_formulas(costs: Any) -> bool:
    if not isinstance(costs, pd.DataFrame):
        return False
    return any(isinstance(cell, str) for cell in costs.to_numpy().flat)


def parse_frame(
    costs: pd.DataFrame,
    classes: Sequence[Any],
    columns: Sequence[str],
    numbers: Mapping[str, float] | None = None,
) -> Costs:
    """The formulas may use the `columns` of a table, and named `numbers`."""
    truths = list(map(str, classes))
    places = named_costs.permutation(list(classes), list(costs.columns))
    if places is None:
        raise ValueError(
            f"The columns of `costs` must be the classes {truths}. Received: {list(costs)}."
        )
    entries = [
        Entry(str(decision), truth, str(row.iloc[place]))
        for decision, row in costs.iterrows()
        for truth, place in zip(truths, places, strict=True)
    ]
    return Costs.parse(entries, truths, columns, numbers)
