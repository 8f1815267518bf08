"""In onnxruntime and in LiteRT's interpreter, the decisions are those of `kc.decide`."""

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

import keras_costsens as kc
from tests.helpers import loan_table, problem

pytestmark = pytest.mark.slow

both_formats = pytest.mark.parametrize("format", ["onnx", "litert"])
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 4)).astype("float32")
LINKS = ["logit", "probit", "cloglog", *map(kc.links.GEV, (-0.5, 0, 1e-6, 0.3))]


def runner(path, format):
    if format == "litert":
        return Interpreter(str(path)).get_signature_runner()
    session = onnxruntime.InferenceSession(path)
    names = [output.name for output in session.get_outputs()]
    return lambda **inputs: dict(zip(names, session.run(None, inputs), strict=True))


def exported(model, format, folder):
    kc.export(model, folder / "model", format)
    return runner(folder / "model", format)


def own_model():
    scaling = keras.layers.Normalization()
    scaling.adapt(X * 3 + 1)
    features = keras.Input((4,))
    hidden = keras.layers.Dropout(0.5)(keras.layers.Dense(5, "relu")(scaling(features)))
    hidden = keras.layers.Dense(5, "gelu")(hidden)
    model = keras.Model(features, keras.layers.Dense(1)(keras.layers.BatchNormalization()(hidden)))
    model.compile("adam", kc.EDBD(from_logits=True))
    return model


def gev_scorer():
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("adam", kc.GEVCanonical(0.3))
    return model


MODELS = {
    "mlp": (lambda: kc.models.mlp(4, 3, hidden=[8], seed=0), lambda outputs: outputs),
    "convnet": (lambda: kc.models.strided_convnet((8, 4), 3, seed=0), lambda outputs: outputs),
    "own": (own_model, kc.links.Logit().inverse),
    "GEV loss": (gev_scorer, kc.links.GEV(0.3).inverse),
}


@both_formats
@pytest.mark.parametrize("make, to_probabilities", MODELS.values(), ids=MODELS)
def test_the_decisions_are_the_same(tmp_path, format, make, to_probabilities):
    keras.utils.set_random_seed(0)
    model = make()
    run, x = exported(model, format, tmp_path), RANDOM.normal(size=(60, *model.input_shape[1:]))
    p, x = to_probabilities(model(x).numpy()), x.astype("float32")
    classes = max(p.shape[1], 2)
    for decisions in (classes, classes + 2):
        costs = problem(0, 60, classes, decisions)[1].astype("float32")
        costs[:10], costs[10:20, 0] = 0, costs[10:20, 1]  # ties of all decisions, and of two
        outputs = run(features=x, costs=costs)
        np.testing.assert_array_equal(outputs["decision"], kc.decide(p, costs))
        np.testing.assert_allclose(outputs["expected_cost"], kc.expected_cost(p, costs), atol=1e-4)
        np.testing.assert_allclose(outputs["probabilities"][:, -1], p[:, -1], atol=1e-5)
    x[0].flat[1], x[1].flat[0], costs[2, 1, 1] = np.nan, np.inf, np.nan
    outputs = run(features=x[:4], costs=costs[:4])
    assert outputs["decision"].tolist() == [-1, -1, -1, kc.decide(p, np.zeros_like(costs))[3]]
    assert np.isnan(outputs["expected_cost"][:3]).all()


@both_formats
def test_ties_of_expected_cost(tmp_path, format):
    model = keras.Sequential([keras.Input((1,)), keras.layers.ReLU(max_value=1.0)])
    p, costs = np.float32([[0.25], [0.5], [0.75]]), kc.costs.binary(fp=[1, 1, 3], fn=[3, 1, 1])
    outputs = exported(model, format, tmp_path)(features=p, costs=costs.astype("float32"))
    assert outputs["decision"].tolist() == kc.decide(p, costs).tolist() == [0, 1, 1]


@both_formats
@pytest.mark.parametrize("link", LINKS, ids=str)
def test_every_link_keeps_its_small_probabilities(tmp_path, format, link):
    model = keras.Sequential([keras.Input((1,)), kc.layers.InverseLink(link)])
    scores = np.linspace(-12, 12, 193, dtype="float32")[:, None]
    p, costs = (
        kc.links.get(link).inverse(scores),
        np.tile(np.float32([[0, 999], [1, 0]]), (193, 1, 1)),
    )
    outputs = exported(model, format, tmp_path)(features=scores, costs=costs)
    np.testing.assert_allclose(
        outputs["probabilities"][:, 1:], p, rtol=2e-2 if link == "logit" else 1e-4, atol=1e-30
    )
    np.testing.assert_array_equal(outputs["decision"], kc.decide(p, costs))


@pytest.mark.parametrize("format", ["onnx", "litert", "tf_saved_model"])
def test_a_model_that_decides_exports_by_itself(tmp_path, format):
    fitted = kc.linear.GEVCanonicalRegression(0.3, 1).fit(X, X[:, 0] + X[:, 1] ** 2 > 2)
    inputs = [keras.Input((4,), name="features"), keras.Input((3, 2), name="costs")]
    model = keras.Model(inputs, kc.layers.Decide()([fitted.to_keras()(inputs[0]), inputs[1]]))
    costs, path = problem(0, 60, 2, 3)[1].astype("float32"), str(tmp_path / "model.tflite")
    model([X, costs])
    model.export(path, format, verbose=False)
    if format == "tf_saved_model":
        loaded = tf.saved_model.load(path)
        decisions = loaded.serve([X, costs])
    else:
        (decisions,) = runner(path, format)(features=X, costs=costs).values()
    np.testing.assert_array_equal(decisions, kc.decide(fitted.predict_proba(X), costs))
    with pytest.raises(ValueError, match="without its `Decide` layer"):
        kc.export(model, tmp_path / "other")


def test_a_saved_model_converts_to_litert(tmp_path):
    model = kc.models.mlp(4, 2, hidden=[3], seed=0)
    kc.export(model, tmp_path)
    content = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path)).convert()
    costs = problem(0, 60, 2)[1].astype("float32")
    outputs = Interpreter(model_content=content).get_signature_runner("decide")(
        features=X, costs=costs
    )
    np.testing.assert_array_equal(outputs["decision"], kc.decide(model(X), costs))


@both_formats
def test_what_a_runtime_cannot_run_is_refused_and_nothing_is_written(tmp_path, format):
    with pytest.raises(ValueError, match="tabular model reads text"):
        kc.export(kc.models.tabular(loan_table(50)), tmp_path / "model", format)
    special = keras.layers.Lambda(lambda x: tf.sigmoid(tf.math.digamma(x)))
    with pytest.raises(ValueError, match="Digamma"):
        kc.export(keras.Sequential([keras.Input((1,)), special]), tmp_path / "model", format)
    assert not list(tmp_path.iterdir())
    (tmp_path / "model").write_text("earlier")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        kc.export(gev_scorer(), tmp_path / "model", format)
