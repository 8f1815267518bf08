"""Someone's probabilities, from columns of a table."""

import re
from collections.abc import Sequence

import numpy as np

from keras_costsens._utils.checks import SUM_TOLERANCE
from keras_costsens.decisions import both_classes
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.problem.rows import LabelledRows


def probabilities_of(table: LabelledRows) -> tuple[np.ndarray, list[str]]:
    """`(N, K)` in the order of the table's classes, and a note on which column is whose."""
    columns, classes = table.roles.probability, table.formulas.classes
    values = np.column_stack([table.cells[name] for name in columns])
    outside = (values < 0) | (values > 1 + 1e-6)
    if outside.any():
        row, place = np.argwhere(outside)[0]
        raise ValueError(
            f"--probability {columns[place]!r} must be from 0 to 1, but is {values[row, place]:g} "
            f"in row {table.cells.rows[row]}. Percentages and raw scores are not probabilities."
        )
    owners = [class_named_by(name, classes) for name in columns]
    if len(columns) == 1 and len(classes) == 2:
        owner = _owner_of_one(table, owners[0])
        pair = both_classes(np.minimum(values, 1))
        note = f"{columns[0]!r} is taken as the probability of {classes[owner]!r}."
        return pair if owner else pair[:, ::-1], [note]
    if len(columns) != len(classes) or set(owners) != set(range(len(classes))):
        raise ValueError(
            f"--probability needs a column for each of the classes {names.listing(classes)}, with "
            f"a name such as 'probability_{classes[0]}'. Received: {names.listing(columns)}."
        )
    sums = values.sum(axis=1)
    if (off := np.abs(sums - 1) > SUM_TOLERANCE).any():
        raise ValueError(
            f"The --probability columns must sum to 1, but give {sums[off][0]:g} in row "
            f"{table.cells.rows[off.argmax()]}."
        )
    return values[:, np.argsort(np.array(owners))] / sums[:, None], []


def _owner_of_one(table: LabelledRows, named: int | None) -> int:
    """A name such as `model_0` need not mean a class, so only `decide`'s own names are trusted."""
    (column,), classes = table.roles.probability, table.formulas.classes
    if named is not None and column.lower().startswith("probability_"):
        return named
    if not table.roles.positive and named is None:
        raise ValueError(
            f"Say with --positive whether {column!r} is the probability of "
            f"{names.listing(classes, 'or')}."
        )
    if table.roles.positive and named == 0:
        raise ValueError(
            f"{column!r} is named after {classes[0]!r}, but one column is for the positive class. "
            f"If it is the probability of {classes[0]!r}, call it 'probability_{classes[0]}'."
        )
    return 1 if named is None else named


def class_named_by(column: str, classes: Sequence[str]) -> int | None:
    """The longest class name that the column's ends with, as a word."""
    text = spelling.tidy(column)
    fitting = [
        name
        for name in classes
        if re.search(rf"(^p?|[\W_]){re.escape(spelling.tidy(name))}[)\]]?$", text)
    ]
    return classes.index(max(fitting, key=len)) if fitting else None
