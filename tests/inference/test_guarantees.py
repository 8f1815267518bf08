"""`kc.calibrate(limits=)`, and all that follows its prices; `against`; and names in an export."""

import json
import zipfile
from unittest import mock

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy import stats

import keras_costsens as kc
from keras_costsens.inference import calibrate as calibrating
from keras_costsens.inference import guarantee_rows
from tests.helpers import STORED, numpy
from tests.inference.helpers import FORMATS, data_set, overconfident, reloaded, run_file, served

pytestmark = pytest.mark.any_backend

NAMES = ["cyst", "healthy", "tumour"]
# In another order than the model's, so that a decision and a class have different numbers.
ORDER = ["tumour", "cyst", "healthy"]
FRAME = kc.costs.with_review(pd.DataFrame(1 - np.eye(3), ORDER, ORDER), 0.3)
MATRIX = FRAME[NAMES].to_numpy()
LIMITS = [kc.MissLimit("tumour", "5%"), kc.Limit("review", "10%")]
QUICK = {"batch_size": 3000, "progress": False}


def patients(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(0, 2, (rows, 3)).astype("float32")
    return x, (x + random.gumbel(size=x.shape)).argmax(axis=1)


OLD, (X, Y) = patients(3000, 0), patients(3000, 1)


@pytest.fixture(autouse=True)
def no_recalibration(monkeypatch):
    monkeypatch.setattr("keras_costsens.reports.miscalibration.recalibrated", lambda *_: None)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    fitted = kc.calibrate(overconfident(), OLD, FRAME, limits=LIMITS, class_names=NAMES, **QUICK)
    return reloaded(fitted, tmp_path_factory.mktemp("guarantees"))


def decided(model, x=X, costs=MATRIX):
    return kc.decide(numpy(model(x)), costs + model.layers[-1].stored_prices.guarantees.matrix)


def test_the_report_has_the_rates_and_the_costs_without_any_price(model):
    decisions = decided(model)
    truth = kc.evaluate(Y, decisions, MATRIX)
    for costs in (FRAME, MATRIX, None):
        report = kc.assess(model, (X, Y), costs, **QUICK)
        misses, reviews = report.to_dict()["guarantees"]
        assert report.total_cost == pytest.approx(truth.total_cost)
        assert report.savings == pytest.approx(truth.savings)
        assert misses["rate"] == pytest.approx(np.isin(decisions[Y == 2], [1, 2]).mean())
        assert reviews["rate"] == pytest.approx(np.mean(decisions == 3))
    assert misses["rate_interval"][0] < 0.05 < 2 * misses["rate"]
    assert reviews["rate"] == pytest.approx(0.1, abs=0.02)
    assert 0 < misses["cost_interval"][0] < misses["cost"] and not report.warnings
    assert "5% of the rows of class 'tumour' missed, at 95% confidence" in str(report)
    assert "always deciding 'review' (which would break a limit)" in report.summary
    assert (misses["baseline_keeps_it"], reviews["baseline_keeps_it"]) == (True, False)
    assert "Lifting this limit would save" in report.to_html()


def test_other_rows_that_break_a_limit_get_a_warning(model):
    assert "clearly over the limit" in kc.assess(model, (X, np.roll(Y, 1)), **QUICK).warnings[0]


def test_decide_follows_the_prices_behind_any_wrapper_and_from_its_file(model, tmp_path):
    decider = keras.Sequential([keras.Input((3,)), keras.Sequential([model]), kc.layers.Decide()])
    np.testing.assert_array_equal(numpy(reloaded(decider, tmp_path)(X)), decided(model))
    inputs = [keras.Input((3,)), keras.Input((4, 3))]
    by_call = keras.Model(inputs, kc.layers.Decide()([model(inputs[0]), inputs[1]]))
    costs = np.tile(MATRIX, (len(X), 1, 1))
    np.testing.assert_array_equal(numpy(by_call([X, costs])), decided(model))
    with pytest.raises(ValueError, match="other costs"):
        by_call([X, 2 * costs])


def test_other_costs_are_an_error(model, tmp_path):
    for other in (2 * MATRIX, MATRIX[:3]):
        with pytest.raises(ValueError, match="other costs"):
            kc.assess(model, (X, Y), other, **QUICK)
        with pytest.raises(ValueError, match="other costs"):
            keras.Sequential([keras.Input((3,)), model, kc.layers.Decide(other)])
    with pytest.raises(ValueError, match="Give its `limits` again"):
        kc.calibrate(model, OLD, **QUICK)
    assert not kc.assess(
        kc.calibrate(model, OLD, limits=[], **QUICK), (X, Y), FRAME, **QUICK
    ).guarantees


@pytest.mark.tensorflow
@pytest.mark.parametrize("format", FORMATS)
def test_an_export_follows_the_prices_and_has_the_names(model, tmp_path, format):
    outputs, path = served(model, tmp_path, format, X), tmp_path / format
    np.testing.assert_array_equal(outputs["decision"], decided(model))
    expected = kc.expected_cost(numpy(model(X)), MATRIX)
    np.testing.assert_allclose(outputs["expected_cost"], expected, atol=1e-5)
    if format == "onnx":
        import onnxruntime

        found = onnxruntime.InferenceSession(path).get_modelmeta().custom_metadata_map
        names = {key: json.loads(text) for key, text in found.items()}
    elif format == "litert":
        names = json.loads(zipfile.Path(path, "names.json").read_text())
    else:
        names = json.loads((path / "assets.extra/names.json").read_text())
        assert outputs["decision_name"].astype(str).tolist() == [*FRAME.index[decided(model)]]
        loaded = tf.saved_model.load(path)
        with pytest.raises(tf.errors.InvalidArgumentError, match="other costs"):
            loaded.decide(X[:1], np.float32([2 * MATRIX]))
        kc.export(overconfident(), path, overwrite=True)
        assert not (path / "assets.extra/names.json").exists()
    assert names == {"classes": NAMES, "decisions": [*FRAME.index]}
    with pytest.raises(ValueError, match="other costs"):
        kc.export(model, tmp_path / "other", format, costs=2 * FRAME)


def own_costs(seed):
    amounts = np.random.default_rng(seed).lognormal(size=(3000, 1, 1))
    return kc.costs.with_review(amounts * (1 - np.eye(3)), 0.3)


@pytest.fixture(scope="module")
def for_each_example():
    data = data_set("tf.data", OLD[0], kc.pack(OLD[1], own_costs(0))).rebatch(3000)
    return kc.calibrate(overconfident(), data, limits=kc.ErrorLimit("8%"), progress=False)


def test_costs_for_each_example_may_be_new_but_not_of_another_kind(for_each_example):
    costs = own_costs(1)
    report = kc.assess(for_each_example, (X, Y), costs, **QUICK)
    decisions = decided(for_each_example, costs=costs)
    assert report.total_cost == pytest.approx(kc.evaluate(Y, decisions, costs).total_cost)
    assert 0.04 < report.guarantees[0].rate == np.mean((decisions != Y)[decisions < 3]) < 0.08
    with pytest.raises(ValueError, match="a matrix for each example"):
        kc.assess(for_each_example, (X, Y), costs[0], **QUICK)
    with pytest.raises(ValueError, match="other costs"):
        kc.assess(for_each_example, (X, Y), 100 * costs, trust_costs=True, **QUICK)
    costs[:, :3] *= 10
    with pytest.raises(ValueError, match=r"mostly costs more.*trust_costs=True"):
        kc.assess(for_each_example, (X, Y), costs, **QUICK)
    assert kc.assess(for_each_example, (X, Y), costs, trust_costs=True, **QUICK).guarantees


@pytest.mark.tensorflow
def test_the_decide_signature_adds_the_prices_and_checks_fixed_costs(for_each_example, tmp_path):
    kc.export(for_each_example, tmp_path)
    loaded, costs = tf.saved_model.load(tmp_path), own_costs(1).astype("float32")
    expected = decided(for_each_example, X, costs)
    np.testing.assert_array_equal(loaded.decide(X, costs)["decision"], expected)
    with pytest.raises(tf.errors.InvalidArgumentError, match="other costs"):
        loaded.decide(X, 100 * costs)


@pytest.mark.slow
@pytest.mark.tensorflow
@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_other_runtimes_give_no_decision_for_other_fixed_costs(for_each_example, tmp_path, format):
    costs = own_costs(1).astype("float32")
    expected = [-1, *decided(for_each_example, X, costs)[1:]]
    costs[0] *= 100
    kc.export(for_each_example, tmp_path / format, format)
    outputs = run_file(tmp_path / format, format, features=X, costs=costs)
    np.testing.assert_array_equal(outputs["decision"], expected)


def test_a_layer_behind_the_prices_does_not_lose_them_unseen(model):
    named = keras.Sequential([model, keras.layers.Identity(name="risk")])
    assert len(kc.assess(named, (X, Y), **QUICK).guarantees) == 2
    changed = keras.Sequential([model, keras.layers.Softmax()])
    for call in (
        lambda: kc.assess(changed, (X, Y), MATRIX, **QUICK),
        lambda: keras.Sequential([changed, kc.layers.Decide(MATRIX)]),
    ):
        with pytest.raises(ValueError, match="A part of this model has prices"):
            call()
    dropped = keras.Sequential([keras.Input((3,)), kc.calibrate(changed, OLD, limits=[], **QUICK)])
    assert not kc.assess(dropped, (X, Y), MATRIX, **QUICK).guarantees


def test_no_row_both_fits_the_calibration_and_tests_a_price(monkeypatch):
    fitting = mock.Mock(wraps=calibrating.checked_map)
    testing = mock.Mock(wraps=guarantee_rows.prices_for)
    monkeypatch.setattr(calibrating, "checked_map", fitting)
    monkeypatch.setattr(guarantee_rows, "prices_for", testing)
    kc.calibrate(overconfident(), OLD, MATRIX, limits=kc.MissLimit(2, "5%"), **QUICK)
    fitted, tested = fitting.call_args.args[0].examples, testing.call_args.args[1].examples
    assert (len(fitted), len(tested)) == (1000, 2000) and set(fitted).isdisjoint(tested)


def test_the_order_of_the_rows_does_not_change_the_prices(model):
    turned = [each[::-1] for each in OLD]
    again = kc.calibrate(
        overconfident(), (*turned,), FRAME, limits=LIMITS, class_names=NAMES, **QUICK
    )
    np.testing.assert_array_equal(decided(again), decided(model))


@pytest.mark.parametrize("rows", [300, 301, 302])
def test_the_number_of_rows_that_an_error_asks_for_is_enough(rows):
    labels = np.repeat([0, 2, 1], [rows, 225, 50])
    x, limit = 3 * np.eye(3, dtype="float32")[labels], kc.MissLimit(2, "2%")
    with pytest.raises(ValueError, match=r"takes 149 rows.*`data` needs 225"):
        kc.calibrate(overconfident(), (x[:400], labels[:400]), MATRIX, limits=limit, **QUICK)
    kc.calibrate(overconfident(), (x, labels), 1 - np.eye(3), limits=limit, **QUICK)


@pytest.mark.parametrize(
    "network, data, costs, message",
    [
        (overconfident, (*OLD, 1 + OLD[1]), MATRIX, "sample weights"),
        (overconfident, OLD, None, "need `costs`"),
        (
            lambda: overconfident(shape=(10, 3)),
            (OLD[0].reshape(-1, 10, 3), OLD[1].reshape(-1, 10)),
            MATRIX,
            "pixels or steps",
        ),
        (lambda: overconfident("sigmoid"), (OLD[0], OLD[0] > 0), 1 - np.eye(2), "several labels"),
    ],
)
def test_rows_that_are_not_independent_are_refused(network, data, costs, message):
    with pytest.raises(ValueError, match=message):
        kc.calibrate(network(), data, costs, limits=kc.MissLimit(1, "5%"), **QUICK)


def test_against_pairs_two_models_on_shuffled_data_each_with_its_own_prices(model):
    raw, data = overconfident(None), data_set("tf.data", X, Y).rebatch(1000)
    paid = [
        MATRIX[each, Y] for each in (kc.decide(numpy(overconfident()(X)), MATRIX), decided(model))
    ]
    gains = paid[0] - paid[1]
    half = stats.norm.ppf(0.975) * gains.std() * len(Y) ** 0.5
    options = {"from_logits": True, "class_names": NAMES, "progress": False}
    for first, other, sign in ((model, raw, 1), (raw, model, -1)):
        report = kc.assess(first, data, FRAME, against=other, **options)
        assert report.against.saved == pytest.approx(sign * gains.sum())
        assert np.ptp(report.against.saved_interval) == pytest.approx(2 * half, rel=0.25)
        assert "the other model." in report.summary


def test_against_takes_maps_with_costs_for_each_pixel():
    x, labels, costs = (
        X.reshape(30, 100, 3),
        Y.reshape(30, 100),
        own_costs(1).reshape(30, 100, 4, 3),
    )
    first, other = overconfident(shape=(100, 3)), overconfident(shape=(100, 3))
    other.set_weights([np.eye(3), np.zeros(3)])
    report = kc.assess(first, (x, labels), costs, against=other, batch_size=16, progress=False)
    theirs = kc.evaluate(labels, kc.decide(numpy(other(x)), costs), costs).total_cost
    assert report.against.cost == pytest.approx(theirs)


def test_a_stored_file_keeps_its_prices():
    model = keras.saving.load_model(STORED / "guaranteed_v7.keras")
    stored = np.load(STORED / "guaranteed_v7.npz")
    decider = keras.Sequential([keras.Input((3,)), model, kc.layers.Decide()])
    np.testing.assert_array_equal(numpy(decider(stored["x"])), stored["decisions"])
