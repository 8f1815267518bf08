"""Warnings about a table and its costs, for mistakes that would make good figures worthless."""

import numpy as np

from keras_costsens.decisions import regrets
from keras_costsens.reports.giveaways import cost_giveaways, feature_giveaways
from keras_costsens.reports.independence import ID_NAME
from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.spelling import Categories
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.labelled import LabelledTable


def diagnose(table: LabelledTable) -> list[str]:
    costs = odd_costs(table.formulas, table.typical_costs)
    return [*costs, *cost_giveaways(table), *feature_giveaways(table), *_identifiers(table)]


def _identifiers(table: LabelledTable) -> list[str]:
    found = []
    for column in table.features.columns:
        if column.kind != "date" and _is_identifier(column.name, table.cells[column.name]):
            # Words that do not repeat are left out unasked; numbers are not.
            is_text = column.kind == "category"
            found.append(
                f"Column {column.name!r} looks like an identifier: nearly every row has its own "
                f"value{', so it teaches nothing' if is_text else '. Leave it out with --ignore'}."
            )
    return found


def _is_identifier(name: str, values: np.ndarray | Categories) -> bool:
    if isinstance(values, Categories):
        present = values.codes[values.codes >= 0]
    else:
        present = values[~np.isnan(values)]
    if len(present) < 20 or len(np.unique(present)) < 0.95 * len(present):
        return False
    if isinstance(values, Categories):
        return True
    if (present != np.floor(present)).any():
        return False
    # Amounts of money can be whole and distinct too; they are not dense, sorted or of one length.
    dense, rising = np.ptp(present) < 2 * len(present), (np.diff(present) > 0).all()
    one_length = present.min() >= 1e6 and len(np.unique(np.floor(np.log10(present)))) == 1
    return bool(dense or rising or one_length or ID_NAME.search(name))


def odd_costs(table: CostTable, costs: np.ndarray) -> list[str]:
    regret, found = regrets(costs), []
    if set(table.classes) <= set(table.decisions):
        for index, name in enumerate(table.classes):
            share = np.mean(regret[:, table.decisions.index(name), index] > 0)
            if share > 0.5:
                found.append(
                    f"When the truth is {name!r}, a wrong decision is cheaper than the right one "
                    f"in {share:.0%} of the rows. Check the cost formulas and their signs."
                )
        pairs = ((d, truth) for d in table.decisions for truth in table.classes if d != truth)
        if free := [f"{d} for {truth}" for d, truth in pairs if (d, truth) not in table.cells]:
            found.append(f"No cost was given for deciding {names.listing(free)}, so it is 0.")
    else:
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
