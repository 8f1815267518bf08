"""Reading the cells of a table as numbers, dates and categories.

A cell such as 1.234 or 01/02/2024 can be read under several conventions. The column's own cells
settle which, anywhere in the table; or else what training had; or else the user is asked.
"""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from keras_costsens._utils.threads import stop_if_abandoned
from keras_costsens.tabular.io.cells import column_kinds, dates, names, numbers, spelling, units
from keras_costsens.tabular.io.cells.ranges import RangeCounts, median_of, usual_range
from keras_costsens.tabular.io.cells.unit_checks import UnitChecks
from keras_costsens.tabular.io.file_origin import FileOrigin, origin_of
from keras_costsens.tabular.io.typed_table import Column, TypedTable

Readings = Mapping[str, np.ndarray]  # some cells' values under each convention
_FIRSTS = {"dmy": "the day", "mdy": "the month", "ymd": "the year"}


class ColumnReader:
    """Reads the chunks of one table, and remembers the conventions that they have shown.

    Args:
        decimal: The decimal mark, if the user gave it.
        date_order: The order of day, month and year, likewise.
        delimiter: Of the file; "" for one that is not delimited text, and None for a data frame.
        whole_table: Gives all the chunks afresh. It is called once at most, if a cell is in doubt.
        trust: The columns that may have another unit or scale than in training.
        earlier: The columns of an earlier model, whose conventions hold for `learn`.
    """

    def __init__(
        self,
        decimal: str | None = None,
        date_order: str | None = None,
        delimiter: str | None = None,
        whole_table: Callable[[], Iterable[pd.DataFrame]] | None = None,
        trust: Sequence[str] = (),
        earlier: Sequence[Column] = (),
    ) -> None:
        self._earlier = {(names.plain(each.name), each.kind): each.convention for each in earlier}
        self._columns: dict[str, Column] = {}  # all that were read
        self._given = {"number": decimal, "date": date_order}
        self._delimiter = delimiter
        self._whole_table = whole_table
        self._allowed: dict[str, set[str]] = {}  # the conventions that the cells so far allow
        self._chosen: dict[str, str] = {}  # where they allow several that differ
        self._day_first: set[str] = set()
        self._zoned: dict[str, bool | None] = {}
        self.trust = trust
        self._checks = UnitChecks(trust)
        self._warnings: list[str] = []

    @classmethod
    def of(cls, origin: FileOrigin, **options: Any) -> Self:
        return cls(origin.decimal, origin.date_order, origin.delimiter, **options)

    @property
    def assumed(self) -> list[str]:
        """The columns whose own cells left their convention open."""
        return list(self._chosen)

    @property
    def warnings(self) -> list[str]:
        """About all the cells so far."""
        return [*dict.fromkeys(self._warnings), *self._checks.notes()]

    def refuse_other_scales(self) -> None:
        """Raise if an untrusted column's numbers so far are mostly ten times off training's."""
        self._checks.refuse_other_scales()

    def learn(self, frame: pd.DataFrame, known: Mapping[str, str] | None = None) -> TypedTable:
        """Settle the kind of each column that `known` leaves open, and read them all."""
        columns = []
        for name in frame:
            given = (known or {}).get(name)
            kind, warning = (
                column_kinds.Verdict(given) if given else column_kinds.infer(_column(frame, name))
            )
            columns.append(Column(name, kind, self._earlier.get((names.plain(name), kind))))
            if warning:
                self._warnings.append(warning)
        table = self.read(frame, columns)
        converted = origin_of(frame).columns
        learnt = [self._described(each, table[each.name], converted) for each in columns]
        return TypedTable(learnt, table.values, table.rows)

    def take_note_of(self, cells: pd.Series) -> None:
        """Note a column's convention, which may call into doubt that of one that is read later."""
        with contextlib.suppress(ValueError):  # it is raised again if the column is read
            column = Column(cells.name, column_kinds.infer(cells).kind)
            self._take_evidence({column.name: cells}, [column])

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
        origin = origin_of(frame)
        for column in columns:
            self._take_converted(column, raw[column.name], origin)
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
                self._checks.add_values(column, values[column.name])
        return TypedTable(columns, values, frame.index)

    def _take_converted(self, column: Column, cells: pd.Series, origin: FileOrigin) -> None:
        """Note what the cells were in the file, if `kc.read_table` has converted them."""
        if cells.name not in origin.columns or cells.dtype.kind not in "iufM":
            return
        converted = origin.columns[cells.name]
        if column.kind == "category" and cells.name in origin.respelled:
            raise ValueError(
                f"Column {cells.name!r} holds categories, but was read as {converted.kind}s, which "
                f"lost their spelling. Give kc.read_table `categorical={cells.name!r}`."
            )
        if column.kind != converted.kind:
            return
        if cells.name in origin.assumed and column.convention not in (None, converted.convention):
            argument = "decimal" if column.kind == "number" else "date_order"
            raise ValueError(
                f"Column {cells.name!r} was read with `{argument}={converted.convention!r}`, but "
                f"training had {column.convention!r}. Give kc.read_table the right one."
            )
        if converted.convention:
            self._allowed[column.name] = {converted.convention}
        if converted.unit:
            self._checks.add_units(column, {converted.unit})

    def _described(self, column: Column, values: Any, converted: Mapping[str, Column]) -> Column:
        """With what its cells have shown, here or in the file that they were `converted` from."""
        name, kind = column.name, column.kind
        if kind == "category":
            return column
        earlier = converted[name] if name in converted and converted[name].kind == kind else None
        return Column(
            name,
            kind,
            convention=self._convention(name) or column.convention,
            unit=self._checks.units.get(name),
            span=usual_range(values, kind),
            zoned=earlier.zoned if earlier else self._zoned.get(name),
            median=median_of(values) if kind == "number" else None,
        )

    def _convention(self, name: str) -> str | None:
        allowed = self._allowed.get(name, set())
        return self._chosen.get(name) or (min(allowed) if len(allowed) == 1 else None)

    def _take_evidence(
        self, raw: Mapping[str, pd.Series], columns: Sequence[Column]
    ) -> dict[str, Readings]:
        """Read the columns that have a convention, and note which ones their cells allow."""
        readings = {}
        for column in columns:
            cells = raw[column.name]
            self._columns[column.name] = column
            if column.kind == "date":
                readings[column.name] = self._read_dates(column, cells)
            elif column.kind == "number" and not numbers.are_native(cells):
                readings[column.name] = self._read_numbers(column, cells)
        return readings

    def _read_numbers(self, column: Column, cells: pd.Series) -> Readings:
        reading = numbers.read_plain(cells, self._candidates(column, numbers.MARKS))
        reading = reading or numbers.read(cells)
        if reading.unreadable.any() and column.span in (None, [1, 1]):  # no number but 0 and 1
            reading = numbers.read_flags(cells) or reading
        _refuse(cells, reading.unreadable, "is not a number")
        self._checks.add_units(column, reading.units)
        problem = "does not fit the decimal mark {!r} that the column otherwise has"
        return self._narrow(column, cells, reading.by_mark, reading.missing, problem)

    def _read_dates(self, column: Column, cells: pd.Series) -> Readings:
        reading = dates.read(cells)
        _refuse(cells, reading.unreadable, "is not a date")
        if reading.day_first:
            self._day_first.add(column.name)
        # A Parquet file from Spark holds moments in UTC without saying so.
        is_unclear = self._delimiter == "" and cells.dtype.kind == "M" and not reading.zoned
        self._zoned[column.name] = None if is_unclear else reading.zoned
        if np.any(reading.counted):
            # Other programs count from other days, and only the result can tell.
            if RangeCounts.of(reading.by_order["ymd"][reading.counted], column).are_most:
                problem = "is not a date, nor the spreadsheet's number of one near training's"
                _refuse(cells, np.asarray(reading.counted), problem)
            self._warnings.append(
                f"Column {cells.name!r} has numbers for dates. They are read as days since 1900, "
                "as in a spreadsheet; or with 13 digits, as milliseconds since 1970."
            )
        problem = "does not fit the order {} of the other dates"
        return self._narrow(column, cells, reading.by_order, reading.missing, problem)

    def _candidates(self, column: Column, every: Iterable[str]) -> list[str]:
        if settled := self._chosen.get(column.name) or self._given[column.kind]:
            return [settled]
        return [way for way in every if way in self._allowed.get(column.name, every)]

    def _narrow(
        self, column: Column, cells: pd.Series, every: Readings, missing: np.ndarray, problem: str
    ) -> Readings:
        """Rule out the conventions under which some cell cannot be read."""
        readings = {way: every[way] for way in self._candidates(column, every)}
        failures = {way: np.isnan(values) & ~missing for way, values in readings.items()}
        counts = {way: np.count_nonzero(failed) for way, failed in failures.items()}
        likeliest = min(counts, key=lambda way: counts[way])
        _refuse(cells, failures[likeliest], problem.format(likeliest))
        if column.name not in self._chosen:
            self._allowed[column.name] = {way for way, count in counts.items() if not count}
        return readings

    def _settle(
        self, column: Column, cells: pd.Series, readings: Readings, columns: Sequence[Column]
    ) -> np.ndarray:
        """The values under the column's one convention."""
        name = column.name
        if name not in self._chosen and self._ambiguous(name, readings).any():
            self._survey(columns)
            ambiguous = self._ambiguous(name, readings)
            if ambiguous.any():
                in_doubt = {way: readings[way][ambiguous] for way in sorted(self._allowed[name])}
                choice = self._choose(column, in_doubt)
                if choice is None:
                    raise self._question(
                        column, in_doubt, spelling.where(cells, ambiguous.argmax())
                    )
                self._chosen[name] = choice
        return readings[self._chosen.get(name) or min(self._allowed[name])]

    def _ambiguous(self, name: str, readings: Readings) -> np.ndarray:
        first, *others = (readings[way] for way in self._allowed[name])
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

    def _choose(self, column: Column, readings: Readings) -> str | None:
        """For cells that can be read in several ways; None if the user has to say."""
        likely = dates.likely_orders(readings) if column.kind == "date" else set(readings)
        stored = column.convention if column.convention in readings else None
        if len(likely) == 1:
            return min(likely) if stored in (None, *likely) else None
        fitting = {way for way in likely if not RangeCounts.of(readings[way], column).are_most}
        choice = stored or (min(fitting) if len(fitting) == 1 else self._usual(column, readings))
        # A column that has changed its style since training shows that the source is another.
        changed = {
            self._convention(other.name)
            for other in self._columns.values()
            if other.kind == column.kind and self._convention(other.name) != other.convention
        }
        is_disputed = (changed & likely) - {choice}
        return choice if choice in (fitting or likely) and not is_disputed else None

    def _usual(self, column: Column, readings: Readings) -> str | None:
        """Dates with dots or month names begin with the day.

        A comma-separated file has decimal points, unless that would give money three decimals.
        """
        if column.kind == "date":
            return "dmy" if column.name in self._day_first else None
        unit = self._checks.units.get(column.name)
        has_three_decimals = abs(readings["."][0]) < abs(readings[","][0])
        is_odd_money = unit and units.is_currency(unit) and has_three_decimals
        return "." if self._delimiter in (None, ",") and not is_odd_money else None

    def _question(self, column: Column, readings: Readings, cell: str) -> ValueError:
        if column.kind == "number":
            doubt = "a decimal mark or a thousands separator"
            remedy = "give `decimal`"
            in_a_frame = "convert the column to numbers"
        else:
            doubt = f"{' or '.join(_FIRSTS[way] for way in readings)} first"
            remedy = "give `date_order`"
            in_a_frame = "convert the column with `pd.to_datetime`"
        return ValueError(
            f"Column {column.name!r}: {cell} could have {doubt}. To settle it, "
            f"{in_a_frame if self._delimiter is None else remedy}."
        )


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
