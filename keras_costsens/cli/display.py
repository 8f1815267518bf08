"""Tables for the terminal."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from keras_costsens.reports.wording import money, percent, span


def comparison(rows: list[dict[str, Any]], spread: bool) -> None:
    """Print the rows of a comparison, with their standard deviations if `spread`."""
    largest = max(abs(row["total_cost"]) for row in rows)
    amounts = ",.0f" if largest >= 1000 else ".2f" if largest >= 0.1 else ".2g"

    def cell(row: dict[str, Any], measure: str, factor: float = 100, style: str = ".1f") -> str:
        if math.isnan(row[measure]):
            return "n/a"
        deviation = f" ± {row[measure + '_sd'] * factor:{style}}" if spread else ""
        return f"{row[measure] * factor:{style}}{deviation}"

    shares = ("savings", "accuracy", "top_accuracy")
    print_table(
        ["Method", "Rule", "Total cost", "Savings %", "Accuracy %", "Top-10% acc."],
        (
            [row["method"], row["rule"] or "-", cell(row, "total_cost", 1, amounts)]
            + [cell(row, measure) for measure in shares]
            for row in rows
        ),
        text_columns=2,
    )


def report(figures: dict[str, Any]) -> None:
    """Print the essentials of a table model's report."""
    cells = [cell for cell in figures["breakdown"] if cell["rows"]]
    cells.sort(key=lambda cell: -abs(cell["cost"]))
    print_table(
        ["Decision", "Truth", "Rows", "Cost"],
        ([c["decision"], c["class"], f"{c['rows']:,}", money(c["cost"])] for c in cells[:12]),
        text_columns=2,
    )
    print(
        f"\nCost: {money(figures['total_cost'])}, against {money(figures['baseline_cost'])} for "
        f"always deciding {figures['constant_decision']!r}\n"
        f"Savings: {percent(figures['savings'])} ({span(figures['savings_interval'], percent)})\n"
        f"Brier score: {figures['brier']:.4f}"
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(title, justify="left" if index < text_columns else "right")
    for row in rows:
        table.add_row(*row)
    # Wider than any terminal: rich would otherwise cut digits off to make the table fit.
    Console(width=1000, markup=False, emoji=False, highlight=False).print(table)
