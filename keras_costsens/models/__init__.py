"""Factories of uncompiled `keras.Model`s that output class probabilities."""

import keras  # noqa: F401  (first, for the registration in the package's __init__)

from keras_costsens.models.convolutional import strided_convnet
from keras_costsens.models.dense import mlp
from keras_costsens.models.table_network import tabular

__all__ = ["mlp", "strided_convnet", "tabular"]
