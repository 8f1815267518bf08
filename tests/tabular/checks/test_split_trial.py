"""Holding out, unasked, by a date, by a repeated entity, or with copies together."""

import json

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from tests.helpers import held_out, loan_problem, loan_table, outside

TABLE = loan_table(1500)
FIRMS = np.arange(1500) % 150


def with_firms(style="F{}"):
    """A firm's rows have one label, and the same income."""
    own = TABLE[["status", "Annual income"]].iloc[FIRMS].reset_index(drop=True)
    return TABLE.drop(columns="opened").assign(k=list(map(style.format, FIRMS)), **own)


def test_a_table_that_a_random_split_suits_keeps_it():
    random = np.random.default_rng(0)
    table = TABLE.assign(
        customer=random.integers(300, size=1500), points=(TABLE["rate"] * 2000).round()
    )
    rows, notes = held_out(table.drop(columns="opened"))
    assert rows.method == "random" and notes.warnings == notes.notes == []
    assert "customer" in rows.table.feature_names


@pytest.mark.parametrize("ignore", [[], ["k"]])
@pytest.mark.parametrize("style", ["F{}", "{}"])
def test_a_repeated_entity_is_held_out_whole(ignore, style):
    table = with_firms(style).assign(**{"Annual income": TABLE["rate"].to_numpy()[FIRMS]})
    table.loc[:9, "k"] = None
    rows, _ = held_out(table, ignore=ignore)
    training, test = next(rows.splits(1, 0))
    before, after = (set(table["k"][part.cells.rows].dropna()) for part in (training, test))
    assert before.isdisjoint(after) and "k" not in training.feature_names
    described = rows.describe(training, test)["_rows"]
    assert "unseen values of k; since a random split would flatter" in described


def test_a_random_split_can_be_asked_for():
    for flag in ("group", "time"):
        rows, _ = held_out(with_firms().assign(opened=TABLE["opened"]), **{flag: ""})
        assert rows.method == "random" and "k" in rows.table.feature_names


def test_an_entity_gets_a_warning_where_the_user_has_chosen_another_split():
    table = with_firms()
    for test, expected in ((np.arange(1500) >= 1000, True), (FIRMS >= 100, False)):
        found = held_out(table[~test], table[test], trust=["k"])[1].warnings
        assert ("`group='k'`" in " ".join(found)) == expected


@pytest.mark.parametrize("name, method", [("opened", "time"), ("date of birth", "random")])
def test_a_table_with_a_date_is_held_out_by_it_though_nothing_drifts(name, method):
    table = TABLE.copy()
    table.loc[:4, "opened"] = None
    rows, _ = held_out(table.rename(columns={"opened": name}))
    training, test = next(rows.splits(1, 0))
    assert rows.method == method and name in training.feature_names
    assert method == "random" or training.times.max() < test.times.min()


def test_of_several_dates_that_which_ends_latest_serves_and_the_report_says_so():
    joined = pd.to_datetime(TABLE["opened"]) - pd.to_timedelta(FIRMS * 10, "D")
    table = TABLE.assign(joined=joined)[:400]
    table.loc[3, "opened"] = None
    model = kc.fit(table, loan_problem(), members="trees", refit=False)
    assert "the latest: opened" in model.report.summary and "`time=''`" in model.report.notes[0]
    later = TABLE.assign(joined=joined)[400:600]
    later.loc[400, "opened"] = None
    assert model.evaluate(later).to_dict()["periods"]


def test_a_date_counts_beside_an_entity_and_beside_scores():
    assert held_out(with_firms().assign(opened=TABLE["opened"]))[0].method == "time and group"
    rows, _ = held_out(TABLE.assign(firm=FIRMS), group="firm")
    split = rows.describe(*next(rows.splits(1, 0)))
    assert split["split"].method == "time and group" and "could flatter" in split["_rows"]
    assert held_out(TABLE, probability="rate")[0].method == "time"


