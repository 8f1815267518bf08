import keras
import numpy as np
import pytest

import keras_costsens as kc
from tests.helpers import gradient, numpy, problem

pytestmark = pytest.mark.any_backend

LABELS, COSTS, P = problem(rows=40)
ROWS, TARGETS = np.arange(40), kc.pack(LABELS, COSTS)
OUTCOMES = COSTS[ROWS, :, LABELS]
REGRETS = OUTCOMES - OUTCOMES.min(axis=1, keepdims=True)
LOG_LOSS = -np.log(P[ROWS, LABELS])


def values(loss_class, *arguments, targets=TARGETS):
    return numpy(loss_class(*arguments, reduction=None)(targets, P))


@pytest.mark.parametrize("targets", [TARGETS, LABELS, LABELS[:, None], np.eye(3)[LABELS]])
def test_ce_is_the_cross_entropy_of_keras(targets):
    stock = numpy(keras.losses.sparse_categorical_crossentropy(LABELS, P))
    np.testing.assert_allclose(values(kc.CE, targets=targets), stock, rtol=1e-4)


def test_edce_weighs_by_the_regret_of_the_prediction_and_does_not_differentiate_it():
    weights = REGRETS[ROWS, P.argmax(axis=1)]
    np.testing.assert_allclose(values(kc.EDCE), weights * LOG_LOSS, rtol=1e-4)
    slopes = gradient(lambda p: kc.EDCE(reduction="sum")(TARGETS, p), P.astype("float32"))
    np.testing.assert_allclose(slopes, -weights[:, None] * np.eye(3)[LABELS] / P, rtol=1e-4)


def test_edce_by_label_weighs_by_the_mean_regret_of_the_other_decisions():
    weights = (REGRETS.sum(axis=1) - REGRETS[ROWS, LABELS]) / 2
    np.testing.assert_allclose(values(kc.EDCE, "label"), weights * LOG_LOSS, rtol=1e-4)


@pytest.mark.parametrize("weighting", ["prediction", "label"])
def test_cdce_is_edce_with_one_matrix(weighting):
    expected = values(kc.EDCE, weighting, targets=kc.pack(LABELS, COSTS[0]))
    for targets in (LABELS, TARGETS):
        actual = values(kc.CDCE, COSTS[0], weighting, targets=targets)
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_expected_cost():
    np.testing.assert_allclose(values(kc.ExpectedCost), (P * OUTCOMES).sum(axis=1), atol=1e-5)


@pytest.mark.parametrize("loss", [kc.EDCE(), kc.ExpectedCost()])
def test_extra_decisions_are_refused(loss):
    with pytest.raises(ValueError, match="square"):
        loss(kc.pack([0], np.ones((3, 2))), np.array([0.5]))
