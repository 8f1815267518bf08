"""The command line's grammar."""

import argparse
from collections.abc import Callable
from typing import NoReturn

from keras_costsens import __version__
from keras_costsens.fitting.recipes import LOSSES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    # No abbreviations: a flag added later would break a script that used one.
    parser = _Parser(
        prog="keras-costsens",
        description="The cheapest decisions when mistakes cost different amounts.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=__version__)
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
    fit.add_argument("--loss", type=_loss_name, choices=LOSSES, help="default EDBD")
    return parser


def _add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="german_credit[/CONFIG] or msd_genre")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    parser.add_argument("--seed", type=_at_least(0), default=0, help="for splits and training")
    parser.add_argument("--epochs", type=_at_least(1), metavar="N", help="the most epochs")
    parser.add_argument("--quiet", action="store_true", help="show no progress bars")
    built_in = parser.add_argument_group("built-in data sets")
    built_in.add_argument("--recipe", choices=("recommended", "paper"), help="default recommended")
    built_in.add_argument("--n", type=float, help="sharpness of EDBD and BD")
    built_in.add_argument("--data-dir", metavar="DIR", help="where TFDS keeps prepared data")
    built_in.add_argument("--manual-dir", metavar="DIR", help="the Million Song files")
    built_in.add_argument("--checkpoint-dir", metavar="DIR", help="where unfinished runs are kept")


def _loss_name(text: str) -> str:
    return "auto" if text.lower() == "auto" else text.upper()


def _at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least}, not {text!r}")
        return int(text)

    return parse
