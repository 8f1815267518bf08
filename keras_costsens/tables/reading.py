"""Reading labelled rows from a file: to learn from, to judge a model on, or with their scores."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd

from keras_costsens.decisions import rows_by_class
from keras_costsens.tables.cells import names, spelling
from keras_costsens.tables.cells.labels import Labels, match_labels, read_labels, read_policy
from keras_costsens.tables.cells.reader import ColumnReader
from keras_costsens.tables.files.table_file import TableFile
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.labelled import LabelledTable
from keras_costsens.tables.request import Request
from keras_costsens.tables.roles import Roles
from keras_costsens.tables.typed import Column, TypedTable


def read_table(request: Request, roles: Roles) -> LabelledTable:
    """A table that settles its own classes and types. With scores, it has no features."""
    with request.open(roles.mentioned) as file:
        roles = roles.spelled_as_in(file)
        left_out = file.columns if roles.probability else [*roles.special, *roles.ignore]
        candidates = [name for name in file.columns if name not in left_out]
        remedy = ", or give it to --ignore" if candidates else ""
        file.require([*roles.special, *_with_headings(file, candidates)], remedy)
        frame = file.read()
    labels = _labels(frame[roles.label], request, roles)
    classes = labels.classes
    formulas = CostTable.parse(request.all_entries(classes, classes), classes, file.columns)
    priced = [column.name for column in formulas.columns]
    if both := set(priced) & set(roles.categorical):
        raise ValueError(f"Costs need numbers, but {names.listing(both)} is --categorical.")
    _refuse_label_in(formulas, roles)
    file.require(priced)

    aside = [n for n in _aside(file, frame) if n in candidates and n not in roles.categorical]
    features = [name for name in candidates if name not in aside]
    kinds = dict.fromkeys(roles.categorical, "category") | dict.fromkeys(priced, "number")
    reader = request.reader(file, chunked=False)
    cells = reader.learn(frame[list(dict.fromkeys([*features, *priced]))], kinds)
    formulas = dataclasses.replace(formulas, learnt=cells.select(priced).columns)
    table = LabelledTable(
        source=PurePath(file.name).name,
        roles=roles,
        cells=cells,
        feature_names=features,
        labels=labels.indices,
        label_values=labels.values,
        formulas=formulas,
        ignored=_readable(frame, [name for name in roles.ignore if name not in priced]),
        notes=[*file.notes, *request.notes, *labels.notes, *_aside_notes(aside)],
        warnings=labels.warnings,
    )
    table = dataclasses.replace(table, formulas=_aligned(formulas, table.costs))
    return _with_roles(table, frame, reader)


def read_like(
    file: TableFile,
    request: Request,
    roles: Roles,
    features: Sequence[Column],
    formulas: CostTable,
    label_values: Sequence[Sequence[str]],
) -> LabelledTable:
    """More rows for the features, classes and formulas of another table, or of a model."""
    roles = dataclasses.replace(roles, ignore=(), categorical=()).spelled_as_in(file)
    columns = formulas.with_features(features)
    file.require([*roles.special, *file.find(columns)])
    _refuse_label_in(formulas, roles)
    frame, reader = file.read(), request.reader(file, chunked=False)
    labels = match_labels(frame[roles.label], label_values, roles.positive)
    table = LabelledTable(
        source=PurePath(file.name).name,
        roles=roles,
        cells=reader.read(frame, columns),
        feature_names=[column.name for column in features],
        labels=labels.indices,
        label_values=labels.values,
        formulas=formulas,
        notes=file.notes,
        warnings=labels.warnings,
    )
    return _with_roles(table, frame, reader)


def read_test_rows(request: Request, like: LabelledTable) -> LabelledTable:
    """The rows of a second file, with all the columns of the first under the same names."""
    with request.open([like.roles.label, *like.feature_names]) as file:
        columns, formulas = like.cells.columns, like.formulas
        return read_like(file, request, like.roles, columns, formulas, like.label_values)


def _labels(column: pd.Series, request: Request, roles: Roles) -> Labels:
    truths = request.matrix.truths if request.matrix else [e.truth for e in request.entries]
    if not roles.probability:
        return read_labels(column, roles.positive, truths)
    # Scores have a column for a class even if these rows happen to lack it.
    scored = [name.removeprefix("probability_") for name in roles.probability]
    named = [name for name in scored if name not in roles.probability]
    return read_labels(column, roles.positive, truths, scored_classes=named)


def _refuse_label_in(formulas: CostTable, roles: Roles) -> None:
    if any(column.name == roles.label for column in formulas.columns):
        raise ValueError(f"Costs cannot use the label {roles.label!r}: new rows do not have it.")


def _with_roles(table: LabelledTable, frame: pd.DataFrame, reader: ColumnReader) -> LabelledTable:
    """The table with the columns of its roles, all of them checked."""
    roles, cells = table.roles, table.cells
    kinds = dict.fromkeys(roles.probability, "number")
    if roles.group is not None:
        kinds[roles.group] = "category"
    wanted = [name for name in (*kinds, roles.time) if name is not None]
    # One that has been read keeps the name that it was read under.
    read = {names.lookup(column.name, list(frame)): column.name for column in cells.columns}
    cells = cells.beside(reader.learn(frame[[n for n in wanted if n not in read]], kinds))
    for name in wanted:
        _check_role(frame[name], cells[read.get(name, name)], roles.special[name])
    policy = None
    if roles.policy is not None:
        policy = read_policy(frame[roles.policy], table.formulas.decisions, _synonyms(table))
    table.formulas.matrices(cells)  # an error names the row, so it must come before any joining
    return dataclasses.replace(
        table,
        roles=dataclasses.replace(
            roles, time=read.get(roles.time, roles.time), group=read.get(roles.group, roles.group)
        ),
        cells=cells,
        policy=policy,
        warnings=[*table.warnings, *reader.warnings],
    )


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


def _synonyms(table: LabelledTable) -> dict[str, str]:
    """A policy may call a class by any of its values."""
    pairs = zip(table.formulas.classes, table.label_values, strict=True)
    return {value: name for name, values in pairs for value in values}


def _readable(frame: pd.DataFrame, columns: Sequence[str]) -> TypedTable:
    table = TypedTable([], {}, frame.index)
    for name in columns:
        with contextlib.suppress(ValueError):  # that may be why it is ignored
            table = table.beside(ColumnReader().learn(frame[[name]]))
    return table


def _aside_notes(aside: Sequence[str]) -> list[str]:
    listed = names.listing(aside)
    return [f"Left out, as they have no name or stand beside the table: {listed}."] if aside else []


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


def _aligned(formulas: CostTable, costs: np.ndarray) -> CostTable:
    """In a square matrix, decision i counts as right for class i. Order named decisions so."""
    if len(formulas.decisions) != len(formulas.classes) or formulas.decisions == formulas.classes:
        return formulas
    decisions = [formulas.decisions[index] for index in rows_by_class(costs)]
    return dataclasses.replace(formulas, decisions=decisions)
