"""Trees as tables of bits, for many rows: QuickScorer (Lucchese et al. 2015), for NumPy.

A tree's leaves are the bits of an integer. Each value of a feature rules some of them out, and a
table holds what is left, for every tree side by side. The AND over the features leaves one bit in
each tree. That takes whole rows of the tables, where a walk must fetch every node on its own.
"""

import numpy as np

from keras_costsens._utils.threads import map_blocks
from keras_costsens.tabular.runtime.members.tree_layout import (
    FEATURE,
    FIELDS,
    HIGH,
    LEFT,
    LOW,
    RIGHT,
    VALUE,
)

_BLOCK_TREES = 256  # their tables, and the masks of a block of rows, stay in the processor's cache
_BLOCK_ROWS = 512
_MOST_BYTES_KEPT = 2**24  # all the tables together would outweigh a large model 20 times


class QuickScorer:
    """Gives what a walk down each tree would give."""

    def __init__(self, nodes: np.ndarray, depth: int) -> None:
        self._outputs, size = nodes.shape[1:3]
        trees, first_leaf = nodes.reshape(-1, size, FIELDS), size // 2
        self._values = np.ascontiguousarray(trees[:, first_leaf:, VALUE])
        below = _leaves_below(trees, depth)
        self._all_leaves = below[:, 0]
        # Every split, tree by tree. An unused node leads to the root.
        self._trees, places = np.nonzero(trees[:, :first_leaf, LEFT])
        splits = trees[self._trees, places]
        self._features, self._lows = splits[:, FEATURE].astype(int), splits[:, LOW]
        self._highs = splits[:, HIGH]
        elsewhere = ~below[self._trees, places]
        self._if_left = elsewhere | below[self._trees, splits[:, LEFT].astype(int)]
        self._if_right = elsewhere | below[self._trees, splits[:, RIGHT].astype(int)]
        self._bins = {feature: self._bin_ends(feature) for feature in np.unique(self._features)}
        size = sum(map(len, self._bins.values())) * self._all_leaves.itemsize
        self._trees_kept = _MOST_BYTES_KEPT // max(size, 1)
        self._kept: dict[int, dict[int, np.ndarray]] = {}

    def logits(self, positions: np.ndarray) -> np.ndarray:
        """`(N, outputs)`."""
        bins = {
            feature: np.searchsorted(ends, positions[:, feature])
            for feature, ends in self._bins.items()
        }
        logits = np.zeros((len(positions), self._outputs))
        for start in range(0, len(self._values), _BLOCK_TREES):
            self._add_trees(slice(start, start + _BLOCK_TREES), bins, logits)
        return logits

    def _bin_ends(self, feature: int) -> np.ndarray:
        """The largest position in each range that no split divides."""
        own = self._features == feature
        under = np.nextafter(self._lows[own], np.float32("-inf"))
        return np.unique(np.concatenate([under, self._highs[own], [np.float32("inf")]]))

    def _add_trees(self, trees: slice, bins: dict[int, np.ndarray], logits: np.ndarray) -> None:
        tables, values = self._kept.get(trees.start) or self._tables(trees), self._values[trees]
        if trees.start < self._trees_kept:
            self._kept[trees.start] = tables
        starts = np.arange(0, values.size, values.shape[1])
        outputs = (trees.start + np.arange(len(values))) % self._outputs
        to_outputs = np.eye(self._outputs, dtype="float32")[outputs]

        def add(rows: slice) -> None:
            masks = np.tile(self._all_leaves[trees], (len(logits[rows]), 1))
            for feature, table in tables.items():
                masks &= table.take(bins[feature][rows], axis=0)
            leaves = np.bitwise_count(masks - 1)
            logits[rows] += values.take(leaves + starts) @ to_outputs

        map_blocks(add, len(logits), _BLOCK_ROWS)

    def _tables(self, trees: slice) -> dict[int, np.ndarray]:
        """By feature, `(bins, trees)`."""
        splits = np.arange(*np.searchsorted(self._trees, [trees.start, trees.stop]))
        tables = {}
        for feature in np.unique(self._features[splits]):
            own, ends = splits[self._features[splits] == feature], self._bins[feature][:, None]
            inside = (self._lows[own] <= ends) & (ends <= self._highs[own])
            left_over = np.where(inside, self._if_left[own], self._if_right[own])
            users, firsts = np.unique(self._trees[own] - trees.start, return_index=True)
            table = np.tile(self._all_leaves[trees], (len(ends), 1))
            table[:, users] = np.bitwise_and.reduceat(left_over, firsts, axis=1)
            tables[feature] = table
        return tables


def _leaves_below(trees: np.ndarray, depth: int) -> np.ndarray:
    """For each node, the bits of the leaves that it leads to."""
    first_leaf = trees.shape[1] // 2
    leaves = trees.shape[1] - first_leaf
    below = np.zeros(trees.shape[:2], np.min_scalar_type(2**leaves - 1))
    below[:, first_leaf:] = [2**leaf for leaf in range(leaves)]
    lefts, rights = (trees[:, :first_leaf, side].astype(int) for side in (LEFT, RIGHT))
    for _ in range(depth):
        on_left = np.take_along_axis(below, lefts, axis=1)
        below[:, :first_leaf] = on_left | np.take_along_axis(below, rights, axis=1)
    return below
