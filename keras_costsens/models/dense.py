"""The multilayer perceptron of the credit study."""

from collections.abc import Sequence

import keras

from keras_costsens._utils import checks
from keras_costsens.models.parts import kernel_options, softmax_output


def mlp(
    num_features: int,
    num_classes: int,
    *,
    hidden: Sequence[int] = (128, 256, 512),
    l2: float = 0.0,
    seed: int | None = None,
) -> keras.Model:
    """ReLU layers, then a softmax. The default sizes are those of Hepburn et al. (2018).

    Args:
        num_features: Columns of the input.
        num_classes: Columns of the output.
        hidden: Units in each hidden layer.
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
    x = features = keras.Input((checks.check_count(num_features, "num_features"),), name="features")
    for units in hidden:
        x = keras.layers.Dense(checks.check_count(units, "hidden"), "relu", **next(options))(x)
    return keras.Model(features, softmax_output(x, num_classes, next(options)), name="mlp")
