import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import StratifiedShuffleSplit

import keras_costsens as kc
from keras_costsens._utils.notes import Notes
from keras_costsens.cli import main
from keras_costsens.tabular.io import raw_table
from keras_costsens.tabular.problem.read_rows import read_rows
from tests.helpers import BLOCK_PACKAGE, loan_problem, loan_table, run_python

TABLE = loan_table(800).replace({"paid": "<b>paid</b>"})
COSTS = ["--cost-fn", "amount", "--cost-fp", "amount * rate * months / 12"]
BINARY = ["--label", "status", "--positive", "default", *COSTS]


def save(table, path):
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    source = save(TABLE, folder / "loans.csv")
    arguments = [*BINARY, "--ignore", "months", "--time=", "--no-refit", "--epochs=20"]
    assert main(["fit", str(source), *arguments, "--out", f"{folder}/m"]) == 0
    return folder / "m"


@pytest.fixture
def decided(command, model, tmp_path):
    def run(table, *arguments, folder=model):
        status, out, err = command("decide", folder, save(table, tmp_path / "new.csv"), *arguments)
        assert status == 0, err
        return pd.read_csv(io.StringIO(out)), err

    return run


def test_the_report_is_what_decide_does_on_the_held_out_rows(model, decided, monkeypatch):
    monkeypatch.setattr(raw_table, "_CHUNK_CELLS", 500)
    bad = TABLE["status"] == "default"
    _, held = next(StratifiedShuffleSplit(1, test_size=0.25, random_state=0).split(bad, bad))
    rows, _ = decided(TABLE.iloc[held])
    added = ["decision", "probability_<b>paid</b>", "probability_default", "expected_cost"]
    assert list(rows) == [*TABLE, *added, "expected_cost_<b>paid</b>", "expected_cost_default"]
    pd.testing.assert_frame_equal(rows[list(TABLE)], TABLE.iloc[held].reset_index(drop=True))
    bad, refused, p = rows["status"] == "default", rows["decision"] == "default", rows[added[2]]
    fn, fp = rows["amount"], rows["amount"] * rows["rate"] * rows["months"] / 12
    np.testing.assert_allclose(rows["expected_cost"], np.minimum(p * fn, (1 - p) * fp), rtol=1e-4)
    np.testing.assert_allclose(rows.iloc[:, -2:], np.c_[p * fn, (1 - p) * fp], rtol=1e-4)
    report = json.loads((model / "report.json").read_text())
    assert report["total_cost"] == pytest.approx(fn @ (bad & ~refused) + fp @ (refused & ~bad))
    assert report["baseline_cost"] == pytest.approx(min(fn @ bad, fp @ ~bad))
    assert sum(cell["cost"] for cell in report["breakdown"]) == pytest.approx(report["total_cost"])
    assert report["brier"] == pytest.approx(brier_score_loss(bad, p), rel=1e-5)
    assert report["savings_interval"][0] < report["savings"] < report["savings_interval"][1]
    assert report["savings"] > 0.2 and "months" not in report["columns"]


def test_the_page_is_self_contained_and_keeps_text_as_text(model):
    page = (model / "report.html").read_text()
    assert "&lt;b&gt;paid" in page and "<b>paid" not in page
    assert "<circle" in page and not re.search(r"src=|href=|url\(|<script", page)


@pytest.mark.slow
def test_the_saved_model_decides_alike_without_the_package(model, decided, tmp_path):
    new = loan_table(200, seed=1)
    new.loc[:2, "région"] = "Ost"
    rows, err = decided(new)
    assert "3 in 'région'" in err
    code = """
import json, pandas as pd, tensorflow as tf
folder, table = sys.argv[1], pd.read_csv(sys.argv[2])
about = json.load(open(folder + "/model.json"))
loaded = tf.saved_model.load(folder + "/saved_model")
serve = loaded.signatures["serving_default"]
specs, names = serve.structured_input_signature[1], about["saved_model_inputs"]
inputs = {name: tf.constant(table[c].tolist(), specs[name].dtype) for c, name in names.items()}
print(json.dumps([about["costs"]["decisions"][i] for i in serve(**inputs)["decision"]]))"""
    served = json.loads(run_python(BLOCK_PACKAGE + code, model, tmp_path / "new.csv"))
    with pytest.warns(UserWarning, match="unseen"):
        in_python = kc.CostSensitiveClassifier.load(model).predict(new)
    assert served == rows["decision"].tolist() == in_python.tolist()


