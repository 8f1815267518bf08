"""How the terminal and the page spell a report's figures."""

import math
from collections.abc import Callable, Sequence

from keras_costsens.reports.figures import Figures
from keras_costsens.reports.resampling import Saving
from keras_costsens.runtime.model import Group


def money(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"


def count(value: int) -> str:
    return f"{value:,}"


def percent(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.1%}"


def span(interval: Sequence[float], spell: Callable[[float], str]) -> str:
    if math.isnan(interval[0]):
        return "no interval: among so few rows, some resamples leave nothing to save"
    return f"95% interval {spell(interval[0])} to {spell(interval[1])}"


def summary(figures: Figures, rows: str) -> str:
    """What is saved, over what, on which rows, and how sure that is."""
    text = f"On {rows}, these decisions {_against(figures.saving, baseline(figures))}"
    if figures.policy:
        today = "today's policy"
        text += f" They {_against(figures.policy.saving, today)}"
    return text


def _against(saving: Saving, rival: str) -> str:
    low, high = saving.saved_interval
    if saving.saved == low == high == 0:
        return f"cost the same as {rival}."
    amount = money(abs(saving.saved))
    if not math.isnan(saving.savings):
        amount += f" ({percent(abs(saving.savings))})"
    text = (
        f"save {amount} over {rival}" if saving.saved >= 0 else f"cost {amount} more than {rival}"
    )
    if low == high:
        return f"{text}; the rows are too few or too alike to say how sure that is."
    verdict = "is unlikely to be luck" if low > 0 or high < 0 else "could be luck"
    interval = span([low, high] if saving.saved >= 0 else [-high, -low], money)
    return f"{text}, which {verdict} ({interval})."


def outlook(saving: Saving) -> str:
    low, high = saving.next_savings_interval
    if not low < high:
        return ""
    return f"As many rows again, if they are like these, should save {percent(low)} to {percent(high)}."


def baseline(figures: Figures) -> str:
    return f"always deciding {figures.constant_decision!r}"


def ways_to_decide(figures: Figures) -> list[tuple[str, float]]:
    """Each one's name and cost, the report's own first."""
    ways = [("These decisions", figures.evaluation.total_cost)]
    if figures.policy:
        ways.append(("Today's policy", figures.policy.saving.cost))
    ways.append((f"Always {figures.constant_decision!r}", figures.saving.cost))
    return [*ways, ("Knowing every outcome", figures.perfect_cost)]


def calibration(figures: Figures) -> str:
    saving = figures.miscalibration
    if saving is None:
        return "These rows show no clear fault in the probabilities."
    low, high = saving.saved_interval
    interval = span([-high, -low], money)
    if saving.saved >= 0:
        return (
            "The probabilities are badly calibrated, but recalibrating them would have saved "
            f"nothing here ({interval})."
        )
    return (
        f"The probabilities are badly calibrated. That cost {money(-saving.saved)} ({interval}), "
        "which recalibrating them would have saved."
    )


def method(train_rows: int | None, refit_rows: int | None, rows: str) -> str:
    if train_rows is None:
        return f"Measured on {rows}. The figures hold only if the model had not seen them."
    text = f"Measured on {rows}, with a model trained on {count(train_rows)} others."
    if refit_rows is None:
        return f"{text} That model was saved."
    return f"{text} The saved model was then trained again, on all {count(refit_rows)} rows."


def blend(groups: Sequence[Group]) -> str:
    """Such as "60% boosted trees and 40% networks trained with cross entropy"."""
    shares: dict[str, float] = {}
    for group in groups:
        loss = f"EDBD (n = {group.n:g})" if group.n else "cross entropy"
        name = "boosted trees" if group.kind == "trees" else f"networks trained with {loss}"
        shares[name] = shares.get(name, 0) + group.share
    return " and ".join(f"{share:.0%} {name}" for name, share in shares.items())
