"""Whether values are of the size that training had: the one sign of a wrong unit or reading."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens.tabular.io.rounding import rounded_outward
from keras_costsens.tabular.io.typed_table import Column

FEWEST_ROWS = 30  # fewer may all be those of one customer, or of one attack
_FEWEST_VALUES = 5  # other than 0, among those rows
_TIMES, _DAYS = 10, 3653  # how far beyond a span numbers and dates may lie
_TIMES_MEDIAN = 7  # of values that are ten times training's, only half exceed ten times its median


def usual_range(values: np.ndarray, kind: str) -> Sequence[float] | None:
    """It leaves out the hundredth at each end, and is rounded outward."""
    sizes = np.sort(_sizes(values, kind)).clip(-1e300, 1e300)
    if not len(sizes):
        return None
    return rounded_outward(sizes, sizes[len(sizes) // 100], sizes[-1 - len(sizes) // 100])


def median_of(values: np.ndarray) -> float | None:
    """Of the numbers' sizes, to two digits."""
    sizes = _sizes(values, "number").clip(max=1e300)
    return float(f"{np.median(sizes):.2g}") if len(sizes) >= _FEWEST_VALUES else None


def _sizes(values: np.ndarray, kind: str) -> np.ndarray:
    finite = values[np.isfinite(values)]
    return finite if kind == "date" else np.abs(finite[finite != 0])


@dataclasses.dataclass(frozen=True)
class RangeCounts:
    """How some rows' values lie, beside those of training.

    Attributes:
        count: Of the values that have a size.
        unusual: Those outside the column's span.
        outside: Those far outside it.
        smaller, larger: Those far from its median; or if it has none, far outside the span.
    """

    rows: int = 0
    count: int = 0
    unusual: int = 0
    outside: int = 0
    smaller: int = 0
    larger: int = 0

    @classmethod
    def of(cls, values: np.ndarray, column: Column) -> "RangeCounts":
        if column.span is None:
            return cls()
        (low, high), sizes = column.span, _sizes(values, column.kind)
        if column.kind == "date":
            smaller, larger = sizes < low - _DAYS, sizes > high + _DAYS
        else:
            smaller, larger = sizes < low / _TIMES, sizes > high * _TIMES
        outside = smaller | larger
        if column.median:
            smaller = sizes < column.median / _TIMES_MEDIAN
            larger = sizes > column.median * _TIMES_MEDIAN
        unusual = (sizes < low) | (sizes > high)
        counts = (int(np.count_nonzero(each)) for each in (unusual, outside, smaller, larger))
        return cls(len(values), len(sizes), *counts)

    def __add__(self, other: "RangeCounts") -> "RangeCounts":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return RangeCounts(*(mine + theirs for mine, theirs in pairs))

    @property
    def are_most(self) -> bool:
        return 2 * self.outside > self.count

    @property
    def are_shifted(self) -> bool:
        """Most are far from the median, and a third are such as training hardly had."""
        return 2 * max(self.smaller, self.larger) > self.count and 3 * self.unusual > self.count

    @property
    def are_telling(self) -> bool:
        return self.are_shifted and self.rows >= FEWEST_ROWS and self.count >= _FEWEST_VALUES
