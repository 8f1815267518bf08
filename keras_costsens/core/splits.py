"""Seeded splits: with the same mix of labels and stakes on both sides, or in order of time."""

import numpy as np

from keras_costsens.core import checks

_BINS = 10


def group_numbers(groups: object, count: int, argument: str = "groups") -> np.ndarray:
    """A number for each of `count` rows, the same where their keys are."""
    import pandas as pd  # the Keras parts split without it

    keys = np.asarray(groups, object)
    if keys.shape != (count,):
        raise ValueError(f"`{argument}` must have shape ({count},). Received: shape {keys.shape}.")
    checks.require(~pd.isna(keys), keys, argument, "given for every row")
    return pd.factorize(keys)[0]


def stratified_order(labels: np.ndarray, stakes: np.ndarray, seed: int) -> np.ndarray:
    """Rows by label, then by equal-sized bins of stakes, and at random inside each bin.

    Taking every k-th of them takes the same share, to one row, of every label and every bin.
    """
    random = np.random.default_rng(checks.check_count(seed, "seed", 0))
    ranked = np.lexsort((random.random(len(labels)), stakes, labels))
    by_label = np.split(ranked, np.flatnonzero(np.diff(labels[ranked])) + 1)
    bins = (
        part
        for rows in by_label
        for part in np.array_split(rows, np.clip(len(rows) // 4, 1, _BINS))
    )
    return np.concatenate([random.permutation(rows) for rows in bins])


def held_out(
    labels: np.ndarray,
    stakes: np.ndarray,
    seed: int,
    fraction: float = 0.25,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """A mask of the rows to hold out. The rows of a group stay together."""
    if groups is not None:
        group, first = _representatives(groups, labels, stakes)
        return held_out(labels[first], stakes[first], seed, fraction)[group]
    order = stratified_order(labels, stakes, seed)
    start = np.random.default_rng([seed, 1]).random()
    mask = np.empty(len(labels), bool)
    mask[order] = np.diff(np.floor(start + fraction * np.arange(len(labels) + 1))) > 0
    return mask


def latest_quarter(times: np.ndarray) -> np.ndarray:
    """A mask of about that many rows. No time is on both sides, and a missing one is not late."""
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    later = (counts.sum() - np.cumsum(counts)[:-1]) / len(times)
    return times > distinct[np.abs(later - 0.25).argmin()]


def dealt(
    labels: np.ndarray, stakes: np.ndarray, seed: int, count: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """For each row, which of `count` parts it falls into. The rows of a group stay together."""
    if groups is not None:
        # A group is dealt by its rarest class, so that every part gets its share of those.
        rarity = np.bincount(labels)[labels]
        group, first = _representatives(groups, rarity, stakes)
        return dealt(labels[first], stakes[first], seed, count)[group]
    parts = np.empty(len(labels), int)
    parts[stratified_order(labels, stakes, seed)] = np.arange(len(labels)) % count
    return parts


def in_time(
    times: np.ndarray, seed: int, count: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """For each row, which of `count` successive blocks of about one size it falls into.

    The rows of a group stay together, at the time of its last. So do the rows of one time, unless
    that would leave blocks empty.
    """
    if groups is None:
        blocks = _blocks(np.unique(times, return_inverse=True)[1], count)
        if len(np.unique(blocks)) == count:
            return blocks
        groups = np.arange(len(times))
    group = np.unique(groups, return_inverse=True)[1]
    last = np.full(group.max() + 1, -np.inf)
    np.maximum.at(last, group, times)
    order = np.lexsort((np.random.default_rng(seed).random(len(last)), last))
    return _blocks(np.argsort(order)[group], count)


def _blocks(ranks: np.ndarray, count: int) -> np.ndarray:
    """The rows of one rank go into the block in which their middle one falls."""
    sizes = np.bincount(ranks)
    middles = np.cumsum(sizes) - sizes / 2
    return (count * middles // len(ranks)).astype(int)[ranks]


def _representatives(
    groups: np.ndarray, ranks: np.ndarray, stakes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group, and each group's row of lowest rank, whatever the order of the rows."""
    group = np.unique(groups, return_inverse=True)[1]
    ranked = np.lexsort((stakes, ranks))
    return group, ranked[np.unique(group[ranked], return_index=True)[1]]
