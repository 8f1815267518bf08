"""`evaluate` on a table file: a report on a saved model, or on anyone's scores."""

import dataclasses
import json
from pathlib import Path

from keras_costsens._utils.files import StrPath, user_path
from keras_costsens._utils.folders import REPORT_FOLDER, atomic_folder
from keras_costsens._utils.json_text import to_json
from keras_costsens.reports.cases import Cases
from keras_costsens.reports.diagnostics import odd_costs
from keras_costsens.reports.giveaways import cost_giveaways
from keras_costsens.reports.judging import judge_model, judge_scores, on_table
from keras_costsens.reports.periods import spell_span
from keras_costsens.reports.report import Report, Split
from keras_costsens.runtime.folder import read_folder
from keras_costsens.runtime.model import Meaning, TrainedModel
from keras_costsens.runtime.pricing import own_decisions
from keras_costsens.tables.cells import names
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.labelled import LabelledTable
from keras_costsens.tables.reading import read_like, read_table
from keras_costsens.tables.request import Request
from keras_costsens.tables.roles import Roles
from keras_costsens.tables.scores import probabilities_of
from keras_costsens.workflows.revising import with_requested_costs


def evaluate_scores(request: Request, roles: Roles, seed: int) -> Report:
    table = read_table(request, roles)
    probabilities, notes = probabilities_of(table)
    cases = Cases.of(table)
    report = judge_scores(probabilities, cases.decide(probabilities), cases, _split(table), seed)
    return on_table(report, table, _warnings(table), [*table.notes, *notes])


def evaluate_model(folder: StrPath, request: Request, roles: Roles, seed: int) -> Report:
    """`roles.label` may be empty. It, the time and the group are then as they were for `fit`."""
    stored = read_folder(folder)
    meaning = stored.meaning or _meaning_of_older(stored, user_path(folder))
    label = roles.label or meaning.label
    if not label:
        raise ValueError("This model does not know its label column. Give --label COLUMN.")
    with request.open([label, *(column.name for column in stored.blend.encoding.columns)]) as file:
        model, notes = with_requested_costs(stored, request, file.columns)
        taken = [roles.time, roles.group]
        inherited = {
            flag: name
            for flag, name in (("time", meaning.time), ("group", meaning.group))
            if name and name not in taken and names.lookup(name, file.columns)
            if not getattr(roles, flag)
        }
        roles = dataclasses.replace(roles, label=label, **inherited)
        features = model.blend.encoding.columns
        table = read_like(file, request, roles, features, _formulas(model), meaning.label_values)
    report = judge_model(model, table, _split(table), seed)
    warnings = [*_warnings(table), *_seen_in_training(model, table)]
    return on_table(report, table, warnings, [*table.notes, *notes])


def save_report(report: Report, out: StrPath, overwrite: bool) -> None:
    with atomic_folder(out, REPORT_FOLDER, overwrite) as folder:
        write_report(report, folder)


def write_report(report: Report, folder: Path) -> None:
    (folder / "report.json").write_text(to_json(report.to_dict()), encoding="utf-8")
    (folder / "report.html").write_text(report.to_html(), encoding="utf-8")


def _meaning_of_older(model: TrainedModel, folder: Path) -> Meaning:
    """For a model from Python or an earlier release, whose report may still name the label."""
    try:
        label = str(json.loads((folder / "report.json").read_text(encoding="utf-8"))["label"])
    except (OSError, ValueError, LookupError, TypeError):
        label = ""
    return Meaning(label, [[str(name)] for name in model.classes])


def _formulas(model: TrainedModel) -> CostTable:
    if model.formulas is not None:
        return model.formulas
    classes, decisions = list(map(str, model.classes)), list(map(str, own_decisions(model)))
    return CostTable.from_matrix(model.training.matrix or [], classes, decisions)


def _split(table: LabelledTable) -> Split:
    rows, roles = f"the {len(table):,} rows of {table.source}", table.roles
    if table.times is not None:
        rows += f" ({roles.time} {spell_span(table.times, table.has_dates)})"
    return Split("none", rows, roles.time, roles.group)


def _warnings(table: LabelledTable) -> list[str]:
    return [*table.warnings, *odd_costs(table.formulas, table.costs), *cost_giveaways(table)]


def _seen_in_training(model: TrainedModel, table: LabelledTable) -> list[str]:
    if model.profile is None or not model.profile.describes(table.cells):
        return []
    return [
        "These seem to be the rows that the model was trained on, so the figures flatter. Its own "
        "report.html has those of held-out rows."
    ]
