"""Reading labelled rows from a table: to learn from, or to judge decisions on."""

import contextlib
import dataclasses
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._utils.notes import Notes
from keras_costsens.core.named_cost_matrix import rows_by_class
from keras_costsens.tabular.io.added_columns import earlier_outputs
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.raw_table import RawTable, note_on_aside
from keras_costsens.tabular.io.read_table import readable_values
from keras_costsens.tabular.io.typed_table import Column, TypedTable
from keras_costsens.tabular.problem import label_column as labelling
from keras_costsens.tabular.problem.assumptions import Ranges
from keras_costsens.tabular.problem.formula_costs import Costs
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.outcomes import refuse_telling_gaps
from keras_costsens.tabular.problem.problem import FOR_TRAINING, SINGLE_COLUMNS, Problem
from keras_costsens.tabular.problem.score_columns import score_columns, scored_classes

_NEEDED = ("probability", "outcome", "text", "increasing", "decreasing")
_KINDS = {"group": "category", "weight": "number"}


def read_rows(
    source: Any,
    problem: Problem,
    notes: Notes,
    vary: Ranges | None = None,
    training: bool = True,
    earlier: Sequence[Column] = (),
) -> LabelledRows:
    """A table that settles its own classes and types.

    The columns of an `earlier` model settle its decimal marks and date orders, where cells do not.
    """
    problem.require_label_and_costs()
    with RawTable(source, [*problem.roles, *problem.ignore, *problem.categorical]) as table:
        problem = _spelled_as_in(table, problem)
        left_out = table.columns if problem.probability else [*problem.roles, *problem.ignore]
        candidates = [name for name in table.columns if name not in left_out]
        named = [name for name in candidates if table.header[table.columns.index(name)]]
        table.require(
            [*problem.roles, *named, *problem.by], ", or give it to `ignore`" if candidates else ""
        )
        whole = table.read()
    notes.note(*table.notes)
    frame = _with_outcomes(whole, problem, [*problem.positive, *problem.negative])
    labels = _labels(whole, frame, problem, notes, training)
    if problem.probability:
        score_columns(problem, labels.classes, notes)
    for name, values in zip(labels.classes, labels.values, strict=True):
        if len(values) > 1:
            listed = names.listing(values, most=labelling.MAX_CLASSES)
            notes.note(f"In costs and decisions, {name!r} stands for {listed}.")
    costs = problem.parsed_costs(labels.classes, table.columns, vary)
    _refuse_label_in(costs, problem)
    priced = [column.name for column in costs.all_columns]
    if both := set(priced) & set(problem.categorical):
        raise ValueError(f"Costs need numbers, but {names.listing(both)} is `categorical`.")
    table.require(priced)

    features = _features(table, frame, candidates, problem, labels, notes) or problem.probability
    kinds = dict.fromkeys([*problem.categorical, *problem.text], "category")
    kinds |= dict.fromkeys([*priced, *problem.probability], "number")
    reader = table.reader(earlier=earlier)
    cells = reader.learn(frame[list(dict.fromkeys([*features, *priced]))], kinds)
    costs = dataclasses.replace(costs, learnt=cells.select(priced).columns)
    refuse_telling_gaps(costs, cells, labels.indices)
    # With scores there are no other features, but the checks look at the other columns.
    is_checked = problem.probability and (training or problem.policy)
    others = table.columns if is_checked else problem.ignore
    rows = LabelledRows(
        problem=problem,
        cells=cells,
        feature_names=features,
        classes=labelling.typed_classes(labels, frame[problem.label] if table.is_frame else None),
        labels=labels.indices,
        label_values=labels.values,
        costs=costs,
        ignored=_readable(table, frame, [n for n in others if n not in [*priced, *problem.roles]]),
        source=table.origin.name,
        unknown_rows=len(whole) - len(frame),
    )
    rows = dataclasses.replace(rows, costs=_aligned(costs, rows.typical_costs))
    _check_features(rows)
    return _with_roles(rows, table, frame, reader, notes)


