"""Keras losses for example-dependent costs."""

from keras_costsens.losses.bregman import BD, EDBD
from keras_costsens.losses.comparisons import CDCE, CE, EDCE, ExpectedCost

__all__ = ["BD", "CDCE", "CE", "EDBD", "EDCE", "ExpectedCost"]
