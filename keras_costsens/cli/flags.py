"""The flags that several commands share, in groups by purpose."""

import argparse
from collections.abc import Callable
from typing import Any

from keras_costsens._utils.choices import DATE_ORDERS

_BINARY_COSTS = {
    "fp": "deciding positive wrongly",
    "fn": "missing a positive",
    "tp": "deciding positive rightly; default 0",
    "tn": "deciding negative rightly; default 0",
}


def add_meaning(group: Any) -> None:
    group.add_argument("--label", metavar="COLUMN", help="the column with the true class")
    group.add_argument(
        "--positive",
        nargs="+",
        action="append",
        default=[],
        metavar="VALUE",
        help="the label's rare or bad values; all others are the negative class",
    )
    group.add_argument("--policy", metavar="COLUMN", help="today's decisions, to compare with")


def add_order(group: Any, holding_out: bool) -> None:
    if holding_out:
        time, entity = "hold out the latest rows", "hold out whole groups, such as customers"
    else:
        time, entity = "show the savings by period", "resample whole groups, such as customers"
    group.add_argument("--time", metavar="COLUMN", help=f"dates or numbers: {time}")
    group.add_argument("--group", metavar="COLUMN", help=entity)
    if holding_out:
        group.add_argument("--test", metavar="FILE", help="judge on this file's rows")


def add_columns(group: Any, flag: str, summary: str) -> None:
    group.add_argument(flag, nargs="+", action="extend", default=[], metavar="COLUMN", help=summary)


def add_costs_and_format(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("costs")
    for name, summary in _BINARY_COSTS.items():
        group.add_argument(
            f"--cost-{name}", metavar="EXPR", type=str.strip, help=f"cost of {summary}"
        )
    group.add_argument(
        "--cost",
        nargs=3,
        action="append",
        default=[],
        type=str.strip,
        metavar=("DECISION", "TRUTH", "EXPR"),
        help="one cell of the cost matrix; TRUTH may be * for all classes",
    )
    group.add_argument(
        "--cost-matrix",
        metavar="FILE",
        help="a table of costs: decisions down the side, classes across the top",
    )
    group = parser.add_argument_group("reading the file")
    group.add_argument("--encoding", type=_encoding, metavar="NAME", help="such as cp1251")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="point or comma")
    group.add_argument("--date-order", choices=DATE_ORDERS, help="for dates such as 01/02/2024")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def at_least(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {most:,}, not {text!r}"
            )
        return int(text)

    return parse


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(
            f"expected an encoding such as utf-8, cp1251 or shift_jis, not {name!r}"
        ) from None
    return name
