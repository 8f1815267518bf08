"""How much of a saving could be luck: intervals from the bootstrap."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy import stats

from keras_costsens.core.evaluate import savings
from keras_costsens.reports.number_text import NO_INTERVAL
from keras_costsens.reports.periods import periods_of
from keras_costsens.reports.sampling_design import Design
from keras_costsens.reports.unseen_rows import Outcomes, widened

_RESAMPLES, _LEVELS = 1000, (2.5, 97.5)
_FEWEST_PERIODS = 3.5
_LEAST_WINS = 0.01  # the share of the resamples in which a nearly tied choice is the cheapest
LARGEST_SHARE = 2


@dataclasses.dataclass(frozen=True)
class Saving:
    """Of some decisions, over a rival that costs `cost`. The intervals are of 95%, or NaN."""

    cost: float
    saved: float
    saved_interval: Sequence[float]
    savings: float
    savings_interval: Sequence[float]

    @property
    def has_share(self) -> bool:
        """Whether `savings` mean anything: not where the rival's cost is a profit, or near 0."""
        too_large = np.abs([self.savings, *self.savings_interval]) > LARGEST_SHARE
        return bool(self.cost > 0 and self.saved <= self.cost * (1 + 1e-9) and not too_large.any())


@dataclasses.dataclass(frozen=True)
class Result:
    """What some decisions cost, beside their baseline."""

    total_cost: float
    baseline_cost: float
    saved: float
    saved_interval: Sequence[float]
    savings: float
    savings_interval: Sequence[float]

    @classmethod
    def of(cls, saving: Saving, **more: Any) -> Self:
        return cls(saving.cost - saving.saved, *vars(saving).values(), **more)

    @property
    def saving(self) -> Saving:
        return Saving(
            self.baseline_cost, self.saved, self.saved_interval, self.savings, self.savings_interval
        )


@dataclasses.dataclass(frozen=True)
class ExtraCost:
    """What some decisions cost beyond a rival's."""

    cost: float
    cost_interval: Sequence[float]

    @classmethod
    def of(cls, saving: Saving, **more: Any) -> Self:
        low, high = saving.saved_interval
        return cls(-saving.saved, [-high, -low], **more)


def savings_over(
    rivals: Mapping[str, np.ndarray],
    paid: np.ndarray,
    design: Design,
    seed: int,
    outcomes: Outcomes,
) -> dict[str, Saving]:
    """Paired: the decisions and their rivals meet the same resamples.

    Args:
        rivals: Each one's cost in each row. Of `(N, M)`, every resample takes its cheapest column;
            of `(N, L, M)`, it takes that of each of the L labels.
        paid: The cost of the decisions in each row.
        outcomes: What might have been, beside each rival.
    """
    blocks = [paid[:, None], *(costs.reshape(len(paid), -1) for costs in rivals.values())]
    table, ends = np.hstack(blocks), np.cumsum([block.shape[1] for block in blocks])
    ways = _ways_to_resample(design)
    draws = [_totals(table, units, design, seed) for units in ways]
    stretches = np.repeat([_stretch(units) for units in ways], 2).tolist()
    result, total = {}, table.sum(axis=0)
    for name, start, end in zip(rivals, ends, ends[1:], strict=False):
        choices = rivals[name].shape[-1] if rivals[name].ndim > 1 else 1
        cost = _cheapest(total[start:end], choices)
        gains, shares = [], []
        for draw in draws:
            theirs = draw[:, start:end]
            for rival in (
                _cheapest(theirs, choices),
                _unluckiest(theirs, total[start:end], choices),
            ):
                gains.append(difference(rival, draw[:, 0]))
                shares.append(savings(rival - gains[-1], rival))
        saved = float(difference(cost, total[0]))
        share = float(savings(cost - saved, cost))
        of_amount = _widest(saved, gains, stretches) if design.has_intervals else NO_INTERVAL
        of_share = _widest(share, shares, stretches) if design.has_intervals else NO_INTERVAL
        saving = Saving(float(cost), saved, of_amount, share, of_share)
        columns = table[:, start:end].reshape(len(table), -1, choices)
        cheapest = columns.sum(axis=0).argmin(axis=-1)
        by_row = columns[:, np.arange(len(cheapest)), cheapest].sum(axis=1)
        result[name] = _with_unseen_rows(saving, by_row, paid, outcomes, name)
    return result


