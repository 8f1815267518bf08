"""What the readers of all formats share: finding the header, and gathering rows into frames."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from keras_costsens.tabular.io.cells import names, spelling

HEADER_WITHIN = 100
LONGEST_CELL = 1_000_000
_VALUE = re.compile(r"\W*\d[\d\W]*")


class FileRow(NamedTuple):
    number: int  # as a spreadsheet would show it
    cells: list[Any]


class Header(NamedTuple):
    """The likeliest header among some rows."""

    matches: int  # how many of the expected names it has
    width: int
    number: int  # 0 if all the rows are blank

    @property
    def merit(self) -> tuple[int, int]:
        return self.matches, self.width


def find_header(rows: Iterable[FileRow], expected: Iterable[str]) -> Header:
    """The first row with the most expected names, unless it is a title."""
    wanted = {names.plain(name) for name in expected} - {""}
    top = [
        FileRow(n, list(map(names.plain, cells)))
        for n, cells in itertools.islice(rows, HEADER_WITHIN)
    ]
    top = [row for row in top if any(row.cells)]
    if not top:
        return Header(-1, 0, 0)
    headers = [Header(len(wanted.intersection(c)), sum(map(bool, c)), number) for number, c in top]
    widest = max(header.width for header in headers)
    below_title = _row_below_title(top, widest)
    return max(
        headers,
        key=lambda each: (each.matches, each.number == below_title, 2 * each.width > widest),
    )


def _row_below_title(rows: Sequence[FileRow], widest: int) -> int | None:
    """The number of the first full row after the top one, if it is plainly a header.

    It has only words, and two of three signs: it reaches farther than the row above, a blank row
    sets it apart from that, and the row below it has numbers.
    """
    for above, row, below in zip(rows, rows[1:], rows[2:], strict=False):
        if sum(map(bool, row.cells)) == widest:
            is_wider = not any(above.cells[widest - 1 :])
            is_apart = row.number - above.number > below.number - row.number
            signs = is_wider + is_apart + _has_values(below)
            return row.number if signs >= 2 and not _has_values(row) else None
    return None


def _has_values(row: FileRow) -> bool:
    """Whether a cell is a number or a date, or stands for a missing one."""
    return any(cell in spelling.MISSING or _VALUE.fullmatch(cell) for cell in row.cells if cell)


def trimmed(header: Sequence[Any], first_rows: Sequence[FileRow]) -> list[Any]:
    """The header, up to the last column that has a name, or a cell in most of the first rows."""
    rows = [row.cells for row in first_rows if any_filled(row.cells)]
    width = len(header)
    while width and not any_filled(header[width - 1 : width]):
        if 2 * sum(any_filled(cells[width - 1 : width]) for cells in rows) > max(len(rows), 2):
            break
        width -= 1
    return list(header[:width])


def any_filled(cells: Sequence[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in cells)


def refuse_long_cells(name: str, row: FileRow) -> None:
    if any(isinstance(cell, str) and len(cell) > LONGEST_CELL for cell in row.cells):
        raise ValueError(
            f"{name}, row {row.number}: a cell is over the limit of {LONGEST_CELL:,} characters."
        )


def row_listing(rows: Sequence[int]) -> str:
    shown = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8:,} more" if rows[8:] else "")
    return f"row {shown}" if len(rows) == 1 else f"rows {shown}"


class Gatherer:
    """Turns rows into frames of `width` columns, and keeps count of what does not fit.

    Args:
        needed: A line of text may end early, but not before this many cells.
        line_width: The cells in the header's line, empty ones too. A sheet has None, as it has no
            lines that a stray delimiter could shift.

    Attributes:
        faults: By row, what is wrong with it. It is an error unless the row proves to be a note.
    """

    def __init__(self, width: int, needed: int, line_width: int | None) -> None:
        self.width = width
        self._needed = needed
        self._line_width = line_width
        self.blank_rows = 0
        self.faults: dict[int, str] = {}
        self._beside: list[int] = []
        self._uneven: list[int] = []

    def frames(
        self, rows: Iterable[FileRow], size: int, dtype: Any = object
    ) -> Iterator[pd.DataFrame]:
        full = self._full(rows)
        while chunk := list(itertools.islice(full, size)):
            numbers, cells = zip(*chunk, strict=True)
            yield pd.DataFrame(list(cells), list(numbers), dtype=object).astype(dtype)

    def notes(self, rows: int, last: int) -> list[str]:
        """For a table of so many `rows`, the `last` of which has that number."""
        notes = []
        uneven = [number for number in self._uneven if number <= last]
        if 0 < len(uneven) < rows:
            notes.append(
                f"More or fewer cells than the header has: {row_listing(uneven)}. They are taken "
                "to differ at the line's end; a stray or lost delimiter would shift them."
            )
        if self._beside:
            notes.append(f"Left out as notes beside the table: {row_listing(self._beside)}.")
        if self.blank_rows:
            notes.append(f"Blank rows skipped: {self.blank_rows:,}.")
        return notes

    def _full(self, rows: Iterable[FileRow]) -> Iterator[FileRow]:
        for row in rows:
            if not any_filled(row.cells):
                self.blank_rows += 1
            elif len(row.cells) == self.width:
                yield row
            else:
                self._check(row)
                cells = (row.cells + [""] * self.width)[: self.width]
                if any_filled(cells):
                    yield FileRow(row.number, cells)

    def _check(self, row: FileRow) -> None:
        outside = row.cells[self.width :]
        found = len(row.cells)
        is_line = self._line_width is not None
        if any_filled(outside):
            # A cell right after the last may have been pushed there by an unquoted delimiter.
            if not is_line or found == self._line_width or not any_filled(outside[:1]):
                self._beside.append(row.number)
                return
        elif not is_line or found >= self._needed:
            if is_line and found != self._line_width:
                self._uneven.append(row.number)
            return
        self.faults[row.number] = (
            f"expected {self.width} cells, as in the header, but found {found}, beginning with "
            f"{str(row.cells[0])[:40]!r}"
        )


class FormatReader:
    """Reads the cells of one format, without interpreting them.

    Attributes:
        delimiter: Empty unless the file is delimited text.
        has_margins: Whether people write notes around a table in this format.
        line_width: As `Gatherer` takes it.
        types: Of the columns, where the format has types of its own.
    """

    header: list[Any]
    header_row = 1
    delimiter = ""
    has_margins = False
    line_width: int | None = None
    types: Sequence[Any] = ()
    notes: Sequence[str] = ()

    def frames(self, gatherer: Gatherer, size: int) -> Iterator[pd.DataFrame]:
        """The rows below the header, at most `size` at a time, indexed by their numbers."""
        raise NotImplementedError
