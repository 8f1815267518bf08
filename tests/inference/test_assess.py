"""`kc.assess`: the report, from one pass of a model over any data."""

import tracemalloc

import keras
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special

import keras_costsens as kc
from keras_costsens.reports import batched_report
from tests.inference.helpers import COSTS, FORMS, X, Y, data_set, overconfident
from tests.reports.test_shapes import assert_same_report

pytestmark = pytest.mark.any_backend
P = special.softmax(3 * X.astype(float), axis=1)


def assess(model, data, costs=COSTS, **options):
    return kc.assess(model, data, costs, progress=False, **{"batch_size": 320, **options}).to_dict()


def cost_of(labels=Y, probabilities=P, costs=COSTS, **options):
    result = kc.evaluate(labels, kc.decide(probabilities, costs), costs, **options)
    return pytest.approx([result.total_cost, result.baseline_cost], rel=1e-5)


def totals(found):
    return [found["total_cost"], found["baseline_cost"]]


@pytest.fixture(autouse=True)
def no_check_of_calibration(monkeypatch, request):
    """It takes most of the time, and one test has it."""
    if "report_of_the_arrays" not in request.node.name:
        monkeypatch.setattr("keras_costsens.reports.miscalibration.recalibrated", lambda *_: None)


def test_it_is_the_report_of_the_arrays(capsys):
    model, costs = overconfident(), COSTS * np.random.default_rng(0).uniform(1, 2, (640, 4, 1))
    expected = kc.report(Y, model.predict(X, verbose=0), costs).to_dict()
    found = kc.assess(model, (X, Y), costs).to_dict()
    assert_same_report(found, expected)
    assert found["miscalibration"] and "640 examples" in capsys.readouterr().err


@pytest.mark.parametrize("form", FORMS)
def test_shuffling_cannot_part_labels_costs_and_weights_from_their_predictions(form):
    random = np.random.default_rng(0)
    costs, weights = COSTS * random.uniform(1, 9, (640, 1, 1)), random.random(640)
    data = data_set(form, X, kc.pack(Y, costs), weights)
    assert totals(assess(overconfident(), data, None)) == cost_of(
        costs=costs, sample_weight=weights
    )


def test_it_follows_the_compiled_loss():
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=2)
    found = assess(overconfident(None, loss=loss), (X, Y))
    assert totals(found) == cost_of(ignore_class=2)
    one_hot = X, np.eye(3)[Y]
    assert totals(assess(overconfident(loss=kc.BD(COSTS)), one_hot, None)) == cost_of()
    assert totals(assess(overconfident(None), one_hot, from_logits=True)) == cost_of()
    rare = overconfident(None, loss=kc.GEVCanonical(0.2), units=1)
    chances, costs = kc.links.GEV(0.2).inverse(3 * X[:, 0]), [[0, 3], [1, 0]]
    assert totals(assess(rare, (X, Y == 0), costs)) == cost_of(Y == 0, chances, costs)


def test_several_labels():
    labels, costs = X + X[::-1] > [0, 1, 2], kc.costs.binary(fp=1, fn=[1, 3, 9])
    model, chances = overconfident("sigmoid"), special.expit(3 * X)
    assert totals(assess(model, (X, labels), costs)) == cost_of(labels, chances, costs)
    assert totals(assess(model, (X, kc.pack(labels, costs)), None)) == cost_of(
        labels, chances, costs
    )
    shared = np.broadcast_to(costs[1], (3, 2, 2))
    assert totals(assess(model, (X, labels), costs[1])) == cost_of(labels, chances, shared)


def test_masked_steps_do_not_count():
    tokens = np.random.default_rng(0).integers(4, size=(40, 6))
    layers = [keras.layers.Embedding(4, 5, mask_zero=True), keras.layers.Dense(3, "softmax")]
    model, labels = keras.Sequential([keras.Input((None,)), *layers]), Y[:240].reshape(40, 6)
    found = assess(model, (tokens, labels))
    assert totals(found) == cost_of(labels, model(tokens), sample_weight=tokens > 0)
    assert found["predictions"] == np.count_nonzero(tokens)


def test_masked_examples_do_not_count():
    is_present = np.arange(640) % 4 > 0
    layers = [keras.layers.Masking(), *overconfident().layers]
    found = assess(keras.Sequential([keras.Input((3,)), *layers]), (X * is_present[:, None], Y))
    assert totals(found) == cost_of(sample_weight=is_present)


