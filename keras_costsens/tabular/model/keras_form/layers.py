"""The layers of the tabular network: its weights, its penalties and its dropout."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens._keras.tensors import Tensor
from keras_costsens.tabular.encoding.codes import Codes
from keras_costsens.tabular.model.members.network import Architecture, member_logits, project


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
        rate, draws = (
            self._architecture.dropout,
            keras.random.uniform(ops.shape(x)[1:], seed=self._seeds),
        )
        return x * (ops.cast(draws >= rate, x.dtype) / (1 - rate))
