"""`evaluate`, and the flags of `fit` and `compare` that hold rows out."""

import io
import json
import shutil
import tracemalloc

import lightgbm
import numpy as np
import pandas as pd
import pytest

from keras_costsens.cli import main
from tests.helpers import STORED, loan_table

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
def folder(tmp_path_factory, without_saved_model):
    folder = tmp_path_factory.mktemp("evaluate")
    book(900, 0).to_csv(folder / "old.csv", index=False)
    book(300, 1, shift=900).rename(columns=str.upper).to_csv(folder / "new.csv", index=False)
    roles = ["--time", "opened", "--group", "customer", "--policy", "today"]
    arguments = ["fit", folder / "old.csv", *BINARY, *QUICK, *roles, "--test", folder / "new.csv"]
    with without_saved_model():
        assert main(list(map(str, [*arguments, "--out", folder / "measured"]))) == 0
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
    assert decided["reason_1"].str.partition(" = ")[0].mode().item() == "rate"
    assert found["warnings"] == [] and found["importance"][0]["column"] == "rate"
    assert fitted["split"] == {"method": "file", "time": "opened", "group": "customer"}
    assert not {"opened", "customer", "today"} & set(found["columns"])


def test_the_rows_of_a_test_file_are_never_trained_on(folder):
    report = json.loads((folder / "measured/report.json").read_text())
    assert (report["train_rows"], report["refit_rows"]) == (900, None)
    assert json.loads((folder / "measured/model.json").read_text())["profile"]["rows"] == 900


def test_the_refitted_model_has_seen_every_row_and_the_figures_have_not(command, folder, tmp_path):
    roles = ["--time", "opened", "--group", "customer", "--policy", "today"]
    out = command("fit", folder / "old.csv", *BINARY, *QUICK, *roles, "--out", tmp_path, "--json")[
        1
    ]
    assert json.loads(out)["train_rows"] < 700 and json.loads(out)["refit_rows"] == 900
    assert "trained again, on all 900 rows" in (tmp_path / "report.html").read_text()
    assert json.loads((tmp_path / "model.json").read_text())["profile"]["rows"] == 900


@pytest.mark.parametrize("seen, stops", [(15, False), (20, True), (200, True)])
def test_evaluate_stops_if_a_tenth_was_trained_on(folder, evaluated, seen, stops):
    rows = pd.concat([book(900, 0)[:seen], book(200, 2)[seen:]])
    found = evaluated(rows, "--model", folder / "measured")
    assert (f"About {seen / 200:.0%} of the rows" in found) == stops
    assert stops or found["test_rows"] == 200


def test_the_page_calls_a_class_by_its_values(command, folder, tmp_path):
    arguments = ["--model", folder / "measured", "--policy", "today", "--limit", "positive", 60]
    out = command("evaluate", folder / "new.csv", *arguments, "--currency", "€", "--out", tmp_path)[
        1
    ]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    saved = json.loads((tmp_path / "report.json").read_text())["saved"]
    for text in (out, page):
        assert (
            "late / default" in text
            and "positive" not in text
            and f"€{round(saved, -4):,.0f}" in text
        )
        assert "a decision does not change the outcome" in text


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
    model = ["--model", folder / "measured"]
    assert "--negative" in evaluated(new, *model, "--positive", "late", "default")
    assert evaluated(new, *model, "--negative", "current")["test_rows"] == 100
    assert evaluated(new, *model, "--unknown", "current")["test_rows"] == 99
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
    assert found["miscalibration"]["cost_interval"][0] < 0 and not found["warnings"]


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


def test_a_test_file_that_breaks_the_rule_stops(command, folder, tmp_path):
    book(900, 0)[:90].to_csv(tmp_path / "same.csv", index=False)
    arguments = ["compare", folder / "old.csv", *BINARY, "--test", tmp_path / "same.csv"]
    for roles, cause in (
        (["--time", "opened"], "are earlier in --time 'opened'"),
        (["--group", "customer"], "90 share their --group 'customer'"),
        ([], "About 100% of the rows of same.csv"),
    ):
        status, _, err = command(*arguments, *roles)
        assert status == 2 and cause in err


@pytest.mark.slow
def test_compare_judges_the_policy_on_a_test_file(command, folder):
    roles = ["--time", "opened", "--group", "customer", "--policy", "today", "--epochs", 1]
    out = command(
        "compare", folder / "old.csv", *BINARY, *roles, "--test", folder / "new.csv", "--json"
    )[1]
    costs = {row["method"]: row["total_cost"] for row in json.loads(out)["rows"]}
    assert costs["policy"] == pytest.approx(paid(book(300, 1), book(300, 1)["today"] == "positive"))


@pytest.mark.slow
def test_one_cost_matrix_is_not_copied_for_every_row(command, tmp_path):
    random, classes = np.random.default_rng(0), [f"k{index}" for index in range(60)]
    matrix = random.integers(1, 9, (60, 60)) * (1 - np.eye(60))
    pd.DataFrame(matrix, classes, classes).to_csv(tmp_path / "costs.csv")
    p, labels = random.dirichlet(np.ones(60), 3000), random.integers(60, size=3000)
    table = pd.DataFrame(p, columns=classes).add_prefix("p_")
    table.assign(y=np.array(classes)[labels]).to_parquet(tmp_path / "rows.parquet")
    flags = ["--label", "y", "--cost-matrix", tmp_path / "costs.csv", "--probability", *table]
    tracemalloc.start()
    out = command("evaluate", tmp_path / "rows.parquet", *flags, "--json")[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert json.loads(out)["total_cost"] == matrix[(p @ matrix.T).argmin(axis=1), labels].sum()
    assert peak < 3000 * matrix.nbytes
