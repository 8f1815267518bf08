"""How numbers are spelled for people. A number has the digits that its interval supports."""

import math
import unicodedata
from collections.abc import Callable, Sequence

NO_INTERVAL = (math.nan, math.nan)


def money(
    value: float, currency: str | None = None, interval: Sequence[float] = NO_INTERVAL
) -> str:
    """A sign such as $ stands before the number, and a word such as EUR after it."""
    exact = f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"
    text = _rounded(value, interval[1] - interval[0]) or exact
    if not currency:
        return text
    if unicodedata.category(currency[-1]) != "Sc":
        return f"{text} {currency}"
    return f"{'-' if value < 0 else ''}{currency}{text.removeprefix('-')}"


def count(value: int) -> str:
    return f"{value:,}"


def percent(value: float, interval: Sequence[float] = NO_INTERVAL) -> str:
    if math.isnan(value):
        return "n/a"
    width = min(100 * (interval[1] - interval[0]), 99)  # never coarser than whole points
    return f"{_rounded(100 * value, width) or f'{100 * value:.1f}'}%"


def with_interval(
    value: float, interval: Sequence[float], spell: Callable[..., str], label: str = "95% interval "
) -> str:
    text, low, high = (spell(each, interval=interval) for each in (value, *interval))
    if not math.isnan(interval[0]):
        return f"{text} ({label}{low} to {high})"
    if not value or math.isnan(value):
        return text
    return f"{text} (no interval{', as the rows are too few or too alike' if label else ''})"


def _rounded(value: float, width: float) -> str | None:
    """To the second digit of an interval's width, if there is one. Its sign is never lost."""
    if not (0 < width < math.inf and math.isfinite(value)):
        return None
    if abs(value) < 1e-9 * width:  # what is left of a sum's rounding
        return "0"
    decimals = max(1 - math.floor(math.log10(width)), -math.floor(math.log10(abs(value))))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"
