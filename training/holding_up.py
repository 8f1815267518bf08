"""Whether the figure of `fit` holds on rows that it never had: later loans, and other firms.

Run from training/ as `python holding_up.py`. The costs are our own assumptions.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from reporting import command_json, data_folder, print_markdown

LOANS = [
    *("--label", "loan_status", "--cost-fn", "0.75 * funded_amnt"),
    *("--cost-fp", "0.8 * (installment * term - funded_amnt)"),
    *("--positive", "Charged Off", "Does not meet the credit policy. Status:Charged Off"),
    *("--negative", "*"),
]
KNOWN_AFTERWARDS = r"^(total_(pymnt|rec)|last_(pymnt|credit))|recover|settlement"
GRADES = ["AAA", "AA", "A", "BBB", "BB", "B", "CCC", "CC", "C", "D"]


def line(
    title: str, table: pd.DataFrame, later: pd.Series, arguments: Sequence[object], folder: Path
) -> list[str]:
    """The report of a fit without the `later` rows, and the saved model's savings on them."""
    table[~later].to_csv(folder / "known.csv", index=False)
    table[later].to_csv(folder / "later.csv", index=False)
    model = folder / "model"
    said = command_json("fit", folder / "known.csv", *arguments, "--out", model, "--overwrite")
    found = command_json("evaluate", folder / "later.csv", "--model", model)
    intervals = [
        f"{low:.1%} to {high:.1%}{'' if low <= found['savings'] <= high else ' (missed)'}"
        for low, high in (said["savings_interval"], said["next_savings_interval"])
    ]
    figures = [f"{said['savings']:.1%}", *intervals, f"{found['savings']:.1%}"]
    method = said["split"]["method"]
    is_stated = {"--time", "--group"} & set(arguments)
    return [title, method if is_stated else f"no flag: {method}", *figures]


def lines(folder: Path) -> Iterator[list[str]]:
    raw = data_folder("raw")
    loans = pd.read_csv(raw / "lending_club.csv.gz", dtype=str)
    arguments = [*LOANS, "--ignore", *loans.filter(regex=KNOWN_AFTERWARDS)]
    for start in ("2011-01", "2011-07"):
        for rule in (["--time", ""], []):
            later = loans["issue_d"] >= start
            yield line(f"Loans from {start}", loans, later, [*arguments, *rule], folder)

    ratings = pd.read_csv(raw / "ratings.csv.gz", dtype=str)
    notches = np.abs(np.subtract.outer(range(len(GRADES)), range(len(GRADES))))
    pd.DataFrame(notches, GRADES, GRADES).to_csv(folder / "notches.csv")
    arguments = ["--label", "Rating", "--cost-matrix", str(folder / "notches.csv")]
    # The firms with the rarest grades stay known, as the costs name every grade.
    rare = ratings.loc[ratings["Rating"].isin(["AAA", "CC", "C", "D"]), "Symbol"]
    firms = np.random.default_rng(0).permutation(np.setdiff1d(ratings["Symbol"], rare))
    for third, others in enumerate(np.array_split(firms, 3), 1):
        for rule in (["--group", ""], ["--group", "Symbol", "--time", ""], []):
            later = ratings["Symbol"].isin(others)
            yield line(f"Firms, third {third}", ratings, later, [*arguments, *rule], folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Kept from `fit`", "Split", "Savings", "Interval", "For as many again", "Found"]
        print_markdown(header, lines(Path(scratch)))
