"""A cost matrix whose cells are formulas, with names for its decisions and classes."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.typed import Column, TypedTable
from keras_costsens.tabular.problem.formula import LARGEST, Formula
from keras_costsens.tabular.problem.labels import MAX_CLASSES, find_class
from keras_costsens.tabular.problem.limits import StatedLimit

MAX_DECISIONS = 2 * MAX_CLASSES
BINARY_CELLS = {"tn": (0, 0), "fn": (0, 1), "fp": (1, 0), "tp": (1, 1)}


class Entry(NamedTuple):
    """One cell of the matrix, as the user wrote it."""

    decision: str
    truth: str
    formula: str


class Unknown(NamedTuple):
    """An amount whose mean has to be learnt, among the rows of the class `truth`."""

    truth: str
    quantity: str


@dataclasses.dataclass(frozen=True)
class Costs:
    """`cells[decision, class]` is a formula. A cell that is not there costs 0.

    Attributes:
        learnt: The formulas' columns as the training rows had them.
        outcomes: Those that are known only afterwards.
        usage_formulas: For each of the `limits`, what a row uses.
    """

    decisions: Sequence[str]
    classes: Sequence[str]
    cells: Mapping[tuple[str, str], Formula]
    learnt: Sequence[Column] = ()
    outcomes: Sequence[str] = ()
    limits: Sequence[StatedLimit] = ()
    usage_formulas: Sequence[Formula] = ()

    @classmethod
    def parse(
        cls,
        entries: Iterable[Entry],
        classes: Sequence[str],
        columns: Sequence[str],
        numbers: Mapping[str, float] | None = None,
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
            given[key] = Formula(text, columns, numbers)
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

    @property
    def formulas(self) -> list[Formula]:
        return [*self.cells.values(), *self.usage_formulas]

    @property
    def numbers(self) -> dict[str, float]:
        return {name: value for each in self.formulas for name, value in each.numbers.items()}

    @functools.cached_property
    def columns(self) -> list[Column]:
        """Those that deciding needs."""
        return [column for column in self.all_columns if column.name not in self.outcomes]

    @functools.cached_property
    def all_columns(self) -> list[Column]:
        used = (name for formula in self.formulas for name in formula.columns)
        learnt = {column.name: column for column in self.learnt}
        return [learnt.get(name, Column(name, "number")) for name in dict.fromkeys(used)]

    def with_features(self, features: Sequence[Column], outcomes: bool = False) -> list[Column]:
        """The feature columns, and then those that only the formulas need."""
        columns = {column.name: column for column in features}
        for column in self.all_columns if outcomes else self.columns:
            kind = columns.setdefault(column.name, column).kind
            if kind != "number":
                raise ValueError(f"Costs need numbers, but {column.name!r} is a {kind}.")
        return list(columns.values())

    def matrices(
        self, table: TypedTable, estimates: Mapping[Unknown, Any] | None = None
    ) -> np.ndarray:
        """Costs `(N, D, K)`, or `(D, K)` if they use no column.

        The first that cannot be computed is named, with its row.
        """
        is_constant = not any(formula.columns for formula in self.cells.values())
        zeros = np.zeros(1 if is_constant else len(table))
        with np.errstate(all="ignore"):
            costs = self.evaluate(table.values, zeros, np, estimates)
        good = np.abs(costs) < LARGEST
        if len(table) and not good.all():
            row, decision, truth = map(int, np.unravel_index(good.argmin(), good.shape))
            formula = self.cells[self.decisions[decision], self.classes[truth]]
            raise formula.failure(table.select([c.name for c in self.columns]), row, "The cost")
        return costs[0] if is_constant else costs

    def evaluate(
        self,
        columns: Mapping[str, Any],
        zeros: Any,
        xp: Any = np,
        estimates: Mapping[Unknown, Any] | None = None,
    ) -> Any:
        """The same, unchecked, for NumPy or `keras.ops`; `zeros` has one entry per row."""
        estimates = estimates or {}

        def cell(decision: str, truth: str) -> Any:
            formula = self.cells.get((decision, truth))
            if formula is None:
                return zeros
            known = {key.quantity: estimates[key] for key in self._unknowns_of(truth, formula)}
            if not formula.is_linear_in(self.outcomes):
                return zeros + known[_quantity(formula)]
            return zeros + formula.evaluate({**columns, **known} if known else columns, xp)

        rows = [xp.stack([cell(d, truth) for truth in self.classes], -1) for d in self.decisions]
        return xp.stack(rows, -2)

    @functools.cached_property
    def unknowns(self) -> dict[Unknown, Formula]:
        """What has to be learnt for the formulas with `outcomes`."""
        found: dict[Unknown, Formula] = {}
        for (_, truth), formula in self.cells.items():
            found |= self._unknowns_of(truth, formula)
        return found

    def _unknowns_of(self, truth: str, formula: Formula) -> dict[Unknown, Formula]:
        """Its outcomes if it is linear in them, so that it can change later; otherwise itself."""
        if not formula.is_linear_in(self.outcomes):
            return {Unknown(truth, _quantity(formula)): formula}
        late = [name for name in formula.columns if name in self.outcomes]
        return {Unknown(truth, name): Formula.of_column(name) for name in late}

    def with_numbers(self, numbers: Mapping[str, float]) -> Self:
        """The same formulas, with other values for their named numbers."""
        cells = {key: Formula(f.text, f.columns, numbers) for key, f in self.cells.items()}
        usages = [Formula(each.text, each.columns, numbers) for each in self.usage_formulas]
        return dataclasses.replace(self, cells=cells, usage_formulas=usages)

    def with_limits(
        self, limits: Sequence[StatedLimit], columns: Sequence[str], numbers: Mapping[str, float]
    ) -> Self:
        found = [
            dataclasses.replace(
                each, decision=names.find(each.decision, self.decisions, "There is no decision")
            )
            for each in limits
        ]
        usages = [Formula(each.usage or "1", columns, numbers) for each in limits]
        for usage in usages:
            if late := set(usage.columns) & set(self.outcomes):
                raise ValueError(f"A budget cannot use {names.listing(late)}, an --outcome.")
        return dataclasses.replace(self, limits=found, usage_formulas=usages)

    @property
    def prices(self) -> list[float]:
        """Of the limits, if they have been priced."""
        return [limit.price for limit in self.limits if limit.price is not None]

    def usages(self, table: TypedTable) -> np.ndarray:
        """`(N, limits)`: what each row uses of a limit, if it gets that limit's decision."""
        usages = np.zeros((len(table), len(self.limits)))
        for place, formula in enumerate(self.usage_formulas):
            usages[:, place] = values = formula.values(table, "The budget's amount")
            if (values < 0).any():
                raise ValueError(
                    f"The budget's amount {formula.text!r} must be 0 or more, but is "
                    f"{values.min():g} in row {table.rows[values.argmin()]}."
                )
        return usages

    def surcharges(
        self, columns: Mapping[str, Any], prices: Sequence[Any], zeros: Any, xp: Any = np
    ) -> Any:
        """`(N, D, 1)`, to add to the costs. A limit's price is a number, or one for each row."""
        added = dict.fromkeys(self.decisions, zeros)
        for limit, usage, price in zip(self.limits, self.usage_formulas, prices, strict=True):
            added[limit.decision] = added[limit.decision] + usage.evaluate(columns, xp) * price
        return xp.expand_dims(xp.stack(list(added.values()), -1), -1)


def _quantity(formula: Formula) -> str:
    """Tells a formula from itself under other numbers, which is another thing to learn."""
    return ", ".join([formula.text, *(f"{k} = {v!r}" for k, v in formula.numbers.items())])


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
