"""Rows of cells as a file holds them: finding the header, and gathering the rest into columns."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from keras_costsens.tabular.io.cells import names

HEADER_WITHIN = 100
LONGEST_CELL = 1_000_000


class FileRow(NamedTuple):
    number: int  # as an editor or a spreadsheet would show it
    cells: list[Any]


class ColumnBlock(NamedTuple):
    numbers: Sequence[int]
    columns: Sequence[Any]  # each a sequence of cells, or an Arrow array


class Header(NamedTuple):
    """The likeliest header among some rows."""

    matches: int  # how many of the expected names it has
    width: int
    number: int  # 0 if all the rows are blank

    @property
    def merit(self) -> tuple[int, int]:
        return self.matches, self.width


def find_header(rows: Iterable[FileRow], expected: Iterable[str]) -> Header:
    """The first row with the most expected names, unless it is a narrow title."""
    wanted, candidates = {names.plain(name) for name in expected}, []
    for number, cells in itertools.islice(rows, HEADER_WITHIN):
        filled = [name for name in map(names.plain, cells) if name]
        candidates.append(Header(len(wanted.intersection(filled)), len(filled), number))
    widest = max((header.width for header in candidates), default=0)
    if not widest:
        return Header(-1, 0, 0)
    return max(candidates, key=lambda header: (header.matches, 2 * header.width > widest))


def trimmed(header: Sequence[Any], first_rows: Sequence[FileRow]) -> list[Any]:
    """The header, up to the last column that has a name, or a cell in most of the first rows."""
    rows, width = [row.cells for row in first_rows if any_filled(row.cells)], len(header)
    while width and not any_filled(header[width - 1 : width]):
        if 2 * sum(any_filled(cells[width - 1 : width]) for cells in rows) > max(len(rows), 2):
            break
        width -= 1
    return list(header[:width])


def any_filled(cells: Sequence[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in cells)


def refuse_long_cell(name: str, number: int) -> ValueError:
    return ValueError(
        f"{name}, row {number}: a cell is over the limit of {LONGEST_CELL:,} characters."
    )


class Gatherer:
    """Turns rows into blocks of `width` columns, and keeps count of what does not fit.

    Args:
        needed: A line of text may end early, but not before this many cells.
        line_width: The cells in the header's line, empty ones too; None for a sheet, which has no
            lines that a stray delimiter could shift.

    Attributes:
        faults: By row, what is wrong with it. It is an error unless the row proves to be a note.
        beside: The rows that have something to the right of the table.
        uneven: The lines that end early, or in an empty cell too many. Their cells may be shifted.
    """

    def __init__(self, width: int, needed: int, line_width: int | None) -> None:
        self.width, self._needed, self._line_width = width, needed, line_width
        self.blank_rows = 0
        self.faults: dict[int, str] = {}
        self.beside: list[int] = []
        self.uneven: list[int] = []

    def blocks(self, rows: Iterable[FileRow], size: int) -> Iterator[ColumnBlock]:
        full = self._full(rows)
        while chunk := list(itertools.islice(full, size)):
            columns = zip(*(row.cells for row in chunk), strict=True)
            yield ColumnBlock([row.number for row in chunk], list(columns))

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
        outside, found = row.cells[self.width :], len(row.cells)
        is_line = self._line_width is not None
        if any_filled(outside):
            # A cell right after the last may have been pushed there by an unquoted delimiter.
            if not is_line or found == self._line_width or not any_filled(outside[:1]):
                self.beside.append(row.number)
                return
        elif not is_line or found >= self._needed:
            if is_line and found != self._line_width:
                self.uneven.append(row.number)
            return
        self.faults[row.number] = (
            f"expected {self.width} cells, as in the header, but found {found}, beginning with "
            f"{str(row.cells[0])[:40]!r}"
        )
