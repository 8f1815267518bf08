"""The forward pass of the tabular network, written once for NumPy and for Keras.

The network is several small MLPs, its members, which are computed at once: every weight has the
member as its first axis. `xp` is `keras.ops`, or `NUMPY`.
"""

import dataclasses
import functools
import itertools
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from keras_costsens._utils.threads import map_blocks
from keras_costsens.tables.encoding.codes import Codes
from keras_costsens.tables.encoding.features import Encoding

_BLOCK_VALUES = 2**17  # the activations of a block of rows stay in the processor's cache
_FEWEST_BLOCK_ROWS = 64


def _sigmoid(x: np.ndarray) -> np.ndarray:
    """In one array, which takes a fraction of the time of SciPy's."""
    result = np.negative(x)
    np.exp(result, out=result)
    result += 1
    return np.reciprocal(result, out=result)


def _softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


NUMPY = types.SimpleNamespace(
    cast=np.asarray,
    clip=np.clip,
    concatenate=np.concatenate,
    logical_and=np.logical_and,
    matmul=np.matmul,
    mean=np.mean,
    multiply=np.multiply,
    sigmoid=_sigmoid,
    softmax=_softmax,
    subtract=np.subtract,
    take=np.take,
    tensordot=np.tensordot,
    transpose=np.transpose,
    where=np.where,
)


class Style(NamedTuple):
    """What sets one member apart.

    Attributes:
        sparsity: The weight of a group lasso on the first layer, one group per feature. It lets a
            network ignore the columns that carry nothing, as a tree does.
        bend: The activation is `x * sigmoid(bend * x)`: nearly linear at 1, nearly a ReLU at 3.
    """

    sparsity: float = 0.0
    bend: float = 3.0


@dataclasses.dataclass(frozen=True)
class Architecture:
    """The shape of a network, and how it is regularised. `styles` has one entry per member."""

    num_classes: int
    styles: Sequence[Style]
    hidden: Sequence[int] = (64, 64)
    dropout: float = 0.1
    l2: float = 0.0
    seed: int | None = None

    @property
    def bends(self) -> np.ndarray:
        return np.array([style.bend for style in self.styles], "float32")

    def weight_shapes(self, units: int) -> list[tuple[int, int, int]]:
        """Each layer's kernel and then its bias, for an input of `units` codes."""
        outputs = 1 if self.num_classes == 2 else self.num_classes
        shapes = []
        for before, after in itertools.pairwise([units, *self.hidden, outputs]):
            shapes += [(len(self.styles), before, after), (len(self.styles), 1, after)]
        return shapes


def member_logits(
    codes: Any,
    weights: Sequence[Any],
    bends: np.ndarray,
    xp: Any,
    dropout: Callable[[Any], Any] | None = None,
) -> Any:
    """Logits `(N, members, K or 1)` from codes `(N, units)`."""
    kernels, biases = weights[::2], weights[1::2]
    x = xp.transpose(xp.tensordot(codes, kernels[0], axes=[[1], [1]]), (1, 0, 2)) + biases[0]
    for kernel, bias in zip(kernels[1:], biases[1:], strict=True):
        x = x * xp.sigmoid(xp.multiply(x, bends[:, None, None]))
        if dropout is not None:
            x = dropout(x)
        x = xp.matmul(x, kernel) + bias
    return xp.transpose(x, (1, 0, 2))


def average(logits: Any, xp: Any) -> Any:
    """Probabilities `(N, K)`, from logits `(N, members, K or 1)`."""
    if logits.shape[-1] > 1:
        return xp.mean(xp.softmax(logits), axis=1)
    return xp.mean(xp.sigmoid(xp.concatenate([-logits, logits], axis=-1)), axis=1)


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """A trained network as plain arrays, in the order of `Architecture.weight_shapes`."""

    encoding: Encoding
    architecture: Architecture
    weights: Sequence[np.ndarray] = dataclasses.field(repr=False)

    @functools.cached_property
    def codes(self) -> Codes:
        return Codes(self.encoding.features)

    @functools.cached_property
    def _fast_weights(self) -> list[np.ndarray]:
        """The first kernel is laid out so that all members take one product, with no copy."""
        by_unit = np.ascontiguousarray(self.weights[0].transpose(1, 0, 2))
        return [by_unit.transpose(1, 0, 2), *self.weights[1:]]

    def probabilities(self, positions: np.ndarray) -> np.ndarray:
        """Float64 `(N, K)`, from `encoding.positions`."""
        codes, weights, bends = self.codes, self._fast_weights, self.architecture.bends
        result = np.empty((len(positions), self.architecture.num_classes))

        def fill(rows: slice) -> None:
            with np.errstate(over="ignore"):
                logits = member_logits(codes.expand(positions[rows], NUMPY), weights, bends, NUMPY)
                result[rows] = average(logits, NUMPY)

        size = max(_BLOCK_VALUES // weights[1].size, _FEWEST_BLOCK_ROWS)
        map_blocks(fill, len(positions), size)
        return result / result.sum(axis=1, keepdims=True)

    def select(self, members: Sequence[int]) -> "Network":
        """A network of some of the members."""
        styles = [self.architecture.styles[member] for member in members]
        architecture = dataclasses.replace(self.architecture, styles=styles)
        return Network(self.encoding, architecture, [w[list(members)] for w in self.weights])
