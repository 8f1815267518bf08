"""JSON and JSON Lines."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.files.decoding import Text
from keras_costsens.tabular.io.files.file_rows import (
    FileRow,
    FormatReader,
    Gatherer,
    refuse_long_cells,
)


def is_json(text: Text) -> bool:
    """A header such as `[id],[name]` is not."""
    with text.open() as stream:
        return bool(re.match(r'\s*(\{\s*["}]|\[\s*[]{[])', stream.read(1000)))


class JsonReader(FormatReader):
    """Each object is a row. Its keys are columns, and those of an inner object `outer.inner`.

    pandas gives the layouts their shape. Its `read_json` would round long ids beside gaps.
    """

    def __init__(self, text: Text) -> None:
        self._text = text
        keys: dict[str, Any] = {}
        for _, record in self._records():  # a key may first come in any row
            keys.update(record)
            names.check_width(len(keys))
        if not keys:
            raise ValueError(f"{text.name} is empty.")
        self.header = list(keys)

    def frames(self, gatherer: Gatherer, size: int) -> Iterator[pd.DataFrame]:
        rows = (
            FileRow(number, [record.get(key, "") for key in self.header])
            for number, record in self._records()
        )
        return gatherer.frames(rows, size)

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """JSON Lines are read a line at a time, and any other JSON at once."""
        with self._text.open() as stream:
            start = "".join(itertools.islice(filter(str.strip, stream), 2))
        with self._text.open() as stream:
            if re.match(r"\s*\{.*\}\s*\n\s*\{", start):
                lines = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
                rows = ((number, self._parse(line, number)) for number, line in lines)
            else:
                text = stream.read()
                objects = text.count("{") + text.count("[")  # each takes about 100 bytes
                self._text.content.check_expansion(len(text) + 8 * text.count(",") + 100 * objects)
                rows = (pair for pair in enumerate(_rows_of(self._parse(text, 1)), 1))
            for number, row in rows:
                if not isinstance(row, dict):
                    raise ValueError(f"{self._text.name}, row {number}: expected an object.")
                record = _flat(row)
                refuse_long_cells(self._text.name, FileRow(number, list(record.values())))
                yield number, record

    def _parse(self, text: str, first_line: int) -> Any:
        try:
            return json.loads(text, object_pairs_hook=self._object)
        except json.JSONDecodeError as error:
            line = first_line + text[: error.pos].rstrip().count("\n")
            raise ValueError(f"{self._text.name}, line {line}: bad JSON ({error.msg}).") from None
        except RecursionError:
            raise ValueError(f"{self._text.name} is nested too deep to be a table.") from None

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = dict(pairs)
        if len(record) < len(pairs):
            keys = [key for key, _ in pairs]
            twice = next(key for key in keys if keys.count(key) > 1)
            raise ValueError(f"{self._text.name} has an object with the key {twice!r} twice.")
        return record


def _rows_of(document: Any) -> list[Any]:
    """From a list of rows, an object around one, an object of columns, or a single row."""
    if isinstance(document, list):
        if not document or not all(isinstance(row, list) for row in document):
            return document
        document = {"columns": document[0], "data": document[1:]}
    values = list(document.values())
    tables = [rows for rows in values if rows and isinstance(rows, list) and type(rows[0]) is dict]
    if "columns" in document and "data" in document:
        frame = pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
    elif len(tables) == 1:
        return tables[0]
    elif values and all(isinstance(value, list | dict) for value in values):
        by_rows = all(key.isdigit() for key in document)
        frame = pd.DataFrame.from_dict(document, "index" if by_rows else "columns", object)
    else:
        return [document]
    return frame.rename(columns=str).to_dict("records")


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(_flat(value, f"{prefix}{key}."))
        elif isinstance(value, list):
            flat[prefix + key] = json.dumps(value, ensure_ascii=False)
        else:
            flat[prefix + key] = "" if value is None else value
    return flat
