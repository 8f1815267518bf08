"""Limits on a whole file that is read in chunks, and the summary of its decisions."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from keras_costsens.limits.solver import Plan, solve
from keras_costsens.reports.amounts import count, money, percent
from keras_costsens.tabular.io.files.table_file import TableFile
from keras_costsens.tabular.model.deciding.pipeline import Decided, Pipeline
from keras_costsens.tabular.model.deciding.pricing import own_decisions
from keras_costsens.tabular.model.fitted import FittedModel
from keras_costsens.tabular.problem.costs import Costs
from keras_costsens.tabular.problem.limits import Portions, constraints_on, group_columns
from keras_costsens.tabular.problem.request import Request


class FilePlan:
    """The decisions for all the rows of a file, from a first pass. It keeps only their numbers."""

    def __init__(
        self,
        model: FittedModel,
        formulas: Costs,
        file: TableFile,
        request: Request,
        size: int,
        trust: Sequence[str],
    ) -> None:
        pipeline = Pipeline(model, request.reader(file, chunked=True))
        pers = group_columns(formulas.limits, file.columns)
        parts, cells = [], []
        for chunk in file.chunks(size):
            decided = pipeline.decide(chunk)
            parts.append((decided.expected, decided.choices, formulas.usages(decided.table)))
            cells.append(chunk[pers])
        pipeline.refuse_other_scales(trust)
        self._done, self.constraints = 0, []
        self.plan = Plan(np.zeros(0, int), 0.0, 0.0, [])  # of a file without rows
        if parts:
            expected, unlimited, usages = map(np.concatenate, zip(*parts, strict=True))
            keys = request.reader(file, chunked=False).learn_keys(pd.concat(cells))
            rows = Portions.of_whole(formulas.limits, keys, np.ones(len(keys)))
            self.constraints = constraints_on(formulas.limits, formulas.decisions, usages, rows)
            self.plan = solve(expected, self.constraints, unlimited)

    def applied(self, decided: Decided) -> Decided:
        """The next rows, with the plan's decisions and prices."""
        rows = slice(self._done, self._done + len(decided.choices))
        self._done = rows.stop
        if rows.stop > len(self.plan.choices):
            raise ValueError("The file changed while it was being read.")
        pairs = zip(self.constraints, self.plan.prices, strict=True)
        prices = [price[limit.groups[rows]] for limit, price in pairs]
        pricing = dataclasses.replace(decided.pricing, prices=prices)
        return dataclasses.replace(decided, choices=self.plan.choices[rows], pricing=pricing)

    def lines(self) -> Iterator[str]:
        for limit, price in zip(self.constraints, self.plan.prices, strict=True):
            used, allowed = limit.used(self.plan.choices).sum(), limit.capacity.sum()
            text = f"Limit of {limit.name}: used {money(used)} of {money(allowed)}"
            if limit.keys is not None:
                text += (
                    f", and binding in {count(int(np.count_nonzero(price)))} of {count(len(price))}"
                )
                text += " groups"
            average = "" if limit.keys is None else " on average"
            yield f"{text}. One more unit would save {money(price.mean())}{average}."
        if self.plan.bound < self.plan.expected_cost:
            gap = money(self.plan.expected_cost - self.plan.bound)
            yield f"No decisions within the limits could be expected to save more than {gap} more."


class Summary:
    """Sums over the chunks of a file."""

    def __init__(self, model: FittedModel) -> None:
        self._decisions, self._formulas = own_decisions(model), model.formulas
        self._stored = model.formulas.limits if model.formulas and model.formulas.prices else ()
        self._rows, self._used = np.zeros(len(self._decisions), int), np.zeros(len(self._stored))
        self._expected = 0.0
        self._currency = model.meaning.currency if model.meaning else None

    def add(self, decided: Decided) -> None:
        self._rows += np.bincount(decided.choices, minlength=len(self._rows))
        self._expected += float(decided.expected_cost.sum())
        if self._formulas and self._stored:
            limited = [self._formulas.decisions.index(limit.decision) for limit in self._stored]
            usages = self._formulas.usages(decided.table)
            self._used += (usages * (decided.choices[:, None] == limited)).sum(axis=0)

    def lines(self) -> Iterator[str]:
        rows = int(self._rows.sum())
        parts = [
            f"{str(name)!r} for {count(own)} ({percent(own / rows)})"
            for name, own in zip(self._decisions, self._rows.tolist(), strict=True)
            if own
        ]
        yield f"Decided {count(rows)} rows{': ' if parts else ''}{', '.join(parts)}."
        yield f"Expected cost: {money(self._expected, self._currency)} in all."
        for limit, used in zip(self._stored, self._used, strict=True):
            yield (
                f"The limit of {limit} was not enforced. Its price, {money(limit.price or 0)}, "
                f"meets it on average only; these rows use {money(used)} in all."
            )
