"""Every flag has a twin in Python, and the two give the same result."""

import io
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from keras_costsens.cli.grammar import build_parser
from keras_costsens.cli.messages import with_flags
from tests.helpers import ROOT, loan_table
from tests.tabular.io.saving import as_xlsx

pytestmark = pytest.mark.filterwarnings("ignore:Column|Cells|The decisions")


def book(rows, seed):
    table = loan_table(rows, seed)
    random = np.random.default_rng(seed)
    status = table["status"].where(table.index % 9 > 0, table["status"] + " late")
    return table.assign(
        status=status.where(table.index % 25 > 0, "open"),
        bad=table["status"],
        lost=np.where(table["status"] == "default", table["amount"] * random.random(rows), np.nan),
        firm=random.integers(60, size=rows),
        count=random.integers(1, 4, rows),
        today=np.where(table["rate"] > 0.15, "decline", "approve"),
        score=(table["rate"] * 3).round(4),
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory, without_saved_model):
    folder = tmp_path_factory.mktemp("twins")
    book(400, 0).to_csv(folder / "old.csv", index=False)
    new = book(300, 1)
    new.to_csv(folder / "new.csv", index=False)
    days = pd.to_datetime(new["opened"]).map(lambda day: f"{day.day % 12 + 1:02}/{day:%m/%Y}")
    styled = new.assign(opened=days, amount=[f"{n % 9 + 1}.{n:03}" for n in range(300)])
    styled.to_csv(folder / "styled.csv", sep=";", decimal=",", index=False, encoding="cp1252")
    (folder / "new.xlsx").write_bytes(
        as_xlsx([list(new), *new.astype(object).fillna("").to_numpy().tolist()])
    )
    MATRIX.to_csv(folder / "costs.csv")
    for name, seed in (("first", 0), ("second", 1)):
        problem = kc.Problem(**LIMITED[1])
        with without_saved_model():
            kc.fit(folder / "old.csv", problem, members="trees", seed=seed).save(folder / name)
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


MATRIX = pd.DataFrame(
    {"paid": ["", "0.2 * amount"], "default": ["amount", ""]}, ["approve", "decline"]
)
OTHERS = ["status", "lost", "today", "score"]
# Flags, and the fields of `Problem` that say the same.
BINARY = (
    "--label status --positive default 'default late' --negative '*' --unknown open "
    "--cost-fn amount --cost-fp 'margin * amount' --cost-tp 5 --cost-tn -1 --set margin=0.2 "
    "--ignore bad lost today score --categorical months --trust rate --currency EUR --weight count "
    "--by today région --text région",
    {
        "label": "status",
        "positive": ["default", "default late"],
        "negative": "*",
        "unknown": "open",
        "cost_fn": "amount",
        "cost_fp": "margin * amount",
        "cost_tp": 5,
        "cost_tn": -1,
        "numbers": {"margin": 0.2},
        "ignore": ["bad", "lost", "today", "score"],
        "categorical": "months",
        "trust": "rate",
        "currency": "EUR",
        "weight": "count",
        "by": ["today", "région"],
        "text": "région",
    },
)
LIMITED = (
    "--label bad --cost approve default lost --cost decline paid 'margin * amount' "
    "--set margin=0.2 --outcome lost --ignore status score --policy today --time opened "
    "--limit decline 20% --budget decline 2 40 --per months",
    {
        "label": "bad",
        "costs": {"approve": {"default": "lost"}, "decline": {"paid": "margin * amount"}},
        "numbers": {"margin": 0.2},
        "outcome": "lost",
        "ignore": ["status", "score"],
        "policy": "today",
        "time": "opened",
        "limits": [
            kc.Limit("decline", "20%", per="months"),
            kc.Limit("decline", 40, usage=2, per="months"),
        ],
    },
)
SCORED = (
    "--label bad --positive default --cost-matrix costs.csv --probability score --prior 10% "
    "--group firm",
    {
        "label": "bad",
        "positive": "default",
        "costs": MATRIX,
        "probability": "score",
        "prior": 0.1,
        "group": "firm",
    },
)
GUARANTEED = (
    "--label bad --positive default --cost-fn 2 --cost-fp 1 --ignore status lost today score firm "
    "--time= --miss-at-most default 50% --errors-at-most 0.4 paid",
    {
        "label": "bad",
        "positive": "default",
        "cost_fn": 2,
        "cost_fp": 1,
        "ignore": [*OTHERS, "firm"],
        "time": "",
        "limits": [kc.MissLimit("default", "50%"), kc.ErrorLimit("40%", decisions="paid")],
    },
)
STYLE = (
    "--encoding cp1252 --decimal , --date-order dmy",
    {"encoding": "cp1252", "decimal": ",", "date_order": "dmy"},
)


def fit(path, fields, style=None, **options):
    table = kc.read_table(path, **style or {})
    return kc.fit(table, kc.Problem(**fields), **options).report


