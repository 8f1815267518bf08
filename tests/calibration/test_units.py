"""Margins in any unit, around any centre and in either direction."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn.linear_model import LogisticRegression

import keras_costsens as kc
from tests.calibration.test_calibrator import LABELS, LOGS, truth
from tests.helpers import seeds

RANDOM = np.random.default_rng(0)
MARGINS = RANDOM.normal(-1, 2, 2000)
HITS = RANDOM.logistic(size=2000) < MARGINS
PLATT = LogisticRegression(C=1e6).fit(MARGINS[:, None], HITS).predict_proba(MARGINS[:, None])[:, 1]


def calibrated(scores, labels, from_logits=True):
    return kc.Calibrator(from_logits=from_logits).fit(scores, labels).predict_proba(scores)


@pytest.mark.parametrize(
    "unit, centre", [(1e-9, 0), (1e-3, 0), (20, 0), (1e4, 0), (1e9, 0), (40, 650), (1, 1000)]
)
def test_margins_get_platt_scaling_whatever_their_unit(unit, centre):
    np.testing.assert_allclose(calibrated(unit * MARGINS + centre, HITS), PLATT, atol=0.005)


@settings(max_examples=10)
@given(seeds, st.integers(2, 5), st.sampled_from([100, 1000]), st.sampled_from([1e-6, 1e3, 1e8]))
def test_two_units_give_the_same_probabilities(seed, classes, rows, unit):
    logs, labels = truth(rows, classes, seed)
    np.testing.assert_allclose(
        calibrated(unit * logs, labels), calibrated(100 * logs, labels), atol=0.01
    )


def test_each_label_has_its_own_unit():
    margins = np.column_stack([MARGINS, 1e5 * MARGINS, 1e-5 * MARGINS])
    found = calibrated(margins, np.column_stack([HITS] * 3))
    np.testing.assert_allclose(found, np.column_stack([PLATT] * 3), atol=0.04)


@pytest.mark.parametrize("mask", [-np.inf, -1e30])
def test_a_masked_class_does_not_set_the_unit(mask):
    is_masked = (LABELS[:, None] != np.arange(4)) & (LOGS < -4)
    found = calibrated(np.where(is_masked, mask, 1e4 * LOGS), LABELS)
    assert np.abs(found - np.exp(LOGS)).mean() < 0.02 and found[is_masked].max() < 1e-9


@pytest.mark.parametrize(
    "scores, labels, from_logits, expected",
    [
        (-MARGINS, HITS, True, PLATT),
        (650 - 40 * MARGINS, HITS, True, PLATT),
        (special.expit(-MARGINS), HITS, False, PLATT),
        (-LOGS, LABELS, True, np.exp(LOGS)),
    ],
)
def test_reversed_scores_are_turned_round(scores, labels, from_logits, expected):
    with pytest.warns(UserWarning, match="turns them round"):
        assert np.abs(calibrated(scores, labels, from_logits) - expected).mean() < 0.01


@pytest.mark.filterwarnings("error")
def test_scores_that_say_nothing_give_the_base_rate():
    noise = np.random.default_rng(1).normal(size=2000)
    for scores in (np.full(2000, 1e4), 1e4 * noise, -1e4 * noise, noise, -noise):
        assert np.abs(calibrated(scores, HITS) - HITS.mean()).mean() < 0.03
