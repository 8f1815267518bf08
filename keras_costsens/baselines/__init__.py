"""Cost-sensitive methods to compare with."""

from keras_costsens.baselines.tree import CostSensitiveTree

__all__ = ["CostSensitiveTree"]
