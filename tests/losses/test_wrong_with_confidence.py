"""Cross entropy pulls a confidently wrong example back, also from probabilities."""

import keras
import numpy as np
import pytest
from keras import ops

import keras_costsens as kc
from tests.helpers import compiled, gradient

pytestmark = pytest.mark.any_backend

TARGETS = kc.pack([1], [[0, 1], [1, 0]])
LOSSES = {"CE": kc.CE(), "EDBD": kc.EDBD(log_weight=1), "EDCE": kc.EDCE()}
every_loss = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)


def slopes(loss, activation, logits, dtype="float32", targets=TARGETS):
    """For several rows of logits, with one compilation."""
    repeated = np.repeat(targets, len(logits), axis=0)

    def value(x):
        return len(logits) * loss(repeated, activation(ops.cast(x, dtype)))

    return gradient(compiled(value), np.float32(logits))


def slope(loss, activation, logits, dtype="float32", targets=TARGETS):
    return slopes(loss, activation, [logits], dtype, targets)[0]


def bare_softmax(x):
    return keras.activations.softmax(x) * 1  # the product has lost Keras's note of the logits


@every_loss
def test_the_slope_stays_one(loss):
    gaps = [17, 40, 80]
    for softmax in (keras.activations.softmax, bare_softmax):
        found = slopes(loss, softmax, [[gap, 0] for gap in gaps])
        np.testing.assert_allclose(found, [[1, -1]] * 3, atol=1e-4)
    found = slopes(loss, keras.activations.sigmoid, [[-gap] for gap in gaps])
    np.testing.assert_allclose(found, -1, atol=1e-4)


@every_loss
def test_half_precision_keeps_a_finite_slope(loss):
    found = slopes(loss, bare_softmax, [[5, 0], [12, 0], [16, 0], [200, 0]], "float16")
    assert np.isfinite(found).all() and all(0 < each < 1.1 for each in found[:3, 0])


@pytest.mark.tensorflow
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_the_logits_behind_an_activation_serve_at_any_gap(dtype):
    softmax, sigmoid = keras.activations.softmax, keras.activations.sigmoid
    np.testing.assert_allclose(slope(kc.CE(), softmax, [300, 0], dtype), [1, -1])
    np.testing.assert_allclose(slope(kc.CE(), sigmoid, [300], dtype, np.zeros(1)), [1])
    assert float(kc.CE()(TARGETS, softmax(ops.array([[300, 0]], dtype)))) == 300


def test_outputs_that_are_no_softmax_of_their_logits_count_as_they_are():
    outputs = keras.activations.sigmoid(ops.array([[3.0, 0.0]]))
    with pytest.raises(ValueError, match="not probabilities"):
        kc.CE()(TARGETS, outputs)
    saturated = keras.activations.sigmoid(ops.array([[5.0, -5.0]]))
    assert float(kc.CE()(TARGETS, saturated)) == pytest.approx(np.log1p(np.exp(5)))
