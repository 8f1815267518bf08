"""How the decisions and their savings move with a number that was only assumed."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from keras_costsens.core.evaluate import savings
from keras_costsens.reports.judged_rows import JudgedRows

_STEPS = 9


@dataclasses.dataclass(frozen=True)
class Scenario:
    """If `value` is the truth.

    Attributes:
        total_cost: Of the decisions made knowing that; as are `saved`, `savings` and the rates.
        changed_rows: Those that then get another decision than under the assumed value.
        assumed_cost: Of the decisions made under the assumed value.
        regret: `assumed_cost` less `total_cost`: what it costs to have assumed wrongly.
        within_limits: Whether those decisions still are, as a budget may use the number too.
    """

    value: float
    total_cost: float
    baseline_cost: float
    saved: float
    savings: float
    decision_rates: Mapping[str, float]
    changed_rows: int
    assumed_cost: float
    regret: float
    within_limits: bool


@dataclasses.dataclass(frozen=True)
class Sensitivity:
    name: str
    assumed: float
    scenarios: Sequence[Scenario]


def sensitivity(
    name: str,
    ends: Sequence[float],
    assumed: float,
    data_at: Callable[[float], JudgedRows],
    choices: np.ndarray,
) -> Sensitivity:
    """`choices` are the decisions under the `assumed` value, which is always among those shown."""
    steps = [float(f"{step:.12g}") for step in np.linspace(ends[0], ends[1], _STEPS)]
    scenarios = []
    for value in sorted({*steps, assumed}):
        data = data_at(value)
        knowing = data.choices
        shares = np.bincount(knowing, data.weights, len(data.decisions)) / data.weights.sum()
        total, unknowing = float(data.paid(knowing).sum()), float(data.paid(choices).sum())
        baseline = float(data.baselines.sum(axis=0).min())
        scenario = Scenario(
            value=value,
            total_cost=total,
            baseline_cost=baseline,
            saved=baseline - total,
            savings=float(savings(total, baseline)),
            decision_rates=dict(zip(data.decisions, shares.tolist(), strict=True)),
            changed_rows=int(np.count_nonzero(knowing != choices)),
            assumed_cost=unknowing,
            regret=unknowing - total,
            within_limits=data.prices is not None
            or max(data.overruns(choices), default=0) <= 1 + 1e-9,
        )
        scenarios.append(scenario)
    return Sensitivity(name, assumed, scenarios)
