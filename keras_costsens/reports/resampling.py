"""How much of a saving could be luck: percentile intervals from the bootstrap."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from keras_costsens.evaluation import savings
from keras_costsens.reports.cases import Cases
from keras_costsens.reports.periods import periods_of

_RESAMPLES, _LEVELS = 1000, (2.5, 97.5)
FEWEST_PERIODS = 4


@dataclasses.dataclass(frozen=True)
class Saving:
    """Of some decisions, over a rival that costs `cost`. The intervals are of 95%."""

    cost: float
    saved: float
    saved_interval: Sequence[float]
    savings: float
    savings_interval: Sequence[float]

    @property
    def next_savings_interval(self) -> list[float]:
        """For as many rows again. They have luck of their own, which doubles the variance."""
        return [self.savings + 2**0.5 * (end - self.savings) for end in self.savings_interval]


def savings_over(
    rivals: Mapping[str, np.ndarray], paid: np.ndarray, cases: Cases, seed: int
) -> dict[str, Saving]:
    """Paired: the decisions and their rivals meet the same resamples.

    Args:
        rivals: Each one's cost in each row. Of `(N, M)`, every resample takes its cheapest column.
        paid: The cost of the decisions in each row.
    """
    blocks = [paid[:, None], *(costs.reshape(len(paid), -1) for costs in rivals.values())]
    table, ends = np.hstack(blocks), np.cumsum([block.shape[1] for block in blocks])
    ways = _ways_to_resample(cases)
    draws, stretches = [_totals(table, units, seed) for units in ways], list(map(_stretch, ways))
    result, total = {}, table.sum(axis=0)
    for name, start, end in zip(rivals, ends, ends[1:], strict=False):
        cost = total[start:end].min()
        pairs = [(draw[:, 0], draw[:, start:end].min(axis=1)) for draw in draws]
        saved, share = float(cost - total[0]), float(savings(total[0], cost))
        result[name] = Saving(
            cost=float(cost),
            saved=saved,
            saved_interval=_widest(saved, [theirs - ours for ours, theirs in pairs], stretches),
            savings=share,
            savings_interval=_widest(share, [savings(*pair) for pair in pairs], stretches),
        )
    return result


def _ways_to_resample(cases: Cases) -> list[np.ndarray]:
    """By rows or groups; and by periods too, as the rows of a month share its luck."""
    ways = [cases.units()]
    if cases.times is not None:
        names, places = periods_of(cases.times, cases.dated)
        if len(names) >= FEWEST_PERIODS:
            ways.append(places)
    return ways


def _totals(table: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """The sums of the columns, in each resample of whole units."""
    random, count = np.random.default_rng(seed), units.max() + 1
    by_unit = np.column_stack([np.bincount(units, column) for column in table.T])
    totals = np.empty((_RESAMPLES, table.shape[1]))
    for resample in range(_RESAMPLES):
        totals[resample] = (
            np.bincount(random.integers(count, size=count), minlength=count) @ by_unit
        )
    return totals


def _stretch(units: np.ndarray) -> float:
    """Resamples of a few groups or periods spread too little, by this much (Hesterberg 2015)."""
    count = units.max() + 1
    if not 1 < count < len(units):
        return 1.0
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
