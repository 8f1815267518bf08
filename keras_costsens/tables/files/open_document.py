"""The cells of an OpenDocument spreadsheet, a row at a time.

The libraries hold a whole sheet, in which a few bytes may repeat a cell a billion times.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, iterparse

from keras_costsens.tables.files.content import Content
from keras_costsens.tables.files.rows import LONGEST_CELL, FileRow

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}"
    for part in ("office", "style", "table", "text")
)
_MOST_COLUMNS = 2**14  # as in the programs that write it


class OdsBook:
    def __init__(self, content: Content) -> None:
        self._content = content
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
        self.sheets = visible or every

    def rows(self, sheet: str) -> Iterator[FileRow]:
        number, inside = 1, False
        for event, element in self._events():
            if element.tag == f"{_TABLE}table":
                inside = element.get(f"{_TABLE}name", "") == sheet
            elif inside and event == "end" and element.tag == f"{_TABLE}table-row":
                cells, count = _cells(element), int(element.get(f"{_TABLE}number-rows-repeated", 1))
                if cells:
                    self._content.check_expansion(8 * count * len(cells))
                    yield from (FileRow(number + step, cells) for step in range(count))
                number += count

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


def _cells(row: Element) -> list[Any]:
    """Up to the last that is filled."""
    cells: list[Any] = []
    place = 0
    for cell in row:
        value, count = _value(cell), int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        end = min(place + count, _MOST_COLUMNS)
        if value != "":
            cells += [""] * (place - len(cells)) + [value] * (end - place)
        place = end
    return cells


def _value(cell: Element) -> Any:
    kind, shown = cell.get(f"{_OFFICE}value-type"), "\n".join(map(_text, cell.findall(f"{_TEXT}p")))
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
