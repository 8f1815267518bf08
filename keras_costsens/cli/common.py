"""What the commands share."""

import dataclasses
import math
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from keras_costsens._utils.files import STANDARD_STREAM
from keras_costsens._utils.terminal import printable
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.assumptions import Variation
from keras_costsens.tabular.problem.costs import BINARY_CELLS, Entry
from keras_costsens.tabular.problem.limits import StatedLimit
from keras_costsens.tabular.problem.request import Request
from keras_costsens.tabular.problem.roles import Roles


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
        _limits(args),
        _numbers(args.set),
        list(map(Variation._make, vars(args).get("vary", ()))),
        vars(args).get("by_price", False),
    )


def _limits(args: Namespace) -> list[StatedLimit]:
    if args.per is not None and not (args.limit or args.budget):
        raise ValueError("--per needs a --limit or a --budget.")
    limits = []
    for decision, text in args.limit:
        is_share, at_most = text.endswith("%"), _amount(text.removesuffix("%"), "--limit")
        if not is_share and at_most % 1:
            raise ValueError(
                f"--limit takes a whole number of rows, or a share as in 5%; not {text}."
            )
        limits.append(StatedLimit(decision, at_most / 100 if is_share else at_most, is_share))
    for decision, usage, text in args.budget:
        limits.append(StatedLimit(decision, _amount(text, "--budget"), usage=usage))
    return [dataclasses.replace(limit, per=args.per) for limit in limits]


def _amount(text: str, flag: str) -> float:
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise ValueError(
            f"{flag} ends with a number of 0 or more, without separators; not {text!r}."
        )
    return amount


def _numbers(pairs: Sequence[tuple[str, float]]) -> dict[str, float]:
    if len({names.plain(name) for name, _ in pairs}) < len(pairs):
        raise ValueError("--set gives the same name twice.")
    return dict(pairs)


def roles(args: Namespace) -> Roles:
    """From the flags that the command has. The label is empty if it was not given."""
    given = {field.name: vars(args).get(field.name) for field in dataclasses.fields(Roles)}
    unset = [name for name, value in given.items() if value == ""]
    stated: dict[str, Any] = {name: value for name, value in given.items() if value}
    return Roles(stated.pop("label", ""), unset=unset, **stated)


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
