"""Round numbers to store in a model, in place of one person's exact amount."""

import math


def round_toward(value: float, direction: int, room: float) -> float:
    """`value` moved up (1) or down (-1) to a multiple of the largest power of ten within `room`."""
    if not 1e-290 < room < math.inf:
        return value
    exponent = math.floor(math.log10(room))
    nearest = round(value, -exponent)
    if (nearest - value) * direction >= 0:
        return nearest
    return round(nearest + direction * 10.0**exponent, -exponent)


def rounded_outward(low: float, high: float) -> list[float]:
    """The ends of a range, each to two digits of its own size or of the range, if that is finer."""
    width = high - low or math.inf
    return [
        round_toward(float(low), -1, min(abs(low), width) / 10),
        round_toward(float(high), 1, min(abs(high), width) / 10),
    ]
