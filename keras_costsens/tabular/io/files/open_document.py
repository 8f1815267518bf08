"""The cells of an OpenDocument spreadsheet, a row at a time.

The libraries hold a whole sheet, in which a few bytes may repeat a cell a billion times.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, iterparse

from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.rows import LONGEST_CELL
from keras_costsens.tabular.io.files.sheet_rows import SheetRow, error_cell

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}"
    for part in ("office", "style", "table", "text")
)
_NUMBER = "{urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_MOST_COLUMNS = 2**14  # as in the programs that write it
_SECONDS = {"D": 86_400, "H": 3600, "M": 60, "S": 1}


class OdsBook:
    def __init__(self, content: Content) -> None:
        self._content = content
        self._clock_styles: set[str | None] = set()  # those that show a time of day
        every, visible, hidden_styles = [], [], set()
        for event, element in self._events():
            if event == "start" and element.tag == f"{_TABLE}table":
                every.append(element.get(f"{_TABLE}name", ""))
                if element.get(f"{_TABLE}style-name") not in hidden_styles:
                    visible.append(every[-1])
            elif event == "end" and element.tag == f"{_STYLE}style":
                displays = [part.get(f"{_TABLE}display") for part in element]
                if "false" in displays:
                    hidden_styles.add(element.get(f"{_STYLE}name"))
                if element.get(f"{_STYLE}data-style-name", "") in self._clock_styles:
                    self._clock_styles.add(element.get(f"{_STYLE}name"))
            elif event == "end" and _is_clock(element):
                self._clock_styles.add(element.get(f"{_STYLE}name"))
        self.sheets = visible or every

    def rows(self, sheet: str) -> Iterator[SheetRow]:
        number, inside = 1, False
        styles: list[str] = []  # by column, for the cells that name none
        for event, element in self._events():
            if element.tag == f"{_TABLE}table":
                inside = element.get(f"{_TABLE}name", "") == sheet
            elif inside and event == "end" and element.tag == f"{_TABLE}table-column":
                count = min(_repeats(element), _MOST_COLUMNS - len(styles))
                styles += [element.get(f"{_TABLE}default-cell-style-name", "")] * count
            elif inside and event == "end" and element.tag == f"{_TABLE}table-row":
                row = self._row(element, number, styles)
                count = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                if row.cells:
                    self._content.check_expansion(8 * count * len(row.cells))
                    yield from (row._replace(number=number + step) for step in range(count))
                number += count

    def _row(self, element: Element, number: int, styles: list[str]) -> SheetRow:
        """Its cells go up to the last that is filled."""
        cells: list[Any] = []
        merged = {}
        place = 0
        for cell in element:
            style = cell.get(f"{_TABLE}style-name", styles[place] if place < len(styles) else "")
            value = _value(cell, style in self._clock_styles)
            end = min(place + _repeats(cell), _MOST_COLUMNS)
            if value != "":
                cells += [""] * (place - len(cells)) + [value] * (end - place)
            if height := cell.get(f"{_TABLE}number-rows-spanned"):
                merged[place] = number + int(height) - 1
            place = end
        return SheetRow(number, cells, merged)

    def _events(self) -> Iterator[tuple[str, Element]]:
        try:
            with zipfile.ZipFile(self._content.open()) as book, book.open("content.xml") as xml:
                for event, element in iterparse(xml, ("start", "end")):
                    yield event, element
                    if event == "end" and element.tag == f"{_TABLE}table-row":
                        element.clear()
        except (zipfile.BadZipFile, zlib.error, ParseError):
            raise ValueError(
                f"{self._content.name} is not a whole ods workbook, or is encrypted. Save it again."
            ) from None


def _repeats(element: Element) -> int:
    return int(element.get(f"{_TABLE}number-columns-repeated", 1))


def _is_clock(style: Element) -> bool:
    """Whether it is a format whose hours begin again at midnight."""
    if style.tag not in (f"{_NUMBER}time-style", f"{_NUMBER}date-style"):
        return False
    has_hours = style.find(f"{_NUMBER}hours") is not None
    return has_hours and style.get(f"{_NUMBER}truncate-on-overflow") != "false"


def _is_error(cell: Element, shown: str) -> bool:
    """LibreOffice marks an error. Other programs store a 0, or the formula and its text."""
    if cell.get(f"{_CALC}value-type") == "error":
        return True
    if cell.get(f"{_OFFICE}value-type", "string") != "string":
        return bool(re.fullmatch(r"#[^#\d\s].*|Err:\d+", shown))
    return f"{_TABLE}formula" in cell.attrib and bool(re.fullmatch(r"#\S+[!?]|Err:\d+", shown))


def _days(duration: str) -> float:
    """From ISO 8601, as in PT36H30M00S. pandas refuses some that spreadsheets write."""
    parts = re.findall(r"([\d.]+)([DHMS])", duration)
    days = sum(float(count) * _SECONDS[unit] for count, unit in parts) / _SECONDS["D"]
    return -days if "-" in duration else days


def _value(cell: Element, is_clock: bool) -> Any:
    kind, shown = cell.get(f"{_OFFICE}value-type"), "\n".join(map(_text, cell.findall(f"{_TEXT}p")))
    if _is_error(cell, shown):
        return error_cell(shown)
    if kind == "time" and not is_clock:
        return _days(cell.get(f"{_OFFICE}time-value", ""))
    if kind in ("float", "percentage", "currency"):
        is_padded = re.fullmatch(r"0\d[-\d]*", shown)
        return shown if is_padded else float(cell.get(f"{_OFFICE}value", "nan"))
    if kind == "date":
        return cell.get(f"{_OFFICE}date-value", "").replace("T", " ").removesuffix(" 00:00:00")
    if kind == "boolean":
        return cell.get(f"{_OFFICE}boolean-value") == "true"
    return cell.get(f"{_OFFICE}string-value") or shown


def _text(element: Element) -> str:
    text = element.text or ""
    for child in element:
        if child.tag == f"{_TEXT}s":
            text += " " * min(int(child.get(f"{_TEXT}c", 1)), LONGEST_CELL + 1 - len(text))
        else:
            text += {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(child.tag) or _text(child)
        text += child.tail or ""
    return text
