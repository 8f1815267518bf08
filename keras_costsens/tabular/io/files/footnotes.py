"""Telling the notes below a table from its last rows."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from keras_costsens.tabular.io.files.body import Body, is_date, is_number, row_texts
from keras_costsens.tabular.io.files.sheet_rows import ErrorCell

LONGEST_FOOTER = 100
_CLOSING_LINE = (
    r"\(?\d[\d,.]* (rows?|records?|zeilen?|lignes?|filas?)\b.*|(row|record) ?(count|s)\W+\d+"
    r"|(completion time|elapsed|time):.*|end( of .*)?|eof|page \d.*|```"
)
_MARKED = (
    r"[*#†‡©¹²³].*|--.*|//.*|[(\[]\w[)\]] .*|\d\) .*|[\w ]{2,30}: .*|(notes?|sources?):?|trailer"
    r"|(generated|exported|printed|created|downloaded|updated|confidential|copyright|report)\b.*"
)


def find_footnotes(frame: pd.DataFrame) -> list[int]:
    """The places of the notes among a table's last rows."""
    if not len(frame) or not _is_uneven(frame):
        return []
    # The fuller rows show what data looks like, even where notes outnumber them.
    tail = frame[-3 * LONGEST_FOOTER :]
    rows = [row_texts(tail, place) for place in range(len(tail))]
    filled = np.array([sum(map(bool, cells)) for cells in rows])
    is_full = filled >= filled[0] if 2 * filled[0] > len(rows[0]) else filled >= np.median(filled)
    is_full &= [not _is_marked(cells[0]) or _is_marked(rows[0][0]) for cells in rows]
    is_full[-1] = False
    body, start = Body(tail[is_full]), len(rows)
    while start > max(len(rows) - LONGEST_FOOTER, 0) and not _could_be_data(rows[start - 1], body):
        start -= 1
    notes: list[int] = []
    for place in range(start, len(rows)):
        steps = np.diff(tail.index[max(place - 2, 0) : place + 1])
        is_apart = bool(notes) or (len(steps) == 2 and steps[1] > steps[0])
        if _is_note(rows[place], body, is_apart) and not _begins_with_error(tail.iloc[place]):
            notes.append(place)
    return [len(frame) - len(tail) + place for place in notes]


def _is_uneven(frame: pd.DataFrame) -> bool:
    """A quick look: most tables end in a full row that is no note."""
    last = row_texts(frame, len(frame) - 1)
    return 2 * last.count("") >= len(last) or _is_marked(last[0]) or len(last) == 1


def _is_marked(text: str) -> bool:
    return bool(re.fullmatch(f"{_MARKED}|{_CLOSING_LINE}", text, re.IGNORECASE | re.DOTALL))


def _begins_with_error(cells: pd.Series) -> bool:
    """The sign that an error such as #REF! begins with does not mark a note."""
    return isinstance(next((cell for cell in cells if cell != ""), None), ErrorCell)


def _could_be_data(cells: Sequence[str], body: Body) -> bool:
    return body.recognises(cells) or body.figures(cells) >= 2


def _is_note(cells: Sequence[str], body: Body, is_apart: bool) -> bool:
    """Of a row with no known value, and one number at most."""
    filled = [column for column, text in enumerate(cells) if text]
    if not filled:
        return False
    first, words = cells[filled[0]], body.words.get(filled[0])
    if len(filled) == 1 and re.fullmatch(_CLOSING_LINE, first, re.IGNORECASE):
        return True
    if len(cells) == 1:
        return False
    is_sparse = 2 * len(filled) <= len(cells)
    if words is None:  # a column of numbers or dates
        is_text = not is_number(first) and not is_date(first)
        return is_text and (is_sparse or _is_marked(first))
    is_marked = _is_marked(first) and not any(map(_is_marked, words))  # unless ids are like "#12"
    if len(filled) > 1 and not body.has_misplaced_text(cells):
        # A name with an amount could be data; "Source: the bank, 2024" is not.
        return is_marked and not first.startswith("#") and is_sparse
    is_prose = len(first.split()) > max(2, *(len(text.split()) for text in words or [""])) + 3
    return is_marked or (is_sparse and (is_apart or is_prose))
