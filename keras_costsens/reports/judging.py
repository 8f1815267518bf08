"""From labelled rows, and a model or anyone's probabilities, to a report."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from keras_costsens.reports import wording
from keras_costsens.reports.cases import Cases
from keras_costsens.reports.figures import Figures, assess
from keras_costsens.reports.giveaways import too_good
from keras_costsens.reports.importance import Importance, importances
from keras_costsens.reports.report import Report, Split
from keras_costsens.runtime.model import TrainedModel
from keras_costsens.runtime.pipeline import Pipeline
from keras_costsens.tables.labelled import LabelledTable

_FEWEST_GROUPS = 20
_LEAST_PART = 0.1  # of the largest importance, for a column that a result rests on


def judge_scores(
    probabilities: np.ndarray, choices: np.ndarray, cases: Cases, split: Split, seed: int
) -> Report:
    figures = assess(probabilities, choices, cases, seed)
    warnings = _warnings(figures, cases, ())
    return Report(figures, cases.classes, cases.decisions, split, seed, warnings=warnings)


def judge_model(
    model: TrainedModel,
    table: LabelledTable,
    split: Split,
    seed: int,
    find_suspects: Callable[[np.ndarray], Sequence[str]] | None = None,
) -> Report:
    """`find_suspects` names, from the positions, the columns behind a nearly perfect result.

    By default they are the most important ones.
    """
    pipeline, cases = Pipeline(model, watch=True), Cases.of(table)
    decided = pipeline.decide_cells(table.cells)
    figures = assess(decided.probabilities, decided.choices, cases, seed)
    importance, suspects = importances(model, decided, cases, seed), []
    if figures.is_nearly_perfect:
        suspects = [*find_suspects(decided.positions)] if find_suspects else _leading(importance)
    return Report(
        figures=figures,
        classes=cases.classes,
        decisions=cases.decisions,
        split=split,
        seed=seed,
        model=model,
        importance=importance,
        drift=pipeline.moves(),
        warnings=[*_warnings(figures, cases, suspects), *pipeline.warnings()],
        notes=pipeline.novelties(),
    )


def on_table(
    report: Report, table: LabelledTable, warnings: Sequence[str], notes: Sequence[str]
) -> Report:
    """With the table's names, and with what was found before judging."""
    return dataclasses.replace(
        report,
        source=table.source,
        label=table.roles.label,
        formulas=table.formulas,
        warnings=[*warnings, *report.warnings],
        notes=[*notes, *report.notes],
    )


def _leading(importance: Sequence[Importance]) -> list[str]:
    least = max(_LEAST_PART * importance[0].cost, 0)
    return [each.column for each in importance if each.cost > least]


def _warnings(figures: Figures, cases: Cases, suspects: Sequence[str]) -> list[str]:
    found = []
    if figures.is_nearly_perfect:
        found.append(too_good(figures.share_of_possible, suspects))
    elif figures.miscalibration:
        found.append(wording.calibration(figures))
    if len(np.unique(cases.labels)) == 1:
        found.append(
            f"Every row that was judged is of class {cases.classes[cases.labels[0]]!r}, so no "
            "decisions could beat the baseline. Are the latest outcomes known yet?"
        )
    if cases.groups is not None and (count := cases.units().max() + 1) < _FEWEST_GROUPS:
        found.append(f"The intervals rest on only {count} groups, and are likely too narrow.")
    return found
