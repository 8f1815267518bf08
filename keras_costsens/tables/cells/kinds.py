"""Telling whether a column holds numbers, dates or categories."""

from typing import NamedTuple

import pandas as pd

from keras_costsens._utils.advice import advice
from keras_costsens.tables.cells import dates, numbers, spelling

# A column of mixed numbers and words is a category up to this many distinct numbers, as in
# "1, 2, 3, more". With more, the words are taken for damage.
_MOST_CODES = 20
_SAMPLE = 5000


class Verdict(NamedTuple):
    kind: str
    warning: str | None = None


def infer(column: pd.Series) -> Verdict:
    if numbers.are_native(column):
        return Verdict("number")
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Verdict("category")
    present = column[spelling.categories(column).codes >= 0]
    sample = present.iloc[:: len(present) // _SAMPLE + 1]
    for kind, read in (("date", dates.read), ("number", numbers.read)):
        if not len(sample) or read(sample).unreadable.mean() >= 0.5:
            continue
        bad = read(present).unreadable
        if not bad.any():
            return Verdict(kind)
        cell, distinct = spelling.where(present, bad.argmax()), present[~bad].nunique()
        problem = f"Column {column.name!r} holds {kind}s, but {cell} is not one"
        if distinct > _MOST_CODES:
            means = advice("the dtype `category`", "--categorical")
            raise ValueError(
                f"{problem}. Correct or empty that cell, or declare a category with {means}."
            )
        if bad.mean() < 0.05 or distinct > 5:
            return Verdict("category", f"{problem}, so it is read as categories.")
    return Verdict("category")
