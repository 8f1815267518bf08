"""`evaluate` on a table file: a report on a saved model, or on anyone's scores."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_costsens._utils.files import StrPath, user_path
from keras_costsens._utils.folders import REPORT_FOLDER, atomic_folder
from keras_costsens._utils.json_text import to_json
from keras_costsens.reports.judging import judge_model, judge_scores, on_table
from keras_costsens.reports.periods import spell_span
from keras_costsens.reports.report import Report, Split
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.model.fitted import FittedModel, Meaning
from keras_costsens.tabular.model.folder import read_folder
from keras_costsens.tabular.model.revising import revised
from keras_costsens.tabular.problem.checks import costs
from keras_costsens.tabular.problem.checks.policy import refuse_trial
from keras_costsens.tabular.problem.checks.seen_rows import refuse_seen_rows
from keras_costsens.tabular.problem.reading import read_like, read_table
from keras_costsens.tabular.problem.request import Request
from keras_costsens.tabular.problem.roles import Roles
from keras_costsens.tabular.problem.rows import LabelledRows
from keras_costsens.tabular.problem.scores import probabilities_of

_FROM_FIT = ("time", "group", "weight")


def evaluate_scores(request: Request, roles: Roles, seed: int) -> Report:
    table = read_table(request, roles)
    probabilities, notes = probabilities_of(table)
    costs.check_costs(table, request)
    refuse_trial(table)
    if roles.prior:
        notes.append("The scores are taken to be for this file's mix of classes, and corrected.")
    report = judge_scores(probabilities, table, _split(table), seed, request.variations)
    return on_table(report, table, _warnings(table), [*table.notes, *notes])


def evaluate_model(folder: StrPath, request: Request, roles: Roles, seed: int) -> Report:
    """What `roles` neither give nor switch off is as it was for `fit`."""
    stored = read_folder(folder)
    meaning = stored.meaning or _meaning_of_older(stored, user_path(folder))
    roles = dataclasses.replace(roles, label=roles.label or meaning.label)
    if not roles.label:
        raise ValueError("This model does not know its label column. Give --label COLUMN.")
    features = stored.blend.encoding.columns
    with request.open([roles.label, *(column.name for column in features)]) as file:
        now = revised(stored, request, file.columns)
        roles, notes = _columns_as_at_fit(roles, meaning, file.columns)
        roles = _values_as_at_fit(roles, meaning, stored)
        if roles.prior and not isinstance(roles.prior, str):
            notes.append('--prior is as for fit; --prior "" would switch that off.')
        table = read_like(file, request, roles, features, now.formulas, meaning.label_values)
    costs.check_costs(table, request, meaning.trust)
    if stored.profile:
        positions = stored.blend.encoding.positions(table.cells)
        refuse_seen_rows(stored.profile.seen, positions, table.source)
    if not (stored.profile and stored.profile.seen.hashes):
        notes.append(
            "This model cannot tell rows that it was trained on. Be sure that none is here."
        )
    refuse_trial(table)
    model, prior_notes = _for_prior(now.model, table)
    report = judge_model(model, table, _split(table), seed, request.variations)
    notes = [*table.notes, *now.notes, *notes, *prior_notes]
    return on_table(report, table, [*now.warnings, *_warnings(table)], notes)


def save_report(report: Report, out: StrPath, overwrite: bool) -> None:
    with atomic_folder(out, REPORT_FOLDER, overwrite) as folder:
        write_report(report, folder)


def write_report(report: Report, folder: Path) -> None:
    (folder / "report.json").write_text(to_json(report.to_dict()), encoding="utf-8")
    (folder / "report.html").write_text(report.to_html(), encoding="utf-8")


def _meaning_of_older(model: FittedModel, folder: Path) -> Meaning:
    """For a model from Python or an earlier release, whose report may still name the label."""
    try:
        label = str(json.loads((folder / "report.json").read_text(encoding="utf-8"))["label"])
    except (OSError, ValueError, LookupError, TypeError):
        label = ""
    return Meaning(label, [[str(name)] for name in model.classes])


def _columns_as_at_fit(
    roles: Roles, meaning: Meaning, header: Sequence[str]
) -> tuple[Roles, list[str]]:
    taken: dict[str, Any] = {}
    notes = []
    for flag in _FROM_FIT:
        name = getattr(meaning, flag)
        if not name or getattr(roles, flag) or flag in roles.unset or name in roles.special:
            continue
        if names.lookup(name, header):
            taken[flag] = name
            notes.append(f'--{flag} is {name!r}, as for fit; --{flag} "" would switch that off.')
        elif flag == "weight":
            raise ValueError(
                f"The model was fitted with --weight {name!r}, which this file lacks. Add it, "
                'name another column with --weight, or give --weight "" if each row counts once.'
            )
        else:
            notes.append(f"fit had --{flag} {name!r}, which this file lacks, so there is none.")
    return dataclasses.replace(roles, **taken), notes


def _values_as_at_fit(roles: Roles, meaning: Meaning, model: FittedModel) -> Roles:
    prior = roles.prior
    if isinstance(prior, str) and "=" not in prior and meaning.has_positive:
        prior = f"{model.classes[1]}={prior}"
    elif prior is None and model.blend.ratios and "prior" not in roles.unset:
        prior = model.training.class_shares
    stated = set(map(spelling.tidy, [*roles.positive, *roles.negative]))
    unknown = [value for value in meaning.unknown if spelling.tidy(value) not in stated]
    return dataclasses.replace(
        roles,
        prior=prior,
        unknown=[*unknown, *roles.unknown],
        currency=None if "currency" in roles.unset else roles.currency or meaning.currency,
    )


def _for_prior(model: FittedModel, table: LabelledRows) -> tuple[FittedModel, list[str]]:
    """The model, with its probabilities for the population that the table stands for."""
    own = model.training.class_shares
    if table.prior is None or table.ratios is None:
        return model, []
    change = table.ratios if own is None else table.prior / np.maximum(own, 1e-12)
    if np.allclose(change, 1):
        return model, []
    blend = dataclasses.replace(model.blend, ratios=(change * (model.blend.ratios or 1)).tolist())
    profile = model.profile and dataclasses.replace(model.profile, decisions=None)
    source = "this file's" if own is None else "the model's"
    note = f"The probabilities are corrected from {source} mix of classes to --prior."
    return dataclasses.replace(model, blend=blend, profile=profile), [note]


def _split(table: LabelledRows) -> Split:
    rows, roles = f"the {len(table):,} rows of {table.source}", table.roles
    if table.times is not None:
        rows += f" ({roles.time} {spell_span(table.times, table.has_dates)})"
    return Split("none", rows, roles.time, roles.group)


def _warnings(table: LabelledRows) -> list[str]:
    return [*table.warnings, *costs.odd_costs(table.formulas, table.typical_costs)]
