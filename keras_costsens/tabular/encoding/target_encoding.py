"""Target statistics and counts, for columns with too many categories to learn one by one.

scikit-learn's `TargetEncoder` takes no sample weights and gives no counts, and it centres on a
prior that holds each row's own label.
"""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from keras_costsens.tabular.encoding.bin_learning import bin_edges
from keras_costsens.tabular.encoding.features import LARGEST_CODE, LevelTable, as_codes
from keras_costsens.tabular.encoding.levels import MISSING, UNSEEN, as_stored, key_for
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.rounding import FEWEST_ALIKE
from keras_costsens.tabular.io.typed_table import TypedTable

MOST_ONE_HOT_LEVELS = 64
_PRIOR_ROWS = 2  # light smoothing: the count tells a model how far to trust a statistic
_DIGITS = 9
_TEST_BINS, _TEST_PRIOR_ROWS, _LEAST_CORRELATION, _LEAST_Z = 32, 10, 0.2, 6


@dataclasses.dataclass(frozen=True)
class Targets:
    """What is encoded. `labels` are below `classes`, and `weights` have a mean of 1."""

    labels: np.ndarray
    weights: np.ndarray
    classes: int


class TargetEncoder:
    """The statistics of one column's levels, from any part of the training rows."""

    def __init__(self, column: str, cells: Categories, outcomes: Targets) -> None:
        self.column, self._targets = column, outcomes
        kept = cells.counts() >= FEWEST_ALIKE
        self._levels = [level for level, keep in zip(cells.levels, kept, strict=True) if keep]
        self._key = key_for(cells)
        self._size = len(self._levels) + 2
        places = np.where(kept, np.cumsum(kept) - 1, UNSEEN)
        self._places = cells.lookup(places, MISSING) % self._size

    def encoding(self) -> LevelTable:
        """From all the rows, for new ones."""
        levels = as_stored(self._levels, self._key)
        order = sorted(range(len(levels)), key=levels.__getitem__)  # the alphabet's would be a clue
        statistics = _statistics(self._totals(slice(None)))[[*order, UNSEEN, MISSING]]
        return LevelTable(
            self.column, sorted(levels), statistics.round(_DIGITS).tolist(), self._key
        )

    def out_of_part(
        self, parts: np.ndarray, usable: np.ndarray, unseen: Mapping[int, np.ndarray]
    ) -> np.ndarray:
        """`(N, S)`: for each row, the statistics of the `usable` rows that its part may see.

        `unseen` has, for each part, a mask of the rows that it may not: its own, at least.
        """
        totals = self._totals(usable)
        result = np.empty((len(parts), _statistics(totals).shape[1]))
        for part, hidden in unseen.items():
            others = totals - self._totals(np.flatnonzero(usable & hidden))
            result[parts == part] = _statistics(others)[self._places[parts == part]]
        return result.round(_DIGITS)

    def _totals(self, rows: np.ndarray | slice) -> np.ndarray:
        """The weight of each class in each level."""
        outcomes = self._targets
        cells = self._places[rows] * outcomes.classes + outcomes.labels[rows]
        totals = np.bincount(cells, outcomes.weights[rows], self._size * outcomes.classes)
        return totals.reshape(self._size, outcomes.classes)


def _statistics(totals: np.ndarray) -> np.ndarray:
    """How far each class's share in a level is from its share overall; and the level's share."""
    sizes, overall = totals.sum(axis=1, keepdims=True), max(totals.sum(), 1)
    excess = (totals - sizes * totals.sum(axis=0) / overall) / (sizes + _PRIOR_ROWS)
    if totals.shape[1] == 2:
        excess = excess[:, 1:]
    statistics = np.hstack([excess, sizes / overall])
    statistics[UNSEEN] = 0
    return statistics


def target_encoders(
    table: TypedTable, outcomes: Targets, parts: np.ndarray
) -> Sequence[TargetEncoder]:
    """One for each column with many categories but for identifiers, and for each one of codes."""
    found = []
    for column in table.columns:
        cells = table[column.name]
        if column.kind == "number" and _are_codes(cells, outcomes, parts):
            found.append(TargetEncoder(column.name, as_codes(cells), outcomes))
        elif column.kind == "category" and _has_many_that_repeat(cells.counts()):
            found.append(TargetEncoder(column.name, cells, outcomes))
    return found


def _has_many_that_repeat(counts: np.ndarray) -> bool:
    return bool(np.count_nonzero(counts) > MOST_ONE_HOT_LEVELS and counts.max() >= FEWEST_ALIKE)


def _are_codes(numbers: np.ndarray, outcomes: Targets, parts: np.ndarray) -> bool:
    """Whether a whole number tells more than its neighbours do, as a shop's number would.

    What the bins leave unexplained in a row must go with that of the same number in other parts.
    Without that test, the statistics of ordinary numbers would only add noise.
    """
    known = ~np.isnan(numbers)
    numbers, labels, parts = numbers[known], outcomes.labels[known], parts[known]
    if (np.abs(numbers) >= LARGEST_CODE).any() or (numbers % 1).any():
        return False
    _, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    if not _has_many_that_repeat(counts):
        return False
    bins = np.searchsorted(bin_edges(numbers, _TEST_BINS)[1:-1], numbers)
    in_part = np.unique(codes * (parts.max() + 1) + parts, return_inverse=True)[1]

    def elsewhere(values: np.ndarray) -> np.ndarray:
        return np.bincount(codes, values)[codes] - np.bincount(in_part, values)[in_part]

    rows_elsewhere, products = elsewhere(np.ones(len(codes))), np.zeros((2, 2))
    for label in range(outcomes.classes):
        hits = labels == label
        residuals = hits - np.bincount(bins, hits)[bins] / np.bincount(bins)[bins]
        pair = np.stack([residuals, elsewhere(residuals) / (rows_elsewhere + _TEST_PRIOR_ROWS)])
        products += pair @ pair.T
    least = max(_LEAST_CORRELATION, _LEAST_Z / len(codes) ** 0.5)
    return bool(products[0, 1] > least * np.sqrt(products[0, 0] * products[1, 1]))
