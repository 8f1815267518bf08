"""A cost matrix whose cells are formulas, with names for its decisions and classes."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.labels import MAX_CLASSES, find_class
from keras_costsens.tables.formulas.formula import Formula
from keras_costsens.tables.typed import Column, TypedTable

MAX_DECISIONS = 2 * MAX_CLASSES
BINARY_CELLS = {"tn": (0, 0), "fn": (0, 1), "fp": (1, 0), "tp": (1, 1)}


class Entry(NamedTuple):
    """One cell of the matrix, as the user wrote it."""

    decision: str
    truth: str
    formula: str


@dataclasses.dataclass(frozen=True)
class CostTable:
    """`cells[decision, class]` is a formula. A cell that is not there costs 0.

    `learnt` are the formulas' columns as the training rows had them.
    """

    decisions: Sequence[str]
    classes: Sequence[str]
    cells: Mapping[tuple[str, str], Formula]
    learnt: Sequence[Column] = ()

    @classmethod
    def parse(
        cls, entries: Iterable[Entry], classes: Sequence[str], columns: Sequence[str]
    ) -> Self:
        """The decisions are those named; and all classes, first, if any is named after a class.

        The class `*` stands for every class that has no entry of its own.
        """
        decisions: list[str] = []
        given: dict[tuple[str, str], Formula] = {}
        for decision, truth, text in entries:
            decision = names.lookup(decision, [*classes, *decisions]) or decision.strip()
            if decision in ("", "*"):
                raise ValueError(f"A decision needs a name of its own, not {decision!r}.")
            if decision not in decisions:
                decisions.append(decision)
            if len(decisions) > MAX_DECISIONS:
                raise ValueError(f"There are more decisions than the limit of {MAX_DECISIONS}.")
            key = decision, truth if truth == "*" else find_class(truth, classes)
            if key in given:
                raise ValueError(f"The cost of {key[0]!r} for {key[1]!r} is given twice.")
            given[key] = Formula(text, columns)
        if set(decisions) & set(classes):
            decisions = list(dict.fromkeys([*classes, *decisions]))
        if len(decisions) < 2:
            raise ValueError(f"Costs must name two decisions or more: {names.listing(decisions)}.")
        cells = {
            (decision, truth): formula
            for decision in decisions
            for truth in classes
            if (formula := given.get((decision, truth)) or given.get((decision, "*")))
        }
        return cls(decisions, classes, cells)

    @classmethod
    def from_matrix(
        cls, matrix: Sequence[Sequence[float]], classes: Sequence[str], decisions: Sequence[str]
    ) -> Self:
        cells = {
            (decision, truth): Formula(repr(cost), ())
            for decision, row in zip(decisions, matrix, strict=True)
            for truth, cost in zip(classes, row, strict=True)
            if cost
        }
        return cls(decisions, classes, cells)

    @property
    def entries(self) -> list[Entry]:
        return [Entry(decision, truth, cell.text) for (decision, truth), cell in self.cells.items()]

    @functools.cached_property
    def columns(self) -> list[Column]:
        used = (name for formula in self.cells.values() for name in formula.columns)
        learnt = {column.name: column for column in self.learnt}
        return [learnt.get(name, Column(name, "number")) for name in dict.fromkeys(used)]

    def with_features(self, features: Sequence[Column]) -> list[Column]:
        """The feature columns, and then those that only the formulas need."""
        columns = {column.name: column for column in features}
        for column in self.columns:
            kind = columns.setdefault(column.name, column).kind
            if kind != "number":
                raise ValueError(f"Costs need numbers, but {column.name!r} is a {kind}.")
        return list(columns.values())

    def matrices(self, table: TypedTable) -> np.ndarray:
        """Costs `(N, D, K)`. The first that cannot be computed is named, with its row."""
        with np.errstate(all="ignore"):
            costs = self.evaluate(table.values, np.zeros(len(table)))
        good = np.abs(costs) < 1e30
        if not good.all():
            row, decision, truth = np.unravel_index(good.argmin(), good.shape)
            formula = self.cells[self.decisions[decision], self.classes[truth]]
            values = {name: table[name][row] for name in formula.columns}
            causes = [f"{name!r} is missing" for name, value in values.items() if np.isnan(value)]
            causes = causes or [f"{name!r} is {value:g}" for name, value in values.items()]
            raise ValueError(
                f"The cost {formula.text[:80]!r} cannot be computed in row {table.rows[row]}: "
                f"{', '.join(causes) or 'it is not a finite number'}."
            )
        return costs

    def evaluate(self, columns: Mapping[str, Any], zeros: Any, xp: Any = np) -> Any:
        """The same, unchecked, for NumPy or `keras.ops`; `zeros` has one entry per row."""

        def cell(decision: str, truth: str) -> Any:
            formula = self.cells.get((decision, truth))
            return zeros + formula.evaluate(columns, xp) if formula else zeros

        rows = [xp.stack([cell(d, truth) for truth in self.classes], -1) for d in self.decisions]
        return xp.stack(rows, -2)


def binary_entries(
    formulas: Mapping[str, str], decisions: Sequence[str], classes: Sequence[str]
) -> list[Entry]:
    """Entries for formulas named `fp`, `fn`, `tp` and `tn`."""
    if formulas and (len(decisions), len(classes)) != (2, 2):
        raise ValueError(
            "--cost-fp and its kin are for two decisions and two classes. "
            "Use --cost DECISION TRUTH EXPR."
        )
    places = {name: BINARY_CELLS[name] for name in formulas}
    return [Entry(decisions[i], classes[j], formulas[name]) for name, (i, j) in places.items()]
