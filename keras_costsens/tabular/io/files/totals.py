"""Telling a row of totals from a row of data."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import compute

from keras_costsens.tabular.io.cells import numbers, spelling
from keras_costsens.tabular.io.files.body import Body, row_texts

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


def is_label(cell: object) -> bool:
    return isinstance(cell, str) and bool(re.match(_LABEL, cell))


def find_totals(frame: pd.DataFrame, at_end: bool) -> tuple[list[int], list[int]]:
    """The places of a chunk's totals, and of rows that are labelled so but could be data."""
    labels = _labels(frame)
    last_rows = range(max(len(frame) - _LAST_ROWS, 3), len(frame)) if at_end else ()
    suspects = sorted({*labels, *(place for place in last_rows if "" in row_texts(frame, place))})
    if not suspects:
        return [], []
    judge, totals, doubtful = _Judge(frame, suspects, labels), [], []
    for place in suspects:
        if judge.is_total(place):
            totals.append(place)
            judge.leave_out(place)
        elif place in labels and judge.has_gaps(place):
            doubtful.append(place)
    return totals, doubtful


class _Judge:
    """A label such as "Total" is not enough, as a firm may be called so."""

    def __init__(self, frame: pd.DataFrame, suspects: list[int], labels: dict[int, int]) -> None:
        self._frame, self._labels = frame, labels
        places = np.arange(len(frame))
        self._body = Body(frame.iloc[np.setdiff1d(places, suspects)])
        self._rows = np.setdiff1d(places, list(labels))  # those that totals may add up
        self._previous = -1
        self._readings = {
            column: list(numbers.read(frame.iloc[:, column]).by_mark.values())
            for column in self._body.numeric
        }

    def leave_out(self, place: int) -> None:
        self._rows, self._previous = self._rows[self._rows != place], place

    def has_gaps(self, place: int) -> bool:
        cells = row_texts(self._frame, place)
        return any(not cells[column] for column in self._body.usually_filled)

    def is_total(self, place: int) -> bool:
        body, cells, label = self._body, row_texts(self._frame, place), self._labels.get(place)
        sums, figures = self._count_sums(place), body.figures(cells)
        if label is not None and sums >= 2 and len(self._rows) > 1:
            return True
        if body.recognises(cells):
            return False
        # The columns in which a row of data would say who, where or when.
        telling = body.usually_filled - body.numeric - {label}
        is_silent = not any(cells[column] for column in telling)
        if label is None:
            if telling and is_silent:
                return sums >= 1 or self._exceeds_a_sum(place)
            return sums >= 2 and 2 * sums >= figures
        if sums or self._is_statistic(place, cells[label]):
            return True
        if not is_silent:
            return False
        if re.fullmatch(_BARE_LABEL, cells[label], re.IGNORECASE) and self._exceeds_a_sum(place):
            return True
        follows_totals = place == self._previous + 1 > 0
        is_out_of_place = label not in body.words
        return self.has_gaps(place) and (follows_totals or is_out_of_place or not figures)

    def _count_sums(self, place: int) -> int:
        """In how many columns the row sums up all others, those above it, or its section."""
        others = self._rows[self._rows != place]
        if len(others) == 1:  # a table of one row, whose totals repeat it
            return sum(values[place] == values[others[0]] for values, *_ in self._readings.values())
        above = others[others < place]
        spans = [others, above, above[above > self._previous]]
        return sum(
            any(_is_sum(values[place], values[rows]) for values in readings for rows in spans)
            for readings in self._readings.values()
        )

    def _exceeds_a_sum(self, place: int) -> bool:
        """As totals do that include rows since filtered out, or those of an earlier chunk."""
        others = self._rows[self._rows != place]
        for values, *_ in self._readings.values():
            parts = np.nan_to_num(np.abs(values[others]))
            if np.count_nonzero(parts) >= 10 and values[place] > parts.sum():
                return True
        return False

    def _is_statistic(self, place: int, label: str) -> bool:
        """Whether every figure in the row is what its label says, as far as it is rounded."""
        named = [
            f for words, f in _STATISTICS.items() if re.match(rf"\W*({words})\b", label.lower())
        ]
        others, verdicts = self._rows[self._rows != place], []
        for readings in self._readings.values():
            known = [
                values for values in readings if np.isfinite(values[[place, *others]]).sum() > 1
            ]
            if named and any(np.isfinite(values[place]) for values in known):
                verdicts.append(
                    any(_is_near(values[place], named[0], values[others]) for values in known)
                )
        return bool(verdicts) and all(verdicts)


def _is_near(value: float, statistic: Callable[[np.ndarray], Any], parts: np.ndarray) -> bool:
    return bool(np.isclose(value, statistic(parts[np.isfinite(parts)]), rtol=0.05))


def _is_sum(value: float, parts: np.ndarray) -> bool:
    parts = parts[np.isfinite(parts)]
    # An ordinary value can equal a sum that few rows make, as 1 does in a column of 0s and one 1.
    if np.count_nonzero(parts) < 2 or not abs(value) > np.abs(parts).max():
        return False
    return bool(np.isclose(value, parts.sum(), rtol=2e-3))


def _labels(frame: pd.DataFrame) -> dict[int, int]:
    """For each row that has a cell such as "Total": the first column with one."""
    labels: dict[int, int] = {}
    for column, (_, cells) in enumerate(frame.items()):
        if numbers.are_native(cells) or cells.dtype.kind in "Mb":
            continue
        text = spelling.as_text(cells)
        if spelling.characters(text).translate(None, _NUMERALS):
            places = compute.indices_nonzero(
                compute.match_substring_regex(text, _LABEL)
            ).to_pylist()
            if len(places) <= max(len(frame) / 5, 5):  # more are a category, such as "average"
                labels = dict.fromkeys(places, column) | labels
    return labels
