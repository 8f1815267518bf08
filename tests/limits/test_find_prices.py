"""`kc.find_prices`, against order statistics, a linear program and simulated populations."""

import guarantees
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, stats

import keras_costsens as kc
from keras_costsens.limits.error_limits import rate_limits_of
from keras_costsens.limits.guarantees import price_matrix
from keras_costsens.limits.price_path import PricePath, with_rebate
from tests.helpers import problem, seeds

BINARY = np.array([[0, 1], [1, 0]])
REVIEWED = kc.costs.with_review(BINARY, 0.4)


def sample(rows=4000, seed=0):
    random = np.random.default_rng(seed)
    risk = random.beta(0.4, 1, rows)
    return (random.random(rows) < risk).astype(int), risk


@settings(max_examples=15)
@given(seeds, st.sampled_from([0.02, 0.1]), st.sampled_from([0.9, 0.99]))
def test_the_misses_are_the_most_that_a_binomial_test_allows(seed, at_most, confidence):
    labels, risk = sample(seed=seed)
    amounts = np.random.default_rng(seed).lognormal(size=len(risk))
    costs = kc.costs.binary(fp=5, fn=amounts)
    prices = kc.find_prices(labels, risk, costs, kc.MissLimit(1, at_most, confidence=confidence))
    misses = np.sum((kc.decide(risk, costs + prices) == 0) & (labels == 1))
    chances = stats.binom.cdf([misses, misses + 1], labels.sum(), at_most)
    assert chances[0] <= 1 - confidence < chances[1]
    assert prices[0, 1] > 0 and np.count_nonzero(prices) == 1


@given(seeds, st.sampled_from([kc.MissLimit(1, 0.1), kc.ErrorLimit(0.3), kc.Limit(3, "5%")]))
def test_each_step_of_a_path_has_the_counts_of_deciding_at_its_price(seed, limit):
    labels, costs, probabilities = problem(seed, 15, 3, 4)
    (rate,) = rate_limits_of([limit], kc.costs.with_review(1 - np.eye(3), 0.2), [*"abcd"], [*"abc"])
    path = PricePath(rate, labels, probabilities, costs, 1.0)
    for step, counts in enumerate(zip(path.events, path.rows, strict=True)):
        prices = price_matrix([rate], [with_rebate(rate, path.lowest_price_in(step), 1.0)])
        decisions = kc.decide(probabilities, costs + prices)
        assert tuple(cells[decisions, labels].sum() for cells in rate.cells) == counts


@pytest.mark.parametrize(
    "limits",
    [
        [kc.MissLimit(1, "3%")],
        [kc.ErrorLimit("6%")],
        [kc.MissLimit(1, "5%"), kc.Limit(2, "10%")],
        [kc.MissLimit(1, "5%"), kc.MissLimit(0, "5%")],
    ],
)
def test_no_decisions_with_the_same_expected_rates_cost_less(limits):
    population = guarantees.world(2, amounts=True, size=1500)
    costs, truth = population.costs, population.truth
    prices = kc.find_prices(*population.sample(4000, 0), limits)
    decisions, expected = kc.decide(truth, costs + prices), kc.expected_cost(truth, costs)
    chosen = np.eye(3)[decisions]
    assert (decisions != kc.decide(truth, costs)).any()
    rates = rate_limits_of(limits, costs, ["0", "1", "2"], ["0", "1"])
    uses = np.array([(truth @ (r.cells[0] - r.at_most * r.cells[1]).T).ravel() for r in rates])
    one_each = sparse.kron(sparse.eye(1500), np.ones((1, 3)))
    best = optimize.linprog(expected.ravel(), uses, uses @ chosen.ravel(), one_each, np.ones(1500))
    assert np.sum(expected * chosen) == pytest.approx(best.fun, rel=1e-6)


