"""The sentences that the terminal and the page make of a report's figures."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

from keras_costsens.reports import amounts
from keras_costsens.reports.amounts import count, percent, span
from keras_costsens.reports.assumptions import Scenario
from keras_costsens.reports.figures import Figures
from keras_costsens.reports.limits import LimitUse
from keras_costsens.reports.resampling import LARGEST_SHARE, Saving
from keras_costsens.reports.segments import Segment, Share

_MOST_CONSTANTS, _MOST_VALUES, _MOST_RATES = 3, 4, 3


@dataclasses.dataclass(frozen=True)
class Wording:
    """`label_values` are, by name, the values of each class that has several."""

    figures: Figures
    currency: str | None = None
    label_values: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)

    def money(self, value: float) -> str:
        return amounts.money(value, self.currency)

    def name(self, name: str) -> str:
        """A class or a decision, by the label's own values."""
        values = sorted(self.label_values.get(name, [name]), key=len)
        if len(values) > _MOST_VALUES:
            values[_MOST_VALUES - 1 :] = [f"{len(values) - _MOST_VALUES + 1} more"]
        return " / ".join(values)

    def with_names(self, text: str) -> str:
        """A text that quotes classes, with the label's own values in their place."""
        for name in self.label_values:
            text = text.replace(repr(name), self._quoted(name))
        return text

    def summary(self, rows: str) -> str:
        """What is saved, over what, on which rows, and how sure that is."""
        figures = self.figures
        # Where the costs alone save something, luck is judged on what the model adds to that.
        judges_luck = not figures.costs_alone or figures.costs_alone.cost >= figures.saving.cost
        saving = self._against(figures.saving, self.baseline(), judges_luck)
        sentences = [f"On {rows}, these decisions {saving}"]
        if figures.costs_alone:
            sentences.append(self._costs_alone(figures.costs_alone))
        if figures.policy:
            today = self._against(figures.policy.saving, "today's policy")
            sentences.append(f"The decisions {today}")
        if figures.rival:
            other = self._against(figures.rival.saving, "the other model's")
            sentences.append(f"The decisions {other}")
        if (total := figures.evaluation.total_cost) < 0:
            best = figures.cheapest_for_all
            sentences.append(
                f"Their profit is {self.money(-total)}; that of always deciding "
                f"{self._quoted(best)} is {self.money(-figures.constant_costs[best])}."
            )
        return " ".join(sentences)

    def outlook(self) -> str:
        low, high = self.figures.next_savings_interval
        if not (self.figures.saving.has_share and -LARGEST_SHARE <= low < high <= LARGEST_SHARE):
            return ""
        return (
            f"As many rows again, if like these, should save {percent(low)} to {percent(high)} of "
            "the baseline's cost."
        )

    def baseline(self) -> str:
        rates = self.figures.baseline_rates
        if len(rates) == 1:
            return f"always deciding {self._quoted(next(iter(rates)))}"
        if self.figures.by_label:
            return "the cheapest single decision for each label"
        shares = [f"{percent(share)} {self._quoted(name)}" for name, share in rates.items()]
        return f"deciding by lot within the limits ({', '.join(shares)})"

    def ways_to_decide(self) -> list[tuple[str, float]]:
        """Each one's name and cost, the report's own first."""
        figures = self.figures
        ways = [("These decisions", figures.evaluation.total_cost)]
        if figures.policy:
            ways.append(("Today's policy", figures.policy.saving.cost))
        if figures.rival:
            ways.append(("The other model", figures.rival.saving.cost))
        if figures.likeliest_first:
            ways.append(("The likeliest first, up to the limit", figures.likeliest_first.cost))
        if figures.costs_alone:
            ways.append(("The costs alone, at the base rate", figures.costs_alone.cost))
        if len(figures.baseline_rates) > 1:
            name = (
                "One decision for each label" if figures.by_label else "By lot, within the limits"
            )
            ways.append((name, figures.saving.cost))
        constants = sorted(figures.constant_costs.items(), key=lambda pair: pair[1])
        ways += [
            (f"Always {self._quoted(name)}", cost) for name, cost in constants[:_MOST_CONSTANTS]
        ]
        if free := figures.without_limits:
            return [*ways, ("These decisions, with no limits", free.cost - free.saved)]
        return [*ways, ("Knowing every outcome", figures.perfect_cost)]

    def beside_limits(self) -> list[str]:
        """How the decisions compare with the usual way to fill a limit, and with having none."""
        figures, found = self.figures, []
        if figures.likeliest_first:
            rival = "filling the limit with the likeliest rows"
            found.append(f"They {self._against(figures.likeliest_first, rival)}")
        if figures.without_limits:
            rival = f"always deciding {self._quoted(figures.cheapest_for_all)}"
            saving = self._against(figures.without_limits, rival, judges_luck=False)
            found.append(f"With no limits they would {saving}")
        return found

    def limit(self, use: LimitUse) -> str:
        allowed, used = amounts.money(use.allowed), amounts.money(use.used)
        text = f"These rows are allowed {allowed} in all, and use {used}."
        if not use.price:
            return f"{text} The limit does not bind."
        return f"{text} One more unit is expected to save {self.money(use.price)}."

    def regret(self, case: Scenario) -> str:
        return self.money(case.regret) if case.within_limits else "over a limit"

    def calibration(self) -> str:
        saving = self.figures.miscalibration
        if saving is None:
            return "These rows show no clear fault in the probabilities."
        low, high = saving.saved_interval
        interval = span([-high, -low], self.money)
        if saving.saved >= 0:
            return (
                "The probabilities are badly calibrated, but recalibrating them would have saved "
                f"nothing here ({interval})."
            )
        return (
            "The probabilities are badly calibrated. Recalibrating them would have saved "
            f"{self.money(-saving.saved)} here ({interval})."
        )

    def directions(self, columns: Sequence[str], saving: Saving) -> str:
        """What monotone effects cost, from the `saving` over the model without them."""
        named = ", ".join(map(repr, columns))
        verdict = self._against(saving, "those without")
        return f"With monotone effects of {named}, the decisions {verdict}"

    def segment_tables(
        self, segments: Sequence[Segment]
    ) -> list[tuple[list[str], list[list[str]]]]:
        """The header and the lines of two tables on the segments of one column."""
        # Of many decisions or classes, those with the most rows are shown.
        rates = sorted(self.figures.rates, key=lambda rate: -rate.rows)[:_MOST_RATES]
        decisions = [
            name for name in segments[0].decision_rates if name in {r.decision for r in rates}
        ]
        cells = sorted(self.figures.breakdown, key=lambda cell: -cell.rows)
        common = list(dict.fromkeys(cell.truth for cell in cells))[:_MOST_RATES]
        classes = [name for name in segments[0].error_rates if name in common]
        first = [
            [
                each.value,
                count(each.rows),
                *(_with_interval(each.decision_rates[d]) for d in decisions),
                self._saved(each),
            ]
            for each in segments
        ]
        second = [
            [
                each.value,
                *(_with_interval(each.error_rates[name]) for name in classes),
                percent(each.forecast),
                _with_interval(each.observed),
            ]
            for each in segments
        ]
        column = segments[0].column
        wrong = [f"Wrong if {self.name(name)}" for name in classes]
        return [
            ([column, "Rows", *(f"Get {self.name(name)}" for name in decisions), "Saved"], first),
            ([column, *wrong, "Forecast", "Came true"], second),
        ]

    def _saved(self, segment: Segment) -> str:
        low, high = segment.saved_interval
        interval = "no interval" if math.isnan(low) else f"{self.money(low)} to {self.money(high)}"
        return f"{self.money(segment.saved)} ({interval})"

    def _quoted(self, name: str) -> str:
        return repr(self.name(name))

    def _costs_alone(self, added: Saving) -> str:
        saved = self.figures.saving.cost - added.cost
        if saved <= 0:
            return "The costs alone, with every row at the base rate, would save nothing."
        text = f"The costs alone, with every row at the base rate, would save {self.money(saved)}"
        if added.saved == 0:
            return f"{text}; the model adds nothing to that."
        amount = self.money(abs(added.saved))
        change = f"adds {amount} to that" if added.saved > 0 else f"loses {amount} of that"
        return f"{text}; the model {change}{self._how_sure(added, judges_luck=True)}"

    def _against(self, saving: Saving, rival: str, judges_luck: bool = True) -> str:
        if not saving.saved and math.isnan(saving.saved_interval[0]):
            return f"cost the same as {rival}."
        amount = self.money(abs(saving.saved))
        if saving.has_share:
            amount += f" ({percent(abs(saving.savings))})"
        text = f"save {amount} over" if saving.saved >= 0 else f"cost {amount} more than"
        return f"{text} {rival}{self._how_sure(saving, judges_luck)}"

    def _how_sure(self, saving: Saving, judges_luck: bool) -> str:
        """The end of a sentence on that saving, or on that loss."""
        low, high = saving.saved_interval
        if math.isnan(low):
            return "; the rows are too few or too alike to say how sure that is."
        interval = span([low, high] if saving.saved >= 0 else [-high, -low], self.money)
        if not judges_luck:
            return f" ({interval})."
        verdict = "is unlikely to be luck" if low > 0 or high < 0 else "could be luck"
        return f", which {verdict} ({interval})."


def _with_interval(rate: Share) -> str:
    if math.isnan(rate.share):
        return "n/a"
    return f"{rate.share:.1%} ({100 * rate.interval[0]:.1f} to {100 * rate.interval[1]:.1f})"


def caveats(unknown_rows: int) -> list[str]:
    """What the figures do not cover."""
    found = ["All figures assume that a decision does not change the outcome."]
    if unknown_rows:
        found.append(
            f"Rows left out for having no outcome: {count(unknown_rows)}. The figures say nothing "
            "about such rows."
        )
    return found


def method(train_rows: int | None, refit_rows: int | None, rows: str) -> str:
    if train_rows is None:
        return f"Measured on {rows}. The figures hold only if the model had not seen them."
    text = f"Measured on {rows}, with a model trained on {count(train_rows)} others."
    if refit_rows is None:
        return f"{text} That model was saved."
    return f"{text} The saved model was then trained again, on all {count(refit_rows)} rows."
