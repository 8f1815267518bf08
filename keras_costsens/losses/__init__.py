"""Keras losses for example-dependent costs, and for a rare class."""

import keras  # noqa: F401  (first, for the registration in the package's __init__)

from keras_costsens.losses.bregman import BD, EDBD
from keras_costsens.losses.comparisons import CDCE, CE, EDCE, ExpectedCost
from keras_costsens.losses.gev import GEVCanonical, GEVLog
from keras_costsens.losses.policy import PolicyEDBD

__all__ = [
    "BD",
    "CDCE",
    "CE",
    "EDBD",
    "EDCE",
    "ExpectedCost",
    "GEVCanonical",
    "GEVLog",
    "PolicyEDBD",
]
