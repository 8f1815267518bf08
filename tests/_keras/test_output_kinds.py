"""The loss says what the outputs are. The metrics and `Decide` follow it, or raise."""

import functools

import keras
import numpy as np
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

import keras_costsens as kc
from keras_costsens.metrics import OnLabels, Savings
from tests.helpers import XLA, numpy

pytestmark = pytest.mark.any_backend

RANDOM = np.random.default_rng(0)
GEV, MATRIX = kc.links.GEV(0.3), [[0, 30], [1, 0]]
SCORES = (RANDOM.normal(size=(4000, 1)) * 0.3 - 1.5).astype("float32")
P = GEV.inverse(SCORES)
LOGITS = special.logit(np.clip(P, 1e-12, 1)).astype("float32")
Y = (RANDOM.random(P.shape) < P).astype("float32")
DECISIONS = kc.decide(P, MATRIX)
TRUTH = {"savings": kc.evaluate(Y, DECISIONS, MATRIX).savings, "auc": roc_auc_score(Y, P)}
X = RANDOM.normal(size=(64, 4)).astype("float32")
CLASSES = RANDOM.integers(3, size=64)
SPARSE = keras.losses.SparseCategoricalCrossentropy

DECLARED = {
    "ours": (kc.BD(MATRIX, from_logits=True), LOGITS),
    "link": (kc.GEVCanonical(0.3), SCORES),
    "sparse": (SPARSE(from_logits=True), np.c_[np.zeros_like(LOGITS), LOGITS]),
    "function": (functools.partial(keras.losses.binary_crossentropy, from_logits=True), LOGITS),
}


def passing_on(width=1):
    """Its outputs are its inputs, and its last layer does not show what they are."""
    return keras.Sequential([keras.Input((width,)), keras.layers.Identity()])


def dense(activation=None, subclassed=False):
    layer = keras.layers.Dense(3, activation)
    if not subclassed:
        return keras.Sequential([keras.Input((4,)), layer])

    class Own(keras.Model):
        def __init__(self):
            super().__init__()
            self.layer = layer

        def call(self, x):
            return self.layer(x)

    return Own()


def both_metrics(**options):
    return [Savings(costs=MATRIX, **options), OnLabels("AUC", **options)]


def check(logs, prefix=""):
    assert logs[f"{prefix}savings"] == pytest.approx(TRUTH["savings"], abs=1e-4)
    assert logs[f"{prefix}auc"] == pytest.approx(TRUTH["auc"], abs=2e-3)


@pytest.mark.parametrize("loss, outputs", DECLARED.values(), ids=DECLARED)
def test_the_metrics_and_decide_follow_the_compiled_loss(loss, outputs):
    model = passing_on(outputs.shape[1])
    model.compile("sgd", loss, metrics=both_metrics())
    check(model.evaluate(outputs, Y, batch_size=2000, verbose=0, return_dict=True))
    decider = keras.Sequential([model, kc.layers.Decide(MATRIX)])
    alone = kc.layers.Decide.from_config(decider.layers[-1].get_config())
    for decide in (decider, alone):
        np.testing.assert_array_equal(numpy(decide(outputs)), DECISIONS)


def test_each_output_follows_its_own_loss_in_training():
    inputs = [keras.Input((1,)), keras.Input((1,))]
    idle = keras.layers.Dense(1)(inputs[0]) * 0  # something to train
    names = ("scores", "logits")
    outputs = [keras.layers.Add(name=n)([x, idle]) for n, x in zip(names, inputs, strict=True)]
    model = keras.Model(inputs, outputs)
    losses = {"logits": kc.CE(from_logits=True), "scores": kc.GEVCanonical(0.3)}
    model.compile("sgd", losses, metrics={name: both_metrics() for name in names})
    history = model.fit([SCORES, LOGITS], [Y, Y], batch_size=2000, verbose=0).history
    for name in names:
        check({key: values[0] for key, values in history.items()}, f"{name}_")


@pytest.mark.parametrize(
    "options, outputs",
    [({"link": GEV}, SCORES), ({"link": "logit"}, LOGITS), ({"from_logits": True}, LOGITS)],
)
def test_without_a_model_they_are_told(options, outputs):
    metrics = [type(each).from_config(each.get_config()) for each in both_metrics(**options)]
    check({metric.name: float(metric(Y, outputs)) for metric in metrics})
    np.testing.assert_array_equal(numpy(kc.layers.Decide(MATRIX, **options)(outputs)), DECISIONS)


def test_a_stored_metric_that_was_told_nothing_follows_the_loss():
    stored = {"name": "savings", "rule": "bayes", "costs": MATRIX, "from_logits": False}
    model = passing_on()
    model.compile("sgd", kc.GEVCanonical(0.3), metrics=[Savings.from_config(stored)])
    assert model.evaluate(SCORES, Y, 4000, verbose=0)[1] == pytest.approx(TRUTH["savings"], 1e-4)


