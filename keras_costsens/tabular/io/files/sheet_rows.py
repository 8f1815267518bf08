"""The rows of a sheet, in which cells may be merged or hold a formula's error."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from keras_costsens.tabular.io.files.file_rows import FileRow, any_filled


class ErrorCell(str):
    """What a formula that failed shows, such as #DIV/0!."""


class SheetRow(NamedTuple):
    number: int
    cells: list[Any]
    merged: Mapping[int, int]  # for each range that begins here: its first column, and its last row


def error_cell(shown: str) -> str:
    """#N/A means a missing value, and so does #NULL! in what SPSS writes."""
    return shown if shown in ("#N/A", "#NULL!") else ErrorCell(shown)


def unmerged(rows: Iterable[SheetRow]) -> Iterator[FileRow]:
    """The rows, with the value of a merged range in each row that it reaches down to."""
    ranges: dict[int, tuple[int, Any]] = {}  # by column: the last row, and the value
    for number, cells, merged in rows:
        ranges = {column: held for column, held in ranges.items() if held[0] >= number}
        if ranges or merged:
            cells = cells + [""] * (max([*ranges, *merged]) + 1 - len(cells))
            # A row with no cell of its own only makes the row above taller.
            is_row = any_filled([cell for column, cell in enumerate(cells) if column not in ranges])
            for column, (_, value) in ranges.items():
                cells[column] = value if is_row else ""
            ranges.update({column: (last, cells[column]) for column, last in merged.items()})
        yield FileRow(number, cells)
