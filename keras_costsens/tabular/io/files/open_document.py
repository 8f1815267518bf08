"""The cells of an OpenDocument spreadsheet, through odfpy."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any
from xml import sax

import pandas as pd
from odf import load, namespaces, number, opendocument, style, table, teletype, text

from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.sheet_rows import SheetRow, error_cell

_MOST_COLUMNS = 2**14  # as in the programs that write it


class OdsBook:
    def __init__(self, content: Content) -> None:
        self._content = content
        document = _load(content)
        spaces = document.getElementsByType(text.S)
        content.check_expansion(sum(int(each.getAttribute("c") or 1) for each in spaces))
        self._tables = {
            each.getAttribute("name"): each for each in document.getElementsByType(table.Table)
        }
        # A time is one of day if its format has hours that begin again at midnight.
        hours = (each.parentNode for each in document.getElementsByType(number.Hours))
        clocks = {_style_name(each) for each in hours if _counts_within_a_day(each)}
        self._clock_styles = {
            _style_name(each)
            for each in document.getElementsByType(style.Style)
            if each.getAttribute("datastylename") in clocks
        }
        hidden = {
            _style_name(each.parentNode)
            for each in document.getElementsByType(style.TableProperties)
            if each.getAttribute("display") == "false"
        }
        shown = [n for n, each in self._tables.items() if _of(each, "style-name") not in hidden]
        self.sheets = shown or list(self._tables)

    def rows(self, sheet: str) -> Iterator[SheetRow]:
        styles: list[str] = []  # by column, for the cells that name none
        for column in self._tables[sheet].getElementsByType(table.TableColumn):
            count = min(_repeats(column), _MOST_COLUMNS - len(styles))
            styles += [_of(column, "default-cell-style-name")] * count
        first = 1
        for element in self._tables[sheet].getElementsByType(table.TableRow):
            row = self._row(element, first, styles)
            count = int(_of(element, "number-rows-repeated") or 1)
            if row.cells:
                self._content.check_expansion(8 * count * len(row.cells))
                yield from (row._replace(number=first + step) for step in range(count))
            first += count

    def _row(self, element: Any, row: int, styles: list[str]) -> SheetRow:
        """Its cells go up to the last that is filled."""
        cells: list[Any] = []
        merged = {}
        place = 0
        for cell in _elements(element):
            own_style = _of(cell, "style-name") or (styles[place] if place < len(styles) else "")
            value = _value(cell, own_style in self._clock_styles)
            end = min(place + _repeats(cell), _MOST_COLUMNS)
            if value != "":
                cells += [""] * (place - len(cells)) + [value] * (end - place)
            if height := _of(cell, "number-rows-spanned"):
                merged[place] = row + int(height) - 1
            place = end
        return SheetRow(row, cells, merged)


def _load(content: Content) -> Any:
    """Not by `opendocument.load`, which prints a damaged file and goes on with a part of it."""
    document = opendocument.OpenDocument("spreadsheet", add_generator=False)
    document._parsing = "content.xml"
    parser = sax.make_parser()
    parser.setFeature(sax.handler.feature_namespaces, True)
    parser.setContentHandler(load.LoadParser(document))
    try:
        with zipfile.ZipFile(content.open()) as book:
            parser.parse(book.open("content.xml"))
    except (zipfile.BadZipFile, zlib.error, sax.SAXException):
        raise ValueError(
            f"{content.name} is not a whole ods workbook, or is encrypted. Save it again."
        ) from None
    return document


def _value(cell: Any, is_clock: bool) -> Any:
    def stored(name: str) -> str:
        return cell.attributes.get((namespaces.OFFICENS, name), "")

    kind = stored("value-type")
    shown = "\n".join(teletype.extractText(p) for p in _elements(cell) if p.qname[1] == "p")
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


def _elements(parent: Any) -> list[Any]:
    return [node for node in parent.childNodes if node.nodeType == node.ELEMENT_NODE]


def _of(element: Any, name: str) -> str:
    return element.attributes.get((namespaces.TABLENS, name), "")


def _repeats(element: Any) -> int:
    return int(_of(element, "number-columns-repeated") or 1)


def _style_name(element: Any) -> str:
    return element.getAttrNS(namespaces.STYLENS, "name")


def _counts_within_a_day(time_style: Any) -> bool:
    return time_style.getAttrNS(namespaces.NUMBERNS, "truncate-on-overflow") != "false"
