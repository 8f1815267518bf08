"""Undoing a change in the share of the classes."""

from typing import Any

import numpy as np

from keras_costsens.core import checks
from keras_costsens.core.decisions import both_classes, reweighted
from keras_costsens.core.named_probabilities import NamedProbabilities


def correct_prior(probabilities: Any, train_prior: Any, true_prior: Any) -> np.ndarray:
    """Probabilities for the real population, from a model trained on resampled or weighted classes.

    Each class's probability is multiplied by `true_prior / train_prior`, and the rows are
    normalised again. For a logistic model this is King and Zeng's (2001) intercept correction.

    Args:
        probabilities: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.
        train_prior: The share of class 1 in training, weights counted; or the shares of all K.
        true_prior: The same for the population.

    Returns:
        Probabilities of the same shape.

    Example:
        >>> import keras_costsens as kc
        >>> kc.linear.correct_prior([0.5, 0.9], train_prior=0.5, true_prior=0.1).round(3).tolist()
        [0.1, 0.5]
    """
    given = checks.as_array(probabilities, "probabilities").astype(np.float64)
    single = given.ndim < 2 or given.shape[-1] == 1
    full = both_classes(given.reshape(-1, 1)) if single else given
    checks.check_distributions(full, "probabilities")
    classes = full.shape[-1]
    true_shares = _shares(true_prior, "true_prior", classes)
    ratios = true_shares / _shares(train_prior, "train_prior", classes)
    corrected = reweighted(full, ratios)
    corrected = corrected[:, 1].reshape(given.shape) if single else corrected
    if not isinstance(probabilities, NamedProbabilities) or probabilities.classes is None:
        return corrected
    is_last = probabilities.classes[-1] == probabilities.positive
    if not (single or is_last or (np.ndim(train_prior) and np.ndim(true_prior))):
        raise ValueError(
            f"These probabilities are for {probabilities.classes}, so one number does not say "
            "whose share it is. Give the shares of all the classes, in that order."
        )
    return probabilities.like(corrected)


def _shares(prior: Any, name: str, classes: int) -> np.ndarray:
    shares = checks.as_array(prior, name).astype(np.float64)
    checks.require((shares > 0) & (shares < 1), shares, name, "strictly between 0 and 1")
    shares = both_classes(shares[None]) if shares.ndim == 0 else shares
    if shares.shape != (classes,):
        raise ValueError(f"`{name}` must give the shares of {classes} classes. Received: {prior}.")
    checks.check_distributions(shares, name)
    return shares
