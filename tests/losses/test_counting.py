"""Masked, ignored and zero-weight examples do not count, whatever they hold."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_costsens as kc
from keras_costsens.metrics import AverageCost, OnLabels, Savings, TotalCost
from tests.helpers import compiled, gradient, numpy, problem

pytestmark = pytest.mark.any_backend

MATRIX = [[0, 5], [1, 0]]
ON_LABELS = {
    "CE": kc.CE,
    "BD": functools.partial(kc.BD, MATRIX, log_weight=0.1),
    "CDCE": functools.partial(kc.CDCE, MATRIX),
    "GEVCanonical": functools.partial(kc.GEVCanonical, 0.2),
    "GEVLog": functools.partial(kc.GEVLog, 0.2),
}
LOSSES = {**ON_LABELS, "EDBD": kc.EDBD, "EDCE": kc.EDCE, "ExpectedCost": kc.ExpectedCost}
METRICS = {
    **{kind.__name__: kind for kind in (TotalCost, AverageCost, Savings)},
    **{name: functools.partial(OnLabels, name) for name in ("accuracy", "AUC", "Recall")},
    "log loss": functools.partial(OnLabels, "categorical_crossentropy"),
}
BOTH = {**LOSSES, **METRICS}
LABELS, COSTS, P = problem(classes=2)
P = P[:, 1:].astype("float32")
TARGETS, KEPT = kc.pack(LABELS, COSTS), np.arange(12) % 3 > 0


def spoiled(array, junk):
    array = array.astype("float32")
    array[~KEPT] = junk
    return array


@pytest.mark.parametrize("make", BOTH.values(), ids=BOTH)
@pytest.mark.parametrize("junk", [np.nan, np.inf, -7])
def test_what_has_no_weight_or_is_masked_may_hold_anything(make, junk):
    weights = KEPT.astype("float32")
    clean = float(make()(TARGETS, P, sample_weight=weights))
    dirty = make()(spoiled(TARGETS, junk), spoiled(P, junk), sample_weight=weights)
    assert float(dirty) == pytest.approx(clean, rel=1e-5)
    steps = keras.layers.Masking()(spoiled(P, 0).reshape(4, 3, 1))
    targets, weights = spoiled(TARGETS, junk).reshape(4, 3, 3, 2), spoiled(weights, junk)
    masked = make()(targets, steps, sample_weight=weights.reshape(4, 3))
    assert float(masked) == pytest.approx(float(make()(TARGETS[KEPT], P[KEPT])), rel=1e-5)


@pytest.mark.parametrize("make", ON_LABELS.values(), ids=ON_LABELS)
def test_an_ignored_label_has_no_value_and_no_gradient(make):
    loss = type(make()).from_config(make(ignore_class=-1).get_config())
    labels, p = spoiled(LABELS, -1), spoiled(P, np.nan)
    expected = float(make()(LABELS[KEPT], P[KEPT]))
    assert float(compiled(lambda y, p: loss(y, p))(labels, p)) == pytest.approx(expected, rel=1e-5)
    slopes = gradient(functools.partial(loss, labels), p)
    alone = gradient(functools.partial(make(), LABELS[KEPT]), P[KEPT])
    np.testing.assert_allclose(slopes[KEPT], alone, rtol=1e-4)
    assert not slopes[~KEPT].any()


@pytest.mark.parametrize("ignored", [-1, 255, 0])
def test_ignore_class_is_that_of_keras(ignored):
    labels, _, p = problem(rows=20)
    labels[:7] = ignored
    stock = keras.losses.SparseCategoricalCrossentropy(ignore_class=ignored)(labels, p)
    assert float(kc.CE(ignore_class=ignored)(labels, p)) == pytest.approx(float(stock), rel=1e-5)


@pytest.mark.parametrize("make", BOTH.values(), ids=BOTH)
def test_what_pack_ignores_does_not_count(make):
    targets = kc.pack(spoiled(LABELS, -1), spoiled(COSTS, np.nan), ignore_class=-1)
    expected = float(make()(TARGETS[KEPT], P[KEPT]))
    assert float(make()(targets, spoiled(P, np.nan))) == pytest.approx(expected, rel=1e-5)
    kept = LABELS != 0
    without_zeros = type(make()).from_config(make(ignore_class=0).get_config())(TARGETS, P)
    expected = float(make()(TARGETS[kept], P[kept]))
    assert float(without_zeros) == pytest.approx(expected, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("costs", [MATRIX, spoiled(COSTS, np.nan)])
def test_pack_ignores_alike_inside_tf_data(costs):
    labels = spoiled(LABELS, -1).astype(int)
    data = tf.data.Dataset.from_tensors((labels, costs))
    (packed,) = data.map(functools.partial(kc.pack, ignore_class=-1))
    np.testing.assert_array_equal(packed, kc.pack(labels, costs, ignore_class=-1))
    with pytest.raises(ValueError, match="`labels`"):
        kc.pack(labels, MATRIX, ignore_class=-2)


def test_a_padded_sequence_trains():
    tokens = np.random.default_rng(0).integers(1, 9, (32, 4)) * [1, 1, 1, 0]
    layers = [keras.layers.Embedding(9, 4, mask_zero=True), keras.layers.Dense(2, "softmax")]
    model = keras.Sequential(layers)
    model.compile(keras.optimizers.Adam(0.1), ON_LABELS["BD"](), metrics=[OnLabels("accuracy")])
    history = model.fit(tokens, np.where(tokens, tokens % 2, -1), epochs=20, verbose=0).history
    assert history["accuracy"][-1] == 1
    assert all(np.isfinite(numpy(weight)).all() for weight in model.weights)
