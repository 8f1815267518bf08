"""Recognising training rows when they come again, from the hashes of a few."""

import numpy as np

_KEPT, _DISTINCT, _FEWEST_HITS = 400, 0.99, 3
_ODD = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(positions: np.ndarray) -> list[int]:
    """The smallest hashes, which make a random sample. None if rows recur by nature."""
    distinct = np.unique(_hashes(positions))
    return distinct[:_KEPT].tolist() if len(distinct) >= _DISTINCT * len(positions) else []


def share_seen(positions: np.ndarray, stored: list[int], training_rows: int) -> float:
    """An estimate, of the share of these rows that were trained on."""
    hits = np.count_nonzero(np.isin(_hashes(positions), stored))
    if hits < _FEWEST_HITS:
        return 0.0
    return min(hits * training_rows / len(stored) / len(positions), 1.0)


def _hashes(positions: np.ndarray) -> np.ndarray:
    """Of 48 bits, which JSON holds exactly. Written out, since stored ones must keep matching."""
    hashes = np.zeros(len(positions), np.uint64)
    for bits in (positions + np.float32(0)).view(np.uint32).T:
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ bits) * _ODD
    return (hashes >> np.uint64(16)).astype(np.int64)
