"""Input and output formats, cost matrix files, and what reaches the terminal."""

import gzip
import io
import json
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import keras_costsens as kc
from keras_costsens.cli import main
from tests.helpers import STORED, loan_table, outside
from tests.tabular.io.saving import as_csv, as_xlsx

MODEL = STORED / "folder_v1"
ROWS = pd.read_csv(STORED / "folder_v1_rows.csv")
DECISIONS = pd.read_csv(STORED / "folder_v1_decisions.csv")["decision"].astype(str).tolist()
TEXTS = ["=1+1", "000123", "#N/A", "1e5", "a\x1b[31m\tb"] * 4
QUICK = ["--members", "trees", "--no-refit", "--quiet"]


@pytest.fixture
def source(tmp_path):
    ROWS.assign(note=TEXTS).to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


def test_the_output_is_in_the_format_of_its_name(command, source, tmp_path):
    for name in ("out.parquet", "out.XLSX", "out.tsv", "out.csv.gz"):
        assert command("decide", MODEL, source, "--out", tmp_path / name)[0] == 0
    in_parquet = pd.read_parquet(tmp_path / "out.parquet")
    assert in_parquet["note"].tolist() == TEXTS and in_parquet["decision"].tolist() == DECISIONS
    assert in_parquet["amount"].tolist() == ROWS["amount"].tolist()
    header, *rows = openpyxl.load_workbook(tmp_path / "out.XLSX").active.iter_rows()
    in_sheet = dict(zip((cell.value for cell in header), zip(*rows, strict=True), strict=True))
    assert [(cell.value, cell.data_type) for cell in in_sheet["note"][:4]] == [
        (text, "s") for text in TEXTS[:4]
    ]
    assert [cell.value for cell in in_sheet["amount"]] == ROWS["amount"].tolist()
    plain = command("decide", MODEL, source)[1]
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode() == plain
    assert pd.read_csv(tmp_path / "out.tsv", sep="\t").equals(pd.read_csv(io.StringIO(plain)))
    status, _, err = command("decide", MODEL, source, "--out", tmp_path / "out.xls")
    assert status == 2 and ".parquet or .xlsx" in err and not (tmp_path / "out.xls").exists()


def test_parquet_keeps_its_types(command, tmp_path):
    rows = ROWS.assign(count=pd.array([1, None] * 10), when=pd.Timestamp("2024", tz="UTC"))
    rows.to_parquet(tmp_path / "in.parquet")
    for name in ("out.parquet", "out.xlsx"):
        assert command("decide", MODEL, tmp_path / "in.parquet", "--out", tmp_path / name)[0] == 0
    written = pd.read_parquet(tmp_path / "out.parquet")[list(rows)]
    stored = pd.read_parquet(tmp_path / "in.parquet")  # Parquet has no times in whole seconds
    pd.testing.assert_frame_equal(written.astype({"count": "Int64"}), stored)


def test_a_parquet_folder_is_decided_and_never_written_to(command, tmp_path):
    folder = tmp_path / "rows"
    ROWS.assign(half=[0] * 10 + [1] * 10).to_parquet(folder, partition_cols=["half"])
    status, out, _ = command("decide", MODEL, folder)
    assert status == 0
    assert pd.read_csv(io.StringIO(out), dtype=str)["decision"].tolist() == DECISIONS
    for path in (next(folder.rglob("*.parquet")), folder / "new.parquet"):
        status, _, err = command("decide", MODEL, folder, "--out", path, "--overwrite")
        assert status == 2 and "is in the input" in err


def test_standard_input_and_unused_columns_as_they_were(command, source, monkeypatch):
    lines = source.read_text().splitlines()
    content = "\n".join([f",{lines[0]},note", *(f"{n},{line}" for n, line in enumerate(lines[1:]))])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(content.encode()))))
    status, out, _ = command("decide", MODEL, "-")
    assert status == 0 and out.startswith(f",{lines[0]},note,decision")
    assert pd.read_csv(io.StringIO(out), dtype=str)["decision"].tolist() == DECISIONS


def test_python_takes_repeated_unused_columns_and_warns_of_totals():
    model = kc.load(MODEL)
    doubled = pd.concat([ROWS, pd.DataFrame(1, ROWS.index, ["x", "x"])], axis=1)
    assert model.decide(doubled)["decision"].tolist() == DECISIONS
    totals = pd.DataFrame([{**ROWS.sum(numeric_only=True), "name": "Total"}])
    with pytest.warns(UserWarning) as caught:
        model.decide(pd.concat([ROWS.assign(name="Ann"), totals], ignore_index=True))
    assert "The last row, 20, holds the totals" in str(caught[0].message)
    with pytest.raises(ValueError, match=r"holds the totals of the others\. Drop it"):
        table = pd.concat([ROWS.assign(name="Ann"), totals], ignore_index=True)
        kc.CostSensitiveClassifier().fit(table, np.arange(21) % 2)


def test_a_class_outside_the_code_page_of_the_console_is_spelled_out(tmp_path, monkeypatch):
    table = pd.DataFrame({"p": np.linspace(0, 1, 40), "y": ["dobre", "złe"] * 20})
    table.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    flags = ["--probability", "p", "--label", "y", "--positive", "złe"]
    assert main(["evaluate", f"{tmp_path}/t.csv", *flags, "--cost-fn", "2", "--cost-fp", "1"]) == 0
    assert rb"z\u0142e" in sys.stdout.buffer.getvalue()


