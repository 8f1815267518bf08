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


def slope(loss, activation, logits, dtype="float32", targets=TARGETS):
    def value(x):
        return loss(targets, activation(ops.cast(x, dtype)))

    return gradient(compiled(value), np.float32([logits]))[0]


def bare_softmax(x):
    return keras.activations.softmax(x) * 1  # the product has lost Keras's note of the logits


@every_loss
@pytest.mark.parametrize("gap", [17, 40, 80])
def test_the_slope_stays_one(loss, gap):
    for softmax in (keras.activations.softmax, bare_softmax):
        np.testing.assert_allclose(slope(loss, softmax, [gap, 0]), [1, -1], atol=1e-4)
    np.testing.assert_allclose(slope(loss, keras.activations.sigmoid, [-gap]), [-1], atol=1e-4)


@every_loss
def test_half_precision_keeps_a_finite_slope(loss):
    for gap in (5, 12, 16):
        assert 0 < slope(loss, bare_softmax, [gap, 0], "float16")[0] < 1.1
    assert np.isfinite(slope(loss, bare_softmax, [200, 0], "float16")).all()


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
