"""The costs that a model decides by, with names for their decisions."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from keras_costsens._classes import costs_of_classes, decision_names
from keras_costsens._utils.advice import advice
from keras_costsens.decisions import bayes_rule
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.typed import TypedTable
from keras_costsens.tabular.model.fitted import FittedModel
from keras_costsens.tabular.problem.cost_frame import has_formulas, parse_frame
from keras_costsens.tabular.problem.costs import Costs


@dataclasses.dataclass(frozen=True)
class Pricing:
    """Costs `(D, K)` or `(N, D, K)` in the model's order of classes, and a name for each row.

    Attributes:
        formulas: Those that they were computed from, if any.
        prices: Of the limits of `formulas`; each a number, or one for each row.
    """

    matrices: np.ndarray
    decisions: np.ndarray
    formulas: Costs | None = None
    prices: Sequence[Any] = ()

    def decide(self, probabilities: np.ndarray, table: TypedTable) -> np.ndarray:
        """Indices of the decisions that are cheapest once the prices are added."""
        return bayes_rule(probabilities, self.matrices, surcharges=self.surcharges(table))

    def surcharges(self, table: TypedTable) -> np.ndarray | None:
        """What the prices add to each decision, `(N, D)`."""
        if not (self.formulas and self.prices):
            return None
        self.formulas.usages(table)  # to name a row that has none
        return self.formulas.surcharges(table.values, self.prices, np.zeros(len(table)))[..., 0]


def with_costs(
    model: FittedModel, costs: Any, header: Sequence[str]
) -> tuple[FittedModel, Pricing | None]:
    """What to decide by, for a user's `costs` on a table with the columns `header`.

    Formulas replace the model's own. Arrays and frames of numbers give a pricing, whose decisions
    keep the model's names unless the costs have others.
    """
    if costs is None:
        return model, None
    if has_formulas(costs):
        return _with_formulas(model, costs, header), None
    own = model.formulas.decisions if model.formulas else model.training.decisions
    matrices, named = costs_of_classes(costs, model.classes, model.positive_class is not None, own)
    return model, Pricing(matrices, decision_names(matrices.shape[-2], model.classes, named))


def _with_formulas(model: FittedModel, costs: Any, header: Sequence[str]) -> FittedModel:
    old = model.formulas
    numbers = old.numbers if old else {}
    columns = known_columns(model, [name for name in header if name not in numbers])
    formulas = parse_frame(costs, model.classes.tolist(), columns, numbers)
    if old:
        formulas = dataclasses.replace(formulas, learnt=old.learnt, outcomes=old.outcomes)
    require_estimates(formulas, model)
    # The stored rates of the decisions say nothing of those under other costs.
    profile = model.profile and dataclasses.replace(model.profile, decisions=None)
    return dataclasses.replace(model, formulas=formulas, profile=profile)


def known_columns(model: FittedModel, header: Sequence[str]) -> list[str]:
    """The model's own spelling of a column comes first, so that it is read only once."""
    own = [column.name for column in model.columns]
    own += model.formulas.outcomes if model.formulas else ()
    spelled = {names.lookup(name, header) for name in own}
    return [*own, *(name for name in header if name not in spelled)]


def require_estimates(formulas: Costs, model: FittedModel) -> None:
    learnt = {each.unknown for each in model.estimates}
    for unknown in formulas.unknowns:
        if unknown not in learnt:
            raise ValueError(
                f"These costs need the mean of {unknown.quantity!r} in class {unknown.truth!r}, "
                "which the model has not learnt. Fit it again with them."
            )


def stored_pricing(model: FittedModel, table: TypedTable, positions: np.ndarray) -> Pricing:
    """The model's formulas on these rows, or else the one matrix that it was fitted with."""
    if model.formulas is not None:
        matrices = model.formulas.matrices(table, model.estimated(positions))
        return Pricing(matrices, own_decisions(model), model.formulas, model.formulas.prices)
    return Pricing(np.array(model.training.matrix), own_decisions(model))


def own_decisions(model: FittedModel) -> np.ndarray:
    """The names of the decisions under the model's own costs."""
    require_costs(model)
    named = model.formulas.decisions if model.formulas else model.training.decisions
    return decision_names(len(named or model.training.matrix or ()), model.classes, named)


def decision_type(model: FittedModel) -> pa.DataType:
    """Of the decisions under the model's own costs."""
    return pa.array(own_decisions(model)).type


def has_costs(model: FittedModel) -> bool:
    return model.formulas is not None or model.training.matrix is not None


def require_costs(model: FittedModel) -> None:
    if not has_costs(model):
        means = advice("`costs`", "--cost, or --cost-fp and --cost-fn")
        raise ValueError(f"This model holds no cost formulas. Give {means}.")
