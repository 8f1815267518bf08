"""Second derivatives and forward mode, against differences of the first derivative."""

import keras
import numpy as np
import pytest
from keras import ops

import keras_costsens as kc
from tests.helpers import gradient, numpy

pytestmark = pytest.mark.any_backend

LABELS, MATRIX = np.array([1, 0, 1]), [[0, 10], [1, 0]]
DOMINATED = [*MATRIX, [10, 10]]  # the last decision gains nothing under either class
LOSSES = {
    "BD": kc.BD(MATRIX, from_logits=True),
    "BD, blunt": kc.BD(DOMINATED, n=1.5, log_weight=0.1),
    "CE": kc.CE(),
    "GEVCanonical": kc.GEVCanonical(0.3),
    "GEVLog": kc.GEVLog(-0.2),
}
X = np.float32([0.3, 0.6, 0.15])


def second_derivatives(function, x):
    """The sums of the Hessian's rows, in each way that the back end has."""
    if keras.config.backend() == "jax":
        import jax

        first, ones = jax.grad(function), np.ones_like(x)
        over_reverse = jax.jit(lambda x: jax.jvp(first, (x,), (ones,))[1])
        return [
            over_reverse(x),
            jax.jit(jax.grad(lambda x: jax.jvp(function, (x,), (ones,))[1]))(x),
        ]
    if keras.config.backend() == "torch":
        import torch
        from torch.func import grad, jacfwd

        x = torch.from_numpy(x)
        hessians = jacfwd(grad(function))(x), jacfwd(jacfwd(function))(x)
        eager = torch.autograd.functional.hessian(function, x)
        return [numpy(hessian.sum(1)) for hessian in (*hessians, eager)]
    import tensorflow as tf

    def first(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            value = function(x)
        return tape.gradient(value, x)

    return [gradient(first, x)]


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_second_derivatives_are_the_slopes_of_the_first(loss):
    def value(x):
        return loss(LABELS, ops.reshape(x, (3, 1)))

    step = np.float32(2e-3)
    expected = (gradient(value, X + step) - gradient(value, X - step)) / (2 * step)
    for actual in second_derivatives(value, X):
        np.testing.assert_allclose(actual, expected, rtol=5e-3, atol=1e-3)


@pytest.mark.parametrize("loss, weight", [(kc.CE(), 1e9), (kc.CDCE([[0, 1e9], [1, 0]]), None)])
def test_a_large_weight_on_a_tiny_probability_keeps_a_finite_slope(loss, weight):
    weights = None if weight is None else np.float32([weight])
    slope = gradient(lambda p: loss(LABELS[:1], p, weights), np.float32([[1, 1e-36]]))
    assert np.isfinite(slope).all() and slope[0, 1] < -1e30
