"""Reading and checking the arguments of `CostSensitiveClassifier.fit`."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._estimators import read_targets
from keras_costsens._utils import checks
from keras_costsens.decisions import rows_of
from keras_costsens.tabular.encoding.folds import FOLDS
from keras_costsens.tabular.io.added_columns import earlier_outputs
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.reader import ColumnReader
from keras_costsens.tabular.io.frames import as_frame, group_numbers, read_times, refuse_totals
from keras_costsens.tabular.io.typed import TypedTable
from keras_costsens.tabular.model.training.train import Lesson
from keras_costsens.tabular.problem.cost_frame import has_formulas, parse_frame
from keras_costsens.tabular.problem.labels import MAX_CLASSES
from keras_costsens.tabular.problem.outcomes import refuse_telling_gaps, typical_costs


def read_lesson(X: Any, y: Any, costs: Any, outcome: Any, pos_label: Any) -> Lesson:
    frame = as_frame(X)
    if not has_formulas(costs):
        if outcome is not None:
            raise ValueError(
                "`outcome` needs `costs` as a data frame of formulas, with the decisions as its "
                "index and the classes as its columns."
            )
        cells = _read_cells(frame, {})
        classes, labels, (matrices, decisions) = read_targets(y, costs, pos_label, len(cells))
        return Lesson(
            cells,
            list(frame),
            classes,
            labels,
            matrices,
            decisions=decisions,
            has_unit_costs=costs is None,
        )
    classes, labels, _ = read_targets(y, None, pos_label, len(frame))
    outcomes = outcome_columns(outcome, frame)
    formulas = parse_frame(costs, classes.tolist(), list(frame))
    priced = [column.name for column in formulas.columns]
    if idle := set(outcomes) - set(priced):
        raise ValueError(f"The `outcome` {names.listing(idle)} is in no formula of `costs`.")
    cells = _read_cells(frame, dict.fromkeys(priced, "number"))
    formulas = dataclasses.replace(formulas, outcomes=outcomes, learnt=cells.select(priced).columns)
    refuse_telling_gaps(formulas, cells, labels)
    features = [name for name in frame if name not in outcomes]
    return Lesson(
        cells, features, classes, labels, typical_costs(formulas, cells, labels), formulas
    )


def refuse_earlier_outputs(lesson: Lesson, trust: Sequence[str]) -> None:
    """What an earlier model decided will be missing, or another model's, when this one decides."""
    found = earlier_outputs(lesson.feature_names, lesson.classes.tolist())
    found = [name for name in found if not names.is_among(name, trust)]
    if found:
        raise ValueError(
            f"`X` has what `decide` adds to a table: {names.listing(found)}. Drop those columns, "
            f"or to use them as features pass trust={found}."
        )


def outcome_columns(outcome: Any, frame: pd.DataFrame) -> list[str]:
    given = [outcome] if isinstance(outcome, str) else [] if outcome is None else outcome
    return [names.find(str(name), list(frame), "`X` has no column") for name in given]


def _read_cells(frame: pd.DataFrame, kinds: Mapping[str, str]) -> TypedTable:
    reader = ColumnReader()
    if not frame.size:
        raise ValueError(
            f"`X` has {frame.shape[1]} feature(s) (shape={frame.shape}) while a minimum of 1 "
            "is required, and as many rows."
        )
    refuse_totals(frame)
    table = reader.learn(frame, kinds)
    for message in reader.warnings:
        warnings.warn(message, stacklevel=4)
    return table


def has_text_names(X: Any) -> bool:
    if isinstance(X, dict):
        return True
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)


def with_row_arguments(lesson: Lesson, sample_weight: Any, groups: Any, times: Any) -> Lesson:
    """The lesson with these, and without the rows that have no weight."""
    count, weights = len(lesson.labels), None
    rows = np.arange(count)
    if sample_weight is not None:
        weights = checks.check_weights(sample_weight, count)
        rows = np.flatnonzero(weights)
    if not len(rows):
        raise ValueError("`sample_weight` must have a positive entry, but all weights are zero.")
    classes = len(lesson.classes)
    if len(np.unique(lesson.labels[rows])) < 2 or classes > MAX_CLASSES:
        found = "one class" if classes <= MAX_CLASSES else f"{classes:,}"
        among = " among the rows that have weight" if len(rows) < count else ""
        raise ValueError(f"`y` must have from 2 to {MAX_CLASSES} classes. It has {found}{among}.")
    return dataclasses.replace(
        lesson,
        cells=lesson.cells.take(rows),
        labels=lesson.labels[rows],
        costs=rows_of(lesson.costs, rows),
        weights=None if weights is None else weights[rows],
        groups=None if groups is None else _enough(group_numbers(groups, count)[rows]),
        times=None if times is None else read_times(times, count)[0][rows],
    )


def _enough(groups: np.ndarray) -> np.ndarray:
    count = len(np.unique(groups))
    if count < FOLDS:
        raise ValueError(
            f"`groups` has {count} groups, too few for the {FOLDS} inner folds. Leave it out. If "
            "it is meant for a splitter alone, call `set_fit_request(groups=False)` on the model."
        )
    return groups
