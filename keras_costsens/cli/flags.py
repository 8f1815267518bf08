"""Every flag, once. The parser, the messages and the check on built-in data sets all read this.

A flag has the name of its Python argument, where there is one.
"""

import argparse
import re
from collections.abc import Callable
from typing import Any

from keras_costsens.core.option_names import DATE_ORDERS, LOSSES, TABLE_MEMBERS

Flags = dict[str, dict[str, Any]]  # by name, the arguments of `add_argument`
_NAME, _NUMBER = r"\s*([^\W\d]\w*)\s*", r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"


class _Once(argparse.Action):
    """argparse would let a second `--per` replace the first."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(f"{flag} applies to all the limits, so it takes one column")
        setattr(namespace, self.dest, value)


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


def _at_least(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {most:,}, not {text!r}"
            )
        return int(text)

    return parse


def _loss_name(text: str) -> str:
    return "auto" if text.lower() == "auto" else text.upper()


def one(metavar: Any, summary: str, **options: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": summary, **options}


def several(metavar: str, summary: str) -> dict[str, Any]:
    return one(metavar, summary, nargs="+", action="extend", default=[])


def repeated(metavar: Any, summary: str, **options: Any) -> dict[str, Any]:
    return one(metavar, summary, action="append", default=[], **options)


def switch(summary: str) -> dict[str, Any]:
    return {"action": "store_true", "help": summary}


FOR_TABLES: Flags = {
    "label": one("COLUMN", "the column with the true class"),
    "positive": repeated("VALUE", "the label's rare or bad values", nargs="+"),
    "negative": several("VALUE", "the values of the other class, or * for all that remain"),
    "unknown": several("VALUE", "the values of rows without an outcome, which are left out"),
    "currency": one("SIGN", "the unit to show, such as $ or EUR", type=str.strip),
    "policy": one("COLUMN", "today's decisions, to compare with"),
    "by": several("COLUMN", "give the figures for each value of these columns"),
    "weight": one("COLUMN", "how many rows each row stands for"),
    "prior": one(
        "P", "the positive class's share in the population, or CLASS=P,CLASS=P,...", type=str.strip
    ),
    "outcome": several("COLUMN", "amounts in the costs that are known only afterwards"),
    "ignore": several("COLUMN", "columns that are not features"),
    "categorical": several("COLUMN", "columns that are codes, not numbers"),
    "text": several("COLUMN", "columns of free text that are not recognised"),
    "increasing": several("COLUMN", "columns that may only raise the positive class's risk"),
    "decreasing": several("COLUMN", "columns that may only lower it"),
    "probability": several("COLUMN", "learn only a calibration of these scores"),
    "trust": several("COLUMN", "columns that you have checked for a leak or a scale; * is all"),
    "time": one(
        "COLUMN",
        'dates or numbers: hold out the latest rows; by default by any date, and "" is at random',
    ),
    "group": one("COLUMN", 'hold out whole groups, such as customers; "" is at random'),
    "gap": one("SPAN", "how late labels arrive, such as 30d", type=str.strip),
    "test": one("FILE", "judge on this file's rows"),
    "cost_fp": one("EXPR", "cost of deciding positive wrongly", type=str.strip),
    "cost_fn": one("EXPR", "cost of missing a positive", type=str.strip),
    "cost_tp": one("EXPR", "cost of deciding positive rightly; default 0", type=str.strip),
    "cost_tn": one("EXPR", "cost of deciding negative rightly; default 0", type=str.strip),
    "cost": repeated(
        ("DECISION", "TRUTH", "EXPR"),
        "one cell of the cost matrix; TRUTH may be * for all classes",
        nargs=3,
        type=str.strip,
    ),
    "cost_matrix": one("FILE", "a table of costs: decisions down the side, classes across the top"),
    "set": repeated("NAME=VALUE", "name a number in the formulas", type=_setting),
    "vary": repeated("NAME=LOW:HIGH", "report on a range of it", type=_range),
    "limit": repeated(("DECISION", "N|P%"), "on its rows", nargs=2, type=str.strip),
    "budget": repeated(
        ("DECISION", "EXPR", "AMOUNT"),
        "on the sum of a formula over its rows",
        nargs=3,
        type=str.strip,
    ),
    "miss_at_most": repeated(
        ("CLASS", "P%"), "of that class get a wrong decision", nargs=2, type=str.strip
    ),
    "errors_at_most": repeated(
        ("P%", "DECISION"), "are wrong among the rows that get those", nargs="+", type=str.strip
    ),
    "per": one("COLUMN", "every limit holds in each group or day", action=_Once),
    "encoding": one("NAME", "such as cp1251"),
    "decimal": one("MARK", "point or comma", choices=(".", ",")),
    "date_order": one(None, "for dates such as 01/02/2024", choices=DATE_ORDERS),
    "sheet": one("NAME", "the sheet of a workbook"),
    "members": one(None, "for a table file; auto (default) blends both", choices=TABLE_MEMBERS),
    "refit": {
        "action": argparse.BooleanOptionalAction,
        "help": "train again on all the rows after measuring, as by default",
    },
    "like": one("DIR", "take that model's problem and settings; flags override them"),
}
FOR_BUILT_IN: Flags = {
    "recipe": one(None, "default recommended", choices=("recommended", "paper", "authors")),
    "n": one(None, "sharpness of EDBD and BD", type=float),
    "manual_dir": one("DIR", "the Million Song files"),
    "checkpoint_dir": one("DIR", "where unfinished runs are kept"),
}
FLAGS: Flags = {
    **FOR_TABLES,
    **FOR_BUILT_IN,
    "data_dir": one("DIR", "where TFDS keeps prepared data"),
    "json": switch("print JSON in place of a table"),
    "seed": one(None, "for all that is random; default 0", type=_at_least(0)),
    "quiet": switch("show no progress bars"),
    "epochs": one("N", "the most epochs", type=_at_least(1)),
    "splits": one("N", "default 5; 1 with --time or --test; 3 for msd_genre", type=_at_least(1)),
    "out": one("DIR", "the model folder to create", required=True),
    "overwrite": switch("replace a model folder at DIR"),
    "loss": one(
        None,
        "for a table file CE or EDBD, which mean networks alone; otherwise default EDBD",
        type=_loss_name,
        choices=("auto", *LOSSES),
    ),
    "by_price": switch("decide each row by the limits' stored prices alone, as a service would"),
    "reasons": one(
        "N",
        "name the N columns that pushed each row most toward its decision",
        type=_at_least(0, most=100),
        default=0,
    ),
}


def spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"
