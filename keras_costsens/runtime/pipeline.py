"""From the cells of a table to decisions. Python, the command line and Spark all come here."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._utils import checks
from keras_costsens.decisions import bayes_rule, expectation
from keras_costsens.runtime.model import TrainedModel
from keras_costsens.runtime.pricing import Pricing, stored_pricing
from keras_costsens.tables.cells.reader import ColumnReader
from keras_costsens.tables.encoding.novelties import Novelties
from keras_costsens.tables.frames import as_frame, has_names, warn_of_totals
from keras_costsens.tables.typed import TypedTable


@dataclasses.dataclass(frozen=True)
class Decided:
    """For each row: its decision by name, its probabilities, and the decision's expected cost.

    `table` has the values that they rest on.
    """

    decisions: np.ndarray
    probabilities: np.ndarray
    expected_cost: np.ndarray
    table: TypedTable

    def columns(self) -> list[np.ndarray]:
        """In the order of `added_names`."""
        return [self.decisions, *self.probabilities.T, self.expected_cost]


def added_names(model: TrainedModel, existing: Sequence[str] = ()) -> list[str]:
    """The names of the columns that deciding adds; one that is taken gets `_new` after it."""
    wanted = ["decision", *(f"probability_{name}" for name in model.classes), "expected_cost"]
    names: list[str] = []
    for name in wanted:
        while name in existing or name in names:
            name += "_new"
        names.append(name)
    return names


def frame_for(model: TrainedModel, X: Any, argument: str, owner: str) -> pd.DataFrame:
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
    """Takes one table through a model, in any number of chunks, and keeps notes on it."""

    def __init__(self, model: TrainedModel, reader: ColumnReader | None = None) -> None:
        self.model = model
        self._reader = reader or ColumnReader()
        self._novelties = Novelties(model.blend.encoding)

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        """`(N, K)`, in the order of the model's classes."""
        return self._forecast(self._reader.read(frame, self.model.blend.encoding.columns))

    def decide(self, frame: pd.DataFrame, pricing: Pricing | None = None) -> Decided:
        """By the model's own costs, unless there is a `pricing`."""
        if pricing is None:
            table = self._reader.read(frame, self.model.columns)
            pricing = stored_pricing(self.model, table)
        else:
            checks.check_cost_shape(pricing.matrices.shape, (len(frame),))
            table = self._reader.read(frame, self.model.blend.encoding.columns)
        probabilities = self._forecast(table)
        choices = bayes_rule(probabilities, pricing.matrices)
        expected = expectation(probabilities, pricing.matrices)[np.arange(len(frame)), choices]
        return Decided(pricing.decisions[choices], probabilities, expected, table)

    def notes(self) -> list[str]:
        """What the user should know about the cells so far."""
        return [*self.warnings(), *self.novelties()]

    def warnings(self) -> list[str]:
        """The notes on cells that may have been misread."""
        return self._reader.warnings

    def novelties(self) -> list[str]:
        """The other notes."""
        return self._novelties.notes()

    def _forecast(self, table: TypedTable) -> np.ndarray:
        positions = self.model.blend.encoding.positions(table)
        self._novelties.add(table, positions)
        return self.model.blend.probabilities(positions)
