"""Reading a table file in chunks of uninterpreted cells, indexed by their row in the file."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from keras_costsens._utils.files import StrPath, user_path
from keras_costsens.tables.cells import names
from keras_costsens.tables.files import workbooks
from keras_costsens.tables.files.text import DELIMITERS, Rows, TextFile

_HEADER_WITHIN = 100
_CHUNK_CELLS = 2**18


class TableFile:
    """A CSV, TSV, gzip, Parquet or xlsx file, told apart by content.

    Args:
        path: The file.
        expected: Column names that it should have. They single out the header from any title
            above it, and settle the delimiter or the sheet.
        sheet: The sheet of a workbook, where several have those columns.

    Attributes:
        columns: The header.
        delimiter: Empty unless the file is text.
        notes: What was passed over, for the user to see.
    """

    def __init__(self, path: StrPath, expected: Sequence[str], sheet: str | None = None) -> None:
        self.path, self.delimiter = user_path(path), ""
        self.notes: list[str] = []
        self._expected = {names.plain(name) for name in expected}
        if not self.path.is_file():
            problem = "is not a regular file" if self.path.exists() else "does not exist"
            raise FileNotFoundError(f"{path} {problem}.")
        with self.path.open("rb") as file:
            magic = file.read(4)
        if magic == b"\xd0\xcf\x11\xe0":
            raise ValueError(f"{path} is an old or encrypted Excel file. Save it as xlsx or CSV.")
        self._rows: Rows | None = None
        if magic == b"PAR1":
            # pandas stores an unnamed index under such a name; it is no column of the user's.
            stored = self._parquet().schema_arrow.names
            header = self._stored = [n for n in stored if not n.startswith("__index_level_")]
        else:
            self._rows = self._open_sheet(sheet) if magic == b"PK\x03\x04" else self._open_text()
            number, header = next(self._rows)
            if number > 1:
                self.notes.append(f"The header is row {number}; what stands above it was skipped.")
        header = [" ".join(str(cell).split()) for cell in header]
        while self._rows and header and not header[-1]:
            header.pop()
        self.columns = [name or f"column {index}" for index, name in enumerate(header, 1)]
        names.check_header(self.columns)

    def read(self) -> pd.DataFrame:
        """The whole table."""
        chunks = list(self.chunks())
        if not chunks:
            raise ValueError(f"{self.path} has a header but no rows.")
        return pd.concat(chunks)

    def chunks(self, most_rows: int = 50_000) -> Iterator[pd.DataFrame]:
        """The rows, once through."""
        size = max(min(most_rows, _CHUNK_CELLS // max(len(self.columns), 1)), 1)
        if self._rows is None:
            yield from self._parquet_chunks(size)
            return
        rows = self._full_rows(self._rows)
        while chunk := list(itertools.islice(rows, size)):
            numbers, records = zip(*chunk, strict=True)
            columns = map(self._column, zip(*records, strict=True))
            yield pd.DataFrame(dict(zip(self.columns, columns, strict=True))).set_axis(
                list(numbers)
            )

    def _column(self, cells: Sequence[Any]) -> pd.Series:
        if self.delimiter:
            return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells, pa.string())))
        return pd.Series(cells, dtype=object)

    def _full_rows(self, rows: Rows) -> Rows:
        width, blank = len(self.columns), 0
        for number, cells in rows:
            if not _any_filled(cells):
                blank += 1
                continue
            if len(cells) != width:
                # A sheet stores no cells after a row's last; in text, a short row is damage.
                if _any_filled(cells[width:]) or (self.delimiter and len(cells) < width):
                    raise ValueError(
                        f"{self.path}, row {number}: expected {width} cells, as in the header, but "
                        f"found {len(cells)}, beginning with {str(cells[0])[:40]!r}."
                    )
                cells = (cells + [""] * width)[:width]
            yield number, cells
        if blank:
            self.notes.append(f"Blank rows skipped: {blank:,}.")

    def _header_among(self, rows: Sequence[tuple[int, list[Any]]]) -> tuple[tuple[int, ...], int]:
        """How much the likeliest of `rows` looks like the header, and its number."""
        filled = [[name for cell in cells if (name := names.plain(cell))] for _, cells in rows]
        widest = max(map(len, filled), default=0)
        if not widest:
            return (-1,), 0
        merits = [
            (len(self._expected.intersection(row)), 2 * len(row) > widest, -index)
            for index, row in enumerate(filled)
        ]
        best = merits.index(max(merits))
        return (merits[best][0], len(filled[best])), rows[best][0]

    def _open_text(self) -> Rows:
        text = TextFile(self.path)
        headers = {d: self._header_among(text.first_rows(d, _HEADER_WITHIN)) for d in DELIMITERS}
        self.delimiter = max(headers, key=lambda delimiter: headers[delimiter][0])
        if not headers[self.delimiter][1]:
            raise ValueError(f"{self.path} is empty.")
        return text.rows(self.delimiter, headers[self.delimiter][1])

    def _open_sheet(self, sheet: str | None) -> Rows:
        sheets = workbooks.sheet_names(self.path)
        headers = {
            name: self._header_among(
                list(itertools.islice(workbooks.sheet_rows(self.path, name), _HEADER_WITHIN))
            )
            for name in ([names.find(sheet, sheets, "There is no sheet")] if sheet else sheets)
        }
        best = max(headers, key=lambda name: headers[name][0])
        (matches, *width), number = headers[best]
        if not number:
            raise ValueError(f"{self.path} is empty.")
        rivals = [
            name
            for name, (merit, _) in headers.items()
            if merit[0] == matches > 0 and 2 * merit[1] > width[0]
        ]
        if len(rivals) > 1:
            raise ValueError(
                f"{self.path} has such a table on {names.listing(rivals)}. Choose with --sheet."
            )
        if len(sheets) > 1:
            self.notes.append(f"Read the sheet {best!r}.")
        return workbooks.sheet_rows(self.path, best, number)

    def _parquet(self) -> parquet.ParquetFile:
        try:
            # Read page by page; by default a whole row group would be fetched at once.
            return parquet.ParquetFile(self.path, buffer_size=2**16, pre_buffer=False)
        except pa.ArrowException as error:
            raise ValueError(f"{self.path} is a damaged Parquet file: {error}") from None

    def _parquet_chunks(self, size: int) -> Iterator[pd.DataFrame]:
        first = 1
        with self._parquet() as file:
            for batch in file.iter_batches(size, columns=self._stored, use_threads=False):
                frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                yield frame.set_axis(self.columns, axis=1).set_axis(
                    range(first, first + len(frame))
                )
                first += len(frame)


def _any_filled(cells: Sequence[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in cells)
