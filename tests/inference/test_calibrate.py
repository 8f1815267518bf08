"""`kc.calibrate` and `Calibrator.to_keras`: the map as a layer, saved and exported."""

import keras
import numpy as np
import pandas as pd
import pytest
from scipy import special

import keras_costsens as kc
from tests.helpers import numpy
from tests.inference.helpers import (
    COSTS,
    FORMATS,
    TRUTH,
    X,
    Y,
    data_set,
    overconfident,
    reloaded,
    served,
)

pytestmark = pytest.mark.any_backend
LABELS = np.random.default_rng(1).logistic(size=X.shape) < X


def calibrate(model, data, costs=None, **options):
    return kc.calibrate(model, data, costs, progress=False, batch_size=320, **options)


@pytest.mark.parametrize("activation", ["softmax", None])
def test_it_gives_the_true_probabilities_and_reloads(tmp_path, activation):
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=not activation)
    model = overconfident(activation, loss=loss)
    before = numpy(model(X))
    calibrated = reloaded(calibrate(model, data_set("PyDataset", X, Y)), tmp_path)
    assert np.abs(numpy(calibrated(X)) - TRUTH).mean() < 0.03
    np.testing.assert_array_equal(numpy(model(X)), before)
    assert np.isnan(numpy(calibrated(X[:1] * np.nan))).all()


def test_it_remembers_what_to_ignore_and_can_be_done_again(tmp_path):
    model = overconfident(loss=keras.losses.SparseCategoricalCrossentropy(ignore_class=255))
    data = X, np.where(np.arange(640) < 40, 255, Y)
    again = calibrate(reloaded(calibrate(model, data), tmp_path), data)
    assert again.layers[-1].method == "none" and again.layers[-1].ignore_class == 255


@pytest.mark.parametrize("targets", [[Y[::-1], Y], {"colour": Y[::-1], "grade": Y}])
def test_it_keeps_to_the_targets_of_its_own_output(tmp_path, targets):
    features = keras.Input((3,))
    outputs = [keras.layers.Softmax(name=name)(features) for name in ("colour", "grade")]
    model = calibrate(keras.Model(features, outputs), (X, targets), output="grade")
    expected = kc.evaluate(Y, kc.decide(TRUTH, COSTS), COSTS).total_cost
    found = kc.assess(
        reloaded(model, tmp_path), (X, targets), COSTS, output="grade", batch_size=640
    )
    assert found.to_dict()["total_cost"] == pytest.approx(expected)


def test_it_undoes_class_weights():
    rare = np.random.default_rng(0).logistic(size=640) < X[:, 0] - 3
    weighted = overconfident("sigmoid", units=1)
    weighted.set_weights([np.eye(3, 1), np.array([-3 + np.log(15)])])  # as 15 to 1 would train it
    found = numpy(calibrate(weighted, (X, rare))(X))
    assert found.shape == (640, 1)
    assert np.abs(found[:, 0] - special.expit(X[:, 0] - 3)).mean() < 0.03


def test_a_link_is_applied_once():
    model, link = overconfident(None, loss=kc.GEVCanonical(0.2), units=1), kc.links.GEV(0.2)
    chances = link.inverse(3 * X[:, :1])
    calibrated = calibrate(model, (X, np.random.default_rng(0).random((640, 1)) < chances))
    assert np.abs(numpy(calibrated(X)) - chances).mean() < 0.02


@pytest.mark.parametrize(
    "scores, labels, from_logits",
    [
        (3 * X @ (np.eye(3) + np.eye(3, k=1)), Y, True),
        (special.softmax(3 * X, axis=1).round(2).reshape(64, 10, 3), Y.reshape(64, 10), False),
        (special.expit(3 * X[:, :1]).round(1), LABELS[:, 0], False),
        (3 * X + [0, 2, 4], LABELS, True),
        (X * [1e4, -1, 1], LABELS, True),
        (special.softmax(-X, axis=1), Y, False),
    ],
)
def test_the_layer_gives_what_the_calibrator_does(tmp_path, scores, labels, from_logits):
    calibrator = kc.Calibrator(from_logits=from_logits).fit(scores, labels)
    found = reloaded(calibrator.to_keras(), tmp_path).predict_on_batch(scores)
    assert calibrator.method_ != "none"
    np.testing.assert_allclose(found, calibrator.predict_proba(scores), atol=1e-5)


