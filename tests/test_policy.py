"""`kc.policy`, and the costs of a trial."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import keras_costsens as kc
from tests.helpers import seeds

RANDOM = np.random.default_rng(0)
COSTS = pd.DataFrame(RANDOM.lognormal(size=(300, 3)), columns=["quick", "exact", "none"])
NOISY = (COSTS + RANDOM.normal(size=COSTS.shape)).to_numpy().argmin(axis=1)


def test_the_report_is_that_of_classes_whose_costs_these_are():
    random = np.random.default_rng(1)
    labels, matrix = random.integers(4, size=400), random.uniform(0, 5, (3, 4))
    probabilities = (np.eye(4)[labels] + random.dirichlet(np.ones(4), 400) * 4) / 5
    shared = {
        "policy": random.integers(3, size=400),
        "groups": np.arange(400) // 2,
        "sample_weight": random.integers(3, size=400),
    }
    theirs = kc.report(labels, probabilities, matrix, **shared)
    ours = kc.policy.report(kc.decide(probabilities, matrix), matrix.T[labels], **shared)
    for key in ("total_cost", "baseline_cost", "savings", "policy_cost", "perfect_cost"):
        assert getattr(ours, key) == pytest.approx(getattr(theirs, key))
    assert ours.decision_rates == theirs.decision_rates
    assert ours.saved_interval == pytest.approx(theirs.saved_interval, rel=0.1)
    assert list(ours.to_dict()) == list(theirs.to_dict())


def test_the_report_speaks_of_no_class_and_no_hindsight():
    report = kc.policy.report(COSTS.columns[NOISY], COSTS, currency="seconds")
    assert report == kc.policy.report(NOISY, COSTS, currency="seconds")
    assert report.total_cost == pytest.approx(COSTS.to_numpy()[np.arange(300), NOISY].sum())
    text = (str(report) + report.to_html().partition("<body>")[2]).lower()
    assert not any(word in text for word in ("probabilit", "calibrat", "knowing", "truth"))
    assert [report.to_dict()[key] for key in ("classes", "brier", "accuracy")] == [[], None, None]
    assert not report.warnings
    assert "nearly perfect" in kc.policy.report(COSTS.idxmin(axis=1), COSTS).warnings[0]
    assert "10 rows" in kc.policy.report(NOISY[:5], COSTS[:5]).warnings[-1]


def test_columns_that_are_named_by_numbers():
    discounts = COSTS.set_axis([0, 10, 20], axis=1)
    totals = [kc.policy.report(each, discounts).total_cost for each in (NOISY, 10 * NOISY)]
    assert totals == [kc.policy.report(NOISY, COSTS).total_cost] * 2
    by_flag = COSTS.iloc[:, :2].set_axis([True, False], axis=1)
    report = kc.policy.report(by_flag.idxmin(axis=1), by_flag)
    assert report.total_cost == pytest.approx(by_flag.min(axis=1).sum())
    with pytest.raises(ValueError, match="could be indices, or the names"):
        kc.policy.report(NOISY.clip(1), COSTS.set_axis([1, 2, 3], axis=1))


@pytest.mark.parametrize(
    "decisions, costs, cause",
    [
        (NOISY, COSTS.mask(COSTS.index.to_series() == 17, axis=0), "finite.* in row 17"),
        (NOISY, COSTS["quick"], r"must have shape \(N, D\)"),
        (COSTS, COSTS, "argmin"),
        (NOISY + 1, COSTS, "whole numbers from 0 to 2"),
        (["slow"] * 300, COSTS, "must be among"),
        (NOISY, COSTS.set_axis(["a", "a", "b"], axis=1), "one column for each decision"),
    ],
)
def test_bad_input_to_the_report(decisions, costs, cause):
    with pytest.raises(ValueError, match=cause):
        kc.policy.report(decisions, costs)


@settings(max_examples=15)
@given(seeds)
def test_allocate_finds_the_best_of_all_plans(seed):
    random = np.random.default_rng(seed)
    costs, usage = random.normal(size=(6, 3)), random.integers(1, 5, size=6)
    limits = [kc.Limit("b", "34%"), kc.Limit("c", 5, usage=usage)]
    plan = kc.policy.allocate(pd.DataFrame(costs, columns=list("abc")), limits)
    plans = np.array(list(itertools.product(range(3), repeat=6)))
    allowed = plans[((plans == 1).sum(axis=1) <= 2) & ((plans == 2) @ usage <= 5)]
    assert plan.expected_cost == pytest.approx(costs[np.arange(6), allowed].sum(axis=1).min())
    assert plan.decisions.tolist() in allowed.tolist()


def trial(rows, seed=0, shares=(0.5, 0.3, 0.2)):
    """Features, arms, costs, and the true mean cost of each arm."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    means = 100 + 10 * x[:, :1] + np.column_stack([0 * x[:, 1], x[:, 1], 1 - x[:, 2]])
    chances = shares(x) if callable(shares) else np.array(shares)
    arms = (random.random((rows, 1)) > chances.cumsum(axis=-1)).sum(axis=1)
    return x, arms, means[np.arange(rows), arms] + random.normal(size=rows), means


