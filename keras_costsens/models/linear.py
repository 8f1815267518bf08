"""A fitted linear estimator as a Keras model."""

import keras
import numpy as np

from keras_costsens.layers import InverseLink
from keras_costsens.links import Link


def linear_model(
    coefficients: np.ndarray, intercept: float, center: np.ndarray, link: Link, dtype: str
) -> keras.Model:
    """Raw features in, the probability of class 1 `(N, 1)` out."""
    # Centring first keeps float32 from cancelling a large mean against the intercept.
    center = center.astype(dtype)
    features = keras.Input((len(coefficients),), dtype=dtype, name="features")
    centred = keras.layers.Rescaling(1.0, (-center).tolist(), dtype=dtype)(features)
    dense = keras.layers.Dense(1, dtype=dtype, name="score")
    outputs = InverseLink(link, dtype=dtype)(dense(centred))
    dense.set_weights([coefficients[:, None], np.array([intercept + coefficients @ center])])
    return keras.Model(features, outputs)
