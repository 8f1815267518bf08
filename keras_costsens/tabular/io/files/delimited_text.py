"""Delimited text, which Arrow parses."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.files.decoding import Text
from keras_costsens.tabular.io.files.file_rows import (
    HEADER_WITHIN,
    FileRow,
    FormatReader,
    Gatherer,
    any_filled,
    find_header,
    refuse_long_cells,
    trimmed,
)

_DELIMITERS = (",", ";", "\t", "|")
_LONGEST_LINE = 2**24
_BLOCK_CHARACTERS = 2**21
_MOST_CELLS = 2**15  # a sheet may be saved with all its empty columns
_TEXT = pd.ArrowDtype(pa.string())


class TextReader(FormatReader):
    """Finds the delimiter and the header."""

    has_margins = True

    def __init__(self, text: Text, expected: Sequence[str]) -> None:
        self._text = text
        with text.open() as stream:
            start = stream.read(_LONGEST_LINE // 4).encode().splitlines(keepends=True)
        head = b"".join(start[:HEADER_WITHIN]).decode()
        tops = {mark: _rows(_unpadded(head, mark), mark) for mark in _DELIMITERS}
        headers = {mark: find_header(rows, expected) for mark, rows in tops.items()}
        # Failing the names, the delimiter is the one that gives the most rows one number of cells.
        self.delimiter = max(
            headers,
            key=lambda mark: (headers[mark].matches, _most_alike(tops[mark]), headers[mark].width),
        )
        self.header_row = headers[self.delimiter].number
        if not self.header_row:
            raise ValueError(f"{text.name} is empty, in its first {HEADER_WITHIN} lines at least.")
        (_, header), *below = tops[self.delimiter][self.header_row - 1 :]
        if _have_row_names(len(header), below, self.delimiter):
            header = ["", *header]
            self.notes = ["Each row begins with a row name, for which the header has no cell."]
        self.header = trimmed(header, below)
        self.line_width = len(header)

    def frames(self, gatherer: Gatherer, size: int) -> Iterator[pd.DataFrame]:
        first = 1
        for block, rest in self._blocks():
            full, others = _parse(block, self.delimiter, gatherer.width, first)
            first += len(full) + len(others)
            full = full[full.index > self.header_row]
            others = [row for row in others if row.number > self.header_row]
            self._check_long_cells(full, others)
            blank = _are_blank(full)
            gatherer.blank_rows += int(blank.sum())
            frame = full[~blank] if blank.any() else full
            if others:
                frame = pd.concat([frame, *gatherer.frames(others, size, _TEXT)]).sort_index()
            for start in range(0, len(frame), size):
                yield frame.iloc[start : start + size]
            if rest:
                raise ValueError(
                    f"{self._text.name}, row {first}: a quotation mark is unclosed or misplaced."
                )

    def _blocks(self) -> Iterator[tuple[str, str]]:
        """Blocks of whole rows, each with any text after it that cannot be read as a row.

        Arrow would let an unclosed quotation mark swallow the rows below it.
        """
        rest = ""
        with self._text.open() as stream:
            while True:
                block = stream.read(_BLOCK_CHARACTERS)
                line = stream.readline(_LONGEST_LINE)
                if len(line) == _LONGEST_LINE:
                    raise ValueError(f"{self._text.name} has a line over the limit of 16 MB.")
                is_last = not line.endswith(("\n", "\r"))
                block = rest + block + line
                if is_last:  # DOS ends a file with a mark
                    block = block.removesuffix("\x1a")
                    block += "" if block[-1:] in "\r\n" else "\n"
                rest = _after_whole_rows(block, self.delimiter)
                whole = _unpadded(block[: len(block) - len(rest)], self.delimiter)
                yield whole, rest if is_last or len(rest) > _LONGEST_LINE else ""
                if is_last:
                    return

    def _check_long_cells(self, full: pd.DataFrame, others: Sequence[FileRow]) -> None:
        """Raises for a cell over the limit, and notes one that seems to have swallowed rows."""
        for row in others:
            refuse_long_cells(self._text.name, row)
        for _, column in full.items() if len(full) else ():
            number = column.str.len().idxmax()
            refuse_long_cells(self._text.name, FileRow(number, [column.loc[number]]))
            if b"\n" not in spelling.characters(spelling.as_text(column)):
                continue
            lines = column[column.str.contains("\n", regex=False)]
            needed = lines.str.count("\n") * (full.shape[1] - 1)
            swallowed = lines[(lines.str.count(re.escape(self.delimiter)) >= needed) & (needed > 1)]
            if len(swallowed):
                note = (
                    f"A quoted cell in row {swallowed.index[0]} holds lines that look like rows. "
                    "If they are rows, a quotation mark is misplaced."
                )
                self.notes = list(dict.fromkeys([*self.notes, note]))


def _parse(
    block: str, delimiter: str, width: int, first: int = 1
) -> tuple[pd.DataFrame, list[FileRow]]:
    """The rows that have `width` cells, and all the others. They are numbered from `first`."""
    by_width = defaultdict(list)

    def set_aside(row: csv.InvalidRow) -> str:
        by_width[row.actual_columns].append(row)
        return "skip"

    columns = list(map(str, range(width)))
    # The blank line in front keeps Arrow from refusing an empty block, or dropping a U+FEFF.
    data = f"\n{block}".encode()
    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=columns, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string()), check_utf8=False),
    )[1:]
    others = []
    for count, rows in by_width.items():
        if count > _MOST_CELLS:
            raise ValueError(f"A row has {count:,} cells; the limit is {names.MAX_COLUMNS:,}.")
        parsed = _parse("".join(f"{row.text}\n" for row in rows), delimiter, count)[0]
        cells = parsed.to_numpy().tolist()
        others += [
            FileRow(first + row.number - 2, own) for row, own in zip(rows, cells, strict=False)
        ]
    numbers = pd.RangeIndex(first, first + len(table) + len(others))
    frame = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(range(width), axis=1)
    if others:
        numbers = numbers.drop([row.number for row in others])
    return frame.set_axis(numbers), sorted(others)


def _rows(block: str, delimiter: str) -> list[FileRow]:
    full, others = _parse(block, delimiter, 1)
    return sorted([*map(FileRow, full.index, full.to_numpy().tolist()), *others])


def _most_alike(rows: Sequence[FileRow]) -> int:
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(widths.values(), default=0)


def _after_whole_rows(block: str, delimiter: str) -> str:
    """What is left after the last row whose quotation marks are all in their places."""
    if '"' not in block:
        return ""
    ends = rf"\r\n{re.escape(delimiter)}"
    quoted = '"([^"]|"")*" *'
    quoted_start = rf'"[^"{ends}]*"[^"{ends}][^{ends}]*'  # as in "Big" Joe
    cell = rf' *({quoted}|{quoted_start}|[^ "{ends}][^{ends}]*)?'
    rows = rf"^({cell}({re.escape(delimiter)}{cell})*[\r\n])*"
    return compute.replace_substring_regex(block, rows, "", max_replacements=1).as_py()


def _unpadded(block: str, delimiter: str) -> str:
    """Without the spaces around quoted cells, which Arrow would take for part of them."""
    if ' "' not in block and '" ' not in block:
        return block
    inside = rf"[^\r\n{re.escape(delimiter)}]"
    return re.sub(rf'(?<!{inside}) *+("(?:[^"]++|"")*+") *+(?!{inside})', r"\1", block)


def _are_blank(frame: pd.DataFrame) -> np.ndarray:
    blank = np.ones(len(frame), bool)
    for _, column in frame.items():
        if blank.any():
            blank &= (column.str.strip() == "").to_numpy(bool)
    return blank


def _have_row_names(width: int, rows: Sequence[FileRow], delimiter: str) -> bool:
    """Whether each row has one cell more than the header, as R writes them.

    In a comma-separated file, a decimal comma also makes one cell more. So there the first cells
    must be the numbers of the rows.
    """
    full = [cells for _, cells in rows if any_filled(cells) and 2 * len(cells) > width]
    if any(len(cells) != width + 1 for cells in full) or not any_filled([c[-1] for c in full]):
        return False
    firsts = [cells[0].strip() for cells in full]
    if delimiter != ",":
        return all(firsts) and len(set(firsts)) == len(firsts)
    counting = [str(number) for number in range(len(full) + 1)]
    return firsts in (counting[:-1], counting[1:])
