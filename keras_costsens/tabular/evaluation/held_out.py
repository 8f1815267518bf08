"""`fit` on a table file."""

import dataclasses
from collections.abc import Sequence

from keras_costsens._utils.files import StrPath
from keras_costsens._utils.folders import FOLDER_WITH_REPORT, atomic_folder
from keras_costsens.reports.judging import judge_model, on_table
from keras_costsens.reports.report import Report
from keras_costsens.tabular.evaluation.new_rows import write_report
from keras_costsens.tabular.model.fitted import FittedModel, Meaning, Parameters
from keras_costsens.tabular.model.keras_form.export import write_folder
from keras_costsens.tabular.model.training.train import Lesson, train_model
from keras_costsens.tabular.problem.assumptions import Variation
from keras_costsens.tabular.problem.holdout import HoldOut
from keras_costsens.tabular.problem.rows import LabelledRows


def fit_table(
    rows: HoldOut, parameters: Parameters, refit: bool, variations: Sequence[Variation] = ()
) -> tuple[FittedModel, Report]:
    """The model, and a report on rows that neither its fitting nor its choosing saw.

    With `refit`, the model is a second one, trained in the same way on all the rows. Those
    of a test file are never trained on, so that they can judge other models too.
    """
    seed = parameters.random_state or 0
    training, test = next(rows.splits(1, seed))
    model = _train(training, parameters)
    report = judge_model(model, test, rows.describe(training, test), seed, variations)
    if refit and not rows.test_source:
        model = _train(rows.table, parameters)
        split = dataclasses.replace(report.split, refit_rows=len(rows.table))
        report = dataclasses.replace(report, split=split, model=model)
    return model, on_table(
        report, rows.table, rows.table.warnings, [*rows.table.notes, *rows.notes_on(training, test)]
    )


def _train(table: LabelledRows, parameters: Parameters) -> FittedModel:
    roles = table.roles
    meaning = Meaning(
        label=roles.label,
        label_values=table.label_values,
        time=roles.time,
        group=roles.group,
        weight=roles.weight,
        has_positive=bool(roles.positive),
        unknown=roles.unknown,
        trust=roles.trust,
        currency=roles.currency,
    )
    return dataclasses.replace(train_model(Lesson.of(table), parameters), meaning=meaning)


def save(model: FittedModel, report: Report, out: StrPath, overwrite: bool) -> None:
    with atomic_folder(out, FOLDER_WITH_REPORT, overwrite) as folder:
        write_folder(model, folder)
        write_report(report, folder)
