"""From labelled rows, and a model or anyone's probabilities, to a report."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keras_costsens._utils.notes import Notes
from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.limit_use import on_stored_prices
from keras_costsens.reports.make_report import judge
from keras_costsens.reports.report_record import Report
from keras_costsens.reports.segments import segments_of
from keras_costsens.reports.sensitivity import sensitivity
from keras_costsens.tabular.evidence.importance import Importance, importances
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.problem.assumptions import Ranges
from keras_costsens.tabular.problem.formula_costs import Unknown
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.runtime.fitted_model import FittedModel
from keras_costsens.tabular.runtime.members.blend import describe_blend
from keras_costsens.tabular.runtime.pipeline import Pipeline, decide

_LEAST_PART = 0.1  # of the largest importance, for a column that a result rests on


def judge_model(
    model: FittedModel,
    rows: LabelledRows,
    split: Mapping[str, Any],
    notes: Notes,
    seed: int,
    vary: Ranges,
    rival: np.ndarray | None = None,
) -> Report:
    """The costs and limits are those of the rows. `rival` are another model's decisions.

    `split` has the fields of the report that say which rows these are.
    """
    is_new = split["split"].method in ("none", "file")  # and no part of the table it learns from
    trust = rows.problem.trust if is_new else ["*"]
    pipeline = Pipeline(model, ColumnReader(trust=trust), watch=True)
    positions = pipeline.positions(rows.cells)
    estimates = model.estimated(positions)
    rows = rows.with_guarantees_of(model.costs)
    data = rows.judged(model.blend.probabilities(positions), estimates)
    if rival is not None:
        data = data.replace(rivals={**data.rivals, "rival": rival})
    if data.constraints:  # a service would decide each row alone
        served = decide(model, rows.cells, positions, data.probabilities)
        on_stored_prices(served.choices, served.prices, data, notes)
    pipeline.watch(rows.cells, served.choices if data.constraints else data.choices)
    if data.prices is not None:
        data = data.with_room_for_choices()
    importance = importances(model, rows, positions, data, seed)
    suspects = _suspects(importance, rows.problem, model.problem)
    report = judge_table(rows, data, split, notes, seed, vary, estimates, suspects)
    drift = pipeline.finish(notes)
    return dataclasses.replace(
        report,
        importance=importance,
        drift=drift,
        warnings=list(notes.warnings),
        notes=list(notes.notes),
        **about_model(model),
    )


def judge_table(
    rows: LabelledRows,
    data: JudgedRows,
    split: Mapping[str, Any],
    notes: Notes,
    seed: int,
    vary: Ranges,
    estimates: Mapping[Unknown, np.ndarray] | None = None,
    suspects: Sequence[str] | None = (),
) -> Report:
    """The report on `data`, with the sections that only a table has."""
    costs, prior = rows.costs, rows.prior
    report = judge(data, rows.design, seed, suspects, currency=rows.problem.currency, **split)
    notes.warn(*report.warnings)

    def at(name: str, value: float) -> JudgedRows:
        changed = dataclasses.replace(
            rows, costs=costs.with_numbers({**costs.numbers, name: value})
        )
        return changed.judged(data.probabilities, estimates)

    assumptions = []
    for given, ends in vary.items():
        name = names.find(given, list(costs.numbers))
        data_at = functools.partial(at, name)
        assumed = costs.numbers[name]
        found = sensitivity(given, ends, assumed, data_at, data.choices, rows.design, seed)
        assumptions.append(found)
    return dataclasses.replace(
        report,
        assumptions=assumptions,
        segments=segments_of(rows.by, data, rows.design, seed) if rows.problem.by else [],
        source=rows.source,
        label=rows.problem.label,
        label_values=rows.label_values,
        unknown_rows=rows.unknown_rows,
        weight=rows.problem.weight or None,
        prior=None if prior is None else dict(zip(costs.classes, prior.tolist(), strict=True)),
        formulas=costs.entries,
        numbers=costs.numbers,
        outcomes=costs.outcomes,
        warnings=list(notes.warnings),
        notes=list(notes.notes),
    )


def about_model(model: FittedModel) -> dict[str, Any]:
    """Those fields of a report."""
    used = {column.name: column.kind for column in model.blend.encoding.columns}
    return {
        "blend": model.training.members,
        "_model": describe_blend(model.training.members),
        "columns": used,
        "unused_columns": [name for name in model.training.columns if name not in used],
    }


def _suspects(importance: Sequence[Importance], *problems: Problem) -> list[str] | None:
    """The columns that a result rests on; None if the user trusts the first of them."""
    if any(problem.trusts(importance[0].column) for problem in problems):
        return None
    least = max(_LEAST_PART * importance[0].cost, 0)
    return [each.column for each in importance if each.cost > least]
