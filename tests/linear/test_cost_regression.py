import keras
import numpy as np
import pandas as pd
import pytest
import synthetic
from scipy import optimize, sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import keras_costsens as kc
from keras_costsens.linear import CostSensitiveRegression
from tests.helpers import loans, numpy

X, LABELS, COSTS = loans()
WINE, CULTIVARS = load_wine(return_X_y=True)
WINE_COSTS = np.array([[0, 4, 9], [1, 0, 3], [2, 1, 0], [0.5, 0.5, 0.5]])


@pytest.mark.parametrize("x, y", [(X, LABELS), (WINE, CULTIVARS)], ids=["two", "three"])
def test_without_n_it_is_logistic_regression(x, y):
    x, weights = scale(x.astype(float)), np.ones(len(x))
    ours = CostSensitiveRegression(None, alpha=2).fit(x, y, sample_weight=weights)
    theirs = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(x, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-3)


def test_the_fit_is_a_minimum_of_the_keras_loss():
    x = np.random.default_rng(0).uniform(-4, 4, (2000, 2))
    labels, costs = np.random.default_rng(1).random(2000) < synthetic.truth(x), synthetic.costs(x)
    model = CostSensitiveRegression(4, alpha=0, log_weight=0).fit(x, labels, costs)
    loss, targets = kc.EDBD(4, from_logits=True, dtype="float64"), kc.pack(labels, costs)
    beta = np.r_[model.intercept_, model.coef_[0]]
    slope = optimize.approx_fprime(beta, lambda b: float(loss(targets, x @ b[1:] + b[0])), 1e-6)
    assert np.abs(slope).max() < 1e-4


def test_cross_validation_takes_edbd_only_where_a_line_is_too_simple():
    random = np.random.default_rng(0)
    x = random.uniform(-4, 4, (4000, 2))
    draws, costs = random.random(len(x)), synthetic.costs(x)
    bent = CostSensitiveRegression(alpha=1).fit(x, draws < synthetic.truth(x), costs)
    assert bent.n_ is not None
    assert synthetic.expected_cost(lambda points: bent.predict_proba(points)[:, 1]) < 0.89
    straight = CostSensitiveRegression(alpha=1).fit(x, draws < 1 / (1 + np.exp(x[:, 0])), costs)
    assert straight.n_ is None


def test_units_of_money_and_of_features_and_sparseness_change_nothing():
    model = CostSensitiveRegression(4, alpha=1)
    expected = model.fit(X, LABELS, COSTS).predict_proba(X)
    moved = X.astype(float) * [1e6, 1, 1e-6, 1] + [0, 1e4, 0, 0]
    for x, costs in [(moved, COSTS * 100), (sparse.csr_array(moved), COSTS)]:
        np.testing.assert_allclose(
            model.fit(x, LABELS, costs).predict_proba(x), expected, atol=1e-3
        )


def test_many_classes_with_named_decisions_and_in_keras():
    names = np.array(["red", "amber", "green"])
    frame = pd.DataFrame(WINE_COSTS, ["a", "b", "c", "ask"], names)
    model = CostSensitiveRegression(alpha=10, cv=2).fit(WINE, names[CULTIVARS], frame)
    probabilities = model.predict_proba(WINE)
    risks = np.asarray(probabilities) @ frame[model.classes_].to_numpy().T
    assert model.predict(WINE).tolist() == frame.index[risks.argmin(axis=1)].tolist()
    assert model.coef_.shape == (3, 13) and model.score(WINE, names[CULTIVARS]) > 0.8
    np.testing.assert_allclose(numpy(model.to_keras()(WINE)), probabilities, atol=1e-5)


def test_a_positive_class_that_sorts_first(tmp_path):
    words = np.where(LABELS == 1, "bad", "good")
    with pytest.raises(ValueError, match="pos_label"):
        CostSensitiveRegression(4, 1).fit(X, words, COSTS)
    named = CostSensitiveRegression(4, 1, pos_label="bad").fit(X, words, COSTS)
    plain = CostSensitiveRegression(4, 1).fit(X, LABELS, COSTS)
    np.testing.assert_allclose(named.coef_, -plain.coef_)
    np.testing.assert_allclose(named.predict_proba(X)[:, 0], plain.predict_proba(X)[:, 1])
    assert ((named.predict(X, COSTS) == "bad") == plain.predict(X, COSTS)).all()
    named.to_keras().save(tmp_path / "model.keras")
    positive = numpy(keras.saving.load_model(tmp_path / "model.keras")(X))
    np.testing.assert_allclose(positive, plain.predict_proba(X)[:, 1:], atol=1e-5)


def test_a_class_of_one_row_or_of_none_and_groups():
    labels = np.r_[LABELS[:-1], 2]
    model = CostSensitiveRegression(cv=2).fit(
        X, labels, 1 - np.eye(4), groups=np.arange(len(X)) // 5
    )
    assert model.predict_proba(X)[:, 3].max() < 1e-6


def test_costs_that_give_the_label_away_are_refused_unless_trusted():
    known_later = COSTS.copy()
    known_later[LABELS == 0, 0, 1] = 0
    model = CostSensitiveRegression(4, 1).fit(X, LABELS, COSTS)
    for method in (model.score, model.fit):
        with pytest.raises(ValueError, match="`costs` give away which rows"):
            method(X, LABELS, known_later)
    assert model.set_params(trust_costs=True).score(X, LABELS, known_later) > 0.5


def test_a_fold_whose_training_rows_weigh_nothing_is_left_out():
    first, second = np.array_split(np.arange(len(X)), 2)
    weights = np.isin(np.arange(len(X)), first)
    model = CostSensitiveRegression(cv=[(first, second), (second, first)])
    expected = CostSensitiveRegression(None, 1).fit(X[first], LABELS[first], COSTS[first])
    np.testing.assert_allclose(model.fit(X, LABELS, COSTS, weights).coef_, expected.coef_, 1e-3)


def test_bad_input_is_named():
    for options in ({"n": 1}, {"n": "best"}, {"alpha": -1}, {"cv": 1}, {"log_weight": -1}):
        with pytest.raises(ValueError, match=f"`{next(iter(options))}`"):
            CostSensitiveRegression(**options).fit(X, LABELS, COSTS)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = CostSensitiveRegression(4, 1, max_iter=1).fit(X, LABELS, COSTS)
    with pytest.raises(ValueError, match="`predict` needs `costs`"):
        model.predict(X)
    with pytest.raises(ValueError, match="`costs`"):
        model.predict(X, COSTS[:5])