def test_control_characters_never_reach_the_terminal(command, source, tmp_path, monkeypatch):
    table = loan_table(200).replace({"paid": "paid\x1b[31m\x9b"})
    table.to_csv(tmp_path / "t.csv", index=False)
    arguments = ["--label", "status", "--cost-fn", 5, "--cost-fp", 1, "--out", tmp_path / "m"]
    # The file may still follow the one positive value.
    status, *shown = command("fit", "--positive", "default", tmp_path / "t.csv", *arguments, *QUICK)
    assert status == 0 and "paid\\x1b[31m\\x9b" in shown[0]
    table.to_csv(tmp_path / "new.csv", index=False)
    shown += command(
        "decide", tmp_path / "m", tmp_path / "new.csv", "--cost-fp", 2, "--out", tmp_path / "o"
    )[1:]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown += command("decide", MODEL, source, "--quiet")[1:]
    assert "a\\x1b[31m" in shown[-2] and not {"\x1b", "\x9b"} & set("".join(shown))


def test_a_cost_matrix_file(command, tmp_path):
    grades, table = list("ABCDEFG"), loan_table(500).drop(columns="status")
    table["grade"] = pd.qcut(table["rate"] + table["months"] / 400, 6, grades[:6]).astype(str)
    table.loc[0, "grade"] = "G"
    table.drop(columns="months").to_csv(source := tmp_path / "t.csv", index=False)
    cells = [[f"{abs(i - j)} * amount" if i != j else "" for j in range(7)] for i in range(7)]
    rows = [["", *grades], *([grade, *row] for grade, row in zip(grades, cells, strict=True))]
    (matrix := tmp_path / "costs.xlsx").write_bytes(as_xlsx(rows))
    arguments = [source, "--label", "grade", "--cost-matrix", matrix]
    status, out, err = command("fit", *arguments, *QUICK, "--out", tmp_path / "m")
    assert status == 0 and "'G' in row 2 has 1" in err
    report = json.loads((tmp_path / "m/report.json").read_text())
    assert report["savings"] > 0.2
    hidden = sum(cell["rows"] > 0 for cell in report["breakdown"]) - 12
    assert hidden > 0 and f"{hidden} more" in out

    rows = [["decision", "g", "*"], ["stop", "0,5", "1.000,50 €"], ["go", "=amount", "(5)"]]
    matrix.write_bytes(as_csv(rows, delimiter=";"))
    status, out, err = command("decide", tmp_path / "m", source, "--cost-matrix", matrix)
    assert status == 0, err
    decided = pd.read_csv(io.StringIO(out))
    p = decided["probability_G"]
    expected = np.minimum(0.5 * p + 1000.5 * (1 - p), decided["amount"] * p - 5 * (1 - p))
    np.testing.assert_allclose(decided["expected_cost"], expected, atol=1e-3)
    for rows, cause in (
        ([["", "A", "B"], ["stop", 1, 2], ["go", 2, 1]], "no column for the class 'C'"),
        ([["", "stop", "go"], ["A", 1, 2], ["B", 2, 1]], "classes across its top"),
    ):
        matrix.write_bytes(as_csv(rows))
        assert cause in command("decide", tmp_path / "m", source, "--cost-matrix", matrix)[2]


def test_a_column_of_the_costs_alone_keeps_its_currency(command, tmp_path):
    table = loan_table(200)
    arguments = [
        "--label",
        "status",
        "--positive",
        "default",
        "--cost-fn",
        "amount",
        "--cost-fp",
        99,
    ]
    table.assign(amount=table["amount"].map("${}".format)).to_csv(tmp_path / "t.csv")
    _, _, err = command(
        "fit", tmp_path / "t.csv", *arguments, "--ignore", "amount", *QUICK, "--out", tmp_path / "m"
    )
    assert "no name" in err and "'column 1'" in err
    with pytest.raises(ValueError, match="'amount' is in '€'"):
        kc.load(tmp_path / "m").decide(table.assign(amount=table["amount"].map("{} €".format)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, arguments",
    [
        ("donors", "--label TargetB --positive 1 --cost-fn 15 --cost-fp 0.68 --ignore TargetD"),
        (
            "lending_club",
            "--label loan_status --positive Charged_Off --negative * --trust * "
            "--cost-fn loan_amnt --cost-fp 9",
        ),
        ("ratings", "--label Rating --cost buy * 1 --cost sell * 2 --cost buy CCC 9"),
    ],
)
def test_public_files_are_taken_as_they_are(command, tmp_path, name, arguments):
    path = outside(f"raw/{name}.csv.gz")
    arguments = [word.replace("Charged_", "Charged ") for word in arguments.split()]
    assert command("fit", path, *arguments, *QUICK, "--out", tmp_path / "m")[0] == 0
    status, out, err = command("decide", tmp_path / "m", path)
    assert status == 0 and "Left out" not in err and "Check their unit" not in err
    assert len(pd.read_csv(io.StringIO(out), usecols=["decision"])) == len(
        pd.read_csv(path, usecols=[0])
    )
