"""A table whose cells have been read."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.tabular.io.cells.names import plain
from keras_costsens.tabular.io.cells.spelling import Categories


@dataclasses.dataclass(frozen=True)
class Column:
    """A column, and how the training rows had it.

    Attributes:
        kind: "number", "date" or "category".
        convention: Their decimal mark or date order.
        unit: Their currency, unit or "%".
        span: The least and the greatest of their usual dates, or of the sizes of their numbers.
        zoned: Whether their times had a zone; None if that is not known.
        median: Of those sizes, to two digits; None if they were few.
    """

    name: str
    kind: str
    convention: str | None = None
    unit: str | None = None
    span: Sequence[float] | None = None
    zoned: bool | None = None
    median: float | None = None


@dataclasses.dataclass(frozen=True)
class TypedTable:
    """What passes from the reader of cells to the formulas and the encoding.

    Attributes:
        columns: Their names, kinds and conventions.
        values: By name: float64 for numbers and for dates, in days, or else `Categories`.
        rows: What to call each row in a message.
    """

    columns: Sequence[Column]
    values: Mapping[str, Any]
    rows: pd.Index

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def kind(self, name: str | None) -> str | None:
        return next((column.kind for column in self.columns if column.name == name), None)

    def take(self, rows: np.ndarray) -> "TypedTable":
        values = {name: cells[rows] for name, cells in self.values.items()}
        return TypedTable(self.columns, values, self.rows[rows])

    def select(self, names: Sequence[str]) -> "TypedTable":
        columns = [column for column in self.columns if column.name in names]
        return TypedTable(columns, {name: self.values[name] for name in names}, self.rows)

    def sorted(self) -> "TypedTable":
        """With the columns in the order of their names, so that a file's order changes nothing."""
        columns = sorted(self.columns, key=lambda column: (plain(column.name), column.name))
        return TypedTable(columns, {each.name: self[each.name] for each in columns}, self.rows)

    def beside(self, other: "TypedTable") -> "TypedTable":
        """With more columns of the same rows."""
        values = {**self.values, **other.values}
        return TypedTable([*self.columns, *other.columns], values, self.rows)

    def followed_by(self, other: "TypedTable") -> "TypedTable":
        """With more rows of the same columns."""
        values = {
            name: cells.followed_by(other[name])
            if isinstance(cells, Categories)
            else np.concatenate([cells, other[name]])
            for name, cells in self.values.items()
        }
        return TypedTable(self.columns, values, self.rows.append(other.rows))
