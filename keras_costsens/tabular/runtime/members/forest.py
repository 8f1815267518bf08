"""Trained trees as a member of a blend."""

import dataclasses
import functools
from typing import Any

import numpy as np

from keras_costsens.tabular.runtime.members.network import NUMPY, average
from keras_costsens.tabular.runtime.members.quick_scorer import QuickScorer
from keras_costsens.tabular.runtime.members.rowwise_scorer import RowwiseScorer
from keras_costsens.tabular.runtime.members.tree_layout import TreeLayout, start_logits

_MANY_ROWS = 200  # from here on tables of the leaves pay for their making


@dataclasses.dataclass(frozen=True, eq=False)
class Forest:
    """Trained trees.

    Attributes:
        nodes: float32, as `tree_layout` describes.
        bias: `(outputs,)`, added to the logits. It is what Keras can train further.
        depth: The most steps from a root to a leaf.
        start: As in `TreeLayout`.
    """

    nodes: np.ndarray = dataclasses.field(repr=False)
    bias: np.ndarray
    depth: int
    start: int | None = None

    @property
    def plan(self) -> TreeLayout:
        rounds, outputs, size, _ = self.nodes.shape
        return TreeLayout(rounds, outputs, size // 2 + 1, self.depth, self.start)

    @property
    def weights(self) -> list[np.ndarray]:
        """In the order of the Keras layer's."""
        return [self.bias, self.nodes]

    def probabilities(self, positions: np.ndarray) -> np.ndarray:
        """`(N, K)`, from `Encoding.positions`."""
        return average(self.logits(positions)[:, None], NUMPY)

    def logits(self, positions: np.ndarray) -> np.ndarray:
        """`(N, outputs)`."""
        scorer = self._quick_scorer if len(positions) >= _MANY_ROWS else self._rowwise_scorer
        logits = scorer.logits(positions) + self.bias
        if self.start is not None:
            logits += start_logits(positions, self.start, len(self.bias))
        return logits

    @functools.cached_property
    def _rowwise_scorer(self) -> RowwiseScorer:
        return RowwiseScorer(self.nodes, self.depth)

    @functools.cached_property
    def _quick_scorer(self) -> QuickScorer:
        return QuickScorer(self.nodes, self.depth)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled without what is cached."""
        return Forest, (self.nodes, self.bias, self.depth, self.start)
