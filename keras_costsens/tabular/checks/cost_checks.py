"""Costs under which a figure would mean nothing."""

from collections.abc import Sequence

import numpy as np

from keras_costsens.core.decisions import regrets
from keras_costsens.tabular.checks.single_columns import by_one_value, by_ranking
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.formula_costs import Costs
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.negative_costs import refuse_negative_mistakes


def check_costs(table: LabelledRows, trusted: Sequence[str] = ()) -> None:
    """Raise for such costs. The columns that are `trusted` add to those of the table."""
    _refuse_leaks(table, [*table.problem.trust, *trusted])
    refuse_negative_mistakes(table.problem, table.real_costs, table.cells.rows)
    if table.problem.has_costs and not (table.costs.limits or table.problem.limits):
        _refuse_settled_decisions(table)


def _refuse_leaks(table: LabelledRows, trusted: Sequence[str]) -> None:
    cells, labels, classes = table.cells, table.labels, table.costs.classes

    def leak_in(values: np.ndarray) -> str | None:
        sign = by_ranking(values, labels)
        return by_one_value(values, labels, classes) or (sign.text if sign else None)

    columns = [each.name for each in table.costs.columns if not names.is_among(each.name, trusted)]
    evidence = {name: text for name in columns if (text := leak_in(cells[name]))}
    reasons = [f"{name!r} ({text})" for name, text in evidence.items()]
    leaks = list(evidence)
    # Several columns may tell what none does alone, as in "amount - repaid".
    for formula in {each.text: each for each in table.costs.formulas}.values():
        is_unchecked = len(formula.columns) > 1 and set(formula.columns) <= set(columns)
        if not leaks and is_unchecked and (text := leak_in(formula.values(cells, "The cost"))):
            reasons, leaks = [f"{formula.text!r} ({text})"], formula.columns
    if leaks:
        raise _leaking_costs(reasons, leaks)


def _leaking_costs(reasons: Sequence[str], columns: Sequence[str]) -> ValueError:
    outcome = f"`outcome={list(columns)}`" if len(columns) == 1 else "that column in `outcome`"
    return ValueError(
        f"The costs give the label away, through {', '.join(reasons)}. The decisions would see "
        "the answer, with or without `ignore`. If an amount is known only after the outcome, fit "
        f"with {outcome}, which learns what to expect "
        f"of it. If all is known beforehand, give `trust={list(columns)}`"
    )


def _refuse_settled_decisions(table: LabelledRows) -> None:
    is_always_cheapest = (
        (regrets(table.real_costs) == 0).all(axis=-1).reshape(-1, table.real_costs.shape[-2])
    )
    if not is_always_cheapest.any(axis=1).all():
        return
    for_all_rows = np.array(table.costs.decisions)[is_always_cheapest.all(axis=0)].tolist()
    decision = repr(for_all_rows[0]) if for_all_rows else "one decision"
    raise ValueError(
        f"Under these costs {decision} is the cheapest in every row, whatever the class, so a "
        "model has nothing to decide. Check the formulas and their signs; a cell that is not "
        "given costs 0. If there is room for only some such decisions, give `limits`."
    )


def odd_costs(table: Costs, costs: np.ndarray) -> list[str]:
    regret, found = regrets(costs).reshape(-1, *costs.shape[-2:]), []
    is_stated = table.values is None  # an array has a number in every cell
    if set(table.classes) <= set(table.decisions):
        for index, name in enumerate(table.classes):
            share = np.mean(regret[:, table.decisions.index(name), index] > 0)
            if share > 0.5:
                found.append(
                    f"When the truth is {name!r}, a wrong decision is cheaper than the right one "
                    f"in {share:.0%} of the rows. Check the cost formulas and their signs."
                )
        pairs = ((d, truth) for d in table.decisions for truth in table.classes if d != truth)
        free = [f"{d} for {truth}" for d, truth in pairs if (d, truth) not in table.cells]
        if free and is_stated:
            found.append(f"No cost was given for deciding {names.listing(free)}, so it is 0.")
    elif is_stated:
        for name in table.classes:
            free = [decision for decision in table.decisions if (decision, name) not in table.cells]
            if len(free) > 1:
                found.append(
                    f"For {name!r}, no cost was given for {names.listing(free)}: all are 0."
                )
    for name, share in zip(table.decisions, (regret == 0).all(axis=2).mean(axis=0), strict=True):
        if share > 0.5 and not found:
            found.append(
                f"In {share:.0%} of the rows no decision is cheaper than {name!r}, even where it "
                "is the wrong one, so a model has little to decide. Check the cost formulas."
            )
    return found
