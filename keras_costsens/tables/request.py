"""What the user said about a table file."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from keras_costsens._utils.files import StrPath
from keras_costsens.tables.cells.reader import ColumnReader
from keras_costsens.tables.files.table_file import TableFile
from keras_costsens.tables.formulas.cost_table import Entry, binary_entries


@dataclasses.dataclass(frozen=True)
class Request:
    """A file, its costs, and how to read it where that is in doubt."""

    path: StrPath
    entries: Sequence[Entry] = ()
    binary: Mapping[str, str] = dataclasses.field(default_factory=dict)  # by fp, fn, tp, tn
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None

    def open(self, expected: Sequence[str]) -> TableFile:
        return TableFile(self.path, expected, self.sheet)

    def reader(self, file: TableFile, chunked: bool) -> ColumnReader:
        def afresh() -> Iterator[pd.DataFrame]:
            return self.open(file.expected).chunks()

        whole_table = afresh if chunked else None
        return ColumnReader(self.decimal, self.date_order, file.delimiter, whole_table)

    def all_entries(self, decisions: Sequence[str], classes: Sequence[str]) -> list[Entry]:
        return [*self.entries, *binary_entries(self.binary, decisions, classes)]
