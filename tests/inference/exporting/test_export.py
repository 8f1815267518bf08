import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_costsens as kc
from tests.helpers import BLOCK_PACKAGE, problem, run_python

X = np.random.default_rng(0).normal(size=(60, 4)).astype("float32")


def small(units=2, activation="softmax"):
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(units, activation)])


@pytest.mark.slow
def test_same_decisions_without_the_package(tmp_path):
    model = kc.models.mlp(4, 3, hidden=[8], seed=0)
    model.compile("adam", kc.EDBD(), metrics=[kc.metrics.Savings()])
    kc.export(model, tmp_path / "model")
    square, tall = (problem(0, 60, 3, d)[1].astype("float32") for d in (3, 5))
    square[:20], tall[:20] = 0, 0  # ties
    np.savez(tmp_path / "in.npz", x=X, square=square, tall=tall)
    code = """
import numpy as np, tensorflow as tf
loaded, given = tf.saved_model.load("model"), dict(np.load("in.npz"))
x = tf.constant(given.pop("x"))
np.savez("served.npz", **loaded.signatures["serving_default"](features=x))
for name, costs in given.items():
    np.savez(name, **loaded.signatures["decide"](features=x, costs=tf.constant(costs)))"""
    run_python(BLOCK_PACKAGE + code, cwd=tmp_path)
    p = model(X).numpy()
    np.testing.assert_allclose(np.load(tmp_path / "served.npz")["probabilities"], p, atol=1e-6)
    for name, costs in (("square", square), ("tall", tall)):
        outputs = np.load(tmp_path / f"{name}.npz")
        np.testing.assert_array_equal(outputs["decision"], kc.decide(p, costs))
        np.testing.assert_allclose(outputs["expected_cost"], kc.expected_cost(p, costs), atol=1e-5)


def test_logits_follow_the_compiled_loss_and_bad_input_stops_the_call(tmp_path):
    model = small(1, None)
    model.compile("adam", [kc.EDBD(from_logits=True)])
    kc.export(model, tmp_path / "model")
    loaded, costs = tf.saved_model.load(tmp_path / "model"), np.ones((60, 2, 2), "float32")
    p = loaded.decide(X, costs)["probabilities"]
    np.testing.assert_allclose(p[:, 1:], tf.sigmoid(model(X)), atol=1e-6)
    for arguments, cause in (((X, costs * np.nan), "costs"), ((X * np.nan, costs), "features")):
        with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
            loaded.decide(*arguments)


def test_several_inputs_go_by_name(tmp_path):
    inputs = {name: keras.Input((2,), name=name) for name in ("left", "right")}
    joined = keras.layers.Concatenate()(list(inputs.values()))
    model = keras.Model(inputs, keras.layers.Dense(2, "softmax")(joined))
    kc.export(model, tmp_path / "model")
    loaded, given = tf.saved_model.load(tmp_path / "model"), {"left": X[:, :2], "right": X[:, 2:]}
    served = loaded.signatures["serving_default"](**given)["probabilities"]
    np.testing.assert_allclose(served, model(given), atol=1e-6)


def test_nothing_is_overwritten_unasked_or_left_half_written(tmp_path, monkeypatch):
    path = tmp_path / "model"
    kc.export(small(), path)
    with pytest.raises(FileExistsError, match="overwrite"):
        kc.export(small(), path)
    kc.export(small(3), path, overwrite=True)
    before = (path / "saved_model.pb").read_bytes()

    def disk_full(archive, folder, **options):
        tf.io.write_file(f"{folder}/saved_model.pb", "half")
        raise OSError("disk full")

    monkeypatch.setattr(tf.saved_model, "save", disk_full)
    for target in (path, tmp_path / "new"):
        with pytest.raises(OSError, match="disk full"):
            kc.export(small(), target, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]
    assert (path / "saved_model.pb").read_bytes() == before


def test_only_a_model_folder_is_ever_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(FileExistsError, match="not a model folder"):
        kc.export(small(), tmp_path, overwrite=True)


