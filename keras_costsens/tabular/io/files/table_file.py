"""Reading a table file in chunks of uninterpreted cells, indexed by their row in the file."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Protocol, Self

import pandas as pd

from keras_costsens._utils.files import STANDARD_STREAM, StrPath, user_path
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.decoding import Text
from keras_costsens.tabular.io.files.json_rows import JsonSource, is_json
from keras_costsens.tabular.io.files.margins import Margins, row_listing
from keras_costsens.tabular.io.files.parquet import ParquetSource
from keras_costsens.tabular.io.files.parquet_folder import ParquetFolder
from keras_costsens.tabular.io.files.rows import ColumnBlock, Gatherer
from keras_costsens.tabular.io.files.sheet_rows import ErrorCell
from keras_costsens.tabular.io.files.text import TextSource
from keras_costsens.tabular.io.files.workbooks import SheetSource
from keras_costsens.tabular.io.typed import Column

_CHUNK_CELLS = 2**19


class Source(Protocol):
    """One format's reader."""

    delimiter: str  # empty unless the file is delimited text
    has_margins: bool  # whether people write notes around a table in this format
    header_row: int
    header: list[Any]
    notes: list[str]

    @property
    def line_width(self) -> int | None:
        """As `Gatherer` takes it."""

    def blocks(self, gatherer: Gatherer, size: int) -> Iterator[ColumnBlock]:
        """The rows below the header, at most `size` at a time."""

    def series(self, cells: Any) -> pd.Series:
        """One column of a block."""


