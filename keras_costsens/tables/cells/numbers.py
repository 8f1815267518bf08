"""Numbers as people write them, read under both decimal marks."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from keras_costsens.tables.cells import spelling

_CODES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|brl|mxn|sek|nok|dkk|pln|czk|huf|zar|kr|z\u0142"
_CURRENCY = rf"(?:us|[racs])?\p{{Sc}}|{_CODES}"
_TO_BARE = (
    (rf"^([-+(]?) ?(?:{_CURRENCY}) ?", r"\1"),
    (rf" ?(?:{_CURRENCY}|%)([-)]?)$", r"\1"),
    (r"(\d[.,])--?$", r"\1"),  # a whole amount, as in 500,-
    (r"^\( ?(\d.*?) ?\)$", r"-\1"),  # an accountant's negative
    (r"^(\d[^-]*)-$", r"-\1"),
)
# Units that may not share a column: 5 beside 5% is surely not 500%.
PERCENT, PLAIN = "%", "plain numbers"
_SPACERS = " '\u2019"


def _pattern(mark: str, other: str) -> str:
    grouped = (
        rf"[1-9]\d{{0,2}}([{other}{_SPACERS}]\d{{3}})+|[1-9]\d?([{other}]\d\d)+[{other}]\d{{3}}"
    )
    return rf"^[-+]?((({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$"


class Readings(NamedTuple):
    """A column's values under each decimal mark, NaN where a cell is no number under it."""

    by_mark: dict[str, np.ndarray]
    missing: np.ndarray
    units: set[str]

    @property
    def unreadable(self) -> np.ndarray:
        return np.isnan(self.by_mark["."]) & np.isnan(self.by_mark[","]) & ~self.missing


def read(column: pd.Series) -> Readings:
    native = spelling.native_numbers(column)
    if spelling.is_numeric(column) or column.dtype.kind == "m":
        return Readings({".": native, ",": native}, np.isnan(native), set())
    text = compute.utf8_lower(compute.utf8_trim_whitespace(spelling.as_text(column)))
    missing = compute.is_in(text, pa.array([*spelling.MISSING, "unknown"]))
    text = compute.if_else(missing, None, text)
    percent, units = np.zeros(len(column), bool), set()
    if compute.any(compute.match_substring_regex(text, r"[^-0-9.,e]|-$")).as_py():
        text = compute.replace_substring_regex(text, r"\pZ+", " ")
        full_width = compute.match_substring_regex(text, "[\uff10-\uff19]")
        if compute.any(full_width).as_py():
            text = compute.if_else(full_width, compute.utf8_normalize(text, "NFKC"), text)
        text = compute.replace_substring_regex(text, "[\u2212\u2013]", "-")
        percent = _mask(compute.match_substring_regex(text, r"%[-)]?$"))
        signs = compute.extract_regex(text, rf"(?P<sign>{_CURRENCY})")
        units = set(compute.struct_field(signs, 0).unique().drop_null().to_pylist())
        for pattern, replacement in _TO_BARE:
            text = compute.replace_substring_regex(text, pattern, replacement)
    by_mark = {}
    for mark, other in (".,", ",."):
        valid = compute.if_else(
            compute.match_substring_regex(text, _pattern(mark, other)), text, None
        )
        bare = compute.replace_substring_regex(valid, f"[{other}{_SPACERS}]", "")
        values = compute.replace_substring(bare, mark, ".").cast(pa.float64())
        values = values.to_numpy(zero_copy_only=False) / np.where(percent, 100, 1)
        by_mark[mark] = np.where(np.isnan(native), values, native)
    plain = np.fmin(*map(np.abs, by_mark.values()))[~percent]
    if percent.any():
        units.add(PERCENT)
    if (plain > 1).any():
        units.add(PLAIN)
    return Readings(by_mark, _mask(missing), units)


def _mask(flags: Any) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)
