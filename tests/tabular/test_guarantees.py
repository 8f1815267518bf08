"""Limits on errors in a `Problem`."""

import json

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import keras_costsens as kc
from keras_costsens.tabular.training import train_model
from tests.helpers import STORED, loan_table

pytestmark = pytest.mark.filterwarnings("ignore:Column|The decisions|The probabilities")

COSTS = {
    "approve": {"default": "lgd * amount"},
    "review": {"*": 150},
    "decline": {"paid": "0.6 * amount"},
}
LIMITS = [kc.MissLimit("Default", "10%"), kc.Limit("review", "15%")]
PROBLEM = kc.Problem("status", costs=COSTS, numbers={"lgd": 0.3}, limits=LIMITS, time="", group="")
OLD, NEW = loan_table(3000), loan_table(6000, 1)
QUICK = {"members": "trees", "progress": False}


@pytest.fixture(scope="module")
def model():
    return kc.fit(OLD, PROBLEM, **QUICK)


def test_the_saved_model_is_the_tested_one_and_keeps_the_limits_on_new_rows(model, tmp_path):
    report = model.report.to_dict()
    assert report["refit_rows"] is None and (report["train_rows"], report["test_rows"]) == (
        1687,
        750,
    )
    assert [use["confidence"] for use in report["guarantees"]] == [0.95, None]
    model.save(tmp_path)
    loaded = kc.load(tmp_path)
    decided = loaded.decide(NEW, reasons=1)
    decisions = decided["decision"]
    missed = (decisions[NEW["status"] == "default"] == "approve").mean()
    assert 0.02 < missed < 0.1 and (decisions == "review").mean() == pytest.approx(0.15, abs=0.04)
    assert loaded.problem == model.problem
    assert loaded.evaluate(NEW).guarantees[0].rate == pytest.approx(missed)
    expected = decided["probability_default"] * 0.3 * NEW["amount"]
    np.testing.assert_allclose(decided["expected_cost_approve"], expected)
    assert kc.CostSensitiveClassifier.load(tmp_path).predict(NEW).tolist() == decisions.tolist()

    served = tf.saved_model.load(tmp_path / "saved_model")
    (serve,) = served.signatures.values()
    names = json.loads((tmp_path / "model.json").read_text())["saved_model_inputs"]
    specs = serve.structured_input_signature[1]
    outputs = serve(**{n: tf.constant(NEW[c].tolist(), specs[n].dtype) for c, n in names.items()})
    assert np.mean(np.array([*COSTS])[outputs["decision"]] == decisions) > 0.999


def test_the_prices_are_those_of_find_prices_on_rows_that_were_not_trained_on(monkeypatch):
    seen, price = [], train_model.with_guarantees
    monkeypatch.setattr(train_model, "with_guarantees", lambda *a: seen.append(a[1]) or price(*a))
    limit, table = kc.ErrorLimit("12%", decisions="paid"), OLD.assign(score=OLD["rate"] * 4)
    problem = kc.Problem("status", positive="default", cost_fn=1, cost_fp=1, limits=limit)
    model = kc.fit(table, problem.replace(probability="score", time="opened"))
    (tested,) = seen
    assert tested.times.min() > np.median(
        pd.to_datetime(OLD["opened"]).to_numpy("M8[D]").astype(int)
    )
    rows = table.loc[tested.cells.rows]
    decided, costs = model.decide(rows), 1 - np.eye(2)
    risk = decided["probability_default"].to_numpy()
    prices = kc.find_prices(tested.labels, risk, costs, kc.ErrorLimit("12%", decisions=0))
    assert prices.any()
    np.testing.assert_array_equal(decided["decision"] == "default", kc.decide(risk, costs + prices))


def test_another_model_decides_by_its_own_prices(model):
    free = kc.fit(OLD, PROBLEM.replace(limits=[]), refit=False, **QUICK)
    costs = [each.evaluate(NEW[:1500]).total_cost for each in (model, free)]
    assert model.evaluate(NEW[:1500], against=free).against.cost == pytest.approx(costs[1])
    assert free.evaluate(NEW[:1500], against=model).against.cost == pytest.approx(costs[0])


@pytest.mark.parametrize(
    "changes",
    [{"numbers": {"lgd": 0.5}}, {"costs": np.ones((3, 2))}, {"limits": kc.Limit("review", 3)}],
)
def test_other_costs_or_limits_are_an_error(model, changes):
    with pytest.raises(ValueError, match="was tested under its own costs"):
        model.decide(NEW[:50], **changes)
    same = model.decide(NEW[:50], numbers={"lgd": 0.3})
    pd.testing.assert_frame_equal(same, model.decide(NEW[:50]))


@pytest.mark.parametrize(
    "fields, options, message",
    [
        ({"weight": "months"}, {}, "`weight`"),
        ({"group": "firm"}, {}, "one 'firm'"),
        ({"prior": {"default": 0.1}}, {}, "`prior`"),
        ({"limits": [LIMITS[0], kc.Limit("review", 5)]}, {}, "must be a share"),
        ({"limits": kc.MissLimit("defualt", "5%")}, {}, "default"),
        ({"limits": kc.ErrorLimit("5%", decisions="aprove")}, {}, "Did you mean 'approve'"),
        ({"limits": kc.MissLimit("default", "2%")}, {}, "takes 149 rows of class 'default'"),
        ({}, {"refit": True}, "`refit`"),
        ({}, {"vary": {"lgd": (0.1, 0.5)}}, "`vary`"),
    ],
)
def test_what_cannot_be_tested_is_refused(fields, options, message):
    table = OLD[:400].assign(firm=np.arange(400) // 2)
    with pytest.raises(ValueError, match=message):
        kc.fit(table, PROBLEM.replace(**fields), **options, **QUICK)


def test_an_export_of_the_probabilities_alone_is_refused(model, tmp_path):
    with pytest.raises(ValueError, match="would lose the prices"):
        kc.export(model.to_keras(), tmp_path, costs=1 - np.eye(2))


def test_only_fit_takes_one(model):
    for call in (
        lambda: kc.compare(OLD, PROBLEM),
        lambda: kc.evaluate_scores(OLD, PROBLEM.replace(probability="rate")),
        lambda: model.decide(NEW, limits=LIMITS[0]),
    ):
        with pytest.raises(ValueError, match="only `fit`"):
            call()


@pytest.mark.parametrize("flags", [["--miss-at-most", "bad", "2"], ["--errors-at-most", "approve"]])
def test_the_flags_name_a_bad_share(command, tmp_path, flags):
    options = ["--out", tmp_path / "m", *flags]
    assert "takes a share such as 2%" in command("fit", STORED / "folder_v1_rows.csv", *options)[2]
    assert flags[0] in command("fit", "german_credit", *options)[2]


def test_a_stored_folder_keeps_its_prices():
    expected = pd.read_csv(STORED / "folder_v7_guaranteed_decisions.csv")
    decided = kc.load(STORED / "folder_v7_guaranteed").decide(expected)
    pd.testing.assert_frame_equal(decided, expected.loc[:, "decision":], rtol=1e-4)
