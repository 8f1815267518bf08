"""A class whose logit is minus infinity, as in Keras's own cross entropy."""

import keras
import numpy as np
import pytest

import keras_costsens as kc
from tests.helpers import compiled, gradient, numpy

pytestmark = pytest.mark.any_backend
COSTS = np.array([[0, 2, 1], [3, 0, 1], [1, 4, 0]])
LABELS = np.array([0, 1])
TARGETS = kc.pack(LABELS, COSTS, dtype="float32")
LOSSES = {
    "CE": (kc.CE(from_logits=True), LABELS),
    "EDBD": (kc.EDBD.for_costs(COSTS, from_logits=True), TARGETS),
    "bare EDBD": (kc.EDBD(from_logits=True), TARGETS),
    "BD": (kc.BD.for_costs(COSTS, from_logits=True), LABELS),
    "EDCE": (kc.EDCE("label", from_logits=True), TARGETS),
    "CDCE": (kc.CDCE(COSTS, from_logits=True), LABELS),
    "ExpectedCost": (kc.ExpectedCost(from_logits=True), TARGETS),
}


def logits(mask):
    return np.float32([[0, 2, mask], [0, 1, mask]])


@pytest.mark.parametrize("loss, targets", LOSSES.values(), ids=LOSSES)
def test_value_and_gradient_are_those_of_a_very_low_logit(loss, targets):
    def value(outputs):
        return loss(targets, outputs)

    assert float(compiled(value)(logits(-np.inf))) == pytest.approx(float(value(logits(-1e9))))
    np.testing.assert_allclose(gradient(value, logits(-np.inf)), gradient(value, logits(-1e9)))
    assert np.isfinite(gradient(value, logits(-np.inf))).all()


def test_it_is_what_keras_gives_also_behind_a_softmax():
    expected = keras.losses.sparse_categorical_crossentropy(LABELS, logits(-1e9), from_logits=True)
    masked = keras.ops.convert_to_tensor(logits(-np.inf))
    for outputs, from_logits in ((masked, True), (keras.activations.softmax(masked), False)):
        found = kc.CE(from_logits=from_logits, reduction=None)(LABELS, outputs)
        np.testing.assert_allclose(numpy(found), numpy(expected), rtol=1e-6)
    assert float(kc.CE(from_logits=True)([2, 1], masked)) == np.inf