REPORTS = {
    f"fit old.csv {BINARY[0]} --members trees --seed 3 --no-refit --vary margin=0.1:0.3 "
    "--test new.csv": lambda: fit(
        "old.csv",
        BINARY[1],
        members="trees",
        seed=3,
        refit=False,
        vary={"margin": (0.1, 0.3)},
        test=kc.read_table("new.csv"),
    ),
    f"fit old.csv {LIMITED[0]} --loss CE --epochs 1 --no-refit": lambda: fit(
        "old.csv", LIMITED[1], loss="CE", epochs=1, refit=False
    ),
    f"fit new.csv {BINARY[0]} --time opened --gap 30d --increasing rate --decreasing amount "
    "--members trees --no-refit": lambda: fit(
        "new.csv",
        BINARY[1] | {"time": "opened", "gap": "30d", "increasing": "rate", "decreasing": "amount"},
        members="trees",
        refit=False,
    ),
    f"fit old.csv {GUARANTEED[0]} --members trees": lambda: fit(
        "old.csv", GUARANTEED[1], members="trees"
    ),
    f"fit styled.csv {SCORED[0]} {STYLE[0]} --refit": lambda: fit(
        "styled.csv", SCORED[1], STYLE[1]
    ),
    "fit new.xlsx --sheet Sheet --like second --set margin=0.3": lambda: fit(
        "new.xlsx", {"numbers": {"margin": 0.3}}, {"sheet": "Sheet"}, like="second"
    ),
    f"evaluate new.csv {SCORED[0]} --seed 2": lambda: kc.evaluate_scores(
        kc.read_table("new.csv"), kc.Problem(**SCORED[1]), seed=2
    ),
    "evaluate new.csv --model first --model second --policy today --time '' "
    "--limit decline 30 --vary margin=0.1:0.3": lambda: kc.load("first").evaluate(
        kc.read_table("new.csv"),
        against=kc.load("second"),
        policy="today",
        time="",
        limits=kc.Limit("decline", 30),
        vary={"margin": (0.1, 0.3)},
    ),
    f"evaluate styled.csv {STYLE[0]} --model first --by-price": lambda: kc.load("first").evaluate(
        kc.read_table("styled.csv", **STYLE[1]), by_price=True
    ),
}
DECISIONS = {
    "--reasons 2": {"reasons": 2, "whole": True},
    "--by-price --set margin=0.5": {"by_price": True, "numbers": {"margin": 0.5}},
    "--cost-fp 300 --limit decline 9": {"cost_fp": 300, "limits": kc.Limit("decline", 9)},
    "--cost-matrix costs.csv": {"costs": MATRIX, "whole": True},
}
COMPARE = f"compare old.csv {BINARY[0]} --splits 1 --epochs 1 --seed 1"
# Where the output goes, and the arguments of `kc.datasets.Study`, which test_built_in.py compares.
ELSEWHERE = (
    "--help --json --quiet --out --overwrite --recipe --n --data-dir --manual-dir --checkpoint-dir"
)


@pytest.mark.slow
@pytest.mark.parametrize("line", REPORTS, ids=lambda line: line[:20])
def test_the_reports_are_equal(command, tmp_path, line):
    status, out, err = command(*shlex.split(line), "--json", "--out", tmp_path / "out")
    assert status == 0, err
    report = REPORTS[line]()
    assert json.loads(out) == report.to_dict()
    assert (tmp_path / "out/report.html").read_text() == report.to_html()


@pytest.mark.parametrize("flags", DECISIONS)
def test_the_decisions_are_equal(command, flags):
    status, out, err = command("decide", "first", "new.csv", *shlex.split(flags))
    assert status == 0, err
    expected = kc.load("first").decide(kc.read_table("new.csv"), **DECISIONS[flags])
    found = pd.read_csv(io.StringIO(out), keep_default_na=False)[list(expected)]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-6)


@pytest.mark.slow
def test_the_comparisons_are_equal(command):
    status, out, err = command(*shlex.split(COMPARE), "--json")
    assert status == 0, err
    table = kc.compare(
        kc.read_table("old.csv"), kc.Problem(**BINARY[1]), splits=1, epochs=1, seed=1
    )
    assert json.loads(out)["rows"] == table.to_dict("records")


def test_no_flag_is_left_out_above():
    lines = " ".join([*REPORTS, *DECISIONS, COMPARE, ELSEWHERE])
    commands = build_parser()._subparsers._group_actions[0].choices.values()
    flags = {flag for parser in commands for flag in parser._option_string_actions} - {"-h"}
    assert flags == set(re.findall(r"--[a-z-]+", lines))


def test_no_file_below_the_command_line_spells_a_flag():
    files = [path for path in (ROOT / "keras_costsens").rglob("*.py") if path.parent.name != "cli"]
    assert [
        path.name for path in files if re.search(r"(?<![-\w])--[a-z]{2}", path.read_text())
    ] == []


@pytest.mark.parametrize(
    "message, reworded",
    [
        ("Give `ignore=['id', 'last name']`", "Give --ignore id 'last name'"),
        ("`time=''` or `by_price=True`, not `numbers`", '--time "" or --by-price, not --set'),
        ("`prior={'bad': 0.05}`", "--prior bad=0.05"),
        (
            "In '`time` * 2': today's `time` isn't `decide`'s",
            "In '`time` * 2': today's --time isn't `decide`'s",
        ),
        ("`trust=['a`b']`", "--trust 'a`b'"),
    ],
)
def test_an_argument_in_a_message_becomes_its_flag(message, reworded):
    assert with_flags(message) == reworded
