"""Writing CSV in which text stays text when a spreadsheet opens it."""

from collections.abc import Sequence
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from keras_costsens.tabular.io.cells import numbers, spelling

_FORMULA = r"^[\s\pZ]*[-+=@]|^[\t\r]"
_FORMULA_SIGNS = b"-+=@\t\r"


class CsvWriter:
    """Writes UTF-8 with CR LF, and quotes only where they are needed."""

    def __init__(self, file: IO[bytes], header: Sequence[str], delimiter: str = ",") -> None:
        self._file, self._delimiter = file, delimiter
        self.write([pd.Series([name]) for name in header])

    def write(self, columns: Sequence[pd.Series]) -> None:
        *cells, last = (_written(column, self._delimiter) for column in columns)
        last = compute.binary_join_element_wise(last, "\r\n", "")
        self._file.write(
            spelling.characters(compute.binary_join_element_wise(*cells, last, self._delimiter))
        )


def _written(column: pd.Series, delimiter: str) -> pa.Array:
    text = spelling.as_text(column)
    if spelling.is_numeric(column):
        return text
    characters = spelling.characters(text)
    if any(sign in characters for sign in _FORMULA_SIGNS) and not numbers.read_plain(column, "."):
        text = _inert(column, text)
    special = delimiter + '"\r\n'
    if any(sign in characters for sign in special.encode()):
        doubled = compute.replace_substring(text, '"', '""')
        quoted = compute.binary_join_element_wise('"', doubled, '"', "")
        text = compute.if_else(compute.match_substring_regex(text, f"[{special}]"), quoted, text)
    return text


def _inert(column: pd.Series, text: pa.Array) -> pa.Array:
    """The cells, with an apostrophe before any that a spreadsheet would run as a formula."""
    rows = compute.indices_nonzero(compute.match_substring_regex(text, _FORMULA)).to_numpy()
    if not len(rows):
        return text
    risky = np.zeros(len(text), bool)
    risky[rows] = numbers.read(column.iloc[rows], words=False).unreadable
    return compute.if_else(risky, compute.binary_join_element_wise("'", text, ""), text)
