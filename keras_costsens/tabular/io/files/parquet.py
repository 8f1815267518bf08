"""Parquet files."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from keras_costsens.tabular.io.files.arrow_cells import as_series
from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.file_rows import FormatReader, Gatherer


class ParquetReader(FormatReader):
    def __init__(self, content: Content) -> None:
        self._content = content
        with self._open() as file:
            # pandas stores an unnamed index under such a name; it is no column of the user's.
            fields = [f for f in file.schema_arrow if not f.name.startswith("__index_level_")]
            # A constant column takes no room at all, so a cell counts for a bit.
            content.check_expansion(file.metadata.num_rows * len(fields) / 8)
        self.header = [field.name for field in fields]
        self.types = [field.type for field in fields]

    def frames(self, gatherer: Gatherer, size: int) -> Iterator[pd.DataFrame]:
        first = 1
        for columns in self.batches(size):
            frame = pd.DataFrame(dict(enumerate(map(as_series, columns))), copy=False)
            yield frame.set_axis(range(first, first + len(frame)))
            first += len(frame)

    def batches(self, size: int) -> Iterator[list[pa.Array]]:
        """The columns of so many rows at a time."""
        with self._open() as file:
            for batch in file.iter_batches(size, use_threads=False):
                named = zip(batch.schema.names, batch.columns, strict=True)
                yield [cells for name, cells in named if name in self.header]

    @contextlib.contextmanager
    def _open(self) -> Iterator[Any]:
        from pyarrow import parquet  # slow to import, for those who read text

        try:
            # Read page by page; by default a whole row group would be fetched at once.
            with parquet.ParquetFile(
                self._content.open(),
                buffer_size=2**16,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # in nanoseconds, 9999 would wrap round to 1816
            ) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self._content.name} is a damaged Parquet file: {error}") from None
