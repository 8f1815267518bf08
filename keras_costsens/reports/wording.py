"""The sentences that the terminal and the page make of a report's figures.

Every comparison is a saving: the rival's cost less that of the decisions. Below zero it is a loss.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from keras_costsens.core.class_names import are_unnamed
from keras_costsens.reports import number_text
from keras_costsens.reports.cross_tables import Cell
from keras_costsens.reports.guarantee_use import GuaranteeUse
from keras_costsens.reports.limit_use import LimitUse
from keras_costsens.reports.number_text import NO_INTERVAL, count, percent, with_interval
from keras_costsens.reports.resampling import LARGEST_SHARE, Saving
from keras_costsens.reports.sensitivity import Sensitivity

if TYPE_CHECKING:
    from keras_costsens.reports.report_record import Report

_MOST_CONSTANTS, _MOST_VALUES = 3, 4


class Wording:
    """The words for one report."""

    def __init__(self, report: "Report") -> None:
        self.report = report
        pairs = zip(report.classes, report.label_values, strict=False)
        self._label_values = {name: values for name, values in pairs if len(values) > 1}
        self._are_unnamed = are_unnamed(report.decisions)

    def money(self, value: float, interval: Sequence[float] = NO_INTERVAL) -> str:
        return number_text.money(value, self.report.currency, interval)

    def amount(self, value: float, interval: Sequence[float], label: str = "95% interval ") -> str:
        return with_interval(value, interval, self.money, label)

    def name(self, name: str) -> str:
        """A class, by the label's own values."""
        values = sorted(self._label_values.get(name, [name]), key=len)
        if len(values) > _MOST_VALUES:
            values[_MOST_VALUES - 1 :] = [f"{len(values) - _MOST_VALUES + 1} more"]
        return " / ".join(values)

    def decision(self, name: str) -> str:
        return f"decision {name}" if self._are_unnamed else self.name(name)

    def with_names(self, text: str) -> str:
        """A text that quotes classes, with the label's own values in their place."""
        for name in self._label_values:
            text = text.replace(repr(name), repr(self.name(name)))
        return text

    def rivals(self) -> list[tuple[str, Saving]]:
        """Each one's name, and the saving over it. The one that matters most comes first."""
        report = self.report
        today = "today's policy" + (
            "" if report._policy_keeps_limits else " (which breaks a limit)"
        )
        found = [(today, report.policy), ("the other model", report.against)]
        return [*((name, each) for name, each in found if each), (self.baseline(), report.saving)]

    def verdict(self) -> str:
        (rival, saving), rows = self.rivals()[0], self.report._rows
        low, high = saving.saved_interval
        if not saving.saved and math.isnan(low):
            return f"Too close to tell: on {rows}, these decisions cost the same as {rival}."
        first = f"Too close to tell whether these decisions beat {rival}."
        if low > 0 or high < 0:
            first = f"These decisions are {'better' if low > 0 else 'worse'} than {rival}."
        return f"{first} On {rows}, the saving is {self._saving(saving)}."

    def comparisons(self) -> list[str]:
        """Those that the verdict leaves out."""
        report, rivals = self.report, self.rivals()[1:]
        if report.likeliest_first:
            rivals.append(("filling the limit with the likeliest rows", report.likeliest_first))
        if report.monotone:
            named = ", ".join(map(repr, [*report.monotone.increasing, *report.monotone.decreasing]))
            rivals.append((f"a model without monotone effects of {named}", report.monotone._saving))
        found = [
            f"Compared with {rival}, the saving is {self._saving(each)}." for rival, each in rivals
        ]
        if (alone := report.costs_alone) and alone.saved:  # or else it is the baseline again
            found.append(
                "Compared with deciding by each row's costs and no model, the saving is "
                f"{self.amount(alone.added, alone.added_interval)}."
            )
        if free := report.without_limits:
            rival = self._always(min(report.constant_costs, key=report.constant_costs.__getitem__))
            found.append(
                f"With no limits, the saving over {rival} would be {self._saving(free.saving)}."
            )
        return found

    def caveats(self) -> list[str]:
        """What the figures do not cover."""
        report = self.report
        found = ["All figures assume that a decision does not change the outcome."]
        if not report.classes:
            found = [
                "All figures assume costs that were measured, or come from a randomised trial."
            ]
        alone = report.costs_alone
        if alone and min(alone.saved, report.saved) > 0 and not alone.added_interval[0] > 0:
            verb = "does worse than" if alone.added_interval[1] < 0 else "adds nothing clear to"
            found.append(f"The model {verb} deciding by each row's costs alone.")
        if report.unknown_rows:
            found.append(
                f"Rows left out for having no outcome: {count(report.unknown_rows)}. The figures "
                "say nothing about such rows."
            )
        if report.split.time and report.split.method != "none" and not report.gap:
            found.append(
                "The split by time assumes that each label is known at once. If labels arrive "
                "late, give that delay as `gap`."
            )
        return found

    def method(self) -> str:
        report = self.report
        if report.train_rows is None:
            return "The figures hold only if the model had not seen these rows."
        text = f"The model that was measured was trained on {count(report.train_rows)} other rows."
        if report.refit_rows is None:
            return f"{text} That model was saved."
        refit_rows = count(report.refit_rows)
        return f"{text} The saved model was then trained again, on all {refit_rows} rows."

    def cells_by_cost(self) -> list[Cell]:
        """Those that have rows, the largest cost or benefit first."""
        cells = [cell for cell in self.report.breakdown if cell.rows]
        return sorted(cells, key=lambda cell: (-abs(cell.cost), -cell.rows))

    def outlook(self) -> str:
        low, high = ends = self.report.next_savings_interval
        if not (self.report.saving.has_share and -LARGEST_SHARE <= low < high <= LARGEST_SHARE):
            return ""
        return (
            f"On as many new rows like these, the saving over {self.baseline()} should be between "
            f"{percent(low, ends)} and {percent(high, ends)}."
        )

    def baseline(self) -> str:
        rates = self.report.baseline_rates
        if len(rates) == 1:
            is_allowed = all(use.baseline_keeps_it for use in self.report.guarantees)
            remark = "" if is_allowed else " (which would break a limit)"
            return self._always(next(iter(rates))) + remark
        if self.report.by_label:
            return "the cheapest single decision for each label"
        shares = [f"{percent(share)} {self._quoted(name)}" for name, share in rates.items()]
        return f"deciding at random within the limits ({', '.join(shares)})"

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
        if report.costs_alone and report.costs_alone.saved:
            ways.append(("By each row's costs, with no model", report.costs_alone.total_cost))
        if len(report.baseline_rates) > 1:
            name = (
                "One decision for each label" if report.by_label else "At random, within the limits"
            )
            ways.append((name, report.baseline_cost))
        constants = sorted(report.constant_costs.items(), key=lambda pair: pair[1])
        ways += [
            (f"Always {self._quoted(name)}", cost) for name, cost in constants[:_MOST_CONSTANTS]
        ]
        if free := report.without_limits:
            return [*ways, ("These decisions, with no limits", free.total_cost)]
        # Costs without classes may be a trial's, where the least of a row is mostly noise.
        return [*ways, ("Knowing every outcome", report.perfect_cost)] if report.classes else ways

    def total(self, cost: float) -> str:
        """That of a way to decide, with the digits of the verdict."""
        return self.money(cost, self.rivals()[0][1].saved_interval)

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
        text = f"Limit of {self.with_names(use.limit)}, {terms}. "
        if use.rows:
            rate = with_interval(use.rate, use.rate_interval, percent)
            text += f"Of {count(use.rows)} such rows here, it is {rate}: {_standing(use)}."
        else:
            text += "There is no such row here."
        if use.price is None and use is not self.report.guarantees[-1]:
            return text  # given decisions have one figure for all the limits
        lifted = (
            "the limits" if use.price is None and len(self.report.guarantees) > 1 else "this limit"
        )
        return f"{text} Lifting {lifted} would save {self.amount(use.cost, use.cost_interval)}."

    def about_as_good(self, assumption: Sensitivity) -> str:
        name, (low, high) = assumption.name, assumption.about_as_good
        if low == high:
            return f"The decisions depend on {name}: at the next values, others do better."
        return (
            f"The decisions are about as good for any {name} from {low:g} to {high:g}: on these "
            "rows, knowing it would have added at most a twentieth to the saving."
        )

    def is_badly_calibrated(self) -> bool:
        """Under a guarantee the figure says little, as other probabilities need other prices."""
        extra = self.report.miscalibration
        return bool(extra and extra.cost_interval[0] > 0 and not self.report.guarantees)

    def calibration(self) -> str:
        report, extra = self.report, self.report.miscalibration
        if report._are_given:
            return "The decisions were given, so the probabilities were not checked."
        if extra is None:
            return "These rows show no clear fault in the probabilities."
        remedy = "use `kc.calibrate` or `kc.Calibrator` on other rows"
        if report.label:
            remedy = (
                "fit again on recent rows" if report.columns else "fit with these as `probability`"
            )
        if report.guarantees:
            return f"Calibration may make the limits cheaper. To try it, {remedy}."
        saved = self.amount(extra.cost, extra.cost_interval)
        if self.is_badly_calibrated():
            return (
                f"The probabilities are badly calibrated, and mending that would save {saved}. To "
                f"do so, {remedy}."
            )
        return f"Calibration would fit the outcomes better, but shows no clear saving: {saved}."

    def _saving(self, saving: Saving) -> str:
        text = self.amount(saving.saved, saving.saved_interval)
        if saving.saved and saving.has_share:
            text += f", or {percent(saving.savings, saving.savings_interval)}"
        return text

    def _always(self, name: str) -> str:
        return f"always {'taking' if self._are_unnamed else 'deciding'} {self._quoted(name)}"

    def _quoted(self, name: str) -> str:
        return self.decision(name) if self._are_unnamed else repr(self.name(name))


def _standing(use: GuaranteeUse) -> str:
    if use.rate <= use.at_most:
        return "within the limit"
    return "clearly over it" if use.rate_interval[0] > use.at_most else "over it, perhaps by chance"
