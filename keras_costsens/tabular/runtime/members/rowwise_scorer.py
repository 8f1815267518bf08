"""Trees for a few rows, where NumPy's time goes into its calls and not into their work.

Every split is tested at once. A step down all the trees is then a single call.
"""

import numpy as np

from keras_costsens.tabular.runtime.members.tree_layout import (
    FEATURE,
    FIELDS,
    HIGH,
    LEFT,
    LOW,
    RIGHT,
    VALUE,
)


class RowwiseScorer:
    """Nodes are numbered through all the trees."""

    def __init__(self, nodes: np.ndarray, depth: int) -> None:
        self._depth, (self._outputs, size) = depth, nodes.shape[1:3]
        # By place and then by tree, so that all the splits come before all the leaves.
        by_place = nodes.reshape(-1, size, FIELDS).transpose(2, 1, 0)
        self._roots = np.arange(by_place.shape[2], dtype="int32")
        splits = by_place[:, : size // 2]
        self._features = splits[FEATURE].astype(np.intp).ravel()
        self._lows, self._highs = splits[LOW].ravel(), splits[HIGH].ravel()
        lefts, rights = (
            (by_place[side].astype("int32") * len(self._roots) + self._roots).ravel()
            for side in (LEFT, RIGHT)
        )
        self._rights, self._turns = rights, (lefts - rights)[: len(self._features)]
        self._values = by_place[VALUE].ravel()

    def logits(self, positions: np.ndarray) -> np.ndarray:
        """`(N, outputs)`."""
        logits = np.empty((len(positions), self._outputs))
        for index, row in enumerate(positions):
            values, following = row.take(self._features), self._rights.copy()
            goes_left = (self._lows <= values) & (values <= self._highs)
            following[: len(goes_left)] += goes_left * self._turns
            at = self._roots
            for _ in range(self._depth):
                at = following.take(at)
            logits[index] = self._values.take(at).reshape(-1, self._outputs).sum(0, np.float64)
        return logits
