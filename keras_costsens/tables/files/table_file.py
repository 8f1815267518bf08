"""Reading a table file in chunks of uninterpreted cells, indexed by their row in the file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from keras_costsens._utils.files import StrPath, user_path
from keras_costsens.tables.cells import names
from keras_costsens.tables.files.parquet import ParquetSource
from keras_costsens.tables.files.rows import ColumnBlock, Gatherer
from keras_costsens.tables.files.text import TextSource
from keras_costsens.tables.files.workbooks import SheetSource

_CHUNK_CELLS = 2**19


class Source(Protocol):
    """One format's reader."""

    delimiter: str  # empty unless the file is text
    header_row: int
    header: list[Any]
    notes: list[str]

    def blocks(self, gatherer: Gatherer, size: int) -> Iterator[ColumnBlock]:
        """The rows below the header, at most `size` at a time."""

    def series(self, cells: Any) -> pd.Series:
        """One column of a block."""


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
        self.path, self.expected = user_path(path), expected
        if not self.path.is_file():
            problem = "is not a regular file" if self.path.exists() else "does not exist"
            raise FileNotFoundError(f"{path} {problem}.")
        self._source = source = _open(self.path, expected, sheet)
        self.delimiter, self.notes = source.delimiter, list(source.notes)
        if source.header_row > 1:
            self.notes.append(
                f"The header is row {source.header_row}; what stands above it was skipped."
            )
        header = [" ".join(str(cell).split()) for cell in source.header]
        while header and not header[-1] and not isinstance(source, ParquetSource):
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
        gatherer = Gatherer(self.path, len(self.columns), pad=not self.delimiter)
        for block in self._source.blocks(gatherer, size):
            columns = [self._source.series(cells) for cells in block.columns]
            frame = pd.DataFrame(dict(zip(self.columns, columns, strict=True)), copy=False)
            yield frame.set_axis(block.numbers)
        if gatherer.blank_rows:
            self.notes.append(f"Blank rows skipped: {gatherer.blank_rows:,}.")


def _open(path: Path, expected: Sequence[str], sheet: str | None) -> Source:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"\xd0\xcf\x11\xe0":
        raise ValueError(f"{path} is an old or encrypted Excel file. Save it as xlsx or CSV.")
    if magic == b"PAR1":
        return ParquetSource(path)
    if magic == b"PK\x03\x04":
        return SheetSource(path, expected, sheet)
    return TextSource(path, expected)
