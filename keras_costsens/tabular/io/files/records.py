"""From lines of delimited text to rows of cells, by the rules of quoting."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from keras_costsens.tabular.io.files.rows import LONGEST_CELL, FileRow, refuse_long_cell


class Records:
    """Parses lines, and counts them."""

    def __init__(self, name: str, delimiter: str, first_number: int) -> None:
        self._name, self._delimiter, self.next_number = name, delimiter, first_number
        self._padding = re.compile(rf'(?<![^,;|\s]")" +(?={re.escape(delimiter)}|\s*$)')
        self._first_swallower: int | None = None

    def skip(self, count: int) -> range:
        """The numbers of lines that were read in another way."""
        self.next_number += count
        return range(self.next_number - count, self.next_number)

    def rows(self, lines: Iterable[str]) -> Iterator[FileRow]:
        lines, taken = iter(lines), []

        def taking() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        source = taking()
        reader = self._reader(source)
        while True:
            taken.clear()
            try:
                cells = next(reader, None)
            except csv.Error:
                cells = self._without_padding(itertools.chain(list(taken), source))
            if cells is None:
                return
            if len(taken) > 1 or len(taken[0]) > LONGEST_CELL:
                self._check_long_row(cells, len(taken))
            yield FileRow(self.skip(len(taken))[0], cells)

    def notes(self) -> list[str]:
        if self._first_swallower is None:
            return []
        return [
            f"A quoted cell in row {self._first_swallower} holds lines that look like rows. If "
            "they are rows, a quotation mark is misplaced."
        ]

    def _reader(self, lines: Iterable[str]) -> Iterator[list[str]]:
        # Strict, because an unclosed quote would swallow rows.
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)

    def _without_padding(self, lines: Iterable[str]) -> list[str]:
        """A row that is not valid as it stands may only have spaces after its closing quotes."""
        try:
            return next(self._reader(self._padding.sub('"', line) for line in lines))
        except csv.Error as error:
            raise ValueError(
                f"{self._name}, row {self.next_number}: a quotation mark is unclosed or misplaced "
                f"({error})."
            ) from None

    def _check_long_row(self, cells: list[str], lines: int) -> None:
        if max(map(len, cells)) > LONGEST_CELL:
            raise refuse_long_cell(self._name, self.next_number)
        delimiters = max(cell.count(self._delimiter) for cell in cells)
        if delimiters >= (lines - 1) * (len(cells) - 1) > 1 and self._first_swallower is None:
            self._first_swallower = self.next_number
