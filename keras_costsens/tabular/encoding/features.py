"""From columns to a model's input: one position for each number or category.

A number's position is its place along its bin edges, so that 2.5 is halfway through the third bin.
A category's is its index. The network expands them to a piecewise-linear code (Gorishniy et al.
2022) and a one-hot code; trees split on the positions themselves.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.tabular.encoding.levels import MISSING, UNSEEN, Places
from keras_costsens.tabular.encoding.words import TextModel
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.typed_table import Column, TypedTable

LARGEST_CODE, NO_CODE = 2**53, "other"
# The sources of statistics: target encoding, a model of a column's words, and usual values.
TARGET, WORDS, USUAL = "target", "words", "usual"
Statistics = dict[tuple[str, str], Any]  # by source and column, `(N, S)`


@dataclasses.dataclass(frozen=True)
class Feature:
    """One column, one cycle of a date, one statistic of a column, or a number less its usual value.

    Attributes:
        column: Its name.
        edges: Of the bins, for a number or a date.
        levels: The commonest values, for a category.
        cycle: The date is taken modulo this many days.
        means: Of each unit of the code, over the training rows that have a value.
        missing_share: Of the training rows. Where it is not 0, one more unit flags them.
        statistic: Which of the numbers from its `source` this is, if it has one.
        key: Of the hashes in `levels`; None if they are readable.
        category: For usual values, the column whose levels have them.
        scale: For usual values, that of `log_like`.
    """

    column: str
    edges: Sequence[float] = ()
    levels: Sequence[str] = ()
    cycle: float = 0
    means: Sequence[float] = ()
    missing_share: float = 0
    statistic: int | None = None
    key: str | None = None
    source: str | None = None
    category: str | None = None
    scale: float = 1

    @functools.cached_property
    def bins(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and the width of each."""
        return np.array(self.edges[:-1]), np.diff(self.edges)

    @functools.cached_property
    def finder(self) -> Places:
        return Places(self.levels, self.key)

    def positions(self, values: np.ndarray | Categories) -> np.ndarray:
        if isinstance(values, Categories):
            return self.finder.of(values)
        starts, widths = self.bins
        with np.errstate(over="ignore", invalid="ignore"):
            values = values % self.cycle if self.cycle else values
            bins = np.maximum(np.searchsorted(starts, values) - 1, 0)
            return place(values, bins, starts[bins], widths[bins], np)


def place(values: Any, bins: Any, starts: Any, widths: Any, xp: Any) -> Any:
    """The positions of float64 numbers in those bins; `xp` is NumPy, or `keras.ops`."""
    part = xp.minimum(xp.maximum((values - starts) / widths, 0), 1)
    return xp.where(xp.isnan(values), MISSING, xp.add(bins, part))


@dataclasses.dataclass(frozen=True)
class LevelTable:
    """The numbers that stand for each level of a column with many categories, or with codes.

    Attributes:
        statistics: A row for each level, then one for `UNSEEN` and one for `MISSING`, which so
            are their indices. In a target encoding, a row ends with its share of the training rows.
        key: Of the hashes in `levels`. Before format version 5 they were readable.
    """

    column: str
    levels: Sequence[str]
    statistics: Sequence[Sequence[float]]
    key: str | None = None

    @functools.cached_property
    def finder(self) -> Places:
        return Places(self.levels, self.key)

    @functools.cached_property
    def array(self) -> np.ndarray:
        return np.array(self.statistics, np.float64)

    def of(self, table: TypedTable) -> np.ndarray:
        """Each row's numbers, `(N, S)`."""
        return self.array[self.places(table[self.column])]

    def places(self, cells: Categories | np.ndarray) -> np.ndarray:
        """Each cell's row in `statistics`."""
        return self.finder.of(cells if isinstance(cells, Categories) else as_codes(cells))


def as_codes(numbers: np.ndarray) -> Categories:
    """Whole numbers as categories. Any other number is the category `NO_CODE`."""
    known = ~np.isnan(numbers)
    distinct, inverse = np.unique(numbers[known], return_inverse=True)
    codes = np.full(len(numbers), -1)
    codes[known] = inverse
    levels = [
        str(int(number)) if abs(number) < LARGEST_CODE and number.is_integer() else NO_CODE
        for number in distinct.tolist()
    ]
    return Categories(codes, levels)


def log_like(values: Any, scale: float, xp: Any = np) -> Any:
    """A logarithm that also takes 0 and negative numbers, and always rises."""
    return xp.arcsinh(values / scale)


def values_of(feature: Feature, columns: Any, statistics: Statistics, xp: Any = np) -> Any:
    """What a feature is made of; `xp` is NumPy, or `keras.ops`."""
    if feature.source is None:
        return columns[feature.column]
    values = statistics[feature.source, feature.category or feature.column][:, feature.statistic]
    if feature.source == USUAL:
        return log_like(columns[feature.column], feature.scale, xp) - values
    return values


@dataclasses.dataclass(frozen=True)
class Encoding:
    """The columns that a model reads, and the features that it makes of them."""

    columns: Sequence[Column]
    features: Sequence[Feature]
    target_encodings: Sequence[LevelTable] = ()
    usual_values: Sequence[LevelTable] = ()
    texts: Sequence[TextModel] = ()

    def positions(self, table: TypedTable, statistics: Statistics | None = None) -> np.ndarray:
        """A model's input, `(N, len(features))`. Training rows bring their own `statistics`."""
        if statistics is None:
            statistics = {(TARGET, each.column): each.of(table) for each in self.target_encodings}
            statistics |= {(USUAL, each.column): each.of(table) for each in self.usual_values}
            statistics |= {(WORDS, x.column): x.scores(table[x.column]) for x in self.texts}
        matrix = np.empty((len(table), len(self.features)), np.float32)
        for index, feature in enumerate(self.features):
            matrix[:, index] = feature.positions(values_of(feature, table, statistics))
        return matrix

    def for_lightgbm(self, positions: np.ndarray) -> tuple[np.ndarray, list[int]]:
        """NaN for a missing number, and categories from 0; and which features are categories."""
        categorical = np.array([bool(feature.levels) for feature in self.features], bool)
        numbers = np.where(positions == MISSING, np.nan, positions)
        values = np.where(categorical, positions - UNSEEN, numbers)
        return values, np.flatnonzero(categorical).tolist()
