"""The categories that a model knows, and finding cells among them.

Those of a column with many may be people's names or addresses, so they are stored as keyed hashes.
The hash is SipHash-2-4, which TensorFlow computes too.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
from siphash24 import siphash24

from keras_costsens.tabular.io.cells import spelling
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.rounding import FEWEST_ALIKE

MISSING, UNSEEN = -1, -2
HASH_MARK, HASH_BUCKETS = "#", 2**63 - 1
_MOST_READABLE = 20
_MOST_RARE = 2


def key_for(cells: Categories) -> str | None:
    """That of a column with many categories, or several rare ones."""
    counts = cells.counts()
    rare = np.count_nonzero((counts > 0) & (counts < FEWEST_ALIKE))
    if np.count_nonzero(counts) <= _MOST_READABLE and rare <= _MOST_RARE:
        return None
    return new_key(cells)


def new_key(cells: Categories) -> str:
    """The column's rows make it, so that a fit can be repeated."""
    digest = hashlib.sha256("\0".join(cells.levels).encode())
    digest.update(cells.codes.astype("<i8").tobytes())
    return digest.hexdigest()[:32]


def as_stored(levels: Sequence[str], key: str | None) -> list[str]:
    """A hashed code loses its leading zeros, unless they tell it from another code."""
    if key is None:
        return list(levels)
    unpadded = _unpadded(levels)
    return [
        _hashed(_bare(level) if unpadded.get(_bare(level)) == place else level, key)
        for place, level in enumerate(levels)
    ]


class Places:
    """Finds cells among stored levels.

    Attributes:
        known: The place of each level, and of the other spellings of a yes or a no.
    """

    def __init__(self, levels: Sequence[str], key: str | None) -> None:
        self.key = key
        self.known = spelling.with_synonyms({level: place for place, level in enumerate(levels)})
        self._unpadded = _unpadded(levels)

    def of(self, cells: Categories) -> np.ndarray:
        return cells.lookup(map(self._place, cells.levels), MISSING)

    def _place(self, text: str) -> int:
        if text in self.known:
            return self.known[text]
        # A spreadsheet or pandas takes the zeros off a code, whether before training or after.
        if self.key is None:
            place = self._unpadded.get(_bare(text))
        else:
            place = self.known.get(_hashed(text, self.key))
            if place is None and text.isdigit():
                place = self.known.get(_hashed(_bare(text), self.key))
        if place is not None:
            return place
        return MISSING if text in spelling.MAYBE_WORDS else UNSEEN


def hash_of(text: str, key: str) -> int:
    digest = siphash24(text.encode(), key=bytes.fromhex(key)).digest()
    return int.from_bytes(digest, "little") % HASH_BUCKETS


def _hashed(text: str, key: str) -> str:
    return f"{HASH_MARK}{hash_of(text, key)}"


def _bare(code: str) -> str:
    return code.lstrip("0") or "0"


def _unpadded(levels: Sequence[str]) -> dict[str, int]:
    """The place of each code without its leading zeros; `UNSEEN` where two codes then agree."""
    places: dict[str, int] = {}
    for place, level in enumerate(levels):
        if level.isdigit():
            places[_bare(level)] = UNSEEN if _bare(level) in places else place
    return places
