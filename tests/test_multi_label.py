"""Several yes-or-no labels are as many problems of two classes."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import keras_costsens as kc
from keras_costsens.metrics import OnLabels, Savings
from tests.helpers import numpy, seeds

pytestmark = pytest.mark.any_backend

COSTS = kc.costs.binary(fp=[1, 1, 10, 1, 20], fn=[20, 10, 1, 15, 1])


def problem(seed=0, rows=60, labels=5):
    random = np.random.default_rng(seed)
    p = random.beta(0.5, 1, (rows, labels)).astype("float32")
    return (random.random(p.shape) < p).astype(int), p, COSTS[:labels]


def one_by_one(y, p, costs):
    """The decisions and the savings, from each label as a problem of its own."""
    decisions = np.column_stack([kc.decide(p[:, j], costs[j]) for j in range(len(costs))])
    parts = [kc.evaluate(y[:, j], decisions[:, j], costs[j]) for j in range(len(costs))]
    total, baseline = np.sum([(part.total_cost, part.baseline_cost) for part in parts], axis=0)
    return decisions, 1 - total / baseline


@given(seeds, st.integers(2, 5), st.sampled_from([3, 5, 40]))
def test_arrays_agree_with_each_label_alone(seed, labels, rows):
    y, p, costs = problem(seed, rows, labels)
    y[:2] = [[0], [1]]  # so that no baseline is 0
    decisions, savings = one_by_one(y, p, costs)
    for given_costs in (costs, np.broadcast_to(costs, (rows, *costs.shape))):
        np.testing.assert_array_equal(kc.decide(p, given_costs), decisions)
        assert kc.evaluate(y, decisions, given_costs).savings == pytest.approx(savings)
        assert kc.unpack(kc.pack(y, given_costs))[0][..., 1].tolist() == y.tolist()


def test_a_model_that_ignores_its_input_saves_nothing():
    y, _, costs = problem(rows=500)
    constant = np.broadcast_to(y.mean(axis=0), y.shape).astype("float32")
    assert kc.evaluate(y, kc.decide(constant, costs), costs).savings == 0
    assert float(Savings()(kc.pack(y, costs), constant)) == pytest.approx(0, abs=1e-6)


def test_where_nothing_shows_labels_from_steps_evaluate_asks():
    y, matrix = np.array([[0, 1]] * 9 + [[1, 0]]), [[0, 1], [1, 0]]
    decisions = np.array([[0, 1]] * 10)
    with pytest.raises(ValueError, match="multi_label=True or False"):
        kc.evaluate(y, decisions, matrix)
    assert kc.evaluate(y, decisions, matrix, multi_label=True).savings == 0
    assert kc.evaluate(y, decisions, matrix, multi_label=False).savings == 0.8
    targets, p = kc.pack(y, [matrix] * 2), decisions.astype("float32")
    for outputs, options in ((p, {"multi_label": False}), (p[..., None], {})):
        assert float(Savings(**options)(targets, outputs)) == pytest.approx(0.8)


def test_losses_take_plain_labels_and_a_matrix_for_each():
    y, p, costs = problem()
    each = [float(kc.BD(costs[j], log_weight=1)(y[:, j], p[:, j])) for j in range(5)]
    shared = kc.BD.from_config(kc.BD(costs, log_weight=1).get_config())
    assert float(shared(y, p)) == pytest.approx(np.mean(each), rel=1e-5)
    assert float(kc.EDBD(log_weight=1)(kc.pack(y, costs), p)) == pytest.approx(np.mean(each), 1e-5)
    log_loss = sk.log_loss(y.ravel(), p.ravel())
    assert float(kc.CE(multi_label=True)(y, p)) == pytest.approx(log_loss, rel=1e-3)
    gev = float(kc.GEVCanonical(0.2)(y.ravel(), p.ravel()))
    assert float(kc.GEVCanonical(0.2, multi_label=True)(y, p)) == pytest.approx(gev, rel=1e-5)
    with pytest.raises(ValueError, match="multi_label=True"):
        kc.CE()(y, p)
    with pytest.raises(ValueError, match="the 5 labels of `costs`"):
        shared(y[:, :3], p[:, :3])


@pytest.mark.parametrize("loss", [kc.BD(COSTS), "binary_crossentropy"])
def test_metrics_and_decide_in_a_model(loss):
    y, p, costs = problem()
    decisions, savings = one_by_one(y, p, costs)
    model = keras.Sequential([keras.Input((5,)), keras.layers.Identity()])
    by_label = OnLabels(keras.metrics.AUC(2000, multi_label=True, num_labels=5), name="by_label")
    f1 = OnLabels(keras.metrics.F1Score("macro", threshold=0.5), name="f1")
    model.compile("sgd", loss, metrics=[Savings(costs=costs), OnLabels("AUC"), by_label, f1])
    logs = model.evaluate(p, y, batch_size=30, verbose=0, return_dict=True)
    assert logs["savings"] == pytest.approx(savings, abs=1e-5)
    assert logs["auc"] == pytest.approx(sk.roc_auc_score(y, p, average="micro"), abs=2e-3)
    assert logs["by_label"] == pytest.approx(sk.roc_auc_score(y, p), abs=2e-3)
    assert logs["f1"] == pytest.approx(sk.f1_score(y, p > 0.5, average="macro"), abs=1e-5)
    decider = keras.Sequential([model, kc.layers.Decide(costs)])
    np.testing.assert_array_equal(numpy(decider(p)), decisions)
    with pytest.raises(ValueError, match=r"\(L, D, 2\)"):
        keras.Sequential([model, kc.layers.Decide(costs[0])])


@pytest.mark.parametrize("labels", [2, 5])
def test_pack_takes_a_matrix_for_each_label_inside_tf_data(labels):
    y, _, costs = problem(labels=labels)
    data = tf.data.Dataset.from_tensor_slices(y.astype("float32"))
    for packed in (
        data.batch(7).map(lambda part: kc.pack(part, costs)).unbatch(),
        data.map(lambda one: kc.pack(one, costs)),
    ):
        np.testing.assert_array_equal(list(packed.as_numpy_iterator()), kc.pack(y, costs))


@pytest.mark.tensorflow
@pytest.mark.parametrize("activation", ["sigmoid", None])
def test_a_model_exports_from_its_keras_file(tmp_path, activation):
    y, x, costs = problem(labels=3)
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(3, activation)])
    model.compile("sgd", kc.EDBD(from_logits=activation is None))
    model.loss(kc.pack(y, costs), model(x))  # as in a step of training
    model.save(tmp_path / "model.keras")
    kc.export(keras.saving.load_model(tmp_path / "model.keras"), tmp_path / "served")
    loaded = tf.saved_model.load(tmp_path / "served")
    served = loaded.decide(x, np.tile(costs, (60, 1, 1, 1)).astype("float32"))
    p = numpy(model(x) if activation else tf.sigmoid(model(x)))
    np.testing.assert_allclose(served["probabilities"][..., 1], p, atol=1e-6)
    np.testing.assert_array_equal(served["decision"], kc.decide(p, costs))


@pytest.mark.tensorflow
def test_a_model_that_train_has_fitted_remembers_that_its_logits_are_labels(tmp_path):
    y, x, costs = problem(labels=3)
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(3)])
    loss, recipe = kc.EDBD(from_logits=True), kc.fitting.Recipe(epochs=1)
    kc.fitting.train(model, (x, kc.pack(y, costs)), loss, recipe, progress=False)
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").loss.multi_label
    assert not loss.multi_label
