"""What stands in and below a table and is no row of it: totals, notes, rules, repeated headers.

A row that has a date, or a category that other rows have, is data. So is any row in doubt, which
then meets the checks on its cells like any other.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from pyarrow import compute

from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.files.rows import row_listing
from keras_costsens.tabular.io.files.sheet_rows import ErrorCell
from keras_costsens.tabular.io.files.totals import Body, find_totals, row_texts

_LONGEST_FOOTER = 100
_RULE = r"[-=_+| ]*[-=_]{3}[-=_+| ]*"
_CLOSING_LINE = (
    r"\(?\d[\d,.]* (rows?|records?|zeilen?|lignes?|filas?)\b.*|(row|record) ?(count|s)\W+\d+"
    r"|(completion time|elapsed|time):.*|end( of .*)?|eof|page \d.*|```"
)
_MARKED = (
    r"[*†‡©¹²³].*|# .*|--.*|//.*|[(\[]\w[)\]] .*|\d\) .*|[\w ]{2,30}: .*|(notes?|sources?):?"
    r"|trailer|(generated|exported|printed|created|downloaded|updated|confidential|copyright"
    r"|report)\b.*"
)


class Margins:
    """Takes them out of the chunks of one table, and says so afterwards.

    Args:
        header: As the file spells it.
        has_footnotes: Whether the format is one in which people write below a table.
    """

    def __init__(self, header: Sequence[str], has_footnotes: bool) -> None:
        self._header = [names.plain(name) for name in header]
        self._has_footnotes = has_footnotes
        self._rows: dict[str, list[int]] = defaultdict(list)

    def trim(self, chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """A chunk waits until enough rows follow it that it cannot be part of a footer."""
        pending: list[pd.DataFrame] = []
        for chunk in chunks:
            pending.append(self._without_headers(chunk) if self._has_footnotes else chunk)
            while sum(map(len, pending[1:])) >= 2 * _LONGEST_FOOTER:
                frame = pending.pop(0)
                yield self._drop(frame, find_totals(frame, at_end=False), "totals")
        if pending:
            frame = pd.concat(pending)
            if self._has_footnotes and len(frame):
                frame = self._drop(frame, _footnotes(frame), "notes below the table")
            yield self._drop(frame, find_totals(frame, at_end=True), "totals")

    def notes(self) -> list[str]:
        return [f"Left out as {kind}: {row_listing(rows)}." for kind, rows in self._rows.items()]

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
            cells = [names.plain(text.strip('\ufeff"')) for text in row_texts(frame, row)]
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


def _footnotes(frame: pd.DataFrame) -> list[int]:
    """The places of the notes after the last row that looks like data."""
    last = row_texts(frame, len(frame) - 1)
    if 2 * last.count("") < len(last) and not _is_marked(last[0]):
        return []
    tail = frame.iloc[-3 * _LONGEST_FOOTER :]
    body = Body(tail)
    start = len(tail)
    while start and not body.has_ordinary_value(start - 1) and body.count_figures(start - 1) < 2:
        start -= 1
    notes: list[int] = []
    for row in range(max(start, len(tail) - _LONGEST_FOOTER), len(tail)):
        steps = np.diff(tail.index[max(row - 2, 0) : row + 1])
        is_apart = bool(notes) or (len(steps) == 2 and steps[1] > steps[0])
        if _is_note(tail, row, body, is_apart):
            notes.append(row)
    return [len(frame) - len(tail) + row for row in notes]


def _is_note(frame: pd.DataFrame, row: int, body: Body, is_apart: bool) -> bool:
    """Whether a row is marked as a note, or is a text that its column could not hold."""
    cells = row_texts(frame, row)
    column = next((place for place, text in enumerate(cells) if text), None)
    if column is None or isinstance(frame.iat[row, column], ErrorCell):
        return False
    text = cells[column]
    if len(cells) == 1:
        return bool(re.fullmatch(_CLOSING_LINE, text, re.IGNORECASE))
    usual = row_texts(frame, 0)[column] if row else ""
    if _is_marked(text) and not _is_marked(usual):
        return True
    if body.count_figures(row) or 2 * cells.count("") < len(cells):
        return False
    return is_apart or column in body.figures or len(text.split()) > max(len(usual.split()), 2) + 3


def _is_marked(text: str) -> bool:
    return bool(re.fullmatch(f"{_MARKED}|{_CLOSING_LINE}", text, re.IGNORECASE | re.DOTALL))


def _matching(cells: pd.Series, pattern: str) -> list[int]:
    found = compute.match_substring_regex(spelling.as_text(cells), pattern)
    return compute.indices_nonzero(found).to_pylist()
