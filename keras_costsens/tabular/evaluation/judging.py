"""From labelled rows, and a model or anyone's probabilities, to a report."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keras_costsens._utils.notes import Notes
from keras_costsens.reports.assumptions import Sensitivity, sensitivity
from keras_costsens.reports.evaluation_data import Choices, EvaluationData
from keras_costsens.reports.judging import judge
from keras_costsens.reports.limits import on_stored_prices
from keras_costsens.reports.report import Report, Split
from keras_costsens.reports.segments import Segment, segments_of
from keras_costsens.tabular.evaluation.importance import Importance, importances
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.reader import ColumnReader
from keras_costsens.tabular.model.deciding.pipeline import Pipeline
from keras_costsens.tabular.model.fitted import FittedModel
from keras_costsens.tabular.model.members.blend import describe_blend
from keras_costsens.tabular.problem.assumptions import Ranges
from keras_costsens.tabular.problem.costs import Unknown
from keras_costsens.tabular.problem.rows import LabelledRows

_LEAST_PART = 0.1  # of the largest importance, for a column that a result rests on


def judge_model(
    model: FittedModel,
    rows: LabelledRows,
    split: Split,
    notes: Notes,
    seed: int,
    vary: Ranges,
    rival: np.ndarray | None = None,
) -> Report:
    """The costs and limits are those of the rows. `rival` are another model's decisions."""
    is_new = split.method in ("none", "file")  # and not a part of the table that it learns from
    trust = rows.problem.trust if is_new else ["*"]
    pipeline = Pipeline(model, ColumnReader(trust=trust), watch=True)
    decided = pipeline.decide_cells(rows.cells)
    probabilities = decided.probabilities
    estimates = model.estimated(decided.positions)
    data = dataclasses.replace(rows.evaluation_data(estimates), rival=rival)
    chosen = data.decide(probabilities)
    on_stored_prices(decided.choices, decided.prices, data, notes)
    if data.prices is not None:
        data = data.with_room_for(chosen.indices)
    importance = importances(model, rows, decided.positions, chosen, data, seed)
    report = judge(
        probabilities, chosen, data, split, seed, rows.problem.currency, _leading(importance)
    )
    notes.warn(*report.warnings)
    drift = pipeline.finish(notes)
    return dataclasses.replace(
        report,
        importance=importance,
        assumptions=_sensitivities(vary, rows, estimates, probabilities, chosen),
        drift=drift,
        segments=_segments(rows, probabilities, chosen, data, seed),
        **about_model(model),
        **_about_rows(rows, notes),
    )


def judge_scores(
    probabilities: np.ndarray,
    rows: LabelledRows,
    split: Split,
    notes: Notes,
    seed: int,
    vary: Ranges,
) -> Report:
    data = rows.evaluation_data()
    chosen = data.decide(probabilities)
    report = judge(probabilities, chosen, data, split, seed, rows.problem.currency)
    notes.warn(*report.warnings)
    assumptions = _sensitivities(vary, rows, {}, probabilities, chosen)
    segments = _segments(rows, probabilities, chosen, data, seed)
    about = _about_rows(rows, notes)
    return dataclasses.replace(report, assumptions=assumptions, segments=segments, **about)


def about_model(model: FittedModel) -> dict[str, Any]:
    """Those fields of a report."""
    used = {column.name: column.kind for column in model.blend.encoding.columns}
    return {
        "blend": model.training.members,
        "model": describe_blend(model.training.members),
        "columns": used,
        "unused_columns": [name for name in model.training.columns if name not in used],
    }


def _about_rows(rows: LabelledRows, notes: Notes) -> dict[str, Any]:
    costs = rows.costs
    prior = rows.prior
    return {
        "source": rows.source,
        "label": rows.problem.label,
        "label_values": rows.label_values,
        "unknown_rows": rows.unknown_rows,
        "weight": rows.problem.weight or None,
        "prior": None if prior is None else dict(zip(costs.classes, prior.tolist(), strict=True)),
        "formulas": costs.entries,
        "numbers": costs.numbers,
        "outcomes": costs.outcomes,
        "warnings": list(notes.warnings),
        "notes": list(notes.notes),
    }


def _segments(
    rows: LabelledRows, probabilities: np.ndarray, chosen: Choices, data: EvaluationData, seed: int
) -> list[Segment]:
    if rows.by is None:
        return []
    return segments_of(rows.by, probabilities, chosen.indices, data, seed)


def _sensitivities(
    vary: Ranges,
    rows: LabelledRows,
    estimates: Mapping[Unknown, np.ndarray],
    probabilities: np.ndarray,
    chosen: Choices,
) -> list[Sensitivity]:
    numbers = rows.costs.numbers
    found = []
    for given, ends in vary.items():
        name = names.find(given, list(numbers))

        def data_at(value: float, name: str = name) -> EvaluationData:
            costs = rows.costs.with_numbers({**numbers, name: value})
            return dataclasses.replace(rows, costs=costs).evaluation_data(estimates)

        found.append(
            sensitivity(given, ends, numbers[name], data_at, probabilities, chosen.indices)
        )
    return found


def _leading(importance: Sequence[Importance]) -> list[str]:
    least = max(_LEAST_PART * importance[0].cost, 0)
    return [each.column for each in importance if each.cost > least]
