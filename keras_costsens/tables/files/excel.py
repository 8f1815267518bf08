"""The cells of xlsx and xls workbooks.

Not through calamine, which is quicker: it gives no number formats, so ids lose their zeros, and it
turns #REF! into an empty cell.
"""

import contextlib
import datetime
import functools
import io
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import ParseError

from keras_costsens.tables.files.content import Content
from keras_costsens.tables.files.rows import FileRow

_MOST_ROWS = 2**21  # twice Excel's limit. openpyxl counts its way to any row that a file names.


def as_shown(value: Any, number_format: str) -> Any:
    """A whole number as text, if its format pads it with zeros as in 00000 or 000-00-0000."""
    pieces = _code_pieces(number_format)
    if not pieces or type(value) not in (int, float) or value < 0 or value % 1:
        return value
    digits = str(int(value)).zfill(pieces.count(None))
    surplus = len(digits) - pieces.count(None)
    places = iter([digits[: surplus + 1], *digits[surplus + 1 :]])
    return "".join(next(places) if piece is None else piece for piece in pieces)


@functools.lru_cache(maxsize=1000)
def _code_pieces(number_format: str) -> list[str | None]:
    """None for each digit, and the text between them; empty for any other kind of format."""
    section = re.sub(r"\[.*?\]|_.", "", number_format.partition(";")[0])
    tokens = re.findall(r'[0#]|"[^".,]*"|\\[^.,]|[- /]', section)
    in_thousands = re.fullmatch(r"[0#]{1,3}( [0#]{3})+", re.sub(r'["\\]', "", section))
    digits = [token for token in tokens if token in ("0", "#")]
    if "".join(tokens) != section or len(digits) < 2 or digits[0] != "0" or in_thousands:
        return []
    return [None if token in digits else token.strip('"').removeprefix("\\") for token in tokens]


class XlsxBook:
    def __init__(self, content: Content) -> None:
        import openpyxl  # slow to import, for those who read text

        self._name = content.name
        with self._guard(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles, which do not matter here
            self._book = openpyxl.load_workbook(content.open(), read_only=True, data_only=True)
        every = self._book.worksheets
        visible = [sheet for sheet in every if sheet.sheet_state == "visible"]
        self.sheets = [sheet.title for sheet in visible or every]

    def rows(self, sheet: str) -> Iterator[FileRow]:
        with self._guard():
            self._book[sheet].reset_dimensions()  # some programs record too small a range
            for number, cells in enumerate(self._book[sheet].iter_rows(), 1):
                if number > _MOST_ROWS:
                    raise ValueError(f"{self._name} has more rows than a sheet can have.")
                yield FileRow(number, [self._value(cell) for cell in cells])

    @staticmethod
    def _value(cell: Any) -> Any:
        if cell.value is None:
            return ""
        return as_shown(cell.value, cell.number_format) if cell.data_type == "n" else cell.value

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, OSError, ParseError):
            raise ValueError(f"{self._name} is not a whole xlsx workbook. Save it again.") from None


class XlsBook:
    def __init__(self, content: Content) -> None:
        import xlrd

        self._xlrd = xlrd
        try:
            self._book = xlrd.open_workbook(
                file_contents=content.open().read(),
                formatting_info=True,
                ragged_rows=True,
                logfile=io.StringIO(),
            )
        except (
            xlrd.XLRDError,
            xlrd.compdoc.CompDocError,
            struct.error,
            LookupError,
            AssertionError,
        ):
            raise ValueError(
                f"{content.name} is an encrypted or damaged Excel file. Save it as xlsx or CSV."
            ) from None
        every = self._book.sheets()
        self.sheets = [sheet.name for sheet in [s for s in every if not s.visibility] or every]

    def rows(self, sheet: str) -> Iterator[FileRow]:
        for number, cells in enumerate(self._book.sheet_by_name(sheet).get_rows(), 1):
            yield FileRow(number, [self._value(cell) for cell in cells])

    def _value(self, cell: Any) -> Any:
        xlrd, book = self._xlrd, self._book
        if cell.ctype == xlrd.XL_CELL_DATE:
            with contextlib.suppress(OverflowError):
                moment: datetime.datetime = xlrd.xldate_as_datetime(cell.value, book.datemode)
                return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            return as_shown(cell.value, (style and style.format_str) or "")
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#VALUE!")
        return cell.value
