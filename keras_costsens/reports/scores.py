"""`kc.report`: the report for probabilities from any library."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens._utils import checks, named_costs
from keras_costsens.decisions import checked_inputs
from keras_costsens.evaluation import checked_labels
from keras_costsens.leakage import refuse_leaking_costs
from keras_costsens.limits.allocation import Limit, constraints_of
from keras_costsens.reports import amounts
from keras_costsens.reports.cases import Cases
from keras_costsens.reports.judging import judge_cases
from keras_costsens.reports.report import Report, Split
from keras_costsens.tables.frames import group_numbers, read_times


def report(
    labels: Any,
    probabilities: Any,
    costs: Any,
    *,
    policy: Any = None,
    limits: Limit | Sequence[Limit] = (),
    decisions: Any = None,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    seed: int = 0,
    trust_costs: bool = False,
    currency: str | None = None,
) -> Report:
    """What deciding by these probabilities saves, and how sure that is. It loads no Keras.

    Args:
        labels: Class indices `(N,)`; or the names of the classes, if `costs` has them.
        probabilities: `(N, K)`, or `(N,)` for class 1, on rows that their model has not seen.
        costs: `(D, K)` or `(N, D, K)`. A data frame's index names the decisions, and its columns
            the classes.
        policy: `(N,)`, today's decisions as indices or names, to compare with.
        limits: As for `allocate`, on these rows. The baseline obeys them too.
        decisions: `(N,)`, indices or names, to judge in place of the cheapest under `costs`. Give
            them where the costs were not known beforehand.
        groups: `(N,)`, such as each row's customer. The intervals resample whole groups.
        times: `(N,)`, dates or numbers, for the savings by period.
        sample_weight: `(N,)`, how many rows each stands for.
        seed: For the bootstrap.
        trust_costs: Go on where the costs seem to give the label away, but are known in time.
        currency: The unit to show beside the amounts, such as "$" or "EUR".

    Returns:
        A report with `summary`, `warnings`, `to_dict()` and `to_html()`. A notebook shows it.

    Example:
        >>> import keras_costsens as kc
        >>> result = kc.report([0, 0, 1], [0.1, 0.3, 0.6], [[0, 5], [1, 0]], policy=[1, 1, 0])
        >>> result.to_dict()["total_cost"], result.to_dict()["policy_cost"]
        (1.0, 7.0)
    """
    probabilities, matrices = checked_inputs(probabilities, costs)
    if probabilities.ndim != 2 or not len(probabilities):
        raise ValueError(
            f"`probabilities` must have shape (N, K). Received: shape {probabilities.shape}."
        )
    count, (names, classes) = len(probabilities), named_costs.axis_names(costs, matrices.shape)
    constraints = constraints_of(limits, names, count)
    if constraints and decisions is not None:
        raise ValueError("Give `limits` or `decisions`, not both.")
    labels = checked_labels(named_costs.labels_and_costs(labels, costs)[0], (count,), len(classes))
    labels = _one_per_row(labels, "labels", count)
    if decisions is None and not trust_costs:
        refuse_leaking_costs(labels, matrices, probabilities)
    days, dated = (None, False) if times is None else read_times(times, count)
    cases = Cases(
        labels=labels,
        costs=matrices,
        deciding_costs=matrices,
        typical_costs=matrices,
        classes=classes,
        decisions=names,
        weights=_weights(sample_weight, count),
        groups=None if groups is None else group_numbers(groups, count),
        times=days,
        dated=dated,
        policy=None if policy is None else _choices(policy, "policy", costs, names, count),
        constraints=constraints,
        given=None if decisions is None else _choices(decisions, "decisions", costs, names, count),
    )
    probabilities = probabilities / probabilities.sum(axis=1, keepdims=True)
    split = Split("none", f"{amounts.count(count)} rows")
    seed = checks.check_count(seed, "seed", 0)
    return judge_cases(probabilities, cases.decide(probabilities), cases, split, seed, currency)


def _choices(given: Any, name: str, costs: Any, decisions: list[str], count: int) -> np.ndarray:
    indices = named_costs.decision_indices(given, costs, name)
    return _one_per_row(checks.check_indices(indices, name, len(decisions)), name, count)


def _one_per_row(values: np.ndarray, name: str, count: int) -> np.ndarray:
    if values.shape != (count,):
        raise ValueError(f"`{name}` must have shape ({count},). Received: shape {values.shape}.")
    return values


def _weights(sample_weight: Any, count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(count)
    weights = checks.check_weights(sample_weight, count).astype(np.float64)
    checks.require(weights > 0, weights, "sample_weight", "above 0; leave other rows out")
    return weights
