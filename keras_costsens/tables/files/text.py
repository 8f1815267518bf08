"""Delimited text, in whichever encoding it was saved, and compressed or not."""

import codecs
import contextlib
import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DELIMITERS = (",", ";", "\t", "|")
Rows = Iterator[tuple[int, list[Any]]]  # each with its number, as an editor would show it

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LONGEST_LINE = 2**24


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.encoding = self._detect_encoding()
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))

    def first_rows(self, delimiter: str, count: int) -> list[tuple[int, list[str]]]:
        """Rows to look for the header in. A title above it may hold a stray quote."""
        lines = list(itertools.islice(self._lines(), count))
        rows, number = [], 0
        while number < len(lines):
            reader = csv.reader(lines[number:], delimiter=delimiter, skipinitialspace=True)
            cells = next(reader)
            if reader.line_num > 20 or number + reader.line_num == len(lines) > number + 1:
                reader = csv.reader(lines[number : number + 1], delimiter=delimiter)
                cells = next(reader)
            rows.append((number + 1, cells))
            number += reader.line_num
        return rows

    def rows(self, delimiter: str, first: int) -> Rows:
        # Strict, because an unclosed quote would swallow rows; but spaces after a quote may pass.
        padding = re.compile(rf'(?<![^,;|\s]")" +(?={re.escape(delimiter)}|\s*$)')
        raw = itertools.islice(self._lines(), first - 1, None)
        lines = (padding.sub('"', line) if '" ' in line else line for line in raw)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number = first
        try:
            for cells in reader:
                further = first + reader.line_num - number - 1
                inside = further and max(cell.count(delimiter) for cell in cells)
                if inside >= further * (len(cells) - 1) > 1:
                    raise csv.Error("whole rows stand inside one cell")
                yield number, cells
                number += further + 1
        except csv.Error as error:
            raise ValueError(
                f"{self.path}, row {number}: a quotation mark is unclosed or misplaced ({error})."
            ) from None

    def _lines(self) -> Iterator[str]:
        with self._bytes() as raw:
            text = io.TextIOWrapper(raw, self.encoding, newline="")
            while line := text.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise ValueError(f"{self.path} has a line of over 16 MB, so it is no table.")
                if line != "\x1a":  # the end-of-file mark of DOS
                    yield line

    @contextlib.contextmanager
    def _bytes(self) -> Iterator[Any]:
        try:
            with self.path.open("rb") as file:
                yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{self.path} is a damaged or truncated gzip file: {error}.") from None
        except UnicodeError:
            raise ValueError(f"{self.path} is not text in UTF-8, UTF-16 or Windows-1252.") from None

    def _detect_encoding(self) -> str:
        with self._bytes() as raw:
            block = raw.read(2**20)
            for mark, encoding in _MARKS.items():
                if block.startswith(mark):
                    return encoding
            odd, even = block[1:400:2].count(0), block[:400:2].count(0)
            if abs(odd - even) > len(block[:400]) // 4:
                return "utf-16-le" if odd > even else "utf-16-be"
            if 0 in block[:400]:
                raise ValueError(f"{self.path} has NUL bytes, and is not Parquet or xlsx.")
            # The whole file is read, since the first accented letter can come anywhere.
            decoder, line, accented = codecs.getincrementaldecoder("utf-8")(), 1, False
            while block:
                try:
                    accented |= not decoder.decode(block).isascii()
                except UnicodeDecodeError as error:
                    before = error.object[: error.start]
                    if before.isascii() and not accented:
                        return "cp1252"
                    line += before.count(b"\n")
                    raise ValueError(
                        f"{self.path}, row {line}: the file mixes UTF-8 with another encoding."
                    ) from None
                line, block = line + block.count(b"\n"), raw.read(2**20)
            return "cp1252" if decoder.getstate()[0] else "utf-8"
