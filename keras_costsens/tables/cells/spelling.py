"""Cells as text: one spelling for each value, whichever file or data frame it came from."""

import datetime
import decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

MISSING = (
    *("", "-", "--", "\u2013", "\u2014", "?", ".", "\\n", "na", "n/a", "n.a.", "#n/a", "#na"),
    *("<na>", "nan", "-nan", "nat", "null", "#null!", "(null)", "none", "nil", "missing"),
    "(blank)",
)
# Applied to lower-case text, here and inside exported models; both use RE2 patterns.
TIDYING = ((r"[\s\pZ]+", " "), (r"^ | $", ""), (r"^(-?\d+)[.,]00?$", r"\1"))


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_any_real_numeric_dtype(column.dtype)


def as_text(column: pd.Series) -> pa.Array:
    """Each cell as it would stand in a CSV file; "" where there is none."""
    if pd.api.types.infer_dtype(column) == "string":
        cells = pa.array(column, pa.string(), from_pandas=True)
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        return cells.fill_null("")
    if is_numeric(column):
        values = pa.array(column, from_pandas=True)
        if not pa.types.is_floating(values.type):
            return values.cast(pa.string()).fill_null("")
        # A long code must not get an exponent, whatever the other rows hold.
        floats = column.to_numpy(np.float64, na_value=np.nan)
        whole = (floats == np.floor(floats)) & (np.abs(floats) < 2**63)
        digits = pa.array(np.where(whole, floats, 0).astype(np.int64)).cast(pa.string())
        return compute.if_else(whole, digits, values.cast(pa.string())).fill_null("")
    return pa.array(map(_text, column), pa.string())


def _text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return str(int(cell))
    return str(cell)


def native_numbers(column: pd.Series) -> np.ndarray:
    """The cells that are stored as numbers and need no reading; NaN for the others."""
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


def tidy(column: pd.Series) -> pd.Categorical:
    """Cells without letter case, stray spaces, or the ".0" of a whole number."""
    encoded = as_text(column).dictionary_encode()
    # Python lowers Greek and Turkish letters as TensorFlow does; Arrow does not.
    composed = compute.utf8_normalize(encoded.dictionary, "NFC").to_pylist()
    distinct = pa.array([text.lower() for text in composed], pa.string())
    for pattern, replacement in TIDYING:
        distinct = compute.replace_substring_regex(distinct, pattern, replacement)
    return pd.Categorical(distinct.to_pylist()).take(encoded.indices.to_numpy())


def categories(column: pd.Series) -> pd.Categorical:
    """Tidy cells, with every spelling of a missing value as NaN."""
    values = tidy(column)
    return values.remove_categories(values.categories.intersection(MISSING))


def where(column: pd.Series, position: Any) -> str:
    """Names a cell, for an error message."""
    cell = as_text(column.iloc[[position]])[0].as_py()
    return f"{cell[:60]!r} in row {column.index[position]}"
