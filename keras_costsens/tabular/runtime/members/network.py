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
from keras_costsens.tabular.encoding.codes import Codes
from keras_costsens.tabular.encoding.features import Encoding

_BLOCK_VALUES = 2**17  # the activations of a block of rows stay in the processor's cache
_FEWEST_BLOCK_ROWS = 64
_MANY_ROWS = 2000  # from here on a table of the first layer pays for its making


def _sigmoid(x: np.ndarray) -> np.ndarray:
    """Through tanh, NumPy's quickest way. It loses values below 1e-7, as an activation may."""
    result = x * 0.5
    np.tanh(result, out=result)
    result *= 0.5
    result += 0.5
    return result


def _softmax(x: np.ndarray) -> np.ndarray:
    by_class = np.ascontiguousarray(x.T)  # NumPy is slow to reduce over a short last axis
    powers = np.exp(by_class - by_class.max(axis=0))
    return (powers / powers.sum(axis=0)).T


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
    zeros_like=np.zeros_like,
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


def project(codes: Any, kernel: Any, xp: Any) -> Any:
    """The first layer before its bias, `(N, members, outputs)`, from codes `(N, units)`."""
    return xp.tensordot(codes, kernel, axes=[[1], [1]])


def member_logits(
    projected: Any,
    weights: Sequence[Any],
    bends: np.ndarray,
    xp: Any,
    dropout: Callable[[Any], Any] | None = None,
) -> Any:
    """Logits `(N, members, K or 1)`, from the result of `project`."""
    kernels, biases = weights[::2], weights[1::2]
    x = xp.transpose(projected, (1, 0, 2)) + biases[0]
    for kernel, bias in zip(kernels[1:], biases[1:], strict=True):
        x = x * xp.sigmoid(xp.multiply(x, bends[:, None, None]))
        if dropout is not None:
            x = dropout(x)
        x = xp.matmul(x, kernel) + bias
    return xp.transpose(x, (1, 0, 2))


def average(logits: Any, xp: Any) -> Any:
    """Probabilities `(N, K)`, from logits `(N, members, K or 1)`."""
    if logits.shape[-1] == 1:
        logits = xp.concatenate([xp.zeros_like(logits), logits], axis=-1)
    return xp.mean(xp.softmax(logits), axis=1)


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """A trained network as plain arrays, in the order of `Architecture.weight_shapes`."""

    encoding: Encoding
    plan: Architecture
    weights: Sequence[np.ndarray] = dataclasses.field(repr=False)

    def probabilities(self, positions: np.ndarray) -> np.ndarray:
        """Float64 `(N, K)`, from `encoding.positions`."""
        first_layer = self._by_table if len(positions) >= _MANY_ROWS else self._by_codes
        bends = self.plan.bends
        result = np.empty((len(positions), self.plan.num_classes))

        def fill(rows: slice) -> None:
            logits = member_logits(first_layer(positions[rows]), self.weights, bends, NUMPY)
            result[rows] = average(logits, NUMPY)

        size = max(_BLOCK_VALUES // self.weights[1].size, _FEWEST_BLOCK_ROWS)
        map_blocks(fill, len(positions), size)
        return result / result.sum(axis=1, keepdims=True)

    @functools.cached_property
    def _by_codes(self) -> Callable[[np.ndarray], np.ndarray]:
        codes = Codes(self.encoding.features)
        # Laid out by unit, so that all members take one product, with no copy.
        kernel = np.ascontiguousarray(self.weights[0].transpose(1, 0, 2)).transpose(1, 0, 2)
        return lambda positions: project(codes.expand(positions, NUMPY), kernel, NUMPY)

    @functools.cached_property
    def _by_table(self) -> Callable[[np.ndarray], np.ndarray]:
        from keras_costsens.tabular.runtime.members.knots import (
            KnotTable,  # SciPy is slow to import
        )

        return KnotTable(self.encoding.features, self.weights[0], NUMPY).project

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled without what is cached."""
        return Network, (self.encoding, self.plan, self.weights)

    def select(self, members: Sequence[int]) -> "Network":
        """A network of some of the members."""
        styles = [self.plan.styles[member] for member in members]
        architecture = dataclasses.replace(self.plan, styles=styles)
        return Network(self.encoding, architecture, [w[list(members)] for w in self.weights])
