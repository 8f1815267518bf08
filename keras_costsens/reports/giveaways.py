"""Warnings about columns that seem to be known only after the outcome."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.spelling import Categories
from keras_costsens.tables.labelled import LabelledTable

_GIVEAWAY_AUC = 0.98
_SAMPLE = 20_000
_ALL, _NEARLY_ALL, _MOST, _RARE = 0.995, 0.95, 0.8, 0.3  # shares of rows
_FEWEST_ROWS = 30


def feature_giveaways(table: LabelledTable) -> list[str]:
    priced, rows = {column.name for column in table.formulas.columns}, _sample(table)
    evidence = {n: _by_ranking(table, n, rows) for n in table.feature_names if n not in priced}
    found = [
        f"Column {name!r} gives the label away ({text}). If it is known only after the "
        "outcome, it is a leak: leave it out with --ignore."
        for name, text in evidence.items()
        if text
    ]
    others = [name for name, text in evidence.items() if not text]
    return [*found, *_flags_of_the_outcome(table, others), *_later_dates(table)]


def cost_giveaways(table: LabelledTable) -> list[str]:
    rows = _sample(table)
    return [
        f"Column {column.name!r} gives the label away ({evidence}), and the costs use it. If it "
        "is known only after the outcome, the decisions see the answer, with or without --ignore: "
        "fit with it in --outcome."
        for column in table.formulas.columns
        if (evidence := _by_one_value(table, column.name) or _by_ranking(table, column.name, rows))
    ]


def too_good(share_of_possible: float, columns: Sequence[str], features: Sequence[str]) -> str:
    text = (
        f"The result is nearly perfect: it saves {share_of_possible:.1%} of what knowing every "
        "label would."
    )
    if not columns:
        return f"{text} Check that nothing behind it is known only after the outcome."
    text += f" It rests on {names.listing(columns)}."
    stems = {_stem(name) for name in columns} - {None}
    if kin := [name for name in features if name not in columns and _stem(name) in stems]:
        text += f" Check {names.listing(kin)} too, for their names."
    return (
        f"{text} Any that is known only after the outcome is a leak: fit again with it in --ignore."
    )


def _stem(name: str) -> str | None:
    """The first two words of a longer name."""
    words = re.split(r"[\W_]+", name.lower())
    return " ".join(words[:2]) if len(words) > 2 else None


def mean_auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """Over the classes that occur. `roc_auc_score` spends a wide table's time on its checks."""
    aucs = []
    for label in np.unique(labels):
        hits = labels == label
        ranks, count = stats.rankdata(scores[:, label]), np.count_nonzero(hits)
        aucs.append((ranks[hits].mean() - (count + 1) / 2) / max(len(hits) - count, 1))
    return float(np.mean(aucs))


def _sample(table: LabelledTable) -> np.ndarray:
    """As many rows of each class, so that a rare one is not lost."""
    labels, share = table.labels, _SAMPLE // len(table.formulas.classes)
    order = np.random.default_rng(0).permutation(len(labels))
    return np.concatenate([order[labels[order] == label][:share] for label in np.unique(labels)])


def _by_ranking(table: LabelledTable, name: str, rows: np.ndarray) -> str | None:
    auc = _auc_alone(table.cells[name][rows], table.labels[rows])
    return f"AUC {auc:.3f} on its own" if auc >= _GIVEAWAY_AUC else None


def _auc_alone(values: np.ndarray | Categories, labels: np.ndarray) -> float:
    """How well a small tree on this column ranks unseen rows."""
    seen = np.arange(len(labels)) % 2 == 0
    judged = ~seen & np.isin(labels, labels[seen])  # a tiny class may be on one side only
    if not judged.any():
        return 0.5
    if isinstance(values, Categories):
        cells = values.codes
    else:
        ranks = pd.Series(values).rank(method="dense").fillna(0).to_numpy()[:, None]
        tree = DecisionTreeClassifier(max_leaf_nodes=16 + 2 * labels.max(), random_state=0)
        cells = tree.fit(ranks[seen], labels[seen]).apply(ranks)
    cells = np.unique(cells, return_inverse=True)[1]
    counts = np.full((cells.max() + 1, labels.max() + 1), 0.1)
    np.add.at(counts, (cells[seen], labels[seen]), 1)
    return mean_auc(labels[judged], (counts / counts.sum(axis=1, keepdims=True))[cells[judged]])


def _by_one_value(table: LabelledTable, column: str) -> str | None:
    """As a claim is 0 wherever there was none, even if many others are 0 too."""
    values, labels = table.cells[column], table.labels
    for label, name in enumerate(table.formulas.classes):
        own, others = values[labels == label], values[labels != label]
        if min(len(own), len(others)) < _FEWEST_ROWS:
            continue
        usual = np.median(own)
        if np.mean(own == usual) >= _ALL and np.mean(others == usual) <= _MOST:
            return f"it is {usual:g} in {np.mean(own == usual):.0%} of the rows of class {name!r}"
    return None


def _flags_of_the_outcome(table: LabelledTable, columns: Sequence[str]) -> list[str]:
    """Such as the date of a settlement, which only loans that went bad have."""
    rare = np.bincount(table.labels) <= _RARE * len(table)
    flags = []
    for name in columns:
        values = table.cells[name]
        if not isinstance(values, Categories):
            marked = ~np.isnan(values)
        elif len(values.levels) == 2 and values.codes.min() >= 0:
            marked = values.codes == values.counts().argmin()
        else:
            marked = values.codes >= 0
        counts = np.bincount(table.labels[marked], minlength=len(rare))
        if counts[rare].max(initial=0) >= max(_NEARLY_ALL * counts.sum(), _FEWEST_ROWS):
            flags.append(name)
    if not flags:
        return []
    return [
        f"Nearly all the rows that are filled in or marked in {names.listing(flags, 'or')} are of "
        "one class. If that follows the outcome, it is a leak: leave it out with --ignore."
    ]


def _later_dates(table: LabelledTable) -> list[str]:
    if not table.has_dates:
        return []
    later = []
    for column in table.features.columns:
        if column.kind == "date":
            days = np.floor(table.cells[column.name])
            if 2 * np.count_nonzero(days > table.times) > np.count_nonzero(~np.isnan(days)):
                later.append(column.name)
    if not later:
        return []
    return [
        f"The dates in {names.listing(later)} are mostly later than {table.roles.time!r}. Unless "
        "they are fixed in advance, they are leaks: leave them out with --ignore."
    ]
