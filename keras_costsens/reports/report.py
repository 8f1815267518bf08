"""`kc.report`: the report for probabilities from any library."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.core import checks
from keras_costsens.core.counted_labels import counted_labels, only_counted, require_some
from keras_costsens.core.evaluate import costs_and_kind, is_multi_label
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.core.predictions import Predictions, has_class_axis
from keras_costsens.core.splits import group_numbers
from keras_costsens.limits.allocate import constraints_of
from keras_costsens.limits.error_limits import AnyLimit, has_guarantee, rate_limits_of
from keras_costsens.limits.guarantees import Guarantees
from keras_costsens.reports import number_text
from keras_costsens.reports.batched_report import judge_batches
from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.make_report import judge
from keras_costsens.reports.report_record import Report
from keras_costsens.reports.sampling_design import Design, are_enough


def report(
    labels: Any,
    probabilities: Any,
    costs: Any,
    *,
    policy: Any = None,
    limits: AnyLimit | Sequence[AnyLimit] = (),
    decisions: Any = None,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    ignore_class: int | None = None,
    multi_label: bool | None = None,
    seed: int = 0,
    trust_costs: bool = False,
    currency: str | None = None,
) -> Report:
    """What deciding by these probabilities saves, and how sure that is. It loads no Keras.

    Args:
        labels: Class indices `(N,)`; or the names of the classes, if `costs` has them.
            Sequences and maps have more axes, and the intervals resample whole examples.
        probabilities: `(N, K)`, or `(N,)` for class 1, on rows that their model has not seen. For
            several yes-or-no labels, `(N, L)`.
        costs: `(D, K)` or `(N, D, K)`; for several labels, also `(L, D, 2)`. A data frame's index
            names the decisions, and its columns the classes.
        policy: `(N,)`, today's decisions as indices or names, to compare with.
        limits: As for `allocate`, on these rows; the baseline obeys them too. Or, beside
            `decisions`, those that `find_prices` had, to show the rates that they came to.
        decisions: `(N,)`, indices or names, to judge in place of the cheapest under `costs`. Give
            them where the costs were not known beforehand.
        groups: `(N,)`, such as each row's customer. The intervals resample whole groups.
        times: `(N,)`, dates or numbers, for the savings by period.
        sample_weight: `(N,)`, or one for each label: how many each stands for.
        ignore_class: A label, such as -1 for padding, that does not count.
        multi_label: As for `evaluate`.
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
    seed = checks.check_count(seed, "seed", 0)
    matrix = CostMatrix.of(costs).by_indices()
    predictions, shape = _read(
        labels, probabilities, matrix, sample_weight, ignore_class, multi_label
    )
    assert predictions.costs is not None
    matrices = predictions.costs
    names, classes = matrix.names(matrices.shape)
    given, today = (
        None if values is None else _choices(values, name, matrix, names, predictions, shape)
        for name, values in (("decisions", decisions), ("policy", policy))
    )
    predictions = dataclasses.replace(predictions, given=given, policy=today)
    count, weights = shape[0], predictions.weights.reshape(shape[0], -1).sum(axis=1)
    counted = weights > 0
    limits, constraints, guarantees = checks.listed(limits), [], None
    if not has_guarantee(limits):
        constraints = constraints_of(limits, names, count)
    elif given is None:
        raise ValueError(
            "A limit on errors needs its price from other rows. Give `decisions=kc.decide("
            "probabilities, costs + prices)`, with the prices that `kc.find_prices` found there."
        )
    else:
        guarantees = Guarantees(rate_limits_of(limits, matrices, names, classes))
    if constraints and given is not None:
        raise ValueError("Give `limits` or `decisions`, not both.")
    if limits and (len(shape) > 1 or not counted.all()):
        raise ValueError(
            "`limits` need one prediction for each row, with a weight above 0. Flatten the "
            "arrays, and leave out the rows that do not count."
        )
    days, dated = None, False
    if times is not None:
        # Dates are read as a table's are.
        from keras_costsens.tabular.io.data_frames import read_times

        days, dated = read_times(times, count)
    design = Design(
        weights[counted],
        None if groups is None else group_numbers(groups, count)[counted],
        None if days is None else days[counted],
        dated,
    )
    if len(shape) > 1:
        return judge_batches([predictions], names, classes, seed, currency, trust_costs, design)

    require_some(weights)
    predictions = dataclasses.replace(predictions.counted(), examples=np.arange(counted.sum()))
    if given is None and not trust_costs:
        predictions.refuse_leaking_costs()
    rows = JudgedRows.of(predictions, names, classes, guarantees).replace(constraints=constraints)
    has_intervals = are_enough(np.bincount(rows.labels))
    design = dataclasses.replace(design, labels=rows.labels, has_intervals=has_intervals)
    described = f"{number_text.count(len(rows))} rows"
    return judge(rows, design, seed, currency=currency, _rows=described)


def _read(
    labels: Any,
    probabilities: Any,
    matrix: CostMatrix,
    sample_weight: Any,
    ignore_class: int | None,
    multi_label: bool | None,
) -> tuple[Predictions, tuple[int, ...]]:
    """The checked arrays, and the shape that they had with one entry for each prediction."""
    labels = checks.as_array(matrix.match_labels(labels), "labels")
    scores = checks.as_array(matrix.match_probabilities(probabilities), "probabilities")
    matrices = checks.as_array(matrix.values, "costs")
    checks.check_cost_shape(matrices.shape)
    if not has_class_axis(scores, labels, matrices, multi_label):
        scores = scores[..., None]
        could_be_labels = scores.ndim > 2
    else:
        could_be_labels = bool(multi_label)  # an axis of classes marks steps, as in the metrics
    shape = scores.shape[:-1]
    if could_be_labels or multi_label:
        spread, multi_label = costs_and_kind(matrices, shape, multi_label)
        indices, weights = counted_labels(labels, shape, 2, sample_weight, ignore_class, spread)
        multi_label = is_multi_label(indices, spread, weights, multi_label)
    predictions = Predictions.of(
        scores,
        labels,
        matrices,
        multi_label=bool(multi_label),
        sample_weight=sample_weight,
        ignore_class=ignore_class,
    )
    return predictions, shape


def _choices(
    given: Any,
    name: str,
    matrix: CostMatrix,
    decisions: list[str],
    predictions: Predictions,
    shape: tuple[int, ...],
) -> np.ndarray:
    """Indices of decisions, `(R, L)`."""
    indices = checks.as_array(matrix.match_decisions(given, name), name)
    if indices.shape != shape:
        raise ValueError(f"`{name}` must have shape {shape}. Received: shape {indices.shape}.")
    indices = only_counted(indices, predictions.weights.reshape(shape), 0)
    return checks.check_indices(indices, name, len(decisions)).reshape(predictions.labels.shape)