def test_two_declarations_must_agree():
    model = passing_on()
    model.compile("sgd", kc.GEVCanonical(0.3), metrics=both_metrics(from_logits=True))
    with pytest.raises(ValueError, match="compiled loss takes scores of the link"):
        model.evaluate(SCORES, Y, verbose=0)
    with pytest.raises(ValueError, match="not both"):
        Savings(from_logits=True, link=GEV)


@pytest.mark.parametrize("subclassed", [False, True])
@pytest.mark.parametrize(
    "activation, from_logits, message",
    [
        (None, False, "For logits, pass from_logits=True"),
        ("softmax", True, "leave out from_logits=True"),
    ],
)
def test_a_head_that_does_not_fit_the_loss_stops_fit(subclassed, activation, from_logits, message):
    model = dense(activation, subclassed)
    model.compile("sgd", kc.BD.for_costs(1 - np.eye(3), from_logits=from_logits), jit_compile=XLA)
    # JAX wraps an error from inside a compiled step in one of its own.
    with pytest.raises((ValueError, RuntimeError) if subclassed else ValueError, match=message):
        model.fit(X, CLASSES, verbose=0)


@pytest.mark.tensorflow
def test_outputs_of_an_unknown_head_are_checked_in_the_graph():
    model = dense("relu")
    model.compile("sgd", kc.CE(), jit_compile=False)
    with pytest.raises(Exception, match="not probabilities that sum to 1"):
        model.fit(X, CLASSES, verbose=0)


def test_a_stock_loss_on_logits_behind_a_softmax_is_right_or_refused():
    model, matrix = dense("softmax"), 1 - np.eye(3)
    model.compile("sgd", SPARSE(from_logits=True), metrics=[Savings(costs=matrix)])
    if keras.config.backend() != "tensorflow":  # Keras applies the softmax twice there
        with pytest.raises(ValueError, match="probabilities already"):
            model.evaluate(X, CLASSES, verbose=0)
        return
    with pytest.warns(UserWarning, match="does not represent logits"):
        _, savings = model.evaluate(X, CLASSES, verbose=0)
    assert savings == pytest.approx(
        kc.evaluate(CLASSES, kc.decide(model(X), matrix), matrix).savings
    )


def test_probabilities_are_not_taken_for_scores():
    predictor = keras.Sequential([keras.Input((1,)), kc.layers.InverseLink(GEV)])
    predictor.compile("sgd", kc.GEVCanonical(0.3))
    with pytest.raises(ValueError, match="ends in `InverseLink`"):
        predictor.evaluate(SCORES, Y, verbose=0)
    p = special.softmax(X[:, :3], axis=1)
    with pytest.raises(ValueError, match="probabilities already"):
        kc.CE(from_logits=True)(CLASSES, p)
    assert float(kc.CE(from_logits=True)([1], [[0.0, 1.0]])) == pytest.approx(np.log1p(np.exp(-1)))


@pytest.mark.parametrize("metric", [lambda: Savings(costs=MATRIX), lambda: OnLabels("AUC")])
def test_beside_a_loss_that_says_nothing_a_metric_raises_by_the_end_of_the_epoch(metric):
    model, metric = passing_on(), metric()
    model.compile("sgd", "mse", metrics=[metric], jit_compile=XLA)
    with pytest.raises(ValueError, match=r"not probabilities.*link="):
        model.evaluate(SCORES, Y, batch_size=2000, verbose=0)
    metric.reset_state()
    assert float(metric(Y, P)) == pytest.approx(TRUTH[metric.name], abs=2e-3)


def test_an_accuracy_takes_any_scores():
    scores = X[:, :3]
    expected = np.mean(scores.argmax(axis=1) == CLASSES)
    assert float(OnLabels("accuracy")(CLASSES, scores)) == pytest.approx(expected)


def test_decide_refuses_a_head_that_does_not_fit():
    with pytest.raises(ValueError, match="without an activation"):
        keras.Sequential([dense(), kc.layers.Decide(1 - np.eye(3))])
    with pytest.raises(ValueError, match="probabilities already"):
        keras.Sequential([dense("softmax"), kc.layers.Decide(1 - np.eye(3), from_logits=True)])
    stored = kc.layers.Decide.from_config({"costs": (1 - np.eye(3)).tolist()})
    assert keras.Sequential([dense(), stored]).output_shape == (None,)


@pytest.mark.parametrize(
    "loss", [kc.BD(MATRIX, from_logits=True, ignore_class=255), SPARSE(True, ignore_class=255)]
)
def test_the_metrics_leave_out_the_class_that_the_loss_ignores(loss):
    logits = np.c_[np.zeros_like(LOGITS), LOGITS]
    model, labels = passing_on(2), np.r_[Y[:, 0], [255] * 100]
    model.compile("sgd", loss, metrics=both_metrics())
    check(model.evaluate(np.r_[logits, -logits[:100]], labels, 4100, verbose=0, return_dict=True))


def test_a_metric_that_cannot_see_the_loss_names_its_own_argument():
    with pytest.raises(ValueError, match=r"Savings\(from_logits=True\)") as caught:
        Savings(costs=MATRIX)(Y, LOGITS)
    assert "to the loss" not in str(caught.value)
