"""Columns and costs that give the label away, and a decision that changes it."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import keras_costsens as kc
from keras_costsens._utils.notes import Notes
from keras_costsens.cli.messages import with_flags
from keras_costsens.tabular.checks.holdout import HoldOut
from tests.helpers import held_out, loan_table, outside

TABLE = loan_table(1500)
BAD = (TABLE["status"] == "default").to_numpy()
NOISE = np.random.default_rng(1).random((3, 1500))
BINARY = ["--label", "status", "--positive", "default", "--cost-fp", "0.2 * amount"]
QUICK = ["--members", "trees", "--no-refit", "--quiet", "--json"]


def after(days):
    return pd.to_datetime(TABLE["opened"]) + pd.to_timedelta(days.round(), "D")


LEAKS = {
    "alone": {"recovered": np.where(BAD, TABLE["amount"] / 2, np.nan)},
    "a code": {"closed as": np.where(BAD, "written off", np.where(NOISE[0] < 0.5, "a", "b"))},
    "in some rows": {
        "settled": np.where(BAD & (NOISE[0] < 0.2), "Y", "N"),
        "fee": np.where(BAD & (NOISE[1] < 0.2), NOISE[2], 0),
    },
    "in some rows, spelled otherwise": {
        "collected": np.where(BAD & (NOISE[0] < 0.3), NOISE[2], -1),
        "score": np.where(BAD & (NOISE[1] < 0.3), np.nan, NOISE[0]),
        "stage": np.where(BAD & (NOISE[0] > 0.7), "legal", np.where(NOISE[1] < 0.5, "a", "b")),
    },
    "between two columns": {"due": 1000 * NOISE[0], "paid in": 1000 * NOISE[0] - 3 * BAD},
    "beside the amount": {
        "repaid": TABLE["amount"] * np.where(BAD, 0.3 + 0.2 * NOISE[0], 1.1),
        "received": TABLE["amount"] * np.where(BAD, 0.3 + 0.2 * NOISE[1], 1.1),
    },
    "beside a date": {"closed": after(np.where(BAD, 30, 200) + 100 * NOISE[0])},
    "a part of a sum": {
        "received": 3 * BAD + NOISE[0] + NOISE[1],
        "capital": 3 * BAD + NOISE[0],
        "interest": NOISE[1],
    },
}


def to_ignore(error):
    return shlex.split(with_flags(str(error)).rpartition("--ignore")[2])


@pytest.mark.parametrize("kind", LEAKS)
def test_all_the_leaks_are_named_at_once_and_no_other_column(kind):
    table = TABLE.assign(**LEAKS[kind], noise=NOISE[2])
    with pytest.raises(ValueError, match="`trust`") as caught:
        held_out(table)
    assert sorted(to_ignore(caught.value)) == sorted(LEAKS[kind])
    for way_on in ({"ignore": list(LEAKS[kind])}, {"trust": list(LEAKS[kind])}, {"trust": ["*"]}):
        rows, _ = held_out(table, **way_on)
        assert set(LEAKS[kind]).isdisjoint(rows.table.feature_names) == ("ignore" in way_on)


@pytest.mark.parametrize("factor", [1, TABLE["amount"]])
def test_a_leak_of_one_class_among_three_stops(run, factor):
    status = TABLE["status"].where(BAD | (NOISE[0] < 0.5), "late")
    table = TABLE.assign(status=status, recovered=factor * (2 * BAD + 1 + NOISE[1]))
    costs = ["--cost", "approve", "default", "amount", "--cost", "decline", "*", "500"]
    assert to_ignore(run("fit", table, "--label", "status", *costs)) == ["recovered"]


def stop_of(table, label="target"):
    """The columns that are named as leaks."""
    classes = sorted(map(str, table[label].unique()))
    problem = kc.Problem(label, costs=pd.DataFrame(1 - np.eye(len(classes)), classes, classes))
    try:
        HoldOut.of(table, problem, None, Notes())
    except ValueError as error:
        return to_ignore(error)
    return []


@pytest.mark.parametrize(
    "name", ["iris", "wine", "breast_cancer", pytest.param("digits", marks=pytest.mark.slow)]
)
def test_an_easy_table_goes_on_and_only_a_planted_leak_is_named(name):
    table = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert stop_of(table) == stop_of(table.sample(frac=0.8, random_state=0)) == []
    noise = np.random.default_rng(0).random(len(table))
    assert stop_of(table.assign(late=table["target"] + noise / 2)) == ["late"]


def test_a_copy_of_the_label_with_a_wrong_cell_is_a_leak_in_an_easy_table():
    table = datasets.load_breast_cancer(as_frame=True).frame
    treated = np.where(table["target"] ^ (table.index == 7), "watch", "chemo")
    assert stop_of(table.assign(treated=treated)) == ["treated"]


def test_a_column_is_no_leak_for_its_name():
    table = TABLE.assign(total_rec_fee=BAD + NOISE[0] / 2, total_rec_days=NOISE[1])
    assert stop_of(table, "status") == ["total_rec_fee"]


def test_leaks_that_hide_one_another_are_all_named():
    noise = pd.DataFrame(np.random.default_rng(2).random((1500, 12))).add_prefix("noise ")
    grades, before = np.array(list("ABCDE")), (4 * NOISE[1]).astype(int)
    late = {"fee": BAD * NOISE[0], "before": grades[before], "after": grades[before + BAD]}
    table = pd.concat([TABLE.drop(columns="rate"), noise], axis=1).assign(**late)
    assert sorted(stop_of(table, "status")) in (["before", "fee"], ["after", "fee"])


def test_to_trust_one_column_hides_no_other():
    table = TABLE.assign(**LEAKS["alone"], **LEAKS["beside the amount"])
    with pytest.raises(ValueError) as caught:
        held_out(table, trust=["recovered", "repaid", "amount"])
    assert to_ignore(caught.value) == ["received"]


def test_a_later_date_stops_only_if_it_goes_with_the_label():
    table = TABLE.assign(due=after(300 * NOISE[0]), last_seen=after(300 * NOISE[1] + 100 * BAD))
    with pytest.raises(ValueError, match="later than 'opened'") as caught:
        held_out(table, time="opened")
    assert to_ignore(caught.value) == ["last_seen"]
    _, notes = held_out(table, time="opened", ignore=["last_seen"])
    assert "dates in 'due' are mostly later" in notes.warnings[0]


def test_an_identifier_and_an_odd_cost_get_a_warning():
    assert held_out(TABLE)[1].warnings == []
    table = TABLE.assign(customer=TABLE.index + 1000, ref=TABLE.index.map(hex))
    odd, *identifiers = held_out(table, fn="amount / 100", cost_tp=50)[1].warnings
    assert "wrong decision is cheaper" in odd
    assert [text.split("'")[1] for text in identifiers] == ["customer", "ref"]


@pytest.fixture
def run(command, tmp_path):
    def run(name, table, *arguments):
        table.to_csv(tmp_path / "rows.csv", index=False)
        out = ["--out", tmp_path / "model", *QUICK] if name == "fit" else ["--json"]
        status, printed, err = command(name, tmp_path / "rows.csv", *arguments, *out)
        if status:
            assert (status, printed, err.count("\n")) == (2, "", 1)
            assert name != "fit" or not (tmp_path / "model").exists()
        return err if status else json.loads(printed)

    return run


@pytest.mark.parametrize("name", ["fit", "compare"])
def test_a_leak_stops_before_anything_is_saved(run, name):
    err = run(name, TABLE.assign(**LEAKS["a code"]), *BINARY, "--cost-fn", "amount")
    assert err.endswith("--ignore 'closed as'\n")


@pytest.mark.parametrize(
    "name, more",
    [("fit", []), ("fit", ["--ignore", "claim"]), ("evaluate", ["--probability", "rate"])],
)
@pytest.mark.parametrize("share", [1, 0.3])
def test_a_cost_that_gives_the_label_away(run, name, more, share):
    table = TABLE.assign(claim=TABLE["amount"] * (BAD & (NOISE[0] < share)))
    err = run(name, table, *BINARY, "--cost-fn", "claim - 1", *more)
    assert "--outcome claim" in err and "--trust claim" in err


def test_a_cost_may_give_it_away_through_two_columns(run):
    table = TABLE.assign(repaid=TABLE["amount"] * np.where(BAD, NOISE[0], 1))
    flags = ["--cost-fn", "amount - repaid + 1", "--ignore", "repaid"]
    assert "through 'amount - repaid + 1'" in run("fit", table, *BINARY, *flags)


def test_a_trusted_cost_stays_trusted_in_the_model(run, tmp_path):
    table = TABLE.assign(claim=TABLE["amount"] * BAD)
    run("fit", table[:1000], *BINARY, "--cost-fn", "claim", "--trust", "claim")
    assert run("evaluate", table[1000:], "--model", tmp_path / "model")["savings"] > 0.9


def test_a_policy_by_lot_that_moves_the_label_stops(run):
    by_lot = np.where(NOISE[0] < 0.5, "default", "paid")
    moved = TABLE["status"].where((by_lot == "paid") | (NOISE[1] < 0.4), "paid")
    flags = [*BINARY, "--cost-fn", "amount", "--policy", "today"]
    scored = [*flags, "--probability", "rate"]
    trial = TABLE.assign(today=by_lot, status=moved)
    for err in (run("fit", trial, *flags), run("evaluate", trial, *scored)):
        assert "The decision seems to change the outcome" in err and "--trust today" in err
        assert "`kc.costs.from_trial`" in err
    assert run("evaluate", trial, *scored, "--trust", "today")["policy"]
    assert run("evaluate", TABLE.assign(today=by_lot), *scored)["policy"]
    by_rule = np.where(TABLE["région"] == "Süd", "default", "paid")
    assert run("evaluate", TABLE.assign(today=by_rule), *scored)["policy"]


def test_a_column_of_the_decisions_own_names_is_no_feature():
    sent = np.where(NOISE[0] < 0.5, "Mail", "skip")
    table = TABLE.assign(sent=sent, visit=NOISE[1] < 0.1 + 0.1 * (sent == "Mail"))
    problem = kc.Problem("visit", costs={"mail": {True: -4.7, False: 0.3}, "skip": {"*": 0}})
    with pytest.raises(ValueError, match="'sent' holds the names of the decisions"):
        HoldOut.of(table, problem, None, Notes())
    with pytest.raises(ValueError, match="seems to change the outcome"):
        HoldOut.of(table, problem.replace(ignore="sent"), None, Notes())
    rows = HoldOut.of(table, problem.replace(trust="sent"), None, Notes())
    assert "sent" in rows.table.feature_names


def test_a_feature_may_hold_the_names_of_the_classes():
    table = TABLE.assign(last_loan=np.where(NOISE[0] < 0.3, "default", "paid"))
    assert "last_loan" in held_out(table)[0].table.feature_names


@pytest.mark.slow
def test_the_leaks_of_lending_club_are_named_at_once(run):
    loans = pd.read_csv(outside("raw/lending_club.csv.gz"), dtype=str)
    flags = [
        "--label",
        "loan_status",
        "--cost-fn",
        "0.75 * loan_amnt",
        "--cost-fp",
        "0.2 * loan_amnt",
    ]
    flags += [
        "--positive",
        *loans["loan_status"][loans["loan_status"].str.contains("Off")].unique(),
    ]
    flags += ["--negative", "*"]
    leaks = to_ignore(run("fit", loans, *flags))
    late = r"^(total_(pymnt|rec)|last_(pymnt|credit))|recover|settlement"
    assert sorted(leaks) == sorted(loans.filter(regex=late))
    assert run("fit", loans, *flags, "--ignore", *leaks)["savings"] < 0.25


@pytest.mark.slow
def test_none_of_the_tables_with_costs_stops():
    cells = ["cost_tp", "cost_fp", "cost_fn", "cost_tn"]
    stopped = {}
    for path in outside("example_costs").glob("*.csv.gz"):
        if path.name.startswith("job_length"):
            classes = ["VF", "F", "M", "L"]
            problem = kc.Problem("label", costs=pd.DataFrame(1 - np.eye(4), classes, classes))
        else:
            problem = kc.Problem("label", positive=1, ignore=cells, **{c: c for c in cells})
        try:
            HoldOut.of(path, problem, None, Notes())
        except ValueError as error:
            stopped[path.name] = to_ignore(error)
    assert stopped == {}
