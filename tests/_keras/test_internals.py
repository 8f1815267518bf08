"""Each private part of Keras that the package reads. A failure here means that Keras moved it."""

import re

import keras
import numpy as np
import pytest

import keras_costsens as kc
from keras_costsens._keras import internals
from tests.helpers import ROOT, numpy

pytestmark = pytest.mark.any_backend

X, Y = np.ones((4, 3), "float32"), np.ones((4, 2), "float32")


def small_model():
    inputs = keras.Input((3,))
    return keras.Model(inputs, keras.layers.Dense(2)(inputs))


def test_a_loss_and_a_metric_find_the_model_that_calls_them():
    seen = []

    def look(y_true, y_pred):
        seen.append((*internals.calling_model(), internals.is_dry_run()))
        return keras.ops.mean(y_pred, axis=-1)

    model = small_model()
    model.compile(loss=look, metrics=[look], run_eagerly=True)
    model.evaluate(X, Y, verbose=0)
    for found, outputs, is_dry_run in seen[-2:]:
        assert found is model and not is_dry_run
        np.testing.assert_allclose(numpy(outputs), numpy(model(X)), rtol=1e-5)
    assert internals.calling_model() == (None, None)


def test_finding_shapes_is_a_dry_run():
    seen = []

    class Look(keras.Layer):
        def call(self, inputs):
            seen.append(internals.is_dry_run())
            return inputs

    Look()(keras.Input((3,)))
    assert seen and all(seen)


def test_the_arguments_of_compile():
    model, loss = small_model(), keras.losses.Huber()
    assert internals.compile_arguments(model) == {}
    model.compile(loss=loss, metrics=["mae"])
    arguments = internals.compile_arguments(model)
    assert arguments["loss"] is loss and arguments["metrics"] == ["mae"]


def test_the_graph_of_a_functional_model():
    inputs, layer = keras.Input((5, 3)), keras.layers.GRU(2, return_state=True)
    masked = keras.layers.Masking()(inputs)
    output, state = layer(masked)
    model = keras.Model(inputs, {"state": state, "output": output})
    assert internals.nested_outputs(model)["state"] is state
    assert internals.source_of(state) == (layer, 1, masked)
    assert internals.has_mask(masked) and not internals.has_mask(inputs)
    assert layer.cell in internals.inner_layers(layer)


@pytest.mark.parametrize("activation", [keras.activations.softmax, keras.activations.sigmoid])
def test_the_logits_behind_probabilities(activation):
    logits = keras.ops.convert_to_tensor([[1.0, -2.0]])
    assert internals.logits_behind(logits) is None
    # Only TensorFlow's activations keep them.
    if keras.config.backend() == "tensorflow":
        np.testing.assert_array_equal(internals.logits_behind(activation(logits)), [[1, -2]])
    probabilities = keras.ops.convert_to_tensor([[0.9, 0.1]])
    internals.keep_logits(probabilities, None)
    assert internals.logits_behind(probabilities) is None


def test_what_a_stock_metric_wraps():
    metric = keras.metrics.TopKCategoricalAccuracy(k=3)
    assert internals.wrapped_function(metric) is keras.metrics.top_k_categorical_accuracy
    assert internals.wrapped_arguments(metric) == {"k": 3}


def test_early_stopping_reads_the_direction():
    assert internals.direction_of(keras.metrics.AUC()) == "up"
    metric = keras.metrics.MeanAbsoluteError(name="mine")
    internals.set_direction(metric, "up")
    model, stopping = small_model(), keras.callbacks.EarlyStopping("mine")
    model.compile(loss="mse", metrics=[metric], run_eagerly=True)
    model.evaluate(X, Y, verbose=0)
    stopping.set_model(model)
    stopping.on_epoch_end(0, {"mine": 1.0})
    stopping.on_epoch_end(1, {"mine": 2.0})
    assert stopping.best == 2


def test_a_loss_is_the_same_after_a_batch_and_only_its_model_remembers_the_labels():
    loss = kc.losses.EDBD(2, from_logits=True)
    before = loss.get_config()
    tags, classes = small_model(), small_model()
    for model in (tags, classes):
        model.compile(loss=loss, run_eagerly=True)
    costs = np.tile(kc.costs.binary(fp=1, fn=5), (4, 2, 1, 1))
    tags.evaluate(X, kc.pack(Y, costs, multi_label=True), verbose=0)
    assert loss.get_config() == before
    tags.compile("sgd", kc.CE(from_logits=True))
    assert tags.get_compile_config()["loss"]["config"]["multi_label"]
    assert not classes.get_compile_config()["loss"]["config"]["multi_label"]


def test_a_model_that_calls_its_loss_by_itself_needs_no_compile():
    model = small_model()
    model.loss = kc.CE(from_logits=True)
    targets = kc.pack(Y, np.tile(kc.costs.binary(fp=1, fn=5), (4, 2, 1, 1)), multi_label=True)
    assert float(model.loss(targets, model(X))) > 0 and model.get_compile_config() == {}


def test_no_other_file_reads_them():
    private = re.compile(r"keras\.src|currentframe|_getframe|_keras_(history|mask|logits)")
    files = (ROOT / "keras_costsens").rglob("*.py")
    readers = [file.name for file in files if private.search(file.read_text())]
    assert readers == ["internals.py"]
