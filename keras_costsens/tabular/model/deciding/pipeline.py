"""From the cells of a table to decisions. Python, the command line and Spark all come here."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._utils import checks
from keras_costsens.decisions import expectation
from keras_costsens.tabular.encoding.unseen_values import UnseenValues
from keras_costsens.tabular.io.cells.reader import ColumnReader
from keras_costsens.tabular.io.frames import as_frame, has_names, warn_of_totals
from keras_costsens.tabular.io.typed import TypedTable
from keras_costsens.tabular.model import drift
from keras_costsens.tabular.model.deciding.pricing import Pricing, stored_pricing
from keras_costsens.tabular.model.fitted import FittedModel


@dataclasses.dataclass(frozen=True)
class Decided:
    """The decisions on some rows, and what they rest on.

    Attributes:
        choices: Indices into `pricing.decisions`.
        expected: The expected cost of every decision, `(N, D)`.
        table: The cells, as they were read.
        positions: The model's input.
    """

    choices: np.ndarray
    probabilities: np.ndarray
    expected: np.ndarray
    pricing: Pricing
    table: TypedTable
    positions: np.ndarray

    @property
    def decisions(self) -> np.ndarray:
        return self.pricing.decisions[self.choices]

    @property
    def expected_cost(self) -> np.ndarray:
        return self.expected[np.arange(len(self.choices)), self.choices]

    def columns(self) -> list[np.ndarray]:
        """In the order of `added_names`, without the reasons."""
        return [self.decisions, *self.probabilities.T, self.expected_cost, *self.expected.T]


def frame_for(model: FittedModel, X: Any, argument: str, owner: str) -> pd.DataFrame:
    """`X` as a frame. Columns go by name where they can; those of an array are x0, x1, ..."""
    frame, columns = as_frame(X, argument), model.training.columns
    warn_of_totals(frame)
    if has_names(X) and (model.training.named or set(columns) <= set(frame.columns)):
        return frame
    if frame.shape[1] != len(columns):
        raise ValueError(
            f"{argument} has {frame.shape[1]} features, but {owner} is expecting "
            f"{len(columns)} features as input."
        )
    return frame.set_axis(columns, axis=1)


class Pipeline:
    """Takes one table through a model, in any number of chunks, and keeps notes on it.

    Args:
        watch: Whether to look for drift. It needs rows that stand for their source, as a fold or
            a partition may not.
    """

    def __init__(
        self, model: FittedModel, reader: ColumnReader | None = None, watch: bool = False
    ) -> None:
        self._drift = drift.Drift(model.profile) if watch and model.profile else None
        self.model = model
        self._reader = reader or ColumnReader()
        self._novelties = UnseenValues(model.blend.encoding)

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        """`(N, K)`, in the order of the model's classes."""
        table = self._reader.read(frame, self.model.blend.encoding.columns)
        return self.model.blend.probabilities(self._positions(table))

    def decide(self, frame: pd.DataFrame, pricing: Pricing | None = None) -> Decided:
        """By the model's own costs, unless there is a `pricing`."""
        if pricing is None:
            return self.decide_cells(self._reader.read(frame, self.model.columns))
        checks.check_cost_shape(pricing.matrices.shape, (len(frame),))
        table = self._reader.read(frame, self.model.blend.encoding.columns)
        return self.decide_cells(table, pricing)

    def decide_cells(self, table: TypedTable, given: Pricing | None = None) -> Decided:
        """The same for cells that have been read."""
        positions = self._positions(table)
        pricing = given or stored_pricing(self.model, table, positions)
        probabilities = self.model.blend.probabilities(positions)
        choices = pricing.decide(probabilities, table)
        if self._drift:
            self._drift.add(table, None if given else choices)
        expected = expectation(probabilities, pricing.matrices)
        return Decided(choices, probabilities, expected, pricing, table, positions)

    def refuse_other_scales(self, trust: Sequence[str]) -> None:
        """Raise if a column of the rows so far seems to have another unit than in training."""
        self._reader.refuse_other_scales(trust)

    def notes(self) -> list[str]:
        """What the user should know about the cells so far."""
        return [*self.warnings(), *self.novelties()]

    def warnings(self) -> list[str]:
        """The notes on cells that may have been misread, or have moved far."""
        return [*self._reader.warnings, *drift.messages(self.moves())]

    def moves(self) -> list[drift.Move]:
        return self._drift.moves() if self._drift else []

    def novelties(self) -> list[str]:
        """The other notes."""
        return self._novelties.notes()

    def _positions(self, table: TypedTable) -> np.ndarray:
        positions = self.model.blend.encoding.positions(table)
        self._novelties.add(table, positions)
        return positions
