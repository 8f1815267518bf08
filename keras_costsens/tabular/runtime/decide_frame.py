"""Deciding on the rows of a data frame, within the model's limits."""

import dataclasses
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._utils.notes import Notes
from keras_costsens.limits.allocate import Limit, share_of
from keras_costsens.limits.constraints import is_feasible
from keras_costsens.limits.prices import decide_within
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.data_frames import as_frame, has_names, warn_of_totals
from keras_costsens.tabular.io.file_origin import origin_of
from keras_costsens.tabular.io.typed_table import TypedTable
from keras_costsens.tabular.problem.matrix_files import has_formulas
from keras_costsens.tabular.problem.negative_costs import refuse_negative_mistakes
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.problem.table_limits import describe, groups_of
from keras_costsens.tabular.runtime.changed_costs import require_groups, revised, with_values
from keras_costsens.tabular.runtime.drift import FEWEST_ROWS
from keras_costsens.tabular.runtime.fitted_model import FittedModel
from keras_costsens.tabular.runtime.pipeline import Decided, Pipeline, surcharges_on


def frame_for(model: FittedModel, X: Any, argument: str, owner: str) -> pd.DataFrame:
    """`X` as a frame. Columns go by name where they can; those of an array are x0, x1, ..."""
    if isinstance(X, str | os.PathLike):
        raise ValueError(f"`{argument}` must be a data frame. Read the file with kc.read_table.")
    frame = as_frame(X, argument)
    columns = model.training.columns
    warn_of_totals(frame)
    if has_names(X) and (model.training.named or set(columns) <= set(frame.columns)):
        return frame
    if frame.shape[1] != len(columns):
        raise ValueError(
            f"{argument} has {frame.shape[1]} features, but {owner} is expecting "
            f"{len(columns)} features as input."
        )
    return frame.set_axis(columns, axis=1)


def stated_or_values(costs: Any) -> tuple[Any, Any]:
    """`costs` as a `Problem` takes them, or else as numbers; and None for the other."""
    is_stated = has_formulas(costs) or isinstance(costs, Mapping | str | os.PathLike)
    return (costs, None) if is_stated else (None, costs)


def reader_for(frame: pd.DataFrame, trust: Any) -> ColumnReader:
    return ColumnReader.of(origin_of(frame), trust=names.find_trusted(trust or (), list(frame)))


def decide_frame(
    model: FittedModel,
    frame: pd.DataFrame,
    changes: Problem,
    values: Any = None,
    *,
    by_price: bool = False,
    whole: bool = False,
    watch: bool = False,
) -> Decided:
    """As `Model.decide` describes. `values` are costs that were given as numbers."""
    if by_price and whole:
        raise ValueError("`by_price=True` enforces no limit, so it cannot go with `whole=True`.")
    header = list(frame)
    notes = Notes()
    whole = whole or bool(changes.limits)
    if values is not None:
        if changes.has_costs:
            raise ValueError("Give either `costs`, or `cost_fp` and `cost_fn`; not both.")
        model = with_values(model, values, notes)
        if by_price and model.require_costs().limits:
            raise ValueError(
                "The limits have no prices under an array of `costs`, so `by_price=True` would "
                "lift them. Leave it out, and they hold within the call."
            )
    is_changed = changes.has_costs or bool(changes.numbers)
    model = revised(model, changes, header, notes, by_price=by_price or not (whole or is_changed))
    notes.notes.clear()  # the caller knows the costs that it has given
    if whole:
        require_groups(model, changes, header)
    reader = reader_for(frame, changes.trust)
    pipeline = Pipeline(model, reader, watch and len(frame) >= FEWEST_ROWS)
    decided = pipeline.decide(frame)
    refuse_negative_mistakes(changes, decided.matrices, frame.index)
    pipeline.finish(notes)
    if model.require_costs().limits and len(frame) and not by_price:
        decided = _within_limits(decided, frame, whole)
    notes.show_as_warnings(stacklevel=3)
    return decided


def _within_limits(decided: Decided, frame: pd.DataFrame, whole: bool) -> Decided:
    """With the least gainful decisions taken back where they exceed a limit.

    Unless they are the `whole` table, the rows may be a few of a group's, and may lack its column.
    """
    costs = dataclasses.replace(decided.model.require_costs(), prices=(), rates=())
    header = list(frame)
    ungrouped = [each for each in costs.limits if each.per and not names.lookup(each.per, header)]
    if not whole:
        limits = [_for_any_groups(each) if each in ungrouped else each for each in costs.limits]
        costs = dataclasses.replace(costs, limits=limits)
    keys = reader_for(frame, ()).learn_keys(frame[costs.group_columns(header)])
    if not whole:
        costs = dataclasses.replace(costs, limits=[_for_few_rows(x, keys) for x in costs.limits])
    constraints = costs.constraints(costs.usages(decided.table), keys, np.ones(len(frame)))
    if ungrouped and not is_feasible(decided.choices, constraints):
        raise ValueError(
            f"These rows may exceed the limit of {describe(ungrouped[0])}, but have no column "
            f"{ungrouped[0].per!r}. Add it, or decide by the prices alone with "
            "`kc.load(folder).decide(frame, by_price=True)`."
        )
    added = surcharges_on(decided.model, decided.table)
    plan = decide_within(decided.probabilities, decided.matrices, constraints, added=added)
    return decided.following(plan, slice(None))


def _for_any_groups(limit: Limit) -> Limit:
    """A limit on all the rows together, under which no group can exceed its own."""
    share = share_of(limit)
    at_most = limit.at_most if share is None else math.ceil(share)
    return dataclasses.replace(limit, at_most=at_most, per=None)


def _for_few_rows(limit: Limit, keys: TypedTable) -> Limit:
    """If a share of every group is less than one row, allow one row in all.

    Otherwise a caller who sends a few rows at a time could never get that decision.
    """
    largest = np.bincount(groups_of(limit, keys)[0]).max()
    if 0 < (share_of(limit) or 0) * largest < 1:
        return dataclasses.replace(limit, at_most=1, per=None)
    return limit
