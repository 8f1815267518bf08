"""A random sample of bounded size, from rows that come in batches."""

from collections.abc import Mapping

import numpy as np

_SLACK = 1.25  # so that the sample is not cut back after every batch


class Sample:
    """Each row gets a random key, and those with the least keys stay, in their order.

    The result does not depend on how the rows were cut into batches.

    Attributes:
        seen: The number of rows so far.
    """

    def __init__(self, most_rows: int, most_values: int, seed: int = 0) -> None:
        self.seen = 0
        self._size, self._most_values = most_rows, most_values
        self._random = np.random.default_rng(seed)
        self._threshold = 1.0
        self._keys: list[np.ndarray] = []
        self._parts: dict[str, list[np.ndarray]] = {}
        self._held = 0

    def add(self, arrays: Mapping[str, np.ndarray], wanted: np.ndarray) -> None:
        """Offer the `wanted` rows of arrays of one length, by their indices."""
        width = sum(array[:1].size for array in arrays.values())
        self._size = min(self._size, max(self._most_values // width, 1))
        keys = self._random.random(len(wanted))
        kept = keys < self._threshold
        self.seen += len(wanted)
        if self._parts and not kept.any():
            return
        self._keys.append(keys[kept])
        self._held += int(np.count_nonzero(kept))
        for name, array in arrays.items():
            self._parts.setdefault(name, []).append(array[wanted[kept]])
        if self._held > _SLACK * self._size:
            self._cut_back()

    def arrays(self) -> dict[str, np.ndarray]:
        self._cut_back()
        return {name: parts[0] for name, parts in self._parts.items()}

    def _cut_back(self) -> None:
        keys = np.concatenate(self._keys)
        if len(keys) > self._size:
            self._threshold = np.partition(keys, self._size)[self._size]
        for name, parts in self._parts.items():
            pairs = zip(parts, self._keys, strict=True)
            self._parts[name] = [np.concatenate([a[own < self._threshold] for a, own in pairs])]
        self._keys = [keys[keys < self._threshold]]
        self._held = len(self._keys[0])
