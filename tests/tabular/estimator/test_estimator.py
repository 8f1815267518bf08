import json
import pickle
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
import sklearn
import tensorflow as tf
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import keras_costsens as kc
from tests.helpers import loan_table, loans

X, NEW = loan_table(2400), loan_table(4000, seed=1)
Y, Y_NEW = X.pop("status"), NEW.pop("status")


def costs_of(table):
    """With "paid" as class 1."""
    return kc.costs.binary(fp=table["amount"], fn=table["amount"] * table["rate"] * 2)


@pytest.fixture(scope="module")
def fitted():
    return kc.CostSensitiveClassifier(random_state=0, pos_label="paid").fit(X, Y, costs=costs_of(X))


def test_probabilities_are_near_the_truth_and_serve_any_costs(fitted):
    truth = 1 / (1 + np.exp(7 - 35 * NEW["rate"] - 2 * (NEW["région"] == "Süd")))
    assert np.abs(fitted.predict_proba(NEW)[:, 0] - truth).mean() < 0.03
    best = kc.evaluate(Y_NEW == "paid", kc.decide(1 - truth, costs_of(NEW)), costs_of(NEW))
    assert fitted.score(NEW, Y_NEW, costs_of(NEW)) > best.savings - 0.03
    assert set(fitted.predict(NEW, costs=[[0, 0], [1, 0]])) == {"default"}
    assert set(fitted.predict(NEW, costs=[[0, 20], [3, 3], [30, 0]])) == {0, 1, 2}


def test_columns_go_by_name_and_keep_their_type(fitted):
    other = NEW.iloc[:, ::-1].assign(opened=pd.to_datetime(NEW["opened"]), extra=1)
    other = other.astype({"months": str, "région": "category"}).rename(columns=str.upper)
    np.testing.assert_array_equal(fitted.predict_proba(other), fitted.predict_proba(NEW))
    with pytest.raises(ValueError, match="no column 'rate'"):
        fitted.predict_proba(NEW.drop(columns="rate"))
    with pytest.warns(UserWarning, match="3 in 'région'|1 in 'rate'") as caught:
        p = fitted.predict_proba(NEW[:3].assign(région="Ost", rate=[np.nan, np.inf, -1e308]))
    assert np.isfinite(p).all() and len(caught) == 3


@pytest.mark.usefixtures("no_saved_model")
def test_pickle_and_folder_round_trips(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = kc.CostSensitiveClassifier.load(tmp_path / "model")
    for copy in (loaded, pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(copy.predict_proba(NEW), fitted.predict_proba(NEW))
        assert copy.get_params() == clone(fitted).get_params()
        assert copy.classes_.tolist() == ["default", "paid"]
    description = json.loads((tmp_path / "model/model.json").read_text())
    (tmp_path / "model/model.json").write_text(json.dumps({**description, "format_version": 99}))
    with pytest.raises(ValueError, match="Upgrade"):
        kc.CostSensitiveClassifier.load(tmp_path / "model")
    (tmp_path / "model/model.json").write_text(json.dumps(description))
    shutil.copy(tmp_path / "model/model.json", tmp_path / "model/model.keras")
    with pytest.raises(ValueError, match="damaged"):
        kc.CostSensitiveClassifier.load(tmp_path / "model")


def test_costs_are_routed_through_a_pipeline_in_cross_validation():
    x, labels, costs = loans()
    pipeline = make_pipeline(
        StandardScaler(), kc.CostSensitiveClassifier(members="trees", random_state=0)
    )
    train, test = next(KFold(2).split(x))
    options = {"cv": [(train, test)], "params": {"costs": costs}, "scoring": kc.savings_scorer}
    with sklearn.config_context(enable_metadata_routing=True):
        for model, given in ((pipeline, {"costs": costs[train]}), (LogisticRegression(), {})):
            (score,) = cross_val_score(model, x, labels, error_score="raise", **options)
            p = clone(model).fit(x[train], labels[train], **given).predict_proba(x[test])
            decisions = kc.decide(p, costs[test])
            assert score == kc.evaluate(labels[test], decisions, costs[test]).savings > 0.1


@pytest.mark.parametrize(
    "options, y, costs, message",
    [
        ({}, Y[1:], None, "one row per row"),
        ({}, Y.where(Y.index != 7), None, "`y`.*row 7"),
        ({}, Y * 0, None, "one class"),
        ({}, Y.index, None, "2 to 100 classes"),
        ({}, Y, np.ones((3, 3)), "3 classes"),
        ({}, Y, costs_of(X)[1:], "`costs`"),
        ({"loss": "hinge"}, Y, None, "`loss`"),
    ],
)
def test_bad_input_is_named(options, y, costs, message):
    with pytest.raises(ValueError, match=message):
        kc.CostSensitiveClassifier(**options).fit(X, y, costs)


@pytest.mark.slow
def test_the_factory_gives_a_keras_model_that_takes_frames(tmp_path):
    model, targets = kc.models.tabular(X, 2, l2=1e-4, seed=0), kc.pack(Y == "paid", costs_of(X))
    model.compile("adam", kc.EDBD(log_weight=0.1, cost_scale=1e3), metrics=[kc.metrics.Savings()])
    history = model.fit(X, targets, 100, 3, verbose=0, validation_data=(X, targets)).history
    assert history["val_savings"][-1] > 0.2
    model.save(tmp_path / "model.keras")
    expected = keras.saving.load_model(tmp_path / "model.keras").predict(NEW[:50], verbose=0)
    kc.export(model, tmp_path / "served")
    served = tf.saved_model.load(tmp_path / "served")
    signature = served.signatures["serving_default"]
    raw = NEW[:50].rename(columns={"Annual income": "Annual_income", "région": "region"})
    specs = signature.structured_input_signature[1]
    inputs = {name: tf.constant(raw[name].tolist(), spec.dtype) for name, spec in specs.items()}
    np.testing.assert_allclose(signature(**inputs)["probabilities"], expected, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [kc.CostSensitiveClassifier(members="trees", random_state=0), kc.baselines.CostSensitiveTree()],
)
def test_a_routed_pipeline_scores_by_its_savings(model):
    x, labels, costs = loans()
    train, test = next(KFold(2).split(x))
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), model)
        (score,) = cross_val_score(pipeline, x, labels, cv=[(train, test)], params={"costs": costs})
        pipeline.fit(x[train], labels[train], costs=costs[train])
        given = {"costs": costs[test]} if hasattr(model, "predict_proba") else {}
        decisions = pipeline.predict(x[test], **given)
    assert score == kc.evaluate(labels[test], decisions, costs[test]).savings
    weights = np.arange(len(x)) % 3
    repeated = (array.repeat(weights, axis=0) for array in (x, labels, costs))
    assert model.score(x, labels, costs, weights) == pytest.approx(model.score(*repeated))


def test_training_the_keras_model_further_changes_the_estimator(fitted):
    copy = pickle.loads(pickle.dumps(fitted))
    before = copy.model_.predict(NEW[:50], verbose=0)
    np.testing.assert_allclose(before, fitted.predict_proba(NEW[:50]), atol=1e-6)
    copy.model_.compile("adam", kc.CE())
    copy.model_.fit(X, np.zeros(len(X)), verbose=0)
    assert (copy.predict_proba(NEW[:50])[:, 0] > before[:, 0]).all()
