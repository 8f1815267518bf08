"""What stands in and below a table and is no row of it: rules, repeated headers, totals, notes.

Any other row is data, and meets the checks on its cells.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from pyarrow import compute

from keras_costsens.tabular.io.cells import dates, names, numbers, spelling
from keras_costsens.tabular.io.files.file_rows import row_listing
from keras_costsens.tabular.io.files.sheet_rows import ErrorCell
from keras_costsens.tabular.io.files.totals import find_totals, labelled_rows

_LONGEST_FOOTER = 100
_NOTES = "notes below the table"
_RULE = r"[-=_+| ]*[-=_]{3}[-=_+| ]*"


class Margins:
    """Takes them out of the chunks of one table, and says so afterwards.

    Args:
        header: As the file spells it.
        has_footnotes: Whether the format is one in which people write below a table.
        whole_table: Gives all the chunks afresh. It is called once, if a row is labelled as totals.
        misfits: The numbers of the lines that have too few or too many cells.
    """

    def __init__(
        self,
        header: Sequence[str],
        has_footnotes: bool,
        whole_table: Callable[[], Iterable[pd.DataFrame]],
        misfits: Container[int],
    ) -> None:
        self._header = [names.plain(name) for name in header]
        self._has_footnotes = has_footnotes
        self._whole_table = whole_table
        self._misfits = misfits
        self._totals: set[int] | None = None
        self._inexact: list[int] = []
        self._rows: dict[str, list[int]] = defaultdict(list)

    def trim(self, chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """A chunk waits until enough rows follow it that it cannot be part of a footer."""
        pending: list[pd.DataFrame] = []
        for chunk in chunks:
            chunk = self._without_headers(chunk) if self._has_footnotes else chunk
            pending.append(self._without_totals(chunk))
            while sum(map(len, pending[1:])) >= 2 * _LONGEST_FOOTER:
                yield pending.pop(0)
        if pending:
            frame = pd.concat(pending)
            notes = self._footnotes(frame) if self._has_footnotes else []
            yield self._drop(frame, notes, _NOTES)

    def notes(self) -> list[str]:
        return [f"Left out as {kind}: {row_listing(rows)}." for kind, rows in self._rows.items()]

    def remarks(self) -> list[str]:
        rows = [row for row in self._inexact if row not in self._rows.get(_NOTES, ())]
        return [f"No exact sums, and so kept as data: {row_listing(rows)}."] if rows else []

    def _drop(self, frame: pd.DataFrame, places: list[int], kind: str) -> pd.DataFrame:
        if not places:
            return frame
        self._rows[kind] += frame.index[places].tolist()
        return frame.drop(frame.index[places])

    def _without_headers(self, frame: pd.DataFrame) -> pd.DataFrame:
        named = next(place for place, name in enumerate(self._header) if name)
        start = re.escape(self._header[named].split()[0])
        headers = []
        for row in _matching(frame.iloc[:, named], rf"(?i)^[\s\pZ\x{{feff}}]*\"?{start}"):
            cells = [
                names.plain(text.strip('\ufeff"')) for text in spelling.stripped(frame.iloc[row])
            ]
            pairs = zip(cells, self._header, strict=True)
            # In a table of one column, its name could be a value.
            if len(cells) > 1 and all(cell == name for cell, name in pairs if name):
                headers.append(row)
        frame = self._drop(frame, headers, "a repeated header")
        rules = [
            row
            for row in _matching(frame.iloc[:, 0], r"^\s*[-=_+|]{2}[-=_+| ]*$")
            if re.fullmatch(_RULE, "|".join(spelling.stripped(frame.iloc[row])))
        ]
        return self._drop(frame, rules, "a ruled line")

    def _without_totals(self, frame: pd.DataFrame) -> pd.DataFrame:
        labelled = list(labelled_rows(frame))
        if labelled and self._totals is None:
            self._totals = set(find_totals(self._whole_table()))
        totals = [row for row in labelled if frame.index[row] in (self._totals or ())]
        self._inexact += frame.index[labelled].drop(frame.index[totals]).tolist()
        return self._drop(frame, totals, "totals")

    def _footnotes(self, frame: pd.DataFrame) -> list[int]:
        """The places of the last lines, as far back as they do not fit the columns.

        The signs are a text in a column of numbers or dates, and the wrong number of cells. So is
        a blank row above, if the line lacks several cells that the rows always have. A line with
        one cell needs one sign, and a longer line two.
        """
        start = len(frame)
        while start > max(len(frame) - _LONGEST_FOOTER, 1) and _is_sparse(frame, start - 1):
            start -= 1
        body = frame.iloc[:start].iloc[-_LONGEST_FOOTER:]
        spacing = np.diff(body.index).min(initial=_LONGEST_FOOTER)
        notes = []
        for row in reversed(range(start, len(frame))):
            filled = np.flatnonzero(spelling.stripped(frame.iloc[row]))
            cell = frame.iloc[[row], filled[0]]
            among_values = _are_values(body.iloc[:, filled[0]])
            if isinstance(cell.item(), ErrorCell) or (among_values and not _is_text(cell)):
                break
            others = body.drop(columns=body.columns[filled])
            lacking = sum(all(spelling.stripped(cells)) for _, cells in others.items())
            is_apart = lacking > 1 and np.diff(frame.index[start - 1 : row + 1]).max() > spacing
            if sum([among_values, frame.index[row] in self._misfits, is_apart]) < min(
                len(filled), 2
            ):
                break
            notes.append(row)
        return notes[::-1]


def _is_sparse(frame: pd.DataFrame, row: int) -> bool:
    filled = sum(map(bool, spelling.stripped(frame.iloc[row])))
    return 0 < 2 * filled <= frame.shape[1]


def _are_values(cells: pd.Series) -> bool:
    """Whether they are all numbers, or all dates."""
    readings = (read(cells) for read in (numbers.read, dates.read))
    return any(not each.unreadable.any() and not each.missing.all() for each in readings)


def _is_text(cell: pd.Series) -> bool:
    """A count such as "40 rows" is one too."""
    return bool(numbers.read(cell, words=False).unreadable[0] and dates.read(cell).unreadable[0])


def _matching(cells: pd.Series, pattern: str) -> list[int]:
    found = compute.match_substring_regex(spelling.as_text(cells), pattern)
    return compute.indices_nonzero(found).to_pylist()
