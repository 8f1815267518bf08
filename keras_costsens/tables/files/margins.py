"""What stands in and below a table and is no row of it: totals, notes, rules, repeated headers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from pyarrow import compute

from keras_costsens.tables.cells import dates, names, numbers, spelling
from keras_costsens.tables.files.totals import Totals

_LONGEST_FOOTER = 100
_RULE = r"[-=_+| ]*[-=_]{3}[-=_+| ]*"
_CLOSING_LINE = (
    r"\(?\d[\d,.]* (rows?|records?|zeilen?|lignes?|filas?)\b.*|(row|record) ?(count|s)\W+\d+"
    r"|(completion time|elapsed|time):.*|end of .*|page \d.*"
)
_NOTE = (
    r"[*#†‡©¹²³].*|--.*|//.*|[(\[]\w[)\]] .*|\d\) .*|[\w ]{2,30}: .*|(notes?|sources?):?"
    r"|(generated|exported|printed|created|downloaded|updated|confidential|copyright|total)\b.*"
)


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
            elif len(chunk) < _LONGEST_FOOTER and len(pending) < size + 3 * _LONGEST_FOOTER:
                pending = pd.concat([pending, chunk])
            else:
                cut = len(pending) - max(_LONGEST_FOOTER - len(chunk), 0) * 2
                yield self._without_totals(pending[:cut], at_end=False)
                pending = pd.concat([pending[cut:], chunk]) if cut < len(pending) else chunk
        if pending is not None:
            if self._has_footnotes:
                pending = self._drop(pending, _footer(pending), "notes below the table")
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
        totals = Totals(frame)
        places = totals.find(at_end)
        self._doubtful += frame.index[totals.doubtful].tolist()
        return self._drop(frame, places, "totals")

    def _without_headers(self, frame: pd.DataFrame) -> pd.DataFrame:
        named = next(place for place, name in enumerate(self._header) if name)
        headers = []
        if len(self._header) > 1:  # in a table of one column, its name could be a value
            start = re.escape(self._header[named].split()[0])
            for place in _matching(frame.iloc[:, named], rf"(?i)^[\s\pZ\x{{feff}}]*\"?{start}"):
                cells = [names.plain(text.strip('\ufeff"')) for text in _texts(frame, place)]
                if all(
                    cell == name for cell, name in zip(cells, self._header, strict=True) if name
                ):
                    headers.append(place)
        frame = self._drop(frame, headers, "a repeated header")
        rules = [
            place
            for place in _matching(frame.iloc[:, 0], r"^\s*[-=_+|]{2}[-=_+| ]*$")
            if re.fullmatch(_RULE, "|".join(_texts(frame, place)))
        ]
        return self._drop(frame, rules, "a ruled line")


def row_listing(rows: Sequence[int]) -> str:
    shown = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8:,} more" if rows[8:] else "")
    return f"row {shown}" if len(rows) == 1 else f"rows {shown}"


def _matching(cells: pd.Series, pattern: str) -> list[int]:
    found = compute.match_substring_regex(spelling.as_text(cells), pattern)
    return compute.indices_nonzero(found).to_pylist()


def _texts(frame: pd.DataFrame, place: int) -> list[str]:
    return [text.strip() for text in spelling.as_text(frame.iloc[place]).to_pylist()]


def _footer(frame: pd.DataFrame) -> list[int]:
    """The places of the notes among the last rows: one that is plainly a note, and what follows."""
    start, most_cells = len(frame), max(frame.shape[1] // 2, 1)
    while start > max(len(frame) - _LONGEST_FOOTER, 0):
        if sum(map(bool, _texts(frame, start - 1))) > most_cells:
            break
        start -= 1
    # In a table of one column, or of sparse rows, all of the last rows are as short as a note.
    body = frame[:start][-200:] if start else frame[: max(len(frame) // 2, 1)]
    notes: list[int] = []
    for place in range(start, len(frame)):
        steps = np.diff(frame.index[max(place - 2, 0) : place + 1])
        after_gap = len(steps) == 2 and steps[1] > steps[0]
        if _is_note(_texts(frame, place), body, apart=after_gap or bool(notes)):
            notes.append(place)
    return notes


def _is_note(cells: Sequence[str], body: pd.DataFrame, apart: bool) -> bool:
    filled = [column for column, text in enumerate(cells) if text]
    if not filled:
        return False
    first, above = cells[filled[0]], body.iloc[:, filled[0]]
    if re.fullmatch(_CLOSING_LINE, first, re.IGNORECASE) and len(filled) == 1:
        return True
    known = spelling.categories(above).levels
    if len(cells) == 1 or spelling.tidy(first) in known or _holds_figures(pd.Series([first])):
        return False
    is_marked = bool(re.fullmatch(_NOTE, first, re.IGNORECASE | re.DOTALL))
    if any(re.fullmatch(_NOTE, text, re.DOTALL) for text in known):  # such as "#1042"
        is_marked = False
    longest = max((len(text.split()) for text in known), default=0)
    is_prose = len(first.split()) > max(longest, 2) + 1 or _holds_figures(above)
    if any(_holds_figures(pd.Series([cells[column]])) for column in filled[1:]):
        # "Source: the bank, 2024" is a note. A name with an amount could be data.
        return is_marked and (apart or ": " in first or len(first.split()) > max(longest, 2))
    return is_marked or is_prose or apart


def _holds_figures(cells: pd.Series) -> bool:
    """Whether the filled cells are all numbers, or all dates."""
    readings = numbers.read(cells), dates.read(cells)
    return any(not each.unreadable.any() and not each.missing.all() for each in readings)