def test_new_formulas_need_no_retraining(decided):
    new = loan_table(100, seed=1).assign(fee=50).rename(columns=str.upper).iloc[:, ::-1]
    before, _ = decided(new)
    after, err = decided(new, "--cost-fp", "fee", "--cost-tn", "-amount*rate")
    p = before["probability_default"]
    assert after["probability_default"].equals(p) and "Costs used" in err
    accept, refuse = (p - (1 - p) * new["RATE"]) * new["AMOUNT"], (1 - p) * 50
    assert (after["decision"] == "default").equals(refuse < accept)
    assert set(decided(new, "--cost", "review", "*", "-1")[0]["decision"]) == {"review"}


def test_a_failed_decide_writes_nothing_and_nothing_is_replaced(
    command, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(raw_table, "_CHUNK_CELLS", 500)
    source = save(
        TABLE.assign(amount=TABLE["amount"].where(TABLE.index != 700)), tmp_path / "a.csv"
    )
    for destination in ([], ["--out", tmp_path / "out.csv"]):
        status, out, err = command("decide", model, source, *destination)
        assert (status, out) == (2, "") and "row 702: 'amount' is missing" in err
    assert list(tmp_path.iterdir()) == [source]
    assert "already exists" in command("decide", model, source, "--out", source)[2]
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "already exists" in command("decide", model, source, "--out=~/a.csv")[2]
    assert "does not exist" in command("decide", model, "~$loans.xlsx")[2]
    assert "new decision" in command("decide", model, source, "--cost", "defualt", "default", 1)[2]
    save(TABLE.rename(columns={"rate": "rates"}), source)
    assert "lacks the column 'rate'. Did you mean 'rates'?" in command("decide", model, source)[2]


def test_three_decisions(command, decided, tmp_path):
    cells = ["approve default amount", "review * 0.15*amount", "decline paid 0.3*amount"]
    costs = [word for cell in cells for word in ("--cost", *cell.split())]
    source, out = save(loan_table(800), tmp_path / "loans.csv"), tmp_path / "m"
    flags = ["--label", "status", *costs, "--members", "trees", "--no-refit"]
    assert command("fit", source, *flags, "--out", out)[0] == 0
    rows, _ = decided(loan_table(300, seed=1), folder=out)
    p = rows["probability_default"]
    expected = pd.DataFrame({"approve": p, "review": 0.15, "decline": 0.3 * (1 - p)}).idxmin(axis=1)
    assert rows["decision"].tolist() == expected.tolist() and expected.nunique() == 3


@pytest.mark.slow
def test_several_classes(command, decided, tmp_path):
    table, grades = loan_table(600).drop(columns="status"), ["low", "mid", "high"]
    source = save(table.assign(grade=pd.qcut(table["rate"], 3, grades)), tmp_path / "grades.csv")
    arguments = [source, "--label", "grade", "--trust", "rate", "--epochs", 20]
    for i, j in np.argwhere(1 - np.eye(3)):
        arguments += ["--cost", grades[i], grades[j], f"{abs(i - j)} * amount"]
    assert command("fit", *arguments, "--no-refit", "--out", tmp_path / "m")[0] == 0
    rows, _ = decided(table.assign(rate=[0.04, 0.115, 0.19] * 200), folder=tmp_path / "m")
    assert (rows["decision"] == grades * 200).mean() > 0.95
    rows = json.loads(command("compare", *arguments, "--splits", 1, "--json")[1])["rows"]
    assert min(row["savings"] for row in rows if row["method"] != "constant") > 0.7


def test_earlier_decisions_make_way_for_the_new(decided):
    first, _ = decided(loan_table(50, seed=1), "--reasons", 1)
    second, err = decided(first, "--cost-fp", "1")
    added = list(first.loc[:, "decision":])
    assert "already had 'decision'" in err and not second["decision"].equals(first["decision"])
    assert set(second["decision"]) == {"default"} and "reason_1" not in second
    assert (
        second[[f"{name}_old" for name in added]].to_numpy().tolist()
        == first[added].to_numpy().tolist()
    )
    third, _ = decided(second)
    assert third["decision"].equals(first["decision"]) and third.columns.is_unique


def test_earlier_decisions_are_no_features(decided, tmp_path):
    rows, _ = decided(TABLE.assign(probability_of_rain=np.arange(800) % 7 / 7), "--reasons", 1)
    own = ["amount", "rate", "months", "Annual income", "région", "opened", "probability_of_rain"]
    table = read_rows(rows, loan_problem(), notes := Notes())
    assert table.feature_names == own and "what `decide` adds: 'decision'" in notes.notes[0]
    trusted = read_rows(rows, loan_problem(trust="probability_default"), notes)
    assert trusted.feature_names == [*own, "probability_default"]
    assert "decision" in read_rows(TABLE.assign(decision=1), loan_problem(), notes).feature_names


def test_the_estimator_refuses_the_columns_of_an_earlier_decision():
    rows, labels = TABLE.drop(columns="status").assign(expected_cost=1), TABLE["rate"] > 0.1
    with pytest.raises(ValueError, match=r"trust=\['expected_cost'\]"):
        kc.CostSensitiveClassifier(members="trees").fit(rows, labels)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("factor, side", [(10, "larger"), (100, "larger"), (0.1, "smaller")])
def test_a_skewed_amount_in_another_unit_stops(model, factor, side):
    loaded = kc.load(model)
    with pytest.raises(ValueError, match=f"'amount'.* ten times {side}"):
        loaded.decide(TABLE.assign(amount=TABLE["amount"] * factor))
    assert len(loaded.decide(TABLE.assign(amount=TABLE["amount"] * factor**0.2))) == len(TABLE)


def test_a_column_of_another_scale_stops_unless_it_is_trusted(command, model, decided, tmp_path):
    new = TABLE[:50].assign(rate=TABLE["rate"] * 100)
    source, out = save(new, tmp_path / "points.csv"), tmp_path / "out.csv"
    for words in (["decide", model, source, "--out", out], ["evaluate", source, "--model", model]):
        status, _, err = command(*words)
        assert status == 2 and "'rate': 50 of 50" in err and err.endswith("--trust rate\n")
        assert not out.exists()
    assert "'rate': 50 of 50" in decided(new, "--trust", "RATE")[1]
    assert "ten times" not in decided(pd.concat([new[:1], TABLE[1:50]]))[1] + decided(new[:1])[1]
    for decide in (kc.load(model).decide, kc.CostSensitiveClassifier.load(model).predict):
        with pytest.raises(ValueError, match=r"trust=\['rate'\]"):
            decide(new)
    with pytest.warns(UserWarning, match="'rate'|decisions"):
        assert len(kc.load(model).decide(new, trust="*")) == 50


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "--label"),
        (BINARY[:4], "needs costs"),
        ([*BINARY, "--cost-fn", "amuont"], "Did you mean 'amount'"),
        ([*BINARY, "--cost-fn", "log(0 * amount)"], "row 2"),
        ([*BINARY, "--cost-fn", "status"], "cannot use the label"),
        ([*BINARY, "--cost-fp", "amount - 900"], "--cost-fp 'max(amount - 900, 0)'"),
        ([*BINARY, "--cost-tp", "amount"], "'<b>paid</b>' is the cheapest in every row"),
        ([*BINARY, "--trust", "regoin"], "Did you mean 'région'"),
        ([*BINARY, "--ignore", "regoin"], "Did you mean 'région'"),
        ([*BINARY, "--recipe", "paper"], "--recipe is for"),
        ([*BINARY, "--loss", "EDCE"], "--loss must be"),
        ([*BINARY[:2], "--cost", "stop", "defualt", "1"], "Did you mean 'default'"),
        (["--label", "amount", "--cost", "a", "*", "1"], "limit of 100"),
    ],
)
def test_a_mistake_gives_one_line_and_no_folder(command, tmp_path, arguments, cause):
    source = save(TABLE, tmp_path / "loans.csv")
    status, out, err = command("fit", source, *arguments, "--out", tmp_path / "m")
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert list(tmp_path.iterdir()) == [source]


def test_the_command_trains_the_model_that_python_does(model):
    bad = TABLE["status"] == "default"
    rows, _ = next(StratifiedShuffleSplit(1, test_size=0.25, random_state=0).split(bad, bad))
    X = TABLE.drop(columns=["status", "months"])
    costs = kc.costs.binary(fn=X["amount"], fp=X["amount"] * X["rate"] * TABLE["months"] / 12)
    fitted = kc.CostSensitiveClassifier(random_state=0, epochs=20)
    fitted.fit(X.iloc[rows], bad[rows], costs[rows])
    saved = kc.load(model).decide(TABLE)
    np.testing.assert_allclose(saved["probability_default"], fitted.predict_proba(X)[:, 1], 1e-5)
