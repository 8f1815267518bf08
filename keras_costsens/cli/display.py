"""Tables for the terminal."""

import itertools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.json_text import to_json
from keras_costsens._utils.terminal import printable
from keras_costsens.reports.method_table import StudyReport
from keras_costsens.reports.number_text import count, money, percent, span
from keras_costsens.reports.report_record import Report
from keras_costsens.reports.wording import Wording

_MOST_CELLS = 12


def comparison(result: pd.DataFrame, as_json: bool, currency: str | None = None) -> None:
    if as_json:
        print(to_json({"rows": result.to_dict("records")}), end="")
    else:
        _print_rows(result, result.attrs["splits"] > 1, currency)


def study_report(result: StudyReport, folder: StrPath, as_json: bool) -> None:
    if as_json:
        print(to_json(result.to_dict()), end="")
    else:
        _print_rows(pd.DataFrame(result.rows, dtype=object), spread=False)
        print(f"Measured on {count(result.test_rows)} held-out rows. See {folder}")


def _print_rows(frame: pd.DataFrame, spread: bool, currency: str | None = None) -> None:
    """Those of a comparison, with their standard deviations if `spread`."""
    rows = list(frame.itertuples())
    # A share of a baseline that is a profit, or near zero, means nothing.
    baseline = min((row.total_cost for row in rows if row.method == "constant"), default=math.inf)
    has_shares = baseline > 0 and not any(row.savings > 1 + 1e-9 for row in rows)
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
            cell(100 * row.savings, 100 * row.savings_sd) if has_shares else "n/a",
            cell(100 * row.accuracy, 100 * row.accuracy_sd),
            cell(100 * row.top_accuracy, 100 * row.top_accuracy_sd),
        ]
        for row in rows
    ]
    total = f"Total cost ({currency})" if currency else "Total cost"
    header = ["Method", "Rule", total, "Savings %", "Accuracy %", "Top-10% acc."]
    _print_table(header, lines, text_columns=2)


def report(result: Any, folder: StrPath | None, as_json: bool) -> None:
    """Print the essentials of a report that was written to `folder`, or all of it as JSON."""
    if as_json:
        print(to_json(result.to_dict()), end="")
        return
    words = Wording(result)
    cells = words.cells_by_cost()
    lines = [
        [
            words.name(cell.decision),
            words.name(cell.class_),
            count(cell.rows),
            words.money(cell.cost),
        ]
        for cell in cells
    ]
    if rest := cells[_MOST_CELLS:]:
        rows = count(sum(cell.rows for cell in rest))
        cost = words.money(sum(cell.cost for cell in rest))
        lines[_MOST_CELLS:] = [[f"{len(rest)} more", "(in report.json)", rows, cost]]
    _print_table(["Decision", "Truth", "Rows", "Cost"], lines, text_columns=2)
    print()
    ways = [[name, words.money(cost)] for name, cost in words.ways_to_decide()]
    _print_table(["Policy", "Cost"], ways, text_columns=1)
    if result.policy and result.policy.changes:
        print()
        lines = [
            [words.name(c.policy), words.name(c.decision), count(c.rows), words.money(c.saved)]
            for c in result.policy.changes[:_MOST_CELLS]
        ]
        _print_table(["Today", "Now", "Rows", "Saved"], lines, text_columns=2)
    _limits_and_assumptions(result)
    for _, segments in itertools.groupby(result.segments, lambda each: each.column):
        for header, lines in words.segment_tables(list(segments)):
            print()
            _print_table(header, lines, text_columns=1)
    print()
    if result.saving.has_share:
        interval = span(result.savings_interval, percent)
        print(f"Savings: {percent(result.savings)} ({interval})")
    print(f"Brier score: {result.brier:.4f}\n")
    for sentence in filter(None, [result.summary, *words.beside_limits(), words.outlook()]):
        print(printable(sentence))
    print(*result.caveats, sep="\n")
    if result.refit_rows:
        rows = count(result.refit_rows)
        print(f"The saved model was then trained again, on all {rows} rows.")
    if folder is not None:
        print(f"See {Path(folder, 'report.html')}")


def _limits_and_assumptions(result: Report) -> None:
    words = Wording(result)
    for use in result.limits:
        print("\n" + printable(f"Limit of {words.with_names(use.limit)}. {words.limit(use)}"))
        lines = [[f"{p.multiple:.0%}", money(p.allowed), words.money(p.saved)] for p in use.curve]
        _print_table(["Of the limit", "Allowed", "Saved"], lines, text_columns=1)
    for each in result.assumptions:
        print()
        header = [each.name, "Saved", "Rows changed", f"Cost of assuming {each.assumed:g}"]
        lines = [
            [
                f"{case.value:g}",
                words.money(case.saved),
                count(case.changed_rows),
                words.regret(case),
            ]
            for case in each.scenarios
        ]
        _print_table(header, lines, text_columns=1)


def _style_of_amounts(largest: float) -> str:
    if largest >= 1000:
        return ",.0f"
    return ".2f" if largest >= 0.1 else ".2g"


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(printable(title), justify="left" if index < text_columns else "right")
    for row in rows:
        table.add_row(*map(printable, row))
    # Wider than any terminal: rich would otherwise cut digits off to make the table fit.
    Console(width=100_000, markup=False, emoji=False, highlight=False).print(table)
