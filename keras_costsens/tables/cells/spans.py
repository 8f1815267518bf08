"""Whether values are of the size that training had: the one sign of a wrong unit or reading."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens._utils.rounding import rounded_outward
from keras_costsens.tables.typed import Column

_TIMES, _DAYS = 10, 3653  # how far beyond a span numbers and dates may lie
_FEWEST_STRAYS = 3


def span_of(values: np.ndarray, kind: str) -> Sequence[float] | None:
    """It leaves out the twentieth at each end, and is rounded outward."""
    sizes = np.sort(_sizes(values, kind)).clip(-1e300, 1e300)
    if not len(sizes):
        return None
    return rounded_outward(sizes, sizes[len(sizes) // 20], sizes[-1 - len(sizes) // 20])


def _sizes(values: np.ndarray, kind: str) -> np.ndarray:
    finite = values[np.isfinite(values)]
    return finite if kind == "date" else np.abs(finite[finite != 0])


@dataclasses.dataclass(frozen=True)
class Strays:
    """Of `count` values, how many lie far `outside` a column's span."""

    outside: int = 0
    count: int = 0

    @classmethod
    def of(cls, values: np.ndarray, column: Column) -> "Strays":
        if column.span is None:
            return cls()
        (low, high), sizes = column.span, _sizes(values, column.kind)
        if column.kind == "date":
            outside = (sizes < low - _DAYS) | (sizes > high + _DAYS)
        else:
            outside = (sizes < low / _TIMES) | (sizes > high * _TIMES)
        return cls(int(np.count_nonzero(outside)), len(sizes))

    def __add__(self, other: "Strays") -> "Strays":
        return Strays(self.outside + other.outside, self.count + other.count)

    @property
    def are_most(self) -> bool:
        return 2 * self.outside > self.count

    @property
    def are_telling(self) -> bool:
        """One or two rows may just be unusual."""
        return self.are_most and self.outside >= _FEWEST_STRAYS