@pytest.mark.parametrize("scores", [[2, 3], [0.2, 0.3], [3]])
def test_scores_that_are_no_probabilities_are_not_served(tmp_path, scores):
    model = small(len(scores), None)
    model.set_weights([np.zeros((4, len(scores))), np.array(scores)])
    for refused in (model, keras.Sequential([model, keras.layers.ReLU()])):
        with pytest.raises(ValueError, match=r"probabilities.*from_logits=True"):
            kc.export(refused, tmp_path)
    assert not list(tmp_path.iterdir())
    kc.export(model, tmp_path, from_logits=False)
    loaded = tf.saved_model.load(tmp_path)
    with pytest.raises(tf.errors.InvalidArgumentError, match="not probabilities"):
        loaded.serving_default(X)
    with pytest.raises(tf.errors.InvalidArgumentError, match="not probabilities"):
        loaded.decide(X, np.ones((60, 2, 2), "float32"))


def test_steps_are_not_taken_for_classes(tmp_path):
    steps = keras.Input((5, 2))
    logits = keras.layers.Dense(1)(steps)
    chances = keras.activations.sigmoid(logits)
    for output in (chances[..., 0], keras.ops.sigmoid(keras.layers.Flatten()(logits))):
        with pytest.raises(ValueError, match=r"one value per step.*multi_label=True"):
            kc.export(keras.Model(steps, output), tmp_path)
    with pytest.raises(ValueError, match="multi_label=False"):
        kc.export(keras.Model(steps, logits[..., 0]), tmp_path, from_logits=True)
    model, x = keras.Model(steps, chances), X[:5].reshape(2, 5, 2)
    kc.export(model, tmp_path / "steps")
    loaded, costs = tf.saved_model.load(tmp_path / "steps"), np.float32([[0, 2], [1, 0]])
    decisions = loaded.decide(x, np.tile(costs, (2, 5, 1, 1)))["decision"]
    np.testing.assert_array_equal(decisions, model(x)[..., 0] > 1 / 3)


@pytest.mark.parametrize("keys", [("b", "a"), (0, 1)])
def test_a_subclassed_model_with_several_inputs(tmp_path, keys):
    class Difference(keras.Model):
        def call(self, inputs):
            return keras.ops.softmax(inputs[keys[0]] - inputs[keys[1]][:, :2])

    model, parts = Difference(), [X[:, :2], X[:, 1:]]
    expected = model(dict(zip(keys, parts, strict=True)) if keys[0] else parts)
    kc.export(model, tmp_path)
    names = keys if keys[0] else ("features_0", "features_1")
    loaded = tf.saved_model.load(tmp_path)
    served = loaded.signatures["serving_default"](**dict(zip(names, parts, strict=True)))
    np.testing.assert_allclose(served["probabilities"], expected, atol=1e-6)


def test_an_input_called_costs_is_kept_apart_from_the_matrices(tmp_path):
    inputs = [keras.Input((2,), name="x"), keras.Input((2,), name="costs")]
    model = keras.Model(inputs, keras.ops.softmax(inputs[0] - inputs[1]))
    with pytest.warns(UserWarning, match="'model_costs'"):
        kc.export(model, tmp_path)
    loaded, costs = tf.saved_model.load(tmp_path), problem(0, 60, 2)[1].astype("float32")
    served = loaded.signatures["decide"](x=X[:, :2], model_costs=X[:, 2:], costs=costs)
    np.testing.assert_array_equal(served["decision"], kc.decide(model([X[:, :2], X[:, 2:]]), costs))


