"""Choosing each member's share of the blend, from out-of-fold predictions."""

import numpy as np
from scipy import optimize, special

from keras_costsens.tabular.encoding.folds import LEAST_LIKELIHOOD

_PRIOR_ROWS = 0.5  # for each member; where the rows cannot tell members apart, they share evenly
_LEAST_SHARE = 0.05  # a smaller one is not worth its time in deciding


def choose_shares(likelihoods: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The shares `(members,)` with the least weighted log loss; some may be 0.

    Args:
        likelihoods: `(N, members)`, the probability of each row's own class.
        weights: What is at stake in each row. It does not depend on the row's label, so the score
            stays proper.
    """
    if not weights.any():
        weights = np.ones(len(weights))
    weights = weights / weights.max()
    weights = weights * weights.sum() / np.sum(weights**2)  # they sum to the effective rows
    likelihoods = np.maximum(likelihoods, LEAST_LIKELIHOOD)
    kept = np.ones(likelihoods.shape[1], bool)
    while True:
        shares = np.zeros(len(kept))
        shares[kept] = _likeliest_mixture(likelihoods[:, kept], weights)
        if shares[kept].min() >= _LEAST_SHARE:
            return shares
        kept &= shares > shares[kept].min()


def _likeliest_mixture(likelihoods: np.ndarray, weights: np.ndarray) -> np.ndarray:
    def loss_and_gradient(logits: np.ndarray) -> tuple[float, np.ndarray]:
        shares = special.softmax(logits)
        mixed = likelihoods @ shares
        loss = -weights @ np.log(mixed) - _PRIOR_ROWS * special.log_softmax(logits).sum()
        explained = shares * ((weights / mixed) @ likelihoods) + _PRIOR_ROWS
        return loss, shares * explained.sum() - explained

    start = np.zeros(likelihoods.shape[1])
    return special.softmax(optimize.minimize(loss_and_gradient, start, jac=True).x)
