"""`kc.fit`: a model, with a report on rows that neither its training nor its choosing saw."""

import dataclasses
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.notes import Notes
from keras_costsens.core import checks
from keras_costsens.reports.report_record import Monotone, Report
from keras_costsens.tabular.checks.holdout import HoldOut
from keras_costsens.tabular.evidence.table_sections import about_model, judge_model
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.model import Model, fitted_of
from keras_costsens.tabular.problem.assumptions import Ranges, stated_ranges
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.problem import (
    COLUMN_LISTS,
    VALUE_LISTS,
    Problem,
    require_problem,
)
from keras_costsens.tabular.runtime.fitted_model import FittedModel, Settings
from keras_costsens.tabular.training.train_guarantees import checked_limits
from keras_costsens.tabular.training.train_model import train_model


def fit(
    table: Any,
    problem: Problem | None = None,
    *,
    like: Model | StrPath | None = None,
    test: Any = None,
    members: str | None = None,
    loss: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    refit: bool | None = None,
    vary: Mapping[str, Sequence[float]] | None = None,
    progress: bool = True,
) -> Model:
    """Train a model, and judge it on a quarter of the rows that it holds out.

    It stops for a column that gives the label away. Only networks load Keras.

    Args:
        table: A data frame, or the path of a table file.
        problem: What the table means.
        like: An earlier model or its folder, whose problem and settings are the defaults. The
            fields that `problem` gives, and the other arguments, override them; an
            empty list clears a stored one.
        test: A second table to judge on, in place of held-out rows. It is never trained on.
        members: `"auto"` (the default) blends boosted trees and networks; `"trees"` or
            `"networks"` takes one kind.
        loss: `"CE"` or `"EDBD"` trains networks alone, with that loss.
        epochs: The networks' most passes over the data; 100 by default.
        seed: For all that is random; 0 by default.
        refit: Whether to train again on all the rows after judging, as by default. A model with a
            limit on errors stays the one that was tested.
        vary: For some of the problem's `numbers`, a range to report on: `{"lgd": (0.4, 0.8)}`.
        progress: Show progress bars.

    Returns:
        The model, with its `report`.

    Example:
        >>> import numpy as np
        >>> import pandas as pd
        >>> import keras_costsens as kc
        >>> random = np.random.default_rng(0)
        >>> loans = pd.DataFrame({"rate": random.random(400), "amount": 1000})
        >>> loans["status"] = np.where(random.random(400) < loans["rate"], "bad", "good")
        >>> problem = kc.Problem("status", positive="bad", cost_fn="amount", cost_fp=900)
        >>> model = kc.fit(loans, problem, members="trees", progress=False)
        >>> model.decide({"rate": [0.1, 0.9], "amount": [1000, 1000]})["decision"].tolist()
        ['good', 'bad']
    """
    if seed is not None:
        seed = checks.check_count(seed, "seed", 0)
    earlier = None if like is None else fitted_of(like, "like")
    if earlier:
        problem = _problem_like(earlier, require_problem(Problem() if problem is None else problem))
    problem = require_problem(problem)
    for_members = {"members": members, "loss": loss, "epochs": epochs}
    given = [name for name, value in for_members.items() if value is not None]
    if problem.probability and given:
        raise ValueError(f"`probability` learns only a calibration, so `{given[0]}` has no use.")
    if problem.has_guarantee and (refit or vary):
        raise ValueError(
            "A limit on errors is tested for one model under one set of costs, so it cannot go "
            f"with `{'refit' if refit else 'vary'}`."
        )
    stored = earlier.settings if earlier else Settings()
    settings = stored.updated(**for_members, seed=seed, refit=refit)
    ranges = stated_ranges(vary)
    return Model(*_fit_and_report(table, problem, settings, test, ranges, progress, earlier))


def _fit_and_report(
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
        _check_features(like, problem, held.table, notes)
    notes.announce()
    seed = settings.seed or 0
    training, judged = next(held.splits(1, seed))
    notes.note(*held.notes_on(training, judged))
    tested = None
    if problem.has_guarantee:
        checked_limits(held.table)  # before the training, which is slow
        training, tested = next(HoldOut(training).splits(1, seed))
        notes.note(
            f"The limits were tested on {len(tested):,} further rows, which were neither trained "
            "on nor judged. So the saved model is not trained again on all the rows."
        )
    model = train_model(training, settings, seed, progress, tested)
    split = held.describe(training, judged)
    if training.directions:
        free = _without_directions(training, judged, settings, progress, tested)
        report = judge_model(model, judged, split, notes, seed, vary, rival=free)
        report = _with_monotone(report, training.problem)
    else:
        report = judge_model(model, judged, split, notes, seed, vary)
    if settings.refit and test is None and tested is None:
        model = train_model(held.table, settings, seed, progress)
        report = dataclasses.replace(report, refit_rows=len(held.table), **about_model(model))
    if report.unused_columns:
        unused = names.listing(report.unused_columns)
        notes.note(f"Left out, as empty, constant, unique or of no use: {unused}.")
    notes.announce()
    model = dataclasses.replace(model, problem=_as_stored(problem, held.table))
    return model, dataclasses.replace(report, notes=notes.notes)


def _problem_like(model: FittedModel, changes: Problem) -> Problem:
    """That of an earlier model, with a note on each stored list that loses something."""
    stored, notes = model.problem, Notes()
    if model.training.date is None:
        raise ValueError(
            "That model is from before format version 6, and does not record which columns were "
            "ignored. State the problem once more, without `like`."
        )
    problem = stored.updated(changes, model.costs if stored.has_costs else None)
    for name in (*VALUE_LISTS, *COLUMN_LISTS):
        if lost := [each for each in getattr(stored, name) if each not in getattr(problem, name)]:
            notes.note(f"`{name}` replaces the stored one, which also had {names.listing(lost)}.")
    notes.announce()
    return problem


def _check_features(model: FittedModel, problem: Problem, rows: LabelledRows, notes: Notes) -> None:
    """Notes the features that came or went, and raises if an ignored column may have come back."""
    before = model.training.columns
    added = [name for name in rows.feature_names if not names.lookup(name, before)]
    lost = [name for name in before if not names.lookup(name, rows.feature_names)]
    gone = [name for name in problem.ignore if not names.lookup(name, rows.problem.ignore)]
    suspects = [
        name
        for name in added
        if not problem.trusts(name) and not names.lookup(name, model.problem.ignore)
    ]
    if gone and suspects:
        raise ValueError(
            f"The table lacks {names.listing(gone)}, which was ignored, and has the new column "
            f"{names.listing(suspects)}. If it was only renamed, give `ignore` anew. To use it as "
            "a feature, name it in `trust`."
        )
    if lacking := [name for name in problem.by if not names.lookup(name, rows.problem.by)]:
        notes.note(f"The earlier model had `by` {names.listing(lacking)}, which this table lacks.")
    if added:
        notes.note(f"Features that the earlier model did not have: {names.listing(added)}.")
    if lost:
        notes.note(f"Features of the earlier model that this one lacks: {names.listing(lost)}.")


def _without_directions(
    training: LabelledRows,
    judged: LabelledRows,
    settings: Settings,
    progress: bool,
    tested: LabelledRows | None,
) -> np.ndarray:
    """The decisions of the model that the same fit would give with no monotone effects."""
    free = dataclasses.replace(
        training, problem=training.problem.replace(increasing=(), decreasing=())
    )
    model = train_model(free, settings, settings.seed or 0, progress, tested)
    judged = judged.with_guarantees_of(model.costs)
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
