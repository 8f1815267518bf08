"""Telling a row of totals from a row of data."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import compute

from keras_costsens.tables.cells import dates, numbers, spelling

_SUMS = (
    "(grand |sub-?|running )?totals?|sum|(gesamt|zwischen)?summe|(ins)?gesamt(ergebnis)?|totale"
    "|totaal|totalt|summa|suma|somme|soma|razem|celkem|toplam|overall|all|итого|всего|合計|合计|总计"
)
_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|media": np.mean,
    "median": np.median,
    "min|minimum": np.min,
    "max|maximum": np.max,
    "count": len,
}
_WORDS = "|".join([_SUMS, *_STATISTICS])
# "Total", "TOTAL:", "Total (40 loans)", "Total général", "North Total"
_LABEL = rf"(?i)^\W*(({_WORDS})[\s.:*]*|(sub)?total[\s:(].*|.+ (sub)?total:?\s*)$"
_NUMERALS = b"0123456789.,-+ "


def is_label(cell: object) -> bool:
    return isinstance(cell, str) and bool(re.match(_LABEL, cell))


class Totals:
    """Looks at one chunk of a table.

    A label such as "Total" is not enough, as a firm may be called so. The row must also add up the
    others, or be unlike any row of data.

    Attributes:
        doubtful: The rows that have such a label and gaps, but that could be data.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self.doubtful: list[int] = []

    def find(self, at_end: bool) -> list[int]:
        """The places of the rows of totals. Only the table's last row may lack a label."""
        labels, last = _labels(self._frame), len(self._frame) - 1
        unlabelled = [last] if at_end and last >= 3 and last not in labels else []
        if not labels and not (unlabelled and "" in self._cells(last)):
            return []
        self._body = np.setdiff1d(np.arange(last + 1), [*labels, *unlabelled])
        self._learn_columns()
        found: list[int] = []
        for place in sorted([*labels, *unlabelled]):
            if self._is_total(place, labels.get(place), found[-1] if found else -1):
                found.append(place)
        return found

    def _cells(self, place: int) -> list[str]:
        return [text.strip() for text in spelling.as_text(self._frame.iloc[place]).to_pylist()]

    def _learn_columns(self) -> None:
        self._numbers: dict[int, numbers.Numbers] = {}
        self._dates, self._usually_filled = set(), set()
        sample = self._frame.iloc[self._body[:: len(self._body) // 200 + 1]]
        for column in range(sample.shape[1]):
            cells = sample.iloc[:, column]
            reading = numbers.read(cells)
            if len(cells) and reading.missing.mean() <= 0.1:
                self._usually_filled.add(column)
            if not reading.unreadable.any() and not reading.missing.all():
                self._numbers[column] = numbers.read(self._frame.iloc[:, column])
            elif not reading.missing.all() and not dates.read(cells).unreadable.any():
                self._dates.add(column)

    def _is_total(self, place: int, label: int | None, previous: int) -> bool:
        cells = self._cells(place)
        gaps = {column for column in self._usually_filled if cells[column] in ("", "-")}
        others = self._usually_filled - set(self._numbers) - {label}
        only_figures = bool(others) and others <= gaps
        if label is None:
            sums = self._count_sums(place, previous, open_ended=only_figures)
            return bool(gaps) and sums >= (1 if only_figures else 2)
        # Only beside gaps or sums: alone, such a word is a damaged cell, and an error later.
        is_misplaced = label in self._numbers or label in self._dates
        if is_misplaced and (only_figures or (gaps and not others)):
            return True
        if others and not others & gaps:  # it names a place or a date, as a row of data does
            return label in self._numbers and self._count_sums(place, previous, False) > 0
        if self._count_sums(place, previous, True) or self._is_statistic(place, cells[label]):
            return True
        if len(self._body) and not any(cells[column] for column in self._numbers) and only_figures:
            return True
        if gaps:
            self.doubtful.append(place)
        return False

    def _count_sums(self, place: int, previous: int, open_ended: bool) -> int:
        """The columns in which the row has the sum of all rows, of those above, or of its section.

        If `open_ended`, more than that counts too: the rows may have been filtered since, or begin
        in an earlier chunk.
        """
        above = self._body[self._body < place]
        spans = [self._body, above, above[above > previous]]
        return sum(
            any(
                _is_sum(values[place], values[rows], open_ended and rows is self._body)
                for values in reading.by_mark.values()
                for rows in spans
            )
            for reading in self._numbers.values()
        )

    def _is_statistic(self, place: int, label: str) -> bool:
        """Whether every figure in the row is what its label says, as far as it is rounded."""
        word = label.strip(" .:*").lower()
        function = next((f for words, f in _STATISTICS.items() if re.fullmatch(words, word)), None)
        if function is None:
            return False
        verdicts = []
        for reading in self._numbers.values():
            if not reading.missing[place]:
                verdicts.append(
                    any(
                        np.isclose(values[place], function(known), rtol=0.05)
                        for values in reading.by_mark.values()
                        if len(known := values[self._body][~np.isnan(values[self._body])])
                    )
                )
        return bool(verdicts) and all(verdicts)


def _is_sum(value: float, parts: np.ndarray, or_more: bool) -> bool:
    parts = parts[np.isfinite(parts)]
    # An ordinary value can equal a sum that few rows make, as 1 does in a column of 0s and one 1.
    if np.count_nonzero(parts) < 2 or not abs(value) > np.abs(parts).max():
        return False
    total = parts.sum()
    return bool(
        np.isclose(value, total, rtol=2e-3) or (or_more and len(parts) > 9 and value > total > 0)
    )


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
