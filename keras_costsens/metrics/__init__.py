"""Streaming Keras metrics on packed targets."""

import keras  # noqa: F401  (first, for the registration in the package's __init__)

from keras_costsens.metrics.cost_metrics import AverageCost, Savings, TotalCost
from keras_costsens.metrics.on_labels import OnLabels

__all__ = ["AverageCost", "OnLabels", "Savings", "TotalCost"]
