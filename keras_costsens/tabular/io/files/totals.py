"""Rows of totals: those that are labelled so, and that hold the exact sums of other rows.

Neither sign is enough alone. A firm may be called Total, and 30 may follow 10 and 20.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import compute

from keras_costsens.tabular.io.cells import numbers, spelling
from keras_costsens.tabular.io.files.sheet_rows import ErrorCell

_WORDS = (
    "(sub)?totals?|sums?|(gesamt|zwischen)?summe|(ins)?gesamt(ergebnis)?|totale|totaal|totalt"
    "|summa|suma|somme|soma|razem|celkem|toplam|итого|всего|合計|合计|总计"
)
# The word begins or ends the label, as in "Total loans" and "North Total".
_LABEL = rf"(?i)^[\s*]*({_WORDS})([\s:.*].*)?$|\s({_WORDS})[\s:.*]*$|^\s*(over)?all\s*$"
_NUMERALS = b"0123456789.,-+ "
_ROUNDING = 1e-6
_LEAST_TELLING = 100  # smaller whole numbers add up by chance


def is_label(cell: object) -> bool:
    return isinstance(cell, str) and bool(re.search(_LABEL, cell))


def labelled_rows(frame: pd.DataFrame) -> dict[int, str]:
    """By place, the label of each row that has no text but such as "Total"."""
    labels: dict[int, str] = {}
    for _, cells in frame.items():
        if numbers.are_native(cells) or cells.dtype.kind in "Mb":
            continue
        text = spelling.as_text(cells)
        if spelling.characters(text).translate(None, _NUMERALS):
            places = compute.indices_nonzero(compute.match_substring_regex(text, _LABEL))
            labels |= zip(places.to_pylist(), text.take(places).to_pylist(), strict=True)
    if not labels:
        return {}
    places = sorted(labels)
    has_text = np.any([_are_texts(cells) for _, cells in frame.iloc[places].items()], axis=0)
    return {place: labels[place] for place in np.array(places)[~has_text].tolist()}


def find_totals(chunks: Iterable[pd.DataFrame]) -> list[Any]:
    """The index of each row of totals in a whole table.

    It sums the rows since the last totals, or all above it; in the first row, all below it. A label
    that any other row has too is a category.
    """
    above = since = np.zeros((2, 1, 1))
    first: np.ndarray | None = None
    verdicts: list[tuple[Any, str, bool]] = []
    for chunk in chunks:
        values = _values(chunk)
        start = 0
        for place, label in labelled_rows(chunk).items():
            between = _sums(values[start:place])
            above, since = above + between, since + between
            is_totals = _holds(values[place], since) or _holds(values[place], above)
            if not verdicts and not above.any():
                first = values[place]
                start = place + 1
            elif is_totals:
                since = np.zeros_like(since)
                start = place + 1
            else:
                start = place
            verdicts.append((chunk.index[place], spelling.tidy(label), is_totals))
        rest = _sums(values[start:])
        above, since = above + rest, since + rest
    if first is not None:
        verdicts[0] = (*verdicts[0][:2], _holds(first, above))
    categories = {label for _, label, is_totals in verdicts if not is_totals}
    return [row for row, label, _ in verdicts if label not in categories]


def _are_texts(cells: pd.Series) -> np.ndarray:
    """Other than labels, and than the error of a formula."""
    is_exempt = np.array([is_label(cell) or isinstance(cell, ErrorCell) for cell in cells])
    return numbers.read(cells).unreadable & ~is_exempt


def _values(frame: pd.DataFrame) -> np.ndarray:
    """`(rows, decimal marks, columns)`; NaN where a cell is no finite number."""
    by_column = [list(numbers.read(cells).by_mark.values()) for _, cells in frame.items()]
    values = np.transpose(by_column)
    return np.where(np.isfinite(values), values, np.nan)


def _sums(values: np.ndarray) -> np.ndarray:
    """Those of the values, and beside them how many are not 0."""
    return np.array([np.nansum(values, axis=0), np.sum(np.abs(values) > 0, axis=0)])


def _holds(row: np.ndarray, sums: np.ndarray) -> bool:
    """Whether all its numbers are sums; or one is, and beyond chance. The others may be means."""
    totals, terms = sums
    is_equal = np.isclose(row, totals, rtol=_ROUNDING, atol=0) & (row != 0)
    are_all = is_equal.any(axis=1) & (is_equal == (np.abs(row) > 0).any(axis=0)).all(axis=1)
    is_telling = (terms > 1) & ((np.abs(row) >= _LEAST_TELLING) | (row % 1 > 0))
    return bool(are_all.any() or (is_equal & is_telling).any())
