"""The one way to a report: from what each decision would have cost on each row."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from keras_costsens.evaluation import Evaluation, weighted_evaluation
from keras_costsens.predictions import Predictions
from keras_costsens.reports import calibration
from keras_costsens.reports.calibration import mean_auc
from keras_costsens.reports.cross_tables import breakdown_of, policy_of, rates_of
from keras_costsens.reports.design import FEWEST_OUTSIDE, Design, are_enough
from keras_costsens.reports.figures import Figures, LabelCost
from keras_costsens.reports.judged_rows import JudgedRows, cheapest_constants
from keras_costsens.reports.limits import (
    likeliest_first,
    limit_uses,
    limit_warnings,
    without_limits,
)
from keras_costsens.reports.periods import by_period
from keras_costsens.reports.report import Report, Split
from keras_costsens.reports.resampling import savings_over
from keras_costsens.reports.tally import Tally
from keras_costsens.reports.wording import Wording

_FEWEST_GROUPS = 20
_BACKWARDS_AUC = 0.4


def judge(
    rows: JudgedRows,
    design: Design,
    split: Split,
    seed: int,
    currency: str | None,
    suspects: Sequence[str] = (),
    tally: Tally | None = None,
) -> Report:
    """The report on these rows; or on those of a `tally`, of which they are then a sample.

    `suspects` are the columns that the result rests on, in case it is too good.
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
    outcomes = rows.outcomes({**rows.rivals, **others}, constants)
    outcomes = outcomes._replace(chances=scale * outcomes.chances)
    over = savings_over(rivals, tally.paid, design, seed, outcomes)

    saving, weight = over["baseline"], tally.weights.sum()
    accuracy = top_accuracy = float(tally.right / weight)
    if rows.costs.ndim > 2:  # under one matrix, all the stakes are tied
        found = weighted_evaluation(rows.labels, rows.choices, rows.costs, rows.weights)
        top_accuracy = found.top_accuracy
    shares = dict(zip(decisions, rows.baseline_shares(constants).tolist(), strict=True))
    policies = {
        name: policy_of(changes, decisions, over[name]) for name, changes in tally.changes.items()
    }
    by_label = [
        LabelCost(label, float(paid), float(baseline[:, label].sum()), decisions[constants[label]])
        for label, paid in enumerate(tally.paid_by_label)
    ]
    test_rows, count = split.test_rows or len(rows), int(tally.by_class.rows.sum())
    figures = Figures(
        test_rows=test_rows,
        grouped=design.groups is not None,
        evaluation=Evaluation(
            float(tally.paid.sum()), saving.cost, saving.savings, accuracy, top_accuracy
        ),
        constant_decision=None if np.ptp(constants) else decisions[constants[0]],
        baseline_rates={name: share for name, share in shares.items() if share > 1e-12},
        constant_costs=dict(zip(decisions, tally.constant_costs.sum(axis=0).tolist(), strict=True)),
        saving=saving,
        costs_alone=over.get("costs alone"),
        perfect_cost=float(tally.perfect_cost),
        rates=rates_of(tally.by_class, decisions),
        breakdown=breakdown_of(tally.by_class, decisions, rows.classes),
        policy=policies.get("policy"),
        rival=policies.get("rival"),
        limits=limit_uses(rows, saving.cost),
        without_limits=without_limits(rows, design, seed),
        likeliest_first=over.get("likeliest"),
        periods=by_period(design, tally.paid, baseline.sum(axis=1), outcomes),
        brier=float(tally.brier / weight),
        calibration=calibration.calibration_bins(predictions),
        miscalibration=over.get("recalibrated"),
        predictions=count if count > test_rows else None,
        by_label=by_label if len(by_label) > 1 else (),
    )
    groups = int(design.units.max()) + 1 if figures.predictions or figures.grouped else None
    warnings = warnings_on(Wording(figures, currency), predictions, rows.classes, groups, suspects)
    warnings += limit_warnings(rows)
    return Report(figures, rows.classes, decisions, split, seed, warnings, currency=currency)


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
    if (better := calibration.recalibrated(predictions, seed)) is not None:
        found["recalibrated"] = rows.replace(probabilities=better.reshape(shape)).choices
    costs = rows.costs if rows.typical_costs is None else rows.typical_costs
    varying = [each.usage for each in rows.constraints]
    if costs.ndim > rows.probabilities.ndim:
        varying.append(costs)
    if any((values != values[0]).any() for values in varying):
        rates = np.broadcast_to(predictions.base_rates(), shape)
        plain = rows.replace(probabilities=rates, deciding_costs=costs, prices=None)
        found["costs alone"] = plain.choices
    return found


def _too_good(figures: Figures, columns: Sequence[str]) -> str:
    rests = f" It rests on {', '.join(map(repr, columns))}." if columns else ""
    return (
        f"The result is nearly perfect: it saves {figures.share_of_possible:.1%} of what knowing "
        f"every label would.{rests} Check that nothing behind it is known only after the outcome."
    )


def _too_few(figures: Figures, classes: Sequence[str]) -> list[str]:
    sizes = Counter(dict.fromkeys(classes, 0))
    for cell in figures.breakdown:
        sizes[cell.truth] += cell.rows
    if are_enough(np.array(list(sizes.values()))):
        return []
    (commonest, size), (second, _), *others = sizes.most_common()
    kind = f"outside class {commonest!r}" if others else f"of class {second!r}"
    return [
        f"No interval is shown, as none would hold. That would take {FEWEST_OUTSIDE} rows {kind} "
        f"among those judged, and there are {sizes.total() - size}."
    ]


def warnings_on(
    wording: Wording,
    predictions: Predictions,
    classes: Sequence[str],
    groups: int | None,
    suspects: Sequence[str] = (),
) -> list[str]:
    """`groups` is how many the intervals resample, if those are not single predictions."""
    figures, found = wording.figures, []
    counted = predictions.weights > 0
    labels = predictions.labels[counted]
    if not np.ptp(labels):
        found.append(
            f"Every row that was judged is of class {classes[labels[0]]!r}, so the "
            "figures say little. Are the latest outcomes known yet?"
        )
    elif figures.is_nearly_perfect:
        found.append(_too_good(figures, suspects))
    found += _too_few(figures, classes)
    if figures.miscalibration:
        found.append(wording.calibration())
        if mean_auc(labels, predictions.probabilities()[counted]) < _BACKWARDS_AUC:
            found.append("The probabilities rank the rows backwards. Are they another class's?")
    if groups is not None and groups < _FEWEST_GROUPS:
        units = "groups" if figures.grouped else "examples"
        found.append(f"The intervals are rough, as the number of {units} is only {groups}.")
    return found
