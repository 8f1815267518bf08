"""Finding the numbers that mean something only beside what is usual for their category.

An amount may be ordinary for one customer or product, and odd for another. The feature is the
number's logarithm less its usual value in the row's category. It uses no label.
"""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from keras_costsens.tabular.encoding.features import LARGEST_CODE, LevelTable, as_codes, log_like
from keras_costsens.tabular.encoding.levels import as_stored, new_key
from keras_costsens.tabular.encoding.trial_trees import balanced_sample, is_clear_gain, small_trees
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.rounding import FEWEST_ALIKE
from keras_costsens.tabular.io.typed_table import TypedTable

_FEWEST_LEVELS = 20  # with fewer, trees split on the category and then on the number
_FEWEST_VALUES = 20
_FEWEST_ROWS = 2  # outside a fold, for a level to have a usual value there
# What bounds the work in a wide or a long table.
_MOST_CATEGORIES = 20
_MOST_NUMBERS = 100
_MOST_TRIED = 24
_MOST_KEPT = 8
_MOST_ROWS = 30_000
# Shares of a number's variance that the category explains. Of all of it, no difference is left.
_LEAST_EXPLAINED = 0.2
_MOST_EXPLAINED = 0.9999
_FEWEST_TO_JUDGE = 10
_LEAST_Z = 2  # to keep one in vain does little harm
_LEAST_GAIN = 0.02  # as a share of the trees' gain


class Pair(NamedTuple):
    """A number and a category. Below `scale`, the number's logarithm turns into a straight line."""

    number: str
    category: str
    scale: float


def candidate_pairs(table: TypedTable, not_categories: Container[str]) -> list[Pair]:
    """Those in which the category says most about the number, up to a fixed count."""
    sample = table.take(np.random.default_rng(0).permutation(len(table))[: 4 * _MOST_ROWS])
    codes = {
        column.name: cells.codes
        for column in sample.columns
        if column.kind != "date" and column.name not in not_categories
        if (cells := _as_categories(sample[column.name])) is not None
    }
    by_size = sorted(codes, key=lambda name: (table.kind(name) == "number", -codes[name].max()))
    numbers = [column.name for column in sample.columns if column.kind == "number"]
    explained = {}
    for number in numbers[:_MOST_NUMBERS] if codes else ():
        values = sample[number]
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        if len(np.unique(sizes)) < _FEWEST_VALUES:
            continue
        scale = float(f"{np.quantile(sizes, 0.02):.1g}")
        logs = log_like(values, scale)
        for category in by_size[:_MOST_CATEGORIES]:
            is_number = table.kind(category) == "number"
            share = 0 if category == number else _explained(logs, codes[category], is_number)
            if _LEAST_EXPLAINED <= share <= _MOST_EXPLAINED:
                explained[Pair(number, category, scale)] = share
    return sorted(explained, key=lambda pair: -explained[pair])[:_MOST_TRIED]


def _as_categories(cells: np.ndarray | Categories) -> Categories | None:
    """Words or whole numbers, if there are many and most rows share theirs with others."""
    if not isinstance(cells, Categories):
        known = cells[~np.isnan(cells)]
        if (np.abs(known) >= LARGEST_CODE).any() or (known % 1).any():
            return None
        # In the order of the numbers, which is how `as_codes` counts them.
        cells = as_codes(cells)
    counts = cells.counts()
    repeated = counts[counts >= FEWEST_ALIKE]
    return cells if len(repeated) > _FEWEST_LEVELS and 2 * repeated.sum() > len(cells) else None


def _explained(values: np.ndarray, codes: np.ndarray, are_numbers: bool) -> float:
    """The adjusted R squared. Numeric codes must explain more than their neighbours do."""
    known = np.isfinite(values) & (codes >= 0)
    values = values[known]
    codes = np.unique(codes[known], return_inverse=True)[1]
    if not 1 < codes.max(initial=0) + 1 < len(values) or not np.ptp(values):
        return 0.0
    sizes = np.bincount(codes)
    means = np.bincount(codes, values) / sizes
    within = np.sum((values - means[codes]) ** 2) / (len(values) - len(sizes))
    if not are_numbers:
        return float(1 - within / values.var())
    # Half the squared step between neighbours is the variance that no smooth curve explains.
    steps = np.diff(means) ** 2 - within * (1 / sizes[1:] + 1 / sizes[:-1])
    between = np.average(steps, weights=np.minimum(sizes[1:], sizes[:-1])) / 2
    return float(between / (between + within)) if between > 0 else 0.0


