"""Factories of plain, uncompiled `keras.Model`s that output class probabilities."""

from keras_costsens.models.dense import mlp

__all__ = ["mlp"]
