"""A file or a data frame as chunks of cells that are not yet interpreted."""

import contextlib
import dataclasses
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePath
from typing import Any, Self

import numpy as np
import pandas as pd

from keras_costsens._utils.atomic_files import STANDARD_STREAM, StrPath, user_path
from keras_costsens.core import checks
from keras_costsens.core.option_names import DATE_ORDERS
from keras_costsens.tabular.io.cells import names, numbers, spelling
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.data_frames import as_frame, refuse_totals
from keras_costsens.tabular.io.file_origin import FileOrigin, origin_of
from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.decoding import Text
from keras_costsens.tabular.io.files.delimited_text import TextReader
from keras_costsens.tabular.io.files.file_rows import FormatReader, Gatherer
from keras_costsens.tabular.io.files.json_rows import JsonReader, is_json
from keras_costsens.tabular.io.files.margins import Margins
from keras_costsens.tabular.io.files.parquet import ParquetReader
from keras_costsens.tabular.io.files.parquet_folder import ParquetFolder
from keras_costsens.tabular.io.files.sheet_rows import ErrorCell
from keras_costsens.tabular.io.files.workbooks import SheetReader
from keras_costsens.tabular.io.typed_table import Column

_CHUNK_CELLS = 2**19


@dataclasses.dataclass(frozen=True)
class TableFile:
    """A path, with the arguments of `kc.read_table` that say how to read it."""

    path: StrPath
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise ValueError(f"`path` must be a file's. Received: {type(self.path).__name__}.")
        checks.check_choice(self.decimal or ".", "decimal", numbers.MARKS)
        checks.check_choice(self.date_order or "dmy", "date_order", DATE_ORDERS)
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                "`encoding` must be such as utf-8, cp1251 or shift_jis. "
                f"Received: {self.encoding!r}."
            ) from None


class RawTable:
    """A table in any format that we read, told apart by content. Use it in a `with` block.

    Args:
        source: A data frame, a `TableFile`, or the path of one.
        expected: Column names that it should have. They single out the header from any title
            above it, and settle the delimiter or the sheet.

    Attributes:
        name: What messages call it.
        header: As the table spells it, with any empty and repeated names.
        columns: A name of its own for each: "column 3" for an empty one, "note (2)" for a repeat.
        types: By column, where the format has types of its own.
        left_out: Notes on the totals and footnotes that the last reading dropped.
    """

    def __init__(self, source: Any, expected: Sequence[str]) -> None:
        source = TableFile(source) if isinstance(source, str | os.PathLike) else source
        with contextlib.ExitStack() as opened:
            if isinstance(source, TableFile):
                self.name, self._format = _open(source, expected, opened)
                self.origin = FileOrigin(
                    PurePath(self.name).name,
                    decimal=source.decimal,
                    date_order=source.date_order,
                    delimiter=self._format.delimiter,
                )
            else:
                self._format = _FrameReader(as_frame(source, "table"))
                self.origin = origin_of(self._format.frame)
                self.name = self.origin.name or "The table"
            names.check_width(len(self._format.header))
            self._opened = opened.pop_all()
        self.header = [" ".join(spelling.cell_text(cell).split()) for cell in self._format.header]
        self.columns = _distinct(self.header)
        self.types = dict(zip(self.columns, self._format.types, strict=False))
        self._needed = len(self.columns)
        self._used: list[str] = []
        self._remedy = ""
        self.left_out: list[str] = []
        self._remarks: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def is_frame(self) -> bool:
        return isinstance(self._format, _FrameReader)

    @property
    def notes(self) -> list[str]:
        """What was assumed or passed over, for the user to see."""
        notes = [*self.origin.notes, *self._format.notes]
        if (row := self._format.header_row) > 1:
            notes.append(f"The header is row {row}; what stands above it was skipped.")
        return [*notes, *self.left_out, *self._remarks]

    def reader(self, chunked: bool = False, **options: Any) -> ColumnReader:
        """A new one for this table's cells."""
        return ColumnReader.of(self.origin, whole_table=self.chunks if chunked else None, **options)

    def find(self, columns: Sequence[Column]) -> dict[str, Column]:
        """`columns`, by their names in this table."""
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
        """The rows, from the first. With `trim`, a file's totals and notes are left out."""
        size = max(min(most_rows, _CHUNK_CELLS // max(len(self.columns), 1)), 1)
        gatherer = self._gatherer()
        frames = self._frames(gatherer, size)
        margins = Margins(
            self.header,
            self._format.has_margins,
            whole_table=lambda: self._frames(self._gatherer(), size),
            misfits=gatherer.faults,
        )
        if trim and not self.is_frame:
            frames = margins.trim(frames)
        rows = last = 0
        for frame in frames:
            faulty = frame.index.intersection(list(gatherer.faults))
            if len(faulty):
                raise ValueError(f"{self.name}, row {faulty[0]}: {gatherer.faults[faulty[0]]}.")
            self._refuse_unreadable(frame)
            if len(frame):
                rows += len(frame)
                last = frame.index[-1]
                yield frame
        self.left_out = margins.notes()
        self._remarks = [*margins.remarks(), *gatherer.notes(rows, last)]

    def columns_aside(self, frame: pd.DataFrame) -> list[str]:
        """Those without a name, and the nearly empty ones beyond an empty column."""
        aside = []
        in_table = past_gap = False
        for heading, name in zip(self.header, self.columns, strict=True):
            if heading and not past_gap:
                in_table = True
                continue
            filled = np.mean(spelling.categories(frame[name], {""}).codes >= 0)
            if not heading or filled < 0.1:
                aside.append(name)
            past_gap |= in_table and not filled
        return aside

    def _gatherer(self) -> Gatherer:
        return Gatherer(len(self.columns), self._needed, self._format.line_width)

    def _frames(self, gatherer: Gatherer, size: int) -> Iterator[pd.DataFrame]:
        return (each.set_axis(self.columns, axis=1) for each in self._format.frames(gatherer, size))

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


def note_on_aside(columns: Sequence[str]) -> str:
    return f"Left out, as they have no name or stand beside the table: {names.listing(columns)}."


class _FrameReader(FormatReader):
    def __init__(self, frame: pd.DataFrame) -> None:
        refuse_totals(frame)
        self.frame = frame
        self.header = list(frame.columns)

    def frames(self, gatherer: Gatherer, size: int) -> Iterator[pd.DataFrame]:
        yield self.frame


def _open(
    file: TableFile, expected: Sequence[str], opened: contextlib.ExitStack
) -> tuple[str, FormatReader]:
    """What messages call the file, and its reader."""
    if file.path != STANDARD_STREAM and user_path(file.path).is_dir():
        return str(file.path), ParquetFolder(user_path(file.path))
    content = opened.enter_context(contextlib.closing(Content(file.path)))
    if content.workbook:
        return content.name, SheetReader(content, expected, file.sheet)
    if content.is_parquet:
        return content.name, ParquetReader(content)
    text = Text(content, file.encoding)
    return content.name, JsonReader(text) if is_json(text) else TextReader(text, expected)


def _distinct(header: Sequence[str]) -> list[str]:
    columns: dict[str, None] = {}
    given = set(header)
    for place, name in enumerate(header, 1):
        column = stem = name or f"column {place}"
        copy = 1
        while column in columns or (column != name and column in given):
            copy += 1
            column = f"{stem} ({copy})"
        columns[column] = None
    return list(columns)