class TableFile:
    """A table in any format that we read, told apart by content. Close it, or use `with`.

    Args:
        path: The file, a folder of Parquet parts, or "-" for standard input.
        expected: Column names that it should have. They single out the header from any title
            above it, and settle the delimiter or the sheet.
        sheet: The sheet of a workbook, where several have those columns.
        encoding: Of a text file.

    Attributes:
        name: What messages call it.
        header: As the file spells it, with any empty and repeated names.
        columns: A name of its own for each: "column 3" for an empty one, "note (2)" for a repeat.
        delimiter: Empty unless the file is delimited text.
        types: By column, where the format has types of its own.
    """

    def __init__(
        self,
        path: StrPath,
        expected: Sequence[str],
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> None:
        source: Source
        with contextlib.ExitStack() as opened:
            if path != STANDARD_STREAM and user_path(path).is_dir():
                self.name = str(path)
                source = ParquetFolder(user_path(path))
            else:
                content = opened.enter_context(contextlib.closing(Content(path)))
                self.name = content.name
                source = _open(content, expected, sheet, encoding)
            names.check_width(len(source.header))
            self._opened = opened.pop_all()
        self._source = source
        self.delimiter = source.delimiter
        self.header = [" ".join(spelling.cell_text(cell).split()) for cell in source.header]
        self.columns = _distinct(self.header)
        self.types = dict(zip(self.columns, getattr(source, "types", ()), strict=False))
        self._needed = len(self.columns)
        self._used: list[str] = []
        self._remedy = ""
        self._left_out: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def notes(self) -> list[str]:
        """What was assumed or passed over, for the user to see."""
        notes = list(self._source.notes)
        if (row := self._source.header_row) > 1:
            notes.append(f"The header is row {row}; what stands above it was skipped.")
        return notes + self._left_out

    def find(self, columns: Sequence[Column]) -> dict[str, Column]:
        """`columns`, by their names in this file."""
        found = [(names.lookup(column.name, self.columns), column) for column in columns]
        used = {name: column for name, column in found if name is not None}
        if missing := [column.name for name, column in found if name is None]:
            hint = names.suggestion(missing[0], [name for name in self.columns if name not in used])
            raise ValueError(f"{self.name} lacks the column {names.listing(missing)}. {hint}")
        return used

    def require(self, used: Collection[str], remedy: str = "") -> None:
        """Columns that are not `used` may be repeated, hold errors, or miss a line's end."""
        counts = Counter(self.header)
        for name, column in zip(self.header, self.columns, strict=True):
            if name and counts[name] > 1 and column in used:
                raise ValueError(f"The table has two columns called {name!r}. Rename one{remedy}.")
        places = [place for place, column in enumerate(self.columns, 1) if column in used]
        self._needed = max(places, default=1)
        self._used = [column for column in self.columns if column in used]
        self._remedy = remedy

    def read(self, trim: bool = True) -> pd.DataFrame:
        """The whole table."""
        chunks = list(self.chunks(trim=trim))
        if not chunks:
            raise ValueError(f"{self.name} has a header but no rows.")
        return pd.concat(chunks)

    def chunks(self, most_rows: int = 50_000, trim: bool = True) -> Iterator[pd.DataFrame]:
        """The rows, from the first. With `trim`, totals and notes are left out."""
        source, width = self._source, len(self.columns)
        size = max(min(most_rows, _CHUNK_CELLS // max(width, 1)), 1)
        gatherer = Gatherer(width, self._needed, source.line_width)
        margins = Margins(self.header, source.has_margins)
        frames = map(self._frame, source.blocks(gatherer, size))
        rows, last = 0, 0
        for frame in margins.trim(frames, size) if trim else frames:
            faulty = frame.index.intersection(list(gatherer.faults))
            if len(faulty):
                raise ValueError(f"{self.name}, row {faulty[0]}: {gatherer.faults[faulty[0]]}.")
            self._refuse_unreadable(frame)
            if len(frame):
                rows, last = rows + len(frame), frame.index[-1]
                yield frame
        self._left_out = margins.notes()
        uneven = [number for number in gatherer.uneven if number <= last]
        if 0 < len(uneven) < rows:
            self._left_out.append(
                f"More or fewer cells than the header has: {row_listing(uneven)}. They are taken "
                "to differ at the line's end; a stray or lost delimiter would shift them."
            )
        if gatherer.beside:
            self._left_out.append(
                f"Left out as notes beside the table: {row_listing(gatherer.beside)}."
            )
        if gatherer.blank_rows:
            self._left_out.append(f"Blank rows skipped: {gatherer.blank_rows:,}.")

    def _refuse_unreadable(self, frame: pd.DataFrame) -> None:
        """Errors and raw bytes have a spelling, and so would pass for categories."""
        for name in self._used:
            cells = frame[name]
            if cells.dtype not in (object, "category"):
                continue
            kinds = list(map(type, cells.to_numpy()))
            if ErrorCell in kinds:
                problem = f"the error {spelling.where(cells, kinds.index(ErrorCell))}"
            elif bytes in kinds:
                problem = "bytes that are not UTF-8 text"
            else:
                continue
            raise ValueError(
                f"{self.name}: column {name!r} has {problem}. Correct the column{self._remedy}."
            )

    def _frame(self, block: ColumnBlock) -> pd.DataFrame:
        columns = [self._source.series(cells) for cells in block.columns]
        frame = pd.DataFrame(dict(zip(self.columns, columns, strict=True)), copy=False)
        return frame.set_axis(block.numbers)


def _open(
    content: Content, expected: Sequence[str], sheet: str | None, encoding: str | None
) -> Source:
    if content.workbook:
        return SheetSource(content, expected, sheet)
    if content.is_parquet:
        return ParquetSource(content)
    text = Text(content, encoding)
    return JsonSource(text) if is_json(text) else TextSource(text, expected)


def _distinct(header: Sequence[str]) -> list[str]:
    columns: dict[str, None] = {}
    given = set(header)
    for place, name in enumerate(header, 1):
        stem, copy = name or f"column {place}", 1
        column = stem
        while column in columns or (column != name and column in given):
            copy += 1
            column = f"{stem} ({copy})"
        columns[column] = None
    return list(columns)
