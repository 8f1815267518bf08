"""What a set of decisions cost."""

import dataclasses
import math
from typing import Any

import numpy as np

from keras_costsens.core import checks, cost_shapes
from keras_costsens.core.counted_labels import counted_labels, only_counted, require_some
from keras_costsens.core.decisions import regrets, right_decisions
from keras_costsens.core.leaking_costs import refuse_leaked_decisions
from keras_costsens.core.named_cost_matrix import CostMatrix


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    Attributes:
        total_cost: The cost of the decisions, summed.
        baseline_cost: The cost of the cheapest single decision for everyone; of several labels,
            each has its own.
        savings: `(baseline_cost - total_cost) / abs(baseline_cost)`. With a baseline of zero it is
            0 if the total is zero too, and otherwise NaN.
        accuracy: The share of right decisions. Where decisions are not classes (D differs from
            K), a decision is right if it is the cheapest for the true class.
        top_accuracy: The same on the tenth of the examples with the highest stakes.
    """

    total_cost: float
    baseline_cost: float
    savings: float
    accuracy: float
    top_accuracy: float


def evaluate(
    labels: Any,
    decisions: Any,
    costs: Any,
    stakes: Any = None,
    *,
    sample_weight: Any = None,
    ignore_class: int | None = None,
    multi_label: bool | None = None,
    trust_costs: bool = False,
) -> Evaluation:
    """Total cost, savings and accuracy of `decisions`.

    Args:
        labels: Class indices `(N,)`, or one-hot labels `(N, K)`. Sequences and maps have more
            axes, as `(N, T)` and `(N, H, W)`.
        decisions: Decision indices, one for each label.
        costs: `(D, K)` or `(N, D, K)`, or one for each label. For several yes-or-no labels, also
            `(L, D, 2)`.
        stakes: `(N,)`, ranks the examples for `top_accuracy`. By default, each one's largest
            regret.
        sample_weight: `(N,)`, or one for each label: how much each counts.
        ignore_class: A label, such as -1 for padding, that does not count.
        multi_label: Whether labels and decisions `(N, L)` are for L yes-or-no labels, each with
            its own baseline, or are steps that share one. Needed where the costs do not show it.
        trust_costs: Go on where the costs seem to give the label away, but are known in time.

    Returns:
        A record of `total_cost`, `baseline_cost`, `savings`, `accuracy` and `top_accuracy`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.evaluate([0, 0, 1], [0, 1, 1], [[0, 5], [1, 0]]).savings
        0.5
    """
    matrix = CostMatrix.of(costs).by_indices()
    decisions = checks.as_array(matrix.match_decisions(decisions), "decisions")
    labels = matrix.match_labels(labels)
    costs = checks.as_array(matrix.values, "costs").astype(np.float64, copy=False)
    checks.check_cost_shape(costs.shape)
    if decisions.ndim > 1 and decisions.shape[-1] == 1 and not multi_label:
        decisions = decisions[..., 0]
    shape, classes = decisions.shape, costs.shape[-1]
    if not decisions.size:
        raise ValueError("`labels` must hold at least one example. Received none.")
    labels, weights = counted_labels(labels, shape, classes, sample_weight, ignore_class, costs)
    require_some(weights)
    decisions = only_counted(decisions, weights, 0)
    decisions = checks.check_indices(decisions, "decisions", costs.shape[-2])
    costs, multi_label = costs_and_kind(costs, shape, multi_label)
    costs = checks.check_matrices(only_counted(costs, weights, 0) if costs.ndim > 2 else costs)
    if stakes is not None:
        stakes = checks.check_finite(stakes, "stakes")
        if stakes.ndim and stakes.shape != shape:
            raise ValueError(
                f"`stakes` must have the shape of `labels`, {shape}. "
                f"Received: shape {stakes.shape}."
            )
    if not trust_costs:
        refuse_leaked_decisions(np.where(weights > 0, labels, -1), decisions, costs)
    by_label = is_multi_label(labels, costs, weights, multi_label)
    return weighted_evaluation(labels, decisions, costs, weights, stakes, by_label)


def costs_and_kind(
    costs: np.ndarray, shape: tuple[int, ...], multi_label: bool | None
) -> tuple[np.ndarray, bool | None]:
    """The costs spread over labels of that `shape`; and `multi_label`, where their axes show it."""
    spread = cost_shapes.spread_costs(costs, shape, multi_label)
    if multi_label is None and costs.ndim < spread.ndim:
        multi_label = cost_shapes.are_for_labels(costs.shape, shape)
    return spread, multi_label


def is_multi_label(
    labels: np.ndarray, costs: np.ndarray, weights: np.ndarray, declared: bool | None
) -> bool:
    """Whether each entry of the labels' last axis has a baseline of its own."""
    could_be = labels.ndim > 1 and costs.shape[-1] == 2
    if declared and not could_be:
        raise ValueError(
            "With multi_label=True, `labels` must have shape (N, L) and `costs` two classes. "
            f"Received: shapes {labels.shape} and {costs.shape}."
        )
    if declared is not None or not could_be:
        return bool(declared)
    costs = np.nan_to_num(costs)  # where an example does not count
    if costs.ndim > 2 and len(labels) > 1:  # one example would agree with itself
        first = costs[(0,) * (labels.ndim - 1)]
        if weights.all() and (first != first[0]).any() and (costs == first).all():
            return True  # each label has its own matrix
    outcomes = outcome_costs(labels, costs) * weights[..., None]
    if not np.isclose(_baseline(outcomes, by_label=True), _baseline(outcomes, by_label=False)):
        raise ValueError(
            f"`labels` of shape {labels.shape} may be several yes-or-no labels, each with its own "
            "baseline, or steps or pixels that share one. Pass multi_label=True or False."
        )
    return False


