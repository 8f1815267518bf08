import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_costsens as kc
from tests.helpers import XLA, compiled, gradient, numpy, problem, seeds

pytestmark = pytest.mark.any_backend

REVIEW = [[0, 100], [3, 3], [20, 0]]
LINKS = [kc.links.Probit(), kc.links.CLogLog(), *map(kc.links.GEV, (-0.5, 0, 1e-5, 0.3))]


@given(seeds, st.sampled_from([(2, 2), (2, 3), (4, 4)]))
def test_decide_is_the_function_as_a_layer(seed, shape):
    _, costs, p = problem(seed, 20, *shape)
    costs[:4], costs[4:8, 0] = 0, costs[4:8, 1]
    np.testing.assert_array_equal(numpy(kc.layers.Decide()([p, costs])), kc.decide(p, costs))
    np.testing.assert_array_equal(numpy(kc.layers.Decide(costs[5])(p)), kc.decide(p, costs[5]))


def test_decide_takes_every_form_and_marks_what_has_no_decision():
    p, layer = np.float32([0.01, 0.5, 0.95, np.nan, 2, -1]), kc.layers.Decide(REVIEW)
    for form in (p, p[:, None], np.c_[1 - p, p], p.reshape(2, 3, 1)):
        assert numpy(compiled(lambda x: layer(x))(form)).ravel().tolist() == [0, 1, 2, -1, -1, -1]
    costs = np.float32([REVIEW, REVIEW]) * np.float32([1, np.nan])[:, None, None]
    assert numpy(kc.layers.Decide()([p[:2], costs])).tolist() == [0, -1]
    with pytest.raises(ValueError, match="needs `costs`"):
        kc.layers.Decide()(p)
    with pytest.raises(ValueError, match=r"Received: shapes \(2, 3\)"):
        layer(np.ones((2, 3)) / 3)


def test_a_model_that_decides_is_saved_and_loaded_under_mixed_precision(tmp_path):
    layers = [
        keras.layers.Dense(2, "softmax", dtype="mixed_float16"),
        kc.layers.Decide(np.multiply(REVIEW, 1e5)),
    ]
    model, x = keras.Sequential([keras.Input((3,)), *layers]), problem(rows=50)[1][:, 0]
    model.save(tmp_path / "model.keras")
    decisions = keras.saving.load_model(tmp_path / "model.keras").predict(x, verbose=0)
    assert model.output_shape == (None,)
    np.testing.assert_array_equal(decisions, kc.decide(layers[0](x), REVIEW))


@pytest.mark.parametrize("link", LINKS, ids=str)
def test_the_link_layer_has_the_values_and_slopes_of_scipy(link):
    scores = np.linspace(-10, 10, 161, dtype="float32")[:, None]
    layer = kc.layers.InverseLink(link)
    np.testing.assert_allclose(numpy(layer(scores)), link.inverse(scores), rtol=1e-4, atol=1e-30)
    np.testing.assert_allclose(gradient(layer, scores), link.derivative(scores), 1e-3, 1e-6)


@pytest.mark.tensorflow
@pytest.mark.parametrize("link", LINKS, ids=str)
def test_the_link_layer_honours_float64(link):
    scores, layer = np.linspace(-10, 10, 161)[:, None], kc.layers.InverseLink(link, dtype="float64")
    np.testing.assert_allclose(layer(scores), link.inverse(scores), rtol=1e-12, atol=1e-300)


def test_packed_targets_are_not_taken_for_costs():
    p, targets = np.float32([0.1, 0.9]), kc.pack([0, 1], [[0, 5], [1, 0]], dtype="float32")
    layer = kc.layers.Decide()
    with pytest.raises(ValueError, match="packed targets"):
        layer([p, targets])
    if XLA:
        assert numpy(compiled(lambda *inputs: layer(inputs))(p, targets)).tolist() == [-1, -1]


def test_a_large_constant_in_stored_costs_changes_no_decision_and_no_loss():
    labels, _, p = problem(rows=2000, classes=4)
    p, costs = p.astype("float32"), kc.costs.with_review(1 - np.eye(4), 0.3)
    np.testing.assert_array_equal(numpy(kc.layers.Decide(costs + 1e7)(p)), kc.decide(p, costs))
    for form in (labels, np.eye(4)[labels]):
        assert float(kc.BD(costs + 1e7)(form, p)) == pytest.approx(float(kc.BD(costs)(form, p)))
    costs[:, 3] += 1e7  # of a class that does not occur, so that the sum stays small
    expected = kc.evaluate(labels % 3, kc.decide(p, costs), costs).total_cost
    assert float(kc.metrics.TotalCost(costs=costs)(labels % 3, p)) == pytest.approx(expected, 1e-5)
