"""Reading the cells of a table as numbers, dates and categories."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._utils.advice import advice
from keras_costsens._utils.threads import stop_if_abandoned
from keras_costsens.tabular.io.cells import conventions, dates, kinds, names, numbers, spelling
from keras_costsens.tabular.io.cells.conventions import Readings
from keras_costsens.tabular.io.cells.ranges import RangeCounts, median_of, usual_range
from keras_costsens.tabular.io.cells.unit_checks import UnitChecks
from keras_costsens.tabular.io.typed import Column, TypedTable

_FIRSTS = {"dmy": "day", "mdy": "month", "ymd": "year"}


class ColumnReader:
    """Reads the chunks of one table, and remembers the conventions that they have shown.

    Args:
        decimal: The decimal mark, if the user gave it.
        date_order: The order of day, month and year, likewise.
        delimiter: Of the file; "" for one that is not delimited text, and None for a data frame.
            Only in a frame or between commas is "1,234" assumed to be English.
        whole_table: Gives all the chunks afresh. It is called once at most, if a cell is in doubt.
    """

    def __init__(
        self,
        decimal: str | None = None,
        date_order: str | None = None,
        delimiter: str | None = None,
        whole_table: Callable[[], Iterable[pd.DataFrame]] | None = None,
    ) -> None:
        self._given = {"number": decimal, "date": date_order}
        self._delimiter = delimiter
        self._whole_table = whole_table
        self._allowed: dict[str, set[str]] = {}  # the conventions that the cells so far allow
        self._chosen: dict[str, str] = {}  # where they allow several that differ
        self._day_first: set[str] = set()
        self._zoned: dict[str, bool | None] = {}
        self._watch = UnitChecks()
        self._warnings: list[str] = []

    @property
    def warnings(self) -> list[str]:
        """About all the cells so far."""
        return [*dict.fromkeys(self._warnings), *self._watch.notes()]

    def refuse_other_scales(self, trust: Sequence[str]) -> None:
        """Raise if an untrusted column's numbers so far are mostly ten times off training's."""
        self._watch.refuse_other_scales(trust)

    def learn(self, frame: pd.DataFrame, known: Mapping[str, str] | None = None) -> TypedTable:
        """Settle the kind of each column that `known` leaves open, and read them all."""
        columns = []
        for name in frame:
            given = (known or {}).get(name)
            kind, warning = kinds.Verdict(given) if given else kinds.infer(_column(frame, name))
            columns.append(Column(name, kind))
            if warning:
                self._warnings.append(warning)
        table = self.read(frame, columns)
        shown = {name: min(ways) for name, ways in self._allowed.items() if len(ways) == 1}
        shown |= self._chosen
        learnt = []
        for name, kind in ((column.name, column.kind) for column in columns):
            span = None if kind == "category" else usual_range(table[name], kind)
            median = median_of(table[name]) if kind == "number" else None
            unit, zoned = self._watch.units.get(name), self._zoned.get(name)
            learnt.append(Column(name, kind, shown.get(name), unit, span, zoned, median))
        return TypedTable(learnt, table.values, table.rows)

    def learn_keys(self, frame: pd.DataFrame) -> TypedTable:
        """Columns that only tell groups apart: dates if they are, and otherwise categories."""
        known = {}
        for name in frame:
            reading = dates.read(_column(frame, name))
            is_date = np.mean(reading.unreadable | reading.loose | reading.missing) < 0.5
            known[name] = "date" if is_date else "category"
        return self.learn(frame, known)

    def read(self, frame: pd.DataFrame, columns: Sequence[Column]) -> TypedTable:
        """`columns`, found by name."""
        raw = _select(frame, columns)
        readings = self._take_evidence(raw, columns)
        values: dict[str, Any] = {}
        for column in columns:
            cells = raw[column.name]
            if column.name in readings:
                values[column.name] = self._settle(column, cells, readings[column.name], columns)
            elif column.kind == "number":
                values[column.name] = spelling.native_numbers(cells)
            else:
                values[column.name] = spelling.categories(cells, spelling.NEVER_WORDS)
            if column.kind == "number":
                self._watch.add_values(column, values[column.name])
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
        if reading.unreadable.any() and column.span in (None, [1, 1]):  # no number but 0 and 1
            reading = numbers.read_flags(cells) or reading
        _refuse(cells, reading.unreadable, "is not a number")
        self._watch.add_units(column, reading.units)
        readings = {mark: reading.by_mark[mark] for mark in candidates}
        problem = "does not fit the decimal mark {!r} that the column otherwise has"
        self._narrow(column, cells, readings, reading.missing, problem)
        return readings

    def _read_dates(self, column: Column, cells: pd.Series) -> Readings:
        reading = dates.read(cells)
        _refuse(cells, reading.unreadable, "is not a date")
        if reading.day_first:
            self._day_first.add(column.name)
        # A Parquet file from Spark holds moments in UTC without saying so.
        is_unclear = self._delimiter == "" and cells.dtype.kind == "M" and not reading.zoned
        self._zoned[column.name] = None if is_unclear else reading.zoned
        if np.any(reading.counted):
            self._check_counted(column, cells, reading)
        candidates = self._candidates(column, list(reading.by_order))
        readings = {order: reading.by_order[order] for order in candidates}
        problem = "does not fit the order {} of the other dates"
        self._narrow(column, cells, readings, reading.missing, problem)
        return readings

    def _check_counted(self, column: Column, cells: pd.Series, reading: dates.Dates) -> None:
        """Other programs count from other days, and only the result can tell."""
        if RangeCounts.of(reading.by_order["ymd"][reading.counted], column).are_most:
            problem = "is not a date, nor the spreadsheet's number of one near those in training"
            _refuse(cells, np.asarray(reading.counted), problem)
        self._warnings.append(
            f"Column {cells.name!r} has numbers for dates. They are read as days since 1900, as "
            "in a spreadsheet; or with 13 digits, as milliseconds since 1970."
        )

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
                allowed = sorted(self._allowed[column.name])
                in_doubt = {way: readings[way][ambiguous] for way in allowed}
                cell = spelling.where(cells, ambiguous.argmax())
                self._chosen[column.name] = self._choose(column, in_doubt, cell, columns)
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
        self, column: Column, readings: Readings, cell: str, columns: Sequence[Column]
    ) -> str:
        alike = [other for other in columns if other.kind == column.kind]
        evidence = conventions.Evidence(
            allowed={other.name: self._allowed.get(other.name, set()) for other in alike},
            stored={other.name: other.convention for other in alike if other.convention},
        )
        if column.kind == "number":
            unit = self._watch.units[column.name]
            choice = conventions.choose_mark(column, readings, evidence, self._delimiter, unit)
            subject, doubt = "decimal mark", "a decimal mark or a thousands separator"
            remedy = advice("convert the column to numbers", "give --decimal")
        else:
            choice = conventions.choose_order(
                column, readings, evidence, column.name in self._day_first
            )
            subject, doubt = (
                "order",
                " or ".join(f"the {_FIRSTS[way]}" for way in readings) + " first",
            )
            remedy = advice("convert the column with `pd.to_datetime`", "give --date-order")
        cell = f"Column {column.name!r}: {cell}"
        if choice is None:
            raise ValueError(f"{cell} could have {doubt}. To settle it, {remedy}.")
        if choice.doubt:
            self._warnings.append(
                f"{cell} is read with the {subject} {choice.convention!r}, {choice.doubt}. "
                f"If that is wrong, {remedy}."
            )
        return choice.convention


def _select(frame: pd.DataFrame, columns: Sequence[Column]) -> dict[str, pd.Series]:
    available = frame.columns.tolist()
    return {column.name: _column(frame, names.find(column.name, available)) for column in columns}


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    cells = frame[name]
    if cells.ndim > 1:
        raise ValueError(f"The table has two columns called {name!r}. Rename one.")
    return cells


def _refuse(cells: pd.Series, bad: np.ndarray, problem: str) -> None:
    if bad.any():
        raise ValueError(f"Column {cells.name!r}: {spelling.where(cells, bad.argmax())} {problem}.")
