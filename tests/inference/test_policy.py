"""Whatever follows the compiled loss follows `PolicyEDBD`."""

import json

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import keras_costsens as kc
from tests.helpers import STORED, numpy

pytestmark = pytest.mark.any_backend

NAMES = ["small", "middle", "large"]
QUIET = {"progress": False, "batch_size": 500}
FIFTH = kc.Limit("large", "20%")


def jobs(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2)).astype("float32")
    means = np.column_stack([50 + 20 * x[:, 0], 50 + 20 * x[:, 1], np.full(rows, 40)])
    return x, pd.DataFrame(means + random.normal(0, 5, means.shape), columns=NAMES)


X, COSTS = jobs(1000, 1)
DATA = X, COSTS


def network():
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input((2,)), keras.layers.Dense(3)])


def chosen(model, x=X):
    return numpy(model(x)).argmax(axis=1)


def paid(decisions):
    return COSTS.to_numpy()[np.arange(len(COSTS)), decisions]


@pytest.fixture(scope="module")
def model():
    model, (x, costs) = network(), jobs(1000, 0)
    metrics = [kc.metrics.Savings(), kc.metrics.AverageCost(), kc.metrics.TotalCost()]
    loss = kc.losses.PolicyEDBD.for_costs(costs)
    model.compile(keras.optimizers.Adam(0.05), loss, weighted_metrics=metrics)
    model.fit(x, costs, batch_size=100, epochs=10, verbose=0)
    return model


@pytest.fixture(scope="module")
def capped(model):
    return kc.calibrate(model, DATA, limits=FIFTH, **QUIET)


def test_it_learns_and_the_metrics_count_the_largest_score(model):
    best = np.column_stack([50 + 20 * X, np.full(len(X), 40)]).argmin(axis=1)
    assert paid(chosen(model)).mean() < 1.03 * paid(best).mean()
    weights = np.arange(len(X)) % 3.0
    found = model.evaluate(*DATA, 250, sample_weight=weights, return_dict=True, verbose=0)
    total, baseline = weights @ paid(chosen(model)), (weights @ COSTS).min()
    assert found["total_cost"] == pytest.approx(total, rel=1e-5)
    assert found["average_cost"] == pytest.approx(total / weights.sum(), rel=1e-5)
    assert found["savings"] == pytest.approx(1 - total / baseline, rel=1e-4)
    by_hand = kc.metrics.TotalCost("policy")(COSTS.to_numpy(), model(X), weights)
    assert float(by_hand) == pytest.approx(total, rel=1e-5)


def test_assess_gives_the_report_of_its_decisions_whatever_the_order_of_the_columns(model):
    expected = kc.policy.report(chosen(model), COSTS)
    for costs in (COSTS, COSTS[NAMES[::-1]], COSTS.to_numpy()):
        found = kc.assess(model, (X, costs), **QUIET)
        assert found.summary == expected.summary and list(found.decisions) == NAMES
    assert "probabilit" not in (str(found) + found.to_html()).lower()


def test_the_price_of_a_share_gives_the_cheapest_decisions_within_it(model, capped):
    assert np.mean(chosen(model) == 2) > 0.4
    plan = kc.policy.allocate(model.loss.expected_regret(model(X)), kc.Limit(2, "20%"))
    np.testing.assert_array_equal(chosen(capped), plan.decisions)
    assert np.mean(chosen(capped, jobs(20_000, 2)[0]) == 2) == pytest.approx(0.2, abs=0.03)

    report = kc.assess(capped, DATA, against=model, **QUIET)
    (use,) = report.guarantees
    extra = paid(chosen(capped)).sum() - paid(chosen(model)).sum()
    assert use.rate == 0.2 and use.price == pytest.approx(plan.prices[0], rel=0.02)
    assert use.cost == pytest.approx(extra) == -report.against.saved
    assert "probabilit" not in report.to_html().lower()


def test_new_limits_replace_the_old_prices(model, capped):
    freed = kc.calibrate(capped, DATA, limits=[], **QUIET)
    np.testing.assert_array_equal(chosen(freed), chosen(model))
    limits = [kc.Limit("large", "30%"), kc.Limit(0, "25%")]
    shares = np.bincount(chosen(kc.calibrate(capped, DATA, limits=limits, **QUIET))) / len(X)
    assert 0.29 < shares[2] <= 0.3 and 0.24 < shares[0] <= 0.25


def test_a_price_cannot_part_rows_with_the_same_scores(model):
    alike = np.ones((len(X), 2), "float32")
    with pytest.warns(UserWarning, match="only 0.0% get it"):
        kc.calibrate(model, (alike, COSTS), limits=FIFTH, **QUIET)


