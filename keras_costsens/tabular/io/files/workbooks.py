"""Workbooks: choosing the sheet, whatever the format."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import pandas as pd

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.excel import XlsBook
from keras_costsens.tabular.io.files.open_document import OdsBook
from keras_costsens.tabular.io.files.rows import (
    HEADER_WITHIN,
    LONGEST_CELL,
    ColumnBlock,
    FileRow,
    Gatherer,
    find_header,
    refuse_long_cell,
    trimmed,
)
from keras_costsens.tabular.io.files.sheet_rows import SheetRow, unmerged


class Book(Protocol):
    sheets: list[str]  # the visible ones, if there are any

    def rows(self, sheet: str) -> Iterator[SheetRow]:
        """Cells as they were last calculated: numbers, dates, text, and "" where empty."""


class SheetSource:
    """The sheet that has the expected columns, or the one that was asked for."""

    delimiter, line_width, has_margins = "", None, True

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
                f"{content.name} has such a table on {names.listing(rivals)}. Choose with --sheet."
            )
        self.notes = [f"Read the sheet {self._sheet!r}."] if len(sheets) > 1 else []
        top, *below = (row for row in tops[self._sheet] if row.number >= best.number)
        padding = [""] * max((len(row.cells) for row in below), default=0)
        self.header_row, self.header = top.number, trimmed(top.cells + padding, below)

    def blocks(self, gatherer: Gatherer, size: int) -> Iterator[ColumnBlock]:
        # A heading that is merged downward gives no value to the rows below it.
        rows = (row for row in self._book.rows(self._sheet) if row.number > self.header_row)
        return gatherer.blocks(self._within_limits(unmerged(rows)), size)

    @staticmethod
    def series(cells: Sequence[Any]) -> pd.Series:
        return pd.Series(cells, dtype=object)

    def _top(self, sheet: str) -> list[FileRow]:
        rows = itertools.islice(self._book.rows(sheet), HEADER_WITHIN)
        return list(self._within_limits(FileRow(row.number, row.cells) for row in rows))

    def _within_limits(self, rows: Iterator[FileRow]) -> Iterator[FileRow]:
        """A workbook stores a text once for all its cells, and empty cells not at all."""
        size = 0
        for row in rows:
            lengths = [len(cell) for cell in row.cells if isinstance(cell, str)]
            if max(lengths, default=0) > LONGEST_CELL:
                raise refuse_long_cell(self._content.name, row.number)
            size += sum(lengths) + len(row.cells) + 1
            self._content.check_expansion(size)
            yield row


def _open(content: Content) -> Book:
    if content.workbook != "xlsx":
        return XlsBook(content) if content.workbook == "xls" else OdsBook(content)
    # openpyxl is slow to import, for those who read text.
    from keras_costsens.tabular.io.files.xlsx import XlsxBook

    return XlsxBook(content)
