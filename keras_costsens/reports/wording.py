"""The sentences that the terminal and the page make of a report's figures."""

from collections.abc import Sequence

from keras_costsens.reports.amounts import count, money, percent, span
from keras_costsens.reports.assumptions import Scenario
from keras_costsens.reports.figures import Figures
from keras_costsens.reports.limits import LimitUse
from keras_costsens.reports.resampling import Saving
from keras_costsens.runtime.model import Group

_MOST_CONSTANTS = 3
_LARGEST_SHARE = 2  # beyond it the rival's cost is too near 0 for a share of it to mean much


def summary(figures: Figures, rows: str) -> str:
    """What is saved, over what, on which rows, and how sure that is."""
    text = f"On {rows}, these decisions {_against(figures.saving, baseline(figures))}"
    if figures.policy:
        today = "today's policy"
        text += f" They {_against(figures.policy.saving, today)}"
    if (total := figures.evaluation.total_cost) < 0:
        best = figures.cheapest_for_all
        text += f" Their profit is {money(-total)}; that of always deciding {best!r} is"
        text += f" {money(-figures.constant_costs[best])}."
    return text


def regret(case: Scenario) -> str:
    return money(case.regret) if case.within_limits else "over a limit"


def _against(saving: Saving, rival: str) -> str:
    low, high = saving.saved_interval
    if saving.saved == low == high == 0:
        return f"cost the same as {rival}."
    amount = money(abs(saving.saved))
    if abs(saving.savings) <= _LARGEST_SHARE:
        amount += f" ({percent(abs(saving.savings))})"
    text = (
        f"save {amount} over {rival}" if saving.saved >= 0 else f"cost {amount} more than {rival}"
    )
    if low == high:
        return f"{text}; the rows are too few or too alike to say how sure that is."
    verdict = "is unlikely to be luck" if low > 0 or high < 0 else "could be luck"
    interval = span([low, high] if saving.saved >= 0 else [-high, -low], money)
    return f"{text}, which {verdict} ({interval})."


def outlook(figures: Figures) -> str:
    low, high = figures.next_savings_interval
    if not -_LARGEST_SHARE <= low < high <= _LARGEST_SHARE:
        return ""
    return (
        f"As many rows again, if like these, should save {percent(low)} to {percent(high)} of the "
        "baseline's cost."
    )


def baseline(figures: Figures) -> str:
    rates = figures.baseline_rates
    if len(rates) == 1:
        return f"always deciding {next(iter(rates))!r}"
    shares = ", ".join(f"{percent(share)} {name!r}" for name, share in rates.items())
    return f"deciding by lot within the limits ({shares})"


def ways_to_decide(figures: Figures) -> list[tuple[str, float]]:
    """Each one's name and cost, the report's own first."""
    ways = [("These decisions", figures.evaluation.total_cost)]
    if figures.policy:
        ways.append(("Today's policy", figures.policy.saving.cost))
    if figures.likeliest_first:
        ways.append(("The likeliest first, up to the limit", figures.likeliest_first.cost))
    if len(figures.baseline_rates) > 1:
        ways.append(("By lot, within the limits", figures.saving.cost))
    constants = sorted(figures.constant_costs.items(), key=lambda pair: pair[1])
    ways += [(f"Always {name!r}", cost) for name, cost in constants[:_MOST_CONSTANTS]]
    if free := figures.without_limits:
        return [*ways, ("These decisions, with no limits", free.cost - free.saved)]
    return [*ways, ("Knowing every outcome", figures.perfect_cost)]


def beside_limits(figures: Figures) -> list[str]:
    """How the decisions compare with the usual way to fill a limit, and with having none."""
    found = []
    if figures.likeliest_first:
        rival = "filling the limit with the likeliest rows"
        found.append(f"They {_against(figures.likeliest_first, rival)}")
    if figures.without_limits:
        best = figures.cheapest_for_all
        rival = f"always deciding {best!r}"
        found.append(f"With no limits they would {_against(figures.without_limits, rival)}")
    return found


def limit(use: LimitUse) -> str:
    text = f"These rows are allowed {money(use.allowed)} in all, and use {money(use.used)}."
    if not use.price:
        return f"{text} The limit does not bind."
    return f"{text} One more unit is expected to save {money(use.price)}."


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
        "The probabilities are badly calibrated. Recalibrating them would have saved "
        f"{money(-saving.saved)} here ({interval})."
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
