"""`for_costs` and `kc.fitting.train` on data sets."""

import numpy as np
import pytest

import keras_costsens as kc
from tests.helpers import numpy
from tests.inference.helpers import COSTS, FORMS, X, Y, data_set

OWN_COSTS = COSTS * np.random.default_rng(0).lognormal(size=(640, 1, 1))
TARGETS = kc.pack(Y, OWN_COSTS)
RECIPE = kc.fitting.Recipe(epochs=3, learning_rate=0.05, batch_size=64)


def trained(data, *arguments, **options):
    model = kc.models.mlp(3, 3, hidden=[4], seed=0)
    options = {"recipe": RECIPE, "progress": False, **options}
    return model, kc.fitting.train(model, data, *arguments, **options)


@pytest.mark.parametrize("form", FORMS)
def test_for_costs_finds_the_costs_in_the_targets(form):
    expected = kc.EDBD.for_costs(OWN_COSTS).get_config()
    assert kc.EDBD.for_costs(data_set(form, X, TARGETS)).get_config() == pytest.approx(expected)
    shared = kc.BD.for_costs(data_set(form, X, kc.pack(Y, COSTS)))
    assert shared.get_config() == kc.BD.for_costs(COSTS).get_config()


@pytest.mark.parametrize(
    "loss, data, cause",
    [
        (kc.EDBD, lambda: data_set("tf.data", X, Y), "must have packed targets"),
        (kc.EDBD, lambda: data_set("tf.data", X, TARGETS).repeat(), "come to an end"),
        (kc.EDBD, lambda: iter([(X, TARGETS)]), "would use up"),
        (kc.BD, lambda: data_set("tf.data", X, TARGETS), "EDBD.for_costs"),
    ],
)
def test_for_costs_names_a_mistake(loss, data, cause):
    with pytest.raises(ValueError, match=cause):
        loss.for_costs(data())


def test_our_own_data_set_trains_as_its_arrays_do(data_dir):
    train, _ = kc.datasets.load("german_credit", data_dir=data_dir)
    histories = []
    for data in (train, next(train.batch(750).as_numpy_iterator())):
        model = kc.models.mlp(24, 2, hidden=[4], adapt=train.batch(750), seed=0)
        histories.append(kc.fitting.train(model, data, recipe=RECIPE, progress=False))
    assert histories[0] == histories[1]


@pytest.mark.parametrize(
    "form", ["single", "loader", pytest.param("PyDataset", marks=pytest.mark.any_backend)]
)
def test_with_validation_both_are_streamed(form):
    model, history = trained(data_set(form, X, TARGETS), validation=data_set(form, X, TARGETS))
    cost = kc.evaluate(Y, kc.decide(numpy(model(X)), OWN_COSTS), OWN_COSTS).total_cost / len(X)
    assert min(history["val_cost"]) == pytest.approx(cost, rel=1e-4)
    assert history["loss"][-1] < history["loss"][0]


def test_plain_labels_do_for_a_loss_with_its_own_matrix():
    _, history = trained(data_set("tf.data", X, Y), kc.BD.for_costs(COSTS))
    assert history["loss"][-1] < history["loss"][0]
    with pytest.raises(ValueError, match=r"loss=kc\.BD\.for_costs"):
        trained(data_set("tf.data", X, Y))


def test_a_shuffled_stream_resumes_from_its_own_checkpoint_only(tmp_path, monkeypatch):
    """The costs of so large a stream are sampled, so each reading of it gives other settings."""
    monkeypatch.setattr("keras_costsens._keras.data_reader._MOST_MATRICES", 100)
    for features in (X, X, -X):
        data = data_set("loader", features, TARGETS)
        trained(data, validation=(X, TARGETS), checkpoint_dir=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


def test_the_rounding_in_a_loss_from_shuffled_costs_does_not_stop_a_resume(tmp_path):
    for scale in (1.0, np.nextafter(1.0, 2.0)):
        trained((X, TARGETS), kc.EDBD(cost_scale=scale), checkpoint_dir=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_data_set_that_does_not_fit_asks_for_validation(monkeypatch):
    monkeypatch.setattr("keras_costsens.core.checks.memory_limit", lambda: 10_000)
    with pytest.raises(ValueError, match=r"too large.*validation="):
        trained(data_set("tf.data", X, TARGETS))
