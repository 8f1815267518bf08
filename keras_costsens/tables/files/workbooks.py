"""Excel workbooks."""

import contextlib
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd

from keras_costsens.tables.cells import names
from keras_costsens.tables.files.rows import ColumnBlock, FileRow, Gatherer, find_header


class SheetSource:
    """The sheet that has the expected columns, or the one that was asked for."""

    delimiter = ""

    def __init__(self, path: Path, expected: Sequence[str], sheet: str | None) -> None:
        self.path, sheets = path, _sheet_names(path)
        candidates = [names.find(sheet, sheets, "There is no sheet")] if sheet else sheets
        headers = {name: find_header(_sheet_rows(path, name), expected) for name in candidates}
        name = max(headers, key=lambda name: headers[name].merit)
        best = headers[name]
        if not best.number:
            raise ValueError(f"{path} is empty.")
        rivals = [
            other
            for other, header in headers.items()
            if header.matches == best.matches > 0 and 2 * header.width > best.width
        ]
        if len(rivals) > 1:
            raise ValueError(
                f"{path} has such a table on {names.listing(rivals)}. Choose with --sheet."
            )
        self.notes = [f"Read the sheet {name!r}."] if len(sheets) > 1 else []
        self._rows = _sheet_rows(path, name, best.number)
        self.header_row, self.header = next(self._rows)

    def blocks(self, gatherer: Gatherer, size: int) -> Iterator[ColumnBlock]:
        return gatherer.blocks(self._rows, size)

    @staticmethod
    def series(cells: Sequence[Any]) -> pd.Series:
        return pd.Series(cells, dtype=object)


def _sheet_names(path: Path) -> list[str]:
    with _open(path) as book:
        visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        return visible or book.sheetnames


def _sheet_rows(path: Path, name: str, first: int = 1) -> Iterator[FileRow]:
    """Cells as Excel last calculated them: numbers, dates, text, and "" where empty."""
    with _open(path) as book:
        book[name].reset_dimensions()  # some programs record too small a range
        for number, cells in enumerate(book[name].iter_rows(values_only=True), 1):
            if number >= first:
                yield FileRow(number, ["" if cell is None else cell for cell in cells])


@contextlib.contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        import openpyxl
    except ImportError:
        raise ValueError(
            f'Reading {path} needs the `xlsx` extra: pip install ".[xlsx]", or save it as CSV.'
        ) from None
    try:
        with path.open("rb") as file:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about styles, which do not matter here
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield book
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ParseError):
        raise ValueError(
            f"{path} is not a whole xlsx workbook. Save it again, or unpack it if it is a zip."
        ) from None