def leaning(x):
    first = 0.4 + 0.15 * np.tanh(x[:, 0])
    return np.column_stack([first, 0.75 - first, np.full(len(x), 0.25)])


def test_without_features_the_columns_have_the_means_of_the_arms():
    _, arms, costs, _ = trial(500)
    named = pd.Series(np.array(["none", "mail", "call"])[arms], index=np.arange(500) + 7)
    found = kc.costs.from_trial(named, costs)
    assert found.index.equals(named.index) and list(found) == ["call", "mail", "none"]
    np.testing.assert_allclose(found.mean(), pd.Series(costs).groupby(named.to_numpy()).mean())
    by_name = kc.costs.from_trial(named, costs, shares={"none": 0.5, "mail": 0.3, "call": 0.2})
    by_index = kc.costs.from_trial(arms, costs, shares=[0.5, 0.3, 0.2])
    np.testing.assert_allclose(by_name.to_numpy()[:, ::-1], by_index)


def test_any_policy_is_judged_rightly_and_features_lower_the_noise():
    x, arms, costs, means = trial(4000, shares=leaning)
    table = pd.DataFrame(x).assign(town=np.array(["a", "b", None])[np.arange(4000) % 3])
    table = table.assign(day=pd.Timestamp("2024-01-01"), empty=np.nan)
    best, spreads = (np.arange(4000), means.argmin(axis=1)), []
    for features in (None, table):
        errors = kc.costs.from_trial(arms, costs, shares=leaning(x), features=features) - means
        for each in (*errors.T, errors[best]):
            assert abs(each.mean()) < 3 * each.std() / 4000**0.5
        spreads.append(errors.std())
    assert spreads[1] < spreads[0] / 4


def test_no_row_is_estimated_by_a_model_that_has_seen_it():
    x, arms, costs, _ = trial(200)
    changed = costs + 1000 * (np.arange(200) == 0)
    before, after = (kc.costs.from_trial(arms, each, features=x)[0] for each in (costs, changed))
    np.testing.assert_array_equal(np.delete(before, arms[0]), np.delete(after, arms[0]))


def test_it_stops_where_the_arms_do_not_follow_the_shares():
    x, arms, costs, _ = trial(4000, shares=leaning)
    with pytest.raises(ValueError, match="features predict a row's arm"):
        kc.costs.from_trial(arms, costs, features=x)
    with pytest.raises(ValueError, match="Are the shares in that order"):
        kc.costs.from_trial(arms, costs, shares=[0.25, 0.35, 0.4])
    trusted = kc.costs.from_trial(
        arms, costs, shares=[0.25, 0.35, 0.4], features=x, trust_arms=True
    )
    assert np.isfinite(trusted).all()


def test_an_arm_with_hardly_a_buyer_gets_a_warning():
    with pytest.warns(UserWarning, match="arm 1, only 2 rows differ"):
        kc.costs.from_trial([0] * 100 + [1] * 50, [*range(100), *[0] * 48, 5, 9])


def test_the_interval_allows_for_the_luck_of_the_cheapest_of_tied_arms():
    random, covered = np.random.default_rng(0), 0
    for _ in range(60):
        costs = kc.costs.from_trial(np.arange(400) % 8, random.normal(size=400))
        low, high = kc.policy.report(random.integers(8, size=400), costs).saved_interval
        covered += low <= 0 <= high
    assert covered >= 55


@pytest.mark.slow
def test_sound_trials_are_not_stopped_and_their_intervals_cover():
    covered = []
    for seed in range(60):
        x, arms, costs, _ = trial(600, seed)
        decisions = np.where(x[:, 1] < 0, 1, 0)
        estimates = kc.costs.from_trial(arms, costs, shares=[0.5, 0.3, 0.2], features=x)
        low, high = kc.policy.report(decisions, estimates).saved_interval
        covered.append(low <= 600 / np.sqrt(2 * np.pi) <= high)  # the mean of max(-x, 0)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(
    "arms, costs, options, cause",
    [
        ([0, 0, 0], [1, 2, 3], {}, "needs 2 to 100 arms"),
        (["a", None, "b"], [1, 2, 3], {}, "in row 1"),
        ([0, 1, 1], [1, 2, np.nan], {}, "in row 2"),
        ([0, 1, 1], np.ones((3, 2)), {}, "under its own arm"),
        ([0, 1, 1], [1, 2, 3], {"shares": [0.5, 0.4]}, "sum to 1"),
        ([0, 1, 1], [1, 2, 3], {"shares": [0, 1]}, "above 0"),
        ([0, 1, 1], [1, 2, 3], {"shares": [0.5] * 3}, "a number for each of the arms"),
        (["a", "b"], [1, 2], {"shares": {"a": 0.5, "c": 0.5}}, "given for the arms"),
        ([0, 1, 1], [1, 2, 3], {"features": np.ones((3, 1))}, "20 rows in each arm"),
        ([0, 1, 1], [1, 2, 3], {"features": np.ones((4, 1))}, "dense table of 3 rows"),
    ],
)
@pytest.mark.filterwarnings("ignore:In the arm")
def test_bad_input_to_from_trial(arms, costs, options, cause):
    with pytest.raises(ValueError, match=cause):
        kc.costs.from_trial(arms, costs, **options)
