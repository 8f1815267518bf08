"""Limits on real tables: what allocating saves, and how closely stored prices meet a limit.

Run from training/ as `python limited.py`. The costs of card_fraud are our own assumptions.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from reporting import command_json, data_folder, print_markdown

import keras_costsens as kc

CELLS = ["cost_tp", "cost_fp", "cost_fn", "cost_tn"]
FRAUD = [
    *("--cost", "allow", "1", "amount", "--cost", "review", "*", "10"),
    *("--cost", "block", "0", "50 + amount", "--time", "day", "--per", "day"),
]


def fitted(
    table: pd.DataFrame, later: pd.Series, flags: Sequence[object], folder: Path
) -> tuple[Any, pd.Series]:
    """The report on the `later` rows, and the decisions that they get one at a time."""
    table[~later].to_csv(folder / "known.csv", index=False)
    table[later].to_csv(folder / "later.csv", index=False)
    files = folder / "known.csv", "--test", folder / "later.csv", "--out", folder / "model"
    common = "--label", "label", "--ignore", *CELLS, "--no-refit", "--overwrite"
    report = command_json("fit", *files, *common, *flags)
    return report, kc.load(folder / "model").decide(table[later], by_price=True)["decision"]


def fraud_lines(folder: Path) -> Iterator[list[str]]:
    table = pd.read_csv(data_folder("example_costs") / "card_fraud.csv.gz")
    later = table["day"] > table["day"].max() - 5
    for most in (10, 25, 50, 100):
        report, decisions = fitted(table, later, [*FRAUD, "--limit", "review", most], folder)
        (limit,), usual = report["limits"], report["likeliest_first"]
        low, high = usual["saved_interval"]
        daily = (decisions == "review").groupby(table["day"][later]).sum()
        yield [
            str(most),
            f"{limit['price']:.1f}",
            f"{report['total_cost']:,.0f}",
            f"{usual['cost']:,.0f}",
            f"{usual['saved']:,.0f} ({low:,.0f} to {high:,.0f})",
            f"{daily.mean():.0f} ({daily.min()} to {daily.max()})",
        ]


def price_lines(folder: Path) -> Iterator[list[str]]:
    costs = [word for cell in CELLS for word in (f"--{cell.replace('_', '-')}", cell)]
    for name in ("credit_kaggle", "lending_club", "bank_marketing", "churn_tv", "home_equity"):
        table = pd.read_csv(data_folder("example_costs") / f"{name}.csv.gz")
        later = pd.Series(table.index.isin(table.sample(frac=0.25, random_state=0).index))
        flags = ["--positive", 1, *costs, "--limit", 1, "5%"]
        report, decisions = fitted(table, later, flags, folder)
        (limit,) = report["limits"]
        used = (decisions == "1").sum()
        yield [name, f"{limit['allowed']:,.0f}", f"{used:,}", f"{used / limit['allowed']:.0%}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Reviews a day", "Price", "Cost", "Likeliest first", "Saved", "By stored price"]
        print_markdown(header, fraud_lines(Path(scratch)))
        print_markdown(["Table", "Allowed", "By stored price", "Share"], price_lines(Path(scratch)))
