import itertools

import keras
import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import keras_costsens as kc
from tests.helpers import XLA, compiled, gradient, loans, numpy, reference_values, seeds

pytestmark = pytest.mark.any_backend

shapes = st.sampled_from([-2, -1, -0.5, -1e-4, 0, 1e-7, 0.3, 0.99, 1, 1.5, 2])


def values(loss, label, scores):
    return numpy(loss(np.full(len(scores), label), np.asarray(scores)[:, None]))


def wide_scores(seed):
    random = np.random.default_rng(seed)
    scores = random.choice([-1, 1], 60) * 10 ** random.uniform(-2, 4, 60)
    return np.sort(np.r_[scores, -1e4, 0, 1e4]).astype("float32")


@pytest.mark.parametrize("xla", [False, True])
def test_reference_values(xla):
    for xi, cases in itertools.groupby(reference_values("gev_canonical"), lambda case: case["xi"]):
        pairs = itertools.product(list(cases), enumerate(["loss_negative", "loss_positive"]))
        known = [(y, case["score"], case[key]) for case, (y, key) in pairs if case[key] is not None]
        labels, scores, expected = np.array(known, "float32").T
        loss = kc.GEVCanonical(xi, reduction=None)
        actual = (compiled(loss.__call__) if xla else loss)(labels, scores)
        assert numpy(actual) == pytest.approx(expected, rel=1e-4, abs=1e-4), xi


@pytest.mark.tensorflow
@given(shapes, st.floats(-0.45, 0.45) | st.floats(0, 50))
def test_float64_against_the_incomplete_gamma_function(xi, score):
    if 1 + xi * score > 1e-3:
        with mpmath.workdps(40):
            x = mpmath.mpf(xi)
            t = (1 + x * score) ** (-1 / x) if xi else mpmath.exp(-score)
            k = mpmath.euler if xi == 0 else 0 if xi >= 1 else -1 / x - mpmath.gamma(-x)
            negative = mpmath.gammainc(-x, t)
            expected = [float(negative), float(negative - score + k)]
        loss = kc.GEVCanonical(xi, reduction=None, dtype="float64")
        assert numpy(loss([0, 1], [score, score])) == pytest.approx(expected, abs=1e-10)


@given(seeds, shapes, st.integers(0, 1))
def test_the_gradient_is_probability_less_label(seed, xi, label):
    scores, loss = wide_scores(seed), kc.GEVCanonical(xi, reduction="sum")
    slopes = gradient(lambda v: loss(np.full(len(scores), label), v), scores)
    np.testing.assert_allclose(slopes, kc.links.GEV(xi).inverse(scores) - label, atol=1e-5)


@given(seeds, shapes, st.integers(0, 1))
def test_convex_with_that_slope(seed, xi, label):
    """Each tangent lies below the whole loss, which ties the values to the gradient as well."""
    scores = wide_scores(seed).astype(float)
    losses = values(kc.GEVCanonical(xi, reduction=None), label, scores).astype(float)
    slopes = kc.links.GEV(xi).inverse(scores) - label
    tangents = losses[:, None] + slopes[:, None] * (scores - scores[:, None])
    rounding = 1e-5 * (1 + np.abs(losses) + np.abs(losses[:, None]))
    assert (tangents <= losses + rounding).all()
    assert xi >= 1 or losses.min() >= 0


@given(seeds, shapes)
@np.errstate(all="ignore")
def test_gev_log_is_log_loss_and_stays_finite(seed, xi):
    scores, truth = wide_scores(seed), stats.genextreme(-xi)
    loss, wide = kc.GEVLog(xi, reduction=None), scores.astype(float)
    for label, sign, log_tail in ((0, 1, truth.logsf(wide)), (1, -1, truth.logcdf(wide))):
        actual, exact = values(loss, label, scores), log_tail > -600
        slopes = gradient(lambda v, y=label: loss(np.full(len(scores), y), v), scores)
        assert np.isfinite(actual).all() and np.isfinite(slopes).all()
        assert actual[exact] == pytest.approx(-log_tail[exact], rel=1e-3, abs=1e-5)
        expected = sign * np.exp(truth.logpdf(wide) - log_tail)
        assert slopes[exact] == pytest.approx(expected[exact], rel=1e-2, abs=1e-5)
        assert (sign * slopes[~exact] > 0).all()


@pytest.mark.parametrize("kind", [kc.GEVCanonical, kc.GEVLog])
def test_forms_of_label(kind):
    loss, scores = kind(0.2, reduction=None), np.array([[-1.0], [0.5], [2]])
    expected = numpy(loss(np.array([0, 1, 0]), scores))
    for labels in ([-1, 1, -1], [[0], [1], [0]], kc.pack([0, 1, 0], [[0, 5], [1, 0]])):
        np.testing.assert_array_equal(numpy(loss(labels, scores)), expected)
    with pytest.raises(ValueError, match=r"`y_true`.*row 1"):
        loss([0, 2, 1], scores)
    with pytest.raises(ValueError, match="one raw score"):
        loss([0, 1, 1], np.zeros((3, 2)))


def test_a_one_layer_model_reaches_the_newton_solution(tmp_path):
    x, labels, _ = loans()
    newton = kc.linear.GEVCanonicalRegression(xi=0.4, alpha=0).fit(x, labels)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1, kernel_initializer="zeros")])
    optimizer = keras.optimizers.SGD(1.0, momentum=0.8)
    model.compile(optimizer, kc.GEVCanonical(0.4), jit_compile=XLA)
    for _ in range(300):
        model.train_on_batch(x, labels)
    model.save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    assert model.loss.xi == 0.4
    np.testing.assert_allclose(model.get_weights()[0].T, newton.coef_, atol=1e-4)
    np.testing.assert_allclose(model.get_weights()[1], newton.intercept_, atol=1e-4)
