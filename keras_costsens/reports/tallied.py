"""The report from a tally: for sequences, maps and several labels, and for data that streams."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from keras_costsens._utils.labels import require_some
from keras_costsens.decisions import bayes_rule
from keras_costsens.evaluation import (
    Evaluation,
    chosen_values,
    outcome_costs,
    savings,
    weighted_evaluation,
)
from keras_costsens.predictions import Predictions
from keras_costsens.reports import amounts, calibration
from keras_costsens.reports.cross_tables import breakdown_of, policy_of, rates_of
from keras_costsens.reports.design import Design, are_enough, numbered
from keras_costsens.reports.figures import Figures, LabelCost
from keras_costsens.reports.judging import warnings_on
from keras_costsens.reports.periods import by_period
from keras_costsens.reports.report import Report, Split
from keras_costsens.reports.resampling import Saving, savings_over
from keras_costsens.reports.tally import ExampleSums, Tally
from keras_costsens.reports.unseen_rows import Outcomes, chances_of, costs_by_class
from keras_costsens.reports.wording import Wording


def judge_tally(
    tally: Tally,
    seed: int,
    currency: str | None,
    trust_costs: bool,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    dated: bool = False,
) -> Report:
    """`groups` and `times` have an entry for each example."""
    sums = tally.sums()
    require_some(sums.weights)
    counted = sums.weights > 0
    sums = ExampleSums._make(part[counted] for part in sums)
    units = np.arange(len(sums.paid)) if groups is None else numbered(groups[counted])
    has_intervals = are_enough(tally.by_class.rows.sum(axis=0))
    own_times = None if times is None else times[counted]
    design = Design(sums.weights, units, own_times, dated, has_intervals=has_intervals)
    sample, choices = tally.sample()
    if not (trust_costs or tally.are_decisions_given):
        sample.refuse_leaking_costs()
    sample_times = None if times is None else times[sample.examples]
    if groups is not None:
        sample = dataclasses.replace(sample, examples=groups[sample.examples])
    rivals = {"policy": sums.policy} if tally.changes else {}
    constants = np.broadcast_to(sums.outcomes.sum(axis=0).argmin(axis=1), choices.shape)
    outcomes = _outcomes(sample, choices, {"baseline": constants}, tally.counted_rows / len(sample))
    over = savings_over({**rivals, "baseline": sums.outcomes}, sums.paid, design, seed, outcomes)
    if not tally.are_decisions_given:
        drawn = Design(
            sample.weights.sum(axis=1),
            numbered(sample.examples),
            sample_times,
            dated,
            has_intervals=has_intervals,
        )
        over |= _over_other_probabilities(sample, choices, drawn, float(sums.paid.sum()), seed)
    figures = _figures(tally, sums, design, sample, choices, over)
    figures = dataclasses.replace(figures, grouped=groups is not None)

    rows, notes = f"{amounts.count(figures.test_rows)} rows", []
    if figures.predictions:
        each = "labels" if figures.by_label else "predictions"
        rows = f"{amounts.count(figures.test_rows)} examples"
        rows += f" ({amounts.count(figures.predictions)} {each})"
    if len(sample) < tally.counted_rows:
        notes.append(
            "The check of calibration, the costs alone and the accuracy on the highest stakes are "
            f"estimated from a random {amounts.percent(len(sample) / tally.counted_rows)} of the "
            "predictions. The other figures count them all."
        )
    resampled = int(units.max()) + 1 if figures.predictions or figures.grouped else None
    warnings = warnings_on(Wording(figures, currency), sample, tally.classes, resampled)
    return Report(
        figures,
        tally.classes,
        tally.decisions,
        Split("none", rows),
        seed,
        warnings=warnings,
        notes=notes,
        currency=currency,
    )


def _outcomes(
    sample: Predictions, choices: np.ndarray, rivals: Mapping[str, np.ndarray], scale: float = 1
) -> Outcomes:
    """Each prediction of the sample stands for `scale` of them, as its weight does."""
    counted = sample.weights > 0

    def costs_of(decisions: np.ndarray) -> np.ndarray:
        assert sample.costs is not None
        weights = sample.weights[counted, None] / scale
        return costs_by_class(sample.costs, decisions)[counted] * weights

    chances = scale * chances_of(sample.probabilities()[counted], sample.labels[counted])
    return Outcomes(chances, costs_of(choices), {n: costs_of(each) for n, each in rivals.items()})


def _figures(
    tally: Tally,
    sums: ExampleSums,
    design: Design,
    sample: Predictions,
    choices: np.ndarray,
    over: dict[str, Saving],
) -> Figures:
    decisions, weight, total = tally.decisions, sums.weights.sum(), float(sums.paid.sum())
    baseline = over["baseline"].cost
    by_constant = sums.outcomes.sum(axis=0)
    constants = by_constant.argmin(axis=1)
    shares = np.bincount(constants, minlength=len(decisions)) / len(constants)
    baseline_paid = sums.outcomes[:, np.arange(len(constants)), constants].sum(axis=1)
    by_label = [
        LabelCost(label, float(paid), float(by_constant[label, constant]), decisions[constant])
        for label, (paid, constant) in enumerate(zip(tally.paid_by_label, constants, strict=True))
    ]
    predictions = int(tally.by_class.rows.sum())
    accuracy = float(tally.right / weight)
    return Figures(
        test_rows=tally.counted_examples,
        grouped=False,
        evaluation=Evaluation(
            total_cost=total,
            baseline_cost=baseline,
            savings=float(savings(baseline - over["baseline"].saved, baseline)),
            accuracy=accuracy,
            top_accuracy=_top_accuracy(sample, choices, accuracy),
        ),
        constant_decision=None if np.ptp(constants) else decisions[constants[0]],
        baseline_rates={decisions[each]: float(shares[each]) for each in np.unique(constants)},
        constant_costs=dict(zip(decisions, by_constant.sum(axis=0).tolist(), strict=True)),
        saving=over["baseline"],
        costs_alone=over.get("costs alone"),
        perfect_cost=float(tally.perfect_cost),
        rates=rates_of(tally.by_class, decisions),
        breakdown=breakdown_of(tally.by_class, decisions, tally.classes),
        policy=policy_of(tally.changes, decisions, over["policy"]) if tally.changes else None,
        periods=by_period(design, sums.paid, baseline_paid),
        brier=float(tally.brier / weight),
        calibration=calibration.calibration_bins(sample),
        miscalibration=over.get("recalibrated"),
        predictions=predictions if predictions > tally.counted_examples else None,
        by_label=by_label if len(by_label) > 1 else (),
    )


def _over_other_probabilities(
    sample: Predictions, choices: np.ndarray, design: Design, total: float, seed: int
) -> dict[str, Saving]:
    """The savings over deciding by recalibrated probabilities, and by the base rates."""
    assert sample.costs is not None
    costs, others = sample.costs.astype(float, copy=False), {}
    if (better := calibration.recalibrated(sample, seed)) is not None:
        others["recalibrated"] = better
    if sample.has_row_costs and (costs != costs[0]).any():
        others["costs alone"] = np.broadcast_to(sample.base_rates(), sample.scores.shape)
    if not others:
        return {}
    outcomes = outcome_costs(sample.labels, costs) * sample.weights[..., None]
    theirs = {name: bayes_rule(probabilities, costs) for name, probabilities in others.items()}
    rivals = {name: chosen_values(outcomes, each).sum(axis=1) for name, each in theirs.items()}
    paid = chosen_values(outcomes, choices).sum(axis=1)
    found = savings_over(rivals, paid, design, seed, _outcomes(sample, choices, theirs))
    # The sample estimates the difference; the cost that it is a difference from is known.
    return {
        name: dataclasses.replace(each, cost=total + each.saved) for name, each in found.items()
    }


def _top_accuracy(sample: Predictions, choices: np.ndarray, accuracy: float) -> float:
    assert sample.costs is not None
    if sample.costs.ndim == 2:
        return accuracy  # all the stakes are tied
    return weighted_evaluation(sample.labels, choices, sample.costs, sample.weights).top_accuracy
