"""From labelled rows, and a model or anyone's probabilities, to a report."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from keras_costsens.decisions import reweighted
from keras_costsens.predictions import Predictions
from keras_costsens.reports.assumptions import Sensitivity, sensitivity
from keras_costsens.reports.calibration import mean_auc
from keras_costsens.reports.evaluation_data import Choices, EvaluationData
from keras_costsens.reports.figures import Figures, figures_of
from keras_costsens.reports.limits import limit_warnings, on_stored_prices
from keras_costsens.reports.report import Report, Split
from keras_costsens.reports.wording import Wording
from keras_costsens.tabular.evaluation.importance import Importance, importances
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.model.deciding.pipeline import Pipeline
from keras_costsens.tabular.model.fitted import FittedModel
from keras_costsens.tabular.problem.assumptions import Variation
from keras_costsens.tabular.problem.costs import Unknown
from keras_costsens.tabular.problem.rows import LabelledRows

_FEWEST_GROUPS = 20
_LEAST_PART = 0.1  # of the largest importance, for a column that a result rests on
_BACKWARDS_AUC = 0.4


def judge(
    probabilities: np.ndarray,
    chosen: Choices,
    cases: EvaluationData,
    split: Split,
    seed: int,
    currency: str | None,
) -> Report:
    figures = figures_of(probabilities, chosen, cases, seed)
    warnings = _warnings(Wording(figures, currency), probabilities, cases, ())
    return Report(
        figures, cases.classes, cases.decisions, split, seed, warnings=warnings, currency=currency
    )


def judge_scores(
    probabilities: np.ndarray,
    table: LabelledRows,
    split: Split,
    seed: int,
    variations: Sequence[Variation] = (),
) -> Report:
    """Under a prior, the probabilities are taken to be for the table's own mix of classes."""
    cases = EvaluationData.of(table)
    if cases.ratios is not None:
        probabilities = reweighted(probabilities, cases.ratios)
    chosen = cases.decide(probabilities)
    report = judge(probabilities, chosen, cases, split, seed, table.roles.currency)
    assumptions = _sensitivities(variations, table, {}, probabilities, chosen)
    return dataclasses.replace(report, assumptions=assumptions)


def judge_model(
    model: FittedModel,
    table: LabelledRows,
    split: Split,
    seed: int,
    variations: Sequence[Variation] = (),
) -> Report:
    """The costs and limits are the table's."""
    pipeline = Pipeline(model, watch=True)
    decided = pipeline.decide_cells(table.cells)
    probabilities, estimates = decided.probabilities, model.estimated(decided.positions)
    cases = EvaluationData.of(table, estimates)
    chosen = cases.decide(probabilities)
    notes, price_warnings = on_stored_prices(decided.choices, decided.pricing.prices, cases)
    if cases.prices is not None:
        cases = cases.with_room_for(chosen.indices)
    figures = figures_of(probabilities, chosen, cases, seed)
    importance = importances(model, table, decided.positions, chosen, cases, seed)
    wording = Wording(figures, table.roles.currency)
    warnings = _warnings(wording, probabilities, cases, _leading(importance))
    return Report(
        figures=figures,
        classes=cases.classes,
        decisions=cases.decisions,
        split=split,
        seed=seed,
        model=model,
        importance=importance,
        assumptions=_sensitivities(variations, table, estimates, probabilities, chosen),
        drift=pipeline.moves(),
        warnings=[
            *warnings,
            *price_warnings,
            *pipeline.warnings(),
        ],
        notes=[*pipeline.novelties(), *notes],
    )


def on_table(
    report: Report, table: LabelledRows, warnings: Sequence[str], notes: Sequence[str]
) -> Report:
    """With the table's names, and with what was found before judging."""
    return dataclasses.replace(
        report,
        source=table.source,
        roles=table.roles,
        formulas=table.formulas,
        currency=table.roles.currency,
        label_values=table.label_values,
        unknown_rows=table.unknown_rows,
        warnings=[*warnings, *report.warnings],
        notes=[*notes, *report.notes],
    )


def _sensitivities(
    variations: Sequence[Variation],
    table: LabelledRows,
    estimates: Mapping[Unknown, np.ndarray],
    probabilities: np.ndarray,
    chosen: Choices,
) -> list[Sensitivity]:
    found, numbers = [], table.formulas.numbers
    for variation in variations:
        name = names.find(variation.name, list(numbers))

        def cases_at(value: float, name: str = name) -> EvaluationData:
            formulas = table.formulas.with_numbers({**numbers, name: value})
            return EvaluationData.of(dataclasses.replace(table, formulas=formulas), estimates)

        found.append(sensitivity(variation, numbers[name], cases_at, probabilities, chosen.indices))
    return found


def _leading(importance: Sequence[Importance]) -> list[str]:
    least = max(_LEAST_PART * importance[0].cost, 0)
    return [each.column for each in importance if each.cost > least]


def _too_good(figures: Figures, columns: Sequence[str]) -> str:
    rests = f" It rests on {names.listing(columns)}." if columns else ""
    return (
        f"The result is nearly perfect: it saves {figures.share_of_possible:.1%} of what knowing "
        f"every label would.{rests} Check that nothing behind it is known only after the outcome."
    )


def _warnings(
    wording: Wording, probabilities: np.ndarray, cases: EvaluationData, suspects: Sequence[str]
) -> list[str]:
    groups = None if cases.groups is None else int(cases.units().max()) + 1
    found = warnings_on(wording, cases.predictions(probabilities), cases.classes, groups, suspects)
    return [*found, *limit_warnings(cases)]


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
    if figures.miscalibration:
        found.append(wording.calibration())
        if mean_auc(labels, predictions.probabilities()[counted]) < _BACKWARDS_AUC:
            found.append("The probabilities rank the rows backwards. Are they another class's?")
    if groups is not None and groups < _FEWEST_GROUPS:
        units = "groups" if figures.grouped else "examples"
        found.append(f"The intervals are rough, as the number of {units} is only {groups}.")
    return found
