"""Improving a plan within many small groups at once.

Prices leave a little of each group's budget unused, which adds up where the groups are many. The
rows that share their group under every limit form a block, and a beam search fills each block on
its own. It goes row by row, and keeps the partial plans that are cheapest at the prices.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_costsens.limits.constraints import Constraint, Prices, cost_of, surcharges

_BEAM, _MOST_ROWS = 512, 32  # partial plans kept for a block, and its rows that may change
_VALUES_AT_ONCE = 2**20


class Improved(NamedTuple):
    """A plan, and by how much the search has raised the bound of the prices."""

    choices: np.ndarray
    bound_gain: float


class Blocks:
    """The blocks of some limits, and the search in them."""

    def __init__(self, costs: np.ndarray, limits: Sequence[Constraint]) -> None:
        self._costs, self._limits = costs, limits
        keys = np.column_stack([each.groups for each in limits])
        self._groups, blocks = np.unique(keys, axis=0, return_inverse=True)
        self._blocks = blocks.ravel()
        self._sizes = np.bincount(self._blocks)
        # For each block and limit, how many blocks share that group.
        self._sharing = np.column_stack([np.bincount(own)[own] for own in self._groups.T])

    def __len__(self) -> int:
        return len(self._groups)

    @property
    def are_separate(self) -> bool:
        return bool((self._sharing == 1).all())

    def improve(self, choices: np.ndarray, prices: Prices, share_room: bool) -> Improved:
        """A plan that is no dearer than `choices`, which must be within the limits.

        With `share_room`, blocks divide what is left of a limit that they share. Otherwise each may
        take it all, and together they may exceed that limit.
        """
        priced = self._costs + surcharges(self._limits, prices, self._costs.shape)
        rows = self._rows_nearest_a_tie(priced)
        room = self._room(choices, rows, share_room)
        block_prices = np.column_stack(
            [price[own] for price, own in zip(prices, self._groups.T, strict=True)]
        )
        # What the prices alone prove of each block's rows: they cost at least this.
        least = _sums(priced.min(axis=1), rows) - (room * block_prices).sum(axis=1)
        cost = _sums(cost_of(choices, self._costs), rows)
        bound, improved = np.minimum(least, cost), choices.copy()

        open_blocks = np.flatnonzero(cost - least > 1e-9)
        open_blocks = open_blocks[np.argsort(self._sizes[open_blocks], kind="stable")]
        size = max(_VALUES_AT_ONCE // (_BEAM * self._costs.shape[1] * len(self._limits)), 1)
        for start in range(0, len(open_blocks), size):
            part = open_blocks[start : start + size]
            own = rows[part][:, (rows[part] >= 0).any(axis=0)]
            plans, found, least_dropped = self._search(own, priced, room[part])
            changed = (found < cost[part])[:, None] & (own >= 0)
            improved[own[changed]] = plans[changed]
            bound[part] = np.minimum(np.minimum(found, cost[part]), least[part] + least_dropped)
        is_whole = self._sizes <= _MOST_ROWS
        gain = np.maximum(bound - least, 0)[is_whole].sum() if self.are_separate else 0
        return Improved(improved, float(gain))

    def _rows_nearest_a_tie(self, priced: np.ndarray) -> np.ndarray:
        """`(blocks, places)`, with the nearest last; -1 fills the places of a small block."""
        two_cheapest = np.partition(priced, 1, axis=1)
        order = np.lexsort((two_cheapest[:, 1] - two_cheapest[:, 0], self._blocks))
        ranks = np.arange(len(order)) - np.repeat(np.cumsum(self._sizes) - self._sizes, self._sizes)
        kept = ranks < _MOST_ROWS
        rows = np.full((len(self), min(self._sizes.max(), _MOST_ROWS)), -1)
        rows[self._blocks[order[kept]], -1 - ranks[kept]] = order[kept]
        return rows

    def _room(self, choices: np.ndarray, rows: np.ndarray, share_room: bool) -> np.ndarray:
        """`(blocks, limits)`: what those rows use now, and what is left in their groups."""
        columns = []
        for each, groups, sharing in zip(
            self._limits, self._groups.T, self._sharing.T, strict=True
        ):
            left = (each.capacity - each.used(choices))[groups]
            used = _sums(each.usage * (choices == each.decision), rows)
            columns.append(used + (left / sharing if share_room else left))
        return np.column_stack(columns)

    def _search(
        self, rows: np.ndarray, priced: np.ndarray, room: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each block's best plan and its cost; and the least regret of a partial plan dropped."""
        count, decisions = len(rows), self._costs.shape[1]
        block = np.arange(count)[:, None]
        regret, cost, left = np.zeros((count, 1)), np.zeros((count, 1)), room[:, None, :]
        least_dropped, history = np.full(count, np.inf), []
        for step in rows.T:
            step_regret, step_cost, step_usage = self._options(step, priced)
            regret = (regret[:, :, None] + step_regret[:, None]).reshape(count, -1)
            cost = (cost[:, :, None] + step_cost[:, None]).reshape(count, -1)
            left = (left[:, :, None] - step_usage[:, None]).reshape(count, -1, len(self._limits))
            regret[(left < 0).any(axis=-1)] = np.inf
            kept = np.broadcast_to(np.arange(regret.shape[1]), regret.shape)
            if regret.shape[1] > _BEAM:
                order = np.argpartition(regret, _BEAM, axis=1)
                least_dropped = np.minimum(
                    least_dropped, regret[block, order[:, _BEAM, None]][:, 0]
                )
                kept = order[:, :_BEAM]
                regret, cost, left = regret[block, kept], cost[block, kept], left[block, kept]
            history.append(kept)

        cost[np.isinf(regret)] = np.inf
        state, plans = cost.argmin(axis=1)[:, None], []
        for kept in reversed(history):
            state, decision = np.divmod(kept[block, state], decisions)
            plans.append(decision)
        return np.hstack(plans[::-1]), cost.min(axis=1), least_dropped

    def _options(
        self, rows: np.ndarray, priced: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For one row of each block: each decision's regret at the prices, cost, and usage."""
        regret = priced[rows] - priced[rows].min(axis=1, keepdims=True)
        cost = self._costs[rows]
        usage = np.zeros((*cost.shape, len(self._limits)))
        for place, each in enumerate(self._limits):
            usage[:, each.decision, place] = each.usage[rows]
        # An empty place has one decision, which is free.
        empty = rows < 0
        regret[empty, 0] = cost[empty] = usage[empty] = 0
        regret[empty, 1:] = np.inf
        return regret, cost, usage


def _sums(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows >= 0, values[rows], 0).sum(axis=1)
