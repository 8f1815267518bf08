"""`PolicyEDBD`, against its formula in many digits and against what it must be least at."""

import keras
import mpmath
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given, settings
from scipy import optimize

import keras_costsens as kc
from keras_costsens.losses import PolicyEDBD
from tests.helpers import compiled, gradient, numpy, seeds

pytestmark = pytest.mark.any_backend


def exact(costs, scores, n, weight, scale):
    z = [(max(costs) - mpmath.mpf(each)) / scale for each in costs]
    g = [mpmath.exp(each) for each in scores]
    z_norm, g_norm = (sum(v**n for v in each) ** (mpmath.mpf(1) / n) for each in (z, g))
    first = z_norm - sum((gi / g_norm) ** (n - 1) * zi for gi, zi in zip(g, z, strict=True))
    return first + weight * sum(gi - zi * o for gi, zi, o in zip(g, z, scores, strict=True))


def rows(seed, count=6, decisions=4):
    random = np.random.default_rng(seed)
    shape = count, decisions
    return random.uniform(-2, 9, shape).astype("float32"), random.normal(size=shape).astype("f")


@pytest.mark.parametrize("n", [1.5, 4, 20])
def test_values_and_slopes_are_those_of_the_formula(n):
    costs, scores = rows(0)
    loss = PolicyEDBD(n, log_weight=0.3, cost_scale=2.5, reduction=None)
    values, slopes = numpy(loss(costs, scores)), gradient(lambda o: loss(costs, o), scores)
    for c, o, value, slope in zip(costs.tolist(), scores.tolist(), values, slopes, strict=True):
        assert value == pytest.approx(float(exact(c, o, n, 0.3, 2.5)), rel=1e-5, abs=1e-5)
        for place, order in enumerate(np.eye(4, dtype=int).tolist()):
            true = mpmath.diff(lambda *at, c=c: exact(c, at, n, 0.3, 2.5), o, order)
            assert slope[place] == pytest.approx(float(true), rel=1e-3, abs=1e-4)


def test_it_is_the_papers_loss_where_the_costs_come_from_a_class():
    random = np.random.default_rng(1)
    matrix, labels = random.uniform(0, 5, (4, 3)), random.integers(3, size=8)
    probabilities = random.dirichlet(np.ones(3), 8)
    scores = np.log(probabilities @ (matrix.max(axis=0) - matrix).T)
    ours = PolicyEDBD(3, log_weight=0, reduction=None)(matrix.T[labels], scores)
    papers = kc.EDBD(3, reduction=None)(kc.pack(labels, matrix), probabilities)
    np.testing.assert_allclose(numpy(ours), numpy(papers), atol=1e-5)


def test_it_is_least_at_the_expected_gains():
    costs, chances = rows(2, count=5)[0], np.array([0.4, 0.3, 0.15, 0.1, 0.05], "float32")
    loss = PolicyEDBD(cost_scale=3, reduction="sum")

    def risk(scores):
        return loss(costs, keras.ops.tile(scores[None], (5, 1)), chances)

    def with_slope(scores):
        scores = scores.astype("float32")
        return float(risk(keras.ops.convert_to_tensor(scores))), gradient(risk, scores).astype(
            float
        )

    best = optimize.minimize(with_slope, np.array([2.0, -2, 0, 1]), jac=True).x
    expected = chances @ (costs.max(axis=1, keepdims=True) - costs)
    np.testing.assert_allclose(3 * np.exp(best), expected, rtol=0.01)
    mean = chances @ costs
    np.testing.assert_allclose(loss.expected_regret([best])[0], mean - mean.min(), atol=0.05)


