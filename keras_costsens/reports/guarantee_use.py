"""How the rows kept to each limit on a rate, and what keeping to it cost."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from keras_costsens.limits.guarantees import RateLimit
from keras_costsens.reports.judged_rows import JudgedRows, without_limit
from keras_costsens.reports.resampling import ExtraCost, Saving
from keras_costsens.reports.sampling_design import Design
from keras_costsens.reports.shares import Share, effective_rows, with_interval
from keras_costsens.reports.tally import Tally


@dataclasses.dataclass(frozen=True)
class GuaranteeUse(ExtraCost):
    """Its `cost` is over the decisions that keep only the other limits.

    Attributes:
        confidence: None for a share, which holds on average.
        rate: Among so many `rows`.
        price: Of one event. None for decisions that were given; their `cost` is over no limits.
        baseline_keeps_it: Whether the report's baseline, a single decision, is within the limit.
    """

    limit: str
    at_most: float
    confidence: float | None
    rows: int
    rate: float
    rate_interval: Sequence[float]
    price: float | None
    baseline_keeps_it: bool


def guarantee_uses(
    rows: JudgedRows, tally: Tally, design: Design, over: Mapping[str, Saving], constant: int
) -> list[GuaranteeUse]:
    if rows.guarantees is None:
        return []
    uses, prices = [], rows.guarantees.prices
    for place, limit in enumerate(rows.guarantees.limits):
        count = int(np.sum(tally.by_class.rows * limit.cells[1]))
        found = _rate(limit, count, rows, tally, design)
        events, base = (
            cells[constant] @ tally.by_class.weights.sum(axis=0) for cells in limit.cells
        )
        uses.append(
            GuaranteeUse.of(
                over[without_limit(place)],
                limit=limit.name,
                at_most=limit.at_most,
                confidence=limit.confidence,
                rows=count,
                rate=found.share,
                rate_interval=found.interval,
                price=prices[place].per_event if prices else None,
                baseline_keeps_it=bool(events <= limit.at_most * base),
            )
        )
    return uses


def _rate(limit: RateLimit, count: int, rows: JudgedRows, tally: Tally, design: Design) -> Share:
    """The tally has all the rows. Their sample shows what one is worth beside the others."""
    if not count:
        return Share(np.nan, [np.nan, np.nan])
    events, base = (np.sum(tally.by_class.weights * cells) for cells in limit.cells)
    hits, counted = (cells[rows.choices, rows.labels] > 0 for cells in limit.cells)
    worth = 1.0
    if counted.any():
        units = design.units[rows.examples[counted]]
        worth = effective_rows(hits[counted], rows.weights[counted], units) / counted.sum()
    return with_interval(min(float(events / base), 1.0), worth * count)