def _with_unseen_rows(
    saving: Saving, rival: np.ndarray, paid: np.ndarray, outcomes: Outcomes, name: str
) -> Saving:
    def interval(estimate: float, ends: Sequence[float], factor: float, unit: float) -> list[float]:
        """For an estimate to which a row adds `factor` times its rival's cost, less its own."""
        terms = (factor * rival - paid) / unit
        possible = (factor * outcomes.rivals[name] - outcomes.paid) / unit
        return widened(estimate, ends, terms, possible, outcomes.chances)

    of_share = NO_INTERVAL
    if saving.cost:
        ratio = (saving.cost - saving.saved) / saving.cost
        low, high = interval(saving.savings, saving.savings_interval, ratio, abs(saving.cost))
        of_share = low, (min(high, 1.0) if paid.min() >= 0 and saving.cost > 0 else high)
    of_amount = interval(saving.saved, saving.saved_interval, 1, 1)
    return dataclasses.replace(saving, saved_interval=of_amount, savings_interval=list(of_share))


def _cheapest(totals: np.ndarray, choices: int) -> Any:
    """The sum over the labels of each one's least total, from a last axis of L x `choices`."""
    return totals.reshape(*totals.shape[:-1], -1, choices).min(axis=-1).sum(axis=-1)


def _unluckiest(draws: np.ndarray, totals: np.ndarray, choices: int) -> np.ndarray:
    """What the cheapest choice may truly cost, in each resample.

    Of several that are nearly tied, the cheapest on these rows is the luckiest, and its true cost
    is higher than it looks. So it takes the worst luck of any that resamples often find cheapest.
    Their luck counts in units of its own spread, as it is its own cost that is in doubt.
    """
    draws, totals = draws.reshape(len(draws), -1, choices), totals.reshape(-1, choices)
    wins = np.mean(draws.argmin(axis=-1)[..., None] == np.arange(choices), axis=0)
    is_near = wins >= np.minimum(_LEAST_WINS, wins.max(axis=-1, keepdims=True))
    spreads = draws.std(axis=0)
    own = np.take_along_axis(spreads, totals.argmin(axis=-1)[:, None], axis=-1)
    varies = spreads > 1e-9 * np.abs(totals)  # a fixed price has only rounding
    scales = np.divide(own, spreads, out=np.zeros_like(spreads), where=varies)
    luck = np.where(is_near, scales * (draws - totals), -np.inf).max(axis=-1)
    return totals.min(axis=-1).sum() + luck.sum(axis=-1)


def difference(first: Any, second: Any) -> np.ndarray:
    """Of two sums; 0 where it is only their rounding."""
    return np.where(np.isclose(first, second, rtol=1e-12, atol=0), 0.0, first - second)


def _ways_to_resample(design: Design) -> list[np.ndarray]:
    """By rows or groups; and by periods too, as the rows of a month share its luck."""
    ways = [design.units]
    if design.times is not None:
        places = periods_of(design.times, design.dated)[1]
        if _effective_count(places) >= _FEWEST_PERIODS:
            ways.append(places)
    return ways


def _effective_count(units: np.ndarray) -> float:
    """So many of one size would be worth as much."""
    return len(units) ** 2 / float(np.sum(np.bincount(units) ** 2.0))


def _totals(table: np.ndarray, units: np.ndarray, design: Design, seed: int) -> np.ndarray:
    """The sums of the columns, in each resample of whole units.

    A resample is scaled to the weight of the rows; under a prior, class by class, since their mix
    is then known. Otherwise the sizes of the units would count as luck.
    """
    random, count = np.random.default_rng(seed), units.max() + 1
    strata = np.zeros_like(units) if design.strata is None else design.strata
    sizes, columns = np.bincount(strata, design.weights), np.c_[table, design.weights].T
    cells = units * len(sizes) + strata
    by_unit = np.column_stack([np.bincount(cells, each, count * len(sizes)) for each in columns])
    by_unit, totals = by_unit.reshape(count, -1), np.empty((_RESAMPLES, table.shape[1]))
    for resample in range(_RESAMPLES):
        draws = np.bincount(random.integers(count, size=count), minlength=count)
        sums = (draws @ by_unit).reshape(len(sizes), -1)
        totals[resample] = sizes / np.where(sums[:, -1] > 0, sums[:, -1], 1) @ sums[:, :-1]
    return totals


def _stretch(units: np.ndarray) -> float:
    """Resamples of a few groups or periods spread too little, by this much (Hesterberg 2015)."""
    if not 0 < units.max() < len(units) - 1:
        return 1.0
    count = max(_effective_count(units), 2)
    return math.sqrt(count / (count - 1)) * stats.t.ppf(0.975, count - 1) / stats.norm.ppf(0.975)


def _widest(
    estimate: float, draws: Sequence[np.ndarray], stretches: Sequence[float]
) -> list[float]:
    ends = []
    for values, stretch in zip(draws, stretches, strict=True):
        # With very few positives a resample can miss them all, and have no savings to speak of.
        if np.isnan(values).mean() < 0.05:
            values = values[~np.isnan(values)]
        ends.append(estimate + stretch * (np.percentile(values, _LEVELS) - estimate))
    return [float(np.min(ends)), float(np.max(ends))]
