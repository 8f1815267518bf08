"""The command line's grammar."""

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from keras_costsens._utils.choices import LOSSES, TABLE_MEMBERS
from keras_costsens._utils.version import VERSION
from keras_costsens.cli import flags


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
            name = "FILE" if args.command == "evaluate" else "SOURCE"
            raise ValueError(f"{name} is required (see keras-costsens {args.command} --help)")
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

    _compare(command("compare", "Run every method on the same splits, and print one table."))
    _fit(command("fit", "Train, and write a model folder with a report on held-out rows."))
    _evaluate(command("evaluate", "Report on a saved model, or any scores, on labelled rows."))
    _decide(command("decide", "Add a decision to every row of a table file, and print it as CSV."))
    return parser


def _compare(parser: argparse.ArgumentParser) -> None:
    _add_training(parser, vary=False)
    parser.add_argument(
        "--splits",
        type=flags.at_least(1),
        metavar="N",
        help="default 5; 1 with --time or --test; 3 for msd_genre",
    )


def _fit(parser: argparse.ArgumentParser) -> None:
    _add_training(parser, vary=True)
    parser.add_argument("--out", required=True, metavar="DIR", help="the model folder to create")
    parser.add_argument("--overwrite", action="store_true", help="replace a model folder at DIR")
    parser.add_argument(
        "--loss",
        type=_loss_name,
        choices=("auto", *LOSSES),
        help="for a table file CE or EDBD, which mean networks alone; otherwise default EDBD",
    )
    parser.add_argument(
        "--members", choices=TABLE_MEMBERS, help="for a table file; auto (default) blends both"
    )
    parser.add_argument(
        "--refit",
        action=argparse.BooleanOptionalAction,
        help="train again on all the rows after measuring, as by default",
    )
    parser.add_argument(
        "--like", metavar="DIR", help="take that model's problem and settings; flags override them"
    )
    flags.add_columns(parser, "--probability", "learn only a calibration of these scores")


def _evaluate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="FILE", help="a table file, or - for standard input"
    )
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="DIR",
        help="a model folder from fit; give a second one for the paired difference",
    )
    flags.add_columns(
        subject, "--probability", "the positive class's probability, or a column for each class"
    )
    parser.add_argument("--out", metavar="DIR", help="a folder for report.html and report.json")
    parser.add_argument("--overwrite", action="store_true", help="replace a report at DIR")
    flags.add_by_price(parser)
    _add_output(parser)
    flags.add_meaning(parser.add_argument_group("what the columns mean"))
    flags.add_order(parser.add_argument_group("rows that belong together"), holding_out=False)
    flags.add_costs_and_format(parser, vary=True)


def _decide(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="DIR", help="a model folder from fit")
    parser.add_argument("source", metavar="FILE", help="a table file, or - for standard input")
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="write .csv, .tsv, .csv.gz, .parquet or .xlsx, not to standard output",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a file at --out")
    parser.add_argument("--quiet", action="store_true", help="show no progress bar")
    parser.add_argument(
        "--reasons",
        type=flags.at_least(0, most=100),
        default=0,
        metavar="N",
        help="name the N columns that pushed each row most toward its decision",
    )
    flags.add_by_price(parser)
    flags.add_costs_and_format(parser)


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    parser.add_argument("--seed", type=flags.at_least(0), help="for all that is random; default 0")
    parser.add_argument("--quiet", action="store_true", help="show no progress bars")


def _add_training(parser: argparse.ArgumentParser, vary: bool) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a table file, - for standard input, german_credit[/CONFIG] or msd_genre",
    )
    _add_output(parser)
    parser.add_argument("--epochs", type=flags.at_least(1), metavar="N", help="the most epochs")
    meaning = parser.add_argument_group("what a table's columns mean")
    flags.add_meaning(meaning)
    flags.add_columns(meaning, "--outcome", "amounts in the costs that are known only afterwards")
    flags.add_columns(meaning, "--ignore", "columns that are not features")
    flags.add_columns(meaning, "--categorical", "columns that are codes, not numbers")
    flags.add_columns(meaning, "--text", "columns of free text that are not recognised")
    flags.add_columns(
        meaning, "--increasing", "columns that may only raise the positive class's risk"
    )
    flags.add_columns(meaning, "--decreasing", "columns that may only lower it")
    flags.add_order(parser.add_argument_group("holding rows out"), holding_out=True)
    flags.add_costs_and_format(parser, vary)
    built_in = parser.add_argument_group("built-in data sets")
    built_in.add_argument(
        "--recipe", choices=("recommended", "paper", "authors"), help="default recommended"
    )
    built_in.add_argument("--n", type=float, help="sharpness of EDBD and BD")
    built_in.add_argument("--data-dir", metavar="DIR", help="where TFDS keeps prepared data")
    built_in.add_argument("--manual-dir", metavar="DIR", help="the Million Song files")
    built_in.add_argument("--checkpoint-dir", metavar="DIR", help="where unfinished runs are kept")


def _protect_minus_signs(arguments: Sequence[str]) -> list[str]:
    """argparse takes the formula `-amount` for a flag, unless it has a space in it."""
    return [f" {text}" if re.match(r"-(?!-|h$|\d*$)", text) else text for text in arguments]


def _loss_name(text: str) -> str:
    return "auto" if text.lower() == "auto" else text.upper()
