"""What a report is about: rows whose class is known, and the terms on which they are decided."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from keras_costsens.core.decisions import bayes_rule, regrets
from keras_costsens.core.evaluate import (
    Evaluation,
    chosen_values,
    outcome_costs,
    savings,
    weighted_evaluation,
)
from keras_costsens.core.predictions import Predictions
from keras_costsens.limits.constraints import Constraint, Prices, surcharges
from keras_costsens.limits.guarantees import Guarantees
from keras_costsens.limits.prices import InfeasibleError, decide_within
from keras_costsens.reports.unseen_rows import Outcomes, chances_of, costs_by_class

_MOST_TIGHTENINGS = 20


class Choices(NamedTuple):
    """Indices of decisions, and the prices of the limits that led to them."""

    indices: np.ndarray
    prices: Prices


@dataclasses.dataclass(frozen=True)
class JudgedRows:
    """Checked arrays with an entry for each row. Without limits, a row may have L labels.

    Attributes:
        labels: Indices into `classes`, `(N,)` or `(N, L)`. Without any classes, they are all 0.
        costs: One matrix, or one for each of the labels, as they turned out.
        weights: How many rows each stands for.
        examples: The number of each row's example, as a sequence or an image has many rows.
        logits: Those behind the probabilities, if any, `(N, L, K)`. They lose no tail to rounding.
        rivals: Other decisions to compare with: today's "policy", or another model's as "rival".
        given: Decisions that were made already, whatever the probabilities say.
        deciding_costs: The costs as they were expected beforehand, if that differs.
        typical_costs: The same without a model, with any amount known afterwards at its mean.
        ratios: For each class, the factor in `weights` that gives it its share in the population.
        constraints: Their usage is without the weights.
        prices: Stored ones, by which rows are decided one at a time, whatever the constraints say.
        guarantees: Limits on rates, whose prices are added to the costs of every row.
    """

    labels: np.ndarray
    probabilities: np.ndarray
    costs: np.ndarray
    weights: np.ndarray
    examples: np.ndarray
    classes: Sequence[str]
    decisions: Sequence[str]
    logits: np.ndarray | None = None
    rivals: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    given: np.ndarray | None = None
    deciding_costs: np.ndarray | None = None
    typical_costs: np.ndarray | None = None
    ratios: np.ndarray | None = None
    constraints: Sequence[Constraint] = ()
    prices: Prices | None = None
    guarantees: Guarantees | None = None

    @classmethod
    def of(
        cls,
        predictions: Predictions,
        decisions: Sequence[str],
        classes: Sequence[str],
        guarantees: Guarantees | None = None,
    ) -> Self:
        """Rows of one label lose that axis."""
        assert predictions.costs is not None
        rows = np.s_[:, 0] if predictions.labels.shape[1] == 1 else np.s_[:]
        costs = predictions.costs[rows] if predictions.has_row_costs else predictions.costs
        rivals = {"policy": predictions.policy, "rival": predictions.rival}
        return cls(
            predictions.labels[rows],
            predictions.probabilities()[rows],
            costs.astype(float, copy=False),
            predictions.weights[rows],
            predictions.examples,
            classes,
            decisions,
            logits=predictions.scores if predictions.from_logits else None,
            rivals={name: theirs[rows] for name, theirs in rivals.items() if theirs is not None},
            guarantees=guarantees,
            given=None if predictions.given is None else predictions.given[rows],
            deciding_costs=None if predictions.foreseen is None else predictions.foreseen[rows],
        )

    def __len__(self) -> int:
        return len(self.labels)

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    @property
    def foreseen_costs(self) -> np.ndarray:
        """Those that the decisions go by."""
        return self.costs if self.deciding_costs is None else self.deciding_costs

    @property
    def choices(self) -> np.ndarray:
        return self.plan.indices

    @functools.cached_property
    def plan(self) -> Choices:
        if self.given is not None:
            return Choices(self.given, [])
        probabilities, costs = self.probabilities, self.foreseen_costs
        if self.guarantees is not None:
            return Choices(bayes_rule(probabilities, costs + self.guarantees.matrix), [])
        if self.prices is not None or not self.constraints:
            added = self.surcharges(self.prices) if self.prices else None
            return Choices(bayes_rule(probabilities, costs, surcharges=added), self.prices or [])
        weights, limits = self.blind_weights(), self.constraints
        plan = decide_within(probabilities, costs, limits, weights)
        for _ in range(0 if self.ratios is None else _MOST_TIGHTENINGS):
            overruns = self.overruns(plan.choices)
            if max(overruns) <= 1:
                break
            limits = [
                each.times(capacity=0.999 / overrun) if overrun > 1 else each
                for each, overrun in zip(limits, overruns, strict=True)
            ]
            try:
                plan = decide_within(probabilities, costs, limits, weights)
            except InfeasibleError:
                break  # the last plan stands, and the report shows what it used
        return Choices(plan.choices, plan.prices)

    @functools.cached_property
    def all_rivals(self) -> dict[str, np.ndarray]:
        """The `rivals`, and for each guarantee the decisions without it."""
        matrices = self.guarantees.matrices_without if self.guarantees else []
        without = {
            without_limit(place): bayes_rule(self.probabilities, self.foreseen_costs + matrix)
            for place, matrix in enumerate(matrices)
        }
        return {**self.rivals, **without}

    @functools.cached_property
    def decision_costs(self) -> np.ndarray:
        """What each decision would have cost, weight and all, `(..., D)`."""
        return outcome_costs(self.labels, self.costs) * self.weights[..., None]

    def paid(self, choices: np.ndarray) -> np.ndarray:
        """What these decisions cost in each row, `(N,)`."""
        return chosen_values(self.decision_costs, choices).reshape(len(self), -1).sum(axis=1)

    @functools.cached_property
    def allowed_shares(self) -> np.ndarray:
        """`(N, D)`: the chance that a row can get a decision, if all alike get it at random."""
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
        ranked = np.argsort(self.decision_costs.sum(axis=0))
        chances = np.zeros(self.decision_costs.shape)
        left, order = np.ones(len(self)), [first, *ranked[ranked != first]]
        for decision in order[:-1]:
            chances[:, decision] = np.minimum(left, self.allowed_shares[:, decision])
            left -= chances[:, decision]
        chances[:, order[-1]] = left
        return chances

    @functools.cached_property
    def baselines(self) -> np.ndarray:
        """`(..., D)`: what each row costs under each decision's `lot`."""
        if not self.constraints:
            return self.decision_costs
        decisions = range(len(self.decisions))
        return np.column_stack([(self.lot(d) * self.decision_costs).sum(axis=1) for d in decisions])

    @property
    def constants(self) -> np.ndarray:
        return cheapest_constants(self.baselines.sum(axis=0), self.decision_costs.sum(axis=0))

    def baseline_shares(self, constants: np.ndarray) -> np.ndarray:
        """Each decision's share of the baseline. There are several under limits or labels."""
        if self.constraints:
            return np.average(self.lot(constants[0]), axis=0, weights=self.weights)
        return np.bincount(constants, minlength=len(self.decisions)) / len(constants)

    def evaluation(self, choices: np.ndarray) -> Evaluation:
        result = weighted_evaluation(self.labels, choices, self.costs, self.weights)
        baseline = float(self.baselines.sum(axis=0).min())
        share = float(savings(result.total_cost, baseline))
        return dataclasses.replace(result, baseline_cost=baseline, savings=share)

    def baseline_evaluation(self) -> Evaluation:
        """Its accuracies are those of the decisions in its lot, by their shares."""
        shares = self.baseline_shares(self.constants)
        parts = [self.evaluation(np.full(len(self), each)) for each in np.flatnonzero(shares)]
        rates = shares[shares > 0] @ [(part.accuracy, part.top_accuracy) for part in parts]
        return Evaluation(parts[0].baseline_cost, parts[0].baseline_cost, 0.0, *rates.tolist())

    def surcharges(self, prices: Prices) -> np.ndarray:
        """`(N, D)`, without the weights."""
        return surcharges(self.constraints, prices, self.decision_costs.shape)

    def with_room_for_choices(self) -> Self:
        """Where stored prices overshoot a limit, the rivals get as much room as they took."""
        pairs = zip(self.constraints, self.overruns(self.choices), strict=True)
        return self.replace(constraints=[each.times(capacity=max(over, 1)) for each, over in pairs])

    def blind_weights(self) -> np.ndarray:
        """The weights as they can be foreseen. Those of a prior would give the labels away."""
        if self.ratios is None:
            return self.weights
        weights = self.weights / self.ratios[self.labels] / (self.probabilities @ (1 / self.ratios))
        return weights * self.weights.sum() / weights.sum()

    def overruns(self, choices: np.ndarray) -> list[float]:
        """For each limit, the use by the real weights over what it allows."""
        return [
            each.times(self.weights).used(choices).sum() / (each.capacity.sum() or 1)
            for each in self.constraints
        ]

    @functools.cached_property
    def right_and_missing(self) -> tuple[np.ndarray, np.ndarray]:
        """Two masks `(D, K)`: the decisions that are right for each class, and those that miss it.

        The right one has the class's name, or else is its cheapest on average. One that is right
        for another class misses. So a review does neither.
        """
        right = regrets(self.costs.reshape(-1, *self.costs.shape[-2:]).mean(axis=0)) == 0
        if list(self.decisions) == list(self.classes):
            right = np.eye(len(right), dtype=bool)
        return right, right.any(axis=1, keepdims=True) & ~right

    def are_allowed(self, choices: np.ndarray) -> bool:
        """Whether they are within every limit."""
        return max(self.overruns(choices), default=0) <= 1 + 1e-9

    def predictions(self, units: np.ndarray) -> Predictions:
        """Without the costs. `units` has one number for each example."""
        scores = self.probabilities if self.logits is None else self.logits
        return Predictions(
            scores.reshape(len(self), -1, scores.shape[-1]),
            self.labels.reshape(len(self), -1),
            self.weights.reshape(len(self), -1),
            units[self.examples],
            from_logits=self.logits is not None,
        )

    def outcomes(self, rivals: Mapping[str, np.ndarray], constants: np.ndarray) -> Outcomes:
        """Of the decisions, of those of the `rivals`, and of the baseline."""
        counted, weights = self.weights > 0, self.weights[..., None]
        if self.ratios is not None:
            weights = weights * self.ratios / self.ratios[self.labels, None]
        if self.constraints:
            baseline = (self.lot(constants[0])[:, None] @ self.costs)[:, 0]
        else:
            baseline = costs_by_class(self.costs, np.broadcast_to(constants, self.labels.shape))
        theirs = {name: costs_by_class(self.costs, each) for name, each in rivals.items()}
        theirs["baseline"] = baseline
        return Outcomes(
            chances_of(self.probabilities[counted], self.labels[counted]),
            (costs_by_class(self.costs, self.choices) * weights)[counted],
            {name: (costs * weights)[counted] for name, costs in theirs.items()},
        )


def without_limit(place: int) -> str:
    """The name of the rival that keeps all the guarantees but one."""
    return f"without {place}"


def cheapest_constants(within_limits: np.ndarray, unlimited: np.ndarray) -> np.ndarray:
    """For each label, the decision with the least total. Ties go by the totals without limits."""
    tied = np.isclose(within_limits, within_limits.min(axis=-1, keepdims=True), rtol=1e-12, atol=0)
    return np.where(tied, unlimited, np.inf).argmin(axis=-1).reshape(-1)
