"""Learning bins and categories from training rows."""

import dataclasses
import itertools
from collections.abc import Collection, Container, Sequence

import numpy as np

from keras_costsens.tabular.encoding.features import (
    TARGET,
    WORDS,
    Encoding,
    Feature,
    Statistics,
    values_of,
)
from keras_costsens.tabular.encoding.levels import MISSING, as_stored, key_for, new_key
from keras_costsens.tabular.encoding.words import SCORE_EDGES
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.rounding import FEWEST_ALIKE, is_rare, round_toward
from keras_costsens.tabular.io.typed_table import Column, TypedTable

MAX_LEVELS = 250
MAX_UNITS = 20_000
_BINS, _BIN_BUDGET = 32, 4000
_FARTHEST = 1000  # in half widths of a bin
_CYCLES = (1.0, 7.0, 365.2425)  # in days: the time of day, the weekday and the season


class NoFeaturesError(ValueError):
    """No column tells the rows apart."""


def learn_encoding(
    table: TypedTable,
    statistics: Statistics | None = None,
    text: Collection[str] = (),
    monotone: Container[str] = (),
) -> Encoding:
    """A column that tells nothing is left out.

    Args:
        statistics: The training rows' own, which stand for their categories or their words.
        text: The columns of free text, whose values are never stored readably.
        monotone: Those that get no feature which could fall as they rise.
    """
    statistics = statistics or {}
    numbers = sum(column.kind != "category" for column in table.columns)
    numbers += sum(values.shape[1] for values in statistics.values())
    # Few rows want smooth functions, and a wide table must stay affordable.
    bins = int(np.clip(min(len(table) ** 0.5 / 4, _BIN_BUDGET / max(numbers, 1)), 4, _BINS))
    columns = [dataclasses.replace(c, kind="text") if c.name in text else c for c in table.columns]
    features = []
    for column in columns:
        for draft in _drafts(column, table, statistics, bins, column.name in monotone):
            feature = _with_means(draft, draft.positions(values_of(draft, table, statistics)))
            varies = any(0 < share < 1 for share in (*feature.means, feature.missing_share))
            if varies or feature.source == WORDS:  # trees start from the scores of all classes
                features.append(feature)
    if not features:
        raise NoFeaturesError(
            "No column is of use as a feature: each is constant, empty, an identifier, or a text "
            f"whose words do not help (rows: {len(table)}, columns: {len({*table.values, *text})})."
        )
    units = sum(len(feature.means) for feature in features)
    if units > MAX_UNITS:
        raise ValueError(
            f"The columns have {units:,} bins and categories in all; the limit is "
            f"{MAX_UNITS:,}. Leave out some that have many categories."
        )
    used = {feature.column for feature in features}
    return Encoding([column for column in columns if column.name in used], features)


def plain_encoding(table: TypedTable) -> Encoding:
    """For the checks and the simpler methods: it uses no label, and may have no feature."""
    try:
        return learn_encoding(table)
    except NoFeaturesError:
        return Encoding([], [])


def with_relative_features(
    encoding: Encoding, drafts: Sequence[Feature], table: TypedTable, statistics: Statistics
) -> Encoding:
    """With bins for these numbers less their usual values, and with the columns that they need."""
    features = list(encoding.features)
    bins = int(np.clip(len(table) ** 0.5 / 4, 4, _BINS))
    for draft in drafts:
        values = values_of(draft, table, statistics)
        binned = dataclasses.replace(draft, edges=bin_edges(values, bins).tolist())
        features.append(_with_means(binned, binned.positions(values)))
    columns = {column.name: column for column in encoding.columns}
    needed = {*columns, *(name for draft in drafts for name in (draft.column, draft.category))}
    used = [columns.get(each.name, each) for each in table.columns if each.name in needed]
    return dataclasses.replace(encoding, columns=used, features=features)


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
    places = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], bins + 1)))
    fences = [_fences(distinct[start : end + 1]) for start, end in itertools.pairwise(places)]
    return np.unique(np.concatenate([distinct[places], *fences]))


def _fences(values: np.ndarray) -> np.ndarray:
    """More edges for a bin with these sorted values, to cut off one such as 99999999.

    It would squeeze all the others into a single float32 position.
    """
    middle = values[len(values) // 2]
    reach = _FARTHEST * min(middle - values[0], values[-1] - middle)
    return values[np.abs(values - middle) <= reach][[0, -1]]


def _drafts(
    column: Column, table: TypedTable, statistics: Statistics, bins: int, is_monotone: bool
) -> list[Feature]:
    encoded = [
        Feature(column.name, bin_edges(values, bins).tolist(), statistic=index, source=TARGET)
        for index, values in enumerate(np.transpose(statistics.get((TARGET, column.name), [])))
    ]
    values = table[column.name]
    if column.kind == "text":
        scores = np.transpose(statistics.get((WORDS, column.name), []))
        return (encoded or [_one_hot(column.name, values, new_key(values))]) + [
            Feature(column.name, SCORE_EDGES.tolist(), statistic=index, source=WORDS)
            for index in range(len(scores))
        ]
    if column.kind == "category":
        return encoded or [_one_hot(column.name, values, key_for(values))]
    drafts = [Feature(column.name, _rounded(bin_edges(values, bins), values), cycle=0.0)]
    if column.kind == "date" and not is_monotone:
        for cycle in _CYCLES:
            drafts.append(
                Feature(column.name, bin_edges(values % cycle, bins).tolist(), cycle=cycle)
            )
    return drafts + encoded


def _rounded(edges: np.ndarray, values: np.ndarray) -> list[float]:
    """An edge that few rows have would be someone's exact value, and moves to a round number.

    The outer edges move outward. An inner one moves into the wider of its bins, so that the
    narrower keeps all its rows, and by less than a third of that one's width. Two digits stay.
    """
    widths = np.concatenate([[np.inf], np.diff(edges), [np.inf]]).tolist()
    rounded = []
    for edge, (below, above) in zip(edges.tolist(), itertools.pairwise(widths), strict=True):
        if is_rare(edge, values):
            room = min(below / 3, above / 3, abs(edge) / 10)
            edge = round_toward(edge, 1 if above > below else -1, room)
        rounded.append(edge)
    return rounded


def _one_hot(name: str, cells: Categories, key: str | None) -> Feature:
    levels = _commonest(cells)
    if not levels:
        return Feature(name, levels=[""])  # as for an identifier; there is still missing or not
    return Feature(name, levels=as_stored(levels, key), key=key)


def _commonest(cells: Categories) -> list[str]:
    counts = cells.counts()
    codes = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    return [cells.levels[code] for code in codes if counts[code] >= FEWEST_ALIKE]


def _with_means(feature: Feature, positions: np.ndarray) -> Feature:
    present = positions[positions != MISSING]
    if feature.levels:
        sums = np.bincount(present[present >= 0], minlength=len(feature.levels))
    else:
        sums = np.array([(present - k).clip(0, 1).sum() for k in range(len(feature.edges) - 1)])
    means = (sums / max(len(present), 1)).tolist()
    share = 1 - len(present) / len(positions)
    return dataclasses.replace(feature, means=means, missing_share=share)
