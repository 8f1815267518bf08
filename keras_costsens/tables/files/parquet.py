"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from keras_costsens.tables.files.rows import ColumnBlock, Gatherer


class ParquetSource:
    delimiter, header_row = "", 1

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        with self._open() as file:
            # pandas stores an unnamed index under such a name; it is no column of the user's.
            stored = file.schema_arrow.names
            self.header = [name for name in stored if not name.startswith("__index_level_")]

    def blocks(self, gatherer: Gatherer, size: int) -> Iterator[ColumnBlock]:
        first = 1
        with self._open() as file:
            for batch in file.iter_batches(size, columns=self.header, use_threads=False):
                yield ColumnBlock(range(first, first + len(batch)), batch.columns)
                first += len(batch)

    @staticmethod
    def series(cells: pa.Array) -> pd.Series:
        return cells.to_pandas(integer_object_nulls=True)

    def _open(self) -> "pa.parquet.ParquetFile":
        from pyarrow import parquet  # slow to import, for those who read text

        try:
            # Read page by page; by default a whole row group would be fetched at once.
            return parquet.ParquetFile(self.path, buffer_size=2**16, pre_buffer=False)
        except pa.ArrowException as error:
            raise ValueError(f"{self.path} is a damaged Parquet file: {error}") from None
