"""The command line's grammar."""

import argparse
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from keras_costsens._utils.version import VERSION
from keras_costsens.cli.flags import FLAGS, Flags, one, repeated, several, spelled, switch

_OPTIONS, _ONE_OF = "options", "one of"
_MEANING = "label positive negative unknown currency policy by weight prior"
_COSTS = "cost_fp cost_fn cost_tp cost_tn cost cost_matrix set"
_LIMITS_AND_FORMAT = {
    "limits on the whole file": "limit budget per",
    "reading the file": "encoding decimal date_order sheet",
}
_TRAINING = {
    "what a table's columns mean": (
        f"{_MEANING} outcome ignore categorical text increasing decreasing"
    ),
    "holding rows out": "time group gap test",
    "costs": _COSTS,
    **_LIMITS_AND_FORMAT,
    "built-in data sets": "recipe n data_dir manual_dir checkpoint_dir",
}
_FILE = "a table file, or - for standard input"
_SOURCE = "a table file, - for standard input, german_credit[/CONFIG] or msd_genre"


class _Command(NamedTuple):
    """`sections` name the flags under each heading. Its `own` take the place of the usual ones."""

    summary: str
    positional: Flags
    sections: Mapping[str, str]
    own: Flags


_COMMANDS = {
    "compare": _Command(
        "Run every method on the same splits, and print one table.",
        {"source": one("SOURCE", _SOURCE, nargs="?")},
        {_OPTIONS: "json seed quiet epochs trust splits", **_TRAINING},
        {},
    ),
    "fit": _Command(
        "Train, and write a model folder with a report on held-out rows.",
        {"source": one("SOURCE", _SOURCE, nargs="?")},
        {
            _OPTIONS: (
                "json seed quiet epochs trust out overwrite loss members refit like probability"
            ),
            **_TRAINING,
            "costs": f"{_COSTS} vary",
            "guarantees for new rows, at 95% confidence": "miss_at_most errors_at_most",
        },
        {},
    ),
    "evaluate": _Command(
        "Report on a saved model, or any scores, on labelled rows.",
        {"source": one("FILE", _FILE, nargs="?")},
        {
            _ONE_OF: "model probability",
            _OPTIONS: "out overwrite by_price json seed quiet trust",
            "what the columns mean": _MEANING,
            "rows that belong together": "time group",
            "costs": f"{_COSTS} vary",
            **_LIMITS_AND_FORMAT,
        },
        {
            "model": repeated(
                "DIR", "a model folder from fit; give a second one for the paired difference"
            ),
            "probability": several(
                "COLUMN", "the positive class's probability, or a column for each class"
            ),
            "out": one("DIR", "a folder for report.html and report.json"),
            "overwrite": switch("replace a report at DIR"),
            "time": one("COLUMN", "dates or numbers: show the savings by period"),
            "group": one("COLUMN", "resample whole groups, such as customers"),
        },
    ),
    "decide": _Command(
        "Add a decision to every row of a table file, and print it as CSV.",
        {"model": one("DIR", "a model folder from fit"), "source": one("FILE", _FILE)},
        {
            _OPTIONS: "out overwrite quiet reasons by_price trust",
            "costs": _COSTS,
            **_LIMITS_AND_FORMAT,
        },
        {
            "out": one(
                "FILE", "write .csv, .tsv, .csv.gz, .parquet or .xlsx, not to standard output"
            ),
            "overwrite": switch("replace a file at --out"),
            "quiet": switch("show no progress bar"),
        },
    ),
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
    for name, (summary, positional, sections, own) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for argument, options in positional.items():
            command.add_argument(argument, **options)
        for heading, flags in sections.items():
            section = _section(command, heading)
            for flag in flags.split():
                section.add_argument(spelled(flag), **(FLAGS | own)[flag])
    return parser


def _section(command: argparse.ArgumentParser, heading: str) -> Any:
    if heading == _ONE_OF:
        return command.add_mutually_exclusive_group(required=True)
    return command if heading == _OPTIONS else command.add_argument_group(heading)


def _protect_minus_signs(arguments: Sequence[str]) -> list[str]:
    """argparse takes the formula `-amount` for a flag, unless it has a space in it."""
    return [f" {text}" if re.match(r"-(?!-|h$|\d*$)", text) else text for text in arguments]
