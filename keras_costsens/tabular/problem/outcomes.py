"""Costs that depend on amounts known only afterwards (Zadrozny and Elkan 2001).

A decision goes by their expected values, given the features and the class. It is judged on the
real ones, which are needed only for the row's own class.
"""

import numpy as np

from keras_costsens.tabular.io.typed_table import TypedTable
from keras_costsens.tabular.problem.formula_costs import Costs, Unknown


def refuse_telling_gaps(costs: Costs, cells: TypedTable, labels: np.ndarray) -> None:
    """Any gap in a cost is an error. Those that follow the label have a remedy of their own."""
    sizes = np.maximum(np.bincount(labels), 1)
    for column in costs.columns:
        gaps = np.bincount(labels, np.isnan(cells[column.name])) / sizes
        if gaps.max() - gaps.min() > 0.5:
            name = costs.classes[int(gaps.argmax())]
            raise ValueError(
                f"The costs use {column.name!r}, which is missing in {gaps.max():.0%} of the rows "
                f"of class {name!r}, and so gives the label away. If it is known only afterwards, "
                "fit with it in `outcome`."
            )


def real_amounts(costs: Costs, cells: TypedTable, labels: np.ndarray) -> dict[Unknown, np.ndarray]:
    """The value of each unknown in the rows of its class."""
    amounts = {}
    for unknown, formula in costs.unknowns.items():
        rows = cells.select(formula.columns).take(labels == costs.classes.index(unknown.truth))
        amounts[unknown] = formula.values(rows, f"For class {unknown.truth!r}, the amount")
    return amounts


def typical_costs(costs: Costs, cells: TypedTable, labels: np.ndarray) -> np.ndarray:
    """The costs with each unknown at its mean, so that they do not give a row's label away."""
    amounts = real_amounts(costs, cells, labels)
    means = {unknown: values.mean() if len(values) else 0.0 for unknown, values in amounts.items()}
    return costs.matrices(cells, means)


def real_costs(costs: Costs, cells: TypedTable, labels: np.ndarray) -> np.ndarray:
    """The costs as they turned out. Under the classes other than a row's own, they are typical."""
    known = {}
    for unknown, values in real_amounts(costs, cells, labels).items():
        known[unknown] = np.full(len(labels), values.mean() if len(values) else 0.0)
        known[unknown][labels == costs.classes.index(unknown.truth)] = values
    return costs.matrices(cells, known)
