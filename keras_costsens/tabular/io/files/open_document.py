"""The cells of an OpenDocument spreadsheet, from the XML of its content."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import pandas as pd

from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.sheet_rows import SheetRow, error_cell

_MOST_COLUMNS = 2**14  # as in the programs that write it
_OFFICE, _TABLE, _TEXT, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style", "datastyle")
)
_WHITE_SPACE = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}


class OdsBook:
    def __init__(self, content: Content) -> None:
        self._content = content
        document = _load(content)
        content.check_expansion(sum(map(_length, document.iter(f"{_TEXT}s"))))
        self._tables = {_of(each, "name"): each for each in document.iter(f"{_TABLE}table")}
        clocks = {
            _style_name(each)
            for each in document.iterfind(f".//{_NUMBER}hours/..")
            if each.get(f"{_NUMBER}truncate-on-overflow") != "false"  # it begins again at midnight
        }
        styles = list(document.iter(f"{_STYLE}style"))
        self._clock_styles = {
            _style_name(each) for each in styles if each.get(f"{_STYLE}data-style-name") in clocks
        }
        hidden = {
            _style_name(each)
            for each in styles
            if each.findall(f"{_STYLE}table-properties[@{_TABLE}display='false']")
        }
        shown = [n for n, each in self._tables.items() if _of(each, "style-name") not in hidden]
        self.sheets = shown or list(self._tables)

    def rows(self, sheet: str) -> Iterator[SheetRow]:
        styles: list[str] = []  # by column, for the cells that name none
        for column in self._tables[sheet].iter(f"{_TABLE}table-column"):
            count = min(_repeats(column), _MOST_COLUMNS - len(styles))
            styles += [_of(column, "default-cell-style-name")] * count
        first = 1
        for element in self._tables[sheet].iter(f"{_TABLE}table-row"):
            row = self._row(element, first, styles)
            count = int(_of(element, "number-rows-repeated") or 1)
            if row.cells:
                self._content.check_expansion(8 * count * len(row.cells))
                yield from (row._replace(number=first + step) for step in range(count))
            first += count

    def _row(self, element: Element, row: int, styles: list[str]) -> SheetRow:
        """Its cells go up to the last that is filled."""
        cells: list[Any] = []
        merged = {}
        place = 0
        for cell in element:
            own_style = _of(cell, "style-name") or (styles[place] if place < len(styles) else "")
            value = _value(cell, own_style in self._clock_styles)
            end = min(place + _repeats(cell), _MOST_COLUMNS)
            if value != "":
                cells += [""] * (place - len(cells)) + [value] * (end - place)
            if height := _of(cell, "number-rows-spanned"):
                merged[place] = row + int(height) - 1
            place = end
        return SheetRow(row, cells, merged)


def _load(content: Content) -> Element:
    try:
        with zipfile.ZipFile(content.open()) as book:
            return ElementTree.parse(book.open("content.xml")).getroot()
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError):
        raise ValueError(
            f"{content.name} is not a whole ods workbook, or is encrypted. Save it again."
        ) from None


def _value(cell: Element, is_clock: bool) -> Any:
    def stored(name: str) -> str:
        return cell.get(_OFFICE + name, "")

    kind = stored("value-type")
    shown = "\n".join(map(_text, cell.findall(f"{_TEXT}p")))
    # Under the text of an error, some programs store a 0.
    is_computed = kind not in ("", "string") or _of(cell, "formula")
    if is_computed and re.fullmatch(r"#[^\d\s]\S*[!?]|#N/A|Err:\d+", shown):
        return error_cell(shown)
    if kind == "time" and not is_clock:
        # pandas refuses some durations that spreadsheets write, such as PT100H00M00S.
        parts = re.findall(r"([\d.]+)([DHMS])", stored("time-value"))
        units = {"D": "D", "H": "h", "M": "min", "S": "s"}
        days = sum(pd.Timedelta(float(n), units[unit]) / pd.Timedelta(days=1) for n, unit in parts)
        return -days if "-" in stored("time-value") else days
    if kind in ("float", "percentage", "currency"):
        is_padded = re.fullmatch(r"0\d[-\d]*", shown)
        return shown if is_padded else float(stored("value") or "nan")
    if kind == "date":
        return stored("date-value").replace("T", " ").removesuffix(" 00:00:00")
    if kind == "boolean":
        return stored("boolean-value") == "true"
    return stored("string-value") or shown


def _text(element: Element) -> str:
    if element.tag in _WHITE_SPACE:
        return _WHITE_SPACE[element.tag] * _length(element)
    return (element.text or "") + "".join(_text(part) + (part.tail or "") for part in element)


def _length(space: Element) -> int:
    return int(space.get(f"{_TEXT}c") or 1)


def _of(element: Element, name: str) -> str:
    return element.get(_TABLE + name, "")


def _repeats(element: Element) -> int:
    return int(_of(element, "number-columns-repeated") or 1)


def _style_name(element: Element) -> str:
    return element.get(f"{_STYLE}name", "")
