"""Limits as checked arrays, and the arithmetic of their prices."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

Prices = Sequence[np.ndarray]  # for each constraint, one for each of its groups


@dataclasses.dataclass(frozen=True)
class Constraint:
    """In each group, the rows that get `decision` may use `capacity` in all.

    Attributes:
        name: What messages call it.
        usage: Of each row; never negative.
        groups: Each row's index into `capacity`.
        keys: What the groups are called; None for one limit on all the rows.
    """

    name: str
    decision: int
    usage: np.ndarray
    groups: np.ndarray
    capacity: np.ndarray
    keys: pd.Index | None = None

    def used(self, choices: np.ndarray) -> np.ndarray:
        return self.totals(choices == self.decision)

    def totals(self, weights: np.ndarray | float = 1) -> np.ndarray:
        """The usage in each group, each row counting so many times."""
        return np.bincount(self.groups, self.usage * weights, len(self.capacity))

    def take(self, rows: np.ndarray) -> Self:
        return dataclasses.replace(self, usage=self.usage[rows], groups=self.groups[rows])

    def times(self, usage: np.ndarray | float = 1, capacity: np.ndarray | float = 1) -> Self:
        return dataclasses.replace(
            self, usage=self.usage * usage, capacity=self.capacity * capacity
        )

    def queue(self, rows: np.ndarray, merit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`rows` by group, the best first; and the usage in its group up to and including each."""
        rows = rows[np.argsort(-merit, kind="stable")]
        if len(self.capacity) == 1:
            return rows, np.cumsum(self.usage[rows])
        rows = rows[np.argsort(self.groups[rows], kind="stable")]
        return rows, pd.Series(self.usage[rows]).groupby(self.groups[rows]).cumsum().to_numpy()


def surcharges(
    constraints: Sequence[Constraint], prices: Prices, shape: Sequence[int]
) -> np.ndarray:
    """What the prices add to each row's cost of each decision, `(N, D)`."""
    added = np.zeros(shape, order="F")
    for each, price in zip(constraints, prices, strict=True):
        added[:, each.decision] += price[each.groups] * each.usage
    return added


def lower_bound(costs: np.ndarray, constraints: Sequence[Constraint], prices: Prices) -> float:
    """No plan within the limits costs less. That holds for any prices of 0 or more."""
    priced = costs + surcharges(constraints, prices, costs.shape)
    refund = sum(price @ each.capacity for each, price in zip(constraints, prices, strict=True))
    return float(priced.min(axis=1).sum() - refund)


def in_whole_rows(capacity: np.ndarray) -> np.ndarray:
    """Fractions of a row are carried from group to group, so that none is lost."""
    return np.diff(np.floor(np.cumsum(capacity) + 1e-7), prepend=0)


def is_feasible(choices: np.ndarray, constraints: Sequence[Constraint]) -> bool:
    return all((each.used(choices) <= each.capacity).all() for each in constraints)


def cost_of(choices: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return costs[np.arange(len(choices)), choices]


def best_of_others(costs: np.ndarray, decision: np.ndarray | int) -> np.ndarray:
    """Each row's least cost without that decision, which may differ by row."""
    least = np.full(len(costs), np.inf)
    for other, column in enumerate(costs.T):
        np.minimum(least, column, out=least, where=np.not_equal(decision, other))
    return least
