"""The prepared tracks as examples, whose features stay on disk."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_costsens.datasets.costsens_msd_genre import tracks
from keras_costsens.fitting.examples import Examples

# The examples are stored in random order, so a small buffer is enough to vary the batches.
_SHUFFLE_BUFFER = 2048


@dataclasses.dataclass(frozen=True)
class StoredTracks(Examples):
    """`features` holds ids, in the order in which `stored` yields them along with the rest.

    Any split is thus a filter on the same prepared files.
    """

    stored: Any = None

    in_memory = False

    def dataset(self) -> tf.data.Dataset:
        rows = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(self.features, np.arange(len(self))), -1
        )
        targets = tf.constant(self.targets)
        return (
            self.stored.map(lambda example: (example["features"], rows[example["id"]]))
            .filter(lambda features, row: row >= 0)
            .map(lambda features, row: (features, tf.gather(targets, row)))
            .apply(tf.data.experimental.assert_cardinality(len(self)))
        )

    def feature_batches(self) -> Iterator[np.ndarray]:
        return (features for features, _ in self.dataset().batch(64).as_numpy_iterator())

    def epochs(self, batch_size: int, steps: int, seed: int, epochs: range) -> tf.data.Dataset:
        examples = self.dataset()

        def one_epoch(epoch: int) -> tf.data.Dataset:
            shuffled = examples.shuffle(_SHUFFLE_BUFFER, (seed << 20) + epoch + 1, False)
            return shuffled.batch(batch_size).take(steps)

        # Built outside the graph: `shuffle` fails on a tensor for a seed if the global seed is 0.
        each = tf.data.Dataset.from_tensor_slices([one_epoch(epoch) for epoch in epochs])
        return each.flat_map(lambda batches: batches).prefetch(2)

    def _pool(self, mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One mean and one variance for each of the 12 pitch and 12 timbre channels."""
        mean, variance = (part.reshape(2, tracks.STEPS, -1) for part in (mean, variance))
        pooled = mean.mean(axis=1), variance.mean(axis=1) + mean.var(axis=1)
        return pooled[0].repeat(tracks.STEPS, axis=0), pooled[1].repeat(tracks.STEPS, axis=0)
