"""Telling whether a column holds numbers, dates or categories."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pyarrow import compute

from keras_costsens.tabular.io.cells import dates, names, numbers, spelling, units

# A column of mixed numbers and words is a category up to this many distinct numbers, as in
# "1, 2, 3, more". With more, the words are taken for damage.
_MOST_CODES = 20
_SAMPLE = 5000
_DECLARE = "name the column in `categorical`, or in a data frame give it the dtype category"


class Verdict(NamedTuple):
    kind: str
    warning: str | None = None


def infer(column: pd.Series) -> Verdict:
    if numbers.are_native(column):
        return _of_bare_numbers(column, spelling.native_numbers(column))
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Verdict("category")
    plain = numbers.read_plain(column, ".")
    if plain is not None and not plain.missing.all():
        return _of_bare_numbers(column, plain.by_mark["."])
    present = column[spelling.categories(column).codes >= 0]
    if not len(present):
        return Verdict("category")
    sample = present.iloc[:: len(present) // _SAMPLE + 1]
    return _as_dates(present, sample) or _as_numbers(present, sample) or Verdict("category")


def _of_bare_numbers(column: pd.Series, values: np.ndarray) -> Verdict:
    values = values[~np.isnan(values)]
    like_20230610 = len(values) and ((values > 19e6) & (values < 21e6)).all()
    if like_20230610 and not dates.read(column).unreadable.any():
        return Verdict("date")
    return Verdict("number") if numbers.are_native(column) else _numbers_or_codes(column)


def _numbers_or_codes(column: pd.Series) -> Verdict:
    text = spelling.as_text(column)
    if not compute.any(compute.match_substring_regex(text, r"^0\d\d+$")).as_py():
        return Verdict("number")
    return Verdict(
        "number",
        f"Column {column.name!r} is read as numbers, though some begin with a zero and look like "
        f"codes. If they are, {_DECLARE}.",
    )


def _as_dates(present: pd.Series, sample: pd.Series) -> Verdict | None:
    reading = dates.read(sample)
    if np.mean(reading.unreadable | reading.loose) < 0.5:
        return _despite("date", present, dates.read(present).unreadable)
    if np.mean(reading.counted) < 1 and not reading.unreadable.any():
        whole = dates.read(present)
        is_numbers = np.any(whole.counted) and np.all(whole.loose)
        return None if is_numbers or whole.unreadable.any() else Verdict("date")
    return None


def _as_numbers(present: pd.Series, sample: pd.Series) -> Verdict | None:
    if numbers.read(sample).unreadable.mean() >= 0.5:
        return None
    reading = numbers.read(present)
    found = units.named(reading.units)
    if not all(map(units.is_currency, found)) and (len(found) > 1 or reading.unreadable.any()):
        # Such as "3 years" beside "10+ years", or addresses.
        bare = numbers.read(present, words=False).unreadable
        if bare.mean() < 0.5:
            return _despite("number", present, bare)
        if len(found) <= 4 and present[~reading.unreadable].nunique() > _MOST_CODES:
            odd = names.listing(found)
            if reading.unreadable.any():
                odd += f", and other text in row {present.index[reading.unreadable.argmax()]}"
            problem = f"Column {present.name!r} has numbers with {odd}"
            return Verdict("category", f"{problem}, so it is read as categories.")
        return None
    verdict = _despite("number", present, reading.unreadable)
    return _numbers_or_codes(present) if verdict == Verdict("number") else verdict


def _despite(kind: str, present: pd.Series, bad: np.ndarray) -> Verdict | None:
    """For a column most of whose cells are of that kind."""
    if not bad.any():
        return Verdict(kind)
    row, distinct = bad.argmax(), present[~bad].nunique()
    if distinct > _MOST_CODES:
        raise ValueError(
            f"Column {present.name!r} holds {kind}s, but {spelling.where(present, row)} is not "
            f"one. Correct or empty that cell, or {_DECLARE}."
        )
    if bad.mean() < 0.05 or distinct > 5:
        # A warning is stored with the report, so it does not quote the cell.
        return Verdict(
            "category",
            f"Column {present.name!r} holds {kind}s, but the cell in row {present.index[row]} is "
            "not one, so it is read as categories.",
        )
    return None
