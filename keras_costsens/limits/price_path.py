"""How the rate of one limit falls as its price rises, and which of those prices pass their test.

A row changes its decision only where the lines of two decisions cross. So the counts are a step
function of the price, and one sort gives all of it.

The steps are tested from the safest down, each by an exact binomial test, until one fails. A wrong
step is then accepted only if the first wrong one is, so that all the tests together spend the level
of one (Angelopoulos et al. 2021, "Learn then Test").
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from keras_costsens.core.decisions import bayes_rule, expectation, regrets
from keras_costsens.limits.guarantees import Price, RateLimit

HIGHEST_PRICE = 1e30  # float32 still holds it
# In units of a typical regret. At that rebate the costs hardly count, and the rows that are taken
# are those whose chance of an error is below the limit. A higher price lowers that threshold, which
# an overconfident model needs.
_HIGHEST_REBATE = 100
_CLEARANCE = 1e-3  # of a price from the tie below it, which rounding must not undo


def fewest_rows(at_most: float, level: float) -> int:
    """With fewer, not even a clean record passes the test."""
    return math.ceil(math.log(level) / math.log1p(-at_most))


def with_rebate(limit: RateLimit, price: float, scale: float) -> Price:
    """`scale` is a typical regret."""
    return Price(price, limit.at_most * min(price, _last_rebated(limit, scale)))


def _last_rebated(limit: RateLimit, scale: float) -> float:
    return _HIGHEST_REBATE * scale / limit.at_most if limit.has_moving_base else 0.0


class PricePath:
    """The steps of one limit, under `costs` that have the prices of any others.

    Step 0 is for no price. Each later one lasts from just above its start to that of the next.

    Attributes:
        events, rows: For each step, the counts above and below the line of the rate.
    """

    def __init__(
        self,
        limit: RateLimit,
        labels: np.ndarray,
        probabilities: np.ndarray,
        costs: np.ndarray,
        scale: float,
    ) -> None:
        self._limit, self._scale = limit, scale
        events, base = limit.cells
        choices = bayes_rule(probabilities, costs)
        chances = expectation(probabilities, events)

        def counts(rows: np.ndarray, decisions: np.ndarray) -> np.ndarray:
            cells = decisions, labels[rows]
            return np.stack([events[cells], base[cells], chances[rows, decisions]])

        starts, changes = [np.zeros(0)], [np.zeros((3, 0))]
        first = counts(np.arange(len(labels)), choices).sum(axis=1, keepdims=True)
        for prices, rows, before, after in self._moves(probabilities, costs, chances, choices):
            starts.append(prices)
            changes.append(counts(rows, after) - counts(rows, before))
        prices = np.concatenate(starts)
        order = np.argsort(prices)
        totals = first + np.hstack(changes)[:, order].cumsum(axis=1)
        is_last_of_tie = np.diff(prices[order], append=np.inf) > 0
        self._starts = np.append(0.0, prices[order][is_last_of_tie])
        self.events, self.rows, self._expected = np.hstack([first, totals[:, is_last_of_tie]])

    def _moves(
        self, probabilities: np.ndarray, costs: np.ndarray, chances: np.ndarray, choices: np.ndarray
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Prices, and the rows that go from one decision to another there. `choices` follow."""
        expected = expectation(probabilities, regrets(costs))
        last_rebated = _last_rebated(self._limit, self._scale)
        if last_rebated:
            in_base = expectation(probabilities, self._limit.cells[1])
            slopes = chances - self._limit.at_most * in_base
            yield from _crossings(expected, slopes, choices, 0, last_rebated)
            expected = expected + last_rebated * slopes
        yield from _crossings(expected, chances, choices, last_rebated, HIGHEST_PRICE)

    def step_of(self, price: float) -> int:
        return max(int(np.searchsorted(self._starts, price)) - 1, 0)

    def lowest_price_in(self, step: int) -> float:
        if step == 0:
            return 0.0
        start, end = np.append(self._starts[step : step + 2], np.inf)[:2]
        return float(min(start + _CLEARANCE * max(start, self._scale), (start + end) / 2))

    def passing(self, level: float | None) -> np.ndarray:
        """The steps that keep the limit: by the tests at that level, or without one on average."""
        if level is None:
            return np.flatnonzero(self.events <= self._limit.at_most * self.rows + 1e-7)
        events, rows = self.events[::-1], self.rows[::-1].astype(np.int64)
        chances = special.bdtr(events, rows, self._limit.at_most)
        passed, carried = np.zeros(len(rows), bool), 0.0
        starts = self._starts_of_tests(level)
        for (start, own), end in zip(starts.items(), [*list(starts)[1:], len(rows)], strict=True):
            passed[start:end] = np.logical_and.accumulate(chances[start:end] <= carried + own)
            carried = carried + own if passed[end - 1] else 0.0
        return np.flatnonzero(passed[::-1])

    def _starts_of_tests(self, level: float) -> dict[int, float]:
        """Places, counted from the safest step, each with its part of the level.

        Where the base moves, the safest steps have too few rows to pass. So half of the level
        starts where the model's own probabilities promise the clearest pass. Those may be too sure
        or too timid, so the rest starts at the most rows, at half as many, a quarter, and so on. A
        run of tests that reaches the next start hands its level on (Wiens 2003). No label has a
        say in these places.
        """
        at_most, rows = self._limit.at_most, self.rows[::-1]
        if not self._limit.has_moving_base:
            return {0: level}
        sizes = rows.max() / 2.0 ** np.arange(32)
        sizes = sizes[sizes >= fewest_rows(at_most, level / 4)]
        own = level / 2 if len(sizes) else level
        promise = (at_most * rows - self._expected[::-1]) / np.sqrt(np.maximum(rows, 1))
        starts = {int(np.where(rows >= fewest_rows(at_most, own), promise, -np.inf).argmax()): own}
        for place in np.searchsorted(np.maximum.accumulate(rows), sizes).tolist():
            starts[place] = starts.get(place, 0) + (level - own) / len(sizes)
        return dict(sorted(starts.items()))


def _crossings(
    costs: np.ndarray, slopes: np.ndarray, choices: np.ndarray, start: float, end: float
) -> Iterator[tuple[np.ndarray, ...]]:
    """Follows each row's least of `costs + (price - start) * slopes`, as the price rises."""
    rows, prices = np.arange(len(choices)), np.full(len(choices), float(start))
    while len(rows):
        before = choices[rows]
        own = np.arange(len(rows)), before
        flatter, dearer = slopes[own][:, None] - slopes, costs - costs[own][:, None]
        with np.errstate(all="ignore"):
            crossings = np.where(flatter > 0, dearer / flatter, np.inf)
        after = crossings.argmin(axis=1)
        prices = np.maximum(start + crossings[own[0], after], prices)
        moving = prices < end
        rows, prices, costs, slopes = rows[moving], prices[moving], costs[moving], slopes[moving]
        choices[rows] = after[moving]
        yield prices, rows, before[moving], after[moving]
