"""Warnings about a table and its costs, for mistakes that would make good figures worthless."""

import re

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from keras_costsens.decisions import regrets
from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.spelling import Categories
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.labelled import LabelledTable

_GIVEAWAY_AUC = 0.98
_SAMPLE = 20_000
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|row|no|nr)\.?$|^id[\W_])|[a-z]I[Dd]$")


def diagnose(table: LabelledTable) -> list[str]:
    found, labels = [*table.warnings, *_odd_costs(table.formulas, table.costs)], table.labels
    order = np.random.default_rng(0).permutation(len(labels))
    # As many of each class, so that a rare one is not lost from the sample.
    share = _SAMPLE // len(table.formulas.classes)
    rows = np.concatenate([order[labels[order] == label][:share] for label in np.unique(labels)])
    for column in table.features.columns:
        values = table.features[column.name]
        if column.kind != "date" and _is_identifier(column.name, values):
            # Words that do not repeat are left out unasked; numbers are not.
            is_text = column.kind == "category"
            found.append(
                f"Column {column.name!r} looks like an identifier: nearly every row has its own "
                f"value{', so it teaches nothing' if is_text else '. Leave it out with --ignore'}."
            )
        auc = _auc_alone(values[rows], labels[rows])
        if auc >= _GIVEAWAY_AUC:
            found.append(
                f"Column {column.name!r} gives the label away (AUC {auc:.3f} on its own). If it is "
                "known only after the outcome, it is a leak: leave it out with --ignore."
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
    return bool(dense or rising or one_length or _ID_NAME.search(name))


def _auc_alone(values: np.ndarray | Categories, labels: np.ndarray) -> float:
    """How well a small tree on this column ranks unseen rows; the mean over the classes."""
    seen = np.arange(len(labels)) % 2 == 0
    if isinstance(values, Categories):
        cells = values.codes
    else:
        ranks = pd.Series(values).rank(method="dense").fillna(0).to_numpy()[:, None]
        tree = DecisionTreeClassifier(max_leaf_nodes=16 + 2 * labels.max(), random_state=0)
        cells = tree.fit(ranks[seen], labels[seen]).apply(ranks)
    cells = np.unique(cells, return_inverse=True)[1]
    counts = np.full((cells.max() + 1, labels.max() + 1), 0.1)
    np.add.at(counts, (cells[seen], labels[seen]), 1)
    shares = (counts / counts.sum(axis=1, keepdims=True))[cells[~seen]]
    judged = np.intersect1d(labels[seen], labels[~seen])  # a tiny class may be on one side only
    return float(np.mean([_auc(labels[~seen] == k, shares[:, k]) for k in judged]))


def _auc(hits: np.ndarray, scores: np.ndarray) -> float:
    """From the ranks. `roc_auc_score` spends most of a wide table's time on its checks."""
    ranks, count = stats.rankdata(scores), np.count_nonzero(hits)
    return (ranks[hits].mean() - (count + 1) / 2) / max(len(hits) - count, 1)


def _odd_costs(table: CostTable, costs: np.ndarray) -> list[str]:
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
