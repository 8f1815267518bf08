"""Rows of cells saved as other programs save them."""

import csv
import datetime
import io
import json
import zipfile

import odfdo
import openpyxl
import xlwt


class Padded(int):
    """A number that a sheet shows with six digits."""


class Span(float):
    """Days, which a sheet shows as [h]:mm:ss."""


class Failed(str):
    """The error of a formula."""


FORMATS = {Padded: "000000", Span: "[h]:mm:ss", datetime.time: "hh:mm:ss"}
CLOCK = (
    '<number:time-style style:name="hours"><number:hours/></number:time-style>',
    '<style:style style:name="clock" style:family="table-cell" style:data-style-name="hours"/>',
)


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


def ods_cell(value):
    shown = f"{value:06}" if isinstance(value, Padded) else str(value)
    if isinstance(value, Failed):
        return odfdo.Cell(0, shown, formula="of:=1/0")
    if isinstance(value, Span):
        return odfdo.Cell(datetime.timedelta(value))
    if isinstance(value, datetime.time):
        return odfdo.Cell(
            datetime.timedelta(hours=value.hour, minutes=value.minute), shown, style="clock"
        )
    return odfdo.Cell(value, shown)


def as_ods(rows, repeats=1, merged=()):
    book, sheet = odfdo.Document("spreadsheet"), odfdo.Element.from_tag("table:table")
    sheet.name = "one"
    book.content.get_element("//office:automatic-styles").extend(map(odfdo.Element.from_tag, CLOCK))
    cells = [list(map(ods_cell, row)) for row in rows]
    for top, bottom, left, right in merged:
        cells[top][left].set_attribute("table:number-rows-spanned", str(bottom - top + 1))
        cells[top][left].set_attribute("table:number-columns-spanned", str(right - left + 1))
    lines = [odfdo.Row(repeated=repeats if number else 1) for number in range(len(rows))]
    for line, own in zip(lines, cells, strict=True):
        line.extend([*own, odfdo.Cell(repeated=16_000)])
    sheet.extend([*lines, odfdo.Row(repeated=1_000_000)])  # as LibreOffice ends a sheet
    book.body.clear()
    book.body.append(sheet)
    book.save(out := io.BytesIO())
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
    return zipped(
        **{
            edit(name): edit(archive.read(name).decode(errors="ignore"))
            for name in archive.namelist()
        }
    )


SHEETS = {"xlsx": as_xlsx, "xls": as_xls, "ods": as_ods}
