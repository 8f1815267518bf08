"""Boosted trees as one array, which Keras walks and the runtime scores.

The array is `(rounds, outputs, nodes, 6)`, and an output's logit is the sum over the rounds. A row
goes left at a node if `low <= position <= high`. That one test serves a number, with or without
its gaps, and a category. Node 0 is the root. The later half of the nodes are the leaves, which
lead to themselves.
"""

import dataclasses
from typing import Any

import numpy as np

from keras_costsens.tabular.encoding.words import SCORE_EDGES

FIELDS = 6
FEATURE, LOW, HIGH, LEFT, RIGHT, VALUE = range(FIELDS)


@dataclasses.dataclass(frozen=True)
class TreeLayout:
    """The shape of some trees. `depth` is the most steps from a root to a leaf.

    With a `start`, they add to the scores of a text, which are the features from that one on.
    """

    rounds: int
    outputs: int
    leaves: int
    depth: int
    start: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.depth <= self.leaves:
            raise ValueError(f"trees of {self.leaves} leaves cannot have depth {self.depth}")

    @property
    def num_classes(self) -> int:
        return max(self.outputs, 2)

    def weight_shapes(self) -> list[tuple[int, ...]]:
        """Of the bias, and of the nodes."""
        return [(self.outputs,), (self.rounds, self.outputs, 2 * self.leaves - 1, FIELDS)]


def start_logits(positions: Any, start: int, outputs: int) -> Any:
    """The scores of a text, from its positions in their even bins; in NumPy or in Keras."""
    low, second = SCORE_EDGES[:2].tolist()
    return low + (second - low) * positions[:, start : start + outputs]


def check_nodes(nodes: np.ndarray, features: int) -> None:
    for field, limit in ((FEATURE, features), (LEFT, nodes.shape[2]), (RIGHT, nodes.shape[2])):
        if nodes[..., field].min() < 0 or nodes[..., field].max() >= limit:
            raise ValueError("the trees name features or nodes that do not exist")
