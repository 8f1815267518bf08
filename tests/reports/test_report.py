"""`kc.report`: its figures, intervals, calibration and page."""

import html
import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import keras_costsens as kc
from keras_costsens.reports.periods import periods_of
from tests.helpers import problem, seeds

COSTS = np.array([[0, 5], [1, 0]])


def forecasts(rows, seed=0):
    random = np.random.default_rng(seed)
    p = special.expit(random.normal(-1.5, 1.3, rows))
    return (random.random(rows) < p).astype(int), p


def width(interval):
    return interval[1] - interval[0]


@settings(max_examples=15)
@given(seeds, st.integers(2, 4), st.integers(2, 4))
def test_the_parts_add_up_to_totals_computed_by_hand(seed, classes, decisions):
    labels, costs, p = problem(seed, 40, classes, decisions)
    random, rows = np.random.default_rng(seed), np.arange(40)
    policy, times = random.integers(decisions, size=40), rows // 10
    found = kc.report(labels, p, costs, policy=policy, times=times).to_dict()
    choices, outcomes = np.einsum("ndk,nk->nd", costs, p).argmin(axis=1), costs[rows, :, labels]
    total, today = outcomes[rows, choices].sum(), outcomes[rows, policy].sum()
    assert (found["total_cost"], found["policy_cost"]) == pytest.approx((total, today))
    assert found["saved"] == pytest.approx(outcomes.sum(axis=0).min() - total)
    assert found["perfect_cost"] == pytest.approx(outcomes.min(axis=1).sum())
    changes = pd.DataFrame(found["policy"]["changes"])
    assert changes["saved"].sum() == pytest.approx(today - total)
    assert changes["rows"].sum() == np.sum(choices != policy)
    assert sum(period["saved"] for period in found["periods"]) == pytest.approx(found["saved"])
    rates = [rate["share"] for rate in found["decision_rates"]]
    assert rates == pytest.approx(np.bincount(choices, minlength=decisions) / 40)


def test_the_interval_over_a_policy_is_paired():
    labels, p = forecasts(3000)
    policy = (p > 0.2).astype(int)
    found = kc.report(labels, p, COSTS, policy=policy).to_dict()
    gains = COSTS[policy, labels] - COSTS[(p > 1 / 6).astype(int), labels]
    expected = 3000 * np.array(stats.ttest_1samp(gains, 0).confidence_interval())
    np.testing.assert_allclose(
        found["policy"]["saved_interval"], expected, atol=width(expected) / 12
    )
    assert width(expected) < width(found["saved_interval"]) / 1.5


@pytest.mark.parametrize("argument", ["groups", "times"])
def test_copies_of_a_row_add_no_certainty(argument):
    labels, p = forecasts(400)
    keys = np.arange(400) if argument == "groups" else np.arange(400) % 16
    once = kc.report(labels, p, COSTS, groups=keys).to_dict()["savings_interval"]
    copied = labels.repeat(9), p.repeat(9), COSTS
    together = kc.report(*copied, **{argument: keys.repeat(9)}).to_dict()["savings_interval"]
    apart = kc.report(*copied).to_dict()["savings_interval"]
    assert width(together) == pytest.approx(width(once), rel=0.3)
    assert width(apart) < width(once) / 1.5


def test_the_intervals_of_a_few_groups_cover_the_truth_and_the_next_sample():
    def sample(seed):
        random = np.random.default_rng(seed)
        groups, p = np.arange(240) % 8, random.choice([0.02, 0.6], 240)
        labels = (random.random(240) < p * random.uniform(0.4, 1.6, 8)[groups]).astype(int)
        return labels, p, groups

    found = [
        kc.report(*each[:2], COSTS, groups=each[2]).to_dict() for each in map(sample, range(80))
    ]
    truth, next_ones = (
        1 - (0.02 * 5 + 0.4) / (0.98 + 0.4),
        np.roll([r["savings"] for r in found], 1),
    )
    for key, values in (("savings_interval", truth), ("next_savings_interval", next_ones)):
        low, high = np.transpose([each[key] for each in found])
        assert np.mean((low <= values) & (values <= high)) >= 0.9 and np.median(high - low) < 0.5


def test_a_few_early_rows_do_not_count_as_periods():
    labels, p = forecasts(600)
    dated = kc.report(labels, p, COSTS, times=[1, 2, 3] + [4] * 597).to_dict()
    assert dated["saved_interval"] == kc.report(labels, p, COSTS).to_dict()["saved_interval"]
    assert kc.report(labels[:80], labels[:80], COSTS).to_dict()["next_savings_interval"][1] <= 1


def test_limits_or_decisions_that_were_made_already():
    labels, p = forecasts(500)
    plan = kc.allocate(p, COSTS, kc.Limit(1, 50))
    limited = kc.report(labels, p, COSTS, limits=[kc.Limit(1, 50)]).to_dict()
    given = kc.report(labels, p, COSTS, decisions=plan.decisions).to_dict()
    assert limited["total_cost"] == given["total_cost"] == COSTS[plan.decisions, labels].sum()
    assert limited["limits"][0]["price"] == plan.prices[0] > 0


def test_a_weight_repeats_a_row():
    labels, p = forecasts(200)
    weights = np.arange(200) % 3 + 1
    weighted = kc.report(labels, p, COSTS, sample_weight=weights).to_dict()
    repeated = kc.report(labels.repeat(weights), p.repeat(weights), COSTS).to_dict()
    for key in ("total_cost", "baseline_cost", "savings", "accuracy", "brier"):
        assert weighted[key] == pytest.approx(repeated[key])


