"""The label column of a table file."""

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


def read_labels(
    column: pd.Series, positive: str | None, mentioned: Sequence[str]
) -> tuple[list[str], np.ndarray]:
    """The class names, and each row's index into them.

    Classes are sorted, but of two the `positive` or else the rarer comes last. A class is spelled
    as in `mentioned` if it is there, and otherwise as most rows spell it.
    """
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
    text, counts = spelling.as_text(column).to_pandas(), np.bincount(labels)
    classes = [
        spellings.get(level) or text[labels == index].str.strip().mode()[0]
        for index, level in enumerate(cells.levels)
    ]
    rarest = spelling.where(column, (labels == counts.argmin()).argmax())
    last = None if positive is None else classes.index(find_class(positive, classes))
    if last is not None and len(classes) > 2:
        raise ValueError(
            f"--positive needs two classes, but {column.name!r} has {names.listing(classes)}; the "
            f"rarest is {rarest}. Correct them, or give costs with --cost DECISION TRUTH EXPR."
        )
    if counts.min() < _FEWEST_ROWS:
        raise ValueError(
            f"Each class needs {_FEWEST_ROWS} rows or more, and {rarest} has {counts.min()}."
        )
    if len(classes) == 2 and (last == 0 or (last is None and counts[0] < counts[1])):
        return classes[::-1], 1 - labels
    return classes, labels
