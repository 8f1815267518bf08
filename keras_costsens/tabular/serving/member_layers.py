"""A Keras layer for each kind of member. Those give logits `(N, models, K or 1)`."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens._keras.tensors import Tensor
from keras_costsens.calibration.scaling import Scaling, floored_logs
from keras_costsens.tabular.encoding.codes import Codes
from keras_costsens.tabular.problem.score_columns import by_class
from keras_costsens.tabular.runtime.members.network import Architecture, member_logits, project
from keras_costsens.tabular.runtime.members.score_calibration import ScoreLayout
from keras_costsens.tabular.runtime.members.tree_layout import (
    FEATURE,
    FIELDS,
    HIGH,
    LEFT,
    LOW,
    RIGHT,
    VALUE,
    TreeLayout,
    start_logits,
)

_BLOCK_TREES = 128  # walked at once; all of them would take a large batch gigabytes


class Expansion(keras.layers.Layer):
    """From positions to codes."""

    def __init__(self, codes: Codes, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self._codes = codes
        self.built = True

    def call(self, positions: Tensor) -> Tensor:
        return self._codes.expand(ops.cast(positions, "float32"), ops)


class Members(keras.layers.Layer):
    """Independent MLPs on one input, whose units code the features `owners`."""

    def __init__(self, owners: np.ndarray, architecture: Architecture, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._owners, self._architecture = owners, architecture
        self._sparsity = np.array([style.sparsity for style in architecture.styles], "float32")
        random = np.random.default_rng(architecture.seed)
        self._seeds = keras.random.SeedGenerator(int(random.integers(2**31)))
        shapes = architecture.weight_shapes(len(owners))
        for kernel_shape, bias_shape in zip(shapes[::2], shapes[1::2], strict=True):
            bound = 1 / math.sqrt(kernel_shape[1])
            start = keras.initializers.RandomUniform(-bound, bound, int(random.integers(2**31)))
            self.add_weight(kernel_shape, start)
            self.add_weight(bias_shape, "zeros")
        self.built = True

    def call(self, codes: Tensor, training: bool = False) -> Tensor:
        """Logits `(N, members, outputs)`."""
        kernels, l2 = self.weights[::2], self._architecture.l2
        if l2:
            self.add_loss(l2 * sum(ops.mean(ops.sum(w * w, (1, 2))) for w in kernels))
        if training and self._sparsity.any():
            squares = ops.transpose(ops.sum(ops.square(kernels[0]), axis=-1))
            groups = ops.segment_sum(squares, self._owners, int(self._owners.max()) + 1)
            norms = ops.sum(ops.sqrt(groups + 1e-8), axis=0)
            self.add_loss(ops.mean(ops.multiply(norms, self._sparsity)))
        dropout = self._dropout if training and self._architecture.dropout else None
        projected = project(codes, kernels[0], ops)
        return member_logits(projected, self.weights, self._architecture.bends, ops, dropout)

    def of_some(self, codes: Tensor, members: slice) -> Tensor:
        """The logits of some members only, outside training."""
        weights = [weight[members] for weight in self.weights]
        projected = project(codes, weights[0], ops)
        return member_logits(projected, weights, self._architecture.bends[members], ops)

    def _dropout(self, x: Tensor) -> Tensor:
        # One mask for all members: drawing one each would take longer than the layer.
        rate = self._architecture.dropout
        draws = keras.random.uniform(ops.shape(x)[1:], seed=self._seeds)
        return x * (ops.cast(draws >= rate, x.dtype) / (1 - rate))


class Trees(keras.layers.Layer):
    """Boosted trees. Only their bias is trainable."""

    def __init__(self, layout: TreeLayout, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self._layout = layout
        bias_shape, nodes_shape = layout.weight_shapes()
        self.bias = self.add_weight(bias_shape, "zeros")
        self.nodes = self.add_weight(nodes_shape, "zeros", trainable=False)
        self.built = True

    def call(self, positions: Tensor) -> Tensor:
        """Logits `(N, 1, outputs)`."""
        layout, positions = self._layout, ops.stop_gradient(ops.cast(positions, "float32"))
        rounds = min(max(_BLOCK_TREES // layout.outputs, 1), layout.rounds)
        # A tree of zeros stays at its root, and adds nothing.
        nodes = ops.stop_gradient(ops.convert_to_tensor(self.nodes))
        padded = ops.pad(nodes, [(0, -layout.rounds % rounds), (0, 0), (0, 0), (0, 0)])
        blocks = ops.reshape(padded, (-1, rounds, layout.outputs, padded.shape[2], FIELDS))

        def add_block(index: Tensor, total: Tensor) -> Tensor:
            return total + _walk(positions, blocks[index], layout.depth)

        zeros = ops.repeat(ops.zeros_like(positions[:, :1]), layout.outputs, axis=1)
        total = ops.stop_gradient(ops.fori_loop(0, blocks.shape[0], add_block, zeros))
        if layout.start is not None:
            total += start_logits(positions, layout.start, layout.outputs)
        return (total + self.bias)[:, None]


def _walk(positions: Tensor, nodes: Tensor, depth: int) -> Tensor:
    """The sum of the leaves that each row reaches, `(N, outputs)`."""
    rounds, outputs, size, _ = nodes.shape
    flat = ops.reshape(nodes, (-1, FIELDS))
    roots = np.arange(0, rounds * outputs * size, size, dtype="int32")

    def step(_: Tensor, at: Tensor) -> Tensor:
        node = ops.take(flat, at, axis=0)
        values = ops.take_along_axis(positions, ops.cast(node[..., FEATURE], "int32"), axis=1)
        inside = ops.logical_and(node[..., LOW] <= values, values <= node[..., HIGH])
        return ops.add(
            ops.cast(ops.where(inside, node[..., LEFT], node[..., RIGHT]), "int32"), roots
        )

    start = ops.add(ops.zeros_like(positions[:, :1], dtype="int32"), roots)
    leaves = ops.take(flat, ops.fori_loop(0, depth, step, start), axis=0)[..., VALUE]
    return ops.sum(ops.reshape(leaves, (-1, rounds, outputs)), axis=1)


class Scores(keras.layers.Layer):
    """A calibration of someone else's scores. It is not trained."""

    def __init__(self, plan: ScoreLayout, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self._first_class = plan.first_class
        for shape in plan.weight_shapes():
            self.add_weight(shape, "zeros", trainable=False)
        self.built = True

    def call(self, positions: Tensor) -> Tensor:
        """Logits `(N, 1, K)`."""
        floors, *scaling = map(ops.convert_to_tensor, self.weights)
        scores = by_class(ops.cast(positions, "float32"), self._first_class, ops)
        return Scaling(*scaling).logits(floored_logs(scores, floors, False, ops), ops)[:, None]
