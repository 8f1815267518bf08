"""Labels that arrive late."""

import datetime

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.training import train_amounts
from tests.helpers import held_out, loan_problem, loan_table


@pytest.mark.parametrize(
    "gap, days",
    [
        *[(30, 30), ("30d", 30), ("2 Weeks", 14), ("48h", 2), (datetime.timedelta(9), 9)],
        *[("172800s", 2), ("2880 minutes", 2), (pd.Timedelta(seconds=5), 5 / 86_400)],
    ],
)
def test_the_gap_lies_between_the_training_rows_and_the_same_judged_ones(gap, days):
    table = loan_table()
    (_, judged), (training, later) = (
        next(held_out(table, time="opened", gap=each)[0].splits(1, 0)) for each in (None, gap)
    )
    assert later.cells.rows.equals(judged.cells.rows)
    dates = pd.to_datetime(table["opened"])
    is_known = dates < dates[judged.cells.rows].min() - pd.Timedelta(days=days)
    assert training.cells.rows.tolist() == table.index[is_known].tolist()


def test_the_latest_inner_fold_sees_no_label_from_within_the_gap():
    random = np.random.default_rng(0)
    times, labels = np.arange(1000) // 10, random.integers(2, size=1000)
    table = ColumnReader().learn(
        pd.DataFrame({"shop": [f"s{n}" for n in random.integers(80, size=1000)]})
    )

    def folds_of(labels):
        return Folds(table, labels, 1 - np.eye(2), 0, times=times, gap=15)

    folds = folds_of(labels)
    latest = folds.index == 4
    is_known = times < times[latest].min() - 15
    np.testing.assert_array_equal(folds.training(4), is_known)
    before = folds._statistics["target", "shop"][latest]
    after = folds_of(np.where(is_known, labels, 1 - labels))._statistics["target", "shop"][latest]
    np.testing.assert_allclose(after, before, atol=2e-9)


def test_a_short_lived_signal_is_not_promised():
    """A terminal is compromised for twenty days, which labels that are 12 days late do not show."""
    random = np.random.default_rng(0)
    days, terminals = random.integers(40, size=6000), random.integers(100, size=6000)
    is_fraud = (random.random((100, 2)) < 0.15)[terminals, days // 20] & (random.random(6000) < 0.8)
    table = pd.DataFrame({"day": days, "terminal": [f"t{n}" for n in terminals], "fraud": is_fraud})
    problem = kc.Problem("fraud", positive=True, cost_fn=5, cost_fp=1, time="day")
    at_once, late = (
        kc.fit(table, each, members="trees", refit=False).report.to_dict()
        for each in (problem, problem.replace(gap=12))
    )
    assert late["gap"] == "12" and "after a gap of 12" in late["summary"]
    assert "known at once" in at_once["caveats"][-1] and len(late["caveats"]) == 1
    assert late["savings"] < 0.1 < at_once["savings"]


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"gap": 7}, "needs `time`"),
        ({"gap": -1, "time": "opened"}, "must be a number of 0 or more"),
        ({"gap": "7d", "time": "months"}, "Give `gap` as a bare number"),
        ({"gap": "9 years", "time": "opened"}, "Give a shorter `gap`"),
    ],
)
def test_a_gap_that_cannot_be_kept_is_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        kc.fit(loan_table(200), loan_problem(**fields))


def test_a_learnt_amount_is_tuned_across_the_gap(monkeypatch):
    table = loan_table().assign(loss=lambda table: table["amount"] / 2)
    rows = held_out(table, fn="loss", outcome="loss", time="opened", gap=100)[0].table
    splits = []
    monkeypatch.setattr(train_amounts, "_trees", lambda *arguments: splits.extend(arguments[4]))
    folds = rows.folds(0)
    train_amounts.learn_estimates(rows, folds, folds.encoding, folds.positions)
    (trained, held), times = splits[-1], rows.times[rows.labels == 1]
    assert times[held].min() - times[trained].max() > 100
