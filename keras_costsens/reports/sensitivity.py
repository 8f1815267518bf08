"""How the decisions and their savings move with a number that was only assumed."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.resampling import Result, savings_over
from keras_costsens.reports.sampling_design import Design

_STEPS = 9
_LITTLE = 0.05  # of the saving


@dataclasses.dataclass(frozen=True)
class Scenario(Result):
    """If `value` is the truth.

    Attributes:
        total_cost: Of the decisions made knowing that; as are `saved`, `savings` and the rates.
        changed_rows: Those that then get another decision than under the assumed value.
        assumed_cost: Of the decisions made under the assumed value.
        regret: `assumed_cost` less `total_cost`: what it costs to have assumed wrongly.
        within_limits: Whether those decisions still are, as a budget may use the number too.
    """

    value: float
    decision_rates: Mapping[str, float]
    changed_rows: int
    assumed_cost: float
    regret: float
    within_limits: bool
    regret_interval: Sequence[float]


@dataclasses.dataclass(frozen=True)
class Sensitivity:
    """`about_as_good` is the range around `assumed` in which knowing better would add little."""

    name: str
    assumed: float
    scenarios: Sequence[Scenario]
    about_as_good: Sequence[float]


def sensitivity(
    name: str,
    ends: Sequence[float],
    assumed: float,
    data_at: Callable[[float], JudgedRows],
    choices: np.ndarray,
    design: Design,
    seed: int,
) -> Sensitivity:
    """`choices` are the decisions under the `assumed` value, which is always among those shown."""
    steps = [float(f"{step:.12g}") for step in np.linspace(ends[0], ends[1], _STEPS)]
    scenarios = []
    for value in sorted({*steps, assumed}):
        data = data_at(value)
        knowing = data.choices
        shares = np.bincount(knowing, data.weights, len(data.decisions)) / data.weights.sum()
        rivals = {"baseline": data.baselines, "assuming": data.paid(choices)}
        outcomes = data.outcomes({"assuming": choices}, data.constants)
        saving, regret = savings_over(rivals, data.paid(knowing), design, seed, outcomes).values()
        scenario = Scenario.of(
            saving,
            value=value,
            decision_rates=dict(zip(data.decisions, shares.tolist(), strict=True)),
            changed_rows=int(np.count_nonzero(knowing != choices)),
            assumed_cost=regret.cost,
            regret=regret.saved,
            regret_interval=regret.saved_interval,
            within_limits=data.prices is not None or data.are_allowed(choices),
        )
        scenarios.append(scenario)
    below = [case for case in reversed(scenarios) if case.value < assumed]
    above = [case for case in scenarios if case.value > assumed]
    ends = [_last_as_good(cases, assumed) for cases in (below, above)]
    return Sensitivity(name, assumed, scenarios, ends)


def _last_as_good(cases: Sequence[Scenario], assumed: float) -> float:
    """`cases` lead away from the assumed value."""
    as_good = itertools.takewhile(
        lambda case: case.within_limits and case.regret <= _LITTLE * abs(case.saved), cases
    )
    return [assumed, *(case.value for case in as_good)][-1]
