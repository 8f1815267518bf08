"""Costs that give the label away, as a gift does that is 0 wherever nobody gave.

Deciding by such costs is deciding with the answer in hand, and the savings are not real.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from keras_costsens.core.auc import auc
from keras_costsens.core.decisions import regrets

# The rows that a class needs for a sign; and the other rows that need another decision.
_FEWEST_ROWS, _FEWEST_DECISIONS = 10, 30
_MOST_VALUES, _MOST_CELLS, _MOST_LABELS = 2_000_000, 100, 100
# Shares of rows: a mark is on all of one class, and on at most the second share of the others.
_ALL, _MOST, _HARDLY_ANY = 0.995, 0.8, 0.05
_CHANCE = 1e-6  # of such a mark by luck
_VALUES_OF_AN_AMOUNT = 10  # a tariff has fewer
_TELLING_AUC, _ORDINARY_AUC = 0.98, 0.9  # of a cost alone, where the model's stays below the second

_REMEDY = (
    "If an amount in them is known only afterwards, decide by an estimate of it: "
    "`CostSensitiveClassifier.fit(X, y, formulas, outcome=COLUMN)` learns one, and its mean among "
    "the rows that have one will do. `kc.report(..., decisions=)` then judges on the real amounts. "
    "If the costs are known in time, pass trust_costs=True."
)


def refuse_leaking_costs(
    labels: np.ndarray,
    costs: np.ndarray,
    probabilities: np.ndarray | None = None,
    classes: Sequence[Any] | None = None,
) -> None:
    """Raise if the costs `(N, D, K)` to decide by show `labels`, which are indices or -1 for none.

    A cost may rightly rank the labels very well, if it rests on a feature. So that counts only
    where there are `probabilities`, and they do far worse. `classes` are for the message.
    """
    for rows in _samples(labels, costs):
        regret = regrets(costs[rows].astype(np.float64))
        found = _marked_class(labels[rows], regret)
        if found is None and probabilities is not None:
            found = _ranked_class(labels[rows], regret, probabilities[rows])
        if found is not None:
            label, evidence = found
            name = label if classes is None else classes[label]
            raise ValueError(
                f"`costs` give away which rows are of class {name!r}: {evidence}. {_REMEDY}"
            )


def refuse_leaked_decisions(labels: np.ndarray, decisions: np.ndarray, costs: np.ndarray) -> None:
    """Real amounts may judge decisions. Raise only if the decisions seem to have seen them."""
    for rows in _samples(labels, costs):
        found = _marked_class(labels[rows], regrets(costs[rows]))
        if found is None:
            continue
        label, evidence = found
        all_rows = (slice(None), *rows[1:])
        is_own = labels[all_rows] == label
        is_other = ~is_own & (labels[all_rows] >= 0)
        own, others = decisions[all_rows][is_own], decisions[all_rows][is_other]
        if (own == own[0]).all() and np.count_nonzero(others != own[0]) >= _FEWEST_DECISIONS:
            raise ValueError(
                f"`costs` give away which rows are of class {label}: {evidence}. The decisions "
                f"never err on those rows, so they seem to have been made by these costs. {_REMEDY}"
            )


def _samples(labels: np.ndarray, costs: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """The index of the rows to look at: one, or for labels `(N, L)` one for each column."""
    if labels.ndim not in (1, 2) or costs.ndim != labels.ndim + 2:
        return
    order = np.random.default_rng(0).permutation(len(labels))
    cells = max(costs.shape[-2] * costs.shape[-1], _MOST_CELLS)
    for column in itertools.islice(np.ndindex(labels.shape[1:]), _MOST_LABELS):
        shuffled = labels[(order, *column)]
        classes = np.unique(shuffled[shuffled >= 0])
        if len(classes) > 1:
            # As many rows of each class, so that a rare one is not lost.
            each = max(_MOST_VALUES // cells // len(classes), _FEWEST_ROWS)
            yield np.concatenate([order[shuffled == label][:each] for label in classes]), *column


def _large_classes(labels: np.ndarray) -> list[int]:
    classes, counts = np.unique(labels, return_counts=True)
    return classes[np.minimum(counts, len(labels) - counts) >= _FEWEST_ROWS].tolist()


def _varying_cells(regret: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their values `(cells, N)`, and their classes. Of a large matrix, some cells will do."""
    cells = regret.reshape(len(regret), -1)
    varying = np.flatnonzero(np.ptp(cells, axis=0))
    chosen = varying[:: len(varying) // _MOST_CELLS + 1]
    return cells[:, chosen].T, chosen % regret.shape[-1]


def _marked_class(labels: np.ndarray, regret: np.ndarray) -> tuple[int, str] | None:
    """A class whose rows all have something in their costs that many other rows have not."""
    cells, cell_classes = _varying_cells(regret)
    always_cheapest = (regret == 0).all(axis=-1).T
    for label in _large_classes(labels):
        own = labels == label
        for decision, marked in enumerate(always_cheapest):
            if _marks(marked, own):
                return label, (
                    f"decision {decision} is the cheapest whatever the class in all of them, and "
                    f"in {marked[~own].mean():.0%} of the others"
                )
        # An amount that comes with one class is filled in alike wherever the class is another.
        for values in cells[cell_classes != label]:
            marked = np.isclose(values, np.median(values[own]), rtol=1e-6, atol=0)
            # One of a few tariffs may rightly go with a class, unless it goes with no other.
            if _marks(marked, own) and (
                marked[~own].mean() <= _HARDLY_ANY
                or len(np.unique(values[~marked])) >= _VALUES_OF_AN_AMOUNT
            ):
                return label, (
                    f"a cost of another class has the same value in all of them, and in "
                    f"{marked[~own].mean():.0%} of the others"
                )
    return None


def _marks(marked: np.ndarray, own: np.ndarray) -> bool:
    elsewhere = float(marked[~own].mean())
    # Both bound the chance that the unmarked rows all fall outside the class by luck.
    chance = min(elsewhere ** own.sum(), (~own).mean() ** (~marked).sum())
    return bool(marked[own].mean() >= _ALL and elsewhere <= _MOST and chance < _CHANCE)


def _ranked_class(
    labels: np.ndarray, regret: np.ndarray, probabilities: np.ndarray
) -> tuple[int, str] | None:
    cells, _ = _varying_cells(regret)
    for label in _large_classes(labels):
        own = labels == label
        by_model = auc(probabilities[:, label], own)
        if by_model >= _ORDINARY_AUC:
            continue
        by_costs = 0.5 + max((abs(auc(values, own) - 0.5) for values in cells), default=0)
        if by_costs >= _TELLING_AUC:
            return label, (
                f"one cost alone ranks them with an AUC of {by_costs:.3f}, where the "
                f"model reaches {by_model:.3f}"
            )
    return None
