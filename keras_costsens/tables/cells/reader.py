"""Reading the cells of a table as numbers, dates and categories."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from keras_costsens._utils.advice import advice
from keras_costsens._utils.threads import stop_if_abandoned
from keras_costsens.tables.cells import conventions, dates, kinds, names, numbers, spelling
from keras_costsens.tables.typed import Column, TypedTable

Readings = Mapping[str, np.ndarray]  # a column's values under each convention


class ColumnReader:
    """Reads the chunks of one table, and remembers the conventions that they have shown.

    Args:
        decimal: The decimal mark, if the user gave it.
        date_order: The order of day, month and year, likewise.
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
        self._given = {"number": decimal, "date": date_order}
        self._delimiter = delimiter
        self._whole_table = whole_table
        self._allowed: dict[str, set[str]] = {}  # the conventions that the cells so far allow
        self._chosen: dict[str, str] = {}  # where they allow several that differ
        self._dotted: set[str] = set()
        self._units: dict[str, set[str]] = {}
        self.warnings: list[str] = []

    def learn(self, frame: pd.DataFrame, known: Mapping[str, str] | None = None) -> TypedTable:
        """Settle the kind of each column that `known` leaves open, and read them all."""
        columns = []
        for name in frame:
            given = (known or {}).get(name)
            kind, warning = kinds.Verdict(given) if given else kinds.infer(frame[name])
            columns.append(Column(name, kind))
            if warning:
                self.warnings.append(warning)
        table = self.read(frame, columns)
        shown = {name: min(ways) for name, ways in self._allowed.items() if len(ways) == 1}
        shown |= self._chosen
        columns = [Column(column.name, column.kind, shown.get(column.name)) for column in columns]
        return TypedTable(columns, table.values, table.rows)

    def read(self, frame: pd.DataFrame, columns: Sequence[Column]) -> TypedTable:
        """`columns`, found by name."""
        raw = _select(frame, columns)
        readings = self._take_evidence(raw, columns)
        values: dict[str, object] = {}
        for column in columns:
            cells = raw[column.name]
            if column.name in readings:
                values[column.name] = self._settle(column, cells, readings[column.name], columns)
            elif column.kind == "number":
                values[column.name] = spelling.native_numbers(cells)
            else:
                values[column.name] = spelling.categories(cells)
        return TypedTable(columns, values, frame.index)

    def _take_evidence(
        self, raw: Mapping[str, pd.Series], columns: Sequence[Column]
    ) -> dict[str, Readings]:
        """Read the columns that have a convention, and note which ones their cells allow."""
        readings = {}
        for column in columns:
            cells = raw[column.name]
            if column.kind == "date":
                readings[column.name] = self._read_dates(column, cells)
            elif column.kind == "number" and not numbers.are_native(cells):
                readings[column.name] = self._read_numbers(column, cells)
        return readings

    def _read_numbers(self, column: Column, cells: pd.Series) -> Readings:
        candidates = self._candidates(column, numbers.MARKS)
        reading = numbers.read_plain(cells, candidates) or numbers.read(cells)
        _refuse(cells, reading.unreadable, "is not a number")
        units = self._units[column.name] = self._units.get(column.name, set()) | reading.units
        currencies = units - {numbers.PERCENT, numbers.PLAIN}
        if len(currencies) > 1:
            raise ValueError(f"Column {cells.name!r} mixes {names.listing(sorted(currencies))}.")
        if {numbers.PERCENT, numbers.PLAIN} <= units:
            raise ValueError(f"Column {cells.name!r} mixes '%' and 'plain numbers'.")
        readings = {mark: reading.by_mark[mark] for mark in candidates}
        problem = "does not fit the decimal mark {!r} that the column otherwise has"
        self._narrow(column, cells, readings, reading.missing, problem)
        return readings

    def _read_dates(self, column: Column, cells: pd.Series) -> Readings:
        reading = dates.read(cells)
        _refuse(cells, reading.unreadable, "is not a date")
        if reading.dotted:
            self._dotted.add(column.name)
        candidates = self._candidates(column, list(reading.by_order))
        readings = {order: reading.by_order[order] for order in candidates}
        problem = "does not fit the order {} of the other dates"
        self._narrow(column, cells, readings, reading.missing, problem)
        return readings

    def _candidates(self, column: Column, every: Sequence[str]) -> list[str]:
        if settled := self._chosen.get(column.name) or self._given[column.kind]:
            return [settled]
        return [way for way in every if way in self._allowed.get(column.name, every)]

    def _narrow(
        self,
        column: Column,
        cells: pd.Series,
        readings: Readings,
        missing: np.ndarray,
        problem: str,
    ) -> None:
        """Rule out the conventions under which some cell cannot be read."""
        failures = {way: np.isnan(values) & ~missing for way, values in readings.items()}
        counts = {way: np.count_nonzero(failed) for way, failed in failures.items()}
        likeliest = min(counts, key=lambda way: counts[way])
        _refuse(cells, failures[likeliest], problem.format(likeliest))
        if column.name not in self._chosen:
            self._allowed[column.name] = {way for way, count in counts.items() if not count}

    def _settle(
        self, column: Column, cells: pd.Series, readings: Readings, columns: Sequence[Column]
    ) -> np.ndarray:
        """The values under the column's one convention."""
        if column.name not in self._chosen and self._ambiguous(column, readings).any():
            self._survey(columns)
            ambiguous = self._ambiguous(column, readings)
            if ambiguous.any():
                self._chosen[column.name] = self._choose(column, cells, ambiguous, columns)
        return readings[self._chosen.get(column.name) or min(self._allowed[column.name])]

    def _ambiguous(self, column: Column, readings: Readings) -> np.ndarray:
        first, *others = (readings[way] for way in self._allowed[column.name])
        differ = np.zeros(len(first), bool)
        for other in others:
            if other is not first:
                differ |= (first != other) & ~np.isnan(first)
        return differ

    def _survey(self, columns: Sequence[Column]) -> None:
        """Take the evidence of the whole table, so that it is no matter where a chunk ends."""
        if self._whole_table is not None:
            for chunk in self._whole_table():
                stop_if_abandoned()
                self._take_evidence(_select(chunk, columns), columns)
            self._whole_table = None

    def _choose(
        self, column: Column, cells: pd.Series, ambiguous: np.ndarray, columns: Sequence[Column]
    ) -> str:
        alike = [other for other in columns if other.kind == column.kind]
        evidence = conventions.Evidence(
            allowed={other.name: self._allowed.get(other.name, set()) for other in alike},
            stored={other.name: other.convention for other in alike if other.convention},
        )
        if column.kind == "number":
            choice = conventions.choose_mark(column.name, evidence, self._delimiter)
            subject, doubt = "decimal mark", "a decimal mark or a thousands separator"
            remedy = advice("convert the column to numbers", "give --decimal")
        else:
            choice = conventions.choose_order(column.name, evidence, column.name in self._dotted)
            subject, doubt = "order", "the day or the month first"
            remedy = advice("convert the column with `pd.to_datetime`", "give --date-order")
        cell = f"Column {cells.name!r}: {spelling.where(cells, ambiguous.argmax())}"
        if choice is None:
            raise ValueError(f"{cell} could have {doubt}. To settle it, {remedy}.")
        if choice.doubt:
            self.warnings.append(
                f"{cell} is read with the {subject} {choice.convention!r}, {choice.doubt}. "
                f"If that is wrong, {remedy}."
            )
        return choice.convention


def _select(frame: pd.DataFrame, columns: Sequence[Column]) -> dict[str, pd.Series]:
    available = frame.columns.tolist()
    return {column.name: frame[names.find(column.name, available)] for column in columns}


def _refuse(cells: pd.Series, bad: np.ndarray, problem: str) -> None:
    if bad.any():
        raise ValueError(f"Column {cells.name!r}: {spelling.where(cells, bad.argmax())} {problem}.")
