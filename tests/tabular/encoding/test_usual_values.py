"""Numbers against the usual value of their category."""

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from tests.helpers import three_forms

PRICES = np.random.default_rng(9).lognormal(4, 2, 300)


def sales(rows, seed):
    """A sale is bad if it is far above its product's usual price."""
    random = np.random.default_rng(seed)
    products = random.integers(len(PRICES), size=rows)
    excess = random.normal(0, 0.3, rows)
    is_bad = random.random(rows) < np.where(excess > 0.35, 0.7, 0.03)
    amounts = (PRICES[products] * np.exp(excess)).round(2)
    return pd.DataFrame({"product": products, "amount": amounts, "bad": is_bad.astype(int)})


def pairs_kept(table):
    cells = ColumnReader().learn(table.drop(columns="bad"))
    features = Folds(cells, table["bad"].to_numpy(), 1 - np.eye(2), 0).encoding.features
    return [(feature.column, feature.category) for feature in features if feature.category]


@pytest.mark.filterwarnings("ignore:Column|Cells|Missing|Infinite")
def test_an_unusual_amount_is_found_alike_in_the_three_forms(tmp_path):
    def named(table):
        return table.assign(product="item " + table["product"].astype(str))

    problem = kc.Problem("bad", positive=1, cost_fn=3, cost_fp=1, group="")
    model = kc.fit(named(sales(4000, 0)), problem, members="trees", refit=False)
    assert model.report.to_dict()["savings"] > 0.4  # the truth would save 0.62
    rows = named(sales(12, 1))
    rows.loc[:3, "product"] = ["item 0", "item 0", "new", None]
    rows.loc[:7, "amount"] = [PRICES[0], 3 * PRICES[0], 50, 50, np.nan, 0, -5, np.inf]
    first, *others = three_forms(model, tmp_path / "m", rows)
    for other in others:
        np.testing.assert_allclose(other, first, atol=1e-5)
    assert first[0, 1] < 0.15 and first[1, 1] > 0.4
    assert model.decide(rows[1:2], reasons=1)["reason_1"][1].startswith("amount = ")


def test_the_category_may_be_a_numeric_code():
    assert pairs_kept(sales(4000, 0)) == [("amount", "product")]


def test_the_category_may_have_names_that_pass_for_text():
    table = sales(4000, 0)
    names = "blue cotton shirt " + table["product"].astype(str)
    assert pairs_kept(table.assign(product=names)) == [("amount", "product")]


def test_none_is_kept_where_it_does_not_help():
    table = sales(4000, 0)
    assert pairs_kept(table.assign(bad=np.random.default_rng(1).permutation(table["bad"]))) == []


def test_a_wide_table_gets_few():
    table = sales(4000, 0)
    noise = np.random.default_rng(1).lognormal(0, 0.1, (40, 4000))
    copies = {f"amount {index}": table["amount"] * each for index, each in enumerate(noise)}
    assert 1 <= len(pairs_kept(table.assign(**copies))) <= 8
