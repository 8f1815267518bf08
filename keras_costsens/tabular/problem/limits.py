"""Limits on a table's decisions, as the user wrote them."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd

from keras_costsens.limits.constraints import Constraint, in_whole_rows
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.typed import TypedTable

_ROUNDING = 1e-7


@dataclasses.dataclass(frozen=True)
class StatedLimit:
    """One `--limit` or `--budget`.

    Attributes:
        at_most: For a whole table, or for each of its groups. If `is_share`, of their rows.
        usage: The formula of a budget.
        per: The column that makes the groups.
        price: Of one unit, once it has been found on training rows.
        rate: What the limit allowed there, for each row.
    """

    decision: str
    at_most: float
    is_share: bool = False
    usage: str | None = None
    per: str | None = None
    price: float | None = None
    rate: float | None = None

    def without_price(self) -> Self:
        """As it was stated, so that it holds in full."""
        return dataclasses.replace(self, price=None, rate=None)

    def replaces(self, other: "StatedLimit") -> bool:
        """Whether both limit one thing: a decision's rows, or its sum of one formula."""
        return self._subject == other._subject

    @property
    def _subject(self) -> tuple[str, str]:
        return names.plain(self.decision), re.sub(r"[\s`\[\]]", "", names.plain(self.usage or ""))

    def __str__(self) -> str:
        amount = f"{100 * self.at_most:g}%" if self.is_share else f"{self.at_most:,.12g}"
        what = "rows" if self.usage is None else f"of {self.usage}"
        what = "of the rows" if self.is_share else what
        return (
            f"{self.decision!r} for at most {amount} {what}{f' per {self.per}' if self.per else ''}"
        )

    def constraint(self, decision: int, usage: np.ndarray, rows: "Portions") -> Constraint:
        """For these rows' part of what the limit allows. `usage` is without their weights."""
        if self.rate is not None:  # a price meets it on average, whatever the table's size
            capacity = np.array([self.rate * rows.weights.sum()])
            return Constraint(str(self), decision, usage, np.zeros(len(usage), int), capacity)
        groups, keys = rows.groups(self.per)
        capacity = self._capacity(rows, groups)
        return Constraint(str(self), decision, usage, groups, capacity, keys if self.per else None)

    def _capacity(self, rows: "Portions", groups: np.ndarray) -> np.ndarray:
        present = np.bincount(
            groups, rows.portions[self.per]
        )  # how much of each group these rows are
        present[np.abs(present - 1) < _ROUNDING] = 1
        sizes = np.bincount(groups, rows.weights) / present
        of_whole_group = self.at_most * sizes if self.is_share else self.at_most
        if self.usage is None and (rows.weights == 1).all():
            return in_whole_rows(np.floor(of_whole_group + _ROUNDING) * present)
        return of_whole_group * present


@dataclasses.dataclass(frozen=True)
class Portions:
    """Some rows of a table, and how much of their groups' limits falls to them.

    Attributes:
        keys: For each limit's `per`, each row's group.
        portions: Likewise, each row's part of its group's weight in the whole table.
    """

    weights: np.ndarray
    keys: Mapping[str | None, np.ndarray]
    portions: Mapping[str | None, np.ndarray]

    @classmethod
    def of_whole(
        cls, limits: Sequence[StatedLimit], cells: TypedTable, weights: np.ndarray
    ) -> Self:
        keys = {each.per: _group_keys(cells, each.per) for each in limits if each.rate is None}
        portions = {}
        for per, own in keys.items():
            groups = pd.factorize(own)[0]
            portions[per] = weights / np.bincount(groups, weights)[groups]
        return cls(weights, keys, portions)

    def take(self, rows: np.ndarray) -> "Portions":
        keys = {per: own[rows] for per, own in self.keys.items()}
        portions = {per: own[rows] for per, own in self.portions.items()}
        return Portions(self.weights[rows], keys, portions)

    def groups(self, per: str | None) -> tuple[np.ndarray, pd.Index]:
        places, keys = pd.factorize(self.keys[per], sort=True)
        return places, pd.Index(keys)


def group_columns(limits: Sequence[StatedLimit], header: Sequence[str]) -> list[str]:
    """The columns that the limits need for their groups, as a table spells them."""
    pers = [limit.per for limit in limits if limit.per and limit.rate is None]
    return list(dict.fromkeys(names.find(per, header) for per in pers))


def _group_keys(cells: TypedTable, per: str | None) -> np.ndarray:
    """Each row's value of that column. A date counts by its day, and without one all are alike."""
    if per is None:
        return np.zeros(len(cells))
    per = names.find(per, list(cells.values))
    values = cells[per]
    missing = values.codes < 0 if isinstance(values, Categories) else ~np.isfinite(values)
    if missing.any():
        raise ValueError(f"--per {per!r} has no value in row {cells.rows[missing.argmax()]}.")
    if isinstance(values, Categories):
        return np.array(values.levels, object)[values.codes]
    if any(column.name == per and column.kind == "date" for column in cells.columns):
        days, places = np.unique(np.floor(values).astype(np.int64), return_inverse=True)
        return days.astype("datetime64[D]").astype(str).astype(object)[places]
    return values


def constraints_on(
    limits: Sequence[StatedLimit], decisions: Sequence[str], usages: np.ndarray, rows: Portions
) -> list[Constraint]:
    """`usages` are `(N, limits)`."""
    return [
        limit.constraint(decisions.index(limit.decision), usage, rows)
        for limit, usage in zip(limits, usages.T, strict=True)
    ]
