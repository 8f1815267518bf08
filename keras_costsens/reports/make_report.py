"""The one way to a report: from what each decision would have cost on each row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.core.evaluate import savings, weighted_evaluation
from keras_costsens.core.predictions import Predictions
from keras_costsens.reports import miscalibration
from keras_costsens.reports.cross_tables import breakdown_of, class_rates_of, policy_of, rates_of
from keras_costsens.reports.guarantee_use import guarantee_uses
from keras_costsens.reports.judged_rows import JudgedRows, cheapest_constants
from keras_costsens.reports.limit_use import (
    likeliest_first,
    limit_uses,
    limit_warnings,
    without_limits,
)
from keras_costsens.reports.periods import by_period
from keras_costsens.reports.report_record import CostsAlone, LabelCost, Report
from keras_costsens.reports.report_warnings import warnings_on
from keras_costsens.reports.resampling import ExtraCost, Saving, savings_over
from keras_costsens.reports.sampling_design import Design
from keras_costsens.reports.tally import Tally


def judge(
    rows: JudgedRows,
    design: Design,
    seed: int,
    suspects: Sequence[str] | None = (),
    tally: Tally | None = None,
    **fields: Any,
) -> Report:
    """The report on these rows; or on those of a `tally`, of which they are then a sample.

    `suspects` are the columns that the result rests on, in case it is too good; None if the user
    has vouched for them. `fields` are those of the report that only the caller knows.
    """
    if tally is None:
        tally = Tally(len(rows), like=rows)
        tally.add(rows)
    decisions, scale = rows.decisions, tally.rows / len(rows)
    constants = cheapest_constants(tally.baselines.sum(axis=0), tally.constant_costs)
    baseline = tally.baselines[:, np.arange(len(constants)), constants]
    predictions = rows.predictions(design.units)

    others = _other_ways_to_decide(rows, predictions, seed)
    rivals = {"baseline": tally.baselines, **tally.rivals}
    for name, theirs in others.items():
        # The sample gives the difference from a cost that is known.
        extra = scale * (rows.paid(theirs) - rows.paid(rows.choices))
        rivals[name] = tally.paid + np.bincount(rows.examples, extra, len(tally.paid))
    outcomes = rows.outcomes({**rows.all_rivals, **others}, constants)
    outcomes = outcomes._replace(chances=scale * outcomes.chances)
    over = savings_over(rivals, tally.paid, design, seed, outcomes)

    saving = over["baseline"]
    shares = dict(zip(decisions, rows.baseline_shares(constants).tolist(), strict=True))
    policies = {
        name: policy_of(changes, decisions, over[name]) for name, changes in tally.changes.items()
    }
    by_label = [
        LabelCost(label, float(paid), float(baseline[:, label].sum()), decisions[constants[label]])
        for label, paid in enumerate(tally.paid_by_label)
    ]
    costs_alone = None
    if alone := over.get("costs alone"):
        saved = saving.cost - alone.cost
        costs_alone = CostsAlone(alone.cost, saved, alone.saved, alone.saved_interval)
    report = Report(
        **{"test_rows": len(rows), **fields},
        **(_on_classes(rows, tally, predictions) if rows.classes else {}),
        classes=rows.classes,
        decisions=decisions,
        seed=seed,
        total_cost=float(tally.paid.sum()),
        baseline_cost=saving.cost,
        savings=saving.savings,
        by_label=by_label if len(by_label) > 1 else (),
        constant_decision=None if np.ptp(constants) else decisions[constants[0]],
        baseline_rates={name: share for name, share in shares.items() if share > 1e-12},
        constant_costs=dict(zip(decisions, tally.constant_costs.sum(axis=0).tolist(), strict=True)),
        saved=saving.saved,
        savings_interval=saving.savings_interval,
        saved_interval=saving.saved_interval,
        next_savings_interval=_for_as_many_again(saving, tally.perfect_cost),
        costs_alone=costs_alone,
        perfect_cost=float(tally.perfect_cost),
        decision_rates=rates_of(tally.by_class, decisions),
        policy_cost=over["policy"].cost if "policy" in over else None,
        policy=policies.get("policy"),
        against=policies.get("rival"),
        limits=limit_uses(rows, saving.cost),
        guarantees=guarantee_uses(rows, tally, design, over, constants[0]),
        without_limits=without_limits(rows, design, seed),
        likeliest_first=over.get("likeliest"),
        periods=by_period(design, tally.paid, baseline.sum(axis=1), outcomes),
        miscalibration=ExtraCost.of(over["recalibrated"]) if "recalibrated" in over else None,
        _policy_keeps_limits="policy" not in rows.rivals or rows.are_allowed(rows.rivals["policy"]),
        _are_given=rows.given is not None,
        _grouped=design.groups is not None,
    )
    report.warnings = [*warnings_on(report, design, suspects), *limit_warnings(rows)]
    return report


def _on_classes(rows: JudgedRows, tally: Tally, predictions: Predictions) -> dict[str, Any]:
    """The fields of the report that measured costs do not have."""
    weight = tally.weights.sum()
    accuracy = top_accuracy = float(tally.right / weight)
    if rows.costs.ndim > 2:  # under one matrix, all the stakes are tied
        found = weighted_evaluation(rows.labels, rows.choices, rows.costs, rows.weights)
        top_accuracy = found.top_accuracy
    by_class = class_rates_of(tally.by_class, rows)
    aucs = [each.auc for each in by_class if not math.isnan(each.auc)]
    return {
        "by_class": by_class,
        "auc": float(np.mean(aucs or math.nan)),
        "accuracy": accuracy,
        "top_accuracy": top_accuracy,
        "breakdown": breakdown_of(tally.by_class, rows.decisions, rows.classes),
        "brier": float(tally.brier / weight),
        "calibration": miscalibration.calibration_bins(predictions),
    }


def _for_as_many_again(saving: Saving, perfect_cost: float) -> list[float]:
    """The interval of the savings on new rows. Their own luck doubles the variance."""
    ends = saving.savings + 2**0.5 * (np.array(saving.savings_interval) - saving.savings)
    most = np.maximum(savings(perfect_cost, saving.cost), saving.savings_interval[1])
    return np.minimum(ends, most).tolist()


def _other_ways_to_decide(
    rows: JudgedRows, predictions: Predictions, seed: int
) -> dict[str, np.ndarray]:
    """By recalibrated probabilities, by the costs alone, and by filling a limit in order."""
    if rows.given is not None:
        return {}
    found = {}
    if len(rows.constraints) == 1 and len(rows.classes) == 2:
        found["likeliest"] = likeliest_first(rows)
    shape = rows.probabilities.shape
    if (better := miscalibration.recalibrated(predictions, seed)) is not None:
        found["recalibrated"] = rows.replace(probabilities=better.reshape(shape)).choices
    costs = rows.costs if rows.typical_costs is None else rows.typical_costs
    varying = [each.usage for each in rows.constraints]
    if costs.ndim > rows.probabilities.ndim:
        varying.append(costs)
    if rows.guarantees is None and any((values != values[0]).any() for values in varying):
        rates = np.broadcast_to(predictions.base_rates(), shape)
        plain = rows.replace(probabilities=rates, deciding_costs=costs, prices=None)
        found["costs alone"] = plain.choices
    return found
