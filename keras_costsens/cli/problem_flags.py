"""From the flags to the arguments of the Python functions."""

import math
from argparse import Namespace
from typing import Any

from keras_costsens._utils.atomic_files import STANDARD_STREAM
from keras_costsens.limits.allocate import Limit
from keras_costsens.limits.error_limits import AnyLimit, ErrorLimit, MissLimit, as_share
from keras_costsens.tabular.io.raw_table import TableFile
from keras_costsens.tabular.problem.problem import FIELDS

READING = ("sheet", "encoding", "decimal", "date_order")


def table_file(args: Namespace, path: str | None) -> TableFile | None:
    return None if path is None else TableFile(path, *(vars(args)[name] for name in READING))


def problem_fields(args: Namespace) -> dict[str, Any]:
    """Those of a `Problem` whose flags were given."""
    if len({name for name, _ in args.set}) < len(args.set):
        raise ValueError("--set gives the same name twice.")
    fields = {name: vars(args).get(name) for name in FIELDS}
    fields |= {"costs": _costs(args), "numbers": dict(args.set), "limits": _limits(args)}
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def _costs(args: Namespace) -> Any:
    if args.cost_matrix is not None:
        if args.cost:
            raise ValueError("--cost-matrix gives all the costs, so it cannot go with --cost.")
        if args.cost_matrix == args.source == STANDARD_STREAM:
            raise ValueError("The table and --cost-matrix cannot both come from standard input.")
        return TableFile(args.cost_matrix, encoding=args.encoding, decimal=args.decimal)
    cells: dict[str, dict[str, str]] = {}
    for decision, truth, formula in args.cost:
        if truth in cells.setdefault(decision, {}):
            raise ValueError(f"The cost of {decision!r} for {truth!r} is given twice.")
        cells[decision][truth] = formula
    return cells


def _limits(args: Namespace) -> list[AnyLimit]:
    if args.per is not None and not (args.limit or args.budget):
        raise ValueError("--per needs a --limit or a --budget.")
    limits: list[AnyLimit] = []
    for decision, text in args.limit:
        amount = _amount(text.removesuffix("%"), "--limit")
        limits.append(Limit(decision, text if text.endswith("%") else amount, per=args.per))
    for decision, usage, text in args.budget:
        limits.append(Limit(decision, _amount(text, "--budget"), usage=usage, per=args.per))
    for label, text in vars(args).get("miss_at_most", ()):
        limits.append(MissLimit(label, _share(text, "--miss-at-most")))
    for text, *decisions in vars(args).get("errors_at_most", ()):
        limits.append(ErrorLimit(_share(text, "--errors-at-most"), decisions=decisions or None))
    return limits


def _share(text: str, flag: str) -> float:
    try:
        return as_share(text if text.endswith("%") else float(text), flag)
    except ValueError:
        raise ValueError(f"{flag} takes a share such as 2% or 0.02, not {text!r}.") from None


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
