"""Data sets with example-dependent costs. Importing this registers their TFDS builders."""

from keras_costsens.datasets.loading import load

__all__ = ["load"]
