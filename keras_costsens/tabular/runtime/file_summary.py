"""The closing lines on the decisions for a file."""

from collections.abc import Iterator

import numpy as np

from keras_costsens.limits.prices import Plan
from keras_costsens.reports.number_text import count, money, percent
from keras_costsens.tabular.problem.table_limits import describe
from keras_costsens.tabular.runtime.fitted_model import FittedModel
from keras_costsens.tabular.runtime.pipeline import Decided


class Summary:
    """Sums over the chunks of a file."""

    def __init__(self, model: FittedModel) -> None:
        self._costs = model.require_costs()
        self._currency = model.problem.currency
        self._rows = np.zeros(len(self._costs.decisions), int)
        self._used = np.zeros(len(self._costs.prices))
        self._expected = 0.0

    def add(self, decided: Decided) -> None:
        self._rows += np.bincount(decided.choices, minlength=len(self._rows))
        self._expected += float(decided.expected_cost.sum())
        if self._costs.prices:
            is_limited = decided.choices[:, None] == self._costs.limited
            self._used += (self._costs.usages(decided.table) * is_limited).sum(axis=0)

    def lines(self) -> Iterator[str]:
        rows = int(self._rows.sum())
        parts = [
            f"{str(name)!r} for {count(own)} ({percent(own / rows)})"
            for name, own in zip(self._costs.decisions, self._rows.tolist(), strict=True)
            if own
        ]
        yield f"Decided {count(rows)} rows{': ' if parts else ''}{', '.join(parts)}."
        yield f"Expected cost: {money(self._expected, self._currency)} in all."
        for rate in self._costs.guarantees.limits if self._costs.guarantees else ():
            terms = "on average only" if rate.confidence is None else "on rows like those of fit"
            yield f"The limit of {rate.name} holds {terms}."
        for limit, price, used in zip(
            self._costs.limits, self._costs.prices, self._used, strict=False
        ):
            yield (
                f"The limit of {describe(limit)} was not enforced. Its price, {money(price)}, "
                f"meets it on average only; these rows use {money(used)} in all."
            )


def lines_on_limits(plan: Plan) -> Iterator[str]:
    for limit, price in zip(plan.constraints, plan.prices, strict=True):
        used = money(limit.used(plan.choices).sum())
        text = f"Limit of {limit.name}: used {used} of {money(limit.capacity.sum())}"
        if limit.keys is not None:
            binding = count(int(np.count_nonzero(price)))
            text += f", and binding in {binding} of {count(len(price))} groups"
        average = "" if limit.keys is None else " on average"
        yield f"{text}. One more unit would save {money(price.mean())}{average}."
    if plan.bound < plan.expected_cost:
        gap = money(plan.expected_cost - plan.bound)
        yield f"No decisions within the limits could be expected to save more than {gap} more."