@pytest.mark.parametrize(
    "case", ["Misses; amounts, overconfident", "Errors", "Misses of two classes; amounts"]
)
def test_a_guarantee_seldom_fails_and_is_not_far_too_careful(case):
    make, limits = guarantees.CASES[case]
    rates = guarantees.simulate(make(size=4000), limits, 1500, 100)
    assert len(rates) > 95 and guarantees.failures(rates, limits) <= stats.binom.isf(
        0.01, 100, 0.05
    )
    assert (rates.mean(axis=0) > [0.5 * limit.at_most for limit in limits]).all()


def test_an_overconfident_model_is_held_to_a_limit_on_errors():
    population, limit = guarantees.world(2, sharpening=6), kc.ErrorLimit("1%")
    (rate,) = guarantees.simulate(population, [limit], 10_000, 1)[0]
    assert 0.004 < rate < 0.01


@pytest.mark.parametrize("seed", range(5))
def test_a_timid_model_that_keeps_a_limit_on_errors_pays_no_price(seed):
    random = np.random.default_rng(seed)
    labels, sureness = random.integers(2, size=5000), random.uniform(0.85, 0.97, 5000)
    risk = np.where(labels ^ (random.random(5000) < 0.01), sureness, 1 - sureness)
    assert not kc.find_prices(labels, risk, REVIEWED, kc.ErrorLimit("2%")).any()


def test_a_share_is_filled_beside_a_guarantee_that_pulls_against_it():
    labels, risk = sample(20_000)
    limits = [kc.MissLimit(1, "2%"), kc.Limit(2, "5%")]
    decisions = kc.decide(risk, REVIEWED + kc.find_prices(labels, risk, REVIEWED, limits))
    assert 0.049 < np.mean(decisions == 2) <= 0.05
    assert 0.015 < np.mean(decisions[labels == 1] == 0) < 0.02


def test_a_limit_that_holds_anyway_has_no_price():
    limits = [kc.MissLimit(1, "90%"), kc.ErrorLimit("50%"), kc.Limit(2, "100%")]
    assert not kc.find_prices(*sample(), REVIEWED, limits).any()
    assert not kc.find_prices(*sample(), REVIEWED, []).any()


def test_scores_that_tie_stay_on_the_safe_side_in_float32():
    labels, risk = sample()
    risk = risk.round(1).clip(0.01, 0.99)
    prices = kc.find_prices(labels, risk, BINARY, kc.MissLimit(1, "10%"))
    decisions = kc.decide(risk, BINARY + prices)
    assert 0 < np.mean(decisions[labels == 1] == 0) < 0.1
    rounded = risk.astype("float32"), (BINARY + prices).astype("float32")
    np.testing.assert_array_equal(kc.decide(*rounded), decisions)


@pytest.mark.parametrize("rows", [["ok", "fraud", "review"], ["review", "block", "allow"]])
@pytest.mark.parametrize("columns", [["ok", "fraud"], ["fraud", "ok"]])
def test_a_data_frame_gets_its_prices_by_name(rows, columns):
    labels, risk = sample()
    own = ["ok", "fraud", "review"] if "ok" in rows else ["allow", "block", "review"]
    costs = pd.DataFrame(REVIEWED, own, ["ok", "fraud"]).loc[rows, columns]
    named = np.where(labels, "fraud", "ok"), pd.Series(risk, name="fraud")
    prices = kc.find_prices(*named, costs, [kc.MissLimit("fraud", 0.02), kc.Limit("review", "9%")])
    expected = kc.find_prices(labels, risk, REVIEWED, [kc.MissLimit(1, 0.02), kc.Limit(2, "9%")])
    assert prices.index.equals(costs.index) and prices.columns.equals(costs.columns)
    np.testing.assert_allclose(prices.loc[own, ["ok", "fraud"]], expected)


def test_decisions_that_are_the_classes_in_another_order():
    labels, risk = sample()
    costs = pd.DataFrame([[3, 0], [0, 1]], [1, 0], [0, 1])
    prices = kc.find_prices(labels, risk, costs, kc.MissLimit(1, 0.02))
    assert prices.loc[0, 1] > 0 and np.count_nonzero(prices) == 1


