"""What the limits cost, and what more room would be worth."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens._utils.notes import Notes
from keras_costsens.core.decisions import expectation
from keras_costsens.limits.constraints import Constraint, in_whole_rows
from keras_costsens.limits.prices import InfeasibleError
from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.number_text import money
from keras_costsens.reports.resampling import Result, difference, savings_over
from keras_costsens.reports.sampling_design import Design

_MULTIPLES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3)
_FAR = 0.25


@dataclasses.dataclass(frozen=True)
class Point:
    """With one limit at `multiple` times its size. `saved` is over the report's own baseline."""

    multiple: float
    allowed: float
    total_cost: float
    saved: float


@dataclasses.dataclass(frozen=True)
class LimitUse:
    """`allowed` and `used` are over all the rows judged. `price` is the mean over any groups."""

    limit: str
    decision: str
    allowed: float
    used: float
    price: float
    curve: Sequence[Point]


def limit_uses(data: JudgedRows, baseline_cost: float) -> list[LimitUse]:
    uses = []
    for place, (limit, price) in enumerate(zip(data.constraints, data.plan.prices, strict=True)):
        curve = []
        for multiple in _MULTIPLES:
            constraints = list(data.constraints)
            constraints[place] = _resized(limit, multiple)
            changed = data.replace(constraints=constraints, prices=None)
            try:
                total = float(data.paid(changed.choices).sum())
            except InfeasibleError:
                continue
            allowed = float(constraints[place].capacity.sum())
            curve.append(Point(multiple, allowed, total, float(difference(baseline_cost, total))))
        uses.append(
            LimitUse(
                limit=limit.name,
                decision=data.decisions[limit.decision],
                allowed=float(limit.capacity.sum()),
                used=float(limit.times(data.weights).used(data.choices).sum()),
                price=float(price.mean()),
                curve=curve,
            )
        )
    return uses


def without_limits(data: JudgedRows, design: Design, seed: int) -> Result | None:
    """What the decisions would then save, over a baseline that has none either."""
    if not data.constraints:
        return None
    free = data.replace(constraints=(), prices=None)
    rivals, outcomes = {"baseline": free.decision_costs}, free.outcomes({}, free.constants)
    over = savings_over(rivals, free.paid(free.choices), design, seed, outcomes)
    return Result.of(over["baseline"])


def _resized(limit: Constraint, multiple: float) -> Constraint:
    resized = limit.times(capacity=multiple)
    if (limit.usage == 1).all() and not (limit.capacity % 1).any():
        return dataclasses.replace(resized, capacity=in_whole_rows(resized.capacity))
    return resized


def on_stored_prices(
    choices: np.ndarray, prices: Sequence[float], data: JudgedRows, notes: Notes
) -> None:
    """Note how near the limits the decisions came that a service would make."""
    for limit, price in zip(data.constraints, prices, strict=False):  # there may be no prices
        usage = limit.usage * data.weights
        used, allowed = usage[choices == limit.decision].sum(), limit.capacity.sum()
        text = (
            f"One row at a time, a stored price meets the limit of {limit.name} on average only: "
            f"these rows used {money(used)} of {money(allowed)} that way."
        )
        noise = np.sqrt(allowed * (usage @ usage) / (usage.sum() or 1))
        miss = abs(used - allowed) if price else used - allowed
        if miss <= max(_FAR * allowed, 3 * noise):
            notes.note(text)
            continue
        text += " That is far off, as happens where the rows have changed or many of them tie."
        if data.prices is not None and used > allowed:
            text += " The baseline is given as much room. To enforce it, leave out `by_price=True`."
        notes.warn(text)


def limit_warnings(data: JudgedRows) -> list[str]:
    if not data.constraints:
        return []
    found = []
    if (data.allowed_shares.sum(axis=1) < 1 - 1e-9).any():
        found.append("No decisions at random can meet all the limits, so the baseline exceeds one.")
    weights = data.weights if data.ratios is None else data.weights / data.ratios[data.labels]
    for limit in data.constraints:
        room = limit.capacity[limit.groups]
        too_heavy = (limit.usage <= room) & (limit.usage * weights > room)
        if weights[too_heavy].sum() > _FAR * weights.sum():
            found.append(
                f"Many rows weigh more than the limit of {limit.name} allows. A row is decided "
                "whole, so the figures understate what the rows behind it could save."
            )
    return found


def likeliest_first(data: JudgedRows) -> np.ndarray:
    """The usual way with one limit and two classes: by probability alone, until the limit is full.

    The other rows get the cheapest of the other decisions.
    """
    limit = data.constraints[0].times(data.blind_weights())
    barred = np.where(np.arange(len(data.decisions)) == limit.decision, 1e100, 0)
    choices = (expectation(data.probabilities, data.foreseen_costs) + barred).argmin(axis=1)
    # The limited decision is for the class in which it gains most over the commonest other one.
    usual, costs = np.bincount(choices).argmax(), data.foreseen_costs.reshape(-1, len(barred), 2)
    helped = (costs[:, usual] - costs[:, limit.decision]).sum(axis=0).argmax()
    rows = np.random.default_rng(0).permutation(len(data))
    queue, running = limit.queue(rows, data.probabilities[rows, helped])
    choices[queue[running <= limit.capacity[limit.groups[queue]]]] = limit.decision
    return choices
