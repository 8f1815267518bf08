"""Pieces that the factories share."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from keras_costsens.core import checks


def kernel_options(l2: float, seed: int | None) -> Iterator[dict[str, Any]]:
    """Initialiser and penalty for one layer after another. The penalty is `l2 * sum(w ** 2)`."""
    l2 = checks.check_number(l2, "l2", at_least=0)
    seeds = np.random.default_rng(seed)
    while True:
        layer_seed = None if seed is None else int(seeds.integers(2**31))
        yield {
            "kernel_initializer": keras.initializers.GlorotUniform(layer_seed),
            "kernel_regularizer": keras.regularizers.L2(l2) if l2 else None,
        }


def softmax_output(hidden: Any, num_classes: int, options: dict[str, Any]) -> Any:
    """The last layer, kept in float32 or wider under mixed precision."""
    classes = checks.check_count(num_classes, "num_classes", 2)
    dtype = "float64" if hidden.dtype == "float64" else "float32"
    layer = keras.layers.Dense(classes, "softmax", dtype=dtype, name="probabilities", **options)
    return layer(hidden)
