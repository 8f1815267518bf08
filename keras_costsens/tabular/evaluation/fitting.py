"""Fitting a model, with a report on rows that neither its training nor its choosing saw."""

import dataclasses
from itertools import chain
from typing import Any

import numpy as np

from keras_costsens._utils.notes import Notes
from keras_costsens.reports.record import Monotone, Report
from keras_costsens.tabular.evaluation.judging import about_model, judge_model
from keras_costsens.tabular.evaluation.retraining import check_features
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.model.fitted import FittedModel, Settings
from keras_costsens.tabular.model.training.train import train_model
from keras_costsens.tabular.problem.assumptions import Ranges
from keras_costsens.tabular.problem.holdout import HoldOut
from keras_costsens.tabular.problem.rows import LabelledRows
from keras_costsens.tabular.problem.statement import Problem


def fit_and_report(
    table: Any,
    problem: Problem,
    settings: Settings,
    test: Any,
    vary: Ranges,
    progress: bool,
    like: FittedModel | None = None,
) -> tuple[FittedModel, Report]:
    """With `settings.refit`, the model is a second one, trained in the same way on all the rows.

    Those of a `test` table are never trained on, so that they can judge other models too.
    """
    notes = Notes()
    held = HoldOut.of(table, problem, test, notes, vary, like.columns if like else ())
    if like:
        check_features(like, problem, held.table, notes)
    notes.announce()
    seed = settings.seed or 0
    training, judged = next(held.splits(1, seed))
    notes.note(*held.notes_on(training, judged))
    model = train_model(training, settings, seed, progress)
    split = held.describe(training, judged)
    if training.directions:
        free = _without_directions(training, judged, settings, progress)
        report = judge_model(model, judged, split, notes, seed, vary, rival=free)
        report = _with_monotone(report, training.problem)
    else:
        report = judge_model(model, judged, split, notes, seed, vary)
    if settings.refit and test is None:
        model = train_model(held.table, settings, seed, progress)
        report = dataclasses.replace(report, refit_rows=len(held.table), **about_model(model))
    if report.unused_columns:
        unused = names.listing(report.unused_columns)
        notes.note(f"Left out, as empty, constant, unique or of no use: {unused}.")
    notes.announce()
    model = dataclasses.replace(model, problem=_as_stored(problem, held.table))
    return model, dataclasses.replace(report, notes=notes.notes)


def _without_directions(
    training: LabelledRows, judged: LabelledRows, settings: Settings, progress: bool
) -> np.ndarray:
    """The decisions of the model that the same fit would give with no monotone effects."""
    free = dataclasses.replace(
        training, problem=training.problem.replace(increasing=(), decreasing=())
    )
    model = train_model(free, settings, settings.seed or 0, progress)
    positions = model.blend.encoding.positions(judged.cells)
    return judged.judged(model.blend.probabilities(positions), model.estimated(positions)).choices


def _with_monotone(report: Report, problem: Problem) -> Report:
    """The report's rival is the model without directions, so its saving is what they cost."""
    assert report.against is not None
    directions = {"increasing": problem.increasing, "decreasing": problem.decreasing}
    monotone = Monotone.of(report.against, **directions, _saving=report.against)
    return dataclasses.replace(report, against=None, monotone=monotone)


def _as_stored(problem: Problem, rows: LabelledRows) -> Problem:
    """With the names that have proved to be spelled rightly, which a later table may lack."""
    columns = [
        *problem.ignore,
        *problem.categorical,
        *problem.trust,
        *problem.by,
        problem.policy or "",
    ]
    seen: dict[str, list[str]] = {names.plain(name): [] for name in columns if name}
    seen[names.plain(problem.label)] = [*chain(*rows.label_values), *problem.unknown]
    # A number that was only varied has been assumed halfway.
    numbers = {
        n: x for n, x in rows.costs.numbers.items() if not names.lookup(n, [*problem.numbers])
    }
    return problem.replace(_seen=seen, numbers={**problem.numbers, **numbers})
