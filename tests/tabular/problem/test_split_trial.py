"""Holding out by a date or an entity, unasked, where a random split would flatter."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.helpers import held_out, loan_table, outside

TABLE = loan_table(1500)
FIRMS = np.arange(1500) % 150


def with_firms(style="F{}"):
    """A firm's rows have one label, and the same income."""
    own = TABLE[["status", "Annual income"]].iloc[FIRMS].reset_index(drop=True)
    return TABLE.assign(k=list(map(style.format, FIRMS)), **own)


def test_a_table_that_a_random_split_suits_keeps_it():
    random = np.random.default_rng(0)
    table = TABLE.assign(
        customer=random.integers(300, size=1500), points=(TABLE["rate"] * 2000).round()
    )
    rows, notes = held_out(table)
    assert rows.method == "random" and notes.warnings == []
    assert "'opened'" in notes.notes[0] and "customer" in rows.table.feature_names


@pytest.mark.parametrize("ignore", [[], ["k"]])
@pytest.mark.parametrize("style", ["F{}", "{}"])
def test_a_repeated_entity_is_held_out_whole(ignore, style):
    table = with_firms(style).assign(**{"Annual income": TABLE["rate"].to_numpy()[FIRMS]})
    table.loc[:9, "k"] = None
    rows, _ = held_out(table, ignore=ignore)
    training, test = next(rows.splits(1, 0))
    before, after = (set(table["k"][part.cells.rows].dropna()) for part in (training, test))
    assert before.isdisjoint(after) and "k" not in training.feature_names
    assert "unseen values of k; a random split would flatter" in rows.describe(training, test).rows


def test_a_random_split_can_be_asked_for():
    for flag in ("group", "time"):
        rows, _ = held_out(with_firms(), **{flag: ""})
        assert rows.method == "random" and "k" in rows.table.feature_names


def test_an_entity_gets_a_warning_where_the_user_has_chosen_another_split():
    table = with_firms()
    for test, expected in ((np.arange(1500) >= 1000, True), (FIRMS >= 100, False)):
        found = held_out(table[~test], table[test], trust=["k"])[1].warnings
        assert ("`group='k'`" in " ".join(found)) == expected


@pytest.mark.parametrize("name, method", [("opened", "time"), ("date of birth", "random")])
def test_an_effect_that_turns_round_is_held_out_by_time(name, method):
    late = TABLE["opened"] > "2023-12-20"
    table = TABLE.assign(rate=np.where(late, 0.23 - TABLE["rate"], TABLE["rate"]))
    table.loc[:4, "opened"] = None
    rows, _ = held_out(table.rename(columns={"opened": name}))
    training, test = next(rows.splits(1, 0))
    assert rows.method == method and name in training.feature_names
    assert method == "random" or training.times.max() < test.times.min()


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
    assert report["savings"] < 0.15 and "unseen values of k" in report["summary"].split(". ")[0]


@pytest.mark.slow
def test_raw_ratings_are_judged_on_unseen_firms(command, tmp_path):
    grades = ["AAA", "AA", "A", "BBB", "BB", "B", "CCC", "CC", "C", "D"]
    notches = np.abs(np.subtract.outer(range(10), range(10)))
    pd.DataFrame(notches, grades, grades).to_csv(tmp_path / "costs.csv")
    flags = ["--label", "Rating", "--cost-matrix", tmp_path / "costs.csv", "--json", "--no-refit"]
    flags += ["--members", "trees", "--out", tmp_path / "model"]
    report = json.loads(command("fit", outside("raw/ratings.csv.gz"), *flags)[1])
    assert report["split"]["group"] in ("Symbol", "Name") and 0.15 < report["savings"] < 0.42
