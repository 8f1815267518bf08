"""Reading and checking the arguments of `CostSensitiveClassifier.fit`."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._estimators import read_targets
from keras_costsens._utils import checks, named_costs
from keras_costsens.classifier.task import FOLDS
from keras_costsens.classifier.training import Lesson
from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.labels import MAX_CLASSES
from keras_costsens.tables.cells.reader import ColumnReader
from keras_costsens.tables.formulas.cost_table import CostTable, Entry
from keras_costsens.tables.formulas.outcomes import typical_costs
from keras_costsens.tables.frames import as_frame, group_numbers, read_times, warn_of_totals
from keras_costsens.tables.typed import TypedTable


def read_lesson(X: Any, y: Any, costs: Any, outcome: Any, pos_label: Any) -> Lesson:
    frame = as_frame(X)
    if not _has_formulas(costs):
        if outcome is not None:
            raise ValueError(
                "`outcome` needs `costs` as a data frame of formulas, with the decisions as its "
                "index and the classes as its columns."
            )
        cells = _read_cells(frame, {})
        return Lesson(cells, list(frame), *read_targets(y, costs, pos_label, len(cells)))
    classes, labels, _ = read_targets(y, None, pos_label, len(frame))
    given = [outcome] if isinstance(outcome, str) else [] if outcome is None else outcome
    outcomes = [names.find(str(name), list(frame), "`X` has no column") for name in given]
    formulas = _formulas(costs, list(map(str, classes)), list(frame))
    priced = [column.name for column in formulas.columns]
    if idle := set(outcomes) - set(priced):
        raise ValueError(f"The `outcome` {names.listing(idle)} is in no formula of `costs`.")
    cells = _read_cells(frame, dict.fromkeys(priced, "number"))
    formulas = dataclasses.replace(formulas, outcomes=outcomes, learnt=cells.select(priced).columns)
    features = [name for name in frame if name not in outcomes]
    return Lesson(
        cells, features, classes, labels, typical_costs(formulas, cells, labels), formulas
    )


def _has_formulas(costs: Any) -> bool:
    return isinstance(costs, pd.DataFrame) and any(
        isinstance(c, str) for c in costs.to_numpy().flat
    )


def _formulas(costs: pd.DataFrame, classes: Sequence[str], columns: Sequence[str]) -> CostTable:
    if named_costs.permutation(classes, list(map(str, costs.columns))) is None:
        raise ValueError(
            f"The columns of `costs` must be the classes {classes}. Received: {list(costs)}."
        )
    entries = [
        Entry(str(decision), str(truth), str(cell))
        for decision, row in costs.iterrows()
        for truth, cell in row.items()
    ]
    return CostTable.parse(entries, classes, columns)


def _read_cells(frame: pd.DataFrame, kinds: Mapping[str, str]) -> TypedTable:
    reader = ColumnReader()
    if not frame.size:
        raise ValueError(
            f"`X` has {frame.shape[1]} feature(s) (shape={frame.shape}) while a minimum of 1 "
            "is required, and as many rows."
        )
    warn_of_totals(frame)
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
        costs=lesson.costs[rows] if lesson.costs.ndim == 3 else lesson.costs,
        weights=None if weights is None else weights[rows],
        groups=None if groups is None else _if_enough(group_numbers(groups, count)[rows]),
        times=None if times is None else read_times(times, count)[0][rows],
    )


def _if_enough(groups: np.ndarray) -> np.ndarray | None:
    count = len(np.unique(groups))
    if count < FOLDS:
        # Not an error: under routing they may have been meant for a splitter alone.
        warnings.warn(
            f"`groups` has {count} groups, too few for {FOLDS} folds, and is not used.",
            stacklevel=4,
        )
        return None
    return groups
