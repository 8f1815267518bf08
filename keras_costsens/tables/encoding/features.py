"""From columns to a model's input: one position for each number or category.

A number's position is its place along its bin edges, so that 2.5 is halfway through the third bin.
A category's is its index. The network expands them to a piecewise-linear code (Gorishniy et al.
2022) and a one-hot code; trees split on the positions themselves.
"""

import dataclasses
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from keras_costsens.tables.cells.spelling import Categories
from keras_costsens.tables.typed import Column, TypedTable

MISSING, UNSEEN = -1, -2


@dataclasses.dataclass(frozen=True)
class Feature:
    """One column, one cycle of a date, or one statistic of a column with many categories.

    Attributes:
        column: Its name.
        edges: Of the bins, for a number or a date.
        levels: The commonest values, for a category.
        cycle: The date is taken modulo this many days.
        means: Of each unit of the code, over the training rows that have a value.
        missing_share: Of the training rows. Where it is not 0, one more unit flags them.
        statistic: Which of the numbers in the column's `Tally` this is.
    """

    column: str
    edges: Sequence[float] = ()
    levels: Sequence[str] = ()
    cycle: float = 0
    means: Sequence[float] = ()
    missing_share: float = 0
    statistic: int | None = None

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

    def positions(self, values: np.ndarray | Categories) -> np.ndarray:
        if isinstance(values, Categories):
            return _places_among(self._places, values)
        with np.errstate(over="ignore", invalid="ignore"):
            return self.place(values)


@dataclasses.dataclass(frozen=True)
class Tally:
    """The numbers that stand for each level of a column with many categories.

    Attributes:
        statistics: A row for each level, then one for `UNSEEN` and one for `MISSING`, which so
            are their indices. The last number in a row is its share of the training rows.
    """

    column: str
    levels: Sequence[str]
    statistics: Sequence[Sequence[float]]

    @functools.cached_property
    def _places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    @functools.cached_property
    def array(self) -> np.ndarray:
        return np.array(self.statistics, np.float64)

    def places(self, cells: Categories) -> np.ndarray:
        """Each cell's row in `statistics`."""
        return _places_among(self._places, cells)


def _places_among(places: Mapping[str, int], cells: Categories) -> np.ndarray:
    return cells.lookup([places.get(text, UNSEEN) for text in cells.levels], MISSING)


def values_of(feature: Feature, columns: Any, statistics: Mapping[str, Any]) -> Any:
    """What a feature is made of. `statistics` are `(N, S)`, for each column that has a tally."""
    if feature.statistic is None:
        return columns[feature.column]
    return statistics[feature.column][:, feature.statistic]


@dataclasses.dataclass(frozen=True)
class Encoding:
    """The columns that a model reads, and the features that it makes of them."""

    columns: Sequence[Column]
    features: Sequence[Feature]
    tallies: Sequence[Tally] = ()

    def positions(
        self, table: TypedTable, statistics: Mapping[str, np.ndarray] | None = None
    ) -> np.ndarray:
        """A model's input, `(N, len(features))`. Training rows bring their own `statistics`."""
        if statistics is None:
            statistics = {
                tally.column: tally.array[tally.places(table[tally.column])]
                for tally in self.tallies
            }
        matrix = np.empty((len(table), len(self.features)), np.float32)
        for index, feature in enumerate(self.features):
            matrix[:, index] = feature.positions(values_of(feature, table, statistics))
        return matrix

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        plain = json.loads(text)
        columns = [Column(**column) for column in plain["columns"]]
        features = [Feature(**feature) for feature in plain["features"]]
        return cls(columns, features, [Tally(**tally) for tally in plain.get("tallies", ())])
