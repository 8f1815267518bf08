"""Delimited text. Ordinary blocks of lines go through Arrow, and the rest through `csv`."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from keras_costsens.tables.files.decoding import detect_encoding, open_text
from keras_costsens.tables.files.ordinary import parse_ordinary
from keras_costsens.tables.files.rows import (
    HEADER_WITHIN,
    ColumnBlock,
    FileRow,
    Gatherer,
    find_header,
)

_DELIMITERS = (",", ";", "\t", "|")
_LONGEST_LINE = 2**24
_BLOCK_CHARACTERS = 2**21


class TextSource:
    """Finds the encoding, the delimiter and the header, and counts lines as it reads."""

    def __init__(self, path: Path, expected: Sequence[str]) -> None:
        self.path, self._encoding = path, detect_encoding(path)
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
        with open_text(path, self._encoding) as text:
            lines = list(itertools.islice(self._lines(text), HEADER_WITHIN))
        headers = {mark: find_header(_leniently(lines, mark), expected) for mark in _DELIMITERS}
        self.delimiter = max(headers, key=lambda mark: headers[mark].merit)
        self.header_row = headers[self.delimiter].number
        if not self.header_row:
            raise ValueError(f"{path} is empty.")
        with open_text(path, self._encoding) as text:
            self.header = next(self._from_header(text)).cells
        self.notes: list[str] = []

    def blocks(self, gatherer: Gatherer, size: int) -> Iterator[ColumnBlock]:
        with open_text(self.path, self._encoding) as text:
            next(self._from_header(text))
            while block := self._next_block(text):
                first = self._next_number
                columns = parse_ordinary(block, self.delimiter, gatherer.width)
                if columns is None:
                    yield from gatherer.blocks(self._forgivingly(block, text), size)
                    continue
                self._next_number += len(columns[0])
                numbers = range(first, self._next_number)
                for start in range(0, len(numbers), size):
                    rows = slice(start, start + size)
                    yield ColumnBlock(numbers[rows], [column[rows] for column in columns])

    @staticmethod
    def series(cells: Sequence[str] | pa.Array) -> pd.Series:
        array = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.string())
        return pd.Series(pd.arrays.ArrowExtensionArray(array))

    def _from_header(self, text: IO[str]) -> Iterator[FileRow]:
        self._next_number = self.header_row
        return self._rows(itertools.islice(self._lines(text), self.header_row - 1, None))

    def _next_block(self, text: IO[str]) -> str:
        """Whole lines."""
        return text.read(_BLOCK_CHARACTERS) + self._line(text)

    def _forgivingly(self, block: str, text: IO[str]) -> Iterator[FileRow]:
        """The rows that begin in `block`. A quoted cell of the last may go on in `text`."""
        lines = list(self._lines(io.StringIO(block, newline="")))
        end = self._next_number + len(lines)
        rows = self._rows(itertools.chain(lines, self._lines(text)))
        while self._next_number < end:
            yield next(rows)

    def _rows(self, raw: Iterable[str]) -> Iterator[FileRow]:
        # Strict, because an unclosed quote would swallow rows; but spaces after a quote may pass.
        padding = re.compile(rf'(?<![^,;|\s]")" +(?={re.escape(self.delimiter)}|\s*$)')
        lines = (padding.sub('"', line) if '" ' in line else line for line in raw)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        first = self._next_number
        try:
            for cells in reader:
                number = self._next_number
                further_lines = first + reader.line_num - number - 1
                if further_lines:
                    delimiters = max(cell.count(self.delimiter) for cell in cells)
                    if delimiters >= further_lines * (len(cells) - 1) > 1:
                        raise csv.Error("whole rows stand inside one cell")
                self._next_number += further_lines + 1
                yield FileRow(number, cells)
        except csv.Error as error:
            raise ValueError(
                f"{self.path}, row {self._next_number}: a quotation mark is unclosed or misplaced "
                f"({error})."
            ) from None

    def _lines(self, text: IO[str]) -> Iterator[str]:
        while line := self._line(text):
            if line != "\x1a":  # the end-of-file mark of DOS
                yield line

    def _line(self, text: IO[str]) -> str:
        line = text.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"{self.path} has a line of over 16 MB, so it is no table.")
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