def test_named_decisions_say_what_a_miss_is():
    labels, risk = sample()
    prices = kc.find_prices(labels, risk, REVIEWED, kc.MissLimit(1, "5%", decisions=[0, 2]))
    assert np.mean(kc.decide(risk, REVIEWED + prices)[labels == 1] != 1) < 0.05


def test_149_rows_of_the_class_are_the_fewest():
    labels, risk = np.arange(298) % 2, np.tile([0.1, 0.9], 149)
    assert not kc.find_prices(labels, risk, BINARY, kc.MissLimit(1, "2%")).any()
    with pytest.raises(ValueError, match=r"takes 149 rows of class '1'.* there are 148"):
        kc.find_prices(labels[:-1], risk[:-1], BINARY, kc.MissLimit(1, "2%"))
    with pytest.raises(ValueError, match="takes 183 rows"):
        kc.find_prices(labels, risk, BINARY, [kc.MissLimit(label, "2%") for label in (0, 1)])


@pytest.mark.parametrize(
    "limits, message",
    [
        (
            [kc.MissLimit(0, "2%"), kc.MissLimit(1, "2%"), kc.Limit(2, "1%")],
            "cannot hold together.*class '0'.*class '1'.*decision 2 for at most 1%",
        ),
        (kc.ErrorLimit("0.01%"), "takes 29,956 rows that get decision 0 or decision 1"),
        (
            kc.ErrorLimit("5%", decisions=2),
            "No price passes.*5% wrong among the rows that get decision 2",
        ),
        (kc.MissLimit("tumour", "2%"), "class of a limit on misses must be one of 0, 1"),
        (kc.MissLimit(1, "2%", decisions=[0, 1, 2]), "no decision"),
        (kc.Limit(2, 100), "must be a share"),
        (kc.Limit(2, "5%", per=[1]), "no batch and no group"),
        ("2%", "must be a `kc.MissLimit`"),
    ],
)
def test_what_cannot_be_had_is_named(limits, message):
    with pytest.raises(ValueError, match=message):
        kc.find_prices(*sample(1000), REVIEWED, limits)


def test_a_class_that_the_model_rules_out_is_beyond_any_price():
    labels, risk = sample()
    with pytest.raises(ValueError, match="no chance of their class"):
        kc.find_prices(labels, risk.round(0), BINARY, kc.MissLimit(1, "2%"))


def test_pixels_are_refused():
    labels, risk = (each.reshape(40, 10, 10) for each in sample())
    with pytest.raises(ValueError, match="pixels"):
        kc.find_prices(labels, np.stack([1 - risk, risk], -1), BINARY, kc.MissLimit(1, "2%"))


@pytest.mark.parametrize("share", [2, 0, "2", "100%", None, np.nan])
def test_a_share_lies_between_nothing_and_all(share):
    with pytest.raises(ValueError, match="`at_most` must be a share"):
        kc.ErrorLimit(share)


def test_a_report_gives_the_rate_of_given_decisions_and_no_price():
    limit, (labels, risk) = kc.MissLimit(1, "2%"), sample(seed=1)
    decisions = kc.decide(risk, BINARY + kc.find_prices(*sample(), BINARY, limit))
    report = kc.report(labels, risk, BINARY, decisions=decisions, limits=limit).to_dict()
    (use,), misses = report["guarantees"], np.sum(decisions[labels == 1] == 0)
    wilson = stats.binomtest(misses, labels.sum()).proportion_ci(method="wilson")
    assert use["rate"] == misses / labels.sum() and use["rate_interval"] == pytest.approx(
        wilson, 1e-3
    )
    assert report["total_cost"] == np.sum(decisions != labels)
    assert use["cost"] == report["total_cost"] - np.sum((risk > 0.5) != labels)
    with pytest.raises(ValueError, match="find_prices"):
        kc.report(labels, risk, BINARY, limits=limit)
