"""Someone's probabilities, from columns of a table."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens._utils.notes import Notes
from keras_costsens.core.checks import SUM_TOLERANCE
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.typed_table import TypedTable
from keras_costsens.tabular.problem.problem import Problem

LARGEST_SCORE = 1 + 1e-6


def scored_classes(problem: Problem) -> list[str]:
    """The classes of the costs that have a column of scores. Some rows may happen to lack one."""
    classes = problem.priced_classes
    places = (_class_named_by(name, classes) for name in problem.probability)
    return list(dict.fromkeys(classes[place] for place in places if place is not None))


def score_columns(
    problem: Problem, classes: Sequence[str], notes: Notes | None = None
) -> dict[int, str]:
    """By the index of its class, and in that order: each column, or the one for two classes."""
    columns = problem.probability
    owners = [_class_named_by(name, classes) for name in columns]
    if len(columns) == 1 and len(classes) == 2:
        owner = _owner_of_one(problem, classes, owners[0])
        if notes:
            notes.note(f"{columns[0]!r} is taken as the probability of {classes[owner]!r}.")
        return {owner: columns[0]}
    if len(columns) != len(classes) or set(owners) != set(range(len(classes))):
        raise ValueError(
            f"`probability` needs a column for each of the classes {names.listing(classes)}, with "
            f"a name such as 'probability_{classes[0]}'. Received: {names.listing(columns)}."
        )
    return {index: columns[owners.index(index)] for index in range(len(classes))}


def checked_scores(cells: TypedTable, columns: Sequence[str]) -> np.ndarray:
    """`(N, columns)`."""
    values = np.column_stack([cells[name] for name in columns])
    if (missing := np.isnan(values)).any():
        row, place = np.argwhere(missing)[0]
        raise ValueError(
            f"`probability` {columns[place]!r} needs a value in every row, but has none in row "
            f"{cells.rows[row]}."
        )
    if (outside := (values < 0) | (values > LARGEST_SCORE)).any():
        row, place = np.argwhere(outside)[0]
        raise ValueError(
            f"`probability` {columns[place]!r} must be from 0 to 1, but is "
            f"{values[row, place]:g} in row {cells.rows[row]}. "
            "Percentages and raw scores are not probabilities."
        )
    sums = values.sum(axis=1)
    if len(columns) > 1 and (off := np.abs(sums - 1) > SUM_TOLERANCE).any():
        raise ValueError(
            f"The `probability` columns must sum to 1, but give {sums[off][0]:g} in row "
            f"{cells.rows[off.argmax()]}."
        )
    return np.minimum(values, 1)


def by_class(scores: Any, first_class: int, xp: Any = np) -> Any:
    """Probabilities `(N, K)`, from scores whose first column is that of `first_class`."""
    if scores.shape[-1] > 1:
        return scores / xp.sum(scores, axis=-1, keepdims=True)
    return xp.concatenate([1 - scores, scores] if first_class else [scores, 1 - scores], axis=-1)


def _owner_of_one(problem: Problem, classes: Sequence[str], named: int | None) -> int:
    """A name such as `model_0` need not mean a class, so only `decide`'s own names are trusted."""
    (column,) = problem.probability
    if named is not None and column.lower().startswith("probability_"):
        return named
    if not problem.positive and named is None:
        raise ValueError(
            f"Say with `positive` whether {column!r} is the probability of "
            f"{names.listing(classes, 'or')}."
        )
    if problem.positive and named == 0:
        raise ValueError(
            f"{column!r} is named after {classes[0]!r}, but one column is for the positive class. "
            f"If it is the probability of {classes[0]!r}, call it 'probability_{classes[0]}'."
        )
    return 1 if named is None else named


def _class_named_by(column: str, classes: Sequence[str]) -> int | None:
    """The longest class name that the column's ends with, as a word."""
    text = spelling.tidy(column)
    fitting = [
        name
        for name in classes
        if re.search(rf"(^p?|[\W_]){re.escape(spelling.tidy(name))}[)\]]?$", text)
    ]
    return classes.index(max(fitting, key=len)) if fitting else None
