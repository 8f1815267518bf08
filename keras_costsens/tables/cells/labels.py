"""The label column of a table file."""

import dataclasses
import difflib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from keras_costsens.tables.cells import names, spelling

MAX_CLASSES = 100
_FEWEST_ROWS = 5


def find_class(name: str, classes: Sequence[str]) -> str:
    """The class that `name` means, compared as cells are."""
    if name in classes:
        return name
    for candidate in classes:
        if spelling.tidy(candidate) == spelling.tidy(name):
            return candidate
    raise ValueError(f"There is no class {name!r}. {names.suggestion(name, classes)}")


@dataclasses.dataclass(frozen=True)
class Labels:
    """The class names, each row's index into them, and what the user should know of them."""

    classes: list[str]
    indices: np.ndarray
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


def read_labels(column: pd.Series, positive: Sequence[str], mentioned: Sequence[str]) -> Labels:
    """With `positive` values there are two classes, and otherwise one for each value.

    Classes are sorted, but of two the positive or else the rarer comes last. A value is spelled as
    in `positive` or `mentioned` if it is there, and otherwise as most rows spell it.
    """
    labels = _values(column, [*mentioned, *positive])
    counts = np.bincount(labels.indices)
    if positive:
        labels = _in_two(labels, positive)
    elif len(counts) == 2 and counts[0] < counts[1]:
        labels = Labels(labels.classes[::-1], 1 - labels.indices)
    counts = np.bincount(labels.indices)
    small = [
        f"{spelling.where(column, (labels.indices == index).argmax())} has {count}"
        for index, count in enumerate(counts)
        if count < _FEWEST_ROWS
    ]
    if len(counts) - len(small) < 2:
        raise ValueError(
            f"Two classes need {_FEWEST_ROWS} rows or more, but the class of {small[0]}."
        )
    warnings = [f"The class of {each} in all: too few rows to learn or to judge." for each in small]
    return dataclasses.replace(labels, warnings=[*labels.warnings, *warnings])


def _values(column: pd.Series, mentioned: Sequence[str]) -> Labels:
    spellings = {spelling.tidy(name): name.strip() for name in mentioned}
    # "None" is a common name for a class, and any word may be one if the user says so.
    cells = spelling.categories(column, (spelling.MISSING - {"none", *spellings}) | {""})
    labels, missing = cells.codes, cells.codes < 0
    if missing.any():
        raise ValueError(
            f"The label {column.name!r} is missing: {spelling.where(column, missing.argmax())} "
            f"(rows without one: {missing.sum():,}). Fill in or remove those rows."
        )
    if not 2 <= len(cells.levels) <= MAX_CLASSES:
        raise ValueError(
            f"The label {column.name!r} must have from 2 classes to the limit of {MAX_CLASSES}. "
            f"It has {len(cells.levels):,}: {names.listing(cells.levels, most=4)}."
        )
    text = spelling.as_text(column).to_pandas()
    classes = [
        spellings.get(level) or text[labels == index].str.strip().mode()[0]
        for index, level in enumerate(cells.levels)
    ]
    return Labels(classes, labels)


def _in_two(values: Labels, positive: Sequence[str]) -> Labels:
    """A class of one value is called by it. One of several is "positive" or "negative"."""
    positive = list(dict.fromkeys(find_class(name, values.classes) for name in positive))
    negative = [name for name in values.classes if name not in positive]
    if not negative:
        raise ValueError(
            "--positive names every value of the label, which leaves no negative class."
        )
    indices = np.isin(values.classes, positive).astype(np.intp)[values.indices]
    if len(values.classes) == 2:
        return Labels([*negative, *positive], indices)
    classes = [
        own[0] if len(own) == 1 else side
        for own, side in ((negative, "negative"), (positive, "positive"))
    ]
    if names.plain(classes[0]) == names.plain(classes[1]):
        classes[0] = f"not {classes[1]}"
    note = (
        f"The positive class, {classes[1]!r}, is {names.listing(positive, most=MAX_CLASSES)}. "
        f"The negative class, {classes[0]!r}, is {names.listing(negative, most=MAX_CLASSES)}."
    )
    warnings = [
        f"{name!r} counts as negative, though it is spelled much like {near[0]!r}."
        for name in negative
        if (near := difflib.get_close_matches(name, positive, 1, cutoff=0.85))
    ]
    return Labels(classes, indices, [note], warnings)