def read_like(
    table: RawTable,
    problem: Problem,
    features: Sequence[Column],
    costs: Costs,
    label_values: Sequence[Sequence[str]],
    notes: Notes,
    found: Sequence[str] = (),
) -> LabelledRows:
    """More rows for the features, classes and costs of another table, or of a model.

    The roles that `fit` has `found` by itself may have empty cells, as they might then.
    """
    codes = [name for name in problem.categorical if names.lookup(name, problem.by)]
    problem = problem.replace(**dict.fromkeys(FOR_TRAINING, ())).replace(categorical=codes)
    problem = _spelled_as_in(table, problem)
    columns = costs.with_features(features, outcomes=True)
    table.require([*problem.roles, *table.find(columns), *problem.by])
    _refuse_label_in(costs, problem)
    whole = table.read()
    notes.note(*table.notes)
    known = [*chain(*label_values), *problem.positive, *problem.negative]
    frame = _with_outcomes(whole, problem, known)
    labels = labelling.match_labels(
        frame[problem.label], label_values, problem.positive, problem.negative
    )
    reader = table.reader(trust=problem.trust)
    cells = reader.read(frame, columns)
    reader.refuse_other_scales()
    rows = LabelledRows(
        problem=problem,
        cells=cells,
        feature_names=[column.name for column in features],
        classes=np.array(costs.classes, object),
        labels=labels,
        label_values=label_values,
        costs=costs,
        source=table.origin.name,
        unknown_rows=len(whole) - len(frame),
    )
    return _with_roles(rows, table, frame, reader, notes, found)


def read_test_rows(source: Any, like: LabelledRows, notes: Notes) -> LabelledRows:
    """The rows of a second table, with all the columns of the first under the same names."""
    own = Notes()
    with RawTable(source, [*like.problem.roles, *like.feature_names]) as table:
        trust = [name for name in like.problem.trust if names.lookup(name, ["*", *table.columns])]
        problem = like.problem.replace(trust=trust)
        rows = read_like(table, problem, like.cells.columns, like.costs, like.label_values, own)
    name = rows.source or "the test table"
    notes.note(*(f"{name}: {text}" for text in own.notes))
    notes.warn(*(f"{name}: {text}" for text in own.warnings))
    return dataclasses.replace(rows, source=name)


def _spelled_as_in(table: RawTable, problem: Problem) -> Problem:
    """With the table's own names. A column that an earlier fit has seen may be passed over."""

    def is_gone(name: str) -> bool:
        return names.plain(name) in problem._seen and not names.lookup(name, table.columns)

    def with_repeats(given: Sequence[str]) -> list[str]:
        found = set(names.find_all([name for name in given if not is_gone(name)], table.columns))
        pairs = zip(table.header, table.columns, strict=True)
        return [name for heading, name in pairs if {heading, name} & found]

    if problem.policy and is_gone(problem.policy):
        problem = problem.replace(policy=None)
    single = {field: getattr(problem, field) for field in SINGLE_COLUMNS}
    return problem.replace(
        ignore=with_repeats(problem.ignore),
        categorical=with_repeats(problem.categorical),
        by=with_repeats(problem.by),
        **{field: names.find_all(getattr(problem, field), table.columns) for field in _NEEDED},
        trust=["*"] if "*" in problem.trust else with_repeats(problem.trust),
        **{field: names.find(name, table.columns) for field, name in single.items() if name},
    )


def _with_outcomes(frame: pd.DataFrame, problem: Problem, known: Sequence[str]) -> pd.DataFrame:
    """The rows that have an outcome. The `known` values of the label are those of classes."""
    lists = [problem.positive, problem.negative, problem.unknown]
    values = [value for each in lists for value in set(map(spelling.tidy, each))]
    if twice := [value for value in values if values.count(value) > 1]:
        raise ValueError(
            f"{twice[0]!r} can be in only one of `positive`, `negative` and `unknown`."
        )
    if not problem.unknown:
        return frame
    kept = ~labelling.unknown_rows(frame[problem.label], problem.unknown, known)
    if not kept.any():
        raise ValueError(f"No row has an outcome: every {problem.label!r} is `unknown`.")
    return frame[kept]


