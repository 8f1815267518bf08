"""Tables for the terminal."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.json_text import to_json
from keras_costsens._utils.terminal import printable, table_text
from keras_costsens.cli.messages import with_flags
from keras_costsens.reports.method_table import StudyReport
from keras_costsens.reports.number_text import count, money
from keras_costsens.reports.text_tables import MOST_LINES, of_classes
from keras_costsens.reports.wording import Wording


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
    print(table_text(header, lines, text_columns=2))


def report(result: Any, folder: StrPath | None, as_json: bool) -> None:
    """Print the essentials of a report that was written to `folder`, or all of it as JSON."""
    if as_json:
        print(to_json(result.to_dict()), end="")
        return
    words = Wording(result)
    for text in (result.summary, *map(with_flags, result.caveats), *result.details):
        # A table has been made printable cell by cell.
        print(text if text.startswith("\n") else printable(text))
    for header, lines, text_columns in _tables(words):
        print("\n" + table_text(header, lines, text_columns))
    print(f"\nBrier score: {result.brier:.4f}")
    print(*map(printable, filter(None, [words.outlook(), words.method()])), sep="\n")
    if folder is not None:
        print(f"See {Path(folder, 'report.html')}")


def _tables(words: Wording) -> Iterator[tuple[list[str], list[list[str]], int]]:
    """Each one's header, its lines, and how many of its columns are text."""
    report = words.report
    yield (
        ["Policy", "Cost"],
        [[name, words.total(cost)] for name, cost in words.ways_to_decide()],
        1,
    )
    if report.policy and report.policy.changes:
        interval = report.policy.saved_interval
        lines = [
            [
                *map(words.decision, (each.policy, each.decision)),
                count(each.rows),
                words.money(each.saved, interval),
            ]
            for each in report.policy.changes[:MOST_LINES]
        ]
        yield ["Today", "New", "Rows", "Saved"], lines, 2
    for use in report.limits:
        lines = [
            [
                f"{each.multiple:.0%}",
                money(each.allowed),
                words.money(each.saved, report.saved_interval),
            ]
            for each in use.curve
        ]
        yield [f"Of the limit on {words.decision(use.decision)}", "Allowed", "Saved"], lines, 1
    cells = words.cells_by_cost()
    lines = [
        [
            words.decision(each.decision),
            words.name(each.class_),
            count(each.rows),
            words.money(each.cost),
        ]
        for each in cells
    ]
    if rest := cells[MOST_LINES:]:
        rows = count(sum(cell.rows for cell in rest))
        cost = words.money(sum(cell.cost for cell in rest))
        lines[MOST_LINES:] = [[f"{len(rest)} more", "(in report.json)", rows, cost]]
    yield ["Decision", "Truth", "Rows", "Cost"], lines, 2
    yield *of_classes(words), 1


def _style_of_amounts(largest: float) -> str:
    if largest >= 1000:
        return ",.0f"
    return ".2f" if largest >= 0.1 else ".2g"
