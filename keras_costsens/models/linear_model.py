"""A fitted linear estimator as a Keras model."""

import keras
import numpy as np

from keras_costsens.layers import InverseLink
from keras_costsens.links import Link


def linear_model(
    coefficients: np.ndarray,
    intercepts: np.ndarray,
    center: np.ndarray,
    link: Link | None,
    dtype: str,
) -> keras.Model:
    """Raw features in; out, the probability of class 1 `(N, 1)`, or without a link a softmax."""
    # Centring first keeps float32 from cancelling a large mean against the intercept.
    center = center.astype(dtype)
    features = keras.Input(center.shape, dtype=dtype, name="features")
    centred = keras.layers.Rescaling(1.0, (-center).tolist(), dtype=dtype)(features)
    dense = keras.layers.Dense(len(intercepts), dtype=dtype, name="score")
    head = keras.layers.Softmax(dtype=dtype) if link is None else InverseLink(link, dtype=dtype)
    outputs = head(dense(centred))
    dense.set_weights([coefficients.T, intercepts + coefficients @ center])
    return keras.Model(features, outputs)
