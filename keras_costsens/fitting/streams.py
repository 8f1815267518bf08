"""Training data as a user gives it: arrays, or a data set that is read into memory or streamed."""

import hashlib
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_costsens._keras.data_reader import (
    Batch,
    Batches,
    CostSample,
    are_packed,
    is_text,
    joined,
    refuse_single_pass,
)
from keras_costsens.core import checks
from keras_costsens.fitting.examples import Examples
from keras_costsens.inference.trained_model import TrainedModel

_SHUFFLE_BUFFER = 4096
_SHARE_OF_MEMORY = 0.2  # splitting and feeding make copies


class Stream:
    """A data set that Keras reads anew in each epoch, so that it may be large or be augmented.

    Attributes:
        digest: Of the examples, in whatever order they come; only if `identify` was asked for.
    """

    in_memory = False

    def __init__(self, data: Any, batches: Batches, identify: bool, as_tf_data: bool) -> None:
        self._data, self.batches, self._as_tf_data = data, batches, as_tf_data
        self._examples = self._steps = self.digest = 0
        self._costs: CostSample | None = None
        for batch in batches:
            if self._steps == 0 and _has_costs(batch):
                self._costs = CostSample("data")
            if self._costs is not None:
                self._costs.add(batch.targets)
            self._examples += batch.size
            self._steps += 1
            self.digest += sum(_digests(batch)) if identify else 0
        self.packed = self._costs is not None

    def __len__(self) -> int:
        return self._examples

    @property
    def costs(self) -> np.ndarray:
        assert self._costs is not None
        return self._costs.costs()

    @property
    def share_of_costs(self) -> float:
        """`costs` is a sample, of this share."""
        assert self._costs is not None
        return self._costs.share()

    def feature_batches(self) -> Iterator[Any]:
        return (batch.features for batch in self.batches)

    def steps(self, batch_size: int, whole_batches: bool) -> int:
        return self._steps

    def feed(self, batch_size: int, steps: int, seed: int, epochs: range) -> dict[str, Any]:
        """A data set that is batched stays as it is."""
        if not self.batches.were_single:
            return {"x": self._tf_data() if self._as_tf_data else self._data}
        if not hasattr(self._data, "shuffle"):
            raise ValueError("`data` yields single examples. Put it into a PyTorch `DataLoader`.")
        return {"x": self._data.shuffle(_SHUFFLE_BUFFER, seed + 1).batch(batch_size).prefetch(2)}

    def _tf_data(self) -> tf.data.Dataset:
        def parts(batch: Batch) -> Any:
            return keras.utils.pack_x_y_sample_weight(*batch)

        def spec(array: np.ndarray) -> tf.TensorSpec:
            dtype = tf.string if is_text(array) else array.dtype
            return tf.TensorSpec((None, *array.shape[1:]), dtype)

        signature = keras.tree.map_structure(spec, parts(next(iter(self.batches))))
        data = tf.data.Dataset.from_generator(
            lambda: map(parts, self.batches), output_signature=signature
        )
        return data.apply(tf.data.experimental.assert_cardinality(self._steps))


def read_data(
    data: Any, trained: TrainedModel, batch_size: int, name: str, whole: bool, identify: bool
) -> Examples | Stream:
    """With `whole`, a data set is read into memory, as one must be of which a part is held out."""
    if isinstance(data, Examples):
        return data
    refuse_single_pass(data, name)
    batches = trained.batches(data, batch_size, name)
    if batches.arrays is None and not whole:
        # A KerasHub task maps its preprocessing over a tf.data set, and takes no other stream.
        must_convert = trained.has_preprocessing and not isinstance(data, tf.data.Dataset)
        return Stream(data, batches, identify, must_convert)
    arrays = batches.arrays or _read_whole(batches)
    if keras.tree.is_nested(arrays.targets):
        raise ValueError(f"`{name}` must have one array of targets. Give others to `model.fit`.")
    features = keras.tree.map_structure(_checked_features, arrays.features)
    weights = arrays.weights
    return Examples(
        features,
        checks.check_finite(arrays.targets, "targets"),
        weights=None if weights is None else checks.check_finite(weights, "weights"),
        packed=_has_costs(arrays),
    )


def _has_costs(batch: Batch) -> bool:
    return are_packed(batch.targets) and batch.targets.ndim > 2


def _checked_features(array: np.ndarray) -> np.ndarray:
    return array if is_text(array) else checks.check_finite(array, "features")


def _read_whole(batches: Batches) -> Batch:
    parts: list[Batch] = []
    size, limit = 0, _SHARE_OF_MEMORY * checks.memory_limit()
    for batch in batches:
        parts.append(batch)
        size += sum(getattr(array, "nbytes", 0) for array in keras.tree.flatten(batch))
        shapes = [part.map(lambda array: array.shape[1:]) for part in (parts[0], batch)]
        if size > limit or shapes[0] != shapes[1]:
            cause = "is too large" if size > limit else "varies in shape"
            raise ValueError(
                f"`data` {cause} to be read into memory, where a part of it would be held out. "
                "Give `validation=` a data set of its own, and both are streamed."
            )
    return joined(parts)


def _digests(batch: Batch) -> Iterator[int]:
    arrays = [array for array in keras.tree.flatten(batch) if array is not None]
    for row in zip(*arrays, strict=True):
        parts = map(bytes_of, row)
        yield int.from_bytes(hashlib.sha256(b"".join(parts)).digest()[:16])


def bytes_of(values: Any) -> bytes:
    """Of an array of strings, their content and not their addresses."""
    array = np.asarray(values)
    return repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
