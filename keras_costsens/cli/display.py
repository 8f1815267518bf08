"""Tables for the terminal."""

import math
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from keras_costsens._utils.files import StrPath
from keras_costsens._utils.terminal import printable
from keras_costsens.reports.comparison import Row
from keras_costsens.reports.figures import Figures
from keras_costsens.reports.wording import count, money, percent, span

_MOST_CELLS = 12


def comparison(rows: Sequence[Row], spread: bool) -> None:
    """Print the rows of a comparison, with their standard deviations if `spread`."""
    amounts = _style_of_amounts(max(abs(row.total_cost) for row in rows))

    def cell(mean: float, deviation: float, style: str = ".1f") -> str:
        if math.isnan(mean):
            return "n/a"
        return f"{mean:{style}} ± {deviation:{style}}" if spread else f"{mean:{style}}"

    lines = [
        [
            row.method,
            row.rule or "-",
            cell(row.total_cost, row.total_cost_sd, amounts),
            cell(100 * row.savings, 100 * row.savings_sd),
            cell(100 * row.accuracy, 100 * row.accuracy_sd),
            cell(100 * row.top_accuracy, 100 * row.top_accuracy_sd),
        ]
        for row in rows
    ]
    header = ["Method", "Rule", "Total cost", "Savings %", "Accuracy %", "Top-10% acc."]
    _print_table(header, lines, text_columns=2)


def figures(result: Figures) -> None:
    """Print the essentials of a table model's report."""
    cells, totals = result.cells_by_cost(), result.evaluation
    lines = [[cell.decision, cell.truth, count(cell.rows), money(cell.cost)] for cell in cells]
    if rest := cells[_MOST_CELLS:]:
        rows, cost = sum(cell.rows for cell in rest), sum(cell.cost for cell in rest)
        lines[_MOST_CELLS:] = [[f"{len(rest)} more", "(in report.json)", count(rows), money(cost)]]
    _print_table(["Decision", "Truth", "Rows", "Cost"], lines, text_columns=2)
    print(
        f"\nCost: {money(totals.total_cost)}, against {money(totals.baseline_cost)} for "
        f"always deciding {result.constant_decision!r}\n"
        f"Savings: {percent(totals.savings)} ({span(result.savings_interval, percent)})\n"
        f"Brier score: {result.brier:.4f}"
    )


def closing_line(test_rows: int, written: StrPath) -> None:
    print(f"Measured on {count(test_rows)} held-out rows. See {written}")


def _style_of_amounts(largest: float) -> str:
    if largest >= 1000:
        return ",.0f"
    return ".2f" if largest >= 0.1 else ".2g"


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(title, justify="left" if index < text_columns else "right")
    for row in rows:
        table.add_row(*map(printable, row))
    # Wider than any terminal: rich would otherwise cut digits off to make the table fit.
    Console(width=100_000, markup=False, emoji=False, highlight=False).print(table)
