"""The sentences that the terminal and the page make of a report's figures."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from keras_costsens.reports import number_text
from keras_costsens.reports.cross_tables import Cell
from keras_costsens.reports.guarantee_use import GuaranteeUse
from keras_costsens.reports.limit_use import LimitUse
from keras_costsens.reports.number_text import count, percent, span
from keras_costsens.reports.resampling import LARGEST_SHARE, Saving
from keras_costsens.reports.segments import Segment
from keras_costsens.reports.sensitivity import Scenario
from keras_costsens.reports.shares import Share

if TYPE_CHECKING:
    from keras_costsens.reports.report_record import CostsAlone, Report

_MOST_CONSTANTS, _MOST_VALUES, _MOST_RATES = 3, 4, 3


class Wording:
    """The words for one report."""

    def __init__(self, report: "Report") -> None:
        self.report = report
        pairs = zip(report.classes, report.label_values, strict=False)
        self._label_values = {name: values for name, values in pairs if len(values) > 1}

    def money(self, value: float) -> str:
        return number_text.money(value, self.report.currency)

    def name(self, name: str) -> str:
        """A class or a decision, by the label's own values."""
        values = sorted(self._label_values.get(name, [name]), key=len)
        if len(values) > _MOST_VALUES:
            values[_MOST_VALUES - 1 :] = [f"{len(values) - _MOST_VALUES + 1} more"]
        return " / ".join(values)

    def with_names(self, text: str) -> str:
        """A text that quotes classes, with the label's own values in their place."""
        for name in self._label_values:
            text = text.replace(repr(name), self._quoted(name))
        return text

    def summary(self) -> str:
        """What is saved, over what, on which rows, and how sure that is."""
        report = self.report
        # Where the costs alone save something, luck is judged on what the model adds to that.
        judges_luck = not report.costs_alone or report.costs_alone.saved <= 0
        saving = self._against(report.saving, self.baseline(), judges_luck)
        sentences = [f"On {report._rows}, these decisions {saving}"]
        if report.costs_alone:
            sentences.append(self._costs_alone(report.costs_alone))
        if report.policy:
            today = self._against(report.policy, "today's policy")
            sentences.append(f"The decisions {today}")
        if report.against:
            other = self._against(report.against, "the other model's")
            sentences.append(f"The decisions {other}")
        if (total := report.total_cost) < 0:
            best = self._cheapest_for_all()
            sentences.append(
                f"Their profit is {self.money(-total)}; that of always deciding "
                f"{self._quoted(best)} is {self.money(-report.constant_costs[best])}."
            )
        if monotone := report.monotone:
            named = ", ".join(map(repr, [*monotone.increasing, *monotone.decreasing]))
            verdict = self._against(monotone._saving, "those without")
            sentences.append(f"With monotone effects of {named}, the decisions {verdict}")
        return " ".join([*sentences, *map(self.guarantee, report.guarantees)])

    def caveats(self) -> list[str]:
        """What the figures do not cover."""
        found = ["All figures assume that a decision does not change the outcome."]
        if not self.report.classes:
            found = [
                "All figures assume costs that were measured, or come from a randomised trial."
            ]
        if unknown_rows := self.report.unknown_rows:
            found.append(
                f"Rows left out for having no outcome: {count(unknown_rows)}. The figures say "
                "nothing about such rows."
            )
        return found

    def method(self) -> str:
        report = self.report
        if report.train_rows is None:
            return (
                f"Measured on {report._rows}. The figures hold only if the model had not seen them."
            )
        train_rows = count(report.train_rows)
        text = f"Measured on {report._rows}, with a model trained on {train_rows} others."
        if report.refit_rows is None:
            return f"{text} That model was saved."
        refit_rows = count(report.refit_rows)
        return f"{text} The saved model was then trained again, on all {refit_rows} rows."

    def cells_by_cost(self) -> list[Cell]:
        """Those that have rows, the largest cost or benefit first."""
        cells = [cell for cell in self.report.breakdown if cell.rows]
        return sorted(cells, key=lambda cell: (-abs(cell.cost), -cell.rows))

    def outlook(self) -> str:
        low, high = self.report.next_savings_interval
        if not (self.report.saving.has_share and -LARGEST_SHARE <= low < high <= LARGEST_SHARE):
            return ""
        return (
            f"As many rows again, if like these, should save {percent(low)} to {percent(high)} of "
            "the baseline's cost."
        )

    def baseline(self) -> str:
        rates = self.report.baseline_rates
        if len(rates) == 1:
            is_allowed = all(use.baseline_keeps_it for use in self.report.guarantees)
            remark = "" if is_allowed else " (against the limits)"
            return f"always deciding {self._quoted(next(iter(rates)))}{remark}"
        if self.report.by_label:
            return "the cheapest single decision for each label"
        shares = [f"{percent(share)} {self._quoted(name)}" for name, share in rates.items()]
        return f"deciding by lot within the limits ({', '.join(shares)})"

    def ways_to_decide(self) -> list[tuple[str, float]]:
        """Each one's name and cost, the report's own first."""
        report = self.report
        ways = [("These decisions", report.total_cost)]
        if report.policy:
            ways.append(("Today's policy", report.policy.cost))
        if report.against:
            ways.append(("The other model", report.against.cost))
        if report.likeliest_first:
            ways.append(("The likeliest first, up to the limit", report.likeliest_first.cost))
        if report.costs_alone:
            ways.append(("The costs alone, at the base rate", report.costs_alone.total_cost))
        if len(report.baseline_rates) > 1:
            name = "One decision for each label" if report.by_label else "By lot, within the limits"
            ways.append((name, report.baseline_cost))
        constants = sorted(report.constant_costs.items(), key=lambda pair: pair[1])
        ways += [
            (f"Always {self._quoted(name)}", cost) for name, cost in constants[:_MOST_CONSTANTS]
        ]
        if free := report.without_limits:
            return [*ways, ("These decisions, with no limits", free.total_cost)]
        # Costs without classes may be a trial's, where the least of a row is mostly noise.
        return [*ways, ("Knowing every outcome", report.perfect_cost)] if report.classes else ways

    def beside_limits(self) -> list[str]:
        """How the decisions compare with the usual way to fill a limit, and with having none."""
        report, found = self.report, []
        if report.likeliest_first:
            rival = "filling the limit with the likeliest rows"
            found.append(f"They {self._against(report.likeliest_first, rival)}")
        if report.without_limits:
            rival = f"always deciding {self._quoted(self._cheapest_for_all())}"
            saving = self._against(report.without_limits.saving, rival, judges_luck=False)
            found.append(f"With no limits they would {saving}")
        return found

    def limit(self, use: LimitUse) -> str:
        allowed, used = number_text.money(use.allowed), number_text.money(use.used)
        text = f"These rows are allowed {allowed} in all, and use {used}."
        if not use.price:
            return f"{text} The limit does not bind."
        return f"{text} One more unit is expected to save {self.money(use.price)}."

    def guarantee(self, use: GuaranteeUse) -> str:
        """The limit, the rate on these rows, and what keeping to it costs."""
        terms = (
            "on average" if use.confidence is None else f"at {100 * use.confidence:g}% confidence"
        )
        text = f"Limit of {self.with_names(use.limit)}, {terms}:"
        if use.rows:
            interval = span(use.rate_interval, "{:.2%}".format)
            text += f" {use.rate:.2%} of {count(use.rows)} here ({interval})."
        else:
            text += " there is no such row here."
        if use.price is not None:
            return f"{text} Keeping to it {self._extra(use)}"
        if use is self.report.guarantees[-1]:  # given decisions have one figure for all
            return f"{text} Keeping to the limits {self._extra(use)}"
        return text

    def _extra(self, use: GuaranteeUse) -> str:
        if not use.cost and math.isnan(use.cost_interval[0]):
            return "costs nothing."
        amount = f"{'costs' if use.cost >= 0 else 'saves'} {self.money(abs(use.cost))}"
        return f"{amount}{self._how_sure(use.cost, use.cost_interval, judges_luck=False)}"

    def regret(self, case: Scenario) -> str:
        return self.money(case.regret) if case.within_limits else "over a limit"

    def calibration(self) -> str:
        extra = self.report.miscalibration
        if extra is None:
            return "These rows show no clear fault in the probabilities."
        if self.report.guarantees:  # other probabilities would need other prices
            return "The probabilities are badly calibrated, which may make the limits dearer."
        interval = span(extra.cost_interval, self.money)
        if extra.cost <= 0:
            return (
                "The probabilities are badly calibrated, but recalibrating them would have saved "
                f"nothing here ({interval})."
            )
        return (
            "The probabilities are badly calibrated. Recalibrating them would have saved "
            f"{self.money(extra.cost)} here ({interval})."
        )

    def segment_tables(
        self, segments: Sequence[Segment]
    ) -> list[tuple[list[str], list[list[str]]]]:
        """The header and the lines of two tables on the segments of one column."""
        # Of many decisions or classes, those with the most rows are shown.
        rates = sorted(self.report.decision_rates, key=lambda rate: -rate.rows)[:_MOST_RATES]
        decisions = [
            name for name in segments[0].decision_rates if name in {r.decision for r in rates}
        ]
        cells = sorted(self.report.breakdown, key=lambda cell: -cell.rows)
        common = list(dict.fromkeys(cell.class_ for cell in cells))[:_MOST_RATES]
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

    def _cheapest_for_all(self) -> str:
        """The decision, whatever the limits."""
        costs = self.report.constant_costs
        return min(costs, key=costs.__getitem__)

    def _costs_alone(self, alone: "CostsAlone") -> str:
        text = "The costs alone, with every row at the base rate, would save"
        if alone.saved <= 0:
            return f"{text} nothing."
        text += f" {self.money(alone.saved)}; the model"
        if alone.added == 0:
            return f"{text} adds nothing to that."
        amount = self.money(abs(alone.added))
        change = f"adds {amount} to that" if alone.added > 0 else f"loses {amount} of that"
        return f"{text} {change}{self._how_sure(alone.added, alone.added_interval)}"

    def _against(self, saving: Saving, rival: str, judges_luck: bool = True) -> str:
        if not saving.saved and math.isnan(saving.saved_interval[0]):
            return f"cost the same as {rival}."
        amount = self.money(abs(saving.saved))
        if saving.has_share:
            amount += f" ({percent(abs(saving.savings))})"
        text = f"save {amount} over" if saving.saved >= 0 else f"cost {amount} more than"
        return f"{text} {rival}{self._how_sure(saving.saved, saving.saved_interval, judges_luck)}"

    def _how_sure(self, saved: float, ends: Sequence[float], judges_luck: bool = True) -> str:
        """The end of a sentence on that saving, or on that loss."""
        low, high = ends
        if math.isnan(low):
            return "; the rows are too few or too alike to say how sure that is."
        interval = span([low, high] if saved >= 0 else [-high, -low], self.money)
        if not judges_luck:
            return f" ({interval})."
        verdict = "is unlikely to be luck" if low > 0 or high < 0 else "could be luck"
        return f", which {verdict} ({interval})."


def _with_interval(rate: Share) -> str:
    if math.isnan(rate.share):
        return "n/a"
    return f"{rate.share:.1%} ({100 * rate.interval[0]:.1f} to {100 * rate.interval[1]:.1f})"
