import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_costsens as kc
from tests.helpers import problem, seeds

REVIEW = [[0, 100], [3, 3], [20, 0]]


@given(seeds, st.integers(2, 5), st.integers(0, 2))
def test_decide_minimises_expected_cost(seed, classes, extra):
    _, costs, p = problem(seed, 20, classes, classes + extra)
    expected = np.einsum("ndk,nk->nd", costs, p)
    np.testing.assert_allclose(kc.expected_cost(p, costs), expected, atol=1e-12)
    np.testing.assert_array_equal(kc.decide(p, costs), expected.argmin(axis=1))
    np.testing.assert_array_equal(kc.decide(p, costs[0]), (p @ costs[0].T).argmin(axis=1))


def test_every_form_of_binary_prediction():
    p = np.array([0.01, 0.5, 0.95])
    for given_as in (p, p[:, None], np.c_[1 - p, p]):
        assert kc.decide(given_as, REVIEW).tolist() == [0, 1, 2]
        assert kc.decide(given_as, [REVIEW] * 3).tolist() == [0, 1, 2]


def test_ties_go_to_the_likeliest_class_then_the_highest_index():
    assert kc.decide([[0.2, 0.5, 0.3], [0.4, 0.4, 0.2]], np.zeros((3, 3))).tolist() == [1, 1]
    assert kc.decide([0.1], [[0, 9], [1, 0]]).tolist() == [0]  # a tie, but for rounding
    assert kc.decide([[0.7, 0.1, 0.2]], [[9, 9, 9], [0, 0, 0], [0, 0, 0]]).tolist() == [2]
    assert kc.decide([0.2], np.zeros((3, 2))).tolist() == [2]


def test_a_large_offset_does_not_hide_the_difference():
    assert kc.decide([0.4, 0.6], 1e9 + np.array([[0, 1e-6], [1e-6, 0]])).tolist() == [0, 1]


@pytest.mark.parametrize(
    "probabilities, message",
    [
        ([0.5, np.nan], "`probabilities` must be between 0 and 1.*nan in row 1"),
        ([[2.0, -1.0]], "between 0 and 1"),
        ([[0.5, 0.5], [0.2, 0.2]], "sum to 1.*row 1"),
        ([[0.2, 0.3, 0.5]], "2 classes"),
    ],
)
def test_bad_probabilities_are_named(probabilities, message):
    with pytest.raises(ValueError, match=message):
        kc.decide(probabilities, REVIEW)


def test_lengths_must_agree():
    with pytest.raises(ValueError, match="`costs`"):
        kc.decide([0.1, 0.2, 0.3], [REVIEW] * 2)
