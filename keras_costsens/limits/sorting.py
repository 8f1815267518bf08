"""What sorting alone can do: the price of one limit, and making a plan fit."""

from collections.abc import Sequence

import numpy as np

from keras_costsens.limits.constraints import (
    Constraint,
    Prices,
    best_of_others,
    cost_of,
    is_feasible,
    surcharges,
)

_MOST_FILLS, _FREE_ROUNDS = 30, 10


def clear(costs: np.ndarray, limit: Constraint) -> tuple[np.ndarray, np.ndarray]:
    """The price in each group, and the rows that want the limited decision but do not fit.

    Rows are served by their gain for each unit used. The price is that of the first left out.
    """
    gains = best_of_others(costs, limit.decision) - costs[:, limit.decision]
    wanting = np.flatnonzero((gains > 0) & (limit.usage > 0))
    queue, running = limit.queue(wanting, gains[wanting] / limit.usage[wanting])
    left_out = queue[running > limit.capacity[limit.groups[queue]]]
    price = np.zeros(len(limit.capacity))
    np.maximum.at(price, limit.groups[left_out], gains[left_out] / limit.usage[left_out])
    return price, left_out


def improve_prices(
    costs: np.ndarray, constraints: Sequence[Constraint], prices: Prices, sweeps: int
) -> Prices:
    """Each limit in turn gets its best price, given the others'. The bound never falls."""
    prices = list(prices)
    for _ in range(sweeps):
        before = np.concatenate(prices)
        for place, each in enumerate(constraints):
            prices[place] = np.zeros(len(each.capacity))
            prices[place] = clear(costs + surcharges(constraints, prices, costs.shape), each)[0]
        if np.allclose(np.concatenate(prices), before, rtol=1e-3, atol=0):
            break
    return prices


def repair(
    choices: np.ndarray, priced: np.ndarray, constraints: Sequence[Constraint]
) -> np.ndarray:
    """A plan within the limits. Some decision must have none.

    Where a limit is broken, the rows that lose least move to their next best, never to return.
    Full decisions could pass rows around for long, so after some rounds only unlimited ones count.
    """
    choices, priced, rounds = choices.copy(), priced.copy(order="F"), 0
    while not is_feasible(choices, constraints):
        rounds += 1
        for each in constraints:
            excess = each.used(choices) - each.capacity
            crowded = (choices == each.decision) & (excess > 0)[each.groups] & (each.usage > 0)
            rows = np.flatnonzero(crowded)
            losses = best_of_others(priced[rows], each.decision) - priced[rows, each.decision]
            queue, freed = each.queue(rows, -losses / each.usage[rows])
            moved = queue[freed - each.usage[queue] < excess[each.groups[queue]]]
            for closed in constraints if rounds > _FREE_ROUNDS else [each]:
                priced[moved, closed.decision] = np.inf
            choices[moved] = priced[moved].argmin(axis=1)
    return choices


def fill(choices: np.ndarray, costs: np.ndarray, constraints: Sequence[Constraint]) -> np.ndarray:
    """A plan that is no dearer: rows that gain by a decision get it, while there is room."""
    filled = choices.copy()
    for decision in range(costs.shape[1]):
        own = [each for each in constraints if each.decision == decision]
        gains = cost_of(filled, costs) - costs[:, decision]
        rows, rooms = np.flatnonzero(gains > 0), [each.capacity - each.used(filled) for each in own]
        for _ in range(_MOST_FILLS):
            for each, room in zip(own, rooms, strict=True):
                rows = rows[each.usage[rows] <= room[each.groups[rows]]]
            if not len(rows):
                break
            taken = rows
            for each, room in zip(own, rooms, strict=True):
                queue, running = each.queue(taken, gains[taken] / (each.usage[taken] + 1e-200))
                taken = queue[running <= room[each.groups[queue]]]
            filled[taken] = decision
            rooms = [
                room - each.take(taken).totals() for each, room in zip(own, rooms, strict=True)
            ]
            rows = rows[filled[rows] != decision]
    return (
        filled if is_feasible(filled, constraints) else choices
    )  # sums in another order may differ
