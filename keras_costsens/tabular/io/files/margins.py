"""What stands in and below a table and is no row of it: totals, notes, rules, repeated headers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd
from pyarrow import compute

from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.files.footnotes import LONGEST_FOOTER, find_footnotes
from keras_costsens.tabular.io.files.totals import find_totals

_RULE = r"[-=_+| ]*[-=_]{3}[-=_+| ]*"


class Margins:
    """Takes them out of the chunks of one table, and says so afterwards.

    Args:
        header: As the file spells it.
        has_footnotes: Whether the format is one in which people write below a table.
    """

    def __init__(self, header: Sequence[str], has_footnotes: bool) -> None:
        self._header, self._has_footnotes = [names.plain(name) for name in header], has_footnotes
        self._rows: dict[str, list[int]] = defaultdict(list)
        self._doubtful: list[int] = []

    def trim(self, chunks: Iterable[pd.DataFrame], size: int) -> Iterator[pd.DataFrame]:
        """A chunk waits until enough rows follow it that it cannot be part of a footer."""
        pending = None
        for chunk in chunks:
            if self._has_footnotes:
                chunk = self._without_headers(chunk)
            if pending is None:
                pending = chunk
            elif len(chunk) < LONGEST_FOOTER and len(pending) < size + 3 * LONGEST_FOOTER:
                pending = pd.concat([pending, chunk])
            else:
                cut = len(pending) - max(LONGEST_FOOTER - len(chunk), 0) * 2
                yield self._without_totals(pending[:cut], at_end=False)
                pending = pd.concat([pending[cut:], chunk]) if cut < len(pending) else chunk
        if pending is not None:
            if self._has_footnotes:
                pending = self._drop(pending, find_footnotes(pending), "notes below the table")
            yield self._without_totals(pending, at_end=True)

    def notes(self) -> list[str]:
        notes = [f"Left out as {kind}: {row_listing(rows)}." for kind, rows in self._rows.items()]
        if self._doubtful:
            notes.append(
                f"Kept as data, though labelled like totals: {row_listing(self._doubtful)}. "
                "The figures there do not add up the others."
            )
        return notes

    def _drop(self, frame: pd.DataFrame, places: Sequence[int], kind: str) -> pd.DataFrame:
        if not places:
            return frame
        self._rows[kind] += frame.index[list(places)].tolist()
        return frame.drop(frame.index[list(places)])

    def _without_totals(self, frame: pd.DataFrame, at_end: bool) -> pd.DataFrame:
        places, doubtful = find_totals(frame, at_end)
        self._doubtful += frame.index[doubtful].tolist()
        return self._drop(frame, places, "totals")

    def _without_headers(self, frame: pd.DataFrame) -> pd.DataFrame:
        named = next(place for place, name in enumerate(self._header) if name)
        headers = []
        if len(self._header) > 1:  # in a table of one column, its name could be a value
            start = re.escape(self._header[named].split()[0])
            for place in _matching(frame.iloc[:, named], rf"(?i)^[\s\pZ\x{{feff}}]*\"?{start}"):
                cells = [
                    names.plain(text.strip('\ufeff"'))
                    for text in spelling.stripped(frame.iloc[place])
                ]
                if all(
                    cell == name for cell, name in zip(cells, self._header, strict=True) if name
                ):
                    headers.append(place)
        frame = self._drop(frame, headers, "a repeated header")
        rules = [
            place
            for place in _matching(frame.iloc[:, 0], r"^\s*[-=_+|]{2}[-=_+| ]*$")
            if re.fullmatch(_RULE, "|".join(spelling.stripped(frame.iloc[place])))
        ]
        return self._drop(frame, rules, "a ruled line")


def row_listing(rows: Sequence[int]) -> str:
    shown = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8:,} more" if rows[8:] else "")
    return f"row {shown}" if len(rows) == 1 else f"rows {shown}"


def _matching(cells: pd.Series, pattern: str) -> list[int]:
    found = compute.match_substring_regex(spelling.as_text(cells), pattern)
    return compute.indices_nonzero(found).to_pylist()
