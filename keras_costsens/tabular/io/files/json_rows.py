"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.files.decoding import Text
from keras_costsens.tabular.io.files.rows import (
    LONGEST_CELL,
    ColumnBlock,
    FileRow,
    Gatherer,
    refuse_long_cell,
)

Record = dict[str, Any]


def is_json(text: Text) -> bool:
    """A header such as `[id],[name]` is not."""
    with text.open() as stream:
        return bool(re.match(r'\s*(\{\s*["}]|\[\s*[]{[])', stream.read(1000)))


class JsonSource:
    """Each object is a row. Its keys are columns, and those of an inner object `outer.inner`."""

    delimiter, header_row, line_width, has_margins = "", 1, None, False

    def __init__(self, text: Text) -> None:
        self._text = text
        self.notes: list[str] = []
        keys: Record = {}
        for _, record in self._records():  # a key may first come in any row
            keys.update(record)
            names.check_width(len(keys))
        if not keys:
            raise ValueError(f"{text.name} is empty.")
        self.header = list(keys)

    def blocks(self, gatherer: Gatherer, size: int) -> Iterator[ColumnBlock]:
        rows = (
            FileRow(number, [record.get(key, "") for key in self.header])
            for number, record in self._records()
        )
        return gatherer.blocks(rows, size)

    @staticmethod
    def series(cells: Any) -> pd.Series:
        return pd.Series(cells, dtype=object)

    def _records(self) -> Iterator[tuple[int, Record]]:
        for number, value in self._values():
            if not isinstance(value, dict):
                raise ValueError(f"{self._text.name}, row {number}: expected an object of columns.")
            record = _flat(value)
            if any(isinstance(cell, str) and len(cell) > LONGEST_CELL for cell in record.values()):
                raise refuse_long_cell(self._text.name, number)
            yield number, record

    def _values(self) -> Iterator[tuple[int, Any]]:
        """JSON Lines are read a line at a time; any other JSON at once."""
        with self._text.open() as stream:
            lines = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
            first, second = (next(lines, (0, ""))[1].strip() for _ in range(2))
        with self._text.open() as stream:
            if first.startswith("{") and first.endswith("}") and second.startswith("{"):
                for number, line in enumerate(stream, 1):
                    if line.strip():
                        yield number, self._parse(line, number)
            else:
                text = stream.read()
                objects = text.count("{") + text.count("[")  # each takes about 100 bytes
                self._text.content.check_expansion(len(text) + 8 * text.count(",") + 100 * objects)
                yield from enumerate(self._rows_of(self._parse(text, 1)), 1)

    def _parse(self, text: str, first_line: int) -> Any:
        try:
            return json.loads(text, object_pairs_hook=self._object)
        except json.JSONDecodeError as error:
            line = first_line + text[: error.pos].rstrip().count("\n")
            raise ValueError(f"{self._text.name}, line {line}: bad JSON ({error.msg}).") from None
        except RecursionError:
            raise ValueError(f"{self._text.name} is nested too deep to be a table.") from None

    def _object(self, pairs: list[tuple[str, Any]]) -> Record:
        record = dict(pairs)
        if len(record) < len(pairs):
            keys = [key for key, _ in pairs]
            twice = next(key for key in keys if keys.count(key) > 1)
            raise ValueError(f"{self._text.name} has an object with the key {twice!r} twice.")
        return record

    def _rows_of(self, document: Any) -> list[Any]:
        """From a list of rows, an object around one, an object of columns, or a single row."""
        if isinstance(document, list):
            is_grid = document and all(isinstance(row, list) for row in document)
            return self._named(document[0], document[1:]) if is_grid else document
        if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
            return self._named(document["columns"], document["data"])
        values = list(document.values())
        lists = [value for value in values if isinstance(value, list)]
        tables = [rows for rows in lists if rows and all(isinstance(row, dict) for row in rows)]
        if len(tables) == 1:
            return tables[0]
        if values and len(lists) == len(values):
            if len(set(map(len, lists))) > 1:
                raise ValueError(f"{self._text.name} has columns of different lengths.")
            return self._named(list(document), list(map(list, zip(*lists, strict=True))))
        if values and all(isinstance(value, dict) for value in values):
            if all(key.isdigit() for key in document):  # pandas' orient="index"
                return values
            index = dict.fromkeys(key for column in values for key in column)
            return [{name: column.get(key) for name, column in document.items()} for key in index]
        return [document]

    def _named(self, header: list[Any], rows: list[Any]) -> list[Record]:
        for number, row in enumerate(rows, 1):
            if not isinstance(row, list) or len(row) != len(header):
                raise ValueError(f"{self._text.name}, row {number}: expected {len(header)} cells.")
        return [self._object(list(zip(map(str, header), row, strict=True))) for row in rows]


def _flat(record: Record, prefix: str = "") -> Record:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(_flat(value, f"{prefix}{key}."))
        elif isinstance(value, list):
            flat[prefix + key] = json.dumps(value, ensure_ascii=False)
        else:
            flat[prefix + key] = "" if value is None else value
    return flat
