"""Settling what each column holds, and reading its cells as that."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from keras_costsens.tables.cells import conventions, dates, names, numbers, spelling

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
        whole_table: Gives all the chunks afresh. It is called once at most, if a cell is in doubt.
    """

    def __init__(
        self,
        decimal: str | None = None,
        date_order: str | None = None,
        delimiter: str = "",
        whole_table: Callable[[], Iterable[pd.DataFrame]] | None = None,
    ) -> None:
        self._decimal, self._date_order = decimal, date_order
        self._delimiter = delimiter
        self._whole_table = whole_table
        self._allowed: dict[str, set[str]] = {}  # the conventions that the cells so far allow
        self._chosen: dict[str, str] = {}  # where they allow several that differ
        self._dotted: set[str] = set()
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
        shown = {name: min(ways) for name, ways in self._allowed.items() if len(ways) == 1}
        shown |= self._chosen
        return [
            Column(column.name, column.kind, shown.get(column.name)) for column in columns
        ], typed

    def _kind(self, column: pd.Series) -> str:
        if spelling.is_numeric(column) or column.dtype.kind == "m":  # durations count in days
            return "number"
        if isinstance(column.dtype, pd.CategoricalDtype):
            return "category"
        present = column[spelling.categories(column).codes >= 0]
        sample = present.iloc[:: len(present) // _SAMPLE + 1]
        for kind, read in (("date", dates.read), ("number", numbers.read)):
            if len(sample) and read(sample).unreadable.mean() < 0.5:
                bad = read(present).unreadable
                if not bad.any():
                    return kind
                cell = spelling.where(present, bad.argmax())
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
        raw = _select(frame, columns)
        readings = self._take_evidence(raw, columns)
        values = {}
        for column in columns:
            if column.kind == "category":
                values[column.name] = spelling.categories(raw[column.name])
            else:
                reading = readings[column.name]
                values[column.name] = self._settled(column, raw[column.name], reading, columns)
        return pd.DataFrame(values, index=frame.index)

    def _take_evidence(
        self, raw: Mapping[str, pd.Series], columns: Sequence[Column]
    ) -> dict[str, dict[str, np.ndarray]]:
        """Each column's values under every convention. Notes which of those its cells allow."""
        readings = {}
        for column in columns:
            if column.kind == "number":
                readings[column.name] = self._note_marks(column.name, raw[column.name])
            elif column.kind == "date":
                readings[column.name] = self._note_orders(column.name, raw[column.name])
        return readings

    def _note_marks(self, name: str, raw: pd.Series) -> dict[str, np.ndarray]:
        reading = numbers.read(raw)
        _refuse(raw, reading.unreadable, "is not a number")
        units = self._units[name] = self._units.get(name, set()) | reading.units
        if len(currencies := units - {numbers.PERCENT, numbers.PLAIN}) > 1:
            raise ValueError(f"Column {raw.name!r} mixes {names.listing(sorted(currencies))}.")
        if {numbers.PERCENT, numbers.PLAIN} <= units:
            raise ValueError(f"Column {raw.name!r} mixes '%' and 'plain numbers'.")
        problem = "does not fit the decimal mark {!r} that the column otherwise has"
        self._narrow(name, raw, reading.by_mark, reading.missing, self._decimal, problem)
        return reading.by_mark

    def _note_orders(self, name: str, raw: pd.Series) -> dict[str, np.ndarray]:
        reading = dates.read(raw)
        _refuse(raw, reading.unreadable, "is not a date")
        if reading.dotted:
            self._dotted.add(name)
        problem = "does not fit the order {} of the other dates"
        self._narrow(name, raw, reading.by_order, reading.missing, self._date_order, problem)
        return reading.by_order

    def _narrow(
        self,
        name: str,
        raw: pd.Series,
        values: Mapping[str, np.ndarray],
        missing: np.ndarray,
        given: str | None,
        problem: str,
    ) -> None:
        """Rule out the conventions under which some cell cannot be read."""
        allowed = self._allowed.get(name, {given} if given else set(values))
        if name in self._chosen:
            allowed = {self._chosen[name]}
        failures = {way: np.isnan(values[way]) & ~missing for way in values if way in allowed}
        likeliest = min(failures, key=lambda way: failures[way].sum())
        _refuse(raw, failures[likeliest], problem.format(likeliest))
        if name not in self._chosen:
            self._allowed[name] = {way for way in allowed if not failures[way].any()}

    def _settled(
        self,
        column: Column,
        raw: pd.Series,
        values: Mapping[str, np.ndarray],
        columns: Sequence[Column],
    ) -> np.ndarray:
        """The values under the column's one convention."""
        if column.name not in self._chosen and self._ambiguous(column, values).any():
            self._survey(columns)
            if (ambiguous := self._ambiguous(column, values)).any():
                self._chosen[column.name] = self._choose(column, raw, ambiguous, columns)
        return values[self._chosen.get(column.name) or min(self._allowed[column.name])]

    def _ambiguous(self, column: Column, values: Mapping[str, np.ndarray]) -> np.ndarray:
        first, *others = (values[way] for way in self._allowed[column.name])
        differ = np.zeros(len(first), bool)
        for other in others:
            differ |= (first != other) & ~np.isnan(first)
        return differ

    def _survey(self, columns: Sequence[Column]) -> None:
        """Take the evidence of the whole table, so that it is no matter where a chunk ends."""
        chunks, self._whole_table = self._whole_table, None
        for chunk in chunks() if chunks else ():
            self._take_evidence(_select(chunk, columns), columns)

    def _choose(
        self, column: Column, raw: pd.Series, ambiguous: np.ndarray, columns: Sequence[Column]
    ) -> str:
        alike = [other for other in columns if other.kind == column.kind]
        evidence = conventions.Evidence(
            allowed={other.name: self._allowed[other.name] for other in alike},
            stored={other.name: other.convention for other in alike if other.convention},
        )
        if column.kind == "number":
            choice = conventions.choose_mark(column.name, evidence, self._delimiter)
            question = "could have a decimal mark or a thousands separator. Give --decimal"
            what, flag = "decimal mark", "--decimal"
        else:
            choice = conventions.choose_order(column.name, evidence, column.name in self._dotted)
            question = "could have the day or the month first. Give --date-order, or ISO dates"
            what, flag = "order", "--date-order"
        cell = f"Column {raw.name!r}: {spelling.where(raw, ambiguous.argmax())}"
        if choice is None:
            raise ValueError(f"{cell} {question}.")
        if choice.doubt:
            self.warnings.append(
                f"{cell} is read with the {what} {choice.convention!r}, {choice.doubt}; see {flag}."
            )
        return choice.convention


def _select(frame: pd.DataFrame, columns: Sequence[Column]) -> dict[str, pd.Series]:
    available = list(frame.columns)
    return {column.name: frame[names.find(column.name, available)] for column in columns}


def _refuse(column: pd.Series, bad: np.ndarray, problem: str) -> None:
    if bad.any():
        raise ValueError(
            f"Column {column.name!r}: {spelling.where(column, bad.argmax())} {problem}."
        )


def as_frame(X: object) -> pd.DataFrame:
    """A data frame with text for names; the columns of an array are called x0, x1, ..."""
    if hasattr(X, "tocsr"):  # first, as one kind of sparse matrix is a dict
        raise TypeError("`X` is sparse, which is not supported: pass a data frame or an array.")
    if isinstance(X, pd.DataFrame | dict):
        frame = pd.DataFrame(X)
    elif hasattr(X, "to_pandas"):
        frame = X.to_pandas()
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
