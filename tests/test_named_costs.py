"""Costs go to the class that they are meant for."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import keras_costsens as kc
from tests.helpers import STORED, loans

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, LABELS, COSTS = loans()
WORDS = np.where(LABELS, "bad", "good")
MATRIX = np.array([[0, 9], [1, 0]])
FRAME = pd.DataFrame(MATRIX, ["good", "bad"], ["good", "bad"])


def every_order(frame):
    rows, columns = (itertools.permutations(axis) for axis in frame.axes)
    return [frame.loc[list(r), list(c)] for r, c in itertools.product(rows, columns)]


@pytest.fixture(scope="module")
def fitted():
    return kc.CostSensitiveClassifier("CE", 0, epochs=20).fit(X, WORDS, FRAME)


@pytest.fixture(scope="module")
def with_pos_label():
    return kc.CostSensitiveClassifier("CE", 0, epochs=20, pos_label="bad").fit(X, WORDS, COSTS)


def test_a_labelled_matrix_means_the_same_in_any_order(fitted):
    refused = fitted.predict_proba(X)[:, 0] > 0.1
    expected = np.where(refused, "bad", "good").tolist()
    savings = kc.evaluate(LABELS, refused, MATRIX).savings
    assert fitted.predict(X).tolist() == expected and 0 < refused.mean() < 1
    own_names = FRAME.set_axis(["approve", "decline"])
    for frame in (*every_order(FRAME), *every_order(own_names), FRAME.reset_index(drop=True)):
        assert fitted.predict(X, frame).tolist() == expected
        assert (
            fitted.score(X, WORDS, frame) == kc.savings_scorer(fitted, X, WORDS, frame) == savings
        )
    assert fitted.predict(X[:4], every_order(FRAME)).tolist() == expected[:4]


def test_further_decisions_are_the_rows_as_given(fitted):
    frame = pd.concat([FRAME, pd.DataFrame({"good": 0.4, "bad": 0.4}, ["review"])])
    cheapest = (fitted.predict_proba(X) @ frame[["bad", "good"]].T).idxmin(axis=1)
    for order in every_order(frame):
        assert order.index[fitted.predict(X, order)].tolist() == cheapest.tolist()


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.rename(columns={"bad": "default"}),
        FRAME.rename(index={"bad": "default"}),
        FRAME.set_axis(["yes", "no"], axis=1),
        FRAME.set_axis(["bad", "bad"], axis=1),
    ],
)
def test_names_that_do_not_match_are_refused(fitted, frame):
    for call in (kc.baselines.CostSensitiveTree().fit, fitted.score):
        with pytest.raises(ValueError, match=r"`costs` must be the classes.*Received"):
            call(X, WORDS, frame)


def test_the_tree_follows_names_and_pos_label():
    tree = kc.baselines.CostSensitiveTree
    expected = np.where(tree().fit(X, LABELS, MATRIX).predict(X), "bad", "good").tolist()
    for frame in every_order(FRAME):
        assert tree().fit(X, WORDS, frame).predict(X).tolist() == expected
    for costs in (MATRIX, pd.DataFrame(MATRIX[::-1], index=["bad", "good"])):
        assert tree(pos_label="bad").fit(X, WORDS, costs).predict(X).tolist() == expected


def test_functions_of_class_indices_follow_the_names():
    p, targets = np.array([0.05, 0.2]), kc.pack([0, 1], MATRIX)
    for frame in every_order(pd.DataFrame(MATRIX)):
        assert kc.decide(p, frame).tolist() == [0, 1]
        assert kc.costs.threshold(frame) == 0.1
        np.testing.assert_array_equal(kc.pack([0, 1], frame), targets)
        np.testing.assert_array_equal(kc.BD(frame).costs, MATRIX)
    for frame in every_order(FRAME):
        named = pd.DataFrame({"bad": p, "good": 1 - p})
        assert frame.columns[kc.decide(named, frame)].tolist() == ["good", "bad"]
        assert kc.evaluate(["bad", "good"], ["good", "good"], frame).total_cost == 9
    np.testing.assert_array_equal(kc.pack(["good", "bad"], FRAME), targets)
    with pytest.warns(UserWarning, match="order of its columns"):
        assert kc.decide(np.c_[1 - p, p], FRAME).tolist() == [0, 1]
    assert kc.decide(p, pd.DataFrame(MATRIX, index=[1, 2])).tolist() == [0, 1]


def test_one_column_of_probabilities_goes_by_its_name_or_gets_a_warning():
    p = pd.Series([0.05, 0.2], name="bad")
    for frame in every_order(FRAME):
        for named in (p, p.to_frame(), (1 - p).rename("probability_good")):
            assert frame.columns[kc.decide(named, frame)].tolist() == ["good", "bad"]
        with pytest.warns(UserWarning, match=f"taken as that of '{frame.columns[1]}'"):
            kc.decide(p.to_numpy(), frame)


def test_the_columns_of_a_costcla_table_go_by_name():
    table = pd.DataFrame({"cost_tp": [4], "cost_fp": [3], "cost_fn": [2], "cost_tn": [1]})
    assert kc.costs.from_costcla(table).tolist() == [[[1, 2], [3, 4]]]
    spelled = table.set_axis(["true_positive", "costFP", "False negatives", "TN"], axis=1)
    assert kc.costs.from_costcla(spelled).tolist() == [[[1, 2], [3, 4]]]
    with pytest.raises(ValueError, match="must have the columns"):
        kc.costs.from_costcla(table.rename(columns={"cost_tn": "other"}))


def test_pos_label_prices_that_class_as_the_positive_one(with_pos_label, tmp_path):
    numbered = kc.CostSensitiveClassifier("CE", 0, epochs=20).fit(X, LABELS, COSTS)
    expected = np.where(numbered.predict(X, COSTS), "bad", "good").tolist()
    with_pos_label.save(tmp_path / "model")
    for model in (with_pos_label, kc.CostSensitiveClassifier.load(tmp_path / "model")):
        assert model.predict(X, COSTS).tolist() == expected
        assert model.classes_.tolist() == ["bad", "good"] and model.pos_label == "bad"
        assert get_scorer("roc_auc")(model, X, WORDS) > 0.8
        pipeline = make_pipeline(StandardScaler(with_mean=False, with_std=False).fit(X), model)
        assert kc.savings_scorer(pipeline, X, WORDS, COSTS) == numbered.score(X, LABELS, COSTS)
    with pytest.raises(ValueError, match="`pos_label`"):
        kc.CostSensitiveClassifier(pos_label="worse").fit(X, WORDS, COSTS)


def test_without_pos_label_a_warning_says_which_class_was_taken(fitted):
    calls = [
        lambda: kc.CostSensitiveClassifier("CE", 0, epochs=1).fit(X, WORDS, COSTS),
        lambda: kc.baselines.CostSensitiveTree().fit(X, WORDS, COSTS),
        lambda: fitted.predict(X, COSTS),
        lambda: kc.savings_scorer(LogisticRegression().fit(X, WORDS), X, WORDS, COSTS),
    ]
    for call in calls:
        with pytest.warns(UserWarning, match="'good' was taken as the positive class"):
            call()


def test_forgotten_costs_get_a_warning(with_pos_label):
    with pytest.warns(UserWarning, match="likeliest class, not the cheapest"):
        with_pos_label.predict(X)
    with pytest.warns(UserWarning, match="accuracy, not savings"):
        with_pos_label.score(X, WORDS)


def test_a_loaded_model_names_its_decisions_whatever_the_costs():
    model = kc.CostSensitiveClassifier.load(STORED / "folder_v1")
    rows = pd.read_csv(STORED / "folder_v1_decisions.csv")
    matrix = pd.DataFrame([[0, 1], [0.15, 0.15], [0.3, 0]], ["approve", "review", "decline"])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Cells with|Missing cells")
        for costs in (matrix.to_numpy(), *every_order(matrix.set_axis(["0", "1"], axis=1))):
            assert model.predict(rows, costs).tolist() == rows["decision"].tolist()
