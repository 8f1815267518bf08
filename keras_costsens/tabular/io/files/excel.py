"""What Excel's number formats say about a cell, and the cells of an xls workbook."""

import contextlib
import datetime
import functools
import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.sheet_rows import SheetRow, error_cell

_DURATION = re.compile(r"\[(h+|m+|s+)\]|^m+:s", re.IGNORECASE)  # as in [h]:mm and mm:ss


def is_duration(number_format: str) -> bool:
    """Whether a time is a span, whose cell holds a number of days."""
    return bool(_DURATION.search(number_format))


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

    def rows(self, sheet: str) -> Iterator[SheetRow]:
        page = self._book.sheet_by_name(sheet)
        merged: dict[int, dict[int, int]] = defaultdict(dict)
        for top, bottom, left, _ in page.merged_cells:
            merged[top + 1][left] = bottom
        for number, cells in enumerate(page.get_rows(), 1):
            yield SheetRow(number, list(map(self._value, cells)), merged.get(number, {}))

    def _value(self, cell: Any) -> Any:
        xlrd, book = self._xlrd, self._book
        if cell.ctype in (xlrd.XL_CELL_DATE, xlrd.XL_CELL_NUMBER):
            style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            number_format = (style and style.format_str) or ""
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                return as_shown(cell.value, number_format)
            if not is_duration(number_format):
                with contextlib.suppress(OverflowError):
                    moment: datetime.datetime = xlrd.xldate_as_datetime(cell.value, book.datemode)
                    return moment.time() if 0 <= cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return error_cell(xlrd.error_text_from_code.get(cell.value, "#VALUE!"))
        return cell.value
