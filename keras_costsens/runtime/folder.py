"""The model folder of a table: model.json, model.keras and saved_model/. Nothing is pickled."""

import dataclasses
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from keras_costsens._utils.choices import TABLE_EPOCHS
from keras_costsens._utils.files import StrPath, user_path
from keras_costsens._utils.json_text import to_json
from keras_costsens._utils.version import VERSION
from keras_costsens.runtime.drift import Profile
from keras_costsens.runtime.estimates import Estimate
from keras_costsens.runtime.keras_file import read_blend
from keras_costsens.runtime.model import Group, Meaning, Parameters, TrainedModel, Training
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.formulas.limits import StatedLimit
from keras_costsens.tables.typed import Column

FORMAT_VERSION = 4


def write_description(model: TrainedModel, inputs: Mapping[str, str] | None, folder: Path) -> None:
    """Write model.json. `inputs` are the columns' names in the SavedModel, if there is one."""
    description = {
        "format_version": FORMAT_VERSION,
        "written_by": f"keras-costsens {VERSION}",
        "classes": model.classes,
        "costs": model.formulas and _describe_costs(model.formulas),
        "columns": {column.name: column.kind for column in model.blend.encoding.columns},
        "saved_model_inputs": inputs,
        "estimator": model.training,
        "table": model.meaning,
        "profile": model.profile,
        "estimates": [each.to_dict() for each in model.estimates],
    }
    (folder / "model.json").write_text(to_json(description), encoding="utf-8")


def read_folder(path: StrPath) -> TrainedModel:
    folder = user_path(path)
    if not (folder / "model.json").is_file():
        if (folder / "model.keras").is_file():
            raise ValueError(
                f"{path} has no model.json, so it is not the model of a table file. A model of "
                "a built-in data set decides through its saved_model."
            )
        raise FileNotFoundError(f"{path} is not a model folder: it has no model.json.")
    try:
        description = json.loads((folder / "model.json").read_text(encoding="utf-8-sig"))
        version = description["format_version"]
        if version == 1:
            description = _from_version_1(description)
        if version in (1, 2, 3):
            description = _from_version_3(description)
        if version in range(1, FORMAT_VERSION + 1):
            return _read(description, folder)
    except (ValueError, LookupError, TypeError, OSError, zipfile.BadZipFile) as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise ValueError(f"The model folder {path} is damaged ({cause}).") from error
    raise ValueError(
        f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade keras-costsens."
    )


def _from_version_1(description: dict[str, Any]) -> dict[str, Any]:
    """Its blends were of networks, in even shares."""
    estimator = description["estimator"]
    blend = [{**group, "share": 1 / len(estimator["blend"])} for group in estimator["blend"]]
    return {**description, "estimator": {**estimator, "blend": blend}}


def _from_version_3(description: dict[str, Any]) -> dict[str, Any]:
    """It had no names for a matrix's rows, and did not record whether costs had been given.

    Version 2 reads as version 3 does, whose further keys are all optional.
    """
    estimator, count = description["estimator"], len(description["classes"])
    epochs = estimator["parameters"]["epochs"] or TABLE_EPOCHS
    added = {
        "decisions": None,
        "has_unit_costs": estimator.get("matrix") == (1 - np.eye(count)).tolist(),
        "parameters": {**estimator["parameters"], "epochs": epochs},
    }
    return {**description, "estimator": {**estimator, **added}}


def _read(description: dict[str, Any], folder: Path) -> TrainedModel:
    blend = read_blend(folder / "model.keras")
    classes, costs, estimator = (description[key] for key in ("classes", "costs", "estimator"))
    if blend.num_classes != len(classes):
        raise ValueError("model.keras does not belong to model.json")
    formulas = _read_costs(costs, list(map(str, classes))) if costs else None
    features = len(blend.encoding.features)
    estimates = [Estimate.from_dict(each, features) for each in description.get("estimates", ())]
    if formulas and not formulas.unknowns.keys() <= {each.unknown for each in estimates}:
        raise ValueError("an amount in the formulas has no estimate")
    training = Training(
        columns=estimator["columns"],
        named=estimator["named"],
        blend=[Group(**group) for group in estimator["blend"]],
        parameters=Parameters(**estimator["parameters"]),
        matrix=estimator.get("matrix"),
        decisions=estimator["decisions"],
        has_unit_costs=estimator["has_unit_costs"],
        class_shares=estimator.get("class_shares"),
    )
    labels = np.array(classes, object if isinstance(classes[0], str) else None)
    profile, meaning = description.get("profile"), description.get("table")
    return TrainedModel(
        blend,
        labels,
        training,
        formulas,
        profile=Profile.from_dict(profile) if profile else None,
        meaning=Meaning(**meaning) if meaning else None,
        estimates=estimates,
    )


def _describe_costs(formulas: CostTable) -> dict[str, Any]:
    return {
        "decisions": formulas.decisions,
        "formulas": formulas.entries,
        "columns": [column.name for column in formulas.columns],
        "learnt": formulas.learnt,
        "numbers": formulas.numbers,
        "outcomes": formulas.outcomes,
        "limits": formulas.limits,
    }


def _read_costs(costs: dict[str, Any], classes: list[str]) -> CostTable:
    numbers, outcomes = costs.get("numbers", {}), costs.get("outcomes", ())
    columns = [*costs["columns"], *outcomes]
    formulas = dataclasses.replace(
        CostTable.parse(costs["formulas"], classes, columns, numbers),
        decisions=costs["decisions"],
        learnt=[Column(**column) for column in costs.get("learnt", ())],
        outcomes=outcomes,
    )
    limits = [StatedLimit(**limit) for limit in costs.get("limits", ())]
    return formulas.with_limits(limits, columns, numbers)
