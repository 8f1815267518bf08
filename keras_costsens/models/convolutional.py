"""The convolutional network of the genre study."""

from collections.abc import Sequence
from typing import Any

import keras

from keras_costsens.models.parts import kernel_options, softmax_output
from keras_costsens.models.standardizing import standardized

_CHANNELS_AND_STRIDES = ((8, (1, 1)), (16, (2, 1)), (32, (2, 1)))


def strided_convnet(
    input_shape: Sequence[int] = (1000, 12),
    num_classes: int = 13,
    *,
    adapt: Any = None,
    l2: float = 0.0,
    seed: int | None = None,
) -> keras.Model:
    """Three 5 x 5 convolutions that stride along time, a dense layer of 100, and a softmax.

    Args:
        input_shape: Steps and values per step, with or without a last axis of channels.
        num_classes: Columns of the output.
        adapt: The training features, as an array or a data set. The model then standardises its
            input inside, so that it takes raw features wherever it is served. Each channel has
            its own mean and deviation; without an axis of channels, each value has.
        l2: Multiplies the squared norm (not half of it) of every kernel.
        seed: Fixes the initial weights.

    Returns:
        An uncompiled model from `(N, *input_shape)` to probabilities `(N, num_classes)`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.models.strided_convnet((28, 28), 10).output_shape
        (None, 10)
    """
    if len(input_shape) not in (2, 3):
        raise ValueError(f"`input_shape` must have 2 or 3 axes. Received: {input_shape}.")
    options = kernel_options(l2, seed)
    features = keras.Input(tuple(input_shape), name="features")
    with_channels = (*input_shape, 1) if len(input_shape) == 2 else tuple(input_shape)
    x = standardized(features, adapt, by_channel=len(input_shape) == 3)
    x = keras.layers.Reshape(with_channels)(x)
    for channels, strides in _CHANNELS_AND_STRIDES:
        layer = keras.layers.Conv2D(
            channels, 5, strides, "same", "channels_last", use_bias=False, **next(options)
        )
        # At Keras's momentum of 0.99 the statistics need hundreds of steps to be of any use.
        x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(layer(x)))
    x = keras.layers.Dense(100, "relu", **next(options))(keras.layers.Flatten()(x))
    outputs = softmax_output(x, num_classes, next(options))
    return keras.Model(features, outputs, name="strided_convnet")
