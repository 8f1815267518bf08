"""The prices of a table's limits on errors, from rows that the model has not seen."""

import dataclasses
from typing import Any

from keras_costsens.limits.allocate import Limit
from keras_costsens.limits.error_limits import MissLimit, rate_limits_of
from keras_costsens.limits.find_prices import NOT_INDEPENDENT, TooFewRowsError, guarantees_for
from keras_costsens.limits.guarantees import RateLimit
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.label_column import find_class
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.runtime.fitted_model import FittedModel


def checked_limits(rows: LabelledRows) -> list[RateLimit]:
    """Raises for rows on which no guarantee can be tested."""
    problem = rows.problem
    if problem.group:
        raise ValueError(
            f"{NOT_INDEPENDENT}, which those of one {problem.group!r} are not. Keep one row of "
            "each; or if they are independent after all, give `group=''`."
        )
    if problem.weight:
        raise ValueError(f"{NOT_INDEPENDENT}, so a limit on errors cannot go with `weight`.")
    if problem.prior and not all(isinstance(limit, MissLimit) for limit in problem.limits):
        raise ValueError(f"{NOT_INDEPENDENT}, so only limits on misses can go with `prior`.")
    limits = [_as_spelled(limit, rows) for limit in problem.limits]
    return rate_limits_of(limits, rows.typical_costs, rows.costs.decisions, rows.costs.classes)


def with_guarantees(model: FittedModel, tested: LabelledRows) -> FittedModel:
    limits = checked_limits(tested)
    rows = tested.take(tested.originals)
    positions = model.blend.encoding.positions(rows.cells)
    costs = model.require_costs()
    matrices = costs.matrices(rows.cells, model.estimated(positions))
    try:
        found = guarantees_for(limits, rows.labels, model.blend.probabilities(positions), matrices)
    except TooFewRowsError as error:
        raise ValueError(
            f"{error} That test gets 3 in 16 of a table's rows, or a quarter beside `test`."
        ) from None
    return dataclasses.replace(model, costs=dataclasses.replace(costs, guarantees=found))


def _as_spelled(limit: Any, rows: LabelledRows) -> Any:
    """With the table's own names of decisions and classes. A class goes by any of its values."""

    def decision(name: str) -> str:
        return names.find(name, rows.costs.decisions, "There is no decision")

    if isinstance(limit, Limit):
        return dataclasses.replace(limit, decision=decision(limit.decision))
    changes: dict[str, Any] = {"decisions": limit.decisions and [*map(decision, limit.decisions)]}
    if isinstance(limit, MissLimit):
        pairs = zip(rows.costs.classes, rows.label_values, strict=True)
        label = next((name for name, own in pairs if names.lookup(limit.label, own)), limit.label)
        changes["label"] = find_class(label, rows.costs.classes)
    return dataclasses.replace(limit, **changes)
