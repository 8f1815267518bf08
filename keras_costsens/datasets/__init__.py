"""Data sets with example-dependent costs. Importing this registers their TFDS builders."""

from keras_costsens.datasets.loading import load
from keras_costsens.datasets.studies import Study

__all__ = ["Study", "load"]
