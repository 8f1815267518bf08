"""`evaluate`, and the flags of `fit` and `compare` that hold rows out."""

import io
import json
import shutil

import lightgbm
import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from keras_costsens.cli import main
from tests.helpers import STORED, loan_table, outside

COSTS = ["--cost-fn", "amount", "--cost-fp", "amount * rate"]
BINARY = ["--label", "status", "--positive", "default", "late", *COSTS]
QUICK = ["--members", "trees", "--quiet"]


def book(rows, seed, shift=0):
    """With two bad values of the label, customers, and today's decisions."""
    table = loan_table(rows, seed)
    table.loc[(table["status"] == "default") & (table["months"] == 12), "status"] = "late"
    opened = pd.to_datetime(table["opened"]) + pd.Timedelta(days=shift)
    today = np.where(table["rate"] > 0.17, "positive", "PAID")
    return table.assign(
        opened=opened, today=today, customer=f"c{seed}-" + (table.index // 3).astype(str)
    )


def paid(table, refused):
    bad = table["status"] != "paid"
    return table["amount"] @ (bad & ~refused) + (table["amount"] * table["rate"]) @ (refused & ~bad)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    book(900, 0).to_csv(folder / "old.csv", index=False)
    book(300, 1, shift=900).rename(columns=str.upper).to_csv(folder / "new.csv", index=False)
    roles = ["--time", "opened", "--group", "customer", "--policy", "today"]
    arguments = ["fit", folder / "old.csv", *BINARY, *QUICK, *roles, "--test", folder / "new.csv"]
    for name, more in (("measured", ["--no-refit"]), ("refitted", [])):
        assert main(list(map(str, [*arguments, *more, "--out", folder / name]))) == 0
    return folder


@pytest.fixture
def evaluated(command, tmp_path):
    def run(table, *arguments):
        table.to_csv(tmp_path / "rows.csv", index=False)
        status, out, err = command("evaluate", tmp_path / "rows.csv", *arguments, "--json")
        return json.loads(out) if status == 0 else err

    return run


def test_evaluate_repeats_the_report_of_fit_and_totals_what_decide_does(command, folder, evaluated):
    new, model = book(300, 1, shift=900), folder / "measured"
    found = evaluated(new, "--model", model, "--policy", "today")
    fitted = json.loads((model / "report.json").read_text())
    for key in ("total_cost", "saved_interval", "policy", "periods", "importance"):
        assert found[key] == fitted[key] and found[key]
    out = command("decide", model, folder / "new.csv", "--reasons", 2)[1]
    decided = pd.read_csv(io.StringIO(out))
    assert found["total_cost"] == pytest.approx(paid(new, decided["decision"] == "positive"))
    assert found["policy_cost"] == pytest.approx(paid(new, new["today"] == "positive"))
    assert (decided["reason_1"] == "rate = " + new["rate"].astype(str)).mean() > 0.6
    assert found["warnings"] == [] and found["importance"][0]["column"] == "rate"
    assert fitted["split"] == {"method": "file", "time": "opened", "group": "customer"}
    assert not {"opened", "customer", "today"} & set(found["columns"])


def test_the_refitted_model_has_seen_every_row_and_the_figures_have_not(folder, evaluated):
    measured, refitted = (
        json.loads((folder / name / "report.json").read_text()) for name in ("measured", "refitted")
    )
    assert (refitted["train_rows"], refitted["refit_rows"], measured["refit_rows"]) == (
        900,
        1200,
        None,
    )
    assert refitted["total_cost"] == measured["total_cost"]
    assert "trained again, on all 1,200 rows" in (folder / "refitted/report.html").read_text()
    whole = pd.concat([book(900, 0), book(300, 1, shift=900)])
    X, bad = (
        whole.drop(columns=["status", "opened", "today", "customer"]),
        whole["status"] != "paid",
    )
    costs = kc.costs.binary(fn=X["amount"], fp=X["amount"] * X["rate"])
    groups = np.unique(whole["customer"], return_inverse=True)[1]
    model = kc.CostSensitiveClassifier(members="trees", random_state=0)
    expected = model.fit(X, bad, costs, groups=groups, times=whole["opened"]).predict_proba(X)
    saved = kc.load(folder / "refitted").decide(X)["probability_positive"]
    assert np.corrcoef(saved, expected[:, 1])[0, 1] > 0.99
    assert "was trained on" in evaluated(whole[500:], "--model", folder / "refitted")["warnings"][0]


def test_a_wrong_unit_is_named_by_both_commands(command, folder, evaluated, tmp_path):
    new = book(200, 2).assign(months=lambda table: table["months"] / 3)
    found = evaluated(new, "--model", folder / "measured")
    assert [move["column"] for move in found["drift"]] == ["months"]
    assert "'months' has moved" in command("decide", folder / "measured", tmp_path / "rows.csv")[2]


def test_a_new_value_of_the_label_needs_a_word(folder, evaluated):
    new = book(100, 2)
    new.loc[4, "status"] = "current"
    assert "'current' in row 6, which training did not" in evaluated(
        new, "--model", folder / "measured"
    )
    found = evaluated(new, "--model", folder / "measured", "--positive", "late", "default")
    assert "counts as negative" in found["warnings"][0]
    for values in (["paid"], ["late"], ["late", "default", "defualt"]):
        assert "does not fit" in evaluated(
            new, "--model", folder / "measured", "--positive", *values
        )


def test_scores_from_lightgbm_give_the_totals_computed_by_hand(evaluated):
    old, new, columns = book(900, 0), book(500, 1), ["rate", "amount"]
    peer = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(old[columns], old["status"] != "paid")
    p = peer.predict_proba(new[columns])[:, 1]
    expected = paid(new, pd.Series(p > (1 - p) * new["rate"]))
    new = new.assign(score=p, probability_paid=1 - p, p_positive=p)
    for scores in (["score"], ["probability_paid"], ["p_positive", "probability_paid"]):
        found = evaluated(new, *BINARY, "--probability", *scores)
        assert found["total_cost"] == pytest.approx(expected)
    assert found["baseline_cost"] == pytest.approx(min(paid(new, p > 2), paid(new, p < 2)))
    assert "badly calibrated" in found["warnings"][0]


def test_scores_of_several_classes_go_by_name_even_if_one_does_not_occur(evaluated):
    p = np.random.default_rng(0).dirichlet(np.ones(3), 30)
    grades = ["A", "AA", "B"]
    table = pd.DataFrame(p, columns=grades).add_prefix("p_").assign(y=["A", "AA"] * 15)
    costs = [word for d in grades for k in grades if d != k for word in ("--cost", d, k, 1)]
    found = evaluated(table, "--label", "y", *costs, "--probability", *table.columns[[2, 0, 1]])
    assert found["total_cost"] == np.sum(np.array(grades)[p.argmax(axis=1)] != table["y"])


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (BINARY, "--model --probability is required"),
        ([*BINARY, "--probability", "months"], "'months' must be from 0 to 1.*row 2"),
        ([*BINARY, "--probability", "Annual income"], "needs a value in every row"),
        ([*BINARY, "--probability", "rate", "half"], "a column for each of the classes"),
        ([*BINARY, "--probability", "p_paid"], "named after 'paid'"),
        ([*BINARY, "--probability", "p_paid", "p_positive"], "must sum to 1"),
        (["--probability", "rate"], "needs --label"),
        (["--model", STORED / "folder_v1"], "Give --label"),
    ],
)
def test_a_mistake_is_named(evaluated, arguments, cause):
    table = book(60, 0).assign(half=0.5, p_paid=0.5, p_positive=0.1)
    assert pd.Series(evaluated(table, *arguments)).str.contains(cause).all()


