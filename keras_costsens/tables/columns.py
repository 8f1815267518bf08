"""Settling what each column holds, and reading its cells as that."""

import dataclasses
from collections.abc import Mapping, Sequence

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
    convention: str | None = None  # the decimal mark or date order that the training rows had


class ColumnReader:
    """Reads the chunks of one table, and remembers the conventions that they have shown.

    Args:
        decimal: The decimal mark, if the user gave it.
        date_order: One of `dates.ORDERS`, likewise.
        delimiter: Of the file. Between semicolons or tabs, "1,234" is not assumed to be English.
    """

    def __init__(
        self, decimal: str | None = None, date_order: str | None = None, delimiter: str = ""
    ) -> None:
        self._decimal, self._date_order = decimal, date_order
        self._delimiter = delimiter
        self._marks: dict[str, str] = {}
        self._orders: dict[str, set[str]] = {}  # those that the cells so far allow
        self._units: dict[str, set[str]] = {}
        self.warnings: list[str] = []

    def learn(
        self, frame: pd.DataFrame, kinds: Mapping[str, str] | None = None
    ) -> tuple[list[Column], pd.DataFrame]:
        """Settle the kind of each column that `kinds` leaves open, and read them all."""
        columns = [
            Column(name, (kinds or {}).get(name) or self._kind(frame[name])) for name in frame
        ]
        typed = self.read(frame, columns)
        shown = self._marks | {name: min(o) for name, o in self._orders.items() if len(o) == 1}
        return [
            Column(column.name, column.kind, shown.get(column.name)) for column in columns
        ], typed

    def _kind(self, column: pd.Series) -> str:
        if cells.is_numeric(column) or column.dtype.kind == "m":  # durations count in days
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
                if bad.mean() < 0.05 or present[~bad].nunique() > 5:
                    self.warnings.append(f"{problem} is not one, so it is read as categories.")
        return "category"

    def read(self, frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
        """`columns`, found by name: floats for numbers and dates, and tidy categories."""
        available = list(frame.columns)
        raw = {column.name: frame[names.find(column.name, available)] for column in columns}
        numeric = {c.name: numbers.read(raw[c.name]) for c in columns if c.kind == "number"}
        dated = {c.name: dates.read(raw[c.name]) for c in columns if c.kind == "date"}
        for name, reading in numeric.items():  # every column's evidence first
            self._note_mark(raw[name], reading)
        for name, days in dated.items():
            self._note_order(raw[name], days)
        marks = {c.convention for c in columns if c.kind == "number" and c.convention}
        values = {}
        for name, kind, convention in map(dataclasses.astuple, columns):
            if kind == "number":
                known = {convention} if convention else marks
                values[name] = self._numbers(raw[name], numeric[name], known)
            elif kind == "date":
                values[name] = self._dates(raw[name], dated[name], convention)
            else:
                values[name] = cells.categories(raw[name])
        return pd.DataFrame(values, index=frame.index)

    def _note_mark(self, column: pd.Series, reading: numbers.Readings) -> None:
        _refuse(column, reading.unreadable, "is not a number")
        units = self._units.setdefault(column.name, set())
        units |= reading.units
        if len(units) > 1:
            raise ValueError(f"Column {column.name!r} mixes {names.listing(sorted(units))}.")
        shown = {mark: reading.only_under(mark) for mark in ".,"}
        if self._decimal or any(mask.any() for mask in shown.values()):
            commoner = max(shown, key=lambda mark: shown[mark].sum())
            mark = self._marks.setdefault(column.name, self._decimal or commoner)
            problem = f"does not fit the decimal mark {mark!r} that the column otherwise has"
            _refuse(column, shown["," if mark == "." else "."], problem)

    def _numbers(self, column: pd.Series, reading: numbers.Readings, known: set[str]) -> np.ndarray:
        if column.name not in self._marks and reading.ambiguous.any():
            # The file's other columns decide. Failing them, the delimiter's custom and what
            # training saw must agree; semicolons alone are too weak a hint.
            custom = {",": {"."}, ";": {","} if known else set(), "": set() if known else {"."}}
            marks = set(self._marks.values()) or known | custom.get(self._delimiter, set())
            if len(marks) != 1:
                problem = "could have a decimal mark or a thousands separator. Give --decimal"
                _refuse(column, reading.ambiguous, problem)
            self._marks[column.name] = mark = marks.pop()
            if (self._delimiter, mark) in ((";", "."), (",", ",")):
                self.warnings.append(
                    f"Column {column.name!r}: {cells.where(column, reading.ambiguous.argmax())} is "
                    f"read with the decimal mark {mark!r} of other columns; see --decimal."
                )
        return reading.by_mark[self._marks.get(column.name, ".")]

    def _note_order(self, column: pd.Series, reading: dates.Readings) -> None:
        _refuse(column, reading.unreadable, "is not a date")
        allowed = {self._date_order} if self._date_order else set(dates.ORDERS)
        allowed = self._orders.get(column.name, allowed)
        failures = {o: np.isnan(reading.by_order[o]) & ~reading.missing for o in sorted(allowed)}
        likeliest = min(failures, key=lambda order: failures[order].sum())
        _refuse(
            column, failures[likeliest], f"does not fit the order {likeliest} of the other dates"
        )
        self._orders[column.name] = {order for order in allowed if not failures[order].any()}

    def _dates(self, column: pd.Series, reading: dates.Readings, known: str | None) -> np.ndarray:
        allowed = self._orders[column.name]
        differ = np.ptp([reading.by_order[order] for order in allowed], axis=0) > 0
        if differ.any():
            others = {min(orders) for orders in self._orders.values() if len(orders) == 1}
            hints = others, {known, "dmy" if reading.dotted else None}
            chosen = next((allowed & hint for hint in hints if len(allowed & hint) == 1), None)
            if chosen is None:
                problem = "could have the day or the month first. Give --date-order, or ISO dates"
                _refuse(column, differ, problem)
            self._orders[column.name] = allowed = chosen or allowed
        return reading.by_order[min(allowed)]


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
