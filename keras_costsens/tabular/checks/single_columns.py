"""Signs that one column, on its own, is known only after the outcome. Each gives its evidence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from keras_costsens.core.auc import class_aucs
from keras_costsens.tabular.encoding.text_learning import quick_probabilities, term_matrix
from keras_costsens.tabular.encoding.trial_trees import balanced_sample, held_part
from keras_costsens.tabular.io.cells.spelling import Categories

_TELLING_AUC, _ONE_CLASS_AUC = 0.98, 0.995  # over all the classes, and for one of a few
LATE_DATE_AUC = 0.65  # enough for a date that comes after the event
_SAMPLE = 20_000
_TEXT_SAMPLE = 4000
_ALL, _NEARLY_ALL, _MOST, _RARE = 0.995, 0.95, 0.8, 0.3  # shares of rows
_FEWEST_ROWS = 30  # fewer can show a sign by luck
_FEW_CLASSES = 5  # among more, an easy class is usual
_PERFECT_AUC = 0.998  # for the words of a text
_FEW_LEVELS = 20  # of a column whose categories are tried one by one
_FILLED = "filled in"  # an easy table has telling values, but has them in every class
_EXACT, _COPIED = 0.999, 0.99  # accuracies; the second for a column with one value for each class


class Sign(NamedTuple):
    """Evidence that a column tells a class.

    Attributes:
        label: The class that it tells best.
        is_sure: Whether it settles the label, as no column of a merely easy table does.
        marked: A mask of the rows that it tells, if those are not the whole class.
    """

    text: str
    label: int
    is_sure: bool = False
    marked: np.ndarray | None = None


def by_ranking(
    values: np.ndarray | Categories,
    labels: np.ndarray,
    groups: np.ndarray | None = None,
    least: float = _TELLING_AUC,
) -> Sign | None:
    """It is judged on other `groups` than it is learnt from, so that remembering one is no help."""
    if len(labels) < _FEWEST_ROWS or np.sort(np.bincount(labels))[:-1].sum() < _FEWEST_ROWS / 3:
        return None  # so few rows can be ranked by luck
    rows = balanced_sample(labels, _SAMPLE)
    values, labels, seen = values[rows], labels[rows], ~held_part(rows, groups, 2)
    judged = ~seen & np.isin(labels, labels[seen])  # a tiny class may be on one side only
    if not judged.any():
        return None
    probabilities = _by_tree(values, labels, seen, leaves=16 + 2 * labels.max())[judged]
    classes, counts = np.unique(labels[judged], return_counts=True)
    aucs = class_aucs(labels[judged], probabilities)
    is_large = np.minimum(counts, counts.sum() - counts) >= _FEWEST_ROWS
    best = int((aucs + is_large).argmax())
    if aucs.mean() >= least:
        fitted = _by_tree(values, labels, np.ones(len(rows), bool), leaves=labels.max() + 2)
        kinds = len(np.unique(values.codes if isinstance(values, Categories) else values))
        exact = _COPIED if kinds <= len(classes) else _EXACT
        is_exact = bool(np.mean(fitted.argmax(axis=1) == labels) >= exact)
        return Sign(f"AUC {aucs.mean():.3f} on its own", classes[best], is_exact)
    # Among many classes, an easy one is usual.
    if 2 < len(classes) <= _FEW_CLASSES and is_large[best] and aucs[best] >= _ONE_CLASS_AUC:
        return Sign("it tells one class from the others", classes[best])
    return None


def by_words(cells: Categories, labels: np.ndarray, groups: np.ndarray | None) -> Sign | None:
    """As a note that is written after the outcome. An honest text often reaches an AUC of 0.98."""
    rows = balanced_sample(labels, _TEXT_SAMPLE)
    labels = np.unique(labels[rows], return_inverse=True)[1]
    sizes = np.bincount(labels)
    if not 1 < len(sizes) <= _FEW_CLASSES or (matrix := term_matrix(cells[rows])) is None:
        return None
    counts = np.array([(matrix[labels == label] > 0).sum(axis=0) for label in range(len(sizes))])
    is_common = counts >= np.maximum(_MOST * sizes, _FEWEST_ROWS)[:, None]
    if (is_common & (counts >= _ALL * counts.sum(axis=0))).any():
        return Sign(
            "one word or phrase is in most rows of a class, and in almost no others", 0, True
        )
    if np.sort(sizes)[:-1].sum() < 2 * _FEWEST_ROWS:
        return None
    held = held_part(rows, groups, 2)
    auc = class_aucs(labels[held], quick_probabilities(matrix, labels, held)).mean()
    return Sign(f"AUC {auc:.3f} by its words", 0, True) if auc >= _PERFECT_AUC else None


def _by_tree(
    values: np.ndarray | Categories, labels: np.ndarray, seen: np.ndarray, leaves: int
) -> np.ndarray:
    """Each row's probabilities, by a small tree that learns from this column of the `seen` rows."""
    from sklearn.tree import DecisionTreeClassifier  # large, and `evaluate` may not need it

    if isinstance(values, Categories):
        cells = values.codes
    else:
        ranks = pd.Series(values).rank(method="dense").fillna(0).to_numpy()[:, None]
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
        cells = tree.fit(ranks[seen], labels[seen]).apply(ranks)
    cells = np.unique(cells, return_inverse=True)[1]
    counts = np.full((cells.max() + 1, labels.max() + 1), 0.1)
    np.add.at(counts, (cells[seen], labels[seen]), 1)
    return (counts / counts.sum(axis=1, keepdims=True))[cells]


