"""Writing a table in the format that its file name promises."""

import contextlib
import datetime
import decimal
import gzip
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import compute

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.signals import unwind_on_termination
from keras_costsens.tabular.io.cells import spelling
from keras_costsens.tabular.io.files.csv_writer import CsvWriter
from keras_costsens.tabular.io.files.escapes import escaped

_FORMATS = {
    ".parquet": "parquet",
    ".parq": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
    ".tsv": "tsv",
    ".tab": "tsv",
}
_NOT_WRITTEN = (
    ".7z .arrow .avro .bz2 .db .doc .docx .dta .feather .h5 .hdf5 .htm .html .json .jsonl .ndjson "
    ".numbers .ods .orc .pdf .pickle .pkl .rds .sas7bdat .sav .sqlite .tar .tgz .xls .xlsb .xlsm "
    ".xltx .xml .xz .yaml .yml .zip .zst .zstd .lz4 .ipc .fods .npy .npz .rdata .duckdb"
)
_SHEET_ROWS, _SHEET_CELL, _SHEET_DIGITS = 2**20, 32_767, 15
_SHEET_START = pd.Timestamp("1900-01-01")
_SHEET_END = pd.Timestamp("9999-12-31 23:59:59")

Write = Callable[[Sequence[pd.Series]], None]


class Format(NamedTuple):
    name: str = "csv"
    gzipped: bool = False

    @property
    def has_numbers(self) -> bool:
        """Whether it tells a number from text."""
        return self.name in ("parquet", "xlsx")


class Heading(NamedTuple):
    """One column to write."""

    shown: str  # which may be empty, or repeated
    distinct: str
    type: pa.DataType = pa.string()  # in Parquet


def format_of(path: StrPath) -> Format:
    name = PurePath(path).name.lower()
    suffix = PurePath(name.removesuffix(".gz")).suffix
    found = Format(_FORMATS.get(suffix, "csv"), name.endswith(".gz"))
    if suffix in _NOT_WRITTEN.split() or (found.gzipped and found.has_numbers):
        raise ValueError(
            f"Cannot write {path} in the format that its name promises. Let `out` end in .csv, "
            ".tsv, .csv.gz, .parquet or .xlsx."
        )
    return found


@contextlib.contextmanager
def table_writer(file: IO[bytes], form: Format, headings: Sequence[Heading]) -> Iterator[Write]:
    """Yield a function that takes the columns of each chunk."""
    if form.has_numbers:
        with (_parquet if form.name == "parquet" else _xlsx)(file, headings) as write:
            yield write
        return
    with contextlib.ExitStack() as stack:
        out: Any = stack.enter_context(gzip.GzipFile("", "wb", 6, file)) if form.gzipped else file
        header = [heading.shown for heading in headings]
        yield CsvWriter(out, header, "\t" if form.name == "tsv" else ",").write


@contextlib.contextmanager
def _parquet(file: IO[bytes], headings: Sequence[Heading]) -> Iterator[Write]:
    from pyarrow import parquet

    schema = pa.schema([(heading.distinct, heading.type) for heading in headings])

    def array(cells: pd.Series, kind: pa.DataType) -> pa.Array:
        if kind != pa.string():
            return pa.array(cells, kind, from_pandas=True)
        text = spelling.as_text(cells)
        return compute.if_else(compute.equal(text, ""), None, text)

    with parquet.ParquetWriter(file, schema) as writer:
        yield lambda columns: writer.write(
            pa.table(list(map(array, columns, schema.types)), schema=schema)
        )


@contextlib.contextmanager
def _xlsx(file: IO[bytes], headings: Sequence[Heading]) -> Iterator[Write]:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet, rows = book.create_sheet("decisions"), 0

    def cell(value: Any) -> Any:
        value = _for_sheet(value)
        if not isinstance(value, str):
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, value)
        text.data_type = "s"  # even if it begins with "=", or reads "#N/A"
        return text

    def write(columns: Sequence[pd.Series]) -> None:
        nonlocal rows
        rows += len(columns[0])
        if rows > _SHEET_ROWS:
            raise ValueError(f"A sheet holds {_SHEET_ROWS:,} rows at most. Write CSV or Parquet.")
        for values in zip(*(column.tolist() for column in columns), strict=True):
            sheet.append([cell(value) for value in values])

    with unwind_on_termination():
        try:
            write([pd.Series([heading.shown]) for heading in headings])
            yield write
            book.save(file)
        finally:
            _remove_spool(sheet)


def _remove_spool(sheet: Any) -> None:
    """openpyxl keeps the rows in a temporary file, which it removes only on a normal exit."""
    try:
        with contextlib.suppress(Exception):  # it may be closed, or have been stopped within a row
            sheet.close()
    finally:
        if sheet._writer is not None:
            Path(sheet._writer.out).unlink(missing_ok=True)


def _for_sheet(value: Any) -> Any:
    """The value if a sheet can hold it exactly, and otherwise its text; None for an empty cell."""
    if pd.api.types.is_scalar(value) and (pd.isna(value) or value == ""):
        return None
    if isinstance(value, int | float | decimal.Decimal):
        if math.isfinite(value) and (abs(value) < 10**_SHEET_DIGITS or isinstance(value, float)):
            return value
    elif isinstance(value, datetime.time | datetime.timedelta):
        return value
    elif isinstance(value, datetime.date):
        moment = pd.Timestamp(value)
        if moment.tzinfo or not _SHEET_START <= moment <= _SHEET_END:
            return spelling.cell_text(value)
        return moment.to_pydatetime(warn=False) if isinstance(value, pd.Timestamp) else value
    text = escaped(str(value))
    if len(text) > _SHEET_CELL:
        raise ValueError(
            f"A sheet's cell holds {_SHEET_CELL:,} characters at most, but {text[:30]!r}... has "
            f"{len(text):,}. Write CSV or Parquet."
        )
    return text
