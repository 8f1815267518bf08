"""Settling what each column holds, and reading its cells as that."""

import dataclasses
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from keras_costsens.tables import cells, dates, names, numbers

# A column of mixed numbers and words is a category up to this many distinct numbers, as in
# "1, 2, 3, more". With more, the words are taken for damage.
_MOST_CODES = 20
_SAMPLE = 5000


@dataclasses.dataclass(frozen=True)
class Column:
    name: str
    kind: str  # "number", "date" or "category"
    date_order: str | None = None  # where the dates seen at first showed one


class ColumnReader:
    """Reads the chunks of one table, and remembers the conventions that they have shown.

    Args:
        decimal: The decimal mark, if the user gave it.
        date_order: `"dmy"` or `"mdy"`, likewise.
        delimiter: Of the file. Between semicolons or tabs, "1,234" is not assumed to be English.
    """

    def __init__(
        self, decimal: str | None = None, date_order: str | None = None, delimiter: str = ""
    ) -> None:
        self._decimal, self._date_order = decimal, date_order
        self._assume_point = delimiter in ("", ",")
        self._marks: dict[str, str] = {}
        self._orders: dict[str, str] = {}
        self._currencies: dict[str, set[str]] = {}
        self.warnings: list[str] = []

    def infer(self, frame: pd.DataFrame, categorical: Collection[str] = ()) -> list[Column]:
        """The kind of every column."""
        kinds = {
            name: "category" if name in categorical else self._kind(frame[name]) for name in frame
        }
        for name in (name for name, kind in kinds.items() if kind == "date"):
            self._note_order(frame[name], dates.read(frame[name]))
        return [Column(name, kind, self._orders.get(name)) for name, kind in kinds.items()]

    def _kind(self, column: pd.Series) -> str:
        if cells.is_numeric(column):
            return "number"
        if isinstance(column.dtype, pd.CategoricalDtype):
            return "category"
        present = column[cells.categories(column).codes >= 0]
        sample = present.iloc[:: len(present) // _SAMPLE + 1]
        for kind, read in (("date", dates.read), ("number", numbers.read)):
            if len(sample) and read(sample).unreadable.mean() < 0.5:
                bad = read(present).unreadable
                if not bad.any():
                    return kind
                cell = cells.where(present, bad.argmax())
                problem = f"Column {column.name!r} holds {kind}s, but {cell}"
                if present[~bad].nunique() > _MOST_CODES:
                    raise ValueError(
                        f"{problem} is not one. Correct or empty that cell, or declare the column "
                        "a category (--categorical, or the dtype `category`)."
                    )
                if bad.mean() < 0.05:
                    self.warnings.append(f"{problem} is not one, so it is read as categories.")
        return "category"

    def read(self, frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
        """`columns`, found by name: floats for numbers and dates, and tidy categories."""
        available = list(frame.columns)
        raw = {column.name: frame[names.find(column.name, available)] for column in columns}
        readings = {c.name: numbers.read(raw[c.name]) for c in columns if c.kind == "number"}
        for name, reading in readings.items():  # every column's evidence first
            self._note_mark(raw[name], reading)
        values = {}
        for column in columns:
            if column.kind == "number":
                values[column.name] = self._numbers(raw[column.name], readings[column.name])
            elif column.kind == "date":
                values[column.name] = self._dates(raw[column.name], column.date_order)
            else:
                values[column.name] = cells.categories(raw[column.name])
        return pd.DataFrame(values, index=frame.index)

    def _note_mark(self, column: pd.Series, reading: numbers.Readings) -> None:
        _refuse(column, reading.unreadable, "is not a number")
        signs = self._currencies.setdefault(column.name, set())
        signs |= reading.currencies
        if len(signs) > 1:
            raise ValueError(f"Column {column.name!r} mixes {names.listing(sorted(signs))}.")
        shown = {mark: reading.only_under(mark) for mark in ".,"}
        if self._decimal or any(mask.any() for mask in shown.values()):
            commoner = max(shown, key=lambda mark: shown[mark].sum())
            mark = self._marks.setdefault(column.name, self._decimal or commoner)
            problem = f"does not fit the decimal mark {mark!r} that the column otherwise has"
            _refuse(column, shown["," if mark == "." else "."], problem)

    def _numbers(self, column: pd.Series, reading: numbers.Readings) -> np.ndarray:
        if column.name not in self._marks and reading.ambiguous.any():
            others = set(self._marks.values()) or set("." * self._assume_point)
            if len(others) != 1:
                problem = "could have a decimal mark or a thousands separator. Give --decimal"
                _refuse(column, reading.ambiguous, problem)
            self._marks[column.name] = others.pop()
        return reading.by_mark[self._marks.get(column.name, ".")]

    def _note_order(self, column: pd.Series, reading: dates.Readings) -> None:
        _refuse(column, reading.unreadable, "is not a date")
        failures = {o: np.isnan(days) & ~reading.missing for o, days in reading.by_order.items()}
        if self._date_order or any(mask.any() for mask in failures.values()):
            likelier = min(failures, key=lambda order: failures[order].sum())
            order = self._orders.setdefault(column.name, self._date_order or likelier)
            _refuse(column, failures[order], f"does not fit the order {order} of the other dates")

    def _dates(self, column: pd.Series, known_order: str | None) -> np.ndarray:
        reading = dates.read(column)
        self._note_order(column, reading)
        differ = np.abs(reading.by_order["dmy"] - reading.by_order["mdy"]) > 0
        if column.name not in self._orders and differ.any():
            others = set(self._orders.values()) or {known_order} - {None}
            if len(others) != 1:
                problem = "could have the day or the month first. Give --date-order, or ISO dates"
                _refuse(column, differ, problem)
            self._orders[column.name] = str(others.pop())
        return reading.by_order[self._orders.get(column.name, "dmy")]


def _refuse(column: pd.Series, bad: np.ndarray, problem: str) -> None:
    if bad.any():
        raise ValueError(f"Column {column.name!r}: {cells.where(column, bad.argmax())} {problem}.")


def as_frame(X: object) -> pd.DataFrame:
    """A data frame with text for names; the columns of an array are called x0, x1, ..."""
    if isinstance(X, pd.DataFrame | dict):
        frame = pd.DataFrame(X)
    elif hasattr(X, "to_pandas"):
        frame = X.to_pandas()
    elif hasattr(X, "tocsr"):
        raise TypeError("`X` is sparse, which is not supported: pass a data frame or an array.")
    else:
        array = np.asarray(X, object) if isinstance(X, list) else np.asarray(X)
        if array.ndim != 2:
            raise ValueError(
                f"`X` must be a table. Received: shape {array.shape}. Reshape your data."
            )
        frame = pd.DataFrame(array).add_prefix("x")
    if any(pd.api.types.is_complex_dtype(dtype) for dtype in frame.dtypes):
        raise ValueError("Complex data not supported in `X`.")
    header = [str(name) for name in frame.columns]
    names.check_header(header)
    return frame.set_axis(header, axis=1)
