"""From the arguments of `CostSensitiveClassifier.fit` to labelled rows."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._utils.notes import Notes
from keras_costsens.core import checks
from keras_costsens.core.estimator_mixin import read_targets
from keras_costsens.core.splits import group_numbers
from keras_costsens.tabular.encoding.folds import FOLDS
from keras_costsens.tabular.io.added_columns import earlier_outputs
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.data_frames import read_times, refuse_totals
from keras_costsens.tabular.io.typed_table import TypedTable
from keras_costsens.tabular.problem.formula_costs import Costs
from keras_costsens.tabular.problem.label_column import MAX_CLASSES
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.matrix_files import has_formulas
from keras_costsens.tabular.problem.outcomes import refuse_telling_gaps
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.runtime.decide_frame import reader_for


def labelled_rows(
    frame: pd.DataFrame, y: Any, costs: Any, outcome: Any, pos_label: Any, trust: Any
) -> LabelledRows:
    are_formulas = has_formulas(costs)
    if outcome is not None and not are_formulas:
        raise ValueError(
            "`outcome` needs `costs` as a data frame of formulas, with the decisions as its "
            "index and the classes as its columns."
        )
    if not frame.size:
        raise ValueError(
            f"`X` has {frame.shape[1]} feature(s) (shape={frame.shape}) while a minimum of 1 "
            "is required, and as many rows."
        )
    problem = Problem(
        positive=pos_label,
        costs=costs if are_formulas else None,
        outcome=outcome_columns(outcome, frame),
        trust=names.find_trusted(trust or (), list(frame)),
    )
    numbers = None if are_formulas else costs
    classes, labels, matrix = read_targets(y, numbers, pos_label, len(frame))
    if are_formulas:
        stated = problem.parsed_costs(list(map(str, classes.tolist())), list(frame))
    else:
        stated = Costs.of_values(matrix.values, classes, matrix.decisions)
    priced = [column.name for column in stated.all_columns]
    cells = _read_cells(frame, dict.fromkeys(priced, "number"))
    stated = dataclasses.replace(stated, learnt=cells.select(priced).columns)
    refuse_telling_gaps(stated, cells, labels)
    features = [name for name in frame if name not in problem.outcome]
    # What an earlier model decided will be missing, or another model's, when this one decides.
    if found := [n for n in earlier_outputs(features, classes.tolist()) if not problem.trusts(n)]:
        raise ValueError(
            f"`X` has what `decide` adds to a table: {names.listing(found)}. Drop those columns, "
            f"or to use them as features pass trust={found}."
        )
    label_values = [[name] for name in stated.classes]
    return LabelledRows(problem, cells, features, classes, labels, label_values, stated)


def outcome_columns(outcome: Any, frame: pd.DataFrame) -> list[str]:
    given = Problem(outcome=outcome).outcome
    return [names.find(name, list(frame), "`X` has no column") for name in given]


def _read_cells(frame: pd.DataFrame, kinds: Mapping[str, str]) -> TypedTable:
    refuse_totals(frame)
    reader = reader_for(frame, ())
    table = reader.learn(frame, kinds)
    Notes(reader.warnings).show_as_warnings(stacklevel=4)
    return table


def has_text_names(X: Any) -> bool:
    if isinstance(X, dict):
        return True
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)


def with_row_arguments(
    rows: LabelledRows, sample_weight: Any, groups: Any, times: Any
) -> LabelledRows:
    """The rows with these, and without those that have no weight."""
    count = len(rows)
    rows = dataclasses.replace(
        rows,
        sample_weight=None if sample_weight is None else checks.check_weights(sample_weight, count),
        groups=None if groups is None else group_numbers(groups, count),
        times=None if times is None else read_times(times, count)[0],
    )
    if not rows.weights.any():
        raise ValueError("`sample_weight` must have a positive entry, but all weights are zero.")
    rows = rows.take(np.flatnonzero(rows.weights))
    classes = len(rows.classes)
    if len(np.unique(rows.labels)) < 2 or classes > MAX_CLASSES:
        found = "one class" if classes <= MAX_CLASSES else f"{classes:,}"
        among = " among the rows that have weight" if len(rows) < count else ""
        raise ValueError(f"`y` must have from 2 to {MAX_CLASSES} classes. It has {found}{among}.")
    if rows.groups is not None and (distinct := len(np.unique(rows.groups))) < FOLDS:
        raise ValueError(
            f"`groups` has {distinct} groups, too few for the {FOLDS} inner folds. Leave it out. "
            "If it is for a splitter alone, call `set_fit_request(groups=False)` on the model."
        )
    return rows
