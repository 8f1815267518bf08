"""The cells of an xlsx workbook.

Not through calamine, which is quicker: it gives no number formats, so ids lose their zeros, and it
turns #REF! into an empty cell.
"""

import contextlib
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import ParseError

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS, STYLES_TYPE
from openpyxl.xml.functions import iterparse

from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.escapes import unescaped
from keras_costsens.tabular.io.files.excel import as_shown, is_duration
from keras_costsens.tabular.io.files.sheet_rows import SheetRow, error_cell

_MOST_ROWS = 2**21  # twice Excel's limit. openpyxl counts its way to any row that a file names.
_MERGE = re.compile(rb"""mergeCell\s[^<>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)["'][^<>]*>""")


class XlsxBook:
    def __init__(self, content: Content) -> None:
        self._name = content.name
        with self._guard():
            self._book = _load(content)
        every = self._book.worksheets
        visible = [sheet for sheet in every if sheet.sheet_state == "visible"]
        self.sheets = [sheet.title for sheet in visible or every]

    def rows(self, sheet: str) -> Iterator[SheetRow]:
        with self._guard():
            merged = _merged_ranges(self._book[sheet])
            self._book[sheet].reset_dimensions()  # some programs record too small a range
            for number, cells in enumerate(self._book[sheet].iter_rows(), 1):
                if number > _MOST_ROWS:
                    raise ValueError(f"{self._name} has more rows than a sheet can have.")
                yield SheetRow(number, list(map(self._value, cells)), merged.get(number, {}))

    def _value(self, cell: Any) -> Any:
        if cell.value is None:
            return ""
        if cell.data_type == "n":
            return as_shown(cell.value, cell.number_format)
        if cell.data_type == "e":
            return error_cell(cell.value)
        if cell.data_type == "d" and is_duration(cell.number_format):
            return to_excel(cell.value, self._book.epoch)
        return unescaped(cell.value) if cell.data_type == "s" else cell.value

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        # They are about what would be lost on saving. `catch_warnings` is not safe in threads.
        ignored = ("ignore", None, UserWarning, re.compile("openpyxl"), 0)
        filters: Any = warnings.filters
        filters.insert(0, ignored)
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, OSError, ParseError):
            raise ValueError(f"{self._name} is not a whole xlsx workbook. Save it again.") from None
        finally:
            filters.remove(ignored)


class _Reader(ExcelReader):
    def read_manifest(self) -> None:
        """openpyxl looks for the styles under their usual name only."""
        super().read_manifest()
        if part := self.package.find(STYLES_TYPE):
            entries = self.archive.NameToInfo
            if entry := entries.get(part.PartName[1:]):
                entries[ARC_STYLE] = entry

    def read_strings(self) -> None:
        """openpyxl drops each `x005F_`, after which plain text cannot be told from an escape."""
        if part := self.package.find(SHARED_STRINGS):
            for _, element in iterparse(self.archive.open(part.PartName[1:])):
                if element.tag == f"{{{SHEET_MAIN_NS}}}si":
                    self.shared_strings.append(Text.from_tree(element).content)
                    element.clear()


def _load(content: Content) -> Any:
    """The workbook, to be read a row at a time."""
    reader = _Reader(content.open(), read_only=True, data_only=True)
    if b"purl.oclc.org/ooxml" in reader.archive.read("_rels/.rels"):
        raise ValueError(
            f"{content.name} is saved as Strict Open XML, which is not read. Save it as an "
            "ordinary Excel Workbook (xlsx), or as CSV."
        )
    reader.read()
    return reader.wb


def _merged_ranges(sheet: Any) -> dict[int, dict[int, int]]:
    """By first row, as `SheetRow.merged` has them.

    They come after the last row, and a search finds them far sooner than a parser would.
    """
    merged: dict[int, dict[int, int]] = defaultdict(dict)
    with sheet._get_source() as xml:
        rest = b""
        while block := xml.read(2**20):
            text = rest + block
            for reference in _MERGE.findall(text):
                left, top, _, bottom = range_boundaries(reference.decode())
                merged[top][left - 1] = bottom
            rest = text[-1000:]  # a tag may be cut in two
    return merged
