"""Costs `(N, D)` that were measured for each decision on each example. There is no class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.core import checks
from keras_costsens.core.class_names import find, indices_of, names_of, permutation
from keras_costsens.core.counted_labels import only_counted, spread_weights

# A gain of 1e13 typical ones. Past that, the square of a slope would soon overflow float32.
LARGEST_SCORE = 30.0


def check_measured(costs: Any, name: str = "costs") -> np.ndarray:
    """In float64. Whether they are finite is left to the caller, as a row may not count."""
    values = checks.as_array(with_nan(costs), name).astype(np.float64)
    if values.ndim != 2 or values.shape[1] < 2 or not len(values):
        raise ValueError(
            f"`{name}` must have shape (N, D): a row for each example, and a column for each of 2 "
            f"or more decisions. Received: shape {values.shape}."
        )
    return values


def counted_costs(
    costs: np.ndarray, sample_weight: Any, first_row: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Finite costs `(..., D)`, with zeros where the weight is 0; and the weights `(...)`."""
    weights = spread_weights(sample_weight, costs.shape[:-1])
    costs = only_counted(checks.as_array(costs, "costs").astype(np.float64), weights, 0)
    checks.require(np.isfinite(costs), costs, "costs", "finite", first_row)
    return costs, weights


def with_nan(values: Any) -> Any:
    """A missing value of pandas becomes NaN, so that the check for it can name its row."""
    if hasattr(values, "iloc") and values.isna().any(axis=None):
        return np.where(values.isna(), np.nan, values.to_numpy(object))
    return values


def column_names(costs: Any) -> list[str] | None:
    """Those of a data frame, which name the decisions; None where they are merely numbered."""
    names = names_of(costs.columns) if hasattr(costs, "columns") else None
    if names is not None and len(set(names)) < len(names):
        raise ValueError(f"The costs must have one column for each decision. Received: {names}.")
    return None if names is None else list(map(str, names))


def decision_names(names: Sequence[Any] | None, count: int) -> list[str]:
    return list(map(str, names or range(count)))


def order_of_columns(columns: Sequence[str] | None, decisions: Sequence[str] | None) -> Any:
    """The index that puts columns of costs into the order of a model's decisions."""
    if columns is None or decisions is None:
        return slice(None)
    order = permutation(decisions, columns)
    if order is None:
        raise ValueError(
            f"The costs must have a column for each of the model's decisions, {list(decisions)}. "
            f"Received: {list(columns)}."
        )
    return order


def in_order(costs: Any, decisions: Sequence[str] | None) -> Any:
    """A data frame as an array, in the order of a model's decisions. A tensor stays as it is."""
    if not hasattr(costs, "columns"):
        return costs if hasattr(costs, "shape") else checks.as_array(costs, "costs")
    return check_measured(costs)[:, order_of_columns(column_names(costs), decisions)]


def decision_indices(given: Any, columns: Sequence[Any], rows: int, argument: str) -> np.ndarray:
    """From the name of a column for each row, or from its index."""
    values = np.array(np.asarray(given).tolist())  # numbers may have come as objects
    if values.shape != (rows,):
        raise ValueError(
            f"`{argument}` must have one decision for each row of `costs`, shape ({rows},). From "
            f"expected costs, take `argmin(axis=1)`. Received: shape {values.shape}."
        )
    are_numbers, distinct = values.dtype.kind in "iuf", set(values.tolist())
    if are_numbers and None in find(list(distinct), columns):
        return checks.check_indices(values, argument, len(columns))
    places = indices_of(values, list(columns), argument)
    # Columns may be named by numbers, such as discounts of 0, 10 and 20.
    if are_numbers and distinct <= set(range(len(columns))) and (places != values).any():
        raise ValueError(
            f"The numbers in `{argument}` could be indices, or the names {list(columns)}. Give "
            "names as strings, or indices beside `costs.to_numpy()`."
        )
    return places


def regrets_of_scores(scores: Any, cost_scale: float, xp: Any = np) -> Any:
    """What each decision is expected to cost beyond the cheapest, from the logarithms of gains."""
    gains = cost_scale * xp.exp(xp.minimum(scores, LARGEST_SCORE))
    return xp.max(gains, axis=-1, keepdims=True) - gains
