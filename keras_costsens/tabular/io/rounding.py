"""Round numbers to store in a model, in place of one person's exact amount."""

import math

import numpy as np

FEWEST_ALIKE = 5  # a value, a category or a word that fewer rows have is never stored


def is_rare(value: float, values: np.ndarray) -> bool:
    """Whether it is that of a few rows, and so may tell whose it is."""
    return bool(0 < np.count_nonzero(values == value) < FEWEST_ALIKE)


def round_toward(value: float, direction: int, room: float) -> float:
    """`value` moved up (1) or down (-1) to a multiple of the largest power of ten within `room`."""
    if not 1e-290 < room < math.inf:
        return value
    exponent = math.floor(math.log10(room))
    nearest = round(value, -exponent)
    if (nearest - value) * direction >= 0:
        return nearest
    return round(nearest + direction * 10.0**exponent, -exponent)


def rounded_outward(values: np.ndarray, low: float, high: float) -> list[float]:
    """Two of the `values`. A rare one gets two digits: of its size, or of their range if finer."""
    width = high - low or math.inf
    return [
        round_toward(end, direction, min(abs(end), width) / 10) if is_rare(end, values) else end
        for end, direction in ((float(low), -1), (float(high), 1))
    ]
