"""What a report is about: rows whose class is known, and the terms on which they are decided."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from keras_costsens.decisions import bayes_rule, expectation
from keras_costsens.evaluation import Evaluation, outcome_costs, savings, weighted_evaluation
from keras_costsens.limits.constraints import Constraint, Prices, surcharges
from keras_costsens.limits.solver import InfeasibleError, solve
from keras_costsens.predictions import Predictions
from keras_costsens.reports.design import Design, are_enough, numbered
from keras_costsens.reports.unseen_rows import Outcomes, chances_of, costs_by_class

_MOST_TIGHTENINGS = 20


class Choices(NamedTuple):
    """Indices of decisions, and the prices of the limits that led to them."""

    indices: np.ndarray
    prices: Prices


@dataclasses.dataclass(frozen=True)
class EvaluationData:
    """Checked arrays, with one entry for each row.

    Attributes:
        labels: Indices into `classes`.
        costs: `(N, D, K)` or `(D, K)`, as they turned out.
        deciding_costs: The same, as they were expected beforehand.
        typical_costs: The same without a model, with any amount known afterwards at its mean.
        weights: How many rows each stands for.
        ratios: For each class, the factor in `weights` that gives it its share in the population.
        groups: The rows of one are not independent.
        times: Numbers; or if `dated`, days since 1970.
        policy: Today's decisions, as indices into `decisions`.
        constraints: Their usage is without the weights.
        prices: Stored ones, by which rows are decided one at a time, whatever the constraints say.
        given: Decisions that were made already, whatever the probabilities say.
        rival: Another model's decisions.
    """

    labels: np.ndarray
    costs: np.ndarray
    deciding_costs: np.ndarray
    typical_costs: np.ndarray
    classes: Sequence[str]
    decisions: Sequence[str]
    weights: np.ndarray
    ratios: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    dated: bool = False
    policy: np.ndarray | None = None
    constraints: Sequence[Constraint] = ()
    prices: Prices | None = None
    given: np.ndarray | None = None
    rival: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @functools.cached_property
    def decision_costs(self) -> np.ndarray:
        """What each decision would have cost, weight and all, `(N, D)`."""
        return outcome_costs(self.labels, self.costs) * self.weights[:, None]

    @functools.cached_property
    def allowed_shares(self) -> np.ndarray:
        """`(N, D)`: the chance with which a row can get a decision, if all alike get it by lot."""
        shares = np.ones(self.decision_costs.shape)
        for each in self.constraints:
            wanted = each.totals(self.weights)
            fitting = np.divide(each.capacity, wanted, out=np.ones(len(wanted)), where=wanted > 0)
            shares[:, each.decision] = np.minimum(shares[:, each.decision], fitting[each.groups])
        return shares

    def lot(self, first: int) -> np.ndarray:
        """`(N, D)`: each row's chances if all get the decision `first`, as far as limits allow.

        The rows that it cannot have get the other decisions, from the cheapest for all.
        """
        ranked, chances = (
            np.argsort(self.decision_costs.sum(axis=0)),
            np.zeros(self.decision_costs.shape),
        )
        left, order = np.ones(len(self)), [first, *ranked[ranked != first]]
        for decision in order[:-1]:
            chances[:, decision] = np.minimum(left, self.allowed_shares[:, decision])
            left -= chances[:, decision]
        chances[:, order[-1]] = left
        return chances

    @functools.cached_property
    def baselines(self) -> np.ndarray:
        """`(N, D)`: what each row costs under each decision's `lot`."""
        if not self.constraints:
            return self.decision_costs
        decisions = range(len(self.decisions))
        return np.column_stack([(self.lot(d) * self.decision_costs).sum(axis=1) for d in decisions])

    @property
    def constant(self) -> int:
        """The decision with the cheapest baseline; of tied ones, the cheapest without limits."""
        totals = self.baselines.sum(axis=0)
        tied = np.isclose(totals, totals.min(), rtol=1e-12, atol=0)
        return int(np.where(tied, self.decision_costs.sum(axis=0), np.inf).argmin())

    def baseline_evaluation(self) -> Evaluation:
        """Its accuracies are those of the decisions in its lot, by their shares."""
        shares = np.average(self.lot(self.constant), axis=0, weights=self.weights)
        parts = [
            self.evaluation(np.full(len(self), decision)) for decision in np.flatnonzero(shares)
        ]
        rates = shares[shares > 0] @ [(part.accuracy, part.top_accuracy) for part in parts]
        return Evaluation(parts[0].baseline_cost, parts[0].baseline_cost, 0.0, *rates.tolist())

    def paid(self, choices: np.ndarray) -> np.ndarray:
        """What these decisions cost, `(N,)`."""
        return self.decision_costs[np.arange(len(self)), choices]

    def evaluation(self, choices: np.ndarray) -> Evaluation:
        result = weighted_evaluation(self.labels, choices, self.costs, self.weights)
        if not self.constraints:
            return result
        baseline = float(self.baselines.sum(axis=0).min())
        share = float(savings(result.total_cost, baseline))
        return dataclasses.replace(result, baseline_cost=baseline, savings=share)

    def expected(self, probabilities: np.ndarray) -> np.ndarray:
        return expectation(probabilities, self.deciding_costs)

    def surcharges(self, prices: Prices) -> np.ndarray:
        """`(N, D)`, without the weights."""
        return surcharges(self.constraints, prices, self.decision_costs.shape)

    def decide(self, probabilities: np.ndarray) -> Choices:
        if self.given is not None:
            return Choices(self.given, [])
        if self.prices is not None:
            added = self.surcharges(self.prices)
            choices = bayes_rule(probabilities, self.deciding_costs, surcharges=added)
            return Choices(choices, self.prices)
        unlimited = bayes_rule(probabilities, self.deciding_costs)
        if not self.constraints:
            return Choices(unlimited, [])
        weights = self.blind_weights(probabilities)
        expected = self.expected(probabilities) * weights[:, None]
        limits = [each.times(weights) for each in self.constraints]
        plan = solve(expected, limits, unlimited)
        for _ in range(0 if self.ratios is None else _MOST_TIGHTENINGS):
            overruns = self.overruns(plan.choices)
            if max(overruns) <= 1:
                break
            limits = [
                each.times(capacity=0.999 / overrun) if overrun > 1 else each
                for each, overrun in zip(limits, overruns, strict=True)
            ]
            try:
                plan = solve(expected, limits, unlimited)
            except InfeasibleError:
                break  # the last plan stands, and the report shows what it used
        return Choices(plan.choices, plan.prices)

    def decide_by_costs_alone(self) -> np.ndarray:
        """The cheapest decisions within the limits, with every row at the base rate."""
        rates = np.bincount(self.labels, self.weights, len(self.classes)) / self.weights.sum()
        plain = dataclasses.replace(self, deciding_costs=self.typical_costs, prices=None)
        return plain.decide(np.broadcast_to(rates, (len(self), len(rates)))).indices

    def with_room_for(self, choices: np.ndarray) -> Self:
        """Where stored prices overshoot a limit, the rivals get as much room as they took."""
        pairs = zip(self.constraints, self.overruns(choices), strict=True)
        widened = [each.times(capacity=max(overrun, 1)) for each, overrun in pairs]
        return dataclasses.replace(self, constraints=widened)

    def blind_weights(self, probabilities: np.ndarray) -> np.ndarray:
        """The weights as they can be foreseen. Those of a prior would give the labels away."""
        if self.ratios is None:
            return self.weights
        weights = self.weights / self.ratios[self.labels] / (probabilities @ (1 / self.ratios))
        return weights * self.weights.sum() / weights.sum()

    def overruns(self, choices: np.ndarray) -> list[float]:
        """For each limit, the use by the real weights over what it allows."""
        return [
            each.times(self.weights).used(choices).sum() / (each.capacity.sum() or 1)
            for each in self.constraints
        ]

    def shares(self, choices: np.ndarray) -> np.ndarray:
        """Of the rows, for each decision."""
        return np.bincount(choices, self.weights, len(self.decisions)) / self.weights.sum()

    def units(self) -> np.ndarray:
        """For each row, the number of its group, or else its own."""
        return np.arange(len(self)) if self.groups is None else numbered(self.groups)

    def design(self) -> Design:
        strata = None if self.ratios is None else self.labels
        return Design(
            self.weights,
            self.units(),
            self.times,
            self.dated,
            strata,
            self.labels,
            has_intervals=are_enough(np.bincount(self.labels)),
        )

    def outcomes(
        self, probabilities: np.ndarray, choices: np.ndarray, rivals: Mapping[str, np.ndarray]
    ) -> Outcomes:
        """Of these decisions, of the `rivals`' decisions, and of the baseline."""
        weights = self.weights[:, None]
        if self.ratios is not None:
            weights = weights * self.ratios / self.ratios[self.labels, None]
        theirs = {name: costs_by_class(self.costs, each) * weights for name, each in rivals.items()}
        theirs["baseline"] = (self.lot(self.constant)[:, None] @ self.costs)[:, 0] * weights
        paid = costs_by_class(self.costs, choices) * weights
        return Outcomes(chances_of(probabilities, self.labels), paid, theirs)

    def predictions(self, probabilities: np.ndarray) -> Predictions:
        """Without the costs."""
        return Predictions(
            probabilities[:, None], self.labels[:, None], self.weights[:, None], self.units()
        )
