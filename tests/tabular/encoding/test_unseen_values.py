"""Which new rows stop a decision, and which must not."""

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def customers(rows, seed):
    random = np.random.default_rng(seed)
    is_new = random.random(rows) < 0.06
    table = pd.DataFrame(
        {
            "tenure": np.where(is_new, random.integers(1, 4, rows), random.integers(20, 73, rows)),
            "amount": random.lognormal(4, 0.8, rows),
            "balance": random.lognormal(6, 2, rows),
            "plan": random.choice(["basic", "plus"], rows),
            "age": np.where(random.random(rows) < 0.3, np.nan, random.integers(18, 80, rows)),
        }
    )
    return table.assign(left=random.random(rows) < 0.6 * np.exp(-table["tenure"] / 40))


NEW = customers(1500, 1)


@pytest.fixture(scope="module")
def model():
    problem = kc.Problem("left", positive=True, cost_fn=3, cost_fp=1, limits=kc.Limit(True, "10%"))
    return kc.fit(customers(1500, 0), problem, members="trees", refit=False)


@pytest.mark.parametrize(
    "rows",
    [
        NEW.query("tenure <= 3"),
        NEW.nlargest(75, "balance"),
        NEW[:3].assign(amount=0.3),
        NEW[:29].assign(amount=1e6, tenure=np.nan),
        NEW.assign(amount=np.where(NEW.index < 4, 1e6, 0)),
        NEW.assign(age=np.nan),
    ],
    ids=["new customers", "the richest", "an attack", "few rows", "a few odd", "often empty"],
)
def test_rows_that_may_be_right_get_decisions(model, rows):
    assert len(model.decide(rows)) == len(rows)


@pytest.mark.parametrize(
    "name, values, cause",
    [
        ("amount", NEW["amount"] * 100, "ten times larger"),
        ("amount", NEW["amount"] / 100, "ten times smaller"),
        ("balance", NEW["balance"] * 100, "ten times larger"),
        ("amount", np.nan, "empty in all 30 rows"),
        ("plan", "", "empty in all 30 rows"),
    ],
)
def test_thirty_rows_in_another_unit_or_without_a_feature_stop(model, name, values, cause):
    rows = NEW.assign(**{name: values})[:30]
    with pytest.raises(ValueError, match=f"'{name}'.*{cause}"):
        model.decide(rows)
    assert len(model.decide(rows, trust=name)) == 30


def test_an_array_of_costs_does_not_lift_a_limit(model):
    costs = np.array([[0, 50], [1, 0]])
    assert model.decide(NEW, costs)["decision"].mean() == 0.1
    with pytest.raises(ValueError, match="would lift them"):
        model.decide(NEW, costs, by_price=True)
