"""The sums that a report is made from. Rows can be added part by part, and then be dropped."""

import numpy as np

from keras_costsens.core.decisions import right_decisions
from keras_costsens.core.evaluate import chosen_values, outcome_costs
from keras_costsens.reports.cross_tables import CrossTable
from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.miscalibration import brier_scores


class Tally:
    """Weighted sums for each of so many examples, and over all of them, of rows `like` these.

    Attributes:
        weights, paid, rivals: For each example: its weight, what the decisions cost, and what
            each rival's did.
        baselines: For each example and label, what each single decision would have cost.
        constant_costs: The same over all the examples, whatever the limits, `(L, D)`.
        changes: For each rival, its decisions against these, with what the change saves.
        rows: How many have been added.
    """

    def __init__(self, examples: int, like: JudgedRows) -> None:
        labels, decisions = like.labels[0].size, len(like.decisions)
        self.weights = np.zeros(examples)
        self.paid = np.zeros(examples)
        self.rivals = {name: np.zeros(examples) for name in like.all_rivals}
        self.baselines = np.zeros((examples, labels, decisions))
        self.constant_costs = np.zeros((labels, decisions))
        self.paid_by_label = np.zeros(labels)
        self.by_class = CrossTable(decisions, like.probabilities.shape[-1])
        self.changes = {name: CrossTable(decisions, decisions) for name in like.rivals}
        self.rows = 0
        self.right = self.brier = self.perfect_cost = 0.0

    def add(self, rows: JudgedRows) -> None:
        starts = np.flatnonzero(np.diff(rows.examples, prepend=-1))

        def add_by_example(sums: np.ndarray, values: np.ndarray) -> None:
            by_row = values.reshape(len(rows), -1, *sums.shape[1:]).sum(axis=1)
            np.add.at(sums, rows.examples[starts], np.add.reduceat(by_row, starts))

        choices, weights = rows.choices, rows.weights
        paid = chosen_values(rows.decision_costs, choices)
        add_by_example(self.weights, weights)
        add_by_example(self.paid, paid)
        add_by_example(self.baselines, rows.baselines)
        for name, theirs in rows.all_rivals.items():
            costs = chosen_values(rows.decision_costs, theirs)
            add_by_example(self.rivals[name], costs)
            if name in self.changes:
                self.changes[name].add(theirs, choices, weights, costs - paid)
        self.constant_costs += rows.decision_costs.sum(axis=0)
        self.paid_by_label += paid.sum(axis=0)
        self.by_class.add(choices, rows.labels, weights, paid)
        self.rows += len(rows)
        is_right = chosen_values(outcome_costs(rows.labels, right_decisions(rows.costs)), choices)
        self.right += np.sum(weights * is_right)
        self.brier += np.sum(weights * brier_scores(rows.probabilities, rows.labels))
        self.perfect_cost += rows.decision_costs.min(axis=-1).sum()

    def keep_first(self, examples: int) -> None:
        """Give up the room that was not needed."""
        self.weights, self.paid = self.weights[:examples], self.paid[:examples]
        self.rivals = {name: costs[:examples] for name, costs in self.rivals.items()}
        self.baselines = self.baselines[:examples]
