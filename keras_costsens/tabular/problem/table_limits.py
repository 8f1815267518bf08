"""Limits on a table's decisions, whose usage is a formula and whose groups are a column."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.core import checks
from keras_costsens.limits.allocate import Limit, share_of
from keras_costsens.limits.constraints import Constraint, in_whole_rows
from keras_costsens.limits.error_limits import AnyLimit, ErrorLimit, MissLimit
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.typed_table import TypedTable

_ROUNDING = 1e-7


def stated_limit(limit: Any) -> Any:
    """A user's limit of any kind, checked, and with its names as text."""
    if isinstance(limit, MissLimit):
        limit = dataclasses.replace(limit, label=str(limit.label).strip())
    if isinstance(limit, MissLimit | ErrorLimit):
        decisions = limit.decisions and [str(each).strip() for each in limit.decisions]
        return dataclasses.replace(limit, decisions=decisions)
    if not isinstance(limit, Limit):
        raise ValueError(
            "`limits` must be `kc.Limit`s, `kc.MissLimit`s or `kc.ErrorLimit`s. "
            f"Received: {limit!r}."
        )
    if not pd.api.types.is_scalar(limit.usage) or not isinstance(limit.per, str | None):
        raise ValueError(
            "In `limits` on a table, `usage` is a formula and `per` is the name of a column."
        )
    usage = 1 if limit.usage == 1 else str(limit.usage).strip()
    at_most = limit.at_most
    if share_of(limit) is None:
        at_most = checks.check_number(at_most, "at_most", at_least=0)
        if usage == 1 and at_most % 1:
            raise ValueError(
                f"A limit takes a whole number of rows, or a share as in 5%; not {at_most:g}."
            )
    return Limit(str(limit.decision).strip(), at_most, usage=usage, per=limit.per or None)


def stored_limit(fields: Mapping[str, Any]) -> AnyLimit:
    kind = Limit if "decision" in fields else MissLimit if "label" in fields else ErrorLimit
    return kind(**fields)


def describe(limit: Limit) -> str:
    if share_of(limit) is not None:
        amount = f"{limit.at_most} of the rows"
    else:
        amount = f"{limit.at_most:,.12g} {'rows' if limit.usage == 1 else f'of {limit.usage}'}"
    return f"{limit.decision!r} for at most {amount}{f' per {limit.per}' if limit.per else ''}"


def replaced(stored: Sequence[Any], given: Sequence[Any]) -> list[Any]:
    """A limit that is given replaces the stored one on the same decision and usage, or errors."""

    def subject(limit: AnyLimit) -> tuple[Any, ...]:
        if isinstance(limit, MissLimit):
            return MissLimit, names.plain(limit.label)
        if isinstance(limit, ErrorLimit):
            return ErrorLimit, *sorted(map(names.plain, limit.decisions or ()))
        return names.plain(limit.decision), re.sub(r"[\s`\[\]]", "", names.plain(limit.usage))

    return [*(limit for limit in stored if subject(limit) not in map(subject, given)), *given]


def fractions_of(limits: Sequence[Limit], cells: TypedTable, weights: np.ndarray) -> np.ndarray:
    """`(N, limits)`: each row's part of its group's weight, and so of that group's limit."""
    fractions = np.empty((len(cells), len(limits)))
    for place, limit in enumerate(limits):
        groups = groups_of(limit, cells)[0]
        fractions[:, place] = weights / np.bincount(groups, weights)[groups]
    return fractions


def constraint_of(
    limit: Limit,
    decision: int,
    usage: np.ndarray,
    cells: TypedTable,
    weights: np.ndarray,
    fractions: np.ndarray,
) -> Constraint:
    """For these rows' part of what the limit allows. `usage` is without their weights."""
    groups, keys = groups_of(limit, cells)
    present = np.bincount(groups, fractions)  # how much of each group these rows are
    present[np.abs(present - 1) < _ROUNDING] = 1
    share = share_of(limit)
    for_whole = limit.at_most if share is None else share * np.bincount(groups, weights) / present
    if limit.usage == 1 and (weights == 1).all():
        capacity = in_whole_rows(np.floor(for_whole + _ROUNDING) * present)
    else:
        capacity = for_whole * present
    return Constraint(describe(limit), decision, usage, groups, capacity, keys)


def groups_of(limit: Limit, cells: TypedTable) -> tuple[np.ndarray, pd.Index | None]:
    """Each row's group, and what the groups are called. A date counts by its day."""
    if limit.per is None:
        return np.zeros(len(cells), int), None
    per = names.find(limit.per, list(cells.values))
    values = cells[per]
    missing = values.codes < 0 if isinstance(values, Categories) else ~np.isfinite(values)
    if missing.any():
        raise ValueError(f"`per` {per!r} has no value in row {cells.rows[missing.argmax()]}.")
    if isinstance(values, Categories):
        values = np.array(values.levels, object)[values.codes]
    elif cells.kind(per) == "date":
        values = np.floor(values).astype(np.int64).astype("datetime64[D]")
    groups, keys = pd.factorize(values, sort=True)
    return groups, pd.Index(keys)
