"""Rows of cells saved as other programs save them."""

import csv
import datetime
import io
import json
import zipfile

import openpyxl
import xlwt
from odf import opendocument, table, text
from odf.number import Hours, TimeStyle
from odf.style import Style


class Padded(int):
    """A number that a sheet shows with six digits."""


class Span(float):
    """Days, which a sheet shows as [h]:mm:ss."""


class Failed(str):
    """The error of a formula."""


FORMATS = {Padded: "000000", Span: "[h]:mm:ss", datetime.time: "hh:mm:ss"}


def as_csv(rows, encoding="utf-8", **options):
    csv.writer(out := io.StringIO(newline=""), **options).writerows(rows)
    return out.getvalue().encode(encoding)


def as_xlsx(rows, merged=()):
    """`merged` holds the first and last row and the first and last column of each range, from 0."""
    book = openpyxl.Workbook()
    for number, row in enumerate(rows, 1):
        for place, value in enumerate(row, 1):
            if value != "":
                cell = book.active.cell(number, place, value)
                cell.number_format = FORMATS.get(type(value), cell.number_format)
    for top, bottom, left, right in merged:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(out := io.BytesIO())
    return out.getvalue()


def as_xls(rows, merged=()):
    book = xlwt.Workbook()
    styles = {kind: xlwt.easyxf(num_format_str=code) for kind, code in FORMATS.items()}
    sheet = book.add_sheet("one")
    for number, row in enumerate(rows):
        for place, value in enumerate(row):
            if isinstance(value, Failed):
                sheet.row(number).set_cell_error(place, value.replace("#N/A", "#N/A!"))
            elif value != "":
                sheet.write(number, place, value, styles.get(type(value), xlwt.Style.default_style))
    for bounds in merged:
        sheet.merge(*bounds)
    book.save(out := io.BytesIO())
    return out.getvalue()


def ods_attributes(value):
    if isinstance(value, Failed):
        return {"valuetype": "float", "value": 0, "formula": "of:=1/0"}
    if isinstance(value, Span):
        return {"valuetype": "time", "timevalue": f"PT{value * 24:.0f}H00M00S"}
    if isinstance(value, datetime.time):
        return {"valuetype": "time", "timevalue": f"{value:PT%HH%MM%SS}", "stylename": "clock"}
    return {} if isinstance(value, str) else {"valuetype": "float", "value": value}


def as_ods(rows, repeats=1, merged=()):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="one")
    book.automaticstyles.addElement(clock := TimeStyle(name="hours"))
    clock.addElement(Hours())
    book.automaticstyles.addElement(Style(name="clock", family="table-cell", datastylename="hours"))
    spans = {
        (top, left): {
            "numberrowsspanned": bottom - top + 1,
            "numbercolumnsspanned": right - left + 1,
        }
        for top, bottom, left, right in merged
    }
    for number, row in enumerate(rows):
        sheet.addElement(line := table.TableRow(numberrowsrepeated=repeats if number else 1))
        for place, value in enumerate(row):
            kind = ods_attributes(value) | spans.get((number, place), {})
            line.addElement(cell := table.TableCell(**kind))
            cell.addElement(text.P(text=f"{value:06}" if isinstance(value, Padded) else str(value)))
        line.addElement(table.TableCell(numbercolumnsrepeated=16_000))
    sheet.addElement(table.TableRow(numberrowsrepeated=1_000_000))  # as LibreOffice ends a sheet
    book.spreadsheet.addElement(sheet)
    book.write(out := io.BytesIO())
    return out.getvalue()


def as_json_lines(rows):
    records = ({k: v for k, v in zip(rows[0], row, strict=True) if v != ""} for row in rows[1:])
    return "\n".join(map(json.dumps, records)).encode()


def zipped(**files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def edited(book, *changes):
    """A workbook with each (old, new) replaced, in its parts and in their names."""

    def edit(text):
        for old, new in changes:
            text = text.replace(old, new)
        return text

    archive = zipfile.ZipFile(io.BytesIO(book))
    return zipped(**{edit(name): edit(archive.read(name).decode()) for name in archive.namelist()})


SHEETS = {"xlsx": as_xlsx, "xls": as_xls, "ods": as_ods}
