"""Summing what decisions cost, batch by batch, in memory that does not grow with the data."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_costsens._utils.sampling import Sample
from keras_costsens.decisions import bayes_rule, right_decisions
from keras_costsens.evaluation import chosen_values, outcome_costs
from keras_costsens.predictions import Predictions
from keras_costsens.reports.calibration import brier_scores
from keras_costsens.reports.cross_tables import CrossTable

_SAMPLE_ROWS, _SAMPLE_VALUES = 100_000, 4_000_000
_MOST_UNITS, _FEWEST_UNITS, _MOST_SUMS = 100_000, 1000, 4_000_000
_OTHER_SUMS = 3  # the weight, the cost and the policy's cost stand before those of the baselines


class ExampleSums(NamedTuple):
    """For each example, or pool of examples. `outcomes` `(N, L, D)` are of single decisions."""

    weights: np.ndarray
    paid: np.ndarray
    policy: np.ndarray
    outcomes: np.ndarray


class Tally:
    """Totals for each example, totals over all of them, and a sample of the rows.

    With `pooling`, examples past a bound are each added to an earlier one, chosen at random.
    Resampling such pools is as good as resampling the examples, which are independent.

    Attributes:
        examples: How many have been added, whether they count or not.
        counted_examples: How many of those count.
        right, brier, perfect_cost: Weighted sums over all the predictions.
        paid_by_label: `(L,)`.
    """

    def __init__(
        self, decisions: Sequence[str], classes: Sequence[str], seed: int, pooling: bool = False
    ) -> None:
        self.decisions, self.classes = decisions, classes
        self.by_class = CrossTable(len(decisions), len(classes))
        self.changes: CrossTable | None = None
        self.examples = self.counted_examples = 0
        self.right = self.brier = self.perfect_cost = 0.0
        self.paid_by_label = np.zeros(1)
        self.are_decisions_given = False
        self._pooling, self._random = pooling, np.random.default_rng([seed, 1])
        self._sample = Sample(_SAMPLE_ROWS, _SAMPLE_VALUES, seed)
        self._sums: list[np.ndarray] = []
        self._form: Predictions | None = None

    def add(
        self,
        predictions: Predictions,
        given: np.ndarray | None = None,
        policy: np.ndarray | None = None,
    ) -> None:
        """`given` `(R, L)` are decisions to judge in place of the cheapest; `policy` is today's."""
        self._form = predictions.take([0])
        self.are_decisions_given = given is not None
        columns = _OTHER_SUMS + predictions.labels.shape[1] * len(self.decisions)
        sums = np.zeros((predictions.examples[-1] + 1, columns))
        for rows in predictions.blocks():
            block = predictions.take(rows)
            by_row = self._add_rows(
                block,
                None if given is None else given[rows],
                None if policy is None else policy[rows],
            )
            examples, starts = np.unique(block.examples, return_index=True)
            sums[examples] += np.add.reduceat(by_row, starts)
        self._keep(sums)

    def _add_rows(
        self, block: Predictions, choices: np.ndarray | None, policy: np.ndarray | None
    ) -> np.ndarray:
        """Add to the totals over all examples, and give each row's part in its own example's."""
        assert block.costs is not None
        labels, weights, costs = block.labels, block.weights, block.costs.astype(float, copy=False)
        probabilities = block.probabilities()
        choices = bayes_rule(probabilities, costs) if choices is None else choices
        outcomes = outcome_costs(labels, costs) * weights[..., None]
        paid = today = chosen_values(outcomes, choices)
        self.by_class.add(choices, labels, weights, paid)
        if policy is not None:
            today = chosen_values(outcomes, policy)
            self.changes = self.changes or CrossTable(len(self.decisions), len(self.decisions))
            self.changes.add(policy, choices, weights, today - paid)
        is_right = chosen_values(outcome_costs(labels, right_decisions(costs)), choices)
        self.right += np.sum(weights * is_right)
        self.brier += np.sum(weights * brier_scores(probabilities, labels))
        self.perfect_cost += outcomes.min(axis=-1).sum()
        self.paid_by_label = self.paid_by_label + paid.sum(axis=0)
        arrays = {**block.row_arrays, "examples": self.examples + block.examples}
        self._sample.add({**arrays, "choices": choices}, np.flatnonzero(weights.any(axis=1)))
        totals = [part.sum(axis=1) for part in (weights, paid, today)]
        return np.column_stack([*totals, outcomes.reshape(len(block), -1)])

    def _keep(self, sums: np.ndarray) -> None:
        most = int(np.clip(_MOST_SUMS // sums.shape[1], _FEWEST_UNITS, _MOST_UNITS))
        room = max(most - self.examples, 0) if self._pooling else len(sums)
        self.examples += len(sums)
        self.counted_examples += int(np.count_nonzero(sums[:, 0]))
        if room:
            self._sums.append(sums[:room])
        if room < len(sums):
            if len(self._sums) > 1:
                self._sums = [np.concatenate(self._sums)]
            pools = self._random.integers(most, size=len(sums) - room)
            np.add.at(self._sums[0], pools, sums[room:])

    def sums(self) -> ExampleSums:
        table = np.concatenate(self._sums)
        weights, paid, policy = table[:, :_OTHER_SUMS].T
        outcomes = table[:, _OTHER_SUMS:].reshape(len(table), -1, len(self.decisions))
        return ExampleSums(weights, paid, policy, outcomes)

    def sample(self) -> tuple[Predictions, np.ndarray]:
        """Some of the rows that count, with weights that stand for all; and their decisions."""
        assert self._form is not None
        arrays = self._sample.arrays()
        choices = arrays.pop("choices")
        sample = self._form.with_rows(arrays)
        weights = sample.weights * (self._sample.seen / len(sample))
        return dataclasses.replace(sample, weights=weights), choices

    @property
    def counted_rows(self) -> int:
        return self._sample.seen
