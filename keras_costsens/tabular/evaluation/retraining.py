"""The problem and the settings of an earlier model, with what a new fit overrides."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.model.fitted import FittedModel, Settings
from keras_costsens.tabular.problem.costs import revised_entries
from keras_costsens.tabular.problem.limits import replaced
from keras_costsens.tabular.problem.rows import LabelledRows
from keras_costsens.tabular.problem.statement import COLUMN_LISTS, COST_FIELDS, VALUE_LISTS, Problem


def problem_like(model: FittedModel, changes: Problem) -> Problem:
    """Costs, numbers and limits change one by one, as when deciding. Other fields are replaced."""
    stored = model.problem
    if model.training.date is None:
        raise ValueError(
            "That model is from before format version 6, and does not record which columns were "
            "ignored. State the problem once more, without `like`."
        )
    fields = changes.overrides()
    notes = Notes()
    for name in (*VALUE_LISTS, *COLUMN_LISTS):
        lost = [each for each in getattr(stored, name) if each not in fields.get(name, [each])]
        if lost:
            notes.note(f"`{name}` replaces the stored one, which also had {names.listing(lost)}.")
    notes.announce()
    if changes.has_costs and not (changes.binary_costs and stored.binary_costs):
        fields |= dict.fromkeys(COST_FIELDS) | _costs_like(model, changes)
    renamed = [names.lookup(name, list(stored.numbers)) for name in changes.numbers]
    numbers = {name: value for name, value in stored.numbers.items() if name not in renamed}
    fields["numbers"] = numbers | dict(changes.numbers)
    if changes.time == "" and changes.gap is None:
        fields["gap"] = None
    if changes.limits:
        fields["limits"] = replaced(stored.limits, changes.limits)
    return stored.replace(**fields)


def check_features(model: FittedModel, problem: Problem, rows: LabelledRows, notes: Notes) -> None:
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


def _costs_like(model: FittedModel, changes: Problem) -> dict[str, Any]:
    old = model.costs
    if old is None or changes.has_matrix or not model.problem.has_costs:
        return {name: getattr(changes, name) for name in COST_FIELDS}
    cells: dict[str, dict[str, str]] = {}
    entries = changes.entries(list(map(str, old.decisions)), old.classes)
    for decision, truth, formula in revised_entries(old, entries):
        cells.setdefault(decision, {})[truth] = formula
    return {"costs": cells}


def settings_like(stored: Settings, given: Mapping[str, Any]) -> Settings:
    """`members` and `loss` both choose the members, so either one overrides both."""
    changes = {name: value for name, value in given.items() if value is not None}
    if changes.keys() & {"members", "loss"}:
        changes = {"members": "auto", "loss": "auto"} | changes
    return dataclasses.replace(stored, **changes)
