"""The label column of a table, and a column of decisions."""

import difflib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.io.cells import names, spelling

MAX_CLASSES = 100
THE_REST = "*"
_FEWEST_ROWS = 5


def find_class(name: str, classes: Sequence[str]) -> str:
    """The class that `name` means, compared as cells are."""
    if name in classes:
        return name
    for candidate in classes:
        if spelling.tidy(candidate) == spelling.tidy(name):
            return candidate
    raise ValueError(f"There is no class {name!r}. {names.suggestion(name, classes)}")


class Labels(NamedTuple):
    """The class names, each row's index into them, and the label's values that make each."""

    classes: list[str]
    indices: np.ndarray
    values: Sequence[Sequence[str]]


def unknown_rows(column: pd.Series, unknown: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """A mask of the rows that have one of the `unknown` values; of `*`, none of the `known`."""
    cells = spelling.categories(column, missing=())
    values = set(map(spelling.tidy, unknown))
    if THE_REST in values:
        values |= set(cells.levels) - set(map(spelling.tidy, known))
    elif "" in values:
        values |= spelling.MISSING - {"none", *map(spelling.tidy, known)}
    return cells.lookup([level in values for level in cells.levels], False)


def require_values(column: pd.Series, wanted: Sequence[str]) -> None:
    present = spelling.stripped(column.drop_duplicates())
    for name in wanted:
        if name.strip() not in ("", THE_REST):
            find_class(name, present)


def read_labels(
    column: pd.Series,
    positive: Sequence[str],
    negative: Sequence[str],
    mentioned: Sequence[str],
    absent: Sequence[str],
    notes: Notes,
) -> Labels:
    """With `positive` values there are two classes, and otherwise one for each value.

    Classes are sorted, but of two the positive or else the rarer comes last. A value is spelled as
    in `positive` or `mentioned` if it is there, and otherwise as most rows spell it. Those in
    `absent` count even if no row has them.
    """
    labels = _values(column, [*absent, *mentioned, *positive, *negative])
    present = set(map(spelling.tidy, labels.classes))
    more = {spelling.tidy(name): name for name in absent if spelling.tidy(name) not in present}
    classes = [*labels.classes, *more.values()]
    labels = Labels(classes, labels.indices, [[name] for name in classes])
    if len(classes) < 2:
        raise _miscounted(column, classes)
    if positive:
        return _in_two(column, labels, positive, negative, notes)
    if len(classes) == 2 and labels.indices.mean() > 0.5:
        return Labels(classes[::-1], 1 - labels.indices, labels.values[::-1])
    return labels


def check_class_sizes(column: pd.Series, labels: Labels, notes: Notes) -> None:
    counts = np.bincount(labels.indices, minlength=len(labels.classes))
    small = [
        f"{spelling.where(column, (labels.indices == index).argmax()) if count else repr(name)} "
        f"has {count}"
        for index, (name, count) in enumerate(zip(labels.classes, counts, strict=True))
        if count < _FEWEST_ROWS
    ]
    if len(counts) - len(small) < 2:
        raise ValueError(
            f"Two classes need {_FEWEST_ROWS} rows or more, but the class of {small[0]}."
        )
    notes.warn(
        *(f"The class of {each} in all: too few rows to learn or to judge." for each in small)
    )


def typed_classes(labels: Labels, column: pd.Series | None) -> np.ndarray:
    """Text; or the numbers or booleans of a data frame's `column`, if each class is one of them."""
    if column is not None and column.dtype.kind in "biuf":
        own = {
            spelling.tidy(spelling.cell_text(value)): value for value in column.unique().tolist()
        }
        typed = [own.get(spelling.tidy(name)) for name in labels.classes]
        typed = [int(value) if type(value) is float and not value % 1 else value for value in typed]
        if list(map(str, typed)) == labels.classes:
            return np.array(typed)
    return np.array(labels.classes, object)


def in_order_of(labels: Labels, stated: Sequence[str]) -> Labels:
    """With more than two classes as they are `stated`, so that grades stay in their order."""
    if len(labels.classes) == 2:
        return labels
    ranks = {spelling.tidy(name): rank for rank, name in enumerate(stated)}
    own_ranks = [ranks.get(spelling.tidy(name), len(ranks)) for name in labels.classes]
    order = np.argsort(own_ranks, kind="stable")
    return Labels(
        classes=[labels.classes[place] for place in order],
        indices=np.argsort(order)[labels.indices],
        values=[labels.values[place] for place in order],
    )


def match_labels(
    column: pd.Series,
    values: Sequence[Sequence[str]],
    positive: Sequence[str],
    negative: Sequence[str],
) -> np.ndarray:
    """The labels of new rows, among classes that are made of those `values`.

    A value that none has is an error, unless it is among the `positive` or the `negative` ones.
    """
    known = {spelling.tidy(value): index for index, own in enumerate(values) for value in own}
    found = _values(column, [*known, *positive, *negative])
    present = set(map(spelling.tidy, found.classes))
    given = dict.fromkeys(map(spelling.tidy, negative), 0)
    given |= dict.fromkeys(map(spelling.tidy, positive), 1)
    wanted = set(map(spelling.tidy, positive))
    disputed = [value for value in given if known.get(value, given[value]) != given[value]]
    forgotten = [value for value in present - wanted if wanted and known.get(value) == 1]
    if given and (len(values) != 2 or disputed or forgotten or wanted - present - set(known)):
        raise ValueError(
            "`positive` or `negative` does not fit the model, whose classes are "
            f"{'; then '.join(map(names.listing, values))}. Of two, the second is the positive one."
        )
    classes_by_value = spelling.with_synonyms(known) | given
    places = []
    for index, name in enumerate(found.classes):
        place = classes_by_value.get(spelling.tidy(name), given.get(THE_REST))
        if place is None:
            cell = spelling.where(column, (found.indices == index).argmax())
            sides = "`positive` or `negative`, or with " if len(values) == 2 else ""
            raise ValueError(
                f"The label {column.name!r} has {cell}, which training did not have. Name it with "
                f"{sides}`unknown` if such rows have no outcome."
            )
        places.append(place)
    return np.array(places)[found.indices]


def read_policy(
    column: pd.Series, decisions: Sequence[str], synonyms: Mapping[str, str]
) -> np.ndarray:
    """Each row's index into `decisions`. `synonyms` are other names for some of them."""
    places = {spelling.tidy(name): place for place, name in enumerate(decisions)}
    for other, name in synonyms.items():
        if name in decisions:
            places.setdefault(spelling.tidy(other), decisions.index(name))
    cells = spelling.categories(column, missing=())
    indices = cells.lookup([places.get(level, -1) for level in cells.levels], -1)
    if indices.min() < 0:
        raise ValueError(
            f"`policy` {column.name!r} must hold the decisions {names.listing(decisions, 'or')}, "
            f"but has {spelling.where(column, indices.argmin())}. To give decisions other names, "
            "use `costs`."
        )
    return indices


def _miscounted(column: pd.Series, classes: Sequence[str]) -> ValueError:
    return ValueError(
        f"The label {column.name!r} must have from 2 classes to the limit of {MAX_CLASSES}. "
        f"It has {len(classes):,}: {names.listing(classes, most=4)}."
    )


def _values(column: pd.Series, mentioned: Sequence[str]) -> Labels:
    spellings = {spelling.tidy(name): name.strip() for name in mentioned}
    # "None" is a common name for a class, and any word may be one if the user says so.
    cells = spelling.categories(column, (spelling.MISSING - {"none", *spellings}) | {""})
    labels, missing = cells.codes, cells.codes < 0
    if missing.any():
        raise ValueError(
            f"The label {column.name!r} is missing: {spelling.where(column, missing.argmax())} "
            f"(rows without one: {missing.sum():,}). To leave those rows out, give "
            "`unknown=''`."
        )
    if len(cells.levels) > MAX_CLASSES:
        raise _miscounted(column, cells.levels)
    text = spelling.as_text(column).to_pandas()
    classes = [
        spellings.get(level) or text[labels == index].str.strip().mode()[0]
        for index, level in enumerate(cells.levels)
    ]
    return Labels(classes, labels, [[name] for name in classes])


def _in_two(
    column: pd.Series,
    values: Labels,
    positive: Sequence[str],
    stated_negative: Sequence[str],
    notes: Notes,
) -> Labels:
    """A class of one value is called by it. One of several is "positive" or "negative"."""
    positive = list(dict.fromkeys(find_class(name, values.classes) for name in positive))
    negative = [name for name in values.classes if name not in positive]
    if not negative:
        raise ValueError(
            "`positive` names every value of the label, which leaves no negative class."
        )
    if THE_REST not in stated_negative:
        _require_stated(column, negative, stated_negative)
    indices = np.isin(values.classes, positive).astype(np.intp)[values.indices]
    if len(values.classes) == 2:
        return Labels([*negative, *positive], indices, [negative, positive])
    classes = [
        own[0] if len(own) == 1 else side
        for own, side in ((negative, "negative"), (positive, "positive"))
    ]
    if names.plain(classes[0]) == names.plain(classes[1]):
        classes[0] = f"not {classes[1]}"
    warnings = [
        f"{name!r} counts as negative, though it is spelled much like {near[0]!r}."
        for name in negative
        if THE_REST in stated_negative
        and (near := difflib.get_close_matches(name, positive, 1, cutoff=0.85))
    ]
    notes.warn(*warnings)
    return Labels(classes, indices, [negative, positive])


def _require_stated(column: pd.Series, others: Sequence[str], negative: Sequence[str]) -> None:
    """Of several values that are not positive, some may mean that the outcome is not known."""
    stated = set(map(spelling.tidy, negative))
    unstated = [name for name in others if spelling.tidy(name) not in stated]
    if negative and unstated:
        raise ValueError(
            f"The label {column.name!r} also has {names.listing(unstated, most=MAX_CLASSES)}. "
            "Add each to `positive` or `negative`, or to `unknown` if such rows have no outcome."
        )
    if len(unstated) > 1:
        raise ValueError(
            f"Besides `positive`, the label {column.name!r} has "
            f"{names.listing(unstated, most=MAX_CLASSES)}. Name the other class with `negative`, "
            "or give `negative='*'` if it is all of these. Give `unknown` for the values of rows "
            "that have no outcome, such as pending or refused cases."
        )
