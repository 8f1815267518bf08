"""Any library's decisions, where each decision has a measured cost and there is no class."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.core import checks, measured_costs
from keras_costsens.core.counted_labels import require_some
from keras_costsens.core.decisions import argmax_rule
from keras_costsens.core.predictions import Predictions
from keras_costsens.core.splits import group_numbers
from keras_costsens.limits.allocate import Allocation, Limit, constraints_of
from keras_costsens.limits.prices import solve
from keras_costsens.reports.batched_report import judge_batches
from keras_costsens.reports.report_record import Report
from keras_costsens.reports.sampling_design import Design

__all__ = ["allocate", "report"]


def report(
    decisions: Any,
    costs: Any,
    *,
    policy: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    currency: str | None = None,
    seed: int = 0,
) -> Report:
    """What some decisions save over the cheapest single one, and how sure that is.

    It loads no Keras.

    Args:
        decisions: `(N,)`, indices or names, from a model that has not seen these rows.
        costs: `(N, D)`: what each decision cost on each row, as measured or from
            `kc.costs.from_trial`. The columns of a data frame name the decisions.
        policy: `(N,)`, today's decisions or another model's, to compare with.
        groups: `(N,)`, such as each row's customer. The intervals resample whole groups.
        sample_weight: `(N,)`: how many rows each stands for.
        currency: The unit to show beside the amounts, such as "$" or "seconds".
        seed: For the bootstrap.

    Returns:
        The same report as `kc.report` gives, without its parts on classes.

    Example:
        >>> import keras_costsens as kc
        >>> kc.policy.report([0, 1, 1], [[1, 9], [8, 2], [3, 4]]).saved
        5.0
    """
    values = measured_costs.check_measured(costs)
    names = measured_costs.decision_names(measured_costs.column_names(costs), values.shape[1])
    values, weights = measured_costs.counted_costs(values, sample_weight)
    require_some(weights)
    columns = list(getattr(costs, "columns", range(len(names))))
    given = measured_costs.decision_indices(decisions, columns, len(values), "decisions")
    rows = Predictions.without_classes(values, weights, given)
    if policy is not None:
        today = measured_costs.decision_indices(policy, columns, len(values), "policy")
        rows = dataclasses.replace(rows, policy=today[:, None])
    counted = weights > 0
    units = None if groups is None else group_numbers(groups, len(values))[counted]
    seed, design = checks.check_count(seed, "seed", 0), Design(weights[counted], units)
    return judge_batches([rows], names, (), seed, currency, trust_costs=True, design=design)


def allocate(expected_costs: Any, limits: Limit | Sequence[Limit]) -> Allocation:
    """`kc.allocate`, for the expected costs of any model. It loads no Keras.

    Args:
        expected_costs: `(N, D)`. The columns of a data frame name the decisions. A constant added
            to a row changes no decision, so regrets will do.
        limits: Any number of `kc.Limit`s.

    Returns:
        A record of `decisions`, which are indices, and of `expected_cost`, `bound` and `prices`.

    Example:
        >>> import keras_costsens as kc
        >>> plan = kc.policy.allocate([[5, 1], [9, 2], [4, 3]], kc.Limit(1, at_most=1))
        >>> plan.decisions.tolist(), plan.expected_cost
        ([0, 1, 0], 11.0)
    """
    expected = measured_costs.check_measured(expected_costs, "expected_costs")
    checks.require(np.isfinite(expected), expected, "expected_costs", "finite")
    columns = measured_costs.column_names(expected_costs)
    names = measured_costs.decision_names(columns, expected.shape[1])
    constraints = constraints_of(limits, names, len(expected))
    return Allocation.of(solve(expected, constraints, argmax_rule(-expected)))
