"""The costs that a model decides by, with names for their decisions."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from keras_costsens._classes import costs_of_classes, decision_names
from keras_costsens._utils import named_costs
from keras_costsens._utils.advice import advice
from keras_costsens.decisions import bayes_rule
from keras_costsens.runtime.model import TrainedModel
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.typed import TypedTable


@dataclasses.dataclass(frozen=True)
class Pricing:
    """Costs `(D, K)` or `(N, D, K)` in the model's order of classes, and a name for each row.

    Attributes:
        formulas: Those that they were computed from, if any.
        prices: Of the limits of `formulas`; each a number, or one for each row.
    """

    matrices: np.ndarray
    decisions: np.ndarray
    formulas: CostTable | None = None
    prices: Sequence[Any] = ()

    def decide(self, probabilities: np.ndarray, table: TypedTable) -> np.ndarray:
        """Indices of the decisions that are cheapest once the prices are added."""
        costs = self.matrices
        if self.formulas and self.prices:
            self.formulas.usages(table)  # to name a row that has none
            costs = costs + self.formulas.surcharges(
                table.values, self.prices, np.zeros(len(table))
            )
        return bayes_rule(probabilities, costs)


def given_pricing(model: TrainedModel, costs: Any) -> Pricing:
    """A user's arrays or data frames. A model with formulas keeps naming its decisions."""
    own = model.formulas.decisions if model.formulas else None
    matrices = costs_of_classes(costs, model.classes, model.positive_class is not None, own)
    frame = named_costs.as_frame(costs)
    given = None if frame is None else named_costs.names_of(frame.index)
    if own is not None and given is not None and not named_costs.permutation(own, given):
        own = None if named_costs.permutation(model.classes.tolist(), given) else given
    if own is None or len(own) != matrices.shape[-2]:
        return matrix_pricing(model, matrices)
    return Pricing(matrices, _named(own, model))


def matrix_pricing(model: TrainedModel, matrices: np.ndarray) -> Pricing:
    return Pricing(matrices, decision_names(matrices.shape[-2], model.classes))


def stored_pricing(model: TrainedModel, table: TypedTable, positions: np.ndarray) -> Pricing:
    """The model's formulas on these rows, or else the one matrix that it was fitted with."""
    if model.formulas is not None:
        matrices = model.formulas.matrices(table, model.estimated(positions))
        return Pricing(matrices, own_decisions(model), model.formulas, model.formulas.prices)
    return Pricing(np.array(model.training.matrix), own_decisions(model))


def own_decisions(model: TrainedModel) -> np.ndarray:
    """The names of the decisions under the model's own costs."""
    require_costs(model)
    if model.formulas is None:
        return decision_names(len(model.training.matrix or ()), model.classes)
    return _named(model.formulas.decisions, model)


def _named(decisions: Sequence[str], model: TrainedModel) -> np.ndarray:
    """Decisions that are the classes keep the labels' own type."""
    are_classes = list(decisions) == list(map(str, model.classes))
    return model.classes if are_classes else np.array(decisions, object)


def decision_type(model: TrainedModel) -> pa.DataType:
    """Of the decisions under the model's own costs."""
    return pa.array(own_decisions(model)).type


def has_costs(model: TrainedModel) -> bool:
    return model.formulas is not None or model.training.matrix is not None


def require_costs(model: TrainedModel) -> None:
    if not has_costs(model):
        means = advice("`costs`", "--cost, or --cost-fp and --cost-fn")
        raise ValueError(f"This model holds no cost formulas. Give {means}.")