def out_of_fold(table: TypedTable, pair: Pair, folds: np.ndarray) -> np.ndarray:
    """For each row, the usual value among the rows of the other folds."""
    cells = _cells(table, pair.category)
    logs = log_like(table[pair.number], pair.scale)
    usual = np.empty(len(table))
    for fold in np.unique(folds):
        held = folds == fold
        usual[held] = _trimeans(logs[~held], cells[~held])[cells.codes[held]]
    return usual


def usual_table(table: TypedTable, pairs: Sequence[Pair]) -> LevelTable:
    """For new rows, and pairs of one category."""
    cells = _cells(table, pairs[0].category)
    usual = np.column_stack([_trimeans(log_like(table[n], scale), cells) for n, _, scale in pairs])
    (kept,) = np.nonzero(cells.counts())
    key = new_key(cells)
    levels = as_stored([cells.levels[code] for code in kept], key)
    order = sorted(range(len(levels)), key=levels.__getitem__)  # the alphabet's would be a clue
    return LevelTable(
        pairs[0].category, sorted(levels), usual[[*kept[order], -1, -1]].tolist(), key
    )


def _cells(table: TypedTable, name: str) -> Categories:
    """A rare level is not stored, and so counts as missing."""
    cells = table[name] if isinstance(table[name], Categories) else as_codes(table[name])
    is_common = cells.lookup(cells.counts() >= FEWEST_ALIKE, False)
    return Categories(np.where(is_common, cells.codes, -1), cells.levels)


def _trimeans(logs: np.ndarray, cells: Categories) -> np.ndarray:
    """For each level, and last for all the rows. They are rounded, to be no one's exact amount.

    Tukey's trimean resists outliers as the median does, and is steadier over a few rows.
    """
    known = np.isfinite(logs)
    usual = np.full(len(cells.levels) + 1, np.median(logs[known]) if known.any() else 0.0)
    known &= cells.codes >= 0
    levels = pd.Series(logs[known]).groupby(cells.codes[known])
    found = levels.quantile([0.25, 0.5, 0.75]).to_numpy().reshape(-1, 3) @ [0.25, 0.5, 0.25]
    sizes = levels.size()
    is_enough = sizes.to_numpy() >= _FEWEST_ROWS
    usual[sizes.index[is_enough]] = found[is_enough]
    return usual.round(2)


def helpful_pairs(
    differences: Mapping[Pair, np.ndarray],
    values: np.ndarray,
    categorical: Sequence[int],
    labels: np.ndarray,
    held: np.ndarray,
) -> list[Pair]:
    """Those that a few small trees use, if the trees are clearly better with them.

    `values` are the other features, as LightGBM takes them. `held` parts the rows in two.
    """
    rows = balanced_sample(labels, _MOST_ROWS)
    labels = np.unique(labels[rows], return_inverse=True)[1]
    held = held[rows]
    sides = (np.bincount(labels[side], minlength=1) for side in (held, ~held))
    if min(counts.sum() - counts.max() for counts in sides) < _FEWEST_TO_JUDGE:
        return []
    more = np.column_stack([values[rows], *(each[rows] for each in differences.values())])
    more[~np.isfinite(more)] = np.nan
    _, without = _both_ways(values[rows], categorical, labels, held)
    gains, with_them = _both_ways(more, categorical, labels, held)
    if not is_clear_gain(with_them - without, _LEAST_Z):
        return []
    shares = dict(zip(differences, gains[values.shape[1] :] / gains.sum(), strict=True))
    ranked = sorted(shares, key=lambda pair: -shares[pair])[:_MOST_KEPT]
    return [pair for pair in ranked if pair == ranked[0] or shares[pair] >= _LEAST_GAIN]


def _both_ways(
    values: np.ndarray, categorical: Sequence[int], labels: np.ndarray, held: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's gain, and each row's log likelihood under the trees of the other side."""
    gains = np.zeros(values.shape[1])
    likelihoods = np.empty(len(labels))
    for side in (held, ~held):
        probabilities, own_gains = small_trees(values, categorical, labels, side)
        likelihoods[side] = probabilities[np.arange(side.sum()), labels[side]]
        gains += own_gains
    return gains, np.log(np.maximum(likelihoods, 1e-4))
