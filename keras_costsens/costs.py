"""Building and reading cost matrices.

`costs[..., i, j]` is the cost of decision i when the true class is j. Class 1 is the positive,
rare or bad one. Benefits are negative costs.
"""

import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from keras_costsens.core import checks
from keras_costsens.core.class_names import find, names_of, permutation
from keras_costsens.core.decisions import regrets
from keras_costsens.core.named_cost_matrix import CostMatrix, check_costs

__all__ = [
    "binary",
    "from_costcla",
    "from_tree",
    "from_trial",
    "loan",
    "ordinal",
    "popularity",
    "threshold",
    "typical_regret",
    "with_review",
]

_REVIEW = "review"


def binary(*, fp: Any, fn: Any, tp: Any = 0, tn: Any = 0) -> np.ndarray:
    """Matrices `[[tn, fn], [fp, tp]]`. Each cost is a number, or an array `(N,)`.

    Args:
        fp: Of deciding 1 when the truth is 0.
        fn: Of deciding 0 when the truth is 1.
        tp: Of deciding 1 rightly.
        tn: Of deciding 0 rightly.

    Returns:
        `(2, 2)` from numbers alone, and otherwise `(N, 2, 2)`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.costs.binary(fp=1, fn=[5, 8]).tolist()
        [[[0.0, 5.0], [1.0, 0.0]], [[0.0, 8.0], [1.0, 0.0]]]
    """
    cells = _aligned(tn=tn, fn=fn, fp=fp, tp=tp)
    return np.stack(cells, axis=-1).reshape(*cells[0].shape, 2, 2)


def loan(amount: Any, periods: Any, rate: Any = 0.05) -> np.ndarray:
    """Credit costs: a bad loan loses its amount, and a refused good one its compound interest.

    Args:
        amount: What is lent: a number, or `(N,)`, as are the others.
        periods: How long for; in years for an annual rate.
        rate: The interest per period.

    Returns:
        `(N, 2, 2)`, with `fn = amount` and `fp = amount * ((1 + rate) ** periods - 1)`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.costs.loan([1000], [2]).round(1).tolist()
        [[[0.0, 1000.0], [102.5, 0.0]]]
    """
    amount, periods, rate = _aligned(amount=amount, periods=periods, rate=rate)
    for name, values in (("amount", amount), ("periods", periods), ("rate", rate)):
        checks.require(values >= 0, values, name, "0 or more")
    return binary(fp=amount * np.expm1(periods * np.log1p(rate)), fn=amount)


def popularity(listens: Any) -> np.ndarray:
    """A factor for each example's costs: `log(listens + 1)` over its largest value.

    Args:
        listens: Counts, `(N,)`.

    Returns:
        `(N,)`, from 0 to 1.

    Example:
        >>> import keras_costsens as kc
        >>> kc.costs.popularity([0, 9, 99]).round(2).tolist()
        [0.0, 0.5, 1.0]
    """
    listens = checks.check_finite(listens, "listens").astype(np.float64)
    checks.require(listens >= 0, listens, "listens", "0 or more")
    logs = np.log1p(listens)
    return logs / (logs.max(initial=0) or 1)


def from_tree(tree: Any, classes: Sequence[Any] | None = None) -> np.ndarray:
    """Costs from a taxonomy: the lengths of the paths between its leaves, over the longest one.

    Args:
        tree: Nested lists whose leaves are class names. In a dict, the values are the branches.
        classes: The names in label order. By default, the order in which the leaves stand.

    Returns:
        `(K, K)`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.costs.from_tree([["cat", "dog"], "fish"]).round(2).tolist()
        [[0.0, 0.67, 1.0], [0.67, 0.0, 1.0], [1.0, 1.0, 0.0]]
    """
    leaves = list(_leaves(tree, ()))
    routes = dict(leaves)
    if len(routes) < max(len(leaves), 2):
        names = [name for name, _ in leaves]
        raise ValueError(f"`tree` must have 2 or more leaves, each named once. Received: {names}.")
    order = list(routes if classes is None else classes)
    if len(set(order)) < max(len(order), 2) or not set(order) <= set(routes):
        raise ValueError(
            f"`classes` must be 2 or more distinct leaves of {list(routes)}. Received: {order}."
        )
    lengths = np.array([[len(routes[a] ^ routes[b]) for b in order] for a in order])
    return lengths / lengths.max()


