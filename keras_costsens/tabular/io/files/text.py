"""Delimited text. Ordinary blocks of lines go through Arrow, and the rest through `csv`."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from typing import IO

import pandas as pd
import pyarrow as pa

from keras_costsens.tabular.io.files.decoding import Text
from keras_costsens.tabular.io.files.ordinary import parse_ordinary
from keras_costsens.tabular.io.files.records import Records
from keras_costsens.tabular.io.files.row_names import have_row_names
from keras_costsens.tabular.io.files.rows import (
    HEADER_WITHIN,
    LONGEST_CELL,
    ColumnBlock,
    FileRow,
    Gatherer,
    find_header,
    trimmed,
)

_DELIMITERS = (",", ";", "\t", "|")
_LONGEST_LINE = 2**24
_BLOCK_CHARACTERS = 2**21


class TextSource:
    """Finds the delimiter and the header."""

    has_margins = True

    def __init__(self, text: Text, expected: Sequence[str]) -> None:
        self._text = text
        self.notes: list[str] = []
        # The setting is the whole process's, so it is only raised. Our own limit is lower.
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
        with text.open() as stream:
            lines = self._first_lines(stream)
        headers = {mark: find_header(_leniently(lines, mark), expected) for mark in _DELIMITERS}
        # With no names to go by, decimal commas below could outnumber the header's semicolons.
        marks = [] if expected else [mark for mark in headers if lines and mark in lines[0]]
        self.delimiter = max(marks or headers, key=lambda mark: headers[mark].merit)
        self.header_row = headers[self.delimiter].number
        if not self.header_row:
            raise ValueError(f"{text.name} is empty, in its first {HEADER_WITHIN} lines at least.")
        with text.open() as stream:
            header = self._header(stream, Records(text.name, self.delimiter, self.header_row))
        below = [row for row in _leniently(lines, self.delimiter) if row.number > self.header_row]
        if have_row_names(header, below, lines, self.delimiter):
            header = ["", *header]
            self.notes.append("Each row begins with a row name, for which the header has no cell.")
        self.header, self.line_width = trimmed(header, below), len(header)

    def blocks(self, gatherer: Gatherer, size: int) -> Iterator[ColumnBlock]:
        records = Records(self._text.name, self.delimiter, self.header_row)
        with self._text.open() as stream:
            self._header(stream, records)
            while block := stream.read(_BLOCK_CHARACTERS) + self._line(stream):
                if not block.strip("\r\n " + self.delimiter):
                    count = block.count("\n") + block.count("\r") - block.count("\r\n")
                    count += not block.endswith(("\n", "\r"))
                    records.skip(count)
                    gatherer.blank_rows += count
                elif columns := parse_ordinary(block, self.delimiter, gatherer.width):
                    numbers = records.skip(len(columns[0]))
                    for start in range(0, len(numbers), size):
                        rows = slice(start, start + size)
                        yield ColumnBlock(numbers[rows], [column[rows] for column in columns])
                else:
                    yield from gatherer.blocks(self._forgivingly(block, stream, records), size)
        self.notes += [note for note in records.notes() if note not in self.notes]

    @staticmethod
    def series(cells: Sequence[str] | pa.Array) -> pd.Series:
        array = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.string())
        return pd.Series(pd.arrays.ArrowExtensionArray(array))

    def _first_lines(self, stream: IO[str]) -> list[str]:
        lines, size = [], 0
        for line in itertools.islice(self._lines(stream), HEADER_WITHIN):
            lines.append(line[:LONGEST_CELL])
            if (size := size + len(line)) > _LONGEST_LINE:
                break
        return lines

    def _header(self, stream: IO[str], records: Records) -> list[str]:
        lines = itertools.islice(self._lines(stream), self.header_row - 1, None)
        return next(records.rows(lines)).cells

    def _forgivingly(self, block: str, stream: IO[str], records: Records) -> Iterator[FileRow]:
        """The rows that begin in `block`. A quoted cell of the last may go on in `stream`."""
        lines = list(self._lines(io.StringIO(block, newline="")))
        end = records.next_number + len(lines)
        rows = records.rows(itertools.chain(lines, self._lines(stream)))
        while records.next_number < end:
            yield next(rows)

    def _lines(self, stream: IO[str]) -> Iterator[str]:
        while line := self._line(stream):
            if line != "\x1a":  # the end-of-file mark of DOS
                yield line

    def _line(self, stream: IO[str]) -> str:
        line = stream.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"{self._text.name} has a line of over 16 MB, which is the limit.")
        return line


def _leniently(lines: Sequence[str], delimiter: str) -> Iterator[FileRow]:
    """Rows to look for the header in. A title above it may hold a stray quote."""
    number = 0
    while number < len(lines):
        reader = csv.reader(lines[number:], delimiter=delimiter, skipinitialspace=True)
        cells = next(reader)
        runs_to_the_end = number + reader.line_num == len(lines) and reader.line_num > 1
        if reader.line_num > 20 or runs_to_the_end:
            reader = csv.reader([lines[number]], delimiter=delimiter)
            cells = next(reader)
        yield FileRow(number + 1, cells)
        number += reader.line_num