def _labels(
    whole: pd.DataFrame, frame: pd.DataFrame, problem: Problem, notes: Notes, training: bool
) -> labelling.Labels:
    """`frame` has those rows of the `whole` table that have an outcome."""
    positive, negative, unknown = problem.positive, problem.negative, problem.unknown
    if negative and not positive:
        raise ValueError("`negative` names the other class of two, so it needs `positive`.")
    if labelling.THE_REST in unknown and not negative:
        raise ValueError("`unknown='*'` needs both `positive` and `negative`, to tell the rest.")
    seen = problem._seen.get(names.plain(problem.label), ())
    if labelling.THE_REST in negative or not positive:
        # Nothing else would show a misspelt one.
        labelling.require_values(whole[problem.label], [v for v in unknown if v not in seen])
    stated = set(map(spelling.tidy, [*positive, *negative]))
    absent = [
        value
        for value in seen
        if spelling.tidy(value) in stated
        or (value not in unknown and (not positive or negative == [labelling.THE_REST]))
    ]
    column = frame[problem.label]
    if not training:
        # Where a positive value is absent from rows that have two, it is likelier misspelt.
        has_one_value = len(spelling.categories(column, missing=()).levels) == 1
        absent += positive * has_one_value if positive else scored_classes(problem)
    labels = labelling.read_labels(
        column, positive, negative, problem.priced_classes, absent, notes
    )
    if training:
        labelling.check_class_sizes(column, labels, notes)
    return labelling.in_order_of(labels, problem.priced_classes) if problem.has_matrix else labels


def _refuse_label_in(costs: Costs, problem: Problem) -> None:
    if any(column.name == problem.label for column in costs.all_columns):
        raise ValueError(f"Costs cannot use the label {problem.label!r}: new rows do not have it.")


def _features(
    table: RawTable,
    frame: pd.DataFrame,
    candidates: Sequence[str],
    problem: Problem,
    labels: labelling.Labels,
    notes: Notes,
) -> list[str]:
    aside = [
        n for n in table.columns_aside(frame) if n in candidates and n not in problem.categorical
    ]
    if aside:
        notes.note(note_on_aside(aside))
    decided = earlier_outputs(table.columns, [*labels.classes, *chain(*labels.values)])
    decided = [name for name in decided if name in candidates and name not in problem.trust]
    if decided:
        notes.note(
            f"Left out, as they are what `decide` adds: {names.listing(decided)}. To use one as a "
            "feature, name it in `trust`."
        )
    return [name for name in candidates if name not in [*aside, *decided]]


def _check_features(rows: LabelledRows) -> None:
    problem = rows.problem
    for field in ("text", "increasing", "decreasing"):
        for name in getattr(problem, field):
            if name not in rows.feature_names or problem.probability:
                raise ValueError(
                    f"`{field}` names {name!r}, which is no feature of the model: it is ignored, "
                    "or has another role."
                )
            if (rows.cells.kind(name) == "category") != (field == "text"):
                needed = "words" if field == "text" else "numbers or dates; write a flag as 0 and 1"
                raise ValueError(f"`{field}` names {name!r}, which must hold {needed}.")
    if both := set(problem.increasing) & set(problem.decreasing):
        raise ValueError(f"{names.listing(both)} cannot be both `increasing` and `decreasing`.")
    if rows.directions and not problem.positive:
        raise ValueError(
            "`increasing` and `decreasing` are effects on the positive one of two classes, so they "
            "need `positive`."
        )


