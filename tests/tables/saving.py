"""Rows of cells saved as other programs save them."""

import csv
import io
import json
import zipfile

import openpyxl
import xlwt
from odf import opendocument, table, text


class Padded(int):
    """A number that a sheet shows with six digits."""


def as_csv(rows, encoding="utf-8", **options):
    csv.writer(out := io.StringIO(newline=""), **options).writerows(rows)
    return out.getvalue().encode(encoding)


def as_xlsx(rows):
    book = openpyxl.Workbook()
    for number, row in enumerate(rows, 1):
        for place, value in enumerate(row, 1):
            if value != "":
                cell = book.active.cell(number, place, value)
                cell.number_format = "000000" if isinstance(value, Padded) else cell.number_format
    book.save(out := io.BytesIO())
    return out.getvalue()


def as_xls(rows):
    book, padded = xlwt.Workbook(), xlwt.easyxf(num_format_str="000000")
    sheet = book.add_sheet("one")
    for number, row in enumerate(rows):
        for place, value in enumerate(row):
            if value != "":
                sheet.write(number, place, value, *[padded] * isinstance(value, Padded))
    book.save(out := io.BytesIO())
    return out.getvalue()


def as_ods(rows, repeats=1):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="one")
    for number, row in enumerate(rows):
        sheet.addElement(line := table.TableRow(numberrowsrepeated=repeats if number else 1))
        for value in row:
            kind = {} if isinstance(value, str) else {"valuetype": "float", "value": value}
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


SHEETS = {"xlsx": as_xlsx, "xls": as_xls, "ods": as_ods}
