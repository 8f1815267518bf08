"""What the user said about a table file."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

from keras_costsens._utils.files import StrPath
from keras_costsens.tabular.io.cells.reader import ColumnReader
from keras_costsens.tabular.io.files.table_file import TableFile
from keras_costsens.tabular.problem.assumptions import Variation
from keras_costsens.tabular.problem.costs import Entry, binary_entries
from keras_costsens.tabular.problem.limits import StatedLimit
from keras_costsens.tabular.problem.matrix_file import MatrixFile, read_matrix


@dataclasses.dataclass(frozen=True)
class Request:
    """A file, its costs, and how to read it where that is in doubt."""

    path: StrPath
    entries: Sequence[Entry] = ()
    binary: Mapping[str, str] = dataclasses.field(default_factory=dict)  # by fp, fn, tp, tn
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    matrix_path: StrPath | None = None
    limits: Sequence[StatedLimit] = ()
    numbers: Mapping[str, float] = dataclasses.field(default_factory=dict)
    variations: Sequence[Variation] = ()
    by_price: bool = False  # whether a model's stored limits are left to their prices

    @property
    def inputs(self) -> list[StrPath]:
        return [path for path in (self.path, self.matrix_path) if path is not None]

    @functools.cached_property
    def matrix(self) -> MatrixFile | None:
        if self.matrix_path is None:
            return None
        with TableFile(self.matrix_path, (), encoding=self.encoding) as file:
            return read_matrix(file, self.decimal)

    @property
    def notes(self) -> Sequence[str]:
        """On reading the file of costs."""
        return self.matrix.notes if self.matrix else ()

    def open(self, expected: Sequence[str]) -> TableFile:
        return TableFile(self.path, expected, self.sheet, self.encoding)

    def reader(self, file: TableFile, chunked: bool) -> ColumnReader:
        whole_table = file.chunks if chunked else None
        return ColumnReader(self.decimal, self.date_order, file.delimiter, whole_table)

    def all_entries(self, decisions: Sequence[str], classes: Sequence[str]) -> list[Entry]:
        if self.matrix is not None:
            self.matrix.check(classes)
            return list(self.matrix.entries)
        return [*self.entries, *binary_entries(self.binary, decisions, classes)]
