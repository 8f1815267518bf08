"""`kc.Limit` and `kc.allocate`."""

import dataclasses
import re
from collections.abc import Mapping, Sequence, Sized
from typing import Any, Self

import numpy as np
import pandas as pd

from keras_costsens.core import checks
from keras_costsens.core.class_names import find
from keras_costsens.core.decisions import checked_inputs
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.limits.constraints import Constraint
from keras_costsens.limits.prices import Plan, decide_within

PERCENTAGE = re.compile(r"\s*(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*%\s*")
_ISO_DAY = r"\d{4}-\d\d-\d\d($|[T ]\d)"


@dataclasses.dataclass(frozen=True, eq=False)
class Limit:
    """The rows that get one decision may use so much in all.

    Args:
        decision: Its index; or its name, if the costs are a data frame.
        at_most: How much, or a share of the rows such as "5%". With `per` it holds in each group,
            and for `kc.allocate` may be a mapping from their keys.
        usage: What a row uses if it gets the decision: a number, or one for each row. In a
            `kc.Problem` it is a formula.
        per: A group key for each row; in a `kc.Problem`, their column. A timestamp counts by its
            day, and one with a zone by its day in UTC, unless all are at local midnight. For
            another span, give periods, as in `times.dt.to_period("h")`.

    Example:
        >>> import keras_costsens as kc
        >>> reviews = kc.Limit("review", 100, per=["Mon", "Mon", "Tue"])
        >>> lending = kc.Limit("approve", 1e6, usage=[5000, 12000, 800])
    """

    decision: Any
    at_most: Any
    _: dataclasses.KW_ONLY
    usage: Any = 1
    per: Any = None


def share_of(limit: Limit) -> float | None:
    """The share of the rows that a limit allows, if it is written as one."""
    if not isinstance(limit.at_most, str):
        return None
    if not PERCENTAGE.fullmatch(limit.at_most):
        raise ValueError(
            f"A limit is a number, or a share such as '5%'. Received: {limit.at_most!r}."
        )
    if np.ndim(limit.usage) or limit.usage != 1:
        raise ValueError("A limit on a share counts rows, so it takes no `usage`.")
    return float(limit.at_most.strip()[:-1]) / 100


@dataclasses.dataclass(frozen=True, eq=False)
class Allocation:
    """The result of `allocate`.

    Attributes:
        decisions: Indices `(N,)`, within every limit.
        expected_cost: Of those decisions, in all.
        bound: No decisions within the limits are expected to cost less.
        prices: For each limit, what one more unit would save; 0 if it does not bind. For a limit
            with `per`, a series with one for each group.
    """

    decisions: np.ndarray
    expected_cost: float
    bound: float
    prices: list[Any]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        prices = [
            float(price[0]) if each.keys is None else pd.Series(price, each.keys, name="price")
            for each, price in zip(plan.constraints, plan.prices, strict=True)
        ]
        return cls(plan.choices, plan.expected_cost, plan.bound, prices)


def allocate(probabilities: Any, costs: Any, limits: Limit | Sequence[Limit]) -> Allocation:
    """The decisions with the least expected cost, among those that exceed no limit.

    One limit on a count, in groups or not, is solved exactly. Otherwise `bound` shows how much a
    better plan could save at most. Limits that cannot be met raise a `ValueError` that names them.

    Args:
        probabilities: `(N, K)`, or `(N, 1)` or `(N,)` for the probability of class 1.
        costs: `(D, K)` or `(N, D, K)`; `costs[..., i, j]` is the cost of decision i for class j.
        limits: Any number of `Limit`s.

    Returns:
        A record of `decisions`, `expected_cost`, `bound` and `prices`.

    Example:
        >>> import keras_costsens as kc
        >>> costs = [[0, 100], [10, 10]]  # allow, or review
        >>> plan = kc.allocate([0.5, 0.75, 0.25], costs, [kc.Limit(1, at_most=1)])
        >>> plan.decisions.tolist(), plan.expected_cost, round(plan.prices[0], 6)
        ([0, 1, 0], 85.0, 40.0)
    """
    matrix = CostMatrix.of(costs).by_indices()
    probabilities, matrices = checked_inputs(probabilities, matrix)
    if probabilities.ndim != 2:
        raise ValueError(
            f"`probabilities` must have shape (N, K). Received: {probabilities.shape}."
        )
    decisions = matrix.names(matrices.shape)[0]
    constraints = constraints_of(limits, decisions, len(probabilities))
    return Allocation.of(decide_within(probabilities, matrices, constraints))


