"""What the commands share."""

import dataclasses
import sys
from argparse import Namespace
from collections.abc import Iterable

from keras_costsens._utils.files import STANDARD_STREAM
from keras_costsens._utils.terminal import printable
from keras_costsens.tables.formulas.cost_table import BINARY_CELLS, Entry
from keras_costsens.tables.request import Request
from keras_costsens.tables.roles import Roles


def request(args: Namespace, path: str) -> Request:
    given = {name: vars(args)[f"cost_{name}"] for name in BINARY_CELLS}
    binary = {name: formula for name, formula in given.items() if formula is not None}
    if binary and args.cost:
        raise ValueError("Give either --cost, or --cost-fp and --cost-fn; not both.")
    if args.cost_matrix is not None and (binary or args.cost):
        raise ValueError(
            "--cost-matrix gives all the costs, so it cannot go with other --cost flags."
        )
    if args.cost_matrix == path == STANDARD_STREAM:
        raise ValueError("The table and --cost-matrix cannot both come from standard input.")
    entries = [Entry(decision, truth, formula) for decision, truth, formula in args.cost]
    return Request(
        path,
        entries,
        binary,
        args.decimal,
        args.date_order,
        args.sheet,
        args.encoding,
        args.cost_matrix,
    )


def roles(args: Namespace) -> Roles:
    """From the flags that the command has. The label is empty if it was not given."""
    given = {field.name: vars(args).get(field.name) for field in dataclasses.fields(Roles)}
    return Roles(**{"label": "", **{name: value for name, value in given.items() if value}})


def require_label_and_costs(args: Namespace) -> None:
    if args.label is None:
        raise ValueError("A table file needs --label COLUMN.")
    has_binary = args.positive and None not in (args.cost_fp, args.cost_fn)
    if not (has_binary or args.cost or args.cost_matrix):
        raise ValueError(
            "A table file needs costs: --positive VALUE --cost-fp EXPR --cost-fn EXPR, any "
            "number of --cost DECISION TRUTH EXPR, or --cost-matrix FILE."
        )


def tell(kind: str, messages: Iterable[str]) -> None:
    for message in messages:
        print(f"{kind}: {printable(message)}", file=sys.stderr)
