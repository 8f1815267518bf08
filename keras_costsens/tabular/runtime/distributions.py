"""How a column's values were spread in training, as the shares of a few bins."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np

from keras_costsens.tabular.encoding.levels import Places, as_stored, key_for, new_key
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.rounding import FEWEST_ALIKE, rounded_outward
from keras_costsens.tabular.io.typed_table import Column

_QUANTILES = np.arange(1, 10) / 10
_MOST_LEVELS, _LEAST_SHARE = 20, 0.01
_ROUNDING = 1e-6  # a number may come back through float32


@dataclasses.dataclass(frozen=True)
class Distribution:
    """The last bin is for gaps. A date has only one other, since dates are meant to move on.

    Attributes:
        cuts: Between the bins of a number. The outer two enclose all that training had.
        levels: A category's commonest values. One more bin has all the others.
        shares: Of the training rows, for each bin.
        alternatives: Other shares that new rows may have, such as those under the weights.
        design_effect: So many rows count as one, where those of a group are alike in it.
        key: Of the hashes in `levels`; None if they are readable.
    """

    column: str
    cuts: Sequence[float] = ()
    levels: Sequence[str] = ()
    shares: Sequence[float] = ()
    alternatives: Sequence[Sequence[float]] = ()
    design_effect: float = 1
    key: str | None = None

    @classmethod
    def of(
        cls,
        column: Column,
        values: np.ndarray | Categories,
        weights: np.ndarray | None,
        groups: np.ndarray | None,
    ) -> Self:
        if isinstance(values, Categories):
            key = new_key(values) if column.kind == "text" else key_for(values)
            bins = cls(column.name, levels=as_stored(_commonest(values), key), key=key)
        else:
            bins = cls(column.name, cuts=_cuts(values) if column.kind == "number" else [])
        return bins.filled(bins.places(values), weights, groups)

    def filled(
        self, places: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None
    ) -> Self:
        """With the shares of rows in those bins."""

        def shares(weights: np.ndarray | None) -> list[float]:
            totals = np.bincount(places, weights, self.size)
            return (totals / totals.sum()).round(9).tolist()

        weighted = [] if weights is None else [shares(weights)]
        effect = 1 if groups is None else _design_effect(places, groups, np.array(shares(None)))
        return dataclasses.replace(
            self, shares=shares(None), alternatives=weighted, design_effect=effect
        )

    @property
    def size(self) -> int:
        return len(self.cuts) + len(self.levels) + 2

    def places(self, values: np.ndarray | Categories) -> np.ndarray:
        """Each value's bin."""
        if isinstance(values, Categories):
            return self._finder.of(values) % self.size
        return np.where(np.isnan(values), self.size - 1, np.searchsorted(self.cuts, values))

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Of a number, roughly."""
        below = np.cumsum(self.shares[: len(self.cuts)])
        return np.interp(levels * below[-1], below, self.cuts)

    @functools.cached_property
    def _finder(self) -> Places:
        return Places(self.levels, self.key)


def _design_effect(places: np.ndarray, groups: np.ndarray, shares: np.ndarray) -> float:
    """How much the groups' counts vary, over how much they would if the rows were independent."""
    group = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((group.max() + 1, len(shares)))
    np.add.at(counts, (group, places), 1)
    found = np.sum((counts - np.outer(counts.sum(axis=1), shares)) ** 2)
    return max(float(found / max(len(places) * (1 - shares @ shares), 1)), 1)


def _commonest(cells: Categories) -> list[str]:
    counts = cells.counts()
    codes = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    least = max(_LEAST_SHARE * len(cells), FEWEST_ALIKE)
    return [cells.levels[code] for code in codes if counts[code] >= least]


def _cuts(values: np.ndarray) -> list[float]:
    """Near the deciles, and halfway between two values, so that rounding moves none across."""
    finite = values[np.isfinite(values)].clip(-1e300, 1e300)
    if not len(finite):
        return []
    distinct = np.unique(finite)
    deciles = np.quantile(finite, _QUANTILES, method="inverted_cdf")
    below = np.unique(np.searchsorted(distinct, deciles).clip(max=len(distinct) - 2))
    below = below[below >= 0]
    low, high = rounded_outward(finite, distinct[0], distinct[-1])
    ends = low - _ROUNDING * abs(low) - 1e-300, high + _ROUNDING * abs(high)
    return [float(ends[0]), *((distinct[below] + distinct[below + 1]) / 2).tolist(), float(ends[1])]