def constraints_of(
    limits: Limit | Sequence[Limit], decisions: Sequence[str], rows: int
) -> list[Constraint]:
    """A user's limits, checked."""
    constraints = []
    for place, limit in enumerate(checks.listed(limits)):
        argument = f"limits[{place}]"
        if not isinstance(limit, Limit):
            raise ValueError(
                f"`{argument}` must be a `kc.Limit`; a limit on errors goes to `kc.find_prices`. "
                f"Received: {limit!r}."
            )
        decision = place_of(limit.decision, decisions, f"The decision of `{argument}`")
        groups, keys = _groups(limit.per, rows, f"{argument}.per")
        share = share_of(limit)
        if share is None:
            capacity = _capacity(limit.at_most, keys, f"{argument}.at_most")
        else:
            capacity = np.floor(share * np.bincount(groups, minlength=1) + 1e-7)
        constraints.append(
            Constraint(
                name=f"{argument}, on decision {decisions[decision]}",
                decision=decision,
                usage=_amounts(limit.usage, rows, f"{argument}.usage"),
                groups=groups,
                capacity=capacity,
                keys=keys,
            )
        )
    return constraints


def place_of(given: Any, names: Sequence[str], subject: str) -> int:
    """Of a decision or a class, by its name or else as its index."""
    (place,) = find([str(given)], names)
    if place is None and isinstance(given, int | np.integer) and 0 <= given < len(names):
        place = int(given)
    if place is None:
        raise ValueError(
            f"{subject} must be one of {', '.join(names)}, or its index. Received: {given!r}."
        )
    return place


def _groups(per: Any, rows: int, argument: str) -> tuple[np.ndarray, pd.Index | None]:
    if per is None:
        return np.zeros(rows, np.intp), None
    if isinstance(per, str) or not isinstance(per, Sized) or len(per) != rows:
        raise ValueError(f"`{argument}` must have a key for each of the {rows} rows.")
    keys = pd.Series(per)
    checks.require(keys.notna().to_numpy(), keys.to_numpy(), argument, "given for every row")
    return pd.factorize(_by_day(keys), sort=True)


def _by_day(keys: pd.Series) -> pd.Series:
    """Timestamps as their days, also where they are ISO text. Other keys stay as they are."""
    if isinstance(keys.dtype, pd.CategoricalDtype):
        keys = keys.astype(keys.dtype.categories.dtype)
    kind = pd.api.types.infer_dtype(keys)
    is_text = kind == "string" and keys.str.match(_ISO_DAY).all()
    if is_text and keys.str.len().max() > len("2024-05-31"):
        keys = pd.to_datetime(keys, format="ISO8601", utc=True)
    elif kind not in ("datetime", "datetime64"):
        return keys
    if isinstance(keys.dtype, pd.DatetimeTZDtype) and keys.equals(keys.dt.normalize()):
        return keys.dt.tz_localize(None)  # local dates, which may be the day before in UTC
    return pd.to_datetime(keys, utc=True).dt.tz_localize(None).dt.normalize()


def _capacity(at_most: Any, keys: pd.Index | None, argument: str) -> np.ndarray:
    count = 1 if keys is None else len(keys)
    if keys is None or not isinstance(at_most, Mapping | pd.Series):
        return np.full(count, checks.check_number(at_most, argument, at_least=0))
    if isinstance(keys, pd.DatetimeIndex):
        days = _by_day(pd.Series([pd.Timestamp(key) for key, _ in at_most.items()]))
        if len(twice := days[days.duplicated()]):
            raise ValueError(f"`{argument}` has two entries for {twice.min():%Y-%m-%d}.")
        at_most = dict(zip(days, (amount for _, amount in at_most.items()), strict=True))
    if lacking := [key for key in keys if key not in at_most]:
        raise ValueError(f"`{argument}` has no entry for the group {lacking[0]!r}.")
    return _amounts([at_most[key] for key in keys], count, argument)


def _amounts(given: Any, count: int, argument: str) -> np.ndarray:
    amounts = checks.check_finite(given, argument).astype(np.float64)
    if amounts.shape not in ((), (count,)):
        raise ValueError(
            f"`{argument}` must be a number, or have shape ({count},). "
            f"Received: shape {amounts.shape}."
        )
    checks.require(amounts >= 0, amounts, argument, "0 or more")
    return np.broadcast_to(amounts, count).copy()
