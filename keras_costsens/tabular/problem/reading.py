"""Reading labelled rows from a file: to learn from, to judge a model on, or with their scores."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.decisions import rows_by_class
from keras_costsens.tabular.io.added_columns import earlier_outputs
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.cells.reader import ColumnReader
from keras_costsens.tabular.io.files.table_file import TableFile
from keras_costsens.tabular.io.typed import Column, TypedTable
from keras_costsens.tabular.problem.assumptions import check_assumptions, merged
from keras_costsens.tabular.problem.costs import Costs
from keras_costsens.tabular.problem.labels import (
    THE_REST,
    Labels,
    in_order_of,
    match_labels,
    read_labels,
    read_policy,
    require_values,
    unknown_rows,
)
from keras_costsens.tabular.problem.limits import group_columns
from keras_costsens.tabular.problem.outcomes import refuse_telling_gaps
from keras_costsens.tabular.problem.request import Request
from keras_costsens.tabular.problem.roles import Roles
from keras_costsens.tabular.problem.rows import LabelledRows
from keras_costsens.tabular.problem.scores import class_named_by


def read_table(request: Request, roles: Roles) -> LabelledRows:
    """A table that settles its own classes and types. With scores, it has no features."""
    with request.open(roles.mentioned) as file:
        roles = roles.spelled_as_in(file)
        left_out = file.columns if roles.probability else [*roles.special, *roles.ignore]
        candidates = [name for name in file.columns if name not in left_out]
        remedy = ", or give it to --ignore" if candidates else ""
        file.require([*roles.special, *_with_headings(file, candidates)], remedy)
        whole = file.read()
    _check_label_values(whole[roles.label], roles)
    frame = _with_outcomes(whole, roles, [*roles.positive, *roles.negative])
    labels = _labels(frame[roles.label], request, roles)
    formulas = _formulas(request, roles, labels.classes, file.columns)
    priced = [column.name for column in formulas.all_columns]
    if both := set(priced) & set(roles.categorical):
        raise ValueError(f"Costs need numbers, but {names.listing(both)} is --categorical.")
    _refuse_label_in(formulas, roles)
    file.require(priced)

    aside = [n for n in _aside(file, frame) if n in candidates and n not in roles.categorical]
    decided = earlier_outputs(file.columns, [*labels.classes, *chain(*labels.values)])
    decided = [name for name in decided if name in candidates and name not in roles.trust]
    features = [name for name in candidates if name not in [*aside, *decided]]
    # With scores there are no features, and a policy is checked against the other columns.
    others = file.columns if roles.probability and roles.policy else roles.ignore
    kinds = dict.fromkeys(roles.categorical, "category") | dict.fromkeys(priced, "number")
    reader = request.reader(file, chunked=False)
    cells = reader.learn(frame[list(dict.fromkeys([*features, *priced]))], kinds)
    formulas = dataclasses.replace(formulas, learnt=cells.select(priced).columns)
    table = LabelledRows(
        source=PurePath(file.name).name,
        roles=roles,
        cells=cells,
        feature_names=features,
        labels=labels.indices,
        label_values=labels.values,
        formulas=formulas,
        ignored=_readable(
            frame, [name for name in others if name not in [*priced, *roles.special]]
        ),
        unknown_rows=len(whole) - len(frame),
        notes=[*file.notes, *request.notes, *_left_out_notes(aside, decided)],
        warnings=labels.warnings,
    )
    refuse_telling_gaps(table.formulas, table.cells, table.labels)
    table = dataclasses.replace(table, formulas=_aligned(formulas, table.typical_costs))
    return _with_roles(table, frame, reader)


def read_like(
    file: TableFile,
    request: Request,
    roles: Roles,
    features: Sequence[Column],
    formulas: Costs,
    label_values: Sequence[Sequence[str]],
) -> LabelledRows:
    """More rows for the features, classes and formulas of another table, or of a model."""
    roles = dataclasses.replace(roles, ignore=(), categorical=()).spelled_as_in(file)
    columns = formulas.with_features(features, outcomes=True)
    file.require([*roles.special, *file.find(columns)])
    _refuse_label_in(formulas, roles)
    whole = file.read()
    frame = _with_outcomes(whole, roles, [*chain(*label_values), *roles.positive, *roles.negative])
    labels = match_labels(frame[roles.label], label_values, roles.positive, roles.negative)
    reader = request.reader(file, chunked=False)
    cells = reader.read(frame, columns)
    reader.refuse_other_scales(roles.trust)
    table = LabelledRows(
        source=PurePath(file.name).name,
        roles=roles,
        cells=cells,
        feature_names=[column.name for column in features],
        labels=labels.indices,
        label_values=labels.values,
        formulas=formulas,
        unknown_rows=len(whole) - len(frame),
        notes=file.notes,
    )
    return _with_roles(table, frame, reader)


def read_test_rows(request: Request, like: LabelledRows) -> LabelledRows:
    """The rows of a second file, with all the columns of the first under the same names."""
    with request.open([like.roles.label, *like.feature_names]) as file:
        trust = [name for name in like.roles.trust if names.lookup(name, ["*", *file.columns])]
        roles = dataclasses.replace(like.roles, trust=trust)
        return read_like(file, request, roles, like.cells.columns, like.formulas, like.label_values)


def _check_label_values(column: pd.Series, roles: Roles) -> None:
    if roles.negative and not roles.positive:
        raise ValueError("--negative names the other class of two, so it needs --positive.")
    if THE_REST in roles.unknown and not roles.negative:
        raise ValueError("--unknown '*' needs both --positive and --negative, to tell the rest.")
    if THE_REST in roles.negative or not roles.positive:
        require_values(column, roles.unknown)  # nothing else would show a misspelt one


def _with_outcomes(frame: pd.DataFrame, roles: Roles, known: Sequence[str]) -> pd.DataFrame:
    """The rows that have an outcome. The `known` values of the label are those of classes."""
    lists = [roles.positive, roles.negative, roles.unknown]
    counts = Counter(chain.from_iterable(set(map(spelling.tidy, each)) for each in lists))
    if twice := [value for value, count in counts.items() if count > 1]:
        raise ValueError(
            f"{twice[0]!r} can be in only one of --positive, --negative and --unknown."
        )
    if not roles.unknown:
        return frame
    kept = ~unknown_rows(frame[roles.label], roles.unknown, known)
    if not kept.any():
        raise ValueError(f"No row has an outcome: every {roles.label!r} is --unknown.")
    return frame[kept]


def _labels(column: pd.Series, request: Request, roles: Roles) -> Labels:
    truths = request.matrix.truths if request.matrix else [e.truth for e in request.entries]
    # Scores have a column for a class even if these rows happen to lack it.
    places = [class_named_by(name, truths) for name in roles.probability]
    named = list(dict.fromkeys(truths[place] for place in places if place is not None))
    scored = named if roles.probability else None
    labels = read_labels(column, roles.positive, roles.negative, truths, scored)
    return in_order_of(labels, truths) if request.matrix else labels


def _formulas(
    request: Request, roles: Roles, classes: Sequence[str], columns: Sequence[str]
) -> Costs:
    numbers = merged({}, request.numbers, request.variations, columns)
    formulas = Costs.parse(request.all_entries(classes, classes), classes, columns, numbers)
    if idle := set(roles.outcome) - {column.name for column in formulas.columns}:
        raise ValueError(f"--outcome {names.listing(idle)} is in no cost formula.")
    formulas = dataclasses.replace(formulas, outcomes=roles.outcome)
    formulas = formulas.with_limits(request.limits, columns, numbers)
    check_assumptions(formulas, request.numbers, request.variations)
    return formulas


def _refuse_label_in(formulas: Costs, roles: Roles) -> None:
    if any(column.name == roles.label for column in formulas.all_columns):
        raise ValueError(f"Costs cannot use the label {roles.label!r}: new rows do not have it.")


def _with_roles(table: LabelledRows, frame: pd.DataFrame, reader: ColumnReader) -> LabelledRows:
    """The table with the columns of its roles, all of them checked."""
    roles, cells = table.roles, table.cells
    kinds = dict.fromkeys(roles.probability, "number")
    if roles.group is not None:
        kinds[roles.group] = "category"
    if roles.weight is not None:
        kinds[roles.weight] = "number"
    wanted = [name for name in (*kinds, roles.time) if name is not None]
    # One that has been read keeps the name that it was read under.
    read = {names.lookup(column.name, list(frame)): column.name for column in cells.columns}
    cells = cells.beside(reader.learn(frame[[n for n in wanted if n not in read]], kinds))
    for per in group_columns(table.formulas.limits, list(frame)):
        if per not in [*read, *wanted]:
            cells = cells.beside(reader.learn_keys(frame[[per]]))
    for name in wanted:
        _check_role(frame[name], cells[read.get(name, name)], roles.special[name])
    policy = None
    if roles.policy is not None:
        policy = read_policy(frame[roles.policy], table.formulas.decisions, _synonyms(table))
    given = {flag: getattr(roles, flag) for flag in ("time", "group", "weight")}
    renamed: dict[str, Any] = {flag: read.get(name, name) for flag, name in given.items()}
    table = dataclasses.replace(
        table,
        roles=dataclasses.replace(roles, **renamed),
        cells=cells,
        policy=policy,
        warnings=[*table.warnings, *reader.warnings],
    )
    return _checked(table)


def _checked(table: LabelledRows) -> LabelledRows:
    """Without the rows of weight 0, and with any error raised now, while its file is known."""
    weights = table.weights
    if weights.min() < 0 or not weights.any():
        raise ValueError(
            f"--weight {table.roles.weight!r} must be 0 or more, and not always 0, but is "
            f"{weights.min():g} in row {table.cells.rows[weights.argmin()]}."
        )
    if not weights.all():
        note = f"Rows of weight 0 left out: {np.count_nonzero(weights == 0):,}."
        with np.errstate(invalid="ignore"):  # a group may have no weight at all
            table = table.take(np.flatnonzero(weights))
        table = dataclasses.replace(table, whole=None, notes=[*table.notes, note])
    _ = table.costs, table.constraints, table.ratios
    return table


def _check_role(column: pd.Series, values: np.ndarray | spelling.Categories, flag: str) -> None:
    missing = values.codes < 0 if isinstance(values, spelling.Categories) else ~np.isfinite(values)
    if missing.any():
        raise ValueError(
            f"{flag} {column.name!r} needs a value in every row, but has "
            f"{spelling.where(column, missing.argmax())} (rows without one: {missing.sum():,})."
        )
    if flag == "--time" and isinstance(values, spelling.Categories):
        raise ValueError(
            f"--time {column.name!r} must hold dates or numbers, but has "
            f"{spelling.where(column, 0)}."
        )


def _synonyms(table: LabelledRows) -> dict[str, str]:
    """A policy may call a class by any of its values."""
    pairs = zip(table.formulas.classes, table.label_values, strict=True)
    return {value: name for name, values in pairs for value in values}


def _readable(frame: pd.DataFrame, columns: Sequence[str]) -> TypedTable:
    table = TypedTable([], {}, frame.index)
    for name in columns:
        with contextlib.suppress(ValueError):  # that may be why it is ignored
            table = table.beside(ColumnReader().learn(frame[[name]]))
    return table


def _left_out_notes(aside: Sequence[str], decided: Sequence[str]) -> list[str]:
    notes = []
    if aside:
        listed = names.listing(aside)
        notes.append(f"Left out, as they have no name or stand beside the table: {listed}.")
    if decided:
        notes.append(
            f"Left out, as they are what `decide` adds: {names.listing(decided)}. To use one as a "
            "feature, name it in --trust."
        )
    return notes


def _with_headings(file: TableFile, columns: Sequence[str]) -> list[str]:
    headings = dict(zip(file.columns, file.header, strict=True))
    return [name for name in columns if headings[name]]


def _aside(file: TableFile, frame: pd.DataFrame) -> list[str]:
    """The columns without a name, and the nearly empty ones beyond an empty column."""
    aside, in_table, past_gap = [], False, False
    for heading, name in zip(file.header, file.columns, strict=True):
        if heading and not past_gap:
            in_table = True
            continue
        filled = np.mean(spelling.categories(frame[name], {""}).codes >= 0)
        if not heading or filled < 0.1:
            aside.append(name)
        past_gap |= in_table and not filled
    return aside


def _aligned(formulas: Costs, costs: np.ndarray) -> Costs:
    """In a square matrix, decision i counts as right for class i. Order named decisions so."""
    if len(formulas.decisions) != len(formulas.classes) or formulas.decisions == formulas.classes:
        return formulas
    decisions = [formulas.decisions[index] for index in rows_by_class(costs)]
    return dataclasses.replace(formulas, decisions=decisions)
