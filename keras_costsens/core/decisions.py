"""The Bayes decision: for each example, the one with the least expected cost.

The rules take `xp`, which is NumPy or `keras.ops`, so that `decide`, the metrics and exported
models all run the same code.
"""

from typing import Any

import numpy as np

from keras_costsens.core import checks, cost_shapes
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.core.tensor_types import dtype_name

NO_DECISION = -1  # from a graph, which cannot raise, for NaN or for what is no probability


def decide(probabilities: Any, costs: Any, *, multi_label: bool | None = None) -> np.ndarray:
    """The decision with the least expected cost, `argmin_i sum_j costs[i, j] * p[j]`.

    A tie goes to the most probable of the tied classes, then to the highest index.

    Args:
        probabilities: `(N, K)`, or `(N, 1)` or `(N,)` for the probability of class 1.
        costs: `(D, K)` or `(N, D, K)`; `costs[..., i, j]` is the cost of decision i for class j.
            For probabilities `(N, L)` of several yes-or-no labels, `(L, D, 2)` or `(N, L, D, 2)`.
        multi_label: Whether the last axis of `probabilities` is one of yes-or-no labels. By
            default, as the shape of the costs shows.

    Returns:
        Indices of decisions, `(N,)` or `(N, L)`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.decide([0.1, 0.3], [[0, 5], [1, 0]]).tolist()
        [0, 1]
    """
    return bayes_rule(
        *checked_inputs(probabilities, CostMatrix.of(costs).by_indices(), multi_label)
    )


def expected_cost(probabilities: Any, costs: Any, *, multi_label: bool | None = None) -> np.ndarray:
    """The expected cost of every decision, `sum_j costs[i, j] * p[j]`.

    Args:
        probabilities: `(N, K)`, or `(N, 1)` or `(N,)` for the probability of class 1.
        costs: `(D, K)` or `(N, D, K)`; `costs[..., i, j]` is the cost of decision i for class j.
            For probabilities `(N, L)` of several yes-or-no labels, `(L, D, 2)` or `(N, L, D, 2)`.
        multi_label: Whether the last axis of `probabilities` is one of yes-or-no labels. By
            default, as the shape of the costs shows.

    Returns:
        `(N, D)` or `(N, L, D)`, in float64.

    Example:
        >>> import keras_costsens as kc
        >>> kc.expected_cost([0.25], [[0, 8], [1, 0]]).tolist()
        [[2.0, 0.75]]
    """
    return expectation(
        *checked_inputs(probabilities, CostMatrix.of(costs).by_indices(), multi_label)
    )


def expectation(probabilities: Any, matrix: Any, xp: Any = np) -> Any:
    """Each row of `matrix`, averaged over the classes."""
    if len(matrix.shape) == 2:  # a shared matrix must not be repeated for every example
        return xp.tensordot(probabilities, matrix, axes=[[len(probabilities.shape) - 1], [1]])
    return xp.sum(matrix * xp.expand_dims(probabilities, -2), axis=-1)


def regrets(costs: Any, xp: Any = np) -> Any:
    """What each decision costs beyond the best one for the same class."""
    return costs - xp.min(costs, axis=-2, keepdims=True)


def right_decisions(costs: Any, xp: Any = np) -> Any:
    """1 where decision i is the right one for class j, else 0.

    In a square matrix decisions are classes. In any other, the right decision is the cheapest.
    """
    decisions, classes = costs.shape[-2:]
    if decisions == classes:
        return xp.eye(classes, dtype=costs.dtype)
    right = regrets(costs, xp) == 0
    if decisions is None:  # an exported graph learns the number of decisions at the call
        decisions = xp.shape(costs)[-2]
        diagonal = xp.expand_dims(xp.arange(decisions), -1) == xp.arange(classes)
        right = (diagonal & (decisions == classes)) | (right & (decisions != classes))
    return xp.where(right, xp.ones_like(costs), xp.zeros_like(costs))


def rows_of(costs: np.ndarray, rows: Any) -> np.ndarray:
    """The costs of some rows. One matrix `(D, K)` serves them all, and is not repeated."""
    return costs if costs.ndim == 2 else costs[rows]


