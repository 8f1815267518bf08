"""A label with more values than two, some of which have no outcome."""

import json

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from tests.helpers import loan_table

FLAGS = ["--label", "status", "--positive", "default", "--cost-fn", "amount", "--cost-fp", "300"]
KNOWN = loan_table(600)
OPEN = np.arange(600) % 6
TABLE = KNOWN.assign(
    status=np.select([OPEN == 0, OPEN == 1], ["Pending", "refused"], KNOWN["status"]),
    amount=KNOWN["amount"].where(OPEN != 1),
)


@pytest.fixture
def run(command, tmp_path):
    def run(table, name, *arguments):
        table.to_csv(tmp_path / "rows.csv", index=False)
        status, out, err = command(name, tmp_path / "rows.csv", *arguments, "--json")
        return err if status else json.loads(out)

    return run


@pytest.mark.parametrize(
    "flags, cause",
    [
        ([], "has 'paid', 'Pending' and 'refused'. Name the other class with --negative"),
        (["--unknown", "pending"], "has 'paid' and 'refused'"),
        (["--negative", "paid"], "also has 'Pending' and 'refused'"),
        (["--negative", "*", "--unknown", "pendng"], "Did you mean 'Pending'"),
        (["--negative", "paid", "--unknown", "paid"], "only one of"),
        (["--unknown", "*"], "needs both"),
    ],
)
def test_each_value_needs_a_meaning(run, flags, cause):
    assert cause in run(TABLE, "evaluate", *FLAGS, "--probability", "rate", *flags)


@pytest.mark.parametrize(
    "flags",
    [
        ["--unknown", "pending", "refused"],
        ["--negative", "paid", "--unknown", "*"],
        ["--negative", "*", "--unknown", "pending", "--unknown", "refused"],
    ],
)
def test_rows_without_an_outcome_are_left_out_and_counted(run, flags):
    found = run(TABLE, "evaluate", *FLAGS, "--probability", "rate", *flags)
    expected = run(KNOWN[OPEN > 1], "evaluate", *FLAGS, "--probability", "rate")
    assert found["saved_interval"] == expected["saved_interval"] and found["unknown_rows"] == 200
    assert "no outcome: 200. The figures say nothing" in found["caveats"][1]


def test_blank_labels_can_be_unknown_and_a_model_remembers(run, tmp_path):
    table = KNOWN.assign(status=np.select([OPEN == 0, OPEN == 1], ["", "N/A"], KNOWN["status"]))
    flags = [
        *FLAGS,
        "--members",
        "trees",
        "--no-refit",
        "--currency",
        "EUR",
        "--out",
        tmp_path / "m",
    ]
    assert '--unknown ""' in run(table, "fit", *flags)
    fitted = run(table[:480], "fit", *flags, "--unknown", "")
    assert fitted["train_rows"] + fitted["test_rows"] == 320
    assert "no outcome: 160" in (tmp_path / "m/report.html").read_text()
    found = run(table[480:], "evaluate", "--model", tmp_path / "m")
    assert (found["test_rows"], found["unknown_rows"]) == (80, 40) and " EUR" in found["summary"]


def test_a_saved_frame_of_ordinal_costs_is_read_and_keeps_its_order(command, tmp_path):
    grades, random = ["low", "mid", "high"], np.random.default_rng(0)
    costs = kc.costs.with_review(kc.costs.ordinal(grades, under=3), 0.8)
    costs.to_csv(tmp_path / "costs.csv")
    scores = pd.DataFrame(random.dirichlet(np.ones(3), 300), columns=grades)
    labels = np.array(grades)[random.multinomial(1, scores).argmax(axis=1)]
    scores.add_prefix("p_").assign(grade=labels).to_csv(tmp_path / "rows.csv", index=False)
    flags = [tmp_path / "rows.csv", "--label", "grade", "--cost-matrix", tmp_path / "costs.csv"]
    scored = ["--probability", "p_high", "p_low", "p_mid", "--json"]
    found = json.loads(command("evaluate", *flags, *scored)[1])
    expected = kc.report(labels, scores, costs).to_dict()
    assert found["classes"] == grades and found["decisions"] == [*grades, "review"]
    assert found["total_cost"] == pytest.approx(expected["total_cost"])
