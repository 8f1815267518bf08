"""Boosted trees as one array, and the walk down them, written once for NumPy and for Keras.

The array is `(rounds, outputs, nodes, 6)`, and an output's logit is the sum over the rounds. A row
goes left at a node if `low <= position <= high`. That one test serves a number, with or without
its gaps, and a category. Node 0 is the root. The later half of the nodes are the leaves, which
lead to themselves.
"""

import dataclasses
from typing import Any

import numpy as np

FIELDS = 6
FEATURE, LOW, HIGH, LEFT, RIGHT, VALUE = range(FIELDS)


@dataclasses.dataclass(frozen=True)
class Layout:
    """The shape of some trees. `depth` is the most steps from a root to a leaf."""

    rounds: int
    outputs: int
    leaves: int
    depth: int

    @property
    def num_classes(self) -> int:
        return max(self.outputs, 2)

    def weight_shapes(self) -> list[tuple[int, ...]]:
        """Of the bias, and of the nodes."""
        return [(self.outputs,), (self.rounds, self.outputs, 2 * self.leaves - 1, FIELDS)]


def check_nodes(nodes: np.ndarray, features: int) -> None:
    for field, limit in ((FEATURE, features), (LEFT, nodes.shape[2]), (RIGHT, nodes.shape[2])):
        if nodes[..., field].min() < 0 or nodes[..., field].max() >= limit:
            raise ValueError("the trees name features or nodes that do not exist")


def walk(positions: Any, nodes: Any, depth: int, xp: Any) -> Any:
    """The sum of the leaves that each row reaches, `(N, outputs)`."""
    rounds, outputs, size, _ = nodes.shape
    flat = xp.reshape(nodes, (-1, FIELDS))
    roots = np.arange(0, rounds * outputs * size, size, dtype="int32")

    def step(_: Any, at: Any) -> Any:
        node = xp.take(flat, at, axis=0)
        values = xp.take_along_axis(positions, xp.cast(node[..., FEATURE], "int32"), axis=1)
        inside = xp.logical_and(node[..., LOW] <= values, values <= node[..., HIGH])
        return xp.add(xp.cast(xp.where(inside, node[..., LEFT], node[..., RIGHT]), "int32"), roots)

    start = xp.add(xp.zeros_like(positions[:, :1], dtype="int32"), roots)
    leaves = xp.take(flat, xp.fori_loop(0, depth, step, start), axis=0)[..., VALUE]
    return xp.sum(xp.reshape(leaves, (-1, rounds, outputs)), axis=1)