def test_bad_calibration_is_named_with_its_cost():
    labels, p = forecasts(10_000)
    timid = special.expit(special.logit(p) - 1.5)
    good, bad = (kc.report(labels, scores, COSTS) for scores in (p, timid))
    assert not good.warnings and good.to_dict()["miscalibration"] is None
    found, cost = bad.to_dict()["miscalibration"], bad.to_dict()["total_cost"]
    assert found["cost"] == pytest.approx(cost - good.to_dict()["total_cost"], rel=0.1)
    assert found["cost_interval"][0] > 0 and "badly calibrated" in bad.warnings[0]


def test_true_probabilities_are_seldom_called_badly_calibrated():
    random, alarms = np.random.default_rng(0), 0
    for rows, classes in itertools.product([60, 200, 600], range(2, 11)):
        p = random.dirichlet(np.ones(classes), rows)
        labels = random.multinomial(1, p).argmax(axis=1)
        alarms += kc.report(labels, p, 1 - np.eye(classes)).miscalibration is not None
    assert alarms <= 1


def test_equal_scores_share_a_bin():
    labels = np.repeat([0, 1], [300, 100])
    (only,) = kc.report(labels, np.full(400, 0.25), COSTS).to_dict()["calibration"]
    assert only == {"rows": 400, "forecast": 0.25, "observed": 0.25}


def test_names_are_matched_and_stay_text():
    labels, p = forecasts(300)
    bad, stop = "<script>x</script>", '"><img src=x>'
    costs = pd.DataFrame(COSTS, ["go", stop], ["good", bad])
    scores = pd.DataFrame({bad: p, "good": 1 - p})
    named = kc.report(np.array(["good", bad])[labels], scores, costs, policy=[stop] * 300)
    assert named.to_dict()["total_cost"] == kc.report(labels, p, COSTS).to_dict()["total_cost"]
    assert named.to_dict()["policy_cost"] == np.sum(labels == 0)
    page = named.to_html()
    assert "&lt;script&gt;x" in page and not re.search(r"<script|<img|<link|href=|url\(", page)
    assert html.unescape(re.search('srcdoc="([^"]*)"', named._repr_html_())[1]) == page
    order = ["today", "The decisions", "Other ways", "Each class", "Calibration", "Method"]
    assert sorted(order, key=page.partition("<body>")[2].index) == order


def test_scores_that_are_too_bad_or_too_good_get_a_warning():
    labels, p = forecasts(3000)
    assert "backwards" in kc.report(labels, 1 - p, COSTS).warnings[1]
    assert "nearly perfect" in kc.report(labels, labels, COSTS).warnings[0]


@pytest.mark.parametrize(
    "days, first, count",
    [
        (0.5, "2024-01-01 00:00", 13),
        (9, "2024-01-01", 10),
        (60, "from 2024-01-01", 9),
        (400, "2024-01", 14),
        (1000, "2024Q1", 11),
        (4000, "2024", 11),
    ],
)
def test_periods_are_those_of_the_calendar(days, first, count):
    names, places = periods_of(19_723 + np.linspace(0, days, 500), dated=True)
    assert (names[0], len(names)) == (first, count) and (np.diff(places) >= 0).all()


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"labels": [0, 1]}, r"`labels` must have shape \(3,\)"),
        ({"labels": [0, 1, 2]}, "`labels`.*row 2"),
        ({"probabilities": [0.1, np.nan, 0.2]}, "`probabilities`.*row 1"),
        ({"policy": [0, 1, 2]}, "`policy`.*row 2"),
        ({"policy": [0]}, "`policy` must have shape"),
        ({"groups": [1, None, 2]}, "`groups`.*row 1"),
        ({"times": [1, 2, np.nan]}, "`times`.*row 2"),
        ({"sample_weight": [1, -1, 1]}, "`sample_weight`"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    good = {"labels": [0, 1, 0], "probabilities": [0.1, 0.5, 0.2], "costs": COSTS}
    with pytest.raises(ValueError, match=message):
        kc.report(**{**good, **changes})


def stakes(rows=3000):
    """Labels that nothing predicts, and costs that differ from row to row."""
    random = np.random.default_rng(0)
    return random.random(rows) < 0.2, kc.costs.binary(fp=10, fn=random.lognormal(3.5, 1, rows))


def test_constant_scores_get_no_credit_for_what_the_costs_alone_save():
    labels, costs = stakes()
    by_costs = kc.evaluate(labels, labels.mean() * costs[:, 0, 1] > (1 - labels.mean()) * 10, costs)
    report = kc.report(labels, np.full(3000, labels.mean()), costs)
    found = report.to_dict()["costs_alone"]
    assert by_costs.savings > 0.2 and found["total_cost"] == pytest.approx(by_costs.total_cost)
    assert "adds nothing clear" in str(report)
    informed = kc.report(labels, 0.1 + 0.5 * labels, costs)
    added = by_costs.total_cost - informed.to_dict()["total_cost"]
    assert f"no model, the saving is {round(added, -2):,.0f} (" in str(informed)
    assert "adds nothing" not in str(informed)


@pytest.mark.parametrize("offset, has_share", [(0, True), (7.9, False), (100, False)])
def test_no_share_is_shown_of_a_profit_or_of_next_to_nothing(offset, has_share):
    labels, costs = stakes()
    report = kc.report(labels, np.full(3000, 0.2), costs - offset)
    shown = report.to_html().partition("<body>")[2].partition("<h2>The decisions")[0]
    assert ("%" in shown.replace("95% interval", "")) == has_share


def test_warnings_stand_right_below_the_verdict():
    labels, costs = stakes()
    page = kc.report(labels, 0.01 + 0.98 * labels, costs, currency="<kr>").to_html()
    order = ["are better than", "nearly perfect", "The decisions"]
    assert sorted(order, key=page.index) == order and "&lt;kr&gt;" in page
