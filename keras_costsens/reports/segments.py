"""Who is affected: the decisions, errors, savings and calibration in each part of the rows."""

import dataclasses
import itertools
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.resampling import Result, savings_over
from keras_costsens.reports.sampling_design import Design
from keras_costsens.reports.shares import Share, share_of_rows

_MOST_VALUES, _BINS, _MOST_UNBINNED = 20, 5, 10
_FEWEST_ROWS = 10  # the figures of fewer would tell of single people


@dataclasses.dataclass(frozen=True)
class Segment(Result):
    """The rows that have one `value` of a `column`, or one range of values.

    Attributes:
        error_rates: For each class, its rows that got another decision than the cheapest for them.
        miss_rates: Those that got the right decision for another class, so not a review.
        saved: Over the report's own baseline, so that the segments of a column add up.
        forecast, observed: The mean probability, and how often it came true. Of two classes it is
            the second's, and otherwise that of each row's likeliest.
    """

    column: str
    value: str
    rows: int
    decision_rates: dict[str, Share]
    error_rates: dict[str, Share]
    miss_rates: dict[str, Share]
    forecast: float
    observed: Share


def segments_of(columns: pd.DataFrame, data: JudgedRows, whole: Design, seed: int) -> list[Segment]:
    probabilities, choices = data.probabilities, data.choices
    every = np.arange(len(data))
    paid = data.paid(choices)
    baseline = data.baselines[:, data.constants[0]]
    is_wrong = paid > data.decision_costs.min(axis=1)
    is_missed = data.right_and_missing[1][choices, data.labels]
    watched = probabilities.argmax(axis=1) if len(data.classes) > 2 else np.ones_like(choices)
    outcomes = data.outcomes({}, data.constants)

    def share(hits: np.ndarray, rows: np.ndarray) -> Share:
        return share_of_rows(hits[rows], data.weights[rows], whole.units[rows])

    def by_class(hits: np.ndarray, rows: np.ndarray) -> dict[str, Share]:
        return {name: share(hits, rows & (data.labels == i)) for i, name in enumerate(data.classes)}

    segments = []
    for column, values in columns.items():
        for value, rows in _pooled(_parts(values)):
            design = whole.part(rows)
            saving = savings_over(
                {"baseline": baseline[rows]}, paid[rows], design, seed, outcomes.take(rows)
            )["baseline"]
            segment = Segment.of(
                saving,
                column=str(column),
                value=value,
                rows=int(rows.sum()),
                decision_rates={n: share(choices == i, rows) for i, n in enumerate(data.decisions)},
                error_rates=by_class(is_wrong, rows),
                miss_rates=by_class(is_missed, rows),
                forecast=float(
                    np.average(probabilities[every, watched][rows], weights=design.weights)
                ),
                observed=share(data.labels == watched, rows),
            )
            segments.append(segment)
    return segments


def _pooled(parts: list[tuple[str, np.ndarray]]) -> list[tuple[str, np.ndarray]]:
    """The small parts make one. If that is small too, it takes in the smallest of the others."""
    by_size = sorted(parts, key=lambda part: part[1].sum())
    sizes = np.array([rows.sum() for _, rows in by_size])
    if sizes[0] >= _FEWEST_ROWS:
        return parts
    count = max(int(np.sum(sizes < _FEWEST_ROWS)), int(np.sum(sizes.cumsum() < _FEWEST_ROWS)) + 1)
    pool = dict(by_size[:count])
    kept = [(name, rows) for name, rows in parts if name not in pool]
    return [*kept, ("(small groups)", np.any(list(pool.values()), axis=0))]


def _parts(values: pd.Series) -> list[tuple[str, np.ndarray]]:
    """Each one's name and rows. Many numbers or dates are binned, and rare words are pooled."""
    values = values.reset_index(drop=True)
    is_word = values.map(lambda value: isinstance(value, str)).astype(bool)
    ordered = values[~is_word].dropna().infer_objects()
    if ordered.nunique() > _MOST_UNBINNED:
        parts = _bins(ordered)
    else:
        parts = [(_spelled(value), ordered == value) for value in sorted(ordered.unique())]
    counts = values[is_word].value_counts()
    shown = counts.index[:_MOST_VALUES] if len(counts) > _MOST_VALUES + 1 else counts.index
    parts += [(word, values == word) for word in shown]
    parts.append((f"({len(counts) - len(shown):,} others)", is_word & ~values.isin(shown)))
    parts.append(("(missing)", values.isna()))
    return [
        (name, rows.reindex(values.index, fill_value=False).to_numpy(bool))
        for name, rows in parts
        if rows.any()
    ]


def _bins(values: pd.Series) -> list[tuple[str, pd.Series]]:
    """Of about as many rows each, between round values."""
    cuts = values.quantile(np.arange(1, _BINS) / _BINS, interpolation="higher")
    if values.dtype.kind == "M":
        spans_days = cuts.max() - cuts.min() > pd.Timedelta(days=_BINS)
        rounded = set(cuts.dt.floor("D" if spans_days else "min"))
    else:
        width = float(cuts.max() - cuts.min())
        digits = 1 - int(np.floor(np.log10(width))) if 0 < width < np.inf else 6
        rounded = set(cuts.round(digits))
    # Where most rows have the least value, such as 0, the others still get a bin of their own.
    edges = sorted(edge for edge in rounded if edge > values.min())
    edges = edges or [values[values > values.min()].min()]
    inner = [
        (f"{_spelled(low)} to below {_spelled(high)}", (values >= low) & (values < high))
        for low, high in itertools.pairwise(edges)
    ]
    first = f"below {_spelled(edges[0])}", values < edges[0]
    return [first, *inner, (f"{_spelled(edges[-1])} and above", values >= edges[-1])]


def _spelled(value: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return f"{value:.0f}" if value % 1 == 0 else f"{value:.7g}"