@keras.saving.register_keras_serializable("tests")
class Tagger(keras.Model):
    def call(self, inputs):
        return 3 * inputs["steps"]


def test_a_subclassed_model_with_sequences_of_any_length(tmp_path):
    model, lengths = Tagger(), [4, 8] * 4
    parts = zip(X.reshape(8, -1, 3), Y.reshape(8, -1), lengths, strict=True)
    batches = [({"steps": x.reshape(-1, n, 3)}, y.reshape(-1, n)) for x, y, n in parts]
    model(batches[0][0])
    calibrated = reloaded(calibrate(model, batches, from_logits=True), tmp_path)
    assert np.abs(numpy(calibrated({"steps": X[None]})) - TRUTH).mean() < 0.03


@pytest.mark.tensorflow
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", ["maps", "labels"])
def test_with_stored_costs_features_go_in_and_decisions_come_out(tmp_path, format, kind):
    if kind == "maps":
        features, labels, costs = X.reshape(40, 4, 4, 3), Y.reshape(40, 4, 4), COSTS
        model = overconfident(shape=(4, 4, 3))
        model.set_weights([3 * np.eye(3) + 2 * np.eye(3, k=1), np.zeros(3)])
    else:
        features, labels, costs = X, LABELS, kc.costs.binary(fp=1, fn=[1, 3, 9])
        model = overconfident(None, loss=keras.losses.BinaryCrossentropy(from_logits=True))
    calibrated = reloaded(calibrate(model, (features, labels)), tmp_path)
    assert calibrated.layers[-1].has_mixing == (kind == "maps")
    outputs = served(calibrated, tmp_path, format, features, costs=costs)
    probabilities = numpy(calibrated(features))
    np.testing.assert_array_equal(outputs["decision"], kc.decide(probabilities, costs))
    expected = kc.expected_cost(probabilities, costs)
    np.testing.assert_allclose(outputs["expected_cost"], expected, atol=1e-4)


@pytest.mark.tensorflow
def test_the_class_names_go_with_the_model_to_its_export(tmp_path):
    names, costs = ["high", "low", "mid"], kc.costs.ordinal(["low", "mid", "high"], under=3)
    calibrated = reloaded(calibrate(overconfident(), (X, Y), class_names=names), tmp_path)
    decisions = served(calibrated, tmp_path, "saved_model", X, costs=costs)["decision"]
    probabilities = pd.DataFrame(numpy(calibrated(X)), columns=names)
    np.testing.assert_array_equal(decisions, kc.decide(probabilities, costs))
    assert costs.index[decisions[probabilities["high"].argmax()]] == "high"
    with pytest.raises(ValueError, match="not known by name"):
        kc.export(overconfident(), tmp_path / "other", costs=costs)
    with pytest.raises(ValueError, match="calibrated for the classes"):
        kc.assess(calibrated, (X, Y), costs, class_names=names[::-1])
    with pytest.raises(ValueError, match="the model's 3 classes"):
        kc.export(calibrated, tmp_path / "other", costs=1 - np.eye(2))


@pytest.mark.tensorflow
def test_a_model_with_several_outputs_exports_the_one_that_is_named(tmp_path):
    features = keras.Input((3,))
    outputs = [
        keras.layers.Dense(units, name=name)(features) for name, units in [("a", 1), ("b", 3)]
    ]
    model = keras.Model(features, outputs)
    model.compile(loss={"a": "mse", "b": kc.CE(from_logits=True)})
    found = served(model, tmp_path, "saved_model", X, output="b")["probabilities"]
    np.testing.assert_allclose(found, special.softmax(model(X)[1], axis=1), atol=1e-6)
    with pytest.raises(ValueError, match=r"outputs \['a', 'b'\]"):
        kc.export(model, tmp_path / "other")
