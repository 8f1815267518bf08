"""What a reader takes from a report: its verdict, its signs, its digits and its words."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics

import keras_costsens as kc
from keras_costsens.reports import number_text
from tests.reports.test_report import COSTS, forecasts

LABELS, RISK = forecasts(3000)
BEST = kc.decide(RISK, COSTS)


def figures(text):
    return [float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,]*\.?\d*", text)]


@pytest.mark.parametrize(
    "scores, policy, opening, sign",
    [
        (RISK, None, "These decisions are better than always taking decision 1.", 1),
        ((1 - RISK) / 5, None, "These decisions are worse than always taking decision 1.", -1),
        (RISK, RISK > 0.5, "These decisions are better than today's policy.", 1),
        (RISK / 2, BEST, "These decisions are worse than today's policy.", -1),
        (RISK, RISK > 0.17, "Too close to tell whether these decisions beat today's policy.", 0),
    ],
)
def test_the_verdict_is_against_the_rival_that_matters(scores, policy, opening, sign):
    report = kc.report(LABELS, scores, COSTS, policy=policy)
    assert str(report).startswith(opening) and report.summary.count("interval") == 1
    saved, _, low, high = figures(report.summary.partition("the saving is")[2])[:4]
    true = report.policy or report
    assert (np.sign(low) + np.sign(high)) / 2 == sign
    assert [saved, low, high] == pytest.approx(
        [true.saved, *true.saved_interval], abs=(high - low) / 20
    )
    first_screen = report.to_html().partition("<body>")[2].partition("<h2>")[0]
    assert first_screen.count("the saving is") == 1


def test_a_rival_that_breaks_a_limit_is_said_to():
    summaries = [
        kc.report(LABELS, RISK, COSTS, policy=edge < RISK, limits=kc.Limit(1, "20%")).summary
        for edge in (0.2, 0.6)
    ]
    assert ["(which breaks a limit)" in each for each in summaries] == [True, False]


@given(st.floats(-1e9, 1e9), st.floats(1e-4, 1e8))
def test_an_amount_keeps_its_sign_and_is_within_a_twentieth_of_its_interval(value, width):
    text = number_text.money(value, interval=(0, width))
    (shown,) = figures(text)
    assert np.sign(shown) == np.sign(value) or abs(value) < 1e-9 * width
    assert abs(shown - value) <= width / 20 * (1 + 1e-6)


def test_the_digits_of_an_amount():
    spelled = [number_text.money(x, "$", (9927, 55_305)) for x in (34_506, -1_499, 312.5, 0)]
    assert spelled == ["$35,000", "-$1,000", "$300", "$0"]
    assert [number_text.percent(0.3104, ends) for ends in [(0.1, 0.5), (0.3, 0.32)]] == [
        "31%",
        "31.0%",
    ]


@pytest.mark.parametrize("classes", [2, 4])
def test_recall_precision_and_auc_are_scikit_learns(classes):
    random = np.random.default_rng(0)
    p = random.multinomial(16, random.dirichlet(np.ones(classes), 600)) / 16  # with ties
    labels, weights = random.multinomial(1, p).argmax(axis=1), random.integers(3, size=600)
    costs = kc.costs.with_review(1 - np.eye(classes), 0.4)
    report, decisions = kc.report(labels, p, costs, sample_weight=weights), kc.decide(p, costs)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        labels, decisions, labels=range(classes), sample_weight=weights
    )
    aucs = metrics.roc_auc_score(np.eye(classes)[labels], p, average=None, sample_weight=weights)
    found = pd.DataFrame(report.to_dict()["by_class"])
    np.testing.assert_allclose(found[["recall", "precision", "auc"]].T, [recall, precision, aucs])
    assert report.auc == pytest.approx(aucs.mean()) and "Precision" in report.to_html()


def test_the_right_decision_for_a_class_is_found_in_any_order():
    costs = pd.DataFrame({0: [1, 0], 1: [0, 5]}, ["decline", "approve"])
    assert kc.report(LABELS, RISK, costs).by_class == kc.report(LABELS, RISK, COSTS).by_class


def test_missed_means_what_it_does_in_a_guarantee():
    costs = kc.costs.with_review(COSTS, 0.5)
    decisions = kc.decide(RISK, costs)
    report = kc.report(LABELS, RISK, costs, decisions=decisions, limits=kc.MissLimit(1, "50%"))
    assert report.by_class[1].missed == pytest.approx(report.guarantees[0].rate)
    assert report.by_class[1].missed < 1 - report.by_class[1].recall - 0.1
    assert "were not checked" in report.to_html()


def test_base_rates_alone_give_several_labels_no_auc():
    rates = np.tile([0.02, 0.2, 0.9], (1000, 1))
    labels = np.random.default_rng(0).random(rates.shape) < rates
    assert kc.report(labels, rates, COSTS, multi_label=True).auc == pytest.approx(0.5)


def test_a_fixed_price_that_ties_with_the_baseline_hides_no_loss():
    random = np.random.default_rng(2)
    risk = random.beta(0.6, 1.4, 50_000)
    labels, costs = random.random(50_000) < risk, [[0, 1], [1, 0], [0.3, 0.3]]
    decisions = np.where(np.arange(50_000) < 20_000, 1, kc.decide(risk, costs))
    report = kc.report(labels, risk, costs, decisions=decisions)
    assert "worse than" in report.summary and np.ptp(report.saved_interval) < 1000


def test_badly_calibrated_needs_a_clear_cost_and_says_what_to_do():
    assert "use `kc.calibrate`" in kc.report(LABELS, RISK / 4, COSTS).warnings[0]
    # Sharper about the threshold, so that no decision changes.
    edge = special.logit(1 / 6)
    harmless = kc.report(LABELS, special.expit(edge + 3 * (special.logit(RISK) - edge)), COSTS)
    assert harmless.miscalibration and "badly" not in str(harmless) + harmless.to_html()


TABLE = pd.DataFrame(
    {"score": RISK, "fraud": LABELS, "region": np.array(["north", "south"])[np.arange(3000) % 2]}
)
PROBLEM = kc.Problem("fraud", positive=1, cost_fn="loss", cost_fp=1, probability="score")


def test_printing_shows_what_by_and_vary_asked_for():
    problem = PROBLEM.replace(numbers={"loss": 5}, by="region")
    report = kc.evaluate_scores(TABLE, problem, vary={"loss": (1, 9)})
    (assumption,) = report.assumptions
    low, high = assumption.about_as_good
    for case in assumption.scenarios:
        costs = [[0, case.value], [1, 0]]
        knowing = kc.report(LABELS, RISK, costs, policy=BEST)
        assert case.saved_interval == pytest.approx(knowing.saved_interval)
        assert case.regret_interval == pytest.approx(knowing.policy.saved_interval, nan_ok=True)
        assert case.regret <= case.saved / 20 or not low <= case.value <= high
    assert 1 < low <= 5 <= high < 9 and low < high
    for text in (str(report), report.to_html()):
        assert all(word in text for word in ("north", "Missed 1", "Saved by knowing it"))
        assert f"about as good for any loss from {low:g} to {high:g}" in text


def test_nearly_perfect_is_not_repeated_after_trust():
    table, problem = TABLE.assign(score=LABELS), PROBLEM.replace(numbers={"loss": 5})
    assert "`trust=['score']`" in kc.evaluate_scores(table, problem).warnings[0]
    assert not kc.evaluate_scores(table, problem.replace(trust="score")).warnings
    table = table.assign(score=LABELS + RISK / 10)
    problem = problem.replace(probability=(), trust="score")
    assert not kc.fit(table, problem, members="trees", refit=False, progress=False).report.warnings
