"""Whether values are of the size that training had: the one sign of a wrong unit or reading."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens._utils.rounding import rounded_outward
from keras_costsens.tabular.io.typed import Column

_TIMES, _DAYS = 10, 3653  # how far beyond a span numbers and dates may lie
_FEWEST_OUTSIDE = 3
# Of values that are ten times training's, only half lie beyond ten times its median.
_TIMES_MEDIAN, _MOST_BEYOND, _FEWEST_SHIFTED = 7, 0.2, 30


def usual_range(values: np.ndarray, kind: str) -> Sequence[float] | None:
    """It leaves out the twentieth at each end, and is rounded outward."""
    sizes = np.sort(_sizes(values, kind)).clip(-1e300, 1e300)
    if not len(sizes):
        return None
    return rounded_outward(sizes, sizes[len(sizes) // 20], sizes[-1 - len(sizes) // 20])


def median_of(values: np.ndarray) -> float | None:
    """Of the numbers' sizes, if few of them lie far from it on either side."""
    sizes = _sizes(values, "number").clip(max=1e300)
    if len(sizes) < _FEWEST_SHIFTED:
        return None
    median = float(f"{np.median(sizes):.2g}")
    return median if max(_beyond(sizes, median)) <= _MOST_BEYOND * len(sizes) else None


def _beyond(sizes: np.ndarray, median: float) -> tuple[int, int]:
    """How many are far smaller, and how many far larger."""
    return int(np.sum(sizes < median / _TIMES_MEDIAN)), int(np.sum(sizes > median * _TIMES_MEDIAN))


def _sizes(values: np.ndarray, kind: str) -> np.ndarray:
    finite = values[np.isfinite(values)]
    return finite if kind == "date" else np.abs(finite[finite != 0])


@dataclasses.dataclass(frozen=True)
class RangeCounts:
    """Of `count` values, how many lie far `outside` a column's span, and far from its median."""

    outside: int = 0
    count: int = 0
    smaller: int = 0
    larger: int = 0

    @classmethod
    def of(cls, values: np.ndarray, column: Column) -> "RangeCounts":
        if column.span is None:
            return cls()
        (low, high), sizes = column.span, _sizes(values, column.kind)
        if column.kind == "date":
            outside = (sizes < low - _DAYS) | (sizes > high + _DAYS)
        else:
            outside = (sizes < low / _TIMES) | (sizes > high * _TIMES)
        smaller, larger = _beyond(sizes, column.median) if column.median else (0, 0)
        return cls(int(np.count_nonzero(outside)), len(sizes), smaller, larger)

    def __add__(self, other: "RangeCounts") -> "RangeCounts":
        return RangeCounts(
            self.outside + other.outside,
            self.count + other.count,
            self.smaller + other.smaller,
            self.larger + other.larger,
        )

    @property
    def are_most(self) -> bool:
        return 2 * self.outside > self.count

    @property
    def are_shifted(self) -> bool:
        """It takes many rows, as a few may all be those of one large customer."""
        return self.count >= _FEWEST_SHIFTED and 2 * max(self.smaller, self.larger) > self.count

    @property
    def are_telling(self) -> bool:
        """One or two rows may just be unusual."""
        return self.are_shifted or (self.are_most and self.outside >= _FEWEST_OUTSIDE)
