"""How numbers are spelled for people."""

import math
import unicodedata
from collections.abc import Callable, Sequence


def money(value: float, currency: str | None = None) -> str:
    """A sign such as $ stands before the number, and a word such as EUR after it."""
    text = f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"
    if not currency:
        return text
    if unicodedata.category(currency[-1]) != "Sc":
        return f"{text} {currency}"
    return f"{'-' if value < 0 else ''}{currency}{text.removeprefix('-')}"


def count(value: int) -> str:
    return f"{value:,}"


def percent(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.1%}"


def span(interval: Sequence[float], spell: Callable[[float], str]) -> str:
    if math.isnan(interval[0]):
        return "no interval: the rows are too few or too alike"
    return f"95% interval {spell(interval[0])} to {spell(interval[1])}"
