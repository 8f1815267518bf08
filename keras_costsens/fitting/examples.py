"""A set of examples that training can split, shuffle and feed."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_costsens.core.decisions import regrets
from keras_costsens.core.moments import mean_and_variance, scale_and_offset
from keras_costsens.core.packed_targets import unpack
from keras_costsens.core.splits import held_out


@dataclasses.dataclass(frozen=True)
class Examples:
    """Features with packed targets, in memory.

    Attributes:
        features: An array, or a list or dict of arrays, with a row per example.
        targets: Packed targets.
        stakes: Ranks the examples for splitting and for `top_accuracy`.
        groups: Examples of one group never fall on both sides of a split.
        weights: Sample weights.
        packed: False where the targets are plain labels, for a loss that needs no costs from them.
    """

    features: Any
    targets: np.ndarray
    stakes: np.ndarray | None = None
    groups: np.ndarray | None = None
    weights: np.ndarray | None = dataclasses.field(default=None, kw_only=True)
    packed: bool = dataclasses.field(default=True, kw_only=True)

    in_memory = True
    share_of_costs = 1.0

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def labels(self) -> np.ndarray:
        if self.packed:
            return unpack(self.targets)[0].argmax(axis=-1)
        is_one_hot = (
            self.targets.ndim > 1 and self.targets.dtype.kind == "f" and self.targets.shape[-1] > 1
        )
        return self.targets.argmax(axis=-1) if is_one_hot else self.targets

    @property
    def costs(self) -> np.ndarray:
        return unpack(self.targets)[1]

    def subset(self, rows: np.ndarray) -> Self:
        def take(array: Any) -> Any:
            return None if array is None else array[rows]

        names = "features", "targets", "stakes", "groups", "weights"
        fields = {name: getattr(self, name) for name in names}
        return dataclasses.replace(self, **keras.tree.map_structure(take, fields))

    def split(self, seed: int, fraction: float = 0.25) -> tuple[Self, Self]:
        """The examples to keep, and the `fraction` to hold out."""
        labels = self.labels.reshape(len(self), -1)[:, 0]
        stakes = self.stakes
        if stakes is None and self.packed:
            stakes = regrets(self.costs).reshape(len(self), -1).max(axis=1)
        stakes = np.zeros(len(self)) if stakes is None else stakes
        mask = held_out(labels, stakes, seed, fraction, self.groups)
        if mask.all() or not mask.any():
            raise ValueError(f"{len(self)} examples are too few to hold out {fraction:.0%}.")
        return self.subset(~mask), self.subset(mask)

    def feature_batches(self) -> Iterator[Any]:
        """The features, in order."""
        for start in range(0, len(self), 4096):
            rows = slice(start, start + 4096)
            yield keras.tree.map_structure(lambda array, rows=rows: array[rows], self.features)

    def dataset(self) -> tf.data.Dataset:
        """Single `(features, target)` pairs, in order."""
        return tf.data.Dataset.from_tensor_slices((self.features, self.targets))

    def epochs(self, batch_size: int, steps: int, seed: int, epochs: range) -> tf.data.Dataset:
        """`steps` batches for each epoch. The order depends on seed and epoch alone, so that a
        resumed run sees what an unbroken one would."""
        arrays: tuple[Any, ...] = (self.features, self.targets)
        if self.weights is not None:
            arrays += (self.weights,)
        tensors = tf.nest.map_structure(tf.convert_to_tensor, arrays)
        whole = steps * batch_size <= len(self)

        def one_epoch(epoch: tf.Tensor) -> tf.data.Dataset:
            key = tf.stack([tf.constant(seed, tf.int64), epoch])
            order = tf.random.experimental.stateless_shuffle(tf.range(len(self)), seed=key)

            def batch(step: tf.Tensor) -> Any:
                rows = order[step * batch_size : (step + 1) * batch_size]
                rows = tf.ensure_shape(rows, [batch_size if whole else None])
                return tf.nest.map_structure(lambda array: tf.gather(array, rows), tensors)

            return tf.data.Dataset.range(steps).map(batch)

        return tf.data.Dataset.range(epochs.start, epochs.stop).flat_map(one_epoch)

    def feed(self, batch_size: int, steps: int, seed: int, epochs: range) -> dict[str, Any]:
        """The arguments that give `model.fit` these examples."""
        return {
            "x": self.epochs(batch_size, steps, seed, epochs).repeat(),
            "steps_per_epoch": steps,
        }

    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """`scale` and `offset` such that `features * scale + offset` is standardised."""
        mean, variance = self._pool(*mean_and_variance(self.feature_batches()))
        scale, offset = scale_and_offset(mean, variance)
        return scale.astype("float32"), offset.astype("float32")

    def _pool(self, mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lets features that share a scale, such as the steps of a series, share statistics."""
        return mean, variance

    def steps(self, batch_size: int, whole_batches: bool) -> int:
        """Batches in an epoch."""
        return len(self) // batch_size if whole_batches else math.ceil(len(self) / batch_size)
