"""A fitted model, with the costs, numbers and limits that a later call asks for."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from keras_costsens._utils.notes import Notes
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.assumptions import Ranges, assumed_numbers, check_assumptions
from keras_costsens.tabular.problem.formula_costs import Costs
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.problem.table_limits import describe, replaced
from keras_costsens.tabular.runtime.fitted_model import FittedModel


def revised(
    model: FittedModel,
    changes: Problem,
    header: Sequence[str],
    notes: Notes,
    *,
    by_price: bool,
    vary: Ranges | None = None,
) -> FittedModel:
    """`header` is the new table's. The limits keep their prices only `by_price`."""
    changes.refuse_guarantee()
    if by_price and changes.limits:
        raise ValueError("`by_price=True` enforces no limit, so it cannot go with `limits`.")
    old = model.costs if changes.has_costs else model.require_costs()
    is_asked = changes.has_costs or changes.numbers or changes.limits or vary
    if old and not is_asked and (by_price or not old.prices):
        return model
    stored = old.numbers if old else {}
    if changes.has_costs or changes.limits or vary or not changes.numbers.items() <= stored.items():
        _refuse_beside_guarantees(old)
    columns = _known_columns(model, [n for n in header if not names.lookup(n, list(stored))])
    classes, own = list(map(str, model.classes)), list(map(str, old.decisions if old else ()))
    # Rows that are merely numbered give no way to change some and keep the rest.
    indices = list(range(len(own)))
    is_numbered = old and old.decisions == indices and model.classes.tolist() != indices
    problem = Problem(numbers=stored).updated(changes, None if is_numbered else old)
    numbers = assumed_numbers(problem.numbers, vary or {}, columns)
    if old and not changes.has_costs:
        costs = old.with_numbers(numbers)
    else:
        costs = Costs.parse(problem.entries(classes, classes), classes, columns, numbers)
        if set(own) & set(costs.decisions) and not (changes.has_matrix or is_numbered):
            costs = dataclasses.replace(costs, decisions=[*dict.fromkeys([*own, *costs.decisions])])
        if old:
            costs = dataclasses.replace(costs, learnt=old.learnt, outcomes=old.outcomes)
    require_estimates(costs, model)
    is_changed = changes.has_costs or numbers != stored
    if is_changed:
        cells = [f"{decision} for {truth}: {text}" for decision, truth, text in costs.entries]
        values = [f"{name} = {value:g}" for name, value in costs.numbers.items()]
        notes.note(f"Costs used: {'; '.join([*cells, *values])}.")
    costs = _with_limits(costs, old, changes.limits, columns, numbers, notes)
    check_assumptions(costs, changes.numbers, vary or {})
    if by_price and old and old.prices:
        kept = [at for at, limit in enumerate(old.limits) if limit.decision in costs.decisions]
        prices = [old.prices[at] for at in kept]
        costs = dataclasses.replace(costs, prices=prices, rates=[old.rates[at] for at in kept])
        if is_changed:
            notes.warn(
                "The stored prices of the limits were found under other costs, and may miss them "
                "by far. To enforce the limits, leave out `by_price=True`."
            )
    model = dataclasses.replace(model, costs=costs)
    return (
        model.without_decision_rates() if is_changed or (costs.limits and not by_price) else model
    )


def with_values(model: FittedModel, given: Any, notes: Notes) -> FittedModel:
    """With an array or a data frame of numbers for its costs.

    The decisions keep the model's names unless the costs have others, and its limits stay.
    """
    old = model.costs
    _refuse_beside_guarantees(old)
    is_known = model.positive_class is not None
    own = old.decisions if old else None
    matrix = CostMatrix.of(given).for_estimator(model.classes, is_known, own)
    costs = Costs.of_values(matrix.values, model.classes, matrix.decisions)
    if old:
        costs = dataclasses.replace(costs, learnt=old.learnt)
        costs = _with_limits(costs, old, [], _known_columns(model, []), old.numbers, notes)
    return dataclasses.replace(model, costs=costs).without_decision_rates()


def require_groups(model: FittedModel, changes: Problem, header: Sequence[str]) -> None:
    """Raise if the table lacks the column that a stored limit is to hold in."""
    costs = model.require_costs()
    given = [limit.per for limit in changes.limits]
    for limit in () if costs.prices else costs.limits:
        if limit.per and limit.per not in given and not names.lookup(limit.per, header):
            raise ValueError(
                f"The model has a limit of {describe(limit)}, but the table has no column "
                f"{limit.per!r}. Add it, give that limit again, or give `by_price=True` to meet it "
                "on average only."
            )


def require_estimates(costs: Costs, model: FittedModel, name: str = "the model") -> None:
    learnt = {each.unknown for each in model.estimates}
    for unknown in costs.unknowns:
        if unknown not in learnt:
            raise ValueError(
                f"These costs need the mean of {unknown.quantity!r} in class {unknown.truth!r}, "
                f"which {name} has not learnt. Fit it again with them."
            )


def _refuse_beside_guarantees(costs: Costs | None) -> None:
    if costs and costs.guarantees:
        raise ValueError(
            f"The model's limit of {costs.guarantees.limits[0].name} was tested under its own "
            "costs and limits, and would not hold under others. Fit it again with those, by `like`."
        )


def _with_limits(
    costs: Costs,
    old: Costs | None,
    given: Sequence[Any],
    columns: Sequence[str],
    numbers: dict[str, float],
    notes: Notes,
) -> Costs:
    kept = []
    for limit in old.limits if old else ():
        if limit.decision in map(str, costs.decisions):
            kept.append(limit)
        else:
            notes.note(f"These costs lack the decision of the stored limit of {describe(limit)}.")
    return costs.with_limits(replaced(kept, given), columns, numbers)


def _known_columns(model: FittedModel, header: Sequence[str]) -> list[str]:
    """The model's own spelling of a column comes first, so that it is read only once."""
    own = [column.name for column in model.columns]
    own += model.costs.outcomes if model.costs else ()
    spelled = {names.lookup(name, header) for name in own}
    return [*own, *(name for name in header if name not in spelled)]
