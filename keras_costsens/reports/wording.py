"""How the terminal and the page spell a report's figures."""

import math
from collections.abc import Callable, Sequence

from keras_costsens.runtime.model import Group


def money(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def count(value: int) -> str:
    return f"{value:,}"


def percent(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.1%}"


def span(interval: Sequence[float], spell: Callable[[float], str]) -> str:
    if math.isnan(interval[0]):
        return "undefined where the constant decision costs 0"
    return f"95% interval {spell(interval[0])} to {spell(interval[1])}"


def blend(groups: Sequence[Group]) -> str:
    names = (f"EDBD (n = {group.n:g})" if group.n else "cross entropy" for group in groups)
    return " and ".join(dict.fromkeys(names))