def weighted_evaluation(
    labels: np.ndarray,
    decisions: np.ndarray,
    costs: np.ndarray,
    weights: np.ndarray,
    stakes: np.ndarray | None = None,
    by_label: bool = False,
) -> Evaluation:
    """`evaluate` on checked arrays, where each example stands for `weights` of them."""
    total, baseline = total_and_baseline(labels, decisions, costs, weights, by_label)
    right = chosen_values(outcome_costs(labels, right_decisions(costs)), decisions)
    stakes = regrets(costs).max(axis=(-2, -1)) if stakes is None else stakes
    top = _top_tenth(np.broadcast_to(stakes, labels.shape), weights > 0)
    return Evaluation(
        total_cost=total,
        baseline_cost=baseline,
        savings=float(savings(total, baseline)),
        accuracy=float(np.average(right, weights=weights)),
        top_accuracy=float(np.average(right, weights=top * weights)),
    )


def total_and_baseline(
    labels: np.ndarray,
    decisions: np.ndarray,
    costs: np.ndarray,
    weights: np.ndarray,
    by_label: bool = False,
) -> tuple[float, float]:
    """What the decisions cost, and what the cheapest constant one would."""
    outcomes = outcome_costs(labels, costs) * weights[..., None]
    return float(chosen_values(outcomes, decisions).sum()), _baseline(outcomes, by_label)


def _baseline(outcomes: np.ndarray, by_label: bool) -> float:
    """Summed as the total is, so that the two are equal if the decisions are."""
    if not by_label:
        return float(min(outcomes[..., each].sum() for each in range(outcomes.shape[-1])))
    constants = outcomes.reshape(-1, *outcomes.shape[-2:]).sum(axis=0).argmin(axis=-1)
    return float(chosen_values(outcomes, np.broadcast_to(constants, outcomes.shape[:-1])).sum())


def outcome_costs(labels: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """What each decision would have cost for each example's true class, shape `(N, D)`."""
    costs = np.broadcast_to(costs, (*labels.shape, *costs.shape[-2:]))
    return np.take_along_axis(costs, labels[..., None, None], axis=-1)[..., 0]


def constant_decision(labels: np.ndarray, costs: np.ndarray) -> int:
    """The cheapest single decision for all of these examples."""
    outcomes = outcome_costs(labels, costs)
    return int(outcomes.reshape(-1, outcomes.shape[-1]).sum(axis=0).argmin())


def savings(cost: Any, baseline: Any, xp: Any = np) -> Any:
    """The share of the baseline that was saved; see `Evaluation.savings`."""
    saved, zero = baseline - cost, xp.zeros_like(baseline)
    share = saved / xp.where(baseline == 0, zero + 1, xp.abs(baseline))
    return xp.where(xp.logical_and(baseline == 0, saved != 0), zero + math.nan, share)


def chosen_values(values: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """Of values `(..., D)`, that of each decision."""
    return np.take_along_axis(values, decisions[..., None], axis=-1)[..., 0]


def _top_tenth(stakes: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Weights for the top tenth. Examples tied at its edge share the places, so order is moot."""
    places = math.ceil(np.count_nonzero(counted) / 10)
    stakes = np.where(counted, stakes, -np.inf)
    edge = np.sort(stakes, axis=None)[-places]
    above, tied = stakes > edge, stakes == edge
    share = (places - np.count_nonzero(above)) / np.count_nonzero(tied)
    return np.select([above, tied], [1, share], 0)
