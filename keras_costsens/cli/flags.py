"""The flags that several commands share, in groups by purpose."""

import argparse
import re
from collections.abc import Callable
from typing import Any

from keras_costsens._utils.choices import DATE_ORDERS

_NAME, _NUMBER = r"\s*([^\W\d]\w*)\s*", r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_BINARY_COSTS = {
    "fp": "deciding positive wrongly",
    "fn": "missing a positive",
    "tp": "deciding positive rightly; default 0",
    "tn": "deciding negative rightly; default 0",
}


class _Once(argparse.Action):
    """argparse would let a second `--per` replace the first."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(f"{flag} applies to all the limits, so it takes one column")
        setattr(namespace, self.dest, value)


def add_meaning(group: Any) -> None:
    group.add_argument("--label", metavar="COLUMN", help="the column with the true class")
    group.add_argument(
        "--positive",
        nargs="+",
        action="append",
        default=[],
        metavar="VALUE",
        help="the label's rare or bad values",
    )
    others = {
        "--negative": "the values of the other class, or * for all that remain",
        "--unknown": "the values of rows without an outcome, which are left out",
    }
    for flag, summary in others.items():
        group.add_argument(
            flag, nargs="+", action="extend", default=[], metavar="VALUE", help=summary
        )
    group.add_argument(
        "--currency", metavar="SIGN", type=str.strip, help="the unit to show, such as $ or EUR"
    )
    group.add_argument("--policy", metavar="COLUMN", help="today's decisions, to compare with")
    add_columns(group, "--by", "give the figures for each value of these columns")
    group.add_argument("--weight", metavar="COLUMN", help="how many rows each row stands for")
    group.add_argument(
        "--prior",
        metavar="P",
        type=str.strip,
        help="the positive class's share in the population, or CLASS=P,CLASS=P,...",
    )


def add_order(group: Any, holding_out: bool) -> None:
    if holding_out:
        time, entity = (
            'hold out the latest rows; by default by any date, and "" is at random',
            'hold out whole groups, such as customers; "" is at random',
        )
    else:
        time, entity = "show the savings by period", "resample whole groups, such as customers"
    group.add_argument("--time", metavar="COLUMN", help=f"dates or numbers: {time}")
    group.add_argument("--group", metavar="COLUMN", help=entity)
    if holding_out:
        group.add_argument(
            "--gap", metavar="SPAN", type=str.strip, help="how late labels arrive, such as 30d"
        )
        group.add_argument("--test", metavar="FILE", help="judge on this file's rows")


def add_columns(group: Any, flag: str, summary: str) -> None:
    group.add_argument(flag, nargs="+", action="extend", default=[], metavar="COLUMN", help=summary)


def add_by_price(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by-price",
        action="store_true",
        help="decide each row by the limits' stored prices alone, as a service would",
    )


def add_costs_and_format(parser: argparse.ArgumentParser, vary: bool = False) -> None:
    add_columns(parser, "--trust", "columns that you have checked for a leak or a scale; * is all")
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
    _add_repeated(group, "--set", "NAME=VALUE", "name a number in the formulas", type=_setting)
    if vary:
        _add_repeated(group, "--vary", "NAME=LOW:HIGH", "report on a range of it", type=_range)
    group = parser.add_argument_group("limits on the whole file")
    words = {"type": str.strip}
    _add_repeated(group, "--limit", ("DECISION", "N|P%"), "on its rows", nargs=2, **words)
    budget = "on the sum of a formula over its rows"
    _add_repeated(group, "--budget", ("DECISION", "EXPR", "AMOUNT"), budget, nargs=3, **words)
    group.add_argument(
        "--per", action=_Once, metavar="COLUMN", help="every limit holds in each group or day"
    )
    group = parser.add_argument_group("reading the file")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="point or comma")
    group.add_argument("--date-order", choices=DATE_ORDERS, help="for dates such as 01/02/2024")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def _add_repeated(group: Any, flag: str, shown: Any, summary: str, **options: Any) -> None:
    group.add_argument(flag, action="append", default=[], metavar=shown, help=summary, **options)


def _setting(text: str) -> tuple[str, float]:
    found = re.fullmatch(f"{_NAME}={_NUMBER}", text)
    if not found:
        raise argparse.ArgumentTypeError(f"expected such as accept=0.3, not {text!r}")
    return found[1], float(found[2])


def _range(text: str) -> tuple[str, tuple[float, float]]:
    found = re.fullmatch(f"{_NAME}={_NUMBER}:{_NUMBER}", text)
    if not found or float(found[2]) >= float(found[3]):
        raise argparse.ArgumentTypeError(f"expected such as accept=0.1:0.5, not {text!r}")
    return found[1], (float(found[2]), float(found[3]))


def at_least(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {most:,}, not {text!r}"
            )
        return int(text)

    return parse
