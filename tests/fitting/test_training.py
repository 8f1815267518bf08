import dataclasses

import keras
import numpy as np
import pytest

import keras_costsens as kc
from keras_costsens.fitting import Recipe, train
from keras_costsens.fitting.recipes import MLP_RECIPES
from tests.helpers import loans

X, LABELS, COSTS = loans()
DATA = X, kc.pack(LABELS, COSTS)


def run(data=DATA, recipe=None, **options):
    model = kc.models.mlp(4, 2, hidden=[16], seed=0)
    recipe = recipe or Recipe(epochs=6, learning_rate=0.01)
    return model, train(model, data, "EDBD", recipe, **options)


def test_the_papers_network():
    model = kc.models.mlp(24, 2, l2=0.5)
    kernels = [layer.kernel.numpy() for layer in model.layers[1:]]
    assert [kernel.shape[1] for kernel in kernels] == [128, 256, 512, 2]
    penalty = 0.5 * sum((kernel**2).sum() for kernel in kernels)
    assert float(sum(model.losses)) == pytest.approx(penalty, rel=1e-4)


def test_a_seed_repeats_a_run_in_any_unit_of_money(capsys):
    first, again, other = (run(seed=seed)[1] for seed in (1, 1, 2))
    assert first == again != other
    in_cents = run((X, kc.pack(LABELS, COSTS * 100)), seed=1)[1]
    assert in_cents["val_loss"] == pytest.approx(first["val_loss"], rel=1e-4)
    out, err = capsys.readouterr()
    assert "Training EDBD" in err and not out


STAGED = Recipe(epochs=6, learning_rate=0.01, batch_size=20, sharpening=0.4)


@pytest.fixture(scope="module")
def unbroken():
    return run(DATA, STAGED)


@pytest.mark.parametrize("last", [3, 5], ids=["in the warm-up", "in the second stage"])
def test_a_resumed_run_equals_an_unbroken_one(unbroken, tmp_path, last):
    def interrupt(epoch, logs):
        if epoch == last:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stop = keras.callbacks.LambdaCallback(interrupt)
        run(DATA, STAGED, checkpoint_dir=tmp_path, callbacks=[stop])
    seen = []
    note = keras.callbacks.LambdaCallback(lambda epoch, logs: seen.append(epoch))
    resumed, history = run(DATA, STAGED, checkpoint_dir=tmp_path, callbacks=[note])
    assert seen == list(range(last, 6)) and history == unbroken[1]
    np.testing.assert_array_equal(resumed(X), unbroken[0](X))


def test_a_model_that_has_no_weights_yet_is_resumed(tmp_path):
    outputs = []
    for _ in range(2):
        model = keras.Sequential([keras.layers.Dense(2, "softmax")])
        train(model, DATA, "CE", Recipe(epochs=1), checkpoint_dir=tmp_path, progress=False)
        outputs.append(model(X))
    np.testing.assert_array_equal(*outputs)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"kc\.pack"):
        run((X, LABELS))
    with pytest.raises(ValueError, match="`features` must be finite"):
        run((X * np.nan, DATA[1]))
    with pytest.raises(ValueError, match="one row per example"):
        run((X[1:], DATA[1]))
    with pytest.raises(ValueError, match="`recipe`"):
        run(recipe="fast")


def test_only_the_same_run_is_resumed(tmp_path):
    def epochs_trained(validation):
        seen = []
        note = keras.callbacks.LambdaCallback(lambda epoch, logs: seen.append(epoch))
        options = {"validation": validation, "callbacks": [note], "checkpoint_dir": tmp_path}
        run(recipe=Recipe(epochs=1), **options)
        return len(seen)

    assert [epochs_trained(each) for each in (DATA, DATA, (X + 1, DATA[1]))] == [1, 0, 1]


def test_the_authors_recipe_sums_the_batch_and_never_clears_the_gradients():
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1, "sigmoid", False, "zeros")])
    recipe = dataclasses.replace(MLP_RECIPES["authors"], batch_size=len(X), epochs=20)
    train(model, DATA, "CE", recipe, progress=False)
    weights, kept = np.zeros(4), np.zeros(4)
    for _ in range(20):
        kept += X.T @ (1 / (1 + np.exp(-X @ weights)) - LABELS)
        weights -= 1e-6 * kept
    np.testing.assert_allclose(model.get_weights()[0][:, 0], weights, rtol=1e-4)
