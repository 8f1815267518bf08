"""`train` warms up, sharpens, and keeps the averaged weights of least validation cost."""

import keras
import numpy as np
import pytest

import keras_costsens as kc
from keras_costsens.fitting import Recipe, train
from keras_costsens.fitting.recipes import MLP_RECIPES
from tests.helpers import loans, numpy

X, LABELS, COSTS = loans()
DATA = X, kc.pack(LABELS, COSTS)
HELD_X, HELD_LABELS, HELD_COSTS = loans(300, seed=1)
HELD = HELD_X, kc.pack(HELD_LABELS, HELD_COSTS)


def run(recipe, loss="EDBD", callbacks=(), **options):
    """The model, its history, and the n, log weight and rate of each epoch."""
    model, settings = kc.models.mlp(4, 2, hidden=[8], seed=0), []

    def note(epoch, logs):
        settings.append((model.loss.n, model.loss.log_weight, float(model.optimizer.learning_rate)))

    callbacks = [*callbacks, keras.callbacks.LambdaCallback(on_epoch_end=note)]
    history = train(model, DATA, loss, recipe, callbacks=callbacks, progress=False, **options)
    return model, history, np.array(settings)


@pytest.mark.any_backend
def test_the_loss_of_for_costs_is_sharpened_and_the_cheapest_epoch_is_kept():
    model, history, settings = run(Recipe(learning_rate=0.1, epochs=4), validation=HELD)
    first = kc.EDBD.for_costs(COSTS)
    warm, sharp = (first.n, first.log_weight, 0.1), (2 * first.n, first.log_weight / 3, 0.03)
    np.testing.assert_allclose(settings, [warm, warm, warm, sharp], rtol=1e-5)
    assert history["loss"][3] < 0.7 * history["loss"][2]  # the graph has the new loss too
    assert model.jit_compile == (keras.config.backend() == "jax")
    decisions = kc.decide(numpy(model(HELD_X)), HELD_COSTS)
    cost = kc.evaluate(HELD_LABELS, decisions, HELD_COSTS).total_cost
    assert cost / 300 == pytest.approx(min(history["val_cost"]), rel=1e-5)


@pytest.mark.parametrize(("rows", "guide"), [(299, "val_loss"), (300, "val_cost")])
def test_with_few_validation_examples_the_loss_chooses_the_epoch(rows, guide):
    x, targets = HELD[0][:rows], HELD[1][:rows]
    model, history, _ = run(Recipe(learning_rate=0.01, epochs=8), validation=(x, targets))
    assert np.argmin(history["val_loss"]) != np.argmin(history["val_cost"])
    loss_of_best = history["val_loss"][np.argmin(history[guide])]
    assert float(model.loss(targets, model(x))) == pytest.approx(loss_of_best, rel=1e-5)


def test_each_stage_ends_when_it_stalls_and_a_log_file_has_both(tmp_path):
    scores = iter([5, 4, 6, 6, 3, 7, 7, 1])
    log, own = keras.callbacks.CSVLogger(tmp_path / "log.csv"), kc.EDBD(3, log_weight=0.6)
    _, _, settings = run(Recipe(patience=2), own, [log], validation=lambda: next(scores))
    assert settings[:, 0].tolist() == [3, 3, 3, 3, 6, 6, 6]
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 1 + 7
    assert (own.n, own.log_weight) == (3, 0.6)


@pytest.mark.parametrize(
    "recipe, validation",
    [(Recipe(epochs=4, n=3, log_weight=0.2), HELD), (Recipe(epochs=4, patience=None), None)],
    ids=["fixed by the recipe", "without validation"],
)
def test_when_only_the_rate_changes(recipe, validation):
    _, _, settings = run(recipe, validation=validation)
    np.testing.assert_allclose(settings[3] / settings[0], [1, 1, 0.3], rtol=1e-5)


@pytest.mark.parametrize("validation", [None, HELD])
def test_the_weights_are_a_moving_average(validation, tmp_path):
    options = {"patience": None, "batch_size": len(X), "sharpening": 0, "keep_best": False}
    recipe, seen = Recipe(learning_rate=0.1, epochs=3, averaged_steps=4, **options), []

    class Note(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            seen.append(self.model.get_weights()[0])

    for _ in range(2):  # the second run finds itself finished
        model, _, _ = run(
            recipe, callbacks=[Note()], validation=validation, checkpoint_dir=tmp_path
        )
        expected = np.average(seen, axis=0, weights=[9, 3, 4])
        np.testing.assert_allclose(model.get_weights()[0], expected, atol=1e-6)


@pytest.mark.any_backend
@pytest.mark.parametrize("validation", [None, HELD])
def test_averaged_weights_keep_their_constraints(validation):
    keras.utils.set_random_seed(0)
    layer = keras.layers.Dense(2, "softmax", kernel_constraint=keras.constraints.NonNeg())
    recipe = Recipe(learning_rate=0.1, epochs=3, patience=None, averaged_steps=4)
    model = keras.Sequential([keras.Input((4,)), layer])
    train(model, DATA, recipe=recipe, validation=validation, progress=False)
    assert numpy(layer.kernel).min() == 0


def test_a_later_fit_goes_on_from_the_kept_weights_with_the_first_loss_and_rate():
    model, _, settings = run(Recipe(learning_rate=0.1, epochs=4, averaged_steps=9), validation=HELD)
    assert (model.loss.n, float(model.optimizer.learning_rate)) == tuple(settings[0, ::2])
    kept, model.optimizer.learning_rate = model.get_weights(), 1e-9
    model.fit(*DATA, verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], kept[0], atol=1e-6)


def test_a_fixed_log_weight_is_that_of_plain_cross_entropy():
    costs = np.random.default_rng(0).uniform(1, 3, (2000, 1, 1)) * (1 - np.eye(8))
    assert Recipe().make_loss("EDBD", costs).stakes_power == 0.5
    loss = Recipe(log_weight=0.1).make_loss("EDBD", costs)
    assert (loss.log_weight, loss.stakes_power) == (0.1, 0)


def test_the_published_recipes_have_one_stage_and_the_bare_loss():
    for recipe in (MLP_RECIPES["paper"], MLP_RECIPES["authors"]):
        loss = recipe.make_loss("EDBD", COSTS)
        assert (loss.n, loss.log_weight, loss.cost_scale) == (2.1, 0, 1)
        assert not (recipe.sharpening or recipe.keep_best or recipe.averaged_steps != 1)


def test_the_cost_follows_a_shared_matrix_logits_and_ignored_labels():
    labels = np.where(np.arange(300) < 10, -1, HELD_LABELS)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])
    loss = kc.BD.for_costs([[0, 5], [1, 0]], from_logits=True, ignore_class=-1)
    options = {"validation": (HELD_X, labels), "progress": False}
    history = train(model, (X, LABELS), loss, Recipe(epochs=1), **options)
    decisions = kc.decide(numpy(keras.ops.softmax(model(HELD_X[10:]))), loss.costs)
    assert history["val_cost"] == pytest.approx([loss.costs[decisions, labels[10:]].mean()])
