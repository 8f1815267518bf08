"""`kc.Problem`, `kc.fit`, and the model that it gives."""

import datetime
import json
import pickle
import runpy
import sys
import types

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from keras_costsens.tabular.encoding import lightgbm_import
from tests.helpers import STORED, loan_problem, loan_table

OLD = loan_table(600).assign(ref=np.arange(600))
NEW = loan_table(500, seed=1)
QUICK = {"members": "trees", "refit": False, "progress": False}


@pytest.fixture(scope="module")
def model():
    problem = loan_problem(fp="margin * amount", numbers={"margin": 0.2}, ignore="ref", group="")
    return kc.fit(OLD, problem, seed=4, **QUICK)


def paid(table, decided):
    is_refused, is_bad = decided["decision"] == "default", table["status"] == "default"
    return table["amount"] * (0.2 * (is_refused & ~is_bad) + (is_bad & ~is_refused))


@pytest.mark.usefixtures("no_saved_model")
def test_a_saved_model_opens_as_the_same_kind_with_its_problem_and_report(model, tmp_path):
    model.save(tmp_path / "m")
    for again in (kc.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert type(again) is type(model) and again.problem == model.problem
        assert again.settings == {
            "members": "trees",
            "loss": "auto",
            "epochs": 100,
            "seed": 4,
            "refit": False,
        }
        assert again.version == kc.__version__
        assert abs(datetime.date.fromisoformat(again.date) - datetime.date.today()).days <= 1
        assert again.report == model.report and repr(again) == repr(model)
        assert again._repr_html_() == model._repr_html_()
        pd.testing.assert_frame_equal(again.decide(NEW), model.decide(NEW))
    assert model.report.summary in repr(model) and "cost_fn='amount'" in repr(model)
    in_keras = model.to_keras().predict(NEW, verbose=0)
    np.testing.assert_allclose(in_keras[:, 1], model.decide(NEW)["probability_default"], atol=1e-5)


def test_the_estimator_trains_the_same_model():
    model = kc.fit(NEW, loan_problem(group=""), members="trees", seed=2, progress=False)
    costs = kc.costs.binary(fn=NEW["amount"], fp=NEW["amount"] * NEW["rate"])
    estimator = kc.CostSensitiveClassifier(members="trees", random_state=2, pos_label="default")
    estimator.fit(NEW.drop(columns="status"), NEW["status"], costs)
    assert (estimator.predict_proba(NEW)[:, 0] == model.decide(NEW)["probability_default"]).all()


@pytest.mark.parametrize("kind", [int, bool, float])
def test_decisions_have_the_type_of_the_labels(kind):
    table = NEW.assign(status=(NEW["status"] == "default").astype(kind))
    problem = kc.Problem("status", positive=kind(1), cost_fn=5, cost_fp=1, probability="rate")
    model = kc.fit(table, problem)
    decisions = model.decide(table)["decision"]
    assert decisions.dtype == (bool if kind is bool else int)
    total = kc.evaluate(table["status"], decisions, [[0, 5], [1, 0]]).total_cost
    other = loan_table(500, seed=1).assign(status=table["status"], rate=table["rate"] + 1e-6)
    assert model.evaluate(other).to_dict()["total_cost"] == pytest.approx(total, abs=6)


def test_two_models_give_the_paired_difference(model):
    weaker = kc.fit(OLD, model.problem.replace(ignore=["ref", "rate"]), **QUICK)
    against = model.evaluate(NEW, against=weaker).to_dict()["against"]
    gains = paid(NEW, weaker.decide(NEW)) - paid(NEW, model.decide(NEW))
    assert against["saved"] == pytest.approx(gains.sum()) and against["saved"] > 0
    margin = 1.96 * gains.std() * len(gains) ** 0.5
    assert 1 <= np.diff(against["saved_interval"]) / (2 * margin) < 1.25
    assert model.evaluate(NEW, against=model).to_dict()["against"]["saved"] == 0


def test_the_other_model_is_matched_by_its_classes_and_checked_too(model):
    costs = {"default": {"paid": "0.2 * amount"}, "paid": {"default": "amount"}}
    turned = kc.fit(OLD, kc.Problem("status", positive="paid", costs=costs, ignore="ref"), **QUICK)
    assert turned.classes == model.classes[::-1]
    against = model.evaluate(NEW, against=turned).to_dict()["against"]
    assert against["cost"] == pytest.approx(paid(NEW, turned.decide(NEW)).sum())
    with pytest.raises(ValueError, match="the other model is trained on"):
        model.evaluate(NEW, against=kc.fit(NEW, like=model))
    with pytest.raises(ValueError, match="must have the same classes"):
        model.evaluate(NEW, against=STORED / "folder_v1")


def test_retraining_takes_the_problem_and_the_settings_and_what_overrides_them(model):
    again = kc.fit(NEW, like=model)
    assert again.problem == model.problem and again.settings == model.settings
    assert again.report.to_dict() == kc.fit(NEW, model.problem, seed=4, **QUICK).report.to_dict()
    changes = kc.Problem(costs={"review": {"*": 50}}, limits=kc.Limit("review", 9), currency="$")
    changed = kc.fit(NEW, changes, like=model, seed=1)
    report = changed.report.to_dict()
    assert report["decisions"] == ["paid", "default", "review"] and report["seed"] == 1
    assert report["numbers"] == {"margin": 0.2} and report["limits"][0]["used"] <= 9 / 4
    with pytest.raises(ValueError, match="before format version 6"):
        kc.fit(NEW, like=STORED / "folder_v5")


@pytest.mark.parametrize(
    "fields",
    [
        {
            "positive": ["default", "fraud"],
            "negative": "*",
            "unknown": "open",
            "cost_fn": 5,
            "cost_fp": 1,
        },
        {"unknown": "open", "costs": {"yes": {"default": 5, "fraud": 9}, "no": {"*": 1}}},
    ],
)
def test_a_stored_label_value_that_the_new_table_lacks_is_no_error(fields):
    status = OLD["status"].mask(OLD.index % 20 == 0, "open")
    status = status.mask((status == "default") & (OLD.index % 3 == 0), "fraud")
    problem = kc.Problem("status", ignore="ref", **fields)
    model = kc.fit(OLD.assign(status=status), problem, **QUICK)
    again = kc.fit(NEW, like=model)
    assert sorted(again.classes) == sorted(model.classes) and again.report.to_dict()["savings"] > 0
    with pytest.raises(ValueError, match="There is no"):
        kc.fit(NEW.assign(ref=1), problem, **QUICK)


def test_a_problem_is_stored_as_it_was_stated(tmp_path):
    matrix = pd.DataFrame({"paid": [0, "fee"], "default": ["amount", "fee"]}, ["yes", "no"])
    limits = [kc.Limit("no", "5%"), kc.Limit("yes", 1e6, usage="amount", per="months")]
    problem = kc.Problem("status", costs=matrix, limits=limits, prior={"paid": 0.9}, time="")
    stored = kc.Problem.from_dict(json.loads(json.dumps(problem.to_dict())))
    assert stored == problem != problem.replace(time=None) and repr(stored) == repr(problem)


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"costs": [[0, 5], [1, 0]]}, r"\{decision: \{class: formula\}\}"),
        ({"costs": pd.DataFrame({"a": [1, None]})}, "missing cell"),
        ({"costs": {"a": {"b": 1}}, "cost_fn": 1}, "not both"),
        ({"cost_fn": NEW["amount"]}, "go into a column"),
        ({"limits": [kc.Limit("a", 5, usage=[1, 2])]}, "`usage` is a formula"),
        ({"limits": [kc.Limit("a", "five")]}, "such as '5%'"),
        ({"limits": [kc.Limit("a", 0.05)]}, "whole number of rows"),
        ({"numbers": {"lgd": "high"}}, "must be a finite number"),
        ({"prior": 5}, "between 0 and 1"),
    ],
)
def test_a_mistake_in_a_problem_is_named(fields, cause):
    with pytest.raises(ValueError, match=cause):
        kc.Problem("status", **fields)