def test_the_loss_knows_steps_from_classes(tmp_path):
    model = small(3, None)
    model.compile("adam", kc.EDBD(from_logits=True))
    model.fit(X, kc.pack(X[:, :3] > 0, [[0, 5], [1, 0]]), verbose=0)
    kc.export(model, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    served = loaded.serving_default(X)["probabilities"]
    np.testing.assert_allclose(served[..., 1], tf.sigmoid(model(X)), atol=1e-6)


def test_export_leaves_the_state_of_a_model_alone(tmp_path):
    recurrent, last = keras.layers.GRU(3, stateful=True), keras.layers.Dense(2, "softmax")
    kc.export(keras.Sequential([keras.Input(batch_shape=(4, 3, 2)), recurrent, last]), tmp_path)
    assert not recurrent.states[0].numpy().any()


def test_a_nan_feature_stops_the_call_unless_the_model_looks_for_it(tmp_path):
    model, x = kc.models.mlp(4, 2, hidden=[8], seed=0), np.where(X[0, 0] == X, np.nan, X)
    features, costs = keras.Input((4,)), np.ones((60, 2, 2), "float32")
    filled = keras.Model(features, model(keras.ops.where(keras.ops.isnan(features), 0.0, features)))
    kc.export(model, tmp_path / "plain")
    kc.export(filled, tmp_path / "filled")
    plain, imputing = (tf.saved_model.load(tmp_path / name) for name in ("plain", "filled"))
    assert np.isnan(plain.serving_default(x)["probabilities"]).any(axis=1).nonzero() == ([0],)
    with pytest.raises(tf.errors.InvalidArgumentError, match="features NaN"):
        plain.decide(x, costs)
    np.testing.assert_allclose(imputing.decide(x, costs)["probabilities"], filled(x), atol=1e-6)


def test_packed_targets_are_not_served_as_costs(tmp_path):
    kc.export(small(), tmp_path)
    loaded, targets = tf.saved_model.load(tmp_path), kc.pack(X[:, 0] > 0, [[0, 5], [1, 0]])
    with pytest.raises(tf.errors.InvalidArgumentError, match="packed targets"):
        loaded.decide(X, targets.astype("float32"))


def served(model, folder, **options):
    kc.export(model, folder, overwrite=True, **options)
    loaded = tf.saved_model.load(folder)
    return loaded.serving_default(X)["probabilities"].numpy()


@pytest.mark.parametrize(
    "loss, activation, expected",
    [
        ("SparseCategoricalCrossentropy", None, tf.nn.softmax),
        ("CategoricalCrossentropy", "softmax", tf.identity),  # as Keras itself trains it
        ("BinaryCrossentropy", None, lambda z: tf.stack([tf.sigmoid(-z), tf.sigmoid(z)], -1)),
    ],
)
def test_a_stock_loss_on_logits_is_followed(tmp_path, loss, activation, expected):
    model = small(3, activation)
    model.compile("sgd", getattr(keras.losses, loss)(from_logits=True))
    np.testing.assert_allclose(served(model, tmp_path), expected(model(X)), atol=1e-6)


def test_a_link_is_applied_once(tmp_path):
    link, scorer = kc.links.GEV(0.3), small(1, None)
    predictor = keras.Sequential([scorer, kc.layers.InverseLink(link)])
    predictor.compile("sgd", kc.GEVCanonical(0.3))
    expected = link.inverse(scorer(X).numpy())
    for model, options in ((predictor, {}), (scorer, {"link": link})):
        np.testing.assert_allclose(served(model, tmp_path, **options)[:, 1:], expected, atol=1e-6)
    for model, options in ((predictor, {"link": link}), (small(), {"from_logits": True})):
        with pytest.raises(ValueError, match="probabilities already"):
            served(model, tmp_path, **options)


def test_any_name_of_an_input_becomes_an_identifier(tmp_path):
    names = {"loan amount": "loan_amount_", "loan_amount": "loan_amount"}
    names |= {"1st größe": "arg_1st_groe", "class": "class_"}
    inputs = [keras.Input((1,), name=name) for name in names]
    model = keras.Model(inputs, small()(keras.layers.concatenate(inputs)))
    kc.export(model, tmp_path)
    loaded, columns = tf.saved_model.load(tmp_path), np.split(X, 4, axis=1)
    found = loaded.signatures["serving_default"](**dict(zip(names.values(), columns, strict=True)))
    np.testing.assert_allclose(found["probabilities"], model(columns), atol=1e-6)


def test_a_large_constant_in_the_stored_costs_changes_no_decision(tmp_path):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Softmax()])
    costs = kc.costs.with_review(1 - np.eye(4), 0.3) + 1e7
    kc.export(model, tmp_path, costs=costs)
    loaded = tf.saved_model.load(tmp_path)
    found = loaded.serving_default(X)
    np.testing.assert_array_equal(found["decision"], kc.decide(model(X), costs))
    np.testing.assert_allclose(found["expected_cost"], kc.expected_cost(model(X), costs), 1e-6)
