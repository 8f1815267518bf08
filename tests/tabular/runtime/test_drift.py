import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import keras_costsens as kc
from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.estimator.classifier import fitted_model
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.model import Model
from keras_costsens.tabular.runtime.pipeline import Pipeline
from tests.helpers import loan_table, seeds


def fitted(table, **arguments):
    model = kc.CostSensitiveClassifier(members="trees", random_state=0)
    labels = table["status"] == "default"
    return fitted_model(model.fit(table.drop(columns="status"), labels, **arguments))


@pytest.fixture(scope="module")
def model():
    return fitted(loan_table(1000))


def moves(model, *chunks):
    pipeline = Pipeline(model, ColumnReader(trust=["*"]), watch=True)
    for chunk in chunks:
        pipeline.decide(chunk)
    return {move.column: move.description for move in pipeline.finish(Notes())}


@settings(max_examples=150)
@given(seeds, st.sampled_from([1, 3, 5, 10, 20, 50, 200, 3000]))
def test_fresh_rows_from_the_same_source_have_not_moved(model, seed, rows):
    later = loan_table(rows, seed + 1).assign(opened="2027-03-01")
    assert moves(model, later.astype({"rate": "float32"})) == {}


@pytest.mark.parametrize(
    "column, values, rows, text",
    [
        ("rate", lambda t: t["rate"] * 100, 8, "100.0% of the rows are above 0.2,"),
        ("amount", lambda t: t["amount"] * 2, 400, "are above"),
        ("months", lambda t: t["months"] / 12, 8, "100.0% of the rows are below 12, against 0.0%"),
        ("Annual income", lambda t: np.nan, 40, "100.0% of the rows are missing"),
        ("région", lambda t: "Nord", 40, "are 'nord'"),
        ("région", lambda t: t["région"].str[0], 8, "a new or rare value"),
    ],
)
def test_a_column_that_has_moved_is_named_alone(model, column, values, rows, text):
    new = loan_table(rows, seed=1).assign(**{column: values})
    found = moves(model, new)
    assert set(found) - {None} == {column} and text in found[column]
    assert found == moves(model, new[:1], new[1:5], new[5:])


def test_a_program_is_warned_of_decisions_that_have_moved(model):
    new = loan_table(200, seed=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        Model(model).decide(new, costs=[[0, 500], [1, 0]])
    with pytest.warns(UserWarning, match="moved far") as caught:
        Model(model).decide(new.assign(rate=new["rate"] + 0.1))
    assert "of the rows get 'True'" in str(caught[0].message)


def test_a_block_of_rows_on_the_threshold_raises_no_alarm():
    labels = np.random.default_rng(0).permutation(np.arange(1000) < 499)
    table = pd.DataFrame({"kind": ["a", "b"] * 500, "status": np.where(labels, "default", "paid")})
    assert moves(fitted(table), table) == {}


def test_the_rows_of_a_group_count_as_one():
    def firms(count, seed):
        return pd.concat([loan_table(count, seed)] * 12, ignore_index=True)

    known, new = firms(100, 0), firms(10, 1)
    assert moves(fitted(known), new) and not moves(fitted(known, groups=known.index % 100), new)
    # Groups that have nothing to do with a column hide no change in it.
    by_store = fitted(loan_table(1000), groups=np.arange(1000) % 10)
    assert "amount" in moves(by_store, loan_table(100, 1).assign(amount=lambda t: 3 * t["amount"]))
