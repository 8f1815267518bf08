import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_costsens as kc
from tests.helpers import compiled, gradient, numpy, problem, reference_values, seeds

pytestmark = pytest.mark.any_backend

sharpness = st.sampled_from([1.1, 2, 2.15, 8, 50])
shapes = st.sampled_from([(2, 2), (2, 3), (4, 4)])
PRECISIONS = [("float32", 1e-4), pytest.param("float64", 1e-9, marks=pytest.mark.tensorflow)]


def edbd(labels, costs, p, n, **options):
    return numpy(kc.EDBD(n, reduction=None, **options)(kc.pack(labels, costs), p))


@pytest.mark.parametrize("dtype, tolerance", PRECISIONS)
def test_reference_values(dtype, tolerance):
    for case in reference_values("edbd"):
        p = np.array([case["probabilities"]])
        value = edbd([case["label"]], case["costs"], p, case["n"], dtype=dtype)
        assert value.dtype == dtype
        assert abs(value[0] - case["loss"]) <= tolerance * np.abs(case["costs"]).max(), case


@pytest.mark.parametrize("dtype, tolerance", PRECISIONS)
@given(seeds, shapes, sharpness)
def test_formula_in_arbitrary_precision(dtype, tolerance, seed, shape, n):
    labels, costs, p = problem(seed, 1, *shape)
    gains = mpmath.matrix(costs[0].max(axis=0) - costs[0])
    z_y, z_p = gains[:, int(labels[0])], gains * mpmath.matrix(p[0])
    norm_y, norm_p = (mpmath.fsum(v**n for v in z) ** (1 / mpmath.mpf(n)) for z in (z_y, z_p))
    exact = norm_y - mpmath.fsum((a / norm_p) ** (n - 1) * b for a, b in zip(z_p, z_y, strict=True))
    assert edbd(labels, costs, p, n, dtype=dtype)[0] == pytest.approx(float(exact), abs=tolerance)


@given(seeds, shapes, sharpness)
def test_never_negative(seed, shape, n):
    labels, costs, p = problem(seed, 30, *shape)
    assert edbd(labels, costs, p, n).min() >= 0
    assert edbd(labels, costs, np.eye(shape[0])[labels], n).max() < 1e-6 * np.abs(costs).max()


@given(seeds, shapes, sharpness, st.sampled_from([0, 0.3]))
def test_the_truth_minimises_the_expectation(seed, shape, n, log_weight):
    _, costs, p = problem(seed, 30, *shape)
    each_class = [
        edbd(np.full(30, label), costs[0], p, n, log_weight=log_weight) for label in range(shape[0])
    ]
    expectation = p[0] @ np.array(each_class)
    assert expectation[0] <= expectation.min() + 1e-5


@given(seeds, shapes)
def test_theorem_2_large_n_gives_the_regret_of_the_bayes_decision(seed, shape):
    labels, costs, p = problem(seed, 30, *shape)
    risks = np.sort(kc.expected_cost(p, costs), axis=1)
    clear = risks[:, 1] - risks[:, 0] > 0.02
    outcomes = costs[np.arange(30), :, labels]
    regret = outcomes[np.arange(30), kc.decide(p, costs)] - outcomes.min(axis=1)
    np.testing.assert_allclose(edbd(labels, costs, p, 1e4)[clear], regret[clear], atol=1e-3)


@given(seeds, shapes, sharpness, st.sampled_from([1e-6, 0.5, 1e9]))
def test_column_offsets_change_nothing_and_scale_scales(seed, shape, n, factor):
    labels, costs, p = problem(seed, 30, *shape)
    base = edbd(labels, costs, p, n)
    np.testing.assert_allclose(edbd(labels, costs + np.arange(shape[0]), p, n), base, atol=1e-3)
    np.testing.assert_allclose(edbd(labels, costs * factor, p, n) / factor, base, atol=1e-3)


@given(seeds, shapes, sharpness)
def test_weighted_bd_is_edbd_on_scaled_costs(seed, shape, n):
    labels, costs, p = problem(seed, 30, *shape)
    weights = np.random.default_rng(seed).uniform(0, 3, 30)
    weighted = numpy(kc.BD(costs[0], n, reduction=None)(labels, p, sample_weight=weights))
    expected = edbd(labels, weights[:, None, None] * costs[0], p, n)
    np.testing.assert_allclose(weighted, expected, atol=1e-3)


def test_log_weight_comes_after_the_scale():
    labels, costs, p = problem()
    expected = edbd(labels, costs, p, 3) / 4 - 0.1 * np.log(p[np.arange(12), labels])
    actual = edbd(labels, costs, p, 3, cost_scale=4, log_weight=0.1)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("n", [1.001, 1.5, 2, 1e4])
@pytest.mark.parametrize("scale", [0, 1e-6, 1e9])
def test_finite_at_the_edges(n, scale):
    matrices = [[[0, 1], [1, 0]], [[0, 1], [0, 0]], [[0, -2], [1, -30]], [[0, 1e-15], [1, 0]]]
    cases = [(y, c, p) for y in (0, 1) for c in matrices for p in (0, 1e-37, 1e-19, 0.5, 1)]
    labels, costs, p = map(np.array, zip(*cases, strict=True))
    targets, p = kc.pack(labels, costs * scale), np.c_[1 - p, p].astype("float32")
    loss = kc.EDBD(n, log_weight=0.1, reduction=None)
    assert np.isfinite(numpy(loss(targets, p))).all()
    assert np.isfinite(gradient(lambda value: loss(targets, value), p)).all()


@pytest.mark.tensorflow
@given(seeds, shapes, sharpness)
def test_gradient_against_differences(seed, shape, n):
    labels, costs, logits = problem(seed, 5, *shape)
    targets, step = kc.pack(labels, costs), np.eye(shape[0])[0] * 1e-6
    loss = kc.EDBD(n, from_logits=True, reduction=None, dtype="float64")
    slope = numpy(loss(targets, logits + step) - loss(targets, logits - step)) / 2e-6
    np.testing.assert_allclose(gradient(lambda v: loss(targets, v), logits)[:, 0], slope, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_xla_with_costs_that_are_scaled_in_the_graph(classes):
    labels, costs, p = problem(0, 500, classes)
    targets, loss = kc.pack(labels, costs), kc.EDBD(cost_scale=0.7, reduction=None)
    factors = np.array([1] + [0.3] * classes, "float32")[:, None]
    values = compiled(lambda y, p: loss(y * factors, p))(targets.astype("float32"), p)
    np.testing.assert_allclose(numpy(values), edbd(labels, costs, p, 2.15) * 3 / 7, atol=1e-4)


def test_a_diverged_model_has_no_finite_loss():
    assert np.isnan(edbd([0], [[0, 1], [1, 0]], np.full((1, 2), np.nan), 2)).all()


@pytest.mark.parametrize(
    "options",
    [{"n": 1}, {"n": np.nan}, {"n": np.inf}, {"n": "2"}, {"cost_scale": 0}, {"log_weight": -1}],
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}` must be a finite number"):
        kc.EDBD(**options)