def test_a_misspelt_argument_is_not_passed_over(model):
    with pytest.raises(TypeError, match="Did you mean 'policy'"):
        model.evaluate(NEW, polcy="today")
    with pytest.raises(TypeError, match="no argument 'time'"):
        model.decide(NEW, time="opened")


def test_retraining_stops_where_an_ignored_column_may_have_been_renamed(model):
    renamed = NEW.assign(code=np.arange(500) % 7)
    with pytest.raises(ValueError, match=r"lacks 'ref', which was ignored.*new column 'code'"):
        kc.fit(renamed, like=model)
    again = kc.fit(renamed, kc.Problem(trust="code"), like=model)
    assert "Features that the earlier model did not have: 'code'." in again.report.notes


@pytest.mark.parametrize("nothing", [[], ""])
def test_an_empty_list_clears_a_stored_one(model, nothing):
    table = NEW.assign(ref=np.arange(500) % 7)
    again = kc.fit(table, model.problem.replace(ignore=nothing), like=model)
    assert again.problem.ignore == []
    assert "Features that the earlier model did not have: 'ref'." in again.report.notes


def test_retraining_takes_a_label_with_other_words(model):
    table = NEW.assign(status=NEW["status"].map({"default": "bad", "paid": "good"}))
    assert kc.fit(table, kc.Problem(positive="bad"), like=model).classes == ["good", "bad"]


def test_a_row_and_a_list_of_records_are_decided_like_a_frame(model):
    expected = model.decide(NEW[:3])
    pd.testing.assert_frame_equal(model.decide(NEW[:3].to_dict("records")), expected)
    pd.testing.assert_frame_equal(model.decide(NEW.iloc[1]), expected[1:2])


def test_slips_name_their_cause(model, tmp_path):
    with pytest.raises(ValueError, match="Read the file with"):
        model.decide("new.csv")
    with pytest.raises(ValueError, match="`path` must be a file's"):
        model.decide_file(NEW, tmp_path / "out.csv")
    with pytest.raises(ValueError, match="`numbers` must be"):
        kc.Problem(numbers=[1])
    with pytest.raises(ValueError, match="`refit` must be"):
        kc.fit(NEW, like=model, refit="no")


def test_the_order_of_the_columns_changes_nothing(model):
    turned = kc.fit(OLD[OLD.columns[::-1]], like=model)
    pd.testing.assert_frame_equal(turned.decide(NEW), model.decide(NEW), check_exact=True)


def test_lightgbm_without_openmp_says_what_to_install(monkeypatch):
    def refuse(*arguments):
        raise OSError("Library not loaded: libomp.dylib")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [types.SimpleNamespace(find_spec=refuse)])
    with pytest.raises(OSError, match="brew install libomp"):
        runpy.run_path(lightgbm_import.__file__)
