"""A saved model, with the costs, numbers and limits that a command asks for."""

import dataclasses
from collections.abc import Sequence

from keras_costsens.runtime.model import TrainedModel
from keras_costsens.runtime.pricing import (
    known_columns,
    own_decisions,
    require_costs,
    require_estimates,
)
from keras_costsens.tables.cells import names
from keras_costsens.tables.formulas.assumptions import check_assumptions, merged
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.formulas.revision import revise
from keras_costsens.tables.request import Request


@dataclasses.dataclass(frozen=True)
class Revised:
    """`formulas` are the model's, or its one matrix in that form."""

    model: TrainedModel
    formulas: CostTable
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


def revised(model: TrainedModel, request: Request, header: Sequence[str]) -> Revised:
    """`header` is the new file's. Limits that are given replace all the stored ones."""
    old, classes = _formulas_of(model), [str(name) for name in model.classes]
    # Rows without names give no way to change some and keep the rest.
    are_named = model.formulas or model.training.decisions or (old and old.decisions == classes)
    kept = old if are_named else None
    entries = request.all_entries(kept.decisions if kept else classes, classes)
    if not entries:
        require_costs(model)
    if old and not (entries or request.numbers or request.variations or request.limits):
        matrix = f"Costs used: the matrix that the model was fitted with, {model.training.matrix}."
        return Revised(model, old, [] if model.formulas else [matrix])

    stored = old.numbers if old else {}
    columns = known_columns(
        model, [name for name in header if not names.lookup(name, list(stored))]
    )
    numbers = merged(stored, request.numbers, request.variations, columns)
    if old and not entries:
        formulas = old.with_numbers(numbers)
    elif kept is None or request.matrix is not None:
        formulas = CostTable.parse(entries, classes, columns, numbers)
    else:
        formulas = revise(kept, entries, columns, numbers)
    if old:
        formulas = dataclasses.replace(formulas, learnt=old.learnt, outcomes=old.outcomes)
    require_estimates(formulas, model)
    stored_limits = old.limits if old and not request.limits else ()
    limits = request.limits or [
        each for each in stored_limits if each.decision in formulas.decisions
    ]
    formulas = formulas.with_limits(limits, columns, numbers)
    check_assumptions(formulas, request.numbers, request.variations)

    notes, warnings, changed = list(request.notes), [], bool(entries) or numbers != stored
    if changed:
        cells = [f"{decision} for {truth}: {text}" for decision, truth, text in formulas.entries]
        values = [f"{name} = {value:g}" for name, value in formulas.numbers.items()]
        notes.append(f"Costs used: {'; '.join([*cells, *values])}.")
    if changed and stored_limits:
        warnings.append(
            "The stored prices of the limits were found under other costs, and may miss them by "
            "far. To enforce a limit, give --limit or --budget."
        )
    if model.profile and (changed or request.limits):  # other decisions are then meant
        model = dataclasses.replace(
            model, profile=dataclasses.replace(model.profile, decisions=None)
        )
    return Revised(dataclasses.replace(model, formulas=formulas), formulas, notes, warnings)


def _formulas_of(model: TrainedModel) -> CostTable | None:
    if model.formulas is not None or model.training.matrix is None:
        return model.formulas
    classes, decisions = list(map(str, model.classes)), list(map(str, own_decisions(model)))
    return CostTable.from_matrix(model.training.matrix, classes, decisions)
