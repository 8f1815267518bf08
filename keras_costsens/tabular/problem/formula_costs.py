"""The costs of a table's decisions: a matrix of formulas or of numbers, with names and limits."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from keras_costsens.core import checks
from keras_costsens.core.decisions import rows_of
from keras_costsens.core.named_cost_matrix import decision_names
from keras_costsens.limits.allocate import Limit
from keras_costsens.limits.constraints import Constraint
from keras_costsens.limits.guarantees import Guarantees
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.typed_table import Column, TypedTable
from keras_costsens.tabular.problem.formula import LARGEST, Formula
from keras_costsens.tabular.problem.label_column import MAX_CLASSES, find_class
from keras_costsens.tabular.problem.table_limits import constraint_of, describe, fractions_of

MAX_DECISIONS = 2 * MAX_CLASSES
BINARY_CELLS = {"cost_tn": (0, 0), "cost_fn": (0, 1), "cost_fp": (1, 0), "cost_tp": (1, 1)}


class Entry(NamedTuple):
    """One cell of the matrix, as the user wrote it."""

    decision: str
    truth: str
    formula: str


class Unknown(NamedTuple):
    """An amount whose mean has to be learnt, among the rows of the class `truth`."""

    truth: str
    quantity: str


@dataclasses.dataclass(frozen=True, eq=False)
class Costs:
    """What each decision costs for each class, and the limits on the decisions.

    Attributes:
        decisions: Their names, which are text unless there are `values`.
        cells: By decision and class, a formula. A cell that is not there costs 0.
        values: In place of `cells`, the numbers `(D, K)` or `(N, D, K)` that Python was given.
        learnt: The formulas' columns as the training rows had them.
        outcomes: Those that are known only afterwards.
        usage_formulas: For each of the `limits`, what a row uses.
        prices: For each, the price of one unit, if rows are to be decided one at a time.
        rates: With the prices, what each limit allowed in training, for each row.
        guarantees: Limits on errors with their prices, in place of all other limits.
    """

    decisions: Sequence[Any]
    classes: Sequence[str]
    cells: Mapping[tuple[str, str], Formula]
    values: np.ndarray | None = None
    learnt: Sequence[Column] = ()
    outcomes: Sequence[str] = ()
    limits: Sequence[Limit] = ()
    usage_formulas: Sequence[Formula] = ()
    prices: Sequence[float] = ()
    rates: Sequence[float] = ()
    guarantees: Guarantees | None = None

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
    def of_values(
        cls, values: np.ndarray, classes: np.ndarray, named: Sequence[Any] | None
    ) -> Self:
        """`named` are the names of the rows, if they have some."""
        decisions = decision_names(values.shape[-2], classes, named).tolist()
        return cls(decisions, list(map(str, classes)), {}, values)

    @property
    def entries(self) -> list[Entry]:
        """The formulas; or the numbers of one matrix, in that form."""
        if self.values is None:
            return [Entry(*key, cell.text) for key, cell in self.cells.items()]
        keys = itertools.product(map(str, self.decisions), self.classes)
        costs = self.values.ravel().tolist()
        return [Entry(*key, repr(cost)) for key, cost in zip(keys, costs, strict=True) if cost]

    def take(self, rows: np.ndarray) -> Self:
        if self.values is None:
            return self
        return dataclasses.replace(self, values=rows_of(self.values, rows))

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
        if self.values is not None:
            checks.check_cost_shape(self.values.shape, (len(table),))
            return self.values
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
        if self.values is not None:
            return xp.array(self.values, dtype="float64")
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

    def cells_with(self, entries: Sequence[Entry]) -> dict[str, dict[str, str]]:
        """New formulas replace the cells that they name; a wholly new set of decisions, all."""
        decisions = list(map(str, self.decisions))
        given: dict[str, dict[str, str]] = {}
        for decision, truth, formula in entries:
            truth = truth if truth == "*" else find_class(truth, self.classes)
            row = given.setdefault(names.lookup(decision, decisions) or decision, {})
            if truth in row:
                raise ValueError(f"The cost of {decision!r} for {truth!r} is given twice.")
            row[truth] = formula
        if len(given) > 1 and given.keys().isdisjoint(decisions):
            return given
        cells: dict[str, dict[str, str]] = {decision: {} for decision in decisions}
        for decision, truth, formula in self.entries:
            cells[decision][truth] = formula
        for decision, row in given.items():
            lacking = [truth for truth in self.classes if truth not in row and "*" not in row]
            # A slip of the pen would otherwise make a decision that is free.
            if lacking and decision not in cells:
                raise ValueError(
                    f"{decision!r} is a new decision beside {names.listing(decisions)}, so it "
                    f"needs a cost for every class; there is none for {lacking[0]!r}."
                )
            cells[decision] = cells[decision] | row if lacking else row
        return cells

    def with_numbers(self, numbers: Mapping[str, float]) -> Self:
        """The same formulas, with other values for their named numbers."""
        cells = {key: Formula(f.text, f.columns, numbers) for key, f in self.cells.items()}
        usages = [Formula(each.text, each.columns, numbers) for each in self.usage_formulas]
        return dataclasses.replace(self, cells=cells, usage_formulas=usages)

    def with_outcomes(self, outcomes: Sequence[str]) -> Self:
        if idle := set(outcomes) - {column.name for column in self.all_columns}:
            raise ValueError(f"`outcome` {names.listing(idle)} is in no cost formula.")
        return dataclasses.replace(self, outcomes=outcomes)

    def with_limits(
        self, limits: Sequence[Limit], columns: Sequence[str], numbers: Mapping[str, float]
    ) -> Self:
        """Without prices."""
        decisions = list(map(str, self.decisions))
        found = [
            dataclasses.replace(
                each, decision=names.find(each.decision, decisions, "There is no decision")
            )
            for each in limits
        ]
        usages = [Formula(str(each.usage), columns, numbers) for each in limits]
        for usage in usages:
            if late := set(usage.columns) & set(self.outcomes):
                raise ValueError(f"A budget cannot use {names.listing(late)}, an `outcome`.")
        return dataclasses.replace(self, limits=found, usage_formulas=usages, prices=(), rates=())

    @property
    def limited(self) -> list[int]:
        """For each limit, the index of its decision."""
        return [list(map(str, self.decisions)).index(limit.decision) for limit in self.limits]

    def group_columns(self, header: Sequence[str]) -> list[str]:
        """Those that the limits need, as a table spells them. Prices need none."""
        pers = [limit.per for limit in self.limits if limit.per and not self.prices]
        return list(dict.fromkeys(names.find(per, header) for per in pers))

    def constraints(
        self,
        usages: np.ndarray,
        keys: TypedTable,
        weights: np.ndarray,
        fractions: np.ndarray | None = None,
    ) -> list[Constraint]:
        """The limits on some rows. `keys` has the columns of their groups.

        Without their `fractions` of a larger table, the rows are the whole.
        """
        parts = zip(self.limits, self.limited, usages.T, strict=True)
        if self.prices:  # they meet the limits on average, whatever the table's size
            groups = np.zeros(len(usages), int)
            return [
                Constraint(describe(limit), index, usage, groups, np.array([rate * weights.sum()]))
                for (limit, index, usage), rate in zip(parts, self.rates, strict=True)
            ]
        if fractions is None:
            fractions = fractions_of(self.limits, keys, weights)
        return [
            constraint_of(*part, keys, weights, own)
            for part, own in zip(parts, fractions.T, strict=True)
        ]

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

    def guaranteed(self, matrices: Any, xp: Any = np) -> Any:
        """With the prices of any `guarantees`."""
        if self.guarantees is None:
            return matrices
        return matrices + xp.array(self.guarantees.matrix, dtype="float64")

    def surcharges(
        self, columns: Mapping[str, Any], prices: Sequence[Any], zeros: Any, xp: Any = np
    ) -> Any:
        """`(N, D, 1)`, to add to the costs. A limit's price is a number, or one for each row."""
        added = [zeros] * len(self.decisions)
        for index, usage, price in zip(self.limited, self.usage_formulas, prices, strict=True):
            added[index] = added[index] + usage.evaluate(columns, xp) * price
        return xp.expand_dims(xp.stack(added, -1), -1)


def _quantity(formula: Formula) -> str:
    """Tells a formula from itself under other numbers, which is another thing to learn."""
    return ", ".join([formula.text, *(f"{k} = {v!r}" for k, v in formula.numbers.items())])
