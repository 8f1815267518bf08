"""Limits on rates with their prices, as a model stores them and a decision follows them."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np


@dataclasses.dataclass(frozen=True)
class RateLimit:
    """Of the rows in the cells of `base`, at most a share may be in those of `events`.

    Attributes:
        name: What messages call it.
        rows: What they call the rows of its base.
        confidence: None for a limit that holds on average.
        events, base: `(D, K)`, with 1 for each pair of a decision and a class that counts.
    """

    name: str
    rows: str
    at_most: float
    confidence: float | None
    events: list[list[int]]
    base: list[list[int]]

    @classmethod
    def of(
        cls,
        name: str,
        rows: str,
        at_most: float,
        confidence: float | None,
        events: np.ndarray,
        base: np.ndarray,
    ) -> Self:
        return cls(name, rows, at_most, confidence, (1 * events).tolist(), (1 * base).tolist())

    @functools.cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """`events` and `base`, as arrays."""
        return np.array(self.events, float), np.array(self.base, float)

    @functools.cached_property
    def has_moving_base(self) -> bool:
        """Whether the decisions change which rows the rate is of."""
        return bool(np.ptp(self.cells[1], axis=0).any())

    def with_classes(self, order: Sequence[int]) -> Self:
        events, base = (each[:, order].astype(int).tolist() for each in self.cells)
        return dataclasses.replace(self, events=events, base=base)


@dataclasses.dataclass(frozen=True)
class Price:
    """What is added for an event, and what is taken off for a row of the base, which dilutes it."""

    per_event: float = 0.0
    rebate: float = 0.0


def price_matrix(limits: Sequence[RateLimit], prices: Sequence[Price]) -> np.ndarray:
    """`(D, K)`, to add to the costs."""
    matrix = np.zeros_like(limits[0].cells[0])
    for limit, price in zip(limits, prices, strict=True):
        events, base = limit.cells
        matrix += price.per_event * events - price.rebate * base
    return matrix


@dataclasses.dataclass(frozen=True)
class Guarantees:
    """Some limits, and the prices under which the cheapest decisions keep them all.

    Attributes:
        prices: One for each limit; none for decisions that were made elsewhere.
        without: For each limit, the prices that the others would have by themselves. A report
            finds from them what the limit costs.
    """

    limits: Sequence[RateLimit]
    prices: Sequence[Price] = ()
    without: Sequence[Sequence[Price]] = ()

    @functools.cached_property
    def matrix(self) -> np.ndarray:
        return price_matrix(self.limits, self.prices)

    @functools.cached_property
    def matrices_without(self) -> list[np.ndarray]:
        free = [[Price()] * len(self.limits)] * len(self.limits)
        return [price_matrix(self.limits, prices) for prices in self.without or free]

    def with_classes(self, order: Sequence[int]) -> Self:
        """With the columns in another order."""
        return dataclasses.replace(self, limits=[each.with_classes(order) for each in self.limits])
