"""Rows and costs by decision: against the true class, and against today's policy."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens.core.auc import auc
from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.resampling import Saving

_MOST_CELLS = 10_000  # beyond it, only those that have rows are listed


@dataclasses.dataclass(frozen=True)
class Cell:
    """The rows of one true class that got one decision."""

    decision: str
    class_: str
    rows: int
    cost: float


@dataclasses.dataclass(frozen=True)
class ClassRates:
    """Those of one class, against all the others. A rate that has no rows is NaN.

    Attributes:
        recall: The share of its rows that get the right decision for it.
        precision: Its share among the rows that get that decision.
        missed: The share of its rows that get the right decision for another class.
    """

    class_: str
    rows: int
    recall: float
    precision: float
    missed: float
    auc: float


@dataclasses.dataclass(frozen=True)
class Rate:
    decision: str
    rows: int
    share: float


@dataclasses.dataclass(frozen=True)
class Change:
    """The rows that get `decision`, where today's policy has `policy`."""

    policy: str
    decision: str
    rows: int
    saved: float


@dataclasses.dataclass(frozen=True)
class Policy(Saving):
    """Today's decisions or another model's, and what changing them saves."""

    decision_rates: Sequence[Rate]
    changes: Sequence[Change]


class CrossTable:
    """For each pair of a decision and something else: its rows, their weight, and an amount."""

    def __init__(self, decisions: int, others: int) -> None:
        self.rows = np.zeros((decisions, others), int)
        self.weights = np.zeros((decisions, others))
        self.amounts = np.zeros((decisions, others))

    def add(
        self, choices: np.ndarray, others: np.ndarray, weights: np.ndarray, amounts: np.ndarray
    ) -> None:
        cells = (choices * self.rows.shape[1] + others).ravel()
        np.add.at(self.rows.ravel(), cells, (weights.ravel() > 0).astype(int))
        np.add.at(self.weights.ravel(), cells, weights.ravel())
        np.add.at(self.amounts.ravel(), cells, amounts.ravel())


def rates_of(table: CrossTable, decisions: Sequence[str]) -> list[Rate]:
    shares = table.weights.sum(axis=1) / table.weights.sum()
    return list(map(Rate, decisions, table.rows.sum(axis=1).tolist(), shares.tolist()))


def breakdown_of(table: CrossTable, decisions: Sequence[str], classes: Sequence[str]) -> list[Cell]:
    listed = table.rows >= (1 if table.rows.size > _MOST_CELLS else 0)
    return [
        Cell(decisions[i], classes[j], int(table.rows[i, j]), float(table.amounts[i, j]))
        for i, j in np.argwhere(listed)
    ]


def class_rates_of(table: CrossTable, rows: JudgedRows) -> list[ClassRates]:
    right, missing = rows.right_and_missing
    caught, missed = (np.sum(cells * table.weights, axis=0) for cells in (right, missing))
    sizes, decided = table.weights.sum(axis=0), table.weights.sum(axis=1) @ right
    with np.errstate(invalid="ignore"):
        columns = table.rows.sum(axis=0), caught / sizes, caught / decided, missed / sizes
    return list(map(ClassRates, rows.classes, *(each.tolist() for each in columns), _aucs(rows)))


def _aucs(rows: JudgedRows) -> list[float]:
    """For each class. Several labels are averaged: pooled, their base rates alone would rank."""
    labels, weights = (each.reshape(len(rows), -1).T for each in (rows.labels, rows.weights))
    scores = rows.probabilities.reshape(len(rows), len(labels), -1).swapaxes(0, 1)
    found: list[list[float]] = [[] for _ in rows.classes]
    for own, own_scores, own_weights in zip(labels, scores, weights, strict=True):
        present = np.unique(own[own_weights > 0])
        for each in present if len(present) > 1 else ():
            found[each].append(auc(own_scores[:, each], own == each, own_weights))
    return [float(np.mean(each or np.nan)) for each in found]


def policy_of(table: CrossTable, decisions: Sequence[str], saving: Saving) -> Policy:
    """`table` has today's decisions against the new ones, with what the change saves."""
    changes = [
        Change(decisions[i], decisions[j], int(table.rows[i, j]), float(table.amounts[i, j]))
        for i, j in np.argwhere(table.rows)
        if i != j
    ]
    changes.sort(key=lambda change: -abs(change.saved))
    return Policy(**vars(saving), decision_rates=rates_of(table, decisions), changes=changes)
