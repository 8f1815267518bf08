"""Telling a row of totals from a row of data."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import compute

from keras_costsens.tabular.io.cells import dates, numbers, spelling

_SUMS = (
    "(grand |sub-?|running )?totals?|total g[eé]n[eé]ral|sums?|(gesamt|zwischen)?summe"
    "|(ins)?gesamt(ergebnis)?|totale|totaal|totalt|summa|suma|somme|soma|razem|celkem|toplam"
    "|overall|all|итого|всего|合計|合计|总计"
)
_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    "averages?|avg|means?|mittelwert|durchschnitt|moyenne|promedio|media": np.mean,
    "median": np.median,
    "minimum|min": np.min,
    "maximum|max": np.max,
    "count": len,
    r"std\.? ?dev|stdev|std|standard deviation": np.std,
}
_BARE_LABEL = rf"\W*({'|'.join([_SUMS, *_STATISTICS])})[\s.:*]*(\(.*\))?"
# Also "Total loans", "Average per loan" and "North Total", which could be the names of firms.
_LABEL = rf"(?i)^({_BARE_LABEL}|\s*((sub)?total|average)[\s:].*|.+ (sub)?total:?\s*)$"
_NUMERALS = b"0123456789.,-+ "
_LAST_ROWS = 3  # where totals may stand without a label


class Body:
    """The cells of some rows, to tell which of them look like data. Columns go by their place.

    Attributes:
        figures: For each column of numbers, its values under either decimal mark, `(2, N)`.
        words: For each other column, its cells as categories.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self.figures: dict[int, np.ndarray] = {}
        self.words: dict[int, spelling.Categories] = {}
        self._dated: dict[int, pd.Series] = {}
        for column, (_, cells) in enumerate(frame.items()):
            reading = numbers.read_plain(cells, ".") or numbers.read(cells)
            if 2 * reading.unreadable.sum() <= (~reading.missing).sum():
                self.figures[column] = np.array(list(reading.by_mark.values()))
                continue
            self.words[column] = spelling.categories(cells)
            if _is_date(cells, (~reading.missing).argmax()):
                self._dated[column] = cells

    def count_figures(self, row: int) -> int:
        return sum(np.isfinite(values[:, row]).any() for values in self.figures.values())

    def count_gaps(self, row: int) -> int:
        """In the columns of words and dates."""
        return sum(cells.codes[row] < 0 for cells in self.words.values())

    def has_ordinary_value(self, row: int, but: int | None = None) -> bool:
        """Whether the row has a date, or a category that other rows have, outside column `but`."""
        for column, cells in self.words.items():
            code = cells.codes[row]
            if column == but or code < 0:
                continue
            if np.count_nonzero(cells.codes == code) > 1:
                return True
            if column in self._dated and _is_date(self._dated[column], row):
                return True
        return False

    def count_sums(self, row: int, parts: list[np.ndarray]) -> int:
        """In how many columns the row is the sum of one of these sets of rows."""
        alone = max(map(len, parts)) == 1
        return sum(
            any(_is_sum(each[row], each[rows], alone) for each in readings for rows in parts)
            for readings in self.figures.values()
        )

    def exceeds_a_sum(self, row: int, others: np.ndarray) -> bool:
        """Totals exceed the sum if they include rows that were filtered out, or earlier chunks."""
        for values, *_ in self.figures.values():
            sizes = np.nan_to_num(np.abs(values[others]))
            if np.count_nonzero(sizes) >= 10 and values[row] > sizes.sum():
                return True
        return False

    def has_statistic(self, row: int, label: str, others: np.ndarray) -> bool:
        """Whether every figure in the row is what its label says, to within rounding."""
        named = [
            statistic
            for words, statistic in _STATISTICS.items()
            if re.match(rf"\W*({words})\b", label, re.IGNORECASE)
        ]
        filled = [each for each in self.figures.values() if np.isfinite(each[:, row]).any()]
        return bool(named and filled) and all(
            any(_is_near(values[row], named[0], values[others]) for values in readings)
            for readings in filled
        )


