"""The command line's grammar."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from keras_costsens._utils.choices import DATE_ORDERS, LOSSES, TABLE_MEMBERS
from keras_costsens._utils.version import VERSION

_BINARY_COSTS = {
    "fp": "deciding positive wrongly",
    "fn": "missing a positive",
    "tp": "deciding positive rightly; default 0",
    "tn": "deciding negative rightly; default 0",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    args = build_parser().parse_args(_protect_minus_signs(arguments))
    if args.command != "decide" and args.source is None:
        # `--positive` takes several values, so it has taken a SOURCE that came right after one.
        last = max(
            (place for place, values in enumerate(args.positive) if values[1:]), default=None
        )
        if last is None:
            raise ValueError(f"SOURCE is required (see keras-costsens {args.command} --help)")
        args.source = args.positive[last].pop()
    if args.command != "decide":
        args.positive = [value for values in args.positive for value in values]
    return args


def build_parser() -> argparse.ArgumentParser:
    # No abbreviations: a flag added later would break a script that used one.
    parser = _Parser(
        prog="keras-costsens",
        description="The cheapest decisions when mistakes cost different amounts.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    compare = command("compare", "Run every method on the same splits, and print one table.")
    _add_source(compare)
    compare.add_argument("--splits", type=_at_least(1), metavar="N", help="default 5; msd_genre 3")

    fit = command("fit", "Train, and write a model folder with a report on held-out rows.")
    _add_source(fit)
    fit.add_argument("--out", required=True, metavar="DIR", help="the model folder to create")
    fit.add_argument("--overwrite", action="store_true", help="replace a model folder at DIR")
    fit.add_argument(
        "--loss",
        type=_loss_name,
        choices=("auto", *LOSSES),
        help="for a table file CE or EDBD, which mean networks alone; otherwise default EDBD",
    )
    fit.add_argument(
        "--members", choices=TABLE_MEMBERS, help="for a table file; auto (default) blends both"
    )

    decide = command("decide", "Add a decision to every row of a table file, and print it as CSV.")
    decide.add_argument("model", metavar="DIR", help="a model folder from fit")
    decide.add_argument("file", metavar="FILE", help="a table file, or - for standard input")
    decide.add_argument(
        "--out",
        metavar="FILE",
        help="write .csv, .tsv, .csv.gz, .parquet or .xlsx, not to standard output",
    )
    decide.add_argument("--overwrite", action="store_true", help="replace a file at --out")
    decide.add_argument("--quiet", action="store_true", help="show no progress bar")
    _add_costs_and_format(decide.add_argument_group("new costs, and reading the file"))
    return parser


def _add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a table file, - for standard input, german_credit[/CONFIG] or msd_genre",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    parser.add_argument("--seed", type=_at_least(0), default=0, help="for splits and training")
    parser.add_argument("--epochs", type=_at_least(1), metavar="N", help="the most epochs")
    parser.add_argument("--quiet", action="store_true", help="show no progress bars")
    table = parser.add_argument_group("table files")
    table.add_argument("--label", metavar="COLUMN", help="the column with the true class")
    table.add_argument(
        "--positive",
        nargs="+",
        action="append",
        default=[],
        metavar="VALUE",
        help="the label's rare or bad values; all others are the negative class",
    )
    _add_columns(table, "--ignore", "columns that are not features")
    _add_columns(table, "--categorical", "columns that are codes, not numbers")
    _add_costs_and_format(table)
    built_in = parser.add_argument_group("built-in data sets")
    built_in.add_argument(
        "--recipe", choices=("recommended", "paper", "authors"), help="default recommended"
    )
    built_in.add_argument("--n", type=float, help="sharpness of EDBD and BD")
    built_in.add_argument("--data-dir", metavar="DIR", help="where TFDS keeps prepared data")
    built_in.add_argument("--manual-dir", metavar="DIR", help="the Million Song files")
    built_in.add_argument("--checkpoint-dir", metavar="DIR", help="where unfinished runs are kept")


def _add_columns(group: Any, flag: str, summary: str) -> None:
    group.add_argument(flag, nargs="+", action="extend", default=[], metavar="COLUMN", help=summary)


def _add_costs_and_format(group: Any) -> None:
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
    group.add_argument("--encoding", type=_encoding, metavar="NAME", help="such as cp1251")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="point or comma")
    group.add_argument("--date-order", choices=DATE_ORDERS, help="for dates such as 01/02/2024")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def _protect_minus_signs(arguments: Sequence[str]) -> list[str]:
    """argparse takes the formula `-amount` for a flag, unless it has a space in it."""
    return [f" {text}" if re.match(r"-(?!-|h$|\d*$)", text) else text for text in arguments]


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(
            f"expected an encoding such as utf-8, cp1251 or shift_jis, not {name!r}"
        ) from None
    return name


def _loss_name(text: str) -> str:
    return "auto" if text.lower() == "auto" else text.upper()


def _at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least}, not {text!r}")
        return int(text)

    return parse