def _with_roles(
    rows: LabelledRows,
    table: RawTable,
    frame: pd.DataFrame,
    reader: ColumnReader,
    notes: Notes,
    may_lack: Sequence[str] = (),
) -> LabelledRows:
    """The rows with the columns of their roles, all checked. Some roles `may_lack` values."""
    problem, cells = rows.problem, rows.cells
    for role in may_lack:
        if (name := getattr(problem, role)) and not spelling.categories(frame[name]).levels:
            problem = problem.replace(**{role: None})
    roles = {role: name for role in ("time", "group", "weight") if (name := getattr(problem, role))}
    # One that has been read keeps the name that it was read under.
    read = {names.lookup(column.name, list(frame)): column.name for column in cells.columns}
    unread = [name for name in roles.values() if name not in read]
    kinds = {name: _KINDS[role] for role, name in roles.items() if role in _KINDS}
    cells = cells.beside(reader.learn(frame[unread], kinds))
    for per in rows.costs.group_columns(list(frame)):
        if per not in [*read, *unread]:
            cells = cells.beside(reader.learn_keys(frame[[per]]))
    for role, name in roles.items():
        _check_role(frame[name], cells[read.get(name, name)], role, role in may_lack)
    policy = None
    if problem.policy:
        # A policy may call a class by any of its values.
        pairs = zip(rows.costs.classes, rows.label_values, strict=True)
        synonyms = {value: name for name, values in pairs for value in values}
        policy = labelling.read_policy(frame[problem.policy], rows.costs.decisions, synonyms)
    notes.warn(*reader.warnings)
    problem = problem.replace(**{role: read.get(name, name) for role, name in roles.items()})
    by = {n: readable_values(table, frame[n], n in problem.categorical).array for n in problem.by}
    rows = dataclasses.replace(
        rows, problem=problem, cells=cells, policy=policy, by=pd.DataFrame(by, range(len(frame)))
    )
    rows = rows.with_roles()
    rows = _without_weightless(rows, notes)
    _ = rows.real_costs, rows.constraints, rows.ratios, rows.gap  # any error is raised now
    return rows


def _without_weightless(rows: LabelledRows, notes: Notes) -> LabelledRows:
    weights = rows.weights
    if weights.min() < 0 or not weights.any():
        raise ValueError(
            f"`weight` {rows.problem.weight!r} must be 0 or more, and not always 0, but is "
            f"{weights.min():g} in row {rows.cells.rows[weights.argmin()]}."
        )
    if weights.all():
        return rows
    notes.note(f"Rows of weight 0 left out: {np.count_nonzero(weights == 0):,}.")
    with np.errstate(invalid="ignore"):  # a group may have no weight at all
        return dataclasses.replace(rows.take(np.flatnonzero(weights)), fractions=None)


def _check_role(
    column: pd.Series, values: np.ndarray | spelling.Categories, role: str, may_lack: bool
) -> None:
    missing = values.codes < 0 if isinstance(values, spelling.Categories) else ~np.isfinite(values)
    if missing.any() and not may_lack:
        raise ValueError(
            f"`{role}` {column.name!r} needs a value in every row, but has "
            f"{spelling.where(column, missing.argmax())} (rows without one: {missing.sum():,})."
        )
    if role == "time" and isinstance(values, spelling.Categories):
        raise ValueError(
            f"`time` {column.name!r} must hold dates or numbers, but has "
            f"{spelling.where(column, 0)}."
        )


def _readable(table: RawTable, frame: pd.DataFrame, columns: Sequence[str]) -> TypedTable:
    cells = TypedTable([], {}, frame.index)
    for name in columns:
        with contextlib.suppress(ValueError):  # that may be why it is ignored
            cells = cells.beside(table.reader().learn(frame[[name]]))
    return cells


def _aligned(costs: Costs, matrices: np.ndarray) -> Costs:
    """In a square matrix, decision i counts as right for class i. Order named decisions so."""
    if len(costs.decisions) != len(costs.classes) or costs.decisions == costs.classes:
        return costs
    decisions = [costs.decisions[index] for index in rows_by_class(matrices)]
    return dataclasses.replace(costs, decisions=decisions)
