"""The example-dependent cost-sensitive decision tree, EDDT (Bahnsen et al. 2015)."""

import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold
from sklearn.utils.validation import check_is_fitted, validate_data

from keras_costsens.core import checks
from keras_costsens.core.estimator_mixin import CostsMixin, read_targets
from keras_costsens.core.evaluate import outcome_costs
from keras_costsens.core.named_cost_matrix import CostMatrix

# Prices of a leaf to choose from, largest first, as shares of the cost that a tree could save.
_PRICES = np.append(np.geomspace(0.05, 1e-5, 24), 0)


@dataclasses.dataclass
class _Node:
    decision: int
    cost: float
    feature: int = 0
    threshold: float = 0
    left: int = 0  # 0 in a leaf; the right child comes next, and both come after their parent


class CostSensitiveTree(CostsMixin, ClassifierMixin, BaseEstimator):
    """A greedy tree on costs, for any number of classes and decisions.

    A node costs what its cheapest constant decision does. It is split where that cost falls most,
    and the grown tree is pruned back to the splits that save more than the price of a leaf. The
    tree outputs decisions, not probabilities, so new costs need a new fit.

    Args:
        max_depth: The most splits on a path; None for no limit.
        min_samples_leaf: The fewest examples in a leaf.
        max_bins: Thresholds are taken between this many quantiles of a feature.
        leaf_price: As a share of what perfect decisions would save on the training data. 0 turns
            pruning off, and `"auto"` takes the price of least cost in 5-fold cross-validation.
        random_state: Fixes those folds.
        pos_label: The positive one of two classes, which is class 1 in `costs`.

    Example:
        >>> import keras_costsens as kc
        >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 0, 1]
        >>> tree = kc.baselines.CostSensitiveTree(max_depth=1, leaf_price=0)
        >>> tree.fit(X, y, [[0, 5], [1, 0]]).predict(X).tolist()
        [0, 0, 0, 1, 1, 1]
    """

    __metadata_request__fit: ClassVar = {"costs": True}
    trust_costs = True  # it decides without them, so they cannot give it a label

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_bins: int = 100,
        leaf_price: Any = "auto",
        random_state: Any = 0,
        pos_label: Any = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_bins = max_bins
        self.leaf_price = leaf_price
        self.random_state = random_state
        self.pos_label = pos_label

    def fit(self, X: Any, y: Any, costs: Any = None) -> Self:
        """Grow and prune.

        Args:
            X: Numbers, `(N, features)`.
            y: Labels `(N,)`.
            costs: `(D, K)` or `(N, D, K)`, as for `CostSensitiveClassifier` but without formulas.
                By default every mistake costs 1.

        Returns:
            This estimator.
        """
        checks.check_count(self.min_samples_leaf, "min_samples_leaf")
        checks.check_count(self.max_bins, "max_bins", 2)
        if self.max_depth is not None:
            checks.check_count(self.max_depth, "max_depth", 0)
        X = validate_data(self, X, dtype=np.float64)
        classes, labels, matrix = read_targets(y, costs, self.pos_label, len(X))
        self._learn_classes(classes, matrix, costs is not None)
        self._decisions = self._names_in(matrix)
        outcomes = outcome_costs(labels, matrix.values)
        outcomes = outcomes - outcomes.min(axis=1, keepdims=True)
        if self.leaf_price == "auto":
            self.leaf_price_ = self._choose_price(X, outcomes)
        else:
            self.leaf_price_ = checks.check_number(self.leaf_price, "leaf_price", at_least=0)
        self._nodes = self._grow(X, outcomes)
        kept = _kept_splits(self._nodes, np.array([self.leaf_price_]))[:, 0]
        for node, keep in zip(self._nodes, kept, strict=True):
            if not keep:
                node.left = 0
        self.n_leaves_ = len([node for _, node, _ in _route(self._nodes, X) if not node.left])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The decision of each row's leaf.

        Args:
            X: Numbers, `(N, features)`.

        Returns:
            `(N,)`: the names that a cost frame gave; or else labels for a square matrix, and row
            numbers for any other.
        """
        leaves = self._leaf_decisions(X)
        return self._decisions[leaves]

    def _decide(self, X: Any, costs: Any, method: str) -> tuple[np.ndarray, CostMatrix]:
        decisions, matrix = self._leaf_decisions(X), self._matched(costs, method)
        given, own = self._names_in(matrix).tolist(), self._named_decisions
        if len(given) != len(self._decisions) or (own and given != self._decisions.tolist()):
            raise ValueError(
                f"`costs` must have the tree's decisions, {self._decisions.tolist()}. "
                f"Received: {given}."
            )
        return decisions, matrix

    def _leaf_decisions(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "n_leaves_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        decisions = np.empty(len(X), np.intp)
        for _, node, rows in _route(self._nodes, X):
            decisions[rows] = node.decision
        return decisions

    def _grow(self, X: np.ndarray, outcomes: np.ndarray) -> list[_Node]:
        thresholds = [_thresholds(column, self.max_bins) for column in X.T]
        bins = np.column_stack(
            [np.searchsorted(cuts, x) for cuts, x in zip(thresholds, X.T, strict=True)]
        )
        nodes: list[_Node] = []
        queue = [(np.arange(len(X)), 0)]
        for rows, depth in queue:
            totals = outcomes[rows].sum(axis=0)
            node = _Node(int(totals.argmin()), totals.min())
            nodes.append(node)
            if depth == self.max_depth or node.cost == 0:
                continue
            costs = self._split_costs(bins[rows], outcomes[rows])
            feature, last_bin = np.unravel_index(costs.argmin(), costs.shape)
            if costs[feature, last_bin] < node.cost - 1e-12 * totals.max():
                node.feature, node.threshold = int(feature), thresholds[feature][last_bin]
                node.left, left = len(queue), bins[rows, feature] <= last_bin
                queue += [(rows[left], depth + 1), (rows[~left], depth + 1)]
        return nodes

    def _split_costs(self, bins: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """The two children's cost for every feature and threshold at once."""
        shape = bins.shape[1], int(bins.max()) + 1
        cells = (bins + np.arange(shape[0]) * shape[1]).ravel()

        def up_to_each_bin(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape).cumsum(axis=1)

        left = np.stack([up_to_each_bin(column.repeat(shape[0])) for column in outcomes.T])
        sizes = up_to_each_bin(None)
        allowed = np.minimum(sizes, len(bins) - sizes) >= self.min_samples_leaf
        return np.where(allowed, left.min(axis=0) + (left[..., -1:] - left).min(axis=0), np.inf)

    def _choose_price(self, X: np.ndarray, outcomes: np.ndarray) -> float:
        if len(X) < 5:
            return 0.0
        total = np.zeros(len(_PRICES))
        for training, held in KFold(5, shuffle=True, random_state=self.random_state).split(X):
            nodes = self._grow(X[training], outcomes[training])
            kept = _kept_splits(nodes, _PRICES)
            reached = np.ones_like(kept)  # under each price, whether no ancestor is pruned
            for index, node, rows in _route(nodes, X[held]):
                leaf = reached[index] & ~kept[index]
                total[leaf] += outcomes[held[rows], node.decision].sum()
                if node.left:
                    reached[node.left : node.left + 2] = reached[index] & kept[index]
        return float(_PRICES[total.argmin()])


