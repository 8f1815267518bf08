"""The layers of the tabular network. All its members are computed at once."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from keras_costsens._keras.tensors import Tensor
from keras_costsens.tables.encoding.features import MISSING, Feature


class Expansion(keras.layers.Layer):
    """From positions to centred piecewise-linear and one-hot codes.

    A missing value gets the average code, so one that training never saw shifts nothing.
    """

    def __init__(self, features: Sequence[Feature], **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        units: list[tuple[int, int, bool, float]] = []
        for owner, feature in enumerate(features):
            units += [(owner, k, bool(feature.edges), m) for k, m in enumerate(feature.means)]
            if feature.missing_share:
                units.append((owner, MISSING, False, feature.missing_share))
        self.owners, levels, self._is_ramp, means = map(np.array, zip(*units, strict=True))
        self._levels, self._means = levels.astype("float32"), means.astype("float32")

    def call(self, positions: Tensor) -> Tensor:
        spread = ops.take(ops.cast(positions, "float32"), self.owners.astype("int32"), axis=1)
        offsets = spread - self._levels
        codes = ops.where(self._is_ramp, ops.clip(offsets, 0, 1), ops.cast(offsets == 0, "float32"))
        absent = ops.logical_and(spread == MISSING, self._levels != MISSING)
        return ops.where(absent, 0.0, codes - self._means)


class Style(NamedTuple):
    """What sets one member apart.

    Attributes:
        sparsity: The weight of a group lasso on the first layer, one group per feature. It lets a
            network ignore the columns that carry nothing, as a tree does.
        bend: The activation is `x * sigmoid(bend * x)`: nearly linear at 1, nearly a ReLU at 3.
    """

    sparsity: float = 0.0
    bend: float = 3.0


class Members(keras.layers.Layer):
    """Independent MLPs on one input. Every weight has the member as its first axis.

    Args:
        owners: For each input unit, the feature that it codes.
        sizes: Units of the hidden layers, then of the output.
        styles: One `Style` for each member.
    """

    def __init__(
        self,
        owners: np.ndarray,
        sizes: Sequence[int],
        styles: Sequence[Style],
        l2: float,
        dropout: float,
        seed: int | None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._owners = owners.astype("int32")
        self._sparsity, self._bends = np.array(styles, "float32").T
        self._l2, self._dropout = l2, dropout
        random = np.random.default_rng(seed)
        self._seeds = keras.random.SeedGenerator(int(random.integers(2**31)))
        self.kernels, self.biases = [], []
        for inputs, outputs in itertools.pairwise([len(owners), *sizes]):
            bound = 1 / math.sqrt(inputs)
            start = keras.initializers.RandomUniform(-bound, bound, int(random.integers(2**31)))
            self.kernels.append(self.add_weight((len(styles), inputs, outputs), start))
            self.biases.append(self.add_weight((len(styles), 1, outputs), "zeros"))
        self.built = True

    def call(self, codes: Tensor, training: bool = False) -> Tensor:
        """Logits `(N, members, outputs)`."""
        if self._l2:
            self.add_loss(self._l2 * sum(ops.mean(ops.sum(w * w, (1, 2))) for w in self.kernels))
        if training and self._sparsity.any():
            squares = ops.transpose(ops.sum(ops.square(self.kernels[0]), axis=-1))
            groups = ops.segment_sum(squares, self._owners, int(self._owners.max()) + 1)
            self.add_loss(ops.mean(ops.sum(ops.sqrt(groups + 1e-8), axis=0) * self._sparsity))
        return self.forward(codes, training=training)

    def forward(self, codes: Tensor, only: slice | None = None, training: bool = False) -> Tensor:
        """The logits of all members, or of `only` some."""
        kernels, biases = (
            [weight[only] if only else weight for weight in weights]
            for weights in (self.kernels, self.biases)
        )
        x = ops.einsum("bi,mio->mbo", codes, kernels[0]) + biases[0]
        for kernel, bias in zip(kernels[1:], biases[1:], strict=True):
            x = x * ops.sigmoid(x * self._bends[only or slice(None), None, None])
            if training and self._dropout:
                # One mask for all members: drawing one each would take longer than the layer.
                draws = keras.random.uniform(ops.shape(x)[1:], seed=self._seeds)
                x = x * (ops.cast(draws >= self._dropout, x.dtype) / (1 - self._dropout))
            x = ops.matmul(x, kernel) + bias
        return ops.transpose(x, (1, 0, 2))
