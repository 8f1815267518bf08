"""scikit-learn estimators for the probability of a rare class."""

from keras_costsens.linear.estimators import BinaryRegression, GEVCanonicalRegression
from keras_costsens.linear.priors import correct_prior

__all__ = ["BinaryRegression", "GEVCanonicalRegression", "correct_prior"]
