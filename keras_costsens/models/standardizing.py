"""A first layer that standardises raw features, so that a saved or exported model takes them."""

import itertools
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from keras_costsens._keras.data_reader import require_end
from keras_costsens.core import checks
from keras_costsens.core.moments import mean_and_variance, scale_and_offset

_VALUES_AT_ONCE = 2**22


def standardizing_layer(scale: np.ndarray, offset: np.ndarray) -> keras.Layer:
    """`Rescaling`, as an adapted `Normalization` does not convert to ONNX by Keras's own export."""
    dtype = "float64" if keras.config.floatx() == "float64" else "float32"  # never half precision
    return keras.layers.Rescaling(scale.tolist(), offset.tolist(), dtype=dtype, name="standardize")


def standardized(features: Any, data: Any, by_channel: bool = False) -> Any:
    """A model's input, standardised as on `data`, if there is any.

    Each value has its own mean and deviation, or with `by_channel` each entry of the last axis.
    """
    if data is None:
        return features
    shape = tuple(features.shape[1:])
    batches = (_as_rows(part, shape, by_channel) for part in _feature_arrays(data, shape))
    batches = (batch for batch in batches if len(batch))
    first = next(batches, None)
    if first is None:
        raise ValueError("`adapt` must hold at least one example. Received none.")
    moments = mean_and_variance(itertools.chain([first], batches))
    return standardizing_layer(*scale_and_offset(*moments))(features)


def _feature_arrays(data: Any, shape: tuple[int, ...]) -> Iterator[Any]:
    if isinstance(data, tuple):  # features, then targets
        data = data[0]
    if hasattr(data, "shape") or isinstance(data, list):
        rows = max(_VALUES_AT_ONCE // int(np.prod(shape)), 1)
        yield from (data[start : start + rows] for start in range(0, len(data), rows))
        return
    if not np.iterable(data):
        raise ValueError(f"`adapt` must be an array or a data set. Received: {data!r}.")
    require_end(data, "adapt")
    for element in data:
        yield element[0] if isinstance(element, tuple | list) else element


def _as_rows(part: Any, shape: tuple[int, ...], by_channel: bool) -> np.ndarray:
    """A batch, or one example of a data set that is not batched."""
    values = checks.check_finite(part, "adapt")
    if shape not in (values.shape, values.shape[1:]):
        raise ValueError(
            f"`adapt` must hold examples of shape {shape}. Received: shape {values.shape}."
        )
    return values.reshape(-1, *(shape[-1:] if by_channel else shape))
