"""A folder of Parquet parts, as Spark and Hive write it."""

import contextlib
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.files.content import Content
from keras_costsens.tabular.io.files.parquet import ParquetReader

# Beside any of these, the parts may hold deleted rows, or lack rows that are still to come.
_NOT_PLAIN = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
    "_temporary": "the output of an unfinished job",
}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    path: Path
    partition: dict[str, str | None]  # from the folders called key=value above it


class ParquetFolder(ParquetReader):
    """The parts in the order of their names. Partitions give columns of text, as in a CSV file."""

    def __init__(self, folder: Path) -> None:
        self._parts = list(_find_parts(folder, {}))
        if not self._parts:
            raise ValueError(f"{folder} is a folder without Parquet files.")
        schemas = [_schema(part) for part in self._parts]
        for part, schema in zip(self._parts, schemas, strict=True):
            if odd := set(schema.names) ^ set(schemas[0].names):
                raise ValueError(
                    f"Only one of {self._parts[0].path} and {part.path} has the column "
                    f"{names.listing(sorted(odd))}. Give one file, or a folder of one table."
                )
        try:
            whole = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"The parts of {folder} do not fit together: {error}") from None
        self.header = whole.names
        self.types = whole.types

    def batches(self, size: int) -> Iterator[list[pa.Array]]:
        for part in self._parts:
            with _open(part) as source:
                for columns in source.batches(size):
                    rows = len(columns[0])
                    cells = {key: pa.repeat(value, rows) for key, value in part.partition.items()}
                    cells.update(zip(source.header, columns, strict=True))
                    typed = zip(self.header, self.types, strict=True)
                    yield [cells[name].cast(kind) for name, kind in typed]


def _find_parts(folder: Path, partition: dict[str, str | None]) -> Iterator[Part]:
    for path in sorted(folder.iterdir()):
        key, equals, value = map(urllib.parse.unquote, path.name.partition("="))
        if path.name in _NOT_PLAIN:
            raise ValueError(f"{folder} is {_NOT_PLAIN[path.name]}. Write it as plain Parquet.")
        if equals and path.is_dir():
            yield from _find_parts(path, partition | {key: None if value == _NO_VALUE else value})
        elif not path.name.startswith(("_", ".")):  # such as _SUCCESS, and checksums
            yield Part(path, partition)


def _schema(part: Part) -> pa.Schema:
    with _open(part) as source:
        fields = list(zip(source.header, source.types, strict=True))
        keys = [(key, pa.string()) for key in part.partition if key not in source.header]
    return pa.schema(fields + keys)


@contextlib.contextmanager
def _open(part: Part) -> Iterator[ParquetReader]:
    if part.path.is_file():
        with contextlib.closing(Content(part.path)) as content:
            if content.is_parquet:
                yield ParquetReader(content)
                return
    raise ValueError(
        f"{part.path} is not a Parquet file. Give one file, or a folder of Parquet parts."
    )