def test_a_released_folder_is_evaluated_with_the_label_in_its_report(evaluated, tmp_path):
    model = shutil.copytree(STORED / "folder_v1", tmp_path / "model")
    (model / "report.json").write_text('{"label": "bad"}')
    rows = pd.read_csv(STORED / "folder_v1_decisions.csv").assign(bad=[0, 1] * 10)
    found = evaluated(rows, "--model", model, "--policy", "decision")
    assert found["total_cost"] == found["policy_cost"] > 0 and found["drift"] == []


def test_a_report_replaces_only_a_report(command, folder, tmp_path):
    def written(out, *more):
        return command(
            "evaluate", folder / "new.csv", "--model", folder / "measured", "--out", out, *more
        )

    assert written(tmp_path / "r")[0] == 0 and "already exists" in written(tmp_path / "r")[2]
    (tmp_path / "r/mine.txt").write_text("kept")
    assert written(tmp_path / "r", "--overwrite")[0] == 0 and len(list(tmp_path.glob("r/*"))) == 3
    assert "holds a model" in written(folder / "measured", "--overwrite")[2]
    (tmp_path / "r/report.json").write_text("{}")
    assert "not written by" in written(tmp_path / "r", "--overwrite")[2]


def test_a_test_file_that_breaks_the_rule_gets_a_warning(command, folder, tmp_path):
    book(90, 0).to_csv(tmp_path / "same.csv", index=False)
    roles = ["--time", "opened", "--group", "customer", "--policy", "today", "--epochs", 1]
    status, out, err = command(
        "compare", folder / "old.csv", *BINARY, *roles, "--test", tmp_path / "same.csv", "--json"
    )
    assert status == 0 and "are earlier in 'opened'" in err and "90 test rows share" in err
    costs = {row["method"]: row["total_cost"] for row in json.loads(out)["rows"]}
    assert costs["policy"] == pytest.approx(paid(book(90, 0), book(90, 0)["today"] == "positive"))


@pytest.mark.slow
def test_the_leaks_of_lending_club_are_named(command, tmp_path):
    costs = ["--cost-fn", "0.75 * loan_amnt", "--cost-fp", "0.2 * loan_amnt", "--time", "issue_d"]
    defaults = ["Charged Off", "Does not meet the credit policy. Status:Charged Off"]
    labels = ["--label", "loan_status", "--positive", *defaults]
    source = outside("raw/lending_club.csv.gz")
    err = command("fit", source, *labels, *costs, *QUICK, "--no-refit", "--out", tmp_path / "m")[2]
    warnings = " ".join(line for line in err.splitlines() if "leak" in line)
    for name in ("recoveries", "total_rec_prncp", "last_pymnt_d", "settlement_amount"):
        assert repr(name) in warnings
    assert "'int_rate'" not in warnings and "'annual_inc'" not in warnings