def test_files_keep_the_loss_the_names_the_prices_and_decide(model, capped, tmp_path):
    deciding = keras.Sequential([keras.Input((2,)), capped, kc.layers.Decide()])
    for name, each in {"plain": model, "capped": capped, "deciding": deciding}.items():
        each.save(tmp_path / f"{name}.keras")
    plain, again, deciding = (
        keras.saving.load_model(tmp_path / f"{name}.keras")
        for name in ("plain", "capped", "deciding")
    )
    assert plain.loss.get_config() == model.loss.get_config()
    assert kc.assess(again, DATA, **QUIET) == kc.assess(capped, DATA, **QUIET)
    np.testing.assert_array_equal(numpy(deciding(X)), chosen(capped))
    assert numpy(deciding(np.array([[np.nan, 0]], "float32"))).tolist() == [-1]


def test_a_stored_policy_with_a_price():
    stored = keras.saving.load_model(STORED / "policy_v7.keras")
    then = np.load(STORED / "policy_v7.npz")
    np.testing.assert_allclose(numpy(stored(then["x"])), then["scores"], atol=1e-5)
    report = kc.assess(stored, (then["x"], then["costs"]), **QUIET)
    assert list(report.decisions) == NAMES and report.guarantees[0].price > 0


@pytest.mark.tensorflow
def test_the_export_takes_features_and_gives_a_decision(model, capped, tmp_path):
    kc.export(capped, tmp_path / "router")
    loaded = tf.saved_model.load(tmp_path / "router")
    served = loaded.signatures["serving_default"](features=tf.constant(X))
    assert sorted(served) == ["decision", "decision_name", "expected_regret"]
    assert served["decision_name"].numpy().astype(str).tolist() == [
        NAMES[d] for d in chosen(capped)
    ]
    unpriced = model.loss.expected_regret(model(X))
    np.testing.assert_allclose(served["expected_regret"], unpriced, rtol=1e-4, atol=1e-3)
    names = json.loads((tmp_path / "router/assets.extra/names.json").read_text())
    assert names == {"decisions": NAMES}
    with pytest.raises(tf.errors.InvalidArgumentError, match="are the features NaN"):
        loaded.signatures["serving_default"](features=tf.constant([[np.nan, 0]], "float32"))


@pytest.mark.slow
@pytest.mark.tensorflow
def test_onnx_and_litert_decide_alike(capped, tmp_path):
    import onnxruntime
    from ai_edge_litert.interpreter import Interpreter

    kc.export(capped, tmp_path / "a.onnx", "onnx")
    kc.export(capped, tmp_path / "a.tflite", "litert")
    x = np.vstack([X, [np.nan, 0]]).astype("float32")
    (in_onnx,) = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(
        ["decision"], {"features": x}
    )
    runner = Interpreter(str(tmp_path / "a.tflite")).get_signature_runner()
    assert in_onnx.tolist() == runner(features=x)["decision"].tolist() == [*chosen(capped), -1]


@pytest.mark.parametrize("is_compiled", [False, True])
def test_train_takes_it_by_name_or_as_compiled(is_compiled):
    model, data = network(), jobs(600, 0)
    if is_compiled:
        model.compile(loss=kc.losses.PolicyEDBD.for_costs(data[1].to_numpy()))
    history = kc.fitting.train(
        model,
        data,
        *([] if is_compiled else ["PolicyEDBD"]),
        recipe=kc.fitting.Recipe(epochs=15, learning_rate=0.05),
        validation=(X, COSTS[NAMES[::-1]]),
        metrics=[kc.metrics.Savings()],
        progress=False,
    )
    assert min(history["val_cost"]) == pytest.approx(paid(chosen(model)).mean(), rel=1e-4)
    assert max(history["val_savings"]) > 0.17 and model.loss.decisions == NAMES


def test_what_needs_classes_is_refused(model, tmp_path):
    matrix, classifier = 1 - np.eye(3), kc.models.mlp(2, 3, hidden=[])
    gap = COSTS.copy()
    gap.iloc[700, 1] = np.nan
    calls = {
        "nothing to calibrate": lambda: kc.calibrate(model, DATA, **QUIET),
        "no error to limit": lambda: kc.calibrate(model, DATA, limits=kc.ErrorLimit(0.1), **QUIET),
        "must be a share": lambda: kc.calibrate(model, DATA, limits=kc.Limit(2, 200), **QUIET),
        "Give `kc.assess` no `costs`": lambda: kc.assess(model, DATA, matrix, **QUIET),
        "in row 700": lambda: kc.assess(model, (X, gap), **QUIET),
        "both have shape": lambda: kc.assess(model, (X, np.zeros(len(X))), **QUIET),
        "each of the model's": lambda: kc.assess(model, (X, COSTS.add_prefix("x")), **QUIET),
        "policy=theirs": lambda: kc.assess(model, DATA, against=classifier, **QUIET),
        "scores alone": lambda: kc.layers.Decide(matrix)(model(keras.Input((2,)))),
    }
    for cause, call in calls.items():
        with pytest.raises(ValueError, match=cause):
            call()
