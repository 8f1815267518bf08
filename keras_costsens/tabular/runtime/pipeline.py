"""From the cells of a table to decisions. Python, the command line and Spark all come here."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._utils.notes import Notes
from keras_costsens.core.decisions import bayes_rule, expectation
from keras_costsens.limits.prices import Plan
from keras_costsens.tabular.encoding.unseen_values import UnseenValues
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.typed_table import TypedTable
from keras_costsens.tabular.problem.score_columns import checked_scores
from keras_costsens.tabular.runtime import drift
from keras_costsens.tabular.runtime.fitted_model import FittedModel


@dataclasses.dataclass(frozen=True)
class Decided:
    """The decisions of a model on some rows, and what they rest on.

    Attributes:
        table: The cells, as they were read.
        positions: The model's input.
        matrices: The costs, `(D, K)` or `(N, D, K)`.
        prices: Of the limits, if any were added to the costs; each a number, or one for each row.
        expected: The expected cost of every decision, `(N, D)`, without the prices.
        choices: Indices into the model's decisions.
    """

    model: FittedModel
    table: TypedTable
    positions: np.ndarray
    probabilities: np.ndarray
    matrices: np.ndarray
    prices: Sequence[Any]
    expected: np.ndarray
    choices: np.ndarray

    @property
    def decisions(self) -> np.ndarray:
        return self.model.decisions[self.choices]

    @property
    def expected_cost(self) -> np.ndarray:
        return self.expected[np.arange(len(self.choices)), self.choices]

    def columns(self) -> list[np.ndarray]:
        """In the order of `added_names`, without the reasons."""
        return [self.decisions, *self.probabilities.T, self.expected_cost, *self.expected.T]

    def following(self, plan: Plan, rows: slice) -> "Decided":
        """With the decisions and the further prices of a plan, of whose rows these are some."""
        own = self.prices or [0.0] * len(plan.prices)
        triples = zip(own, plan.prices, plan.constraints, strict=True)
        prices = [price + more[limit.groups[rows]] for price, more, limit in triples]
        return dataclasses.replace(self, choices=plan.choices[rows], prices=prices)


def decide(
    model: FittedModel, table: TypedTable, positions: np.ndarray, probabilities: np.ndarray
) -> Decided:
    """The decisions that are cheapest under the model's costs, once any prices are added."""
    costs = model.require_costs()
    matrices = costs.matrices(table, model.estimated(positions))
    deciding = costs.guaranteed(matrices)
    choices = bayes_rule(probabilities, deciding, surcharges=surcharges_on(model, table))
    expected = expectation(probabilities, matrices)
    return Decided(
        model, table, positions, probabilities, matrices, costs.prices, expected, choices
    )


def surcharges_on(model: FittedModel, table: TypedTable) -> np.ndarray | None:
    """What the model's prices add to each decision, `(N, D)`."""
    costs = model.require_costs()
    if not costs.prices:
        return None
    costs.usages(table)  # to name a row that has none
    return costs.surcharges(table.values, costs.prices, np.zeros(len(table)))[..., 0]


class Pipeline:
    """Takes one table through a model, in any number of chunks, and keeps count of what is odd.

    Args:
        watch: Whether to look for drift. It needs rows that stand for their source, as a fold or
            a partition may not.
    """

    def __init__(self, model: FittedModel, reader: ColumnReader, watch: bool = False) -> None:
        self.model = model
        self._reader = reader
        self._drift = drift.Drift(model.profile) if watch and model.profile else None
        self._unseen = UnseenValues(model.blend.encoding)

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        """`(N, K)`, in the order of the model's classes."""
        table = self._reader.read(frame, self.model.blend.encoding.columns)
        return self.model.blend.probabilities(self.positions(table))

    def decide(self, frame: pd.DataFrame) -> Decided:
        table = self._reader.read(frame, self.model.columns)
        positions = self.positions(table)
        decided = decide(self.model, table, positions, self.model.blend.probabilities(positions))
        self.watch(table, decided.choices)
        return decided

    def watch(self, table: TypedTable, choices: np.ndarray) -> None:
        if self._drift:
            self._drift.add(table, choices)

    def finish(self, notes: Notes) -> list[drift.Move]:
        """Raise if a column seems to have another unit, or to be lost. Note the rest."""
        self._reader.refuse_other_scales()
        self._unseen.refuse_empty_columns(self._reader.trust)
        moves = self._drift.moves() if self._drift else []
        notes.warn(*self._reader.warnings, *drift.messages(moves))
        notes.note(*self._unseen.notes())
        return moves

    def positions(self, table: TypedTable) -> np.ndarray:
        encoding = self.model.blend.encoding
        if self.model.blend.reads_scores:
            checked_scores(table, [column.name for column in encoding.columns])
        positions = encoding.positions(table)
        self._unseen.add(table, positions)
        return positions
