"""Rows that a table has more than once, as after a join that fans out or an export added twice."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_MOST_CHANCE = 0.1  # of any other row having all of a row's values
_LARGEST_SHARE, _ALWAYS_SMALL = 0.05, 5  # of a set of copies: as a share of the table, or in rows
_MOST_MIXED = 0.1  # the share of such sets that may differ in their labels
_NEARLY_UNIQUE = 0.95  # of the rows, for an identifier


def copy_numbers(columns: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray | None:
    """A number for each row, which only its copies share; None if there are no copies.

    Equal rows recur by nature where their values are common enough to meet by chance, where they
    are a large part of the table, or where such rows often differ in their labels.
    """
    count = len(labels)
    sets = np.zeros(count, int)
    log_chance = np.full(count, np.log(count))
    for values in columns:
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        if codes.max() >= _NEARLY_UNIQUE * count and (values == np.round(values)).all():
            continue  # an identifier, which a copy may have anew
        sets = pd.factorize(sets * count + codes)[0]
        if sets.max() == count - 1:
            return None
        log_chance += np.log(np.bincount(codes)[codes] / count)
    sizes = np.bincount(sets)[sets]
    is_small = sizes <= max(_LARGEST_SHARE * count, _ALWAYS_SMALL)
    is_copy = (sizes > 1) & is_small & (log_chance < np.log(_MOST_CHANCE))
    labels_in_set = pd.Series(labels[is_copy]).groupby(sets[is_copy]).nunique()
    if not is_copy.any() or np.mean(labels_in_set > 1) > _MOST_MIXED:
        return None
    return pd.factorize(np.where(is_copy, sets, -1 - np.arange(count)))[0]