def by_one_value(values: np.ndarray, labels: np.ndarray, classes: Sequence[str]) -> str | None:
    """As a claim is 0 wherever there was none, even if many others are 0 too."""
    for label, name in enumerate(classes):
        own, others = values[labels == label], values[labels != label]
        if min(len(own), len(others)) < _FEWEST_ROWS:
            continue
        usual = np.median(own)
        if np.mean(own == usual) >= _ALL and np.mean(others == usual) <= _MOST:
            return f"it is {usual:g} in {np.mean(own == usual):.0%} of the rows of class {name!r}"
    return None


def by_marks(
    values: np.ndarray | Categories, labels: np.ndarray, classes: Sequence[str]
) -> Sign | None:
    """As only loans that went bad have a settlement, or recoveries above 0."""
    shares = np.bincount(labels, minlength=len(classes)) / len(labels)
    # The commoner a class is, the purer its marked rows can be by nature.
    purities = np.select([shares <= _RARE, shares <= 2 * _RARE], [_NEARLY_ALL, _ALL], np.inf)
    for text, marked, least in _marks(values, len(classes)):
        counts = np.bincount(labels[marked], minlength=len(classes))
        label = int(counts.argmax())
        purity = counts[label] / max(counts.sum(), 1)
        if counts[label] >= _FEWEST_ROWS and purity >= max(purities[label], least):
            evidence = f"{text} almost only in class {classes[label]!r}"
            return Sign(evidence, label, text == _FILLED, marked)
    return None


def _marks(
    values: np.ndarray | Categories, classes: int
) -> Iterator[tuple[str, np.ndarray, float]]:
    """Ways to mark some rows: the words for it, the rows, and how pure they must be at least."""
    missing = values.codes < 0 if isinstance(values, Categories) else np.isnan(values)
    yield _FILLED, ~missing, _NEARLY_ALL
    yield "missing", missing, _ALL
    if not isinstance(values, Categories):
        yield "not 0", np.abs(values) > 0, _NEARLY_ALL
        present = np.sort(values[~missing])
        # A filler such as -1 that most rows have is also their median.
        if len(present) and np.mean(present == (usual := present[len(present) // 2])) > 0.5:
            yield f"not {usual:g}", ~missing & (values != usual), _ALL
    elif len(values.levels) == 2:
        yield "marked", values.codes == values.counts().argmin(), _NEARLY_ALL
    elif len(values.levels) <= _FEW_LEVELS and classes <= _FEW_CLASSES:
        for code, level in enumerate(values.levels):
            yield repr(level), values.codes == code, _ALL
