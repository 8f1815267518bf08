"""Workbooks: choosing the sheet, whatever the format."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Protocol

import pandas as pd

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.excel import XlsBook
from keras_costsens.tabular.io.files.file_rows import (
    HEADER_WITHIN,
    FileRow,
    FormatReader,
    Gatherer,
    find_header,
    refuse_long_cells,
    trimmed,
)
from keras_costsens.tabular.io.files.sheet_rows import SheetRow, unmerged


class Book(Protocol):
    sheets: list[str]  # the visible ones, if there are any

    def rows(self, sheet: str) -> Iterator[SheetRow]:
        """Cells as they were last calculated: numbers, dates, text, and "" where empty."""


class SheetReader(FormatReader):
    """The sheet that has the expected columns, or the one that was asked for."""

    has_margins = True

    def __init__(self, content: Content, expected: Sequence[str], sheet: str | None) -> None:
        self._content = content
        self._book = _open(content)
        sheets = self._book.sheets
        candidates = [names.find(sheet, sheets, "There is no sheet")] if sheet else sheets
        tops = {name: self._top(name) for name in candidates}
        headers = {name: find_header(rows, expected) for name, rows in tops.items()}
        if not any(header.number for header in headers.values()):
            raise ValueError(f"{content.name} is empty.")
        self._sheet = max(headers, key=lambda name: headers[name].merit)
        best = headers[self._sheet]
        rivals = [
            other
            for other, header in headers.items()
            if header.matches == best.matches > 0 and 2 * header.width > best.width
        ]
        if len(rivals) > 1:
            raise ValueError(
                f"{content.name} has such a table on {names.listing(rivals)}. Choose with `sheet`."
            )
        self.notes = [f"Read the sheet {self._sheet!r}."] if len(sheets) > 1 else []
        top, *below = (row for row in tops[self._sheet] if row.number >= best.number)
        padding = [""] * max((len(row.cells) for row in below), default=0)
        self.header_row = top.number
        self.header = trimmed(top.cells + padding, below)

    def frames(self, gatherer: Gatherer, size: int) -> Iterator[pd.DataFrame]:
        # A heading that is merged downward gives no value to the rows below it.
        rows = (row for row in self._book.rows(self._sheet) if row.number > self.header_row)
        return gatherer.frames(self._within_limits(unmerged(rows)), size)

    def _top(self, sheet: str) -> list[FileRow]:
        rows = itertools.islice(self._book.rows(sheet), HEADER_WITHIN)
        return list(self._within_limits(FileRow(row.number, row.cells) for row in rows))

    def _within_limits(self, rows: Iterator[FileRow]) -> Iterator[FileRow]:
        """A workbook stores a text once for all its cells, and empty cells not at all."""
        size = 0
        for row in rows:
            refuse_long_cells(self._content.name, row)
            size += (
                sum(len(cell) for cell in row.cells if isinstance(cell, str)) + len(row.cells) + 1
            )
            self._content.check_expansion(size)
            yield row


def _open(content: Content) -> Book:
    """Each format's library is slow to import, for those who read text."""
    if content.workbook == "xlsx":
        from keras_costsens.tabular.io.files.xlsx import XlsxBook

        return XlsxBook(content)
    if content.workbook == "ods":
        from keras_costsens.tabular.io.files.open_document import OdsBook

        return OdsBook(content)
    return XlsBook(content)