@settings(max_examples=10)
@given(seeds)
def test_neither_a_constant_for_each_example_nor_the_unit_matters(seed):
    costs, scores = rows(seed)
    changed = 1000 * (costs + np.random.default_rng(seed).uniform(-50, 50, (len(costs), 1)))
    values = [PolicyEDBD.for_costs(c, reduction=None)(c, scores) for c in (costs, changed)]
    np.testing.assert_allclose(*map(numpy, values), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("prepare", [lambda function: function, compiled])
def test_it_stays_finite_at_the_extremes(prepare):
    costs = np.array([[7, 7, 7], [0, 0, 0], [1e-3, 1, 1e3], [1, 1e3, 1e6], [-1e6, 0, 1]] * 3, "f")
    scores = np.repeat(np.array([[0, 0, 0], [-200, 0, 200], [-1e4, -1e4, -1e4]], "f"), 5, axis=0)
    for loss in (PolicyEDBD(), PolicyEDBD.for_costs(costs, n=50), PolicyEDBD.for_costs(costs[:2])):
        function = prepare(lambda o, loss=loss: loss(costs, o))
        assert np.isfinite(numpy(function(keras.ops.convert_to_tensor(scores))))
        assert np.isfinite(gradient(function, scores) ** 2).all()


def test_a_weight_counts_as_copies_and_a_row_of_weight_zero_may_hold_anything():
    costs, scores = rows(3, count=3)
    loss = PolicyEDBD(reduction="sum")
    copies = float(loss(costs[[0, 0, 2]], scores[[0, 0, 2]]))
    costs[1] = scores[1] = np.nan
    weights = np.array([2, 0, 1], "float32")
    assert float(loss(costs, scores, weights)) == pytest.approx(copies, rel=1e-5)
    assert np.isfinite(gradient(lambda o: loss(costs, o, weights), scores)).all()
    assert PolicyEDBD.for_costs((scores, costs, weights)).cost_scale == pytest.approx(
        PolicyEDBD.for_costs(costs[[0, 2]]).cost_scale
    )


@pytest.mark.parametrize("missing", [np.nan, np.inf, None, pd.NA])
def test_a_missing_cost_is_named_by_its_row(missing):
    costs = pd.DataFrame([[1.0, 2], [3, 4], [5, missing]])
    for call in (PolicyEDBD.for_costs, lambda c: PolicyEDBD()(c, np.zeros((3, 2)))):
        with pytest.raises(ValueError, match=r"must be finite.* in row 2"):
            call(costs)


def test_a_missing_cost_stops_a_compiled_step():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(2)])
    model.compile("sgd", PolicyEDBD())
    with pytest.raises(Exception, match=r"names its row|in row 1"):
        model.fit(np.ones((2, 1)), np.array([[1, 2], [np.nan, 2]]), shuffle=False, verbose=0)


def test_for_costs_reads_frames_and_data_sets():
    costs, x = rows(4, count=9, decisions=2)
    frame = pd.DataFrame(costs, columns=["fast", "exact"])
    examples = tf.data.Dataset.from_tensor_slices((x, costs))
    scale = np.mean(costs.max(axis=1, keepdims=True) - costs)
    for source in (frame, (x, frame), examples, examples.batch(4)):
        assert PolicyEDBD.for_costs(source).cost_scale == pytest.approx(scale)
    loss = PolicyEDBD.for_costs((x, frame))
    assert loss.decisions == ["fast", "exact"]
    assert float(loss(frame[["exact", "fast"]], x)) == float(loss(costs, x))
    costs[6, 1] = np.nan
    with pytest.raises(ValueError, match="in row 6"):
        PolicyEDBD.for_costs(tf.data.Dataset.from_tensor_slices((x, costs)).batch(4))


@pytest.mark.parametrize(
    "targets, width, activation, metrics, cause",
    [
        (np.zeros(4), 3, None, [], r"must both have shape \(N, D\)"),
        (np.eye(4, 2), 1, None, [], r"must both have shape \(N, D\)"),
        (kc.pack([0, 1, 1, 0], [[0, 5], [1, 0]]), 2, None, [], "must both have shape"),
        (np.eye(4, 3), 3, "softmax", [], "ends in a softmax. End it in a layer without"),
        (np.eye(4, 3), 3, None, ["accuracy"], "the targets are costs"),
        (np.eye(4, 3), 3, None, [kc.metrics.OnLabels("accuracy")], "the targets are costs"),
    ],
)
def test_habits_of_classification_are_refused(targets, width, activation, metrics, cause):
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(width, activation)])
    model.compile("sgd", PolicyEDBD(), metrics=metrics, run_eagerly=True)
    with pytest.raises((ValueError, RuntimeError), match=cause):
        model.fit(np.ones((4, 2)), targets, verbose=0)