def bayes_rule(probabilities: Any, costs: Any, xp: Any = np, surcharges: Any = None) -> Any:
    """Indices of the Bayes decisions, for checked inputs of one float type.

    Any `surcharges` `(N, D)`, which are never negative, are added whatever the class.
    """
    # Regrets are never negative, so their sum has a small relative error whatever the offsets.
    risk = expectation(probabilities, regrets(costs, xp), xp)
    if surcharges is not None:
        risk = risk + surcharges
    rounding = 4 * float(np.finfo(dtype_name(risk)).eps)
    tied = risk <= xp.min(risk, axis=-1, keepdims=True) * (1 + rounding)
    chance = expectation(probabilities, right_decisions(costs, xp), xp)
    return argmax_rule(xp.where(tied, chance, -xp.ones_like(risk)), xp)


def is_finite(values: Any, xp: Any = np) -> Any:
    """As `isfinite`, which not every runtime has."""
    return xp.abs(values) <= float(np.finfo(dtype_name(values)).max)


def are_decidable(probabilities: Any, costs: Any, xp: Any = np) -> Any:
    """For each example, whether it has probabilities and finite costs."""
    finite = xp.all(is_finite(costs, xp), axis=(-2, -1))
    return xp.logical_and(are_distributions(probabilities, xp), finite)


def argmax_rule(scores: Any, xp: Any = np) -> Any:
    """The highest index among the largest scores."""
    largest = scores >= xp.max(scores, axis=-1, keepdims=True)
    return xp.max(xp.where(largest, xp.arange(xp.shape(scores)[-1]), 0), axis=-1)


def policy_rule(scores: Any, xp: Any = np) -> Any:
    """The decision of the largest score, or none for an example whose scores are not finite."""
    return xp.where(xp.all(is_finite(scores, xp), axis=-1), argmax_rule(scores, xp), NO_DECISION)


def are_distributions(probabilities: Any, xp: Any = np) -> Any:
    """For each row, whether it holds probabilities that sum to 1."""
    in_range = xp.logical_and(probabilities >= 0, probabilities <= 1 + 1e-6)
    whole = xp.abs(xp.sum(probabilities, axis=-1) - 1) <= checks.SUM_TOLERANCE
    return xp.logical_and(xp.all(in_range, axis=-1), whole)


def both_classes(positive: Any, xp: Any = np) -> Any:
    """`(..., 2)` probabilities from a column `(..., 1)` for class 1."""
    return xp.concatenate([1 - positive, positive], axis=-1)


def reweighted(probabilities: Any, ratios: Any, xp: Any = np) -> Any:
    """For a population in which each class is so many times as common."""
    scaled = probabilities * ratios
    return scaled / xp.sum(scaled, axis=-1, keepdims=True)


def checked_inputs(
    probabilities: Any, matrix: CostMatrix, multi_label: bool | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A user's two, as float64 arrays with a column for each class."""
    name = "probabilities"
    given = checks.as_array(matrix.match_probabilities(probabilities), name).astype(np.float64)
    costs = matrix.numbers()
    classes = costs.shape[-1]
    checks.require((given >= 0) & (given <= 1 + 1e-6), given, name, "between 0 and 1")
    if multi_label is None:
        multi_label = are_of_labels(given, costs.shape)
    lacks_class_axis = multi_label or given.ndim < 2 or given.shape == costs.shape[:-2]
    full = given[..., None] if classes == 2 and lacks_class_axis else given
    if classes == 2 and full.shape[-1] == 1:
        full = both_classes(np.minimum(full, 1))
    if full.shape[-1:] != (classes,):
        raise ValueError(
            f"`probabilities` must have shape (N, {classes}), as `costs` has {classes} classes. "
            "For several yes-or-no labels, pass multi_label=True. If `costs` has a row for each "
            "example, build matrices with `kc.costs.binary` or `kc.costs.from_costcla`. "
            f"Received: shape {given.shape}."
        )
    checks.check_distributions(full, name)
    return full, cost_shapes.spread_costs(costs, full.shape[:-1], multi_label)


def are_of_labels(probabilities: np.ndarray, costs: tuple[int, ...]) -> bool:
    """Whether the costs have a matrix for each column of `probabilities`, or for each value."""
    if costs[-1] != 2 or probabilities.ndim < 2:
        return False
    # Two examples of two classes have the very shapes of two labels, but their rows sum to 1.
    if probabilities.shape == (2, 2) and len(costs) == 3 and are_distributions(probabilities).all():
        return False
    return probabilities.shape == costs[:-2] or cost_shapes.are_for_labels(
        costs, probabilities.shape
    )
