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
        return "no interval: among so few rows, some resamples leave nothing to save"
    return f"95% interval {spell(interval[0])} to {spell(interval[1])}"


def blend(groups: Sequence[Group]) -> str:
    """Such as "60% boosted trees and 40% networks trained with cross entropy"."""
    shares: dict[str, float] = {}
    for group in groups:
        loss = f"EDBD (n = {group.n:g})" if group.n else "cross entropy"
        name = "boosted trees" if group.kind == "trees" else f"networks trained with {loss}"
        shares[name] = shares.get(name, 0) + group.share
    return " and ".join(f"{share:.0%} {name}" for name, share in shares.items())
