"""Numbers as people write them, read under both decimal marks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from keras_costsens.tabular.io.cells import spelling
from keras_costsens.tabular.io.cells.units import CURRENCY, MULTIPLIER, PERCENT, PLAIN, WORD

MARKS = (".", ",")
_TO_BARE = (
    (rf"^([-+(]?) ?(?:{CURRENCY}) ?", r"\1"),
    (rf" ?(?:{CURRENCY}|%)([-)]?)$", r"\1"),
    (r"(\d[.,])--?$", r"\1"),  # a whole amount, as in 500,-
    (r"^\( ?(\d.*?) ?\)$", r"-\1"),  # an accountant's negative
    (r"^(\d[^-]*)-$", r"-\1"),
)
_FLAGS = {"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0}
_SPACERS = " '\u2019"


def _pattern(mark: str, other: str) -> str:
    grouped = (
        rf"[1-9]\d{{0,2}}([{other}{_SPACERS}]\d{{3}})+|[1-9]\d?([{other}]\d\d)+[{other}]\d{{3}}"
    )
    return rf"^[-+]?((({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$"


class Numbers(NamedTuple):
    """A column's values under each decimal mark, NaN where a cell is no number under it."""

    by_mark: dict[str, np.ndarray]
    missing: np.ndarray
    units: set[str]

    @property
    def unreadable(self) -> np.ndarray:
        return np.isnan(list(self.by_mark.values())).all(axis=0) & ~self.missing


def are_native(column: pd.Series) -> bool:
    """Whether the cells are stored as numbers. Durations count, in days."""
    return spelling.is_numeric(column) or column.dtype.kind == "m"


def read_plain(column: pd.Series, marks: Sequence[str]) -> Numbers | None:
    """What `read` gives under `marks`, far sooner; or None unless every cell is a bare number."""
    if column.dtype == object:
        return None
    text = spelling.as_text(column)
    others = spelling.characters(text).translate(None, b"0123456789+-eE")
    if others and (len(marks) > 1 or others.replace(marks[0].encode(), b"")):
        return None
    if others.startswith(b","):
        text = compute.replace_substring(text, ",", ".")
    missing = compute.binary_length(text).to_numpy() == 0
    if missing.any():
        text = compute.if_else(missing, None, text)
    try:
        values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    units = {PLAIN} if (np.abs(values) > 1).any() else set()
    return Numbers(dict.fromkeys(marks, values), missing, units)


def read(column: pd.Series, words: bool = True) -> Numbers:
    """Takes separators, currencies, percentages, accountants' negatives, and units if `words`."""
    native = spelling.native_numbers(column)
    if are_native(column):
        return Numbers(dict.fromkeys(MARKS, native), np.isnan(native), set())
    text = compute.utf8_lower(compute.utf8_trim_whitespace(spelling.as_text(column)))
    missing = compute.is_in(text, pa.array([*spelling.MISSING, "unknown"]))
    text = compute.if_else(missing, None, text)
    percent = np.zeros(len(column), bool)
    units: set[str] = set()
    if compute.any(compute.match_substring_regex(text, r"[^-0-9.,e]|-$")).as_py():
        text, percent, units = _without_units(text, words)
    by_mark = {}
    for mark in MARKS:
        values = _under_mark(text, mark) / np.where(percent, 100, 1)
        by_mark[mark] = np.where(np.isnan(native), values, native)
    smallest = np.fmin(np.abs(by_mark["."]), np.abs(by_mark[","]))
    if percent.any():
        units.add(PERCENT)
    if (smallest[~percent] > 1).any():
        units.add(PLAIN)
    return Numbers(by_mark, _mask(missing), units)


def read_flags(column: pd.Series) -> Numbers | None:
    """True as 1 and False as 0; or None unless every cell is one of those four, or missing."""
    cells = spelling.categories(column)
    if not _FLAGS.keys() >= set(cells.levels):
        return None
    values = cells.lookup(map(_FLAGS.get, cells.levels), np.nan)
    return Numbers(dict.fromkeys(MARKS, values), cells.codes < 0, set())


def _without_units(text: pa.Array, words: bool) -> tuple[pa.Array, np.ndarray, set[str]]:
    """The bare numbers, which of them are percentages, and the other units that they had."""
    text = compute.replace_substring_regex(text, r"\pZ+", " ")
    full_width = compute.match_substring_regex(text, "[\uff10-\uff19]")
    if compute.any(full_width).as_py():
        text = compute.if_else(full_width, compute.utf8_normalize(text, "NFKC"), text)
    text = compute.replace_substring_regex(text, "[\u2212\u2013]", "-")
    percent = _mask(compute.match_substring_regex(text, r"%[-)]?$"))
    units = _distinct(text, rf"(?:^|[^a-z])(?P<unit>{CURRENCY})(?:[^a-z]|$)")
    for pattern, replacement in _TO_BARE:
        text = compute.replace_substring_regex(text, pattern, replacement)
    if words and compute.any(compute.match_substring_regex(text, r"\d.*\D$")).as_py():
        pattern = rf"^(?P<number>[-+]?[\d.,' ]*\d)(?P<unit>{WORD})$"
        plain_words = compute.if_else(compute.match_substring_regex(text, MULTIPLIER), None, text)
        units |= _distinct(plain_words, pattern)
        bare = compute.replace_substring_regex(plain_words, pattern, r"\1")
        text = compute.coalesce(bare, text)
    return text, percent, units


def _distinct(text: pa.Array, pattern: str) -> set[str]:
    found = compute.struct_field(compute.extract_regex(text, pattern), "unit").unique().drop_null()
    return {unit.strip() for unit in found.to_pylist()}


def _under_mark(text: pa.Array, mark: str) -> np.ndarray:
    separator = "," if mark == "." else "."
    fitting = compute.match_substring_regex(text, _pattern(mark, separator))
    valid = compute.if_else(fitting, text, None)
    bare = compute.replace_substring_regex(valid, f"[{separator}{_SPACERS}]", "")
    values = compute.replace_substring(bare, mark, ".").cast(pa.float64())
    return values.to_numpy(zero_copy_only=False)


def _mask(flags: Any) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)
