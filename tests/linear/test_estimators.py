import tracemalloc
import warnings

import keras
import numpy as np
import pandas as pd
import pytest
import sklearn
import statsmodels.api as sm
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_validate

import keras_costsens as kc
from keras_costsens.linear import BinaryRegression, GEVCanonicalRegression, correct_prior
from tests.helpers import seeds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TRUTH = np.array([-0.8, 0.5, -0.3, 0.2])


def sample(rows=1500, xi=0.2, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, (random.random(rows) < stats.genextreme.cdf(TRUTH[0] + X @ TRUTH[1:], -xi)) * 1


def parameters(model):
    return np.r_[model.intercept_, model.coef_[0]]


X, Y = sample()
RAW = X * [1, 50, 0.01] + [0, 1000, 1]


@pytest.mark.parametrize("name", ["Logit", "Probit", "CLogLog"])
def test_fits_and_standard_errors_agree_with_statsmodels(name):
    family = sm.families.Binomial(getattr(sm.families.links, name)())
    peer = sm.GLM(Y, sm.add_constant(RAW), family).fit(method="newton", tol=1e-12, cov_type="HC0")
    table = BinaryRegression(name.lower(), alpha=0).fit(RAW, Y).confidence_intervals()
    np.testing.assert_allclose(table["estimate"], peer.params, rtol=1e-7)
    np.testing.assert_allclose(table["std_error"], peer.bse, rtol=1e-5)
    np.testing.assert_allclose(table[["lower", "upper"]], peer.conf_int(), rtol=1e-4)


def test_alpha_and_weights_mean_what_they_do_in_scikit_learn():
    weights = np.arange(len(Y)) % 4
    peer = LogisticRegression(C=1 / 7, solver="newton-cholesky", tol=1e-12).fit(RAW, Y, weights)
    ours = BinaryRegression(alpha=7).fit(RAW, Y, weights)
    np.testing.assert_allclose(parameters(ours), parameters(peer), rtol=1e-6)


@given(seeds, st.floats(-1, 1.5), st.sampled_from([0, 0.1, 30]))
def test_the_canonical_fit_solves_its_equations(seed, xi, alpha):
    X, y = sample(300, seed=seed)
    model = GEVCanonicalRegression(xi, alpha).fit(X, y)
    with np.errstate(all="ignore"):
        residuals = stats.genextreme.cdf(X @ model.coef_[0] + model.intercept_, -xi) - y
    assert model.converged_
    equations = np.r_[residuals.sum(), residuals @ X + alpha * model.coef_[0]]
    np.testing.assert_allclose(equations, 0, atol=1e-5)


@pytest.mark.parametrize("xi", [-0.3, 0.3])
def test_gev_log_maximises_the_likelihood(xi):
    def loss(beta):
        p = stats.genextreme.cdf(beta[0] + X @ beta[1:], -xi)
        return -np.log(np.maximum(np.where(Y, p, 1 - p), 1e-300)).sum()

    options = {"xatol": 1e-7, "fatol": 1e-10, "maxiter": 2000}
    peer = optimize.minimize(loss, TRUTH / 2, method="Nelder-Mead", options=options)
    ours = BinaryRegression("gev", alpha=0, xi=xi).fit(X, Y)
    np.testing.assert_allclose(parameters(ours), peer.x, atol=1e-5)


def test_balancing_is_corrected():
    peer = LogisticRegression(C=1, class_weight="balanced", solver="newton-cholesky", tol=1e-12)
    expected = correct_prior(peer.fit(X, Y).predict_proba(X), 0.5, Y.mean())
    weighted = BinaryRegression(alpha=1, balance="weight").fit(X, Y)
    np.testing.assert_allclose(weighted.predict_proba(X), expected, atol=1e-8)
    flat = BinaryRegression(alpha=1e12, balance="undersample").fit(X, Y)
    np.testing.assert_allclose(flat.predict_proba(X)[:, 1], Y.mean(), rtol=1e-6)


def test_prior_correction_is_bayes_rule():
    likelihoods = np.random.default_rng(0).random((5, 3))
    before, after = np.array([0.3, 0.3, 0.4]), np.array([0.9, 0.09, 0.01])
    old, new = (likelihoods * prior / (likelihoods @ prior)[:, None] for prior in (before, after))
    np.testing.assert_allclose(correct_prior(old, before, after), new)
    assert correct_prior([[0.0], [1.0]], 0.5, 0.01).tolist() == [[0], [1]]
    with pytest.raises(ValueError, match="`true_prior`"):
        correct_prior([0.5], 0.5, 0)


@pytest.mark.parametrize("xi", [-0.4, 0.8])
def test_the_search_finds_the_shape_in_any_units(xi):
    X, y = sample(60_000, xi)
    model = GEVCanonicalRegression(cv=2).fit(X * [1e-9, 1, 1e9], y)
    assert model.xi_ == pytest.approx(xi, abs=0.25)
    np.testing.assert_allclose(model.coef_[0] * [1e-9, 1, 1e9], TRUTH[1:], atol=0.05)


def test_intervals_cover_the_truth():
    fits = (GEVCanonicalRegression(0.2, 0).fit(*sample(seed=seed)) for seed in range(300))
    tables = (fit.confidence_intervals() for fit in fits)
    assert 0.92 < np.mean([(t["lower"] < TRUTH) & (t["upper"] > TRUTH) for t in tables]) < 0.98


def test_frames_sparse_matrices_and_string_labels():
    expected = GEVCanonicalRegression().fit(X * (X > 0), Y).predict_proba(X)
    frame, labels = pd.DataFrame(X, columns=list("abc")), pd.Series(Y).map({0: "no", 1: "yes"})
    named = GEVCanonicalRegression().fit(frame.clip(lower=0), labels)
    np.testing.assert_allclose(named.predict_proba(frame), expected, atol=1e-7)
    assert set(named.predict(frame)) == {"no", "yes"}
    assert list(named.confidence_intervals().index) == ["intercept", "a", "b", "c"]
    thin = GEVCanonicalRegression().fit(sparse.csc_matrix(X * (X > 0)), Y)
    np.testing.assert_allclose(thin.predict_proba(sparse.coo_array(X)), expected, atol=1e-7)


def test_a_memory_mapped_array_is_never_copied(tmp_path):
    peaks = []
    for rows in (400_000, 1_600_000):
        X, y = sample(rows)
        np.save(tmp_path / f"{rows}.npy", X.astype("float32"))
        mapped = np.load(tmp_path / f"{rows}.npy", mmap_mode="r")
        tracemalloc.start()
        model = GEVCanonicalRegression(0.2, 0).fit(mapped, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        np.testing.assert_allclose(parameters(model), TRUTH, atol=0.01)
    assert peaks[1] < 1.1 * peaks[0]


def test_the_keras_model_saves_decides_and_exports(tmp_path):
    fitted, costs = GEVCanonicalRegression(0.3, 1).fit(RAW, Y), np.float32([[0, 5], [1, 0]])
    fitted.to_keras().save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(model(RAW), fitted.predict_proba(RAW)[:, 1:], atol=1e-5)
    scorer = keras.Model(model.input, model.get_layer("score").output)
    scorer.compile(loss=kc.GEVCanonical(0.3))
    for name, exported in (("probabilities", model), ("scores", scorer)):
        kc.export(exported, tmp_path / name)
        served = tf.saved_model.load(tmp_path / name)
        decisions = served.decide(RAW.astype("float32"), np.tile(costs, (len(Y), 1, 1)))["decision"]
        np.testing.assert_array_equal(decisions, kc.decide(fitted.predict_proba(RAW), costs))


METHODS = [
    *(GEVCanonicalRegression(xi, 0) for xi in (-1, 0, 1.5)),
    *(BinaryRegression(link, 0) for link in ("logit", "probit", "cloglog")),
    *(BinaryRegression("gev", 0, xi=xi) for xi in (-0.3, 0.5)),
]


@pytest.mark.parametrize("model", METHODS, ids=repr)
@pytest.mark.parametrize("case", ["separable", "pure group", "wide"])
def test_without_a_finite_solution_there_is_a_warning(model, case):
    features, labels = {
        "separable": (X, X[:, 0] > 1),
        "pure group": (np.c_[X, (Y == 0) & (X[:, 2] > 1)], Y),
        "wide": (np.random.default_rng(0).normal(size=(20, 60)), np.arange(20) < 4),
    }[case]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(features, labels)
    if case == "pure group" and model.converged_:
        # A positive xi reaches probability 0 at a finite score, so there a solution exists.
        assert model.xi_ > 0 and model.predict_proba(features)[features[:, 3] > 0, 1].max() < 1e-6
    else:
        assert [warning.category for warning in caught] == [ConvergenceWarning]
    assert np.isfinite(parameters(model)).all()
    assert np.isfinite(model.predict_proba(np.r_[features, features * 1e200])).all()


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", METHODS, ids=repr)
def test_constant_repeated_and_rescaled_columns_change_nothing(model):
    expected = model.fit(X, Y).predict_proba(X)
    awkward = np.c_[X * [1e-12, 1, 1e12], X[:, 1], np.full(len(Y), 0.1)]
    np.testing.assert_allclose(model.fit(awkward, Y).predict_proba(awkward), expected, atol=1e-6)
    undetermined = np.isinf(model.confidence_intervals()["std_error"]).tolist()
    assert undetermined == [False, False, True, False, True, True]


@pytest.mark.parametrize("model", [*METHODS, GEVCanonicalRegression(cv=2)], ids=repr)
def test_five_positives_in_a_hundred_thousand(model):
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        p = model.fit(X, np.arange(100_000) < 5).predict_proba(X)[:, 1]
    assert p.sum() == pytest.approx(5, rel=0.02)


@pytest.mark.parametrize(
    "options, features, labels, message",
    [
        ({}, X, Y * 0, "one class"),
        ({}, X, np.arange(len(Y)) % 3, "more than two"),
        ({}, np.where(X[7, 2] == X, np.nan, X), Y, "nan in row 7, column 2"),
        ({}, sparse.csr_array(np.where(X[7, 2] == X, np.inf, X)), Y, "inf in row 7, column 2"),
        ({}, X * 1e200, Y, "small enough"),
        ({"alpha": -1}, X, Y, "`alpha`"),
        ({"link": "gev", "xi": "best"}, X, Y, "`xi`"),
        ({"link": "probit", "balance": "weight"}, X, Y, "logit link"),
    ],
)
def test_bad_input_is_named(options, features, labels, message):
    with pytest.raises(ValueError, match=message):
        BinaryRegression(**options).fit(features, labels)


@pytest.mark.parametrize("xi, pure_class", [(-0.1, 1), (-0.3, 1), (-0.9, 1), (0.3, 0), (1.2, 0)])
@pytest.mark.parametrize("loss", ["canonical", "log"])
def test_a_coefficient_that_could_be_any_larger_has_no_finite_interval(xi, pure_class, loss):
    flag = (pure_class == Y) & (np.arange(len(Y)) % 5 == 0)
    model = (
        GEVCanonicalRegression(xi, 0) if loss == "canonical" else BinaryRegression("gev", 0, xi=xi)
    )
    with pytest.warns(ConvergenceWarning):
        table = model.fit(np.c_[X, flag], Y).confidence_intervals()
    assert np.isinf(table["std_error"]["x3"])
    if model.converged_:  # the other coefficients are those of the other rows
        others = clone(model).fit(X[~flag], Y[~flag]).confidence_intervals()
        np.testing.assert_allclose(table[:4], others, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("kind", [GEVCanonicalRegression, BinaryRegression])
def test_folds_keep_groups_whole(kind):
    # Each group repeats one row of noise: only folds that split a group reward a weak penalty.
    random = np.random.default_rng(0)
    groups = np.arange(40).repeat(8)
    X, y = random.normal(size=(40, 30))[groups], random.integers(2, size=40)[groups]
    options = {"xi": 0.0, "alpha": [1e4, 0.1]}
    assert kind(**options).fit(X, y).alpha_ == 0.1
    for cv in (GroupKFold(4), 4):
        assert kind(**options, cv=cv).fit(X, y, groups=groups).alpha_ == 1e4
    with sklearn.config_context(enable_metadata_routing=True):
        model, given = kind(**options, cv=GroupKFold(4)), {"groups": groups}
        results = cross_validate(model, X, y, cv=GroupKFold(2), params=given, error_score="raise")
    assert np.isfinite(results["test_score"]).all()
