"""Costs that give the label away are refused wherever they would decide."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import keras_costsens as kc
from keras_costsens.core.leaking_costs import refuse_leaking_costs
from tests.helpers import outside, seeds

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"age": RANDOM.random(400)})
GAVE = RANDOM.random(400) < 0.3
GIFT = np.where(GAVE, RANDOM.lognormal(2, 0.5, 400), 0)
P = np.full(400, 0.3)
FORMULAS = pd.DataFrame({False: [0, 0.68], True: [0, "0.68 - gift"]}, ["skip", "mail"])


def mailing(gift, postage=0.68):
    return kc.costs.binary(fp=postage, fn=0, tp=postage - gift)


LEAKS = {
    "a gift of 0": mailing(GIFT),
    "a fixed gift": mailing(15.0 * GAVE),
    "postage by row": mailing(GIFT, RANDOM.uniform(0.5, 1, 400)),
    "a fee and half the claims": kc.costs.binary(fp=9, fn=50 + GIFT * (RANDOM.random(400) < 0.5)),
    "class weights": kc.costs.binary(fp=np.where(GAVE, 3, 1), fn=np.where(GAVE, 15, 5)),
}


def trees():
    return kc.CostSensitiveClassifier(members="trees", random_state=0)


@pytest.mark.parametrize("costs", LEAKS.values(), ids=LEAKS)
def test_every_call_that_sees_labels_and_costs_refuses(costs):
    calls = [
        lambda: trees().fit(X, GAVE, costs),
        lambda: kc.savings_scorer(LogisticRegression().fit(X, GAVE), X, GAVE, costs),
        lambda: kc.report(GAVE, P, costs),
        lambda: kc.pack(GAVE, costs),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"give away which rows.*outcome="):
            call()


@pytest.mark.parametrize("blank", [0, np.nan])
def test_a_formula_needs_its_outcome_named(blank):
    table = X.assign(gift=np.where(GAVE, GIFT, blank))
    with pytest.raises(ValueError, match="outcome"):
        trees().fit(table, GAVE, FORMULAS)
    model = trees().fit(table, GAVE, FORMULAS, outcome="gift")
    mailed = model.predict(X) == "mail"
    profit, baseline = (GIFT - 0.68)[mailed].sum(), (GIFT - 0.68).sum()
    for score in (model.score, lambda *rows: kc.savings_scorer(model, *rows)):
        assert score(table, GAVE) == pytest.approx(profit / baseline - 1)
    dearer = FORMULAS.replace({"0.68 - gift": "9 - gift", 0.68: 9})
    assert set(model.predict(X, dearer)) == {"skip"}
    with pytest.raises(ValueError, match="no column 'gift'"):
        model.score(X, GAVE)


def test_a_cost_that_ranks_the_label_is_refused_unless_the_model_can_too():
    amount = GIFT + RANDOM.uniform(1, 2, 400)
    costs = kc.costs.binary(fp=0.5, fn=amount)
    for call in (lambda: trees().fit(X, GAVE, costs), lambda: kc.report(GAVE, P, costs)):
        with pytest.raises(ValueError, match="AUC"):
            call()
    known = X.assign(amount=amount)
    assert trees().fit(known, GAVE, costs).score(known, GAVE, costs) > 0.9


def test_real_amounts_may_judge_decisions_that_did_not_see_them():
    costs = mailing(GIFT)
    with pytest.raises(ValueError, match="made by these costs"):
        kc.evaluate(GAVE, kc.decide(P, costs), costs)
    honest = (X["age"] > 0.5).astype(int)
    total = (0.68 - GIFT)[honest == 1].sum()
    assert kc.evaluate(GAVE, honest, costs).total_cost == pytest.approx(total)
    assert kc.report(GAVE, P, costs, decisions=honest).to_dict()["total_cost"] == pytest.approx(
        total
    )


def test_a_few_donors_or_one_label_of_several_are_enough():
    few = np.arange(400) < 12
    labels = np.c_[GAVE[::-1], few].astype(int)
    costs = np.stack([mailing(X["age"]), mailing(np.where(few, 1 + X["age"], 0))], axis=1)
    for arguments in ((few, costs[:, 1]), (labels, costs)):
        with pytest.raises(ValueError, match="give away"):
            kc.pack(*arguments)


def test_costs_that_are_trusted_are_obeyed():
    costs, best = mailing(GIFT), (0.68 - GIFT)[GAVE].sum()
    np.testing.assert_array_equal(kc.unpack(kc.pack(GAVE, costs, trust_costs=True))[1], costs)
    assert kc.evaluate(GAVE, GAVE, costs, trust_costs=True).total_cost == pytest.approx(best)
    assert kc.report(GAVE, P, costs, trust_costs=True).to_dict()["savings"] > 0
    model = trees().set_params(trust_costs=True).fit(X, GAVE, costs)
    assert kc.savings_scorer(make_pipeline(model), X, GAVE, costs) > 0


@given(seeds)
def test_amounts_known_beforehand_pass(seed):
    """Mostly zero; one of two tariffs; less a collateral, which the rare class never has."""
    random = np.random.default_rng(seed)
    labels = (np.arange(600) < 35).astype(int)
    sparse = random.lognormal(size=600) * (random.random(600) < 0.25)
    tariff = np.where((labels == 1) | (random.random(600) < 0.6), 10, 30)
    less_collateral = 1000 - np.where(tariff == 30, random.uniform(0, 900, 600), 0)
    for amount in (sparse, tariff, less_collateral):
        assert kc.pack(labels, kc.costs.binary(fp=1, fn=amount)).shape == (600, 3, 2)


@pytest.mark.parametrize("name", ["bank_marketing", "churn_tv", "home_equity", "small_business"])
def test_the_public_tables_pass(name):
    table = pd.read_csv(outside(f"example_costs/{name}.csv.gz"))
    costs = kc.costs.from_costcla(table.filter(like="cost_"))
    blind = np.full((len(table), 2), 0.5)
    assert refuse_leaking_costs(table["label"].to_numpy(), costs, blind) is None
