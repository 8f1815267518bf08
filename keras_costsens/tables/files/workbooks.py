"""Excel workbooks."""

import contextlib
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from keras_costsens.tables.files.text import Rows


def sheet_names(path: Path) -> list[str]:
    with _open(path) as book:
        visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        return visible or book.sheetnames


def sheet_rows(path: Path, name: str, first: int = 1) -> Rows:
    """Cells as Excel last calculated them: numbers, dates, text, and "" where empty."""
    with _open(path) as book:
        book[name].reset_dimensions()  # some programs record too small a range
        for number, cells in enumerate(book[name].iter_rows(values_only=True), 1):
            if number >= first:
                yield number, ["" if cell is None else cell for cell in cells]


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
