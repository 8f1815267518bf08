"""One list of checks, run over every loss."""

import functools
import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_costsens as kc
from tests.helpers import XLA, compiled, gradient, loans, numpy, problem, run_python

pytestmark = pytest.mark.any_backend

MATRIX = [[0, 5], [1, 0]]
LOSSES = {
    "EDBD": functools.partial(kc.EDBD, n=3, log_weight=0.2, cost_scale=2),
    "BD": functools.partial(kc.BD, MATRIX, n=4, log_weight=0.1, cost_scale=3),
    "CE": kc.CE,
    "EDCE": functools.partial(kc.EDCE, cost_scale=2),
    "CDCE": functools.partial(kc.CDCE, MATRIX, weighting="label"),
    "ExpectedCost": functools.partial(kc.ExpectedCost, cost_scale=2),
}
every_loss = pytest.mark.parametrize("make", LOSSES.values(), ids=LOSSES)
LABELS, COSTS, P = problem(classes=2)
TARGETS = kc.pack(LABELS, COSTS)


def each(make, targets=TARGETS, predictions=P, **options):
    return numpy(make(reduction=None, **options)(targets, predictions))


def linear(units=2, activation="softmax", dtype=None):
    layer = keras.layers.Dense(units, activation, kernel_initializer="zeros", dtype=dtype)
    return keras.Sequential([keras.Input((4,)), layer])


@every_loss
def test_every_form_of_prediction(make):
    odds = np.log(P[:, 1] / P[:, 0])
    for form in (P[:, 1], P[:, 1:]):
        np.testing.assert_allclose(each(make, predictions=form), each(make), atol=1e-4)
    for form in (odds, odds[:, None], np.log(P) + 7):
        actual = each(make, predictions=form, from_logits=True)
        np.testing.assert_allclose(actual, each(make), atol=1e-4)


@every_loss
def test_weights_and_reductions(make):
    weights = np.arange(12.0)
    total = each(make) @ weights
    divisors = {"sum": 1, "sum_over_batch_size": 12, "mean_with_sample_weight": weights.sum()}
    for reduction, divisor in divisors.items():
        value = make(reduction=reduction)(TARGETS, P, sample_weight=weights)
        assert float(value) == pytest.approx(total / divisor, rel=1e-5)


@every_loss
def test_sequences_and_masks(make):
    steps = P.reshape(3, 4, 2).astype("float32").copy()
    steps[:, 3] = 0
    value = make()(TARGETS.reshape(3, 4, 3, 2), keras.layers.Masking()(steps))
    assert float(value) == pytest.approx(each(make).reshape(3, 4)[:, :3].mean(), rel=1e-5)


@every_loss
def test_xla_gives_the_same(make):
    values = compiled(lambda y, p: make(reduction=None)(y, p))(TARGETS, P)
    np.testing.assert_allclose(numpy(values), each(make), atol=1e-5)


@every_loss
def test_finite_with_certain_predictions_and_large_costs(make):
    targets = kc.pack([0, 0, 1, 1], np.array(MATRIX) * 1e9)
    for p, options in (([0, 1, 0, 1], {}), ([-1e4, 1e4, -1e4, 1e4], {"from_logits": True})):
        p, loss = np.array(p, "float32"), make(**options)
        assert np.isfinite(float(loss(targets, p)))
        assert np.isfinite(gradient(functools.partial(loss, targets), p)).all()
        assert np.isfinite(
            each(make, targets, p.astype("float16"), dtype="float16", **options)
        ).all()


@every_loss
@pytest.mark.tensorflow
def test_float64_is_honoured(make):
    assert each(make, dtype="float64").dtype == "float64"
    assert type(make()).from_config(make(dtype="float64").get_config()).dtype == "float64"


@pytest.mark.slow
@every_loss
def test_trains_from_tf_data_in_mixed_precision_under_xla(make):
    x, labels, costs = loans()
    data = tf.data.Dataset.from_tensor_slices((x, labels, costs)).batch(50)
    model = linear(1, "sigmoid", "mixed_float16")
    model.compile(keras.optimizers.Adam(0.05), make(), jit_compile=XLA)
    packed = data.map(lambda x, y, c: (x, kc.pack(y, c)))
    assert np.isfinite(model.fit(packed, epochs=3, shuffle=False, verbose=0).history["loss"]).all()
    assert model.get_weights()[0][0, 0] > 0


@pytest.mark.slow
def test_keras_files_reload_in_a_fresh_process(tmp_path):
    x, labels, costs = loans(40)
    np.savez(tmp_path / "data.npz", x=x, y=kc.pack(labels, costs))
    expected = {}
    for name, make in LOSSES.items():
        model = linear(activation=None)
        metrics = [
            kc.metrics.Savings("argmax", from_logits=True),
            kc.metrics.AverageCost(from_logits=True),
            kc.metrics.OnLabels(keras.metrics.AUC(), from_logits=True),
        ]
        model.compile("adam", make(from_logits=True), metrics=metrics if name == "BD" else None)
        model.fit(x, kc.pack(labels, costs), batch_size=40, verbose=0)
        expected[name] = model.evaluate(x, kc.pack(labels, costs), batch_size=40, verbose=0)
        model.save(tmp_path / f"{name}.keras")
    code = """
import json, pathlib, keras, numpy as np
from keras_costsens import EDBD
data = np.load("data.npz")
print(json.dumps({
    path.stem: keras.saving.load_model(path).evaluate(data["x"], data["y"], 40, verbose=0)
    for path in pathlib.Path().glob("*.keras")
}))"""
    actual = json.loads(run_python(code, cwd=tmp_path))
    for name, values in expected.items():
        assert actual[name] == pytest.approx(values, rel=1e-5)


@pytest.mark.parametrize("loss", [kc.EDBD(), kc.EDCE(), kc.ExpectedCost()])
@pytest.mark.parametrize("labels", [LABELS, LABELS[:, None], np.eye(2)[LABELS]])
@pytest.mark.parametrize("p", [P, P[:, 1]])
def test_plain_labels_are_refused_where_costs_are_needed(loss, labels, p):
    with pytest.raises(ValueError, match=r"needs costs.*kc\.pack"):
        loss(labels, p)


@every_loss
@pytest.mark.parametrize("p", [np.ones((12, 3)) / 3, P[:5], P[:1]])
def test_shapes_must_agree(make, p):
    with pytest.raises(ValueError, match="`y_pred` must have"):
        make()(TARGETS, p)


@pytest.mark.parametrize("name", ["CE", "BD", "CDCE"])
@pytest.mark.parametrize("label", [2, -1, 0.5])
def test_a_bad_plain_label_raises_or_in_a_graph_gives_nan(name, label):
    labels, loss = np.array([0, label], "float32"), LOSSES[name]()
    with pytest.raises(ValueError, match=r"`y_true`.*row 1"):
        loss(labels, P[:2])
    if XLA:
        assert np.isnan(float(compiled(lambda y, p: loss(y, p))(labels, P[:2])))