@pytest.mark.parametrize(
    "name, method", [("tenure_month", "random"), ("time", "random"), ("day", "time")]
)
def test_a_sorted_duration_is_no_time(name, method):
    table = TABLE.drop(columns="opened").assign(**{name: np.arange(1500) // 30})
    assert held_out(table)[0].method == method


def test_a_date_that_nearly_all_rows_share_parts_nothing():
    table = TABLE.assign(opened=np.where(TABLE.index < 3, "2024-03-02", "2024-03-01"))
    assert held_out(table)[0].method == "random"


def test_copies_from_a_later_export_stay_on_one_side():
    table = pd.concat([TABLE[:500].assign(opened=day) for day in ("2024-03-01", "2024-03-02")])
    for time in (None, ""):
        training, test = next(held_out(table, time=time)[0].splits(1, 0))
        assert set(training.cells["amount"]).isdisjoint(test.cells["amount"]) and len(test) > 200


def test_a_spreadsheets_day_numbers_are_named_where_a_date_is_meant():
    days = (pd.to_datetime(TABLE["opened"]) - pd.Timestamp("1899-12-30")).dt.days
    table = TABLE.drop(columns="opened")
    for name in ("OrderDate", "orderdate", "opened", "created_at"):
        with pytest.raises(ValueError, match=f"'{name}' is named as a date"):
            held_out(table.assign(**{name: days}))
    assert held_out(table.assign(OrderDate=days), trust="OrderDate")[0].method == "time"
    assert held_out(table.assign(salary=days, paid_to_date=days))[0].method == "random"


@pytest.mark.parametrize("ref", [None, range(1000), [f"r{n}" for n in range(1000)]])
def test_copies_stay_on_one_side_of_every_split(ref):
    once = TABLE.drop(columns="opened")[:700]
    table = pd.concat([once, once[:300]], ignore_index=True).assign(ref=ref)
    rows, _ = held_out(table)
    training, test = next(rows.splits(1, 0))
    assert set(training.cells["amount"]).isdisjoint(test.cells["amount"])
    assert (
        len(test) == pytest.approx(250, abs=25) and "300 rows" in rows.notes_on(training, test)[0]
    )
    folds = pd.Series(training.folds(0).index).groupby(training.cells["amount"])
    assert folds.nunique().max() == 1 and test.design.groups is not None


@pytest.mark.parametrize("columns", [["months", "région"], ["product", "price", "weight"]])
def test_rows_that_recur_by_nature_are_no_copies(columns):
    table = TABLE.assign(product=FIRMS, price=FIRMS * 1.5, weight=FIRMS / 7)
    rows, _ = held_out(table[[*columns, "status"]], fn=3, fp=1, group="")
    assert rows.table.units is None


@pytest.mark.parametrize(
    "name, spell, method",
    [
        ("applied_month", lambda days: 100 * days.dt.year + days.dt.month, "time"),
        ("created_at", lambda days: (days - pd.Timestamp(0)).dt.total_seconds(), "time"),
        ("year built", lambda days: days.dt.year, "random"),
    ],
)
def test_a_time_may_be_written_as_a_number(name, spell, method):
    rate = np.where(TABLE["opened"] >= "2024", 0.23 - TABLE["rate"], TABLE["rate"])
    table = TABLE.assign(rate=rate, **{name: spell(pd.to_datetime(TABLE["opened"]))})
    rows, notes = held_out(table.drop(columns="opened"))
    assert rows.method == method and not notes.warnings


def test_the_command_reports_what_unseen_firms_give(command, tmp_path):
    with_firms().to_csv(tmp_path / "firms.csv", index=False)
    flags = ["--label", "status", "--positive", "default", "--cost-fn", 3, "--cost-fp", 1, "--json"]
    flags += ["--members", "trees", "--no-refit", "--out", tmp_path / "model"]
    report = json.loads(command("fit", tmp_path / "firms.csv", *flags)[1])
    assert report["split"] == {"method": "group", "time": None, "group": "k"}
    assert report["savings"] < 0.15 and "unseen values of k" in report["summary"]


@pytest.mark.slow
def test_raw_ratings_are_judged_on_later_rows_of_unseen_firms(command, tmp_path):
    grades = ["AAA", "AA", "A", "BBB", "BB", "B", "CCC", "CC", "C", "D"]
    notches = np.abs(np.subtract.outer(range(10), range(10)))
    pd.DataFrame(notches, grades, grades).to_csv(tmp_path / "costs.csv")
    flags = ["--label", "Rating", "--cost-matrix", tmp_path / "costs.csv", "--json", "--no-refit"]
    flags += ["--members", "trees", "--out", tmp_path / "model"]
    report = json.loads(command("fit", outside("raw/ratings.csv.gz"), *flags)[1])
    assert report["split"]["group"] in ("Symbol", "Name") and report["split"]["time"] == "Date"
    low, high = report["savings_interval"]
    assert low < 0.19 < high < 0.4  # such splits save 19% on average, and random ones over 40%
