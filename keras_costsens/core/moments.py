"""Standardising features that come in batches."""

from collections.abc import Iterable

import numpy as np


def mean_and_variance(batches: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Over the first axis, merged batch by batch so that a large mean cancels no digits."""
    count, mean, squares = 0, np.zeros(()), np.zeros(())
    for batch in batches:
        values = np.asarray(batch, np.float64)
        shift, share = values.mean(axis=0) - mean, len(values) / (count + len(values))
        squares = squares + len(values) * values.var(axis=0) + count * share * shift**2
        count += len(values)
        mean = mean + share * shift
    return mean, squares / count


def scale_and_offset(mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Such that `features * scale + offset` is standardised. A constant is only centred."""
    scale = 1 / np.where(variance > 1e-20 * mean**2, np.sqrt(variance), 1)
    return scale, -mean * scale
