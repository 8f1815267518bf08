import numpy as np
import pytest
from hypothesis import given

import keras_costsens as kc
from tests.helpers import problem, seeds


@given(seeds)
def test_against_a_plain_loop(seed):
    labels, costs, p = problem(seed, 30)
    decisions, stakes = p.argmax(axis=1), p[:, 0]
    result = kc.evaluate(labels, decisions, costs, stakes)
    total = sum(c[d, y] for c, d, y in zip(costs, decisions, labels, strict=True))
    baseline = min(sum(c[d, y] for c, y in zip(costs, labels, strict=True)) for d in range(3))
    assert (result.total_cost, result.baseline_cost) == pytest.approx((total, baseline))
    assert result.savings == pytest.approx(1 - total / baseline)
    assert result.accuracy == np.mean(labels == decisions)
    assert result.top_accuracy == pytest.approx(
        np.mean((labels == decisions)[stakes.argsort()[-3:]])
    )
    assert kc.evaluate(np.eye(3)[labels], decisions, costs, stakes) == result


def test_baselines_of_zero_or_less():
    assert kc.evaluate([0, 1], [0, 1], [[0, 0], [1, -5]]).savings == 0.25
    assert kc.evaluate([0, 1], [1, 0], np.zeros((2, 2))).savings == 0
    assert np.isnan(kc.evaluate([0, 0], [0, 1], [[0, 5], [1, 0]]).savings)


def test_with_extra_decisions_the_cheapest_is_the_right_one():
    assert kc.evaluate([0, 1, 1, 1], [0, 2, 2, 1], [[0, 100], [3, 3], [20, 0]]).accuracy == 0.75


def test_equal_stakes_do_not_favour_any_rows():
    result = kc.evaluate([0] * 20, [0] * 15 + [1] * 5, [[0, 5], [1, 0]])
    assert result.top_accuracy == pytest.approx(0.75)


@pytest.mark.parametrize(
    "labels, decisions, stakes, message",
    [
        ([0, 1], [0, 2], None, "`decisions`.*row 1"),
        ([0, 1], [0.2, 0.9], None, "`decisions`.*row 0"),
        ([0, 1], [0], None, "one for each prediction"),
        ([0, 3], [0, 1], None, "`labels`.*row 1"),
        ([0, 1], [0, 1], [1], "`stakes`"),
        ([], [], None, "at least one"),
    ],
)
def test_bad_input_is_named(labels, decisions, stakes, message):
    with pytest.raises(ValueError, match=message):
        kc.evaluate(labels, decisions, [[0, 5], [1, 0]], stakes)
