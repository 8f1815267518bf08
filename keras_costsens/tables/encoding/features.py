"""From columns to the network's input: one position for each number or category.

A number's position is its place along its bin edges, so that 2.5 is halfway through the third bin.
A category's is its index. The network expands them to a piecewise-linear code (Gorishniy et al.
2022) and a one-hot code.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from keras_costsens.tables.cells.reader import Column

MISSING, UNSEEN = -1, -2
MAX_LEVELS = 250
MAX_UNITS = 20_000
_BINS, _BIN_BUDGET = 32, 4000
_CYCLES = (1.0, 7.0, 365.2425)  # in days: the time of day, the weekday and the season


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

    def place(self, values: Any, xp: Any = np) -> Any:
        """Positions of float64 numbers; `xp` is NumPy, or `keras.ops` in an exported model."""
        values = values % self.cycle if self.cycle else values
        edges = np.array(self.edges)
        steps = (xp.expand_dims(values, -1) - edges[:-1]) / np.diff(edges)
        positions = xp.sum(xp.clip(steps, 0, 1), axis=-1)
        return xp.where(xp.isnan(values), xp.zeros_like(values) + MISSING, positions)

    def positions(self, typed: pd.DataFrame) -> np.ndarray:
        values = typed[self.column]
        if not self.levels:
            with np.errstate(over="ignore", invalid="ignore"):
                return self.place(values.to_numpy())
        found = pd.Index(self.levels).get_indexer(values.cat.categories)
        return np.append(np.where(found < 0, UNSEEN, found), MISSING)[values.cat.codes]


@dataclasses.dataclass(frozen=True)
class Encoding:
    """The columns that a model reads, and the features that it makes of them."""

    columns: Sequence[Column]
    features: Sequence[Feature]

    @classmethod
    def fit(cls, columns: Sequence[Column], typed: pd.DataFrame) -> Self:
        """Learn bins and levels from training rows. A column that tells nothing is left out."""
        numeric = sum(column.kind != "category" for column in columns)
        # Few rows want smooth functions, and a wide table must stay affordable.
        bins = int(np.clip(min(len(typed) ** 0.5 / 4, _BIN_BUDGET / max(numeric, 1)), 4, _BINS))
        drafts = [
            draft for column in columns for draft in _drafts(column, typed[column.name], bins)
        ]
        features = list(filter(_varies, (_with_statistics(draft, typed) for draft in drafts)))
        if not features:
            raise ValueError(
                "No column is of use as a feature: each is constant, empty or an identifier "
                f"(rows: {len(typed)}, columns: {len(columns)})."
            )
        if (units := sum(len(feature.means) for feature in features)) > MAX_UNITS:
            raise ValueError(
                f"The columns have {units:,} bins and categories in all; the limit is "
                f"{MAX_UNITS:,}. Leave out some that have many categories."
            )
        used = {feature.column for feature in features}
        return cls([column for column in columns if column.name in used], features)

    def positions(self, typed: pd.DataFrame) -> np.ndarray:
        """The network's input, `(N, len(features))`."""
        matrix = np.empty((len(typed), len(self.features)), np.float32)
        for index, feature in enumerate(self.features):
            matrix[:, index] = feature.positions(typed)
        return matrix

    def novelties(self, positions: np.ndarray) -> dict[tuple[int, str], int]:
        """Counts of cells unlike any in training, by `UNSEEN` or `MISSING` and by column."""
        return {
            (kind, feature.column): count
            for feature, values in zip(self.features, positions.T, strict=True)
            for kind in ((UNSEEN,) if feature.missing_share else (UNSEEN, MISSING))
            if (count := int((values == kind).sum()))
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Self:
        columns = [Column(**column) for column in plain["columns"]]
        return cls(columns, [Feature(**feature) for feature in plain["features"]])


def novelty_notes(counts: Mapping[tuple[int, str], int]) -> list[str]:
    """`Encoding.novelties` in words."""
    titles = {
        UNSEEN: "Cells with an unseen category (new, or too rare to learn)",
        MISSING: "Missing cells in a column that had none in training, taken as average",
    }
    listed = {
        title: ", ".join(f"{n:,} in {name!r}" for (k, name), n in counts.items() if k == kind)
        for kind, title in titles.items()
    }
    return [f"{title}: {cells}." for title, cells in listed.items() if cells]


def bin_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """Quantiles in which no value counts for more than one bin's worth of rows.

    Plain quantiles of a count that is mostly zero would put its whole tail into one bin.
    """
    distinct, counts = np.unique(
        values[np.isfinite(values)].clip(-1e300, 1e300), return_counts=True
    )
    if len(distinct) < 2:
        return np.array([1e300, 2e300])  # a bin that nothing reaches; a gap may still be telling
    if len(distinct) <= bins + 1:
        return distinct
    weights = np.minimum(counts, counts.sum() / bins)
    ranks = np.cumsum(weights) - weights / 2
    return np.unique(distinct[np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], bins + 1))])


def _drafts(column: Column, values: pd.Series, bins: int) -> list[Feature]:
    if column.kind == "category":
        counts = values.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        counts = counts[counts > 0]
        if len(counts) > MAX_LEVELS or len(counts) > max(counts.sum() / 2, 20):
            counts = counts[counts >= 5][:MAX_LEVELS]
        # With no level, as for an identifier, there is still missing or not.
        return [Feature(column.name, levels=counts.index.tolist() or [""])]
    numbers, drafts = values.to_numpy(), []
    for cycle in (0.0, *_CYCLES) if column.kind == "date" else (0.0,):
        edges = bin_edges(numbers % cycle if cycle else numbers, bins)
        drafts.append(Feature(column.name, edges.tolist(), cycle=cycle))
    return drafts


def _with_statistics(feature: Feature, typed: pd.DataFrame) -> Feature:
    positions = feature.positions(typed)
    present = positions[positions != MISSING]
    if feature.levels:
        sums = np.bincount(present[present >= 0], minlength=len(feature.levels))
    else:
        sums = np.array([(present - k).clip(0, 1).sum() for k in range(len(feature.edges) - 1)])
    means = (sums / max(len(present), 1)).tolist()
    share = 1 - len(present) / len(positions)
    return dataclasses.replace(feature, means=means, missing_share=share)


def _varies(feature: Feature) -> bool:
    return any(0 < share < 1 for share in (*feature.means, feature.missing_share))
