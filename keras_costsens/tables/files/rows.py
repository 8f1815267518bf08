"""Rows of cells as a file holds them: finding the header, and gathering the rest into columns."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from keras_costsens.tables.cells import names

HEADER_WITHIN = 100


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


class Gatherer:
    """Turns rows into blocks of `width` columns, and counts the blank ones.

    Args:
        pad: Take a short row. A sheet stores no cells after a row's last; in text it is damage.
    """

    def __init__(self, path: Path, width: int, pad: bool) -> None:
        self.path, self.width, self.pad = path, width, pad
        self.blank_rows = 0

    def blocks(self, rows: Iterable[FileRow], size: int) -> Iterator[ColumnBlock]:
        full = self._full(rows)
        while chunk := list(itertools.islice(full, size)):
            columns = zip(*(row.cells for row in chunk), strict=True)
            yield ColumnBlock([row.number for row in chunk], list(columns))

    def _full(self, rows: Iterable[FileRow]) -> Iterator[FileRow]:
        for row in rows:
            if not _any_filled(row.cells):
                self.blank_rows += 1
            elif len(row.cells) == self.width:
                yield row
            elif _any_filled(row.cells[self.width :]) or (
                len(row.cells) < self.width and not self.pad
            ):
                raise ValueError(
                    f"{self.path}, row {row.number}: expected {self.width} cells, as in the "
                    f"header, but found {len(row.cells)}, beginning with "
                    f"{str(row.cells[0])[:40]!r}."
                )
            else:
                yield FileRow(row.number, (row.cells + [""] * self.width)[: self.width])


def _any_filled(cells: Sequence[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in cells)