def _is_date(cells: pd.Series, row: Any) -> bool:
    return not dates.read(cells.iloc[[row]]).unreadable[0]


def is_label(cell: object) -> bool:
    return isinstance(cell, str) and bool(re.match(_LABEL, cell))


def row_texts(frame: pd.DataFrame, row: int) -> list[str]:
    """The cells of one row; "" for any that is missing."""
    texts = spelling.stripped(frame.iloc[row])
    return ["" if text.lower() in spelling.NEVER_WORDS else text for text in texts]


def find_totals(frame: pd.DataFrame, at_end: bool) -> list[int]:
    """The places of the totals in a chunk. A label is not enough, as a firm may be called Total."""
    labels = _labels(frame)
    last_rows = range(max(len(frame) - _LAST_ROWS, 3), len(frame)) if at_end else ()
    suspects = sorted({*labels, *(row for row in last_rows if "" in row_texts(frame, row))})
    if not suspects:
        return []
    body = Body(frame)
    totals: list[int] = []
    for row in suspects:
        undecided = [place for place in labels if place > row]
        others = np.setdiff1d(np.arange(len(frame)), [row, *undecided, *totals])
        above = others[others < row]
        sums = body.count_sums(row, [others, above, above[above > max(totals, default=-1)]])
        if row in labels:
            text = row_texts(frame, row)[labels[row]]
            is_totals = _is_as_labelled(body, row, labels[row], text, sums, others, totals)
        else:
            has_only_figures = 0 < len(body.words) == body.count_gaps(row)
            is_totals = not body.has_ordinary_value(row) and (
                sums >= 2 or (has_only_figures and (sums > 0 or body.exceeds_a_sum(row, others)))
            )
        if is_totals:
            totals.append(row)
    return totals


def _is_as_labelled(
    body: Body, row: int, column: int, label: str, sums: int, others: np.ndarray, totals: list[int]
) -> bool:
    """Whether a row with that `label` in that `column` holds totals or statistics."""
    if body.has_ordinary_value(row, but=column):
        return sums >= 2 and len(others) > 1
    if sums or body.has_statistic(row, label, others):
        return True
    if body.count_gaps(row) < len(body.words.keys() - {column}):
        return False
    if not body.count_figures(row) or row - 1 in totals or column in body.figures:
        return True
    is_bare = bool(re.fullmatch(_BARE_LABEL, label, re.IGNORECASE))
    return is_bare and body.exceeds_a_sum(row, others)


def _is_near(value: float, statistic: Callable[[np.ndarray], Any], parts: np.ndarray) -> bool:
    parts = parts[np.isfinite(parts)]
    return len(parts) > 0 and bool(np.isclose(value, statistic(parts), rtol=0.05))


def _is_sum(value: float, parts: np.ndarray, alone: bool) -> bool:
    """`alone` is whether the table has only one other row, which its totals repeat."""
    parts = parts[np.isfinite(parts)]
    # An ordinary value can equal a sum that few rows make, as 1 does in a column of 0s and one 1.
    is_telling = np.count_nonzero(parts) >= 2 and abs(value) > np.abs(parts).max()
    return bool((is_telling or alone) and np.isclose(value, parts.sum(), rtol=2e-3))


def _labels(frame: pd.DataFrame) -> dict[int, int]:
    """For each row that has a cell such as "Total": the first column with one."""
    labels: dict[int, int] = {}
    for column, (_, cells) in enumerate(frame.items()):
        if numbers.are_native(cells) or cells.dtype.kind in "Mb":
            continue
        text = spelling.as_text(cells)
        if spelling.characters(text).translate(None, _NUMERALS):
            rows = compute.indices_nonzero(compute.match_substring_regex(text, _LABEL)).to_pylist()
            if len(rows) <= max(len(frame) / 5, 5):  # more are a category, such as "average"
                labels = dict.fromkeys(rows, column) | labels
    return labels
