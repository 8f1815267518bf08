"""The multilayer perceptron of the credit study."""

from collections.abc import Sequence
from typing import Any

import keras

from keras_costsens.core import checks
from keras_costsens.models.parts import kernel_options, softmax_output
from keras_costsens.models.standardizing import standardized


def mlp(
    num_features: int,
    num_classes: int,
    *,
    hidden: Sequence[int] = (128, 256, 512),
    adapt: Any = None,
    l2: float = 0.0,
    seed: int | None = None,
) -> keras.Model:
    """ReLU layers, then a softmax. The default sizes are those of Hepburn et al. (2018).

    Args:
        num_features: Columns of the input.
        num_classes: Columns of the output.
        hidden: Units in each hidden layer.
        adapt: The training features, as an array or a data set. The model then standardises its
            input inside, so that it takes raw features wherever it is served.
        l2: Multiplies the squared norm (not half of it) of every kernel.
        seed: Fixes the initial weights.

    Returns:
        An uncompiled model from `(N, num_features)` to probabilities `(N, num_classes)`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.models.mlp(24, 2).output_shape
        (None, 2)
    """
    options = kernel_options(l2, seed)
    features = keras.Input((checks.check_count(num_features, "num_features"),), name="features")
    x = standardized(features, adapt)
    for units in hidden:
        x = keras.layers.Dense(checks.check_count(units, "hidden"), "relu", **next(options))(x)
    return keras.Model(features, softmax_output(x, num_classes, next(options)), name="mlp")