def ordinal(classes: int | Sequence[Any], under: float = 1, over: float = 1) -> Any:
    """Costs for ordered classes, such as grades: so much for each step that a decision is off.

    Args:
        classes: Their number, or their names from the lowest to the highest.
        under: For each step that the decision is below the truth.
        over: For each step that it is above.

    Returns:
        `(K, K)`. From names, a data frame with them as its index and its columns.

    Example:
        >>> import keras_costsens as kc
        >>> kc.costs.ordinal(["low", "mid", "high"], under=3)
              low  mid  high
        low   0.0  3.0   6.0
        mid   1.0  0.0   3.0
        high  2.0  1.0   0.0
    """
    under = checks.check_number(under, "under", at_least=0)
    over = checks.check_number(over, "over", at_least=0)
    if isinstance(classes, numbers.Real):
        places = np.arange(checks.check_count(classes, "classes", 2))
        steps = places[:, None] - places
        return np.where(steps < 0, -under * steps, over * steps)
    is_ordered = np.iterable(classes) and not isinstance(classes, str | set | frozenset)
    names = list(classes) if is_ordered else []  # type: ignore[arg-type]
    if len(set(names)) < max(len(names), 2):
        raise ValueError(
            "`classes` must be a number, or 2 or more distinct names in order. "
            f"Received: {classes!r}."
        )
    import pandas as pd  # slow to import, and deciding on arrays does without it

    return pd.DataFrame(ordinal(len(names), under, over), names, names)


def with_review(costs: Any, price: Any) -> Any:
    """The same costs with one more decision, the last: a review, at one price whatever the class.

    It suits a person who looks at the case and then decides rightly.

    Args:
        costs: `(D, K)` or `(N, D, K)`, or a data frame.
        price: A number, or `(N,)`.

    Returns:
        `(D + 1, K)` or `(N, D + 1, K)`. A data frame gets the row `"review"`.

    Example:
        >>> import keras_costsens as kc
        >>> costs = kc.costs.with_review([[0, 100], [20, 0]], 3)
        >>> kc.decide([0.01, 0.5, 0.95], costs).tolist()
        [0, 2, 1]
    """
    matrix = CostMatrix.of(costs)
    if matrix.classes is not None:
        if matrix.values.ndim > 2:
            return [with_review(each, price) for each in costs]
        if find([_REVIEW], matrix.decisions or []) != [None]:
            raise ValueError(f"`costs` has a decision called {_REVIEW!r} already.")
        import pandas as pd  # loaded already

        # Once there are more decisions than classes, no row is matched to its class by name.
        rows = permutation(matrix.classes, names_of(costs.index))
        review = pd.DataFrame(checks.check_number(price, "price"), [_REVIEW], costs.columns)
        return pd.concat([costs if rows is None else costs.iloc[rows], review])
    matrices = check_costs(costs).astype(np.float64)
    prices = checks.check_finite(price, "price")
    if prices.ndim and matrices.ndim > 2 and prices.shape != matrices.shape[:-2]:
        raise ValueError(
            f"`price` must be a number, or have shape {matrices.shape[:-2]}. "
            f"Received: shape {prices.shape}."
        )
    examples = prices.shape or matrices.shape[:-2]
    review = np.broadcast_to(prices[..., None, None], (*examples, 1, matrices.shape[-1]))
    return np.concatenate(
        [np.broadcast_to(matrices, (*examples, *matrices.shape[-2:])), review], -2
    )


def from_costcla(cost_mat: Any) -> np.ndarray:
    """Matrices from costcla's layout.

    Args:
        cost_mat: `(N, 4)`, with the columns fp, fn, tp, tn. Those of a data frame go by name if
            they are called so, as `cost_fp` or `false_positive`.

    Returns:
        `(N, 2, 2)`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.costs.from_costcla([[1, 5, 0, 0]]).tolist()
        [[[0.0, 5.0], [1.0, 0.0]]]
    """
    table = checks.check_finite(cost_mat, "cost_mat")
    if table.ndim != 2 or table.shape[1] != 4:
        raise ValueError(f"`cost_mat` must have shape (N, 4). Received: shape {table.shape}.")
    cells = ["fp", "fn", "tp", "tn"]
    headers = list(getattr(cost_mat, "columns", ()))
    named = []
    for header in headers:
        spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(header)).lower()
        short = re.sub(
            r"\b([ft])(?:alse|rue) ?([pn])[a-z]*", r"\1\2", re.sub("[^a-z]", " ", spaced)
        )
        named += [word for word in short.split() if word in cells]
    if named and (len(set(named)) < 4 or len(named) > 4):
        raise ValueError(f"`cost_mat` must have the columns {cells}. Received: {headers}.")
    return binary(**dict(zip(named or cells, table.T, strict=True)))


