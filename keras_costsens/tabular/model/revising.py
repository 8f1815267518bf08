"""A saved model, with the costs, numbers and limits that a command asks for."""

import dataclasses
from collections.abc import Sequence

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.model.deciding.pricing import (
    known_columns,
    own_decisions,
    require_costs,
    require_estimates,
)
from keras_costsens.tabular.model.fitted import FittedModel
from keras_costsens.tabular.problem.assumptions import check_assumptions, merged
from keras_costsens.tabular.problem.costs import Costs
from keras_costsens.tabular.problem.limits import StatedLimit
from keras_costsens.tabular.problem.request import Request
from keras_costsens.tabular.problem.revision import revise


@dataclasses.dataclass(frozen=True)
class Revised:
    """`formulas` are the model's, or its one matrix in that form."""

    model: FittedModel
    formulas: Costs
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


def revised(model: FittedModel, request: Request, header: Sequence[str]) -> Revised:
    """`header` is the new file's. The limits keep their prices only if it asks for those."""
    if request.by_price and request.limits:
        raise ValueError("--by-price enforces no limit, so it cannot go with --limit or --budget.")
    old, classes = _formulas_of(model), [str(name) for name in model.classes]
    # Rows without names give no way to change some and keep the rest.
    are_named = model.formulas or model.training.decisions or (old and old.decisions == classes)
    kept = old if are_named else None
    entries = request.all_entries(kept.decisions if kept else classes, classes)
    if not entries:
        require_costs(model)
    if old and not (
        entries or request.numbers or request.variations or request.limits or old.limits
    ):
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
        formulas = Costs.parse(entries, classes, columns, numbers)
    else:
        formulas = revise(kept, entries, columns, numbers)
    if old:
        formulas = dataclasses.replace(formulas, learnt=old.learnt, outcomes=old.outcomes)
    require_estimates(formulas, model)
    stored_limits = old.limits if old else ()
    limits = _limits(stored_limits, request, formulas.decisions)
    formulas = formulas.with_limits(limits, columns, numbers)
    _require_groups(formulas, request, header)
    check_assumptions(formulas, request.numbers, request.variations)

    notes, warnings, changed = list(request.notes), [], bool(entries) or numbers != stored
    if changed:
        cells = [f"{decision} for {truth}: {text}" for decision, truth, text in formulas.entries]
        values = [f"{name} = {value:g}" for name, value in formulas.numbers.items()]
        notes.append(f"Costs used: {'; '.join([*cells, *values])}.")
    for limit in stored_limits:
        if limit.decision not in formulas.decisions:
            notes.append(f"These costs lack the decision of the stored limit of {limit}.")
    if changed and formulas.prices:
        warnings.append(
            "The stored prices of the limits were found under other costs, and may miss them by "
            "far. To enforce the limits, leave out --by-price."
        )
    if model.profile and (changed or (limits and not request.by_price)):
        # The stored rates are those of other decisions than are made now.
        model = dataclasses.replace(
            model, profile=dataclasses.replace(model.profile, decisions=None)
        )
    return Revised(dataclasses.replace(model, formulas=formulas), formulas, notes, warnings)


def _limits(
    stored: Sequence[StatedLimit], request: Request, decisions: Sequence[str]
) -> list[StatedLimit]:
    """A limit that is given replaces the stored one on the same thing, and no other."""
    kept = [
        limit if request.by_price else limit.without_price()
        for limit in stored
        if limit.decision in decisions and not any(new.replaces(limit) for new in request.limits)
    ]
    return [*kept, *request.limits]


def _require_groups(formulas: Costs, request: Request, header: Sequence[str]) -> None:
    given = [limit.per for limit in request.limits]
    for limit in formulas.limits:
        is_stored = limit.per not in given and not request.by_price
        if is_stored and limit.per and not names.lookup(limit.per, header):
            raise ValueError(
                f"The model has a limit of {limit}, but the file has no column {limit.per!r}. "
                "Add it, give that limit again, or give --by-price to meet it on average only."
            )


def _formulas_of(model: FittedModel) -> Costs | None:
    if model.formulas is not None or model.training.matrix is None:
        return model.formulas
    classes, decisions = list(map(str, model.classes)), list(map(str, own_decisions(model)))
    return Costs.from_matrix(model.training.matrix, classes, decisions)
