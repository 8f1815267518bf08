"""The cheapest plan within some constraints.

One limit on a count is solved by a sort. Otherwise sorts give a first set of prices, and a linear
program over the rows nearest a tie mends them, taking in more rows until no other would change.
A beam search in each group, and a short integer search over the very nearest rows, then use up the
last of the room.
"""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from keras_costsens.core.decisions import bayes_rule, expectation
from keras_costsens.limits import sorting
from keras_costsens.limits.constraints import (
    Constraint,
    Prices,
    best_of_others,
    cost_of,
    is_feasible,
    lower_bound,
    surcharges,
)
from keras_costsens.limits.group_search import Blocks

if TYPE_CHECKING:
    from keras_costsens.limits.linear_programs import Program

_FIRST_ROWS, _MOST_ROWS, _INTEGER_ROWS = 1000, 64_000, 100
_SAMPLE_ROWS, _SWEEPS = 2000, 8
_ROUNDING = 1e-13  # of a capacity, so that 0.1 and 0.2 fit into 0.3
_TOLERANCE = 1e-7  # in units of a typical row's regret


@dataclasses.dataclass(frozen=True)
class Plan:
    """Decisions within the limits. `bound` is a lower bound on the cost of any such decisions."""

    choices: np.ndarray
    expected_cost: float
    bound: float
    prices: Prices
    constraints: Sequence[Constraint]


class InfeasibleError(ValueError):
    """No decisions were found that meet the limits."""


def decide_within(
    probabilities: np.ndarray,
    costs: np.ndarray,
    constraints: Sequence[Constraint],
    weights: np.ndarray | None = None,
    added: np.ndarray | None = None,
) -> Plan:
    """The cheapest decisions within the limits, for rows that each count `weights` times.

    Stored prices may have `added` `(N, D)` to the costs already.
    """
    unlimited = bayes_rule(probabilities, costs, surcharges=added)
    expected = expectation(probabilities, costs) + (0 if added is None else added)
    if weights is None:
        return solve(expected, constraints, unlimited)
    weighted = [each.times(weights) for each in constraints]
    return solve(expected * weights[:, None], weighted, unlimited)


def solve(expected: np.ndarray, constraints: Sequence[Constraint], unlimited: np.ndarray) -> Plan:
    """From the expected costs `(N, D)`, and the decisions that are best without limits."""
    given, constraints = constraints, [each.times(capacity=1 + _ROUNDING) for each in constraints]
    prices = [np.zeros(len(each.capacity)) for each in constraints]
    if is_feasible(unlimited, constraints):
        total = float(cost_of(unlimited, expected).sum())
        return Plan(unlimited, total, total, prices, given)
    # Ties go by a fixed shuffle. The order of a file may have to do with its labels.
    order = np.random.default_rng(0).permutation(len(expected))
    places = [j for j, each in enumerate(constraints) if (each.totals() > each.capacity).any()]
    limits, units = zip(*(_in_own_units(constraints[j].take(order)) for j in places), strict=True)
    least = expected.min(axis=1)
    scale = float((expected.max(axis=1) - least).mean()) or 1.0
    costs = np.asfortranarray((expected - least[:, None])[order] / scale)

    if len(limits) == 1 and _is_count(limits[0]):
        shuffled, found, bound = _one_count(costs, limits[0], unlimited[order])
    else:
        shuffled, found, bound = _Search(costs, limits).run()
    choices = np.empty_like(shuffled)
    choices[order] = shuffled
    for place, price, unit in zip(places, found, units, strict=True):
        prices[place] = price * scale / unit
    total = float(cost_of(choices, expected).sum())
    gap = scale * max(cost_of(shuffled, costs).sum() - bound, 0)
    return Plan(choices, total, float(total - gap), prices, given)


def _is_count(limit: Constraint) -> bool:
    return bool(((limit.usage == 0) | (limit.usage == limit.usage.max())).all())


def _in_own_units(limit: Constraint) -> tuple[Constraint, float]:
    """With a usage near 1, as the solvers like; and what 1 then stands for."""
    if _is_count(limit):
        unit = float(limit.usage.max())
        whole = np.floor(limit.capacity / unit)
        return dataclasses.replace(limit, usage=limit.usage / unit, capacity=whole), unit
    unit = 2.0 ** np.round(np.log2(limit.usage.mean()))  # a power of two changes no digit
    return limit.times(1 / unit, 1 / unit), unit


def _one_count(
    costs: np.ndarray, limit: Constraint, choices: np.ndarray
) -> tuple[np.ndarray, Prices, float]:
    price, left_out = sorting.clear(costs, limit)
    served = best_of_others(costs, limit.decision) > costs[:, limit.decision]
    served[left_out] = False
    moved = (choices == limit.decision) & ~served
    others = costs[moved]
    others[:, limit.decision] = np.inf
    choices[moved] = others.argmin(axis=1)
    return choices, [price], float(cost_of(choices, costs).sum())


def _program(
    costs: np.ndarray, limits: Sequence[Constraint], choices: np.ndarray, rows: np.ndarray
) -> "Program":
    from keras_costsens.limits.linear_programs import Program  # SciPy is slow to import

    return Program(costs, limits, choices, rows)


