"""EDBD and BD have quicker routes for logits and for class indices. All give the formula."""

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import ops
from scipy import special

import keras_costsens as kc
from tests.helpers import compiled, gradient, numpy, seeds

pytestmark = pytest.mark.any_backend

OPTIONS = {"log_weight": 0.3, "stakes_power": 0.5, "cost_scale": 2.0, "reduction": None}


def formula(labels, costs, logits, n):
    """Eq. 18 and the weighted cross entropy, in float64."""
    rows, logs = np.arange(len(labels)), special.log_softmax(logits, axis=1)
    gains = np.broadcast_to(
        costs.max(axis=-2, keepdims=True) - costs, (len(rows), *costs.shape[-2:])
    )
    z_y, z_p = gains[rows, :, labels], np.einsum("ndk,nk->nd", gains, np.exp(logs))
    direction = (z_p / np.linalg.norm(z_p, n, axis=1, keepdims=True)) ** (n - 1)
    divergence = np.linalg.norm(z_y, n, axis=1) - (direction * z_y).sum(axis=1)
    return divergence / 2 - 0.3 * np.sqrt(gains.max(axis=(1, 2)) / 2) * logs[rows, labels]


@settings(max_examples=8)
@given(seeds, st.sampled_from([(2, 2), (4, 3), (9, 9)]), st.sampled_from([1.5, 2, 2.15, 4, 8]))
def test_values_and_slopes_on_every_route(seed, shape, n):
    random = np.random.default_rng(seed)
    matrix, labels = random.uniform(0, 5, shape), random.integers(shape[1], size=6)
    own = matrix * random.uniform(0.1, 9, (6, 1, 1))
    logits = random.normal(0, 2, (6, shape[1])).astype("float32").astype(float)
    for costs, targets in [(matrix, labels), (matrix, np.eye(shape[1])[labels]), (own, None)]:
        expected, step = formula(labels, costs, logits, n), np.eye(shape[1])[0] * 1e-6
        slope = (formula(labels, costs, logits + step, n) - expected) / 1e-6
        for from_logits in (False, True):
            if targets is None:
                y, loss = kc.pack(labels, costs), kc.EDBD(n, from_logits=from_logits, **OPTIONS)
            else:
                y, loss = targets, kc.BD(costs, n, from_logits=from_logits, **OPTIONS)

            def value(x, y=y, loss=loss):
                return loss(y, x if loss.from_logits else ops.softmax(x))

            x = logits.astype("float32")
            np.testing.assert_allclose(numpy(value(x)), expected, rtol=1e-4, atol=1e-4)
            np.testing.assert_allclose(gradient(value, x)[:, 0], slope, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("classes, n", [(2, 2.15), (9, 1.5), (9, 4)])
@pytest.mark.parametrize("from_logits", [False, True])
def test_under_xla_an_example_with_nothing_at_stake_has_no_slope(classes, n, from_logits):
    stakes = np.array([0, 1e-38, 1, 1e6])[:, None, None]
    targets = kc.pack([0, 1, 0, 1], stakes * (1 - np.eye(classes)))
    loss = kc.EDBD(n, from_logits=from_logits, **OPTIONS)
    value = compiled(lambda y, x: loss(y, x if from_logits else ops.softmax(x)))
    logits = np.random.default_rng(0).normal(size=(4, classes)).astype("float32")
    slopes = gradient(lambda x: value(ops.convert_to_tensor(targets), x), logits)
    np.testing.assert_allclose(slopes[:2], 0, atol=1e-15)
    assert np.isfinite(slopes).all()


def test_a_softmax_layer_trains_as_its_logits_do():
    random = np.random.default_rng(0)
    x, labels = random.normal(size=(4, 5, 3)), random.integers(-1, 3, size=(4, 5))
    weights, results = random.uniform(0, 2, (4, 5)), []
    for activation in ("softmax", None):
        layer = keras.layers.Dense(3, activation, kernel_initializer=keras.initializers.HeNormal(0))
        model = keras.Sequential([keras.Input((5, 3)), layer])
        loss = kc.BD.for_costs(1 - np.eye(3), from_logits=not activation, ignore_class=-1)
        model.compile(keras.optimizers.SGD(1.0), loss, jit_compile=keras.backend.backend() == "jax")
        results.append([model.train_on_batch(x, labels, weights), *layer.kernel.numpy().flat])
    np.testing.assert_allclose(*results, atol=1e-5)


@pytest.mark.tensorflow
@pytest.mark.parametrize("label", [3, -1, 0.5, np.nan])
def test_in_a_graph_a_label_that_is_no_class_gives_nan(label):
    loss = kc.BD(1 - np.eye(3), n=4, from_logits=True, reduction=None)
    values = numpy(compiled(loss)(np.float32([1, label]), np.float32([[1, 2, 3]] * 2)))
    assert np.isnan(values).tolist() == [False, True]


@pytest.mark.parametrize("log_weight", [0, 1])
def test_a_sigmoid_whose_logit_has_overflowed_is_certain(log_weight):
    loss = kc.BD([[0, 5], [1, 0]], log_weight=log_weight)
    outputs = keras.activations.sigmoid(ops.convert_to_tensor(np.float32([[np.inf], [-np.inf]])))
    assert float(loss(np.array([1, 0]), outputs)) == pytest.approx(0, abs=1e-5)


def test_the_weighted_sum_is_proper():
    random = np.random.default_rng(0)
    costs, p = random.uniform(0, 5, (4, 4)), random.dirichlet(np.ones(4), 200)
    loss = kc.BD(costs, 4, **OPTIONS)
    expectation = p[0] @ np.array([numpy(loss(np.full(200, label), p)) for label in range(4)])
    assert expectation.argmin() == 0


def test_a_file_from_before_stakes_power_keeps_its_unweighted_cross_entropy():
    config = kc.EDBD(log_weight=1.64, cost_scale=5).get_config()
    del config["stakes_power"]
    targets, p = kc.pack([1], [[0, 90], [1, 0]]), np.float32([0.2])
    expected = float(kc.EDBD(cost_scale=5)(targets, p)) - 1.64 * np.log(0.2)
    assert float(kc.EDBD.from_config(config)(targets, p)) == pytest.approx(expected)
