"""Keeping the rows of one call within a model's limits, though they may be part of a table."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from keras_costsens.limits.constraints import Constraint, is_feasible
from keras_costsens.limits.solver import solve
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.reader import ColumnReader
from keras_costsens.tabular.model.deciding.pipeline import Decided
from keras_costsens.tabular.problem.costs import Costs
from keras_costsens.tabular.problem.limits import (
    Portions,
    StatedLimit,
    constraints_on,
    group_columns,
)


def within_limits(decided: Decided, stored: Costs | None, frame: pd.DataFrame) -> Decided:
    """The decisions by price, with the least gainful ones taken back where they exceed a limit.

    Under other costs than the `stored` ones, the limits on decisions of the same name still hold.
    """
    if stored is None or not stored.limits or not len(frame):
        return decided
    decisions = [str(name) for name in decided.pricing.decisions]
    header = list(frame)
    limits = [each.without_price() for each in stored.limits if each.decision in decisions]
    ungrouped = [each for each in limits if each.per and not names.lookup(each.per, header)]
    limits = [_for_any_groups(each) if each in ungrouped else each for each in limits]
    formulas = stored.with_limits(
        limits, [column.name for column in stored.columns], stored.numbers
    )
    constraints = _constraints(formulas, decisions, frame)
    if is_feasible(decided.choices, constraints):
        return decided
    if ungrouped:
        raise ValueError(
            f"These rows may exceed the limit of {ungrouped[0]}, but have no column "
            f"{ungrouped[0].per!r}. Add it, or decide by the prices alone with "
            "`kc.load(folder).decide(frame, by_price=True)`."
        )
    surcharges = decided.pricing.surcharges(decided.table)
    expected = decided.expected if surcharges is None else decided.expected + surcharges
    plan = solve(expected, constraints, decided.choices.copy())
    if surcharges is None:
        return dataclasses.replace(decided, choices=plan.choices)
    triples = zip(decided.pricing.prices, plan.prices, constraints, strict=True)
    prices = [own + more[limit.groups] for own, more, limit in triples]
    pricing = dataclasses.replace(decided.pricing, prices=prices)
    return dataclasses.replace(decided, choices=plan.choices, pricing=pricing)


def _constraints(
    formulas: Costs, decisions: Sequence[str], frame: pd.DataFrame
) -> list[Constraint]:
    used = {name for formula in formulas.usage_formulas for name in formula.columns}
    cells = ColumnReader().read(frame, [each for each in formulas.columns if each.name in used])
    keys = ColumnReader().learn_keys(frame[group_columns(formulas.limits, list(frame))])
    portions = Portions.of_whole(formulas.limits, keys, np.ones(len(frame)))
    limits = [_for_few_rows(limit, portions) for limit in formulas.limits]
    portions = Portions.of_whole(limits, keys, portions.weights)
    return constraints_on(limits, decisions, formulas.usages(cells), portions)


def _for_any_groups(limit: StatedLimit) -> StatedLimit:
    """A limit on all the rows together, under which no group can exceed its own."""
    at_most = math.ceil(limit.at_most) if limit.is_share else limit.at_most
    return dataclasses.replace(limit, at_most=at_most, is_share=False, per=None)


def _for_few_rows(limit: StatedLimit, rows: Portions) -> StatedLimit:
    """A share that comes to no row in any group allows one, or a short call could never get it."""
    largest = np.bincount(rows.groups(limit.per)[0]).max()
    if limit.is_share and 0 < limit.at_most * largest < 1:
        return dataclasses.replace(limit, at_most=1, is_share=False, per=None)
    return limit
