"""Cutting a stretch of time into periods that people know, and the saving in each."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from keras_costsens.reports.number_text import NO_INTERVAL
from keras_costsens.reports.sampling_design import Design
from keras_costsens.reports.unseen_rows import Outcomes, normal_ends, widened

_MOST_PERIODS = 16
# From the finest: pandas's name for a period, and how to spell its start.
_CALENDAR = (
    ("h", "%Y-%m-%d %H:00"),
    ("D", "%Y-%m-%d"),
    ("W", "from %Y-%m-%d"),
    ("M", "%Y-%m"),
    ("Q", None),
    ("Y", "%Y"),
)


@dataclasses.dataclass(frozen=True)
class Period:
    """`baseline_cost` is that of the whole report's baseline, so the periods add up."""

    period: str
    rows: int
    total_cost: float
    baseline_cost: float
    saved: float
    saved_interval: Sequence[float]


def by_period(
    design: Design, paid: np.ndarray, baseline: np.ndarray, outcomes: Outcomes
) -> list[Period]:
    """The intervals start from normal ones. There are no periods without two times or more."""
    if design.times is None:
        return []
    names, places = periods_of(design.times, design.dated)
    periods = []
    for place, name in enumerate(names):
        rows = places == place
        total, constant = float(paid[rows].sum()), float(baseline[rows].sum())
        part, gains = design.part(rows), (baseline - paid)[rows]
        ends = normal_ends(np.bincount(part.units, gains)) if part.has_intervals else NO_INTERVAL
        possible = chances = None
        if design.labels is not None:  # so each example is one prediction
            possible = outcomes.rivals["baseline"][rows] - outcomes.paid[rows]
            chances = outcomes.chances[rows]
        interval = widened(constant - total, ends, gains, possible, chances)
        periods.append(Period(name, int(rows.sum()), total, constant, constant - total, interval))
    return periods if len(periods) > 1 else []


def periods_of(times: np.ndarray, dated: bool) -> tuple[list[str], np.ndarray]:
    """The names of the periods that have rows, in order, and each row's index into them."""
    distinct, inverse = np.unique(times, return_inverse=True)
    names = _calendar_names(distinct) if dated else None
    if names is None:
        parts = np.array_split(distinct, min(len(distinct), _MOST_PERIODS))
        names = [spell_span(part, dated) for part in parts for _ in part]
    places, found = pd.factorize(np.array(names, object))
    return found.tolist(), places[inverse]


def spell_span(times: np.ndarray, dated: bool) -> str:
    """The first and the last, such as "2011-06-01 to 2011-12-01"."""
    ends = np.array([times.min(), times.max()])
    texts = _moments(ends).strftime("%Y-%m-%d") if dated else [f"{end:.12g}" for end in ends]
    return " to ".join(dict.fromkeys(texts))


def _calendar_names(days: np.ndarray) -> Sequence[str] | None:
    moments = _moments(days)
    for frequency, style in _CALENDAR[0 if (days % 1).any() else 1 :]:
        periods = moments.to_period(frequency)
        if periods[-1].ordinal - periods[0].ordinal < _MOST_PERIODS:
            places, distinct = periods.factorize()
            names = distinct.asfreq("h", "start").strftime(style) if style else distinct.astype(str)
            return names[places].tolist()
    return None


def _moments(days: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.round(days * 86_400).astype(np.int64).astype("datetime64[s]"))