def _thresholds(column: np.ndarray, bins: int) -> np.ndarray:
    """Midpoints between distinct values: all of them, or those just above the quantiles."""
    values = np.unique(column)
    below = np.arange(len(values) - 1)
    if len(values) > bins:
        quantiles = np.quantile(column, np.arange(1, bins) / bins, method="lower")
        below = np.unique(np.minimum(np.searchsorted(values, quantiles), len(values) - 2))
    return values[below] / 2 + values[below + 1] / 2


def _kept_splits(nodes: list[_Node], prices: np.ndarray) -> np.ndarray:
    """For each node and price, whether its best subtree is cheaper than a leaf."""
    best = np.array([node.cost for node in nodes])[:, None] + prices * nodes[0].cost
    kept = np.zeros(best.shape, bool)
    for index, node in reversed(list(enumerate(nodes))):
        if node.left:
            subtree = best[node.left] + best[node.left + 1]
            kept[index], best[index] = subtree < best[index], np.minimum(subtree, best[index])
    return kept


def _route(nodes: list[_Node], X: np.ndarray) -> Iterator[tuple[int, _Node, np.ndarray]]:
    """Each node, parents first, with the rows that reach it."""
    stack = [(0, np.arange(len(X)))]
    while stack:
        index, rows = stack.pop()
        node = nodes[index]
        yield index, node, rows
        if node.left:
            left = X[rows, node.feature] <= node.threshold
            stack += [(node.left, rows[left]), (node.left + 1, rows[~left])]
