"""Cells as text: one spelling for each value, whichever file or data frame it came from."""

import dataclasses
import datetime
import decimal
import re
import unicodedata
from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

MISSING = frozenset(
    {"", "-", "--", "\u2013", "\u2014", "?", ".", "\\n", "(blank)", "(null)", "missing"}
    | {"na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat"}
    | {"null", "#null!", "none", "nil"}
)
# Namibia, or no insurance. They are categories where training had them, and otherwise missing.
MAYBE_WORDS = frozenset({"na", "none", "nil"})
NEVER_WORDS = MISSING - MAYBE_WORDS
# Applied to lower-case text, here and inside exported models, so both `re` and RE2 must take them.
TIDYING = (
    ("[\t\n\f\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+", " "),
    ("^ | $", ""),
    ("^(-?[0-9]+)[.,]00?$", r"\1"),
)
_TIDYING = [(re.compile(pattern), replacement) for pattern, replacement in TIDYING]
_NUMBER_STARTS = tuple("-0123456789")
_LARGEST_INTEGER = 2**63
_YES = frozenset({"true", "1", "yes", "t", "y"})
_NO = frozenset({"false", "0", "no", "f", "n"})


@dataclasses.dataclass(frozen=True)
class Categories:
    """A column of words. `codes` are places among the sorted `levels`, or -1 for a missing cell."""

    codes: np.ndarray
    levels: list[str]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray) -> "Categories":
        return Categories(self.codes[rows], self.levels)

    def counts(self) -> np.ndarray:
        """The number of cells of each level."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels))

    def lookup(self, by_level: Any, missing: Any) -> np.ndarray:
        """For each cell, the entry of `by_level` for its level."""
        return np.array([*by_level, missing])[self.codes]

    def followed_by(self, other: "Categories") -> "Categories":
        levels = sorted({*self.levels, *other.levels})
        places = {level: place for place, level in enumerate(levels)}
        codes = [part.lookup(map(places.get, part.levels), -1) for part in (self, other)]
        return Categories(np.concatenate(codes), levels)


def is_numeric(column: pd.Series) -> bool:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return dtype.kind in "iuf"
    return pd.api.types.is_any_real_numeric_dtype(dtype)


def as_text(column: pd.Series) -> pa.Array:
    """Each cell as it would stand in a CSV file; "" where there is none."""
    if is_numeric(column):
        return _numbers_as_text(column)
    if pd.api.types.infer_dtype(column) != "string":
        return pa.array(map(cell_text, column), pa.string())
    cells = pa.array(column.array, pa.string(), from_pandas=True)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    return cells.fill_null("") if cells.null_count else cells


def stripped(cells: pd.Series) -> list[str]:
    """The text of a few cells, without the spaces around it."""
    return [text.strip() for text in as_text(cells).to_pylist()]


def _numbers_as_text(column: pd.Series) -> pa.Array:
    values = pa.array(column, from_pandas=True)
    text = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        # A long code must not get an exponent.
        floats = column.to_numpy(np.float64, na_value=np.nan)
        whole = (floats == np.floor(floats)) & (np.abs(floats) < _LARGEST_INTEGER)
        if whole.any():
            digits = pa.array(np.where(whole, floats, 0).astype(np.int64)).cast(pa.string())
            text = compute.if_else(whole, digits, text)
    return text.fill_null("")


def cell_text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _LARGEST_INTEGER:
        return str(int(cell))
    return str(cell)


def characters(text: pa.Array) -> bytes:
    """All the cells end to end, to search them in one go."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return b""
    bounds = np.frombuffer(offsets, np.int32)
    return data[bounds[text.offset] : bounds[text.offset + len(text)]].to_pybytes()


def native_numbers(column: pd.Series) -> np.ndarray:
    """The cells that are stored as numbers and need no reading; NaN for the others."""
    if isinstance(column.dtype, np.dtype) and is_numeric(column):
        return np.asarray(column.array, np.float64)
    if is_numeric(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind == "m":
        return native_numbers(column / pd.Timedelta(days=1))
    if column.dtype != object:
        return np.full(len(column), np.nan)
    kinds = int, float, np.integer, np.floating, decimal.Decimal
    return np.array(
        [cell if isinstance(cell, kinds) and type(cell) is not bool else np.nan for cell in column],
        np.float64,
    )


def tidy(text: str) -> str:
    """Without letter case, stray spaces, or the ".0" of a whole number."""
    # Python lowers Greek and Turkish letters as TensorFlow does; Arrow does not.
    text = unicodedata.normalize("NFC", text).lower()
    if text.isalnum():
        return text
    if text.isprintable() and not text.lstrip().startswith(_NUMBER_STARTS):
        return " ".join(text.split())  # the only printable space is the plain one
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    return text


def categories(column: pd.Series, missing: Container[str] = MISSING) -> Categories:
    """The tidy cells."""
    encoded = as_text(column).dictionary_encode()
    distinct = [tidy(text) for text in encoded.dictionary.to_pylist()]
    levels = sorted({text for text in distinct if text not in missing})
    places = {text: place for place, text in enumerate(levels)}
    codes = np.array([places.get(text, -1) for text in distinct], np.intp)
    return Categories(codes[encoded.indices.to_numpy()], levels)


def with_synonyms(by_value: Mapping[str, int]) -> dict[str, int]:
    """If the tidy values are only a yes and a no, each under its other spellings too."""
    found = dict(by_value)
    if found.keys() <= _YES | _NO:
        for spellings in (_YES, _NO):
            present = spellings & by_value.keys()
            if len(present) == 1:
                found |= dict.fromkeys(sorted(spellings), by_value[min(present)])
    return found


def where(column: pd.Series, position: Any) -> str:
    """Names a cell, for an error message."""
    cell = as_text(column.iloc[[position]])[0].as_py()
    return f"{cell[:60]!r} in row {column.index[position]}"