class _Search:
    """Holds the cheapest plan so far, and the prices with the highest bound."""

    def __init__(self, costs: np.ndarray, limits: Sequence[Constraint]) -> None:
        self._decisions, self._dearest = costs.shape[1], costs.max(axis=1).sum()
        if len({each.decision for each in limits}) == self._decisions:
            # A way out, dearer than any real plan, keeps every step feasible.
            costs = np.asfortranarray(np.c_[costs, np.full(len(costs), 2 * self._dearest + 1)])
        self._costs, self._limits = costs, limits
        self._bulk = sum(each.usage for each in limits) + 1e-12
        self._cost, self._bound = np.inf, -np.inf
        self._try_prices([np.zeros(len(each.capacity)) for each in limits], _SWEEPS)
        self._follow_prices()
        if len(limits) > 1 and len(costs) > _SAMPLE_ROWS and self._is_open():
            self._try_sample()

    def run(self) -> tuple[np.ndarray, Prices, float]:
        size = _FIRST_ROWS + 2 * int(np.count_nonzero(np.concatenate(self._prices)))
        if len(self._limits) > 1 and not self._is_open():
            self._relax(size)  # the plan is the best, but lower prices may fit it too
        while self._is_open() and not self._relax(size) and size < _MOST_ROWS:
            size *= 2
        if self._is_open() and any(len(each.capacity) > 1 for each in self._limits):
            self._fill_blocks()
        proven = self._bound > self._dearest
        if self._is_open():
            rows = self._nearest(_INTEGER_ROWS + min(len(self._stranded()), _INTEGER_ROWS))
            if found := _program(self._costs, self._limits, self._choices, rows).whole():
                self._try_plan(found[0])
                proven = found[1] and len(rows) == len(self._costs)
        if len(self._stranded()):
            raise InfeasibleError(self._explain(proven))
        return self._choices, self._prices, self._bound

    def _follow_prices(self) -> None:
        # Just below the prices, tied rows all ask for room, and the repair leaves none unused.
        self._try_plan(self._priced([price * (1 - 1e-9) for price in self._prices]).argmin(axis=1))

    def _try_sample(self) -> None:
        """One price at a time can stall far from the best. A sample's prices are near them."""
        rows, bound = np.arange(_SAMPLE_ROWS), self._bound  # the rows are shuffled
        share = _SAMPLE_ROWS / len(self._costs)
        limits = [each.take(rows).times(capacity=share) for each in self._limits]
        if found := _program(self._costs[rows], limits, self._choices[rows], rows).relaxed():
            self._try_prices(found[1], _SWEEPS)
        if self._bound > bound:
            self._follow_prices()

    def _fill_blocks(self) -> None:
        blocks = Blocks(self._costs, self._limits)
        choices, bound_gain = blocks.improve(self._choices, self._prices, share_room=False)
        if not (blocks.are_separate or is_feasible(choices, self._limits)):
            choices, _ = blocks.improve(self._choices, self._prices, share_room=True)
        self._try_plan(choices)
        self._bound += bound_gain

    def _is_open(self) -> bool:
        return self._bound <= self._dearest + 0.5 and self._cost - self._bound > _TOLERANCE

    def _relax(self, size: int) -> bool:
        """Solve for that many rows. True if no others would change at the prices found."""
        rows, before = self._nearest(size), self._choices
        found = _program(self._costs, self._limits, before, rows).relaxed()
        if found is None:
            return True
        choices, prices = found
        priced = self._priced(prices)
        restless = cost_of(before, priced) - priced.min(axis=1) > _TOLERANCE
        restless[rows] = False
        self._try_prices(prices, _SWEEPS if restless.any() else 0)
        self._try_plan(choices)
        return not restless.any()

    def _nearest(self, count: int) -> np.ndarray:
        """The rows whose decision the least change in the prices would turn."""
        if count >= len(self._costs):
            return np.arange(len(self._costs))
        priced = self._priced(self._prices)
        slack = (
            best_of_others(priced, self._choices) - cost_of(self._choices, priced)
        ) / self._bulk
        slack[self._stranded()[: count // 2]] = -np.inf
        return np.sort(np.argpartition(slack, count)[:count])

    def _priced(self, prices: Prices) -> np.ndarray:
        return self._costs + surcharges(self._limits, prices, self._costs.shape)

    def _try_prices(self, prices: Prices, sweeps: int) -> None:
        prices = sorting.improve_prices(self._costs, self._limits, prices, sweeps)
        bound = lower_bound(self._costs, self._limits, prices)
        # Of prices with the same bound, keep the later: a linear program's are the lowest.
        if bound > self._bound - _TOLERANCE / 100:
            self._prices, self._bound = prices, bound

    def _try_plan(self, choices: np.ndarray) -> None:
        choices = sorting.repair(choices, self._priced(self._prices), self._limits)
        choices = sorting.fill(choices, self._costs, self._limits)
        if (cost := cost_of(choices, self._costs).sum()) < self._cost:
            self._choices, self._cost = choices, cost

    def _stranded(self) -> np.ndarray:
        return np.flatnonzero(self._choices == self._decisions)

    def _explain(self, proven: bool) -> str:
        """Names the limits that have no room for a row that is left without a decision."""
        row, full = self._stranded()[0], []
        for each in self._limits:
            group = each.groups[row]
            if each.used(self._choices)[group] + each.usage[row] > each.capacity[group]:
                full.append(each.name + ("" if each.keys is None else f" in {each.keys[group]}"))
        problem = (
            "cannot all be met" if proven else "are so tight that no way to meet them was found"
        )
        return (
            f"The limits {problem}: {'; '.join(full)}. Every decision has a limit, and "
            f"{len(self._stranded()):,} of the {len(self._costs):,} rows would get none."
        )
