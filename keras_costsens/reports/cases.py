"""What a report is about: forecasts for rows whose class is known."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np

from keras_costsens.decisions import bayes_rule
from keras_costsens.evaluation import outcome_costs
from keras_costsens.tables.labelled import LabelledTable


@dataclasses.dataclass(frozen=True)
class Cases:
    """Checked arrays, with one entry for each row.

    Attributes:
        labels: Indices into `classes`.
        costs: `(N, D, K)` or `(D, K)`.
        weights: How many rows each stands for.
        groups: The rows of one are not independent.
        times: Numbers; or if `dated`, days since 1970.
        policy: Today's decisions, as indices into `decisions`.
    """

    labels: np.ndarray
    costs: np.ndarray
    classes: Sequence[str]
    decisions: Sequence[str]
    weights: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    dated: bool = False
    policy: np.ndarray | None = None

    @classmethod
    def of(cls, table: LabelledTable) -> Self:
        return cls(
            labels=table.labels,
            costs=table.costs,
            classes=table.formulas.classes,
            decisions=table.formulas.decisions,
            weights=np.ones(len(table)),
            groups=table.groups,
            times=table.times,
            dated=table.has_dates,
            policy=table.policy,
        )

    def __len__(self) -> int:
        return len(self.labels)

    @functools.cached_property
    def outcomes(self) -> np.ndarray:
        """What each decision would have cost, weight and all, `(N, D)`."""
        return outcome_costs(self.labels, self.costs) * self.weights[:, None]

    def paid(self, choices: np.ndarray) -> np.ndarray:
        """What these decisions cost, `(N,)`."""
        return self.outcomes[np.arange(len(self)), choices]

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return bayes_rule(probabilities, self.costs)

    def shares(self, choices: np.ndarray) -> np.ndarray:
        """Of the rows, for each decision."""
        return np.bincount(choices, self.weights, len(self.decisions)) / self.weights.sum()

    def units(self) -> np.ndarray:
        """For each row, the number of its group, or else its own."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]