def from_trial(
    arms: Any,
    costs: Any,
    *,
    shares: Any = None,
    features: Any = None,
    seed: int = 0,
    trust_arms: bool = False,
) -> Any:
    """A cost for every decision on every row, from a trial that gave each row one at random.

    A single row's values are mostly noise, but they are right on average. So a policy can be
    trained on them, and be judged on those of other rows by `kc.policy.report`.

    With the arm `a`, its cost `c` and its share `e`, decision d gets `m_d + [a = d] (c - m_d) / e`.
    Here `m_d` is the mean of all the costs, or with `features` a model's estimate.

    Args:
        arms: `(N,)`: the decision that each row was given, as an index or a name.
        costs: `(N,)`: what came of it. A profit is a negative cost.
        shares: The chances with which the arms were drawn: a mapping from their names, or `(D,)`
            in the order of the result's columns; `(N, D)`, if they differed between the rows. By
            default, the arms' shares of these rows.
        features: An array or a data frame of what was known before the draw. They lower the noise,
            by boosted trees that were fitted on other rows.
        seed: For those trees and their folds.
        trust_arms: Go on where the arms do not seem to be drawn by the shares: they are clearly
            more or less common, or the features predict them.

    Returns:
        `(N, D)`. If the arms have names, a data frame with those as its columns: sorted, or in the
        order of a pandas categorical.

    Example:
        >>> import keras_costsens as kc
        >>> kc.costs.from_trial(["mail", "none"] * 20, range(40)).mean().to_dict()
        {'mail': 19.0, 'none': 20.0}

    Reference:
        Dudik, Langford and Li, ICML (2011).
    """
    # Both are slow to import, and deciding on arrays does without them.
    import pandas as pd

    from keras_costsens.core import trials

    given, names = trials.read_arms(arms)
    paid = trials.read_costs(costs, len(given))
    chances = trials.read_shares(shares, given, names)
    seed = checks.check_count(seed, "seed", 0)
    if not trust_arms:
        trials.refuse_other_shares(given, chances, names)
    trials.warn_of_thin_arms(given, paid, names)
    fitted = np.full(chances.shape, paid.mean())
    if features is not None:
        table = trials.read_features(features, given)
        if not trust_arms:
            trials.refuse_predictable_arms(given, chances, table, seed)
        fitted = trials.fitted_costs(given, paid, table, seed)
    estimates = trials.corrected(fitted, given, paid, chances)
    if names == list(range(len(names))):
        return estimates
    return pd.DataFrame(estimates, arms.index if isinstance(arms, pd.Series) else None, names)


def threshold(costs: Any) -> np.ndarray:
    """The probability of class 1 above which decision 1 is the cheaper.

    Args:
        costs: `(2, 2)` or `(N, 2, 2)`.

    Returns:
        A number, or `(N,)`. A value outside [0, 1], or an infinite one, means that one decision
        always wins. Where the two always cost the same it is 0.5, as the likelier class then wins.

    Example:
        >>> import keras_costsens as kc
        >>> float(kc.costs.threshold([[0, 9], [1, 0]]))
        0.1
    """
    costs = check_costs(costs).astype(np.float64)
    if costs.shape[-2:] != (2, 2):
        raise ValueError(f"`costs` must be 2 x 2 matrices. Received: shape {costs.shape}.")
    false_positive = costs[..., 1, 0] - costs[..., 0, 0]
    false_negative = costs[..., 0, 1] - costs[..., 1, 1]
    total = false_positive + false_negative
    expected = "matrices whose wrong decisions cost, in sum, no less than the right ones"
    checks.require(total >= 0, costs.reshape(*total.shape, 4), "costs", expected)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((total == 0) & (false_positive == 0), 0.5, false_positive / total)[()]


def typical_regret(costs: Any) -> float:
    """The mean regret of the worst decision, over examples and classes.

    As a loss's `cost_scale`, it makes training independent of the unit of money.

    Args:
        costs: `(D, K)` or `(N, D, K)`.

    Returns:
        A positive number; 1 if nothing is at stake.

    Example:
        >>> import keras_costsens as kc
        >>> kc.costs.typical_regret([[0, 9], [1, 0]])
        5.0
    """
    worst = regrets(CostMatrix.of(costs).numbers()).max(axis=-2)
    return float(worst.mean()) if worst.any() else 1.0


def _aligned(**values: Any) -> list[np.ndarray]:
    """Finite arrays of one shape. Only scalars are repeated: `(N,)` with `(N, 1)` is a mistake."""
    arrays = {name: checks.check_finite(value, name) for name, value in values.items()}
    shapes = {name: array.shape for name, array in arrays.items() if array.ndim}
    if len(set(shapes.values())) > 1:
        received = ", ".join(f"`{name}` of shape {shape}" for name, shape in shapes.items())
        raise ValueError(f"Expected numbers, or arrays of the same shape. Received: {received}.")
    return [array.astype(np.float64) for array in np.broadcast_arrays(*arrays.values())]


def _leaves(tree: Any, route: tuple[int, ...]) -> Iterator[tuple[Any, set[tuple[int, ...]]]]:
    """Each leaf with the set of edges between it and the root."""
    if isinstance(tree, Mapping):
        tree = [key if branch in (None, [], (), {}) else branch for key, branch in tree.items()]
    if isinstance(tree, set | frozenset):
        tree = sorted(tree, key=str)
    if isinstance(tree, list | tuple):
        for position, branch in enumerate(tree):
            yield from _leaves(branch, (*route, position))
    else:
        yield tree, {route[: depth + 1] for depth in range(len(route))}