def test_several_inputs_and_outputs():
    inputs = {"a": keras.Input((3,)), "b": keras.Input((3,))}
    outputs = {"size": keras.layers.Dense(1)(inputs["b"]), "kind": overconfident()(inputs["a"])}
    model, data = keras.Model(inputs, outputs), ({"a": X, "b": -X}, {"size": X[:, 0], "kind": Y})
    assert totals(assess(model, data, output="kind")) == cost_of()
    with pytest.raises(ValueError, match=r"outputs \['kind', 'size'\]"):
        assess(model, data)


@pytest.mark.parametrize("review", [False, True])
def test_named_costs_are_matched_with_the_datas_classes_and_keep_their_order(review):
    data, grades = data_set("PyDataset", X, Y), ["low", "mid", "high"]
    costs = kc.costs.ordinal(grades, under=3)
    costs = kc.costs.with_review(costs, 0.5) if review else costs
    with pytest.raises(ValueError, match="class_names="):
        assess(overconfident(), data, costs)
    data.class_names = names = sorted(grades)
    found = assess(overconfident(), data, costs)
    expected = kc.report(np.array(names)[Y], pd.DataFrame(P, columns=names), costs).to_dict()
    assert found["classes"] == grades and found["breakdown"] == expected["breakdown"]
    data.class_names = names[:2]
    with pytest.raises(ValueError, match="a subfolder for each class"):
        assess(overconfident(), data)


@pytest.mark.tensorflow
def test_folders_with_numbers_for_names_sort_as_text():
    names = sorted(map(str, range(12)))
    costs = pd.DataFrame(1 - np.eye(12), names, names)
    costs["10"] *= 100
    model = keras.Sequential([keras.Input((12,)), keras.layers.Softmax()])
    data = 50 * np.eye(12)[[0, 0]], np.array([names.index("10"), 0])
    for frame in (costs, costs.rename(index=int, columns=int).sort_index().sort_index(axis=1)):
        found = assess(model, data, frame, class_names=names)
        (mistake,) = (cell for cell in found["breakdown"] if cell["cost"])
        assert mistake == {"decision": "0", "class": "10", "rows": 1, "cost": 100}
    with pytest.raises(ValueError, match="not known by name"):
        assess(model, data, costs)
    with pytest.raises(ValueError, match="no names to match"):
        kc.decide(np.eye(12), costs)


@pytest.mark.tensorflow
def test_features_as_frames_sparse_matrices_and_single_grey_images():
    frame = pd.DataFrame(X).astype({2: bool})
    chances = special.softmax(3 * frame.to_numpy(float), axis=1)
    assert totals(assess(overconfident(), (frame, Y))) == cost_of(probabilities=chances)
    assert totals(assess(overconfident(), (sparse.coo_matrix(X), Y))) == cost_of()
    grey = keras.Sequential([keras.Input((1, 3, 1)), keras.layers.Flatten(), overconfident()])
    assert totals(assess(grey, data_set("single", X[:, None], np.eye(3)[Y]))) == cost_of()


@pytest.mark.tensorflow
def test_memory_does_not_grow_with_the_maps(monkeypatch):
    monkeypatch.setattr(batched_report, "_SAMPLE_ROWS", 5000)
    model = overconfident(shape=(None, None, 3))
    image, labels = np.tile(X, (2, 8, 1, 1)), np.tile(Y, (2, 8, 1))

    def peak(batches):
        tracemalloc.start()
        found = assess(model, ((image, labels) for _ in range(batches)))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert [total / 16 / batches for total in totals(found)] == cost_of()
        return size

    few = peak(4)
    assert peak(80) < few + 80 * image.nbytes / 10


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    "activation, data, costs, options, cause",
    [
        ("softmax", lambda: (X, Y), None, {}, "needs costs"),
        ("softmax", lambda: X, COSTS, {}, "a pair of arrays"),
        ("softmax", lambda: (X, Y[1:]), COSTS, {}, "one row per example"),
        ("softmax", lambda: iter([X]), COSTS, {}, r"must yield \(x, y\)"),
        ("softmax", lambda: iter([]), COSTS, {}, "at least one example"),
        ("softmax", lambda: data_set("tf.data", X, Y).repeat(), COSTS, {}, "come to an end"),
        ("softmax", lambda: data_set("tf.data", X, Y), COSTS * X[:, :1, None], {}, "kc.pack"),
        ("softmax", lambda: (X, Y), COSTS, {"from_logits": True}, "probabilities already"),
        ("softmax", lambda: (X * np.nan, Y), COSTS, {}, "Received: nan"),
        (None, lambda: (X, Y), COSTS, {}, "from_logits=True"),
        ("relu", lambda: (X, Y), COSTS, {}, "not probabilities"),
    ],
)
def test_a_mistake_is_named(activation, data, costs, options, cause):
    with pytest.raises(ValueError, match=cause):
        assess(overconfident(activation), data(), costs, **options)
