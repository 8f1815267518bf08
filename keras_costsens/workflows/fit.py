"""`fit` on a table file."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens._utils.files import StrPath
from keras_costsens._utils.folders import FOLDER_WITH_REPORT, atomic_folder
from keras_costsens._utils.json_text import to_json
from keras_costsens.classifier.estimator import CostSensitiveClassifier, trained_model
from keras_costsens.exporting.tables import write_folder
from keras_costsens.reports import page
from keras_costsens.reports.figures import assess
from keras_costsens.reports.report import TableReport
from keras_costsens.runtime.model import TrainedModel
from keras_costsens.tables.labelled import LabelledTable
from keras_costsens.workflows.holding_out import splits


def fit_table(
    table: LabelledTable, estimator: CostSensitiveClassifier, warnings: Sequence[str]
) -> tuple[TrainedModel, TableReport]:
    """The model, and its report on a quarter of the rows that neither fitting nor choosing saw."""
    formulas, seed = table.formulas, estimator.random_state
    rows, held = next(splits(table, 1, seed))
    estimator.fit(table.features.take(rows), table.labels[rows], table.costs[rows])
    model = dataclasses.replace(
        trained_model(estimator), classes=np.array(formulas.classes, object), formulas=formulas
    )
    encoding = model.blend.encoding
    probabilities = model.blend.probabilities(encoding.positions(table.features.take(held)))
    labels, costs = table.labels[held], table.costs[held]
    used = {column.name: column.kind for column in encoding.columns}
    return model, TableReport(
        source=table.source,
        label=table.label,
        formulas=formulas,
        columns=used,
        unused_columns=[name for name in model.training.columns if name not in used],
        blend=model.training.blend,
        seed=seed,
        train_rows=len(rows),
        figures=assess(probabilities, labels, costs, formulas.decisions, formulas.classes, seed),
        warnings=warnings,
        notes=table.notes,
    )


def save(model: TrainedModel, report: TableReport, out: StrPath, overwrite: bool) -> None:
    with atomic_folder(out, FOLDER_WITH_REPORT, overwrite) as folder:
        write_folder(model, folder)
        (folder / "report.json").write_text(to_json(report.to_dict()), encoding="utf-8")
        (folder / "report.html").write_text(page.render(report), encoding="utf-8")
