"""Recognising training rows when they come again, by their hashes."""

import base64
import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

_MOST_HASHES = 20_000
_FEWEST_HITS, _LEAST_Z = 3, 3  # beyond those that chance gives: in rows, and in standard errors
_LEAST_UNIQUE, _MOST_CHANCE = 0.5, 0.15  # beyond these, rows recur too often to tell
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclasses.dataclass(frozen=True)
class SeenRows:
    """The training rows that were unlike all the others. Common rows recur by nature.

    Attributes:
        hashes: The smallest of theirs, which make a random sample; as int64 in base64.
        unique_share: Their share of the training rows.
        chance: That of a new row being like one of them, by the Good-Turing estimate.
    """

    hashes: str
    unique_share: float = 1.0
    chance: float = 0.0

    def __post_init__(self) -> None:
        if len(base64.b64decode(self.hashes)) % 8 or not 0 <= self.chance < self.unique_share:
            raise ValueError("the hashes of the training rows cannot be read")

    @classmethod
    def of(cls, positions: np.ndarray) -> Self:
        hashes, counts = np.unique(_hashes(positions), return_counts=True)
        unique_share = np.count_nonzero(counts == 1) / len(positions)
        chance = 2 * np.count_nonzero(counts == 2) / len(positions)
        if unique_share < _LEAST_UNIQUE or chance > _MOST_CHANCE:
            return cls("")
        return cls(packed(hashes[counts == 1][:_MOST_HASHES]), unique_share, chance)

    def share_of(self, positions: np.ndarray) -> float:
        """An estimate of the share of these rows that were trained on; 0 if it may be chance."""
        stored = np.frombuffer(base64.b64decode(self.hashes), "<i8")
        hashes = _hashes(positions)
        sample = hashes[hashes <= stored.max(initial=-1)]
        expected = self.chance * len(sample)
        excess = np.count_nonzero(np.isin(sample, stored)) - expected
        if excess < max(_FEWEST_HITS, _LEAST_Z * expected**0.5):
            return 0.0
        return min(excess / len(sample) / (self.unique_share - self.chance), 1.0)


def packed(hashes: np.ndarray | Sequence[int]) -> str:
    return base64.b64encode(np.array(hashes, "<i8").tobytes()).decode()


def _hashes(positions: np.ndarray) -> np.ndarray:
    """Of 48 bits. Written out, since stored ones must keep matching."""
    hashes = np.zeros(len(positions), np.uint64)
    for bits in (positions + np.float32(0)).view(np.uint32).T:
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ bits) * _ODD
    return (hashes >> np.uint64(16)).astype(np.int64)
