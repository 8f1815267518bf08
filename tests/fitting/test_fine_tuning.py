"""`train` on a model that was compiled before, with metrics and with callbacks that read them."""

import keras
import numpy as np
import pytest
from scipy import special

import keras_costsens as kc
from tests.helpers import numpy
from tests.inference.helpers import COSTS, X, Y, data_set, overconfident

TARGETS = kc.pack(Y, COSTS)
SPARSE = keras.losses.SparseCategoricalCrossentropy


def train(model, data=(X, TARGETS), loss="EDBD", epochs=2, keep_best=True, **options):
    recipe = kc.fitting.Recipe(learning_rate=0.05, epochs=epochs, keep_best=keep_best)
    return kc.fitting.train(model, data, loss, recipe, progress=False, **options)


@pytest.mark.any_backend
@pytest.mark.parametrize("form", ["arrays", "PyDataset"])
def test_it_follows_the_compiled_logits_and_logs_only_the_metrics_it_is_given(form):
    model, seen = overconfident(None), []
    model.compile("adam", SPARSE(from_logits=True), metrics=["sparse_top_k_categorical_accuracy"])
    watch = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: seen.append(dict(logs)))
    options = {"metrics": ["accuracy", kc.metrics.Savings()], "callbacks": [watch]}
    history = train(model, validation=data_set(form, X, TARGETS), **options)
    names = {"loss", "accuracy", "savings"}
    assert set(history) == {*names, *(f"val_{name}" for name in names), "val_cost"}
    assert history == {name: [logs[name] for logs in seen] for name in history}
    probabilities, best = special.softmax(numpy(model(X)), axis=1), np.argmin(history["val_cost"])
    savings = kc.evaluate(Y, kc.decide(probabilities, COSTS), COSTS).savings
    assert history["val_savings"][best] == pytest.approx(savings, rel=1e-5)
    assert history["val_accuracy"][best] == pytest.approx(np.mean(probabilities.argmax(1) == Y))
    assert model.loss.from_logits


def test_an_earlier_accuracy_does_not_meet_the_packed_targets():
    model = overconfident()
    model.compile("adam", SPARSE(), metrics=["accuracy"])
    model.fit(X, Y, verbose=0)
    assert set(train(model)) == {"loss", "val_loss", "val_cost"}


def test_a_named_loss_keeps_the_ignored_class_and_refuses_a_link():
    labels = np.where(np.arange(640) % 10, Y, 255)
    history = train(overconfident(loss=SPARSE(ignore_class=255)), (X, labels), "CE")
    assert np.isfinite(history["val_loss"]).all()
    with pytest.raises(ValueError, match=r"loss=model\.loss"):
        train(overconfident(None, loss=kc.GEVCanonical(0.2), units=1), (X, Y == 0), "CE")


def test_early_stopping_sees_the_validation_cost_and_may_restore_its_weights():
    model, weights = overconfident(), []
    note = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: weights.append(model.get_weights())
    )
    stop = keras.callbacks.EarlyStopping("val_cost", 9, mode="min", restore_best_weights=True)
    history = train(model, epochs=30, keep_best=False, callbacks=[note, stop])
    assert len(history["loss"]) == 2
    np.testing.assert_array_equal(model.get_weights()[0], weights[0][0])


def test_a_metric_may_have_a_value_for_each_class():
    history = train(overconfident(), metrics=[keras.metrics.F1Score()])
    assert np.shape(history["f1_score"]) == np.shape(history["val_f1_score"]) == (2, 3)


def test_the_metrics_follow_the_weights_and_keep_nothing_for_a_later_evaluate():
    model, weights = overconfident(), np.arange(640) % 2
    data = X, kc.pack(np.where(weights, Y, 0), COSTS), weights
    history = train(model, data, validation=data, metrics=["accuracy", kc.metrics.AverageCost()])
    assert history["val_average_cost"] == pytest.approx(history["val_cost"])
    accuracy = model.evaluate(-X, TARGETS, verbose=0, return_dict=True)["accuracy"]
    assert accuracy == pytest.approx(np.mean(numpy(model(-X)).argmax(axis=1) == Y))
