"""Linear scikit-learn estimators: for the cheapest decisions, and for a rare class."""

from keras_costsens.linear.binary_regression import BinaryRegression, GEVCanonicalRegression
from keras_costsens.linear.cost_regression import CostSensitiveRegression
from keras_costsens.linear.prior_correction import correct_prior

__all__ = ["BinaryRegression", "CostSensitiveRegression", "GEVCanonicalRegression", "correct_prior"]
