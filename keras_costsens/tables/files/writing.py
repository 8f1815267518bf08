"""Writing CSV in which text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Sequence
from typing import IO

import pandas as pd
from pyarrow import compute

from keras_costsens.tables.cells import numbers, spelling


def inert(column: pd.Series) -> list[str]:
    """The cells, with an apostrophe before any that a spreadsheet would run as a formula."""
    text = spelling.as_text(column)
    listed = text.to_pylist()
    risky = compute.match_substring_regex(text, r"^[\s\pZ]*[-+=@]|^[\t\r]")
    if len(rows := compute.indices_nonzero(risky).to_numpy()):
        for row in rows[numbers.read(column.iloc[rows]).unreadable]:
            listed[row] = "'" + listed[row]
    return listed


class CsvWriter:
    def __init__(self, file: IO[str], header: Sequence[str]) -> None:
        self._writer = csv.writer(file)
        self._writer.writerow(inert(pd.Series(header)))

    def write(self, columns: Sequence[pd.Series]) -> None:
        self._writer.writerows(zip(*map(inert, columns), strict=True))
