"""From columns to the network's input: one position for each number or category.

A number's position is its place along its bin edges, so that 2.5 is halfway through the third bin.
A category's is its index. The network expands them to a piecewise-linear code (Gorishniy et al.
2022) and a one-hot code.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from keras_costsens.tables.cells.spelling import Categories
from keras_costsens.tables.typed import Column, TypedTable

MISSING, UNSEEN = -1, -2


@dataclasses.dataclass(frozen=True)
class Feature:
    """One column, or one cycle of a date.

    Attributes:
        column: Its name.
        edges: Of the bins, for a number or a date.
        levels: The commonest values, for a category.
        cycle: The date is taken modulo this many days.
        means: Of each unit of the code, over the training rows that have a value.
        missing_share: Of the training rows. Where it is not 0, one more unit flags them.
    """

    column: str
    edges: Sequence[float] = ()
    levels: Sequence[str] = ()
    cycle: float = 0
    means: Sequence[float] = ()
    missing_share: float = 0

    @functools.cached_property
    def _bins(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and the width of each."""
        return np.array(self.edges[:-1]), np.diff(self.edges)

    @functools.cached_property
    def _places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    def place(self, values: Any, xp: Any = np) -> Any:
        """Positions of float64 numbers; `xp` is NumPy, or `keras.ops` in an exported model."""
        if self.cycle:
            values = values % self.cycle
        starts, widths = self._bins
        bins = xp.maximum(xp.searchsorted(starts, values) - 1, 0)
        part = (values - xp.take(starts, bins)) / xp.take(widths, bins)
        positions = xp.add(bins, xp.minimum(xp.maximum(part, 0), 1))
        return xp.where(xp.isnan(values), MISSING, positions)

    def positions(self, table: TypedTable) -> np.ndarray:
        values = table[self.column]
        if isinstance(values, Categories):
            return values.lookup(
                [self._places.get(text, UNSEEN) for text in values.levels], MISSING
            )
        with np.errstate(over="ignore", invalid="ignore"):
            return self.place(values)


@dataclasses.dataclass(frozen=True)
class Encoding:
    """The columns that a model reads, and the features that it makes of them."""

    columns: Sequence[Column]
    features: Sequence[Feature]

    def positions(self, table: TypedTable) -> np.ndarray:
        """The network's input, `(N, len(features))`."""
        matrix = np.empty((len(table), len(self.features)), np.float32)
        for index, feature in enumerate(self.features):
            matrix[:, index] = feature.positions(table)
        return matrix

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Self:
        columns = [Column(**column) for column in plain["columns"]]
        return cls(columns, [Feature(**feature) for feature in plain["features"]])
