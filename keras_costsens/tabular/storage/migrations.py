"""From the files of each earlier format version to those of today."""

import json
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from keras_costsens.core.named_cost_matrix import decision_names
from keras_costsens.core.option_names import TABLE_EPOCHS
from keras_costsens.tabular.encoding.seen_rows import packed
from keras_costsens.tabular.io.cells.ranges import usual_range

FORMAT_VERSION = 7
LONE_NETWORK = "TabularModel"  # the Keras class of one, up to version 5
Plain = dict[str, Any]


def migrated(description: Plain, folder: Path) -> Plain:
    """The content of model.json. Versions 3 and 7 only added keys, which are optional."""
    version = description["format_version"]
    if version < 1:
        raise ValueError(f"there is no format version {version}")
    if version == 1:
        description = _from_version_1(description)
    if version <= 3:
        description = _from_version_3(description)
    if version <= 4:
        description = _from_version_4(description)
    if version <= 5:
        description = _from_version_5(description, folder)
    return description


def migrated_config(config: Plain) -> Plain:
    """The configuration in a .keras file. Up to version 5, a lone network had one of its own."""
    if "members" not in config:
        network = {key: value for key, value in config.items() if key not in ("name", "encoding")}
        config = {**config, "members": [network], "shares": [1.0]}
    encoding = json.loads(config["encoding"])
    encoding.setdefault("target_encodings", encoding.pop("tallies", []))
    for feature in encoding["features"]:
        feature.setdefault("source", None if feature.get("statistic") is None else "target")
    for text in encoding.get("texts", ()):
        text.setdefault("spaceless", ["Han", "Hiragana", "Katakana", "Thai"])  # of version 6
    # Version 1 stored no usual ranges. Its bin edges are quantiles, and so serve as well.
    edges = {
        each["column"]: each["edges"]
        for each in encoding["features"]
        if not each["cycle"] and not each["source"]
    }
    for column in encoding["columns"]:
        if "span" not in column and column["kind"] != "category" and column["name"] in edges:
            values = np.array(edges[column["name"]])
            column["span"] = usual_range(values[values < 1e300], column["kind"])
    return {"ratios": [], **config, "encoding": encoding}


def weights_of_member(file: Container[str], index: int) -> str:
    """Their place in the HDF5 file. That of a lone network depends on Keras's version."""
    places = (f"blended_{index}/vars", "layers/members/vars", "members/vars")
    return next((place for place in places if place in file), places[0])


def _from_version_1(description: Plain) -> Plain:
    """Its blends were of networks, in even shares."""
    estimator = description["estimator"]
    blend = [{**member, "share": 1 / len(estimator["blend"])} for member in estimator["blend"]]
    return {**description, "estimator": {**estimator, "blend": blend}}


def _from_version_3(description: Plain) -> Plain:
    """It had no names for a matrix's rows, and did not record whether costs had been given."""
    estimator = description["estimator"]
    unit_costs = 1 - np.eye(len(description["classes"]))
    epochs = estimator["parameters"]["epochs"] or TABLE_EPOCHS
    added = {
        "has_unit_costs": estimator.get("matrix") == unit_costs.tolist(),
        "parameters": {**estimator["parameters"], "epochs": epochs},
    }
    return {"estimates": [], **description, "estimator": {**estimator, **added}}


def _from_version_4(description: Plain) -> Plain:
    """It had no digests of the other files, and listed the hashes of training rows as numbers."""
    profile = description.get("profile")
    if profile:
        profile = {**profile, "seen": {"hashes": packed(profile["fingerprints"])}}
    return {**description, "files": {}, "profile": profile}


def _from_version_5(description: Plain, folder: Path) -> Plain:
    """It kept a part of the problem under `table`, and the rest under `costs` and `estimator`."""
    estimator = description["estimator"]
    parameters = dict(estimator["parameters"])
    table = description.get("table") or _table_of(description, folder)
    costs = _costs_of_version_5(description)
    settings = {
        "members": parameters.pop("members", "auto"),
        "loss": parameters.pop("loss"),
        "epochs": parameters.pop("epochs"),
        "seed": parameters.pop("random_state"),
    }
    training = {
        **estimator,
        "members": estimator["blend"],
        "label_values": table["label_values"],
        "version": description["written_by"].removeprefix("keras-costsens "),
        "time": table.get("time"),
        "group": table.get("group"),
        "estimator": parameters,
    }
    problem = {key: table.get(key) for key in ("label", "time", "group", "weight", "currency")}
    problem |= {key: table.get(key, []) for key in ("unknown", "trust")}
    if table["has_positive"]:
        problem["negative"], problem["positive"] = table["label_values"]
    if description.get("costs") and costs:
        cells: dict[str, Plain] = {}
        for decision, truth, formula in costs["formulas"]:
            cells.setdefault(decision, {})[truth] = formula
        problem |= {"numbers": costs.get("numbers"), "outcome": costs.get("outcomes")}
        problem |= {"costs": cells, "limits": costs["limits"]}
    return {
        **description,
        "costs": costs,
        "problem": problem,
        "settings": settings,
        "training": training,
    }


def _table_of(description: Plain, folder: Path) -> Plain:
    """For a model from Python or from before version 3, whose report may still name the label."""
    try:
        label = json.loads((folder / "report.json").read_text(encoding="utf-8"))["label"]
    except (OSError, ValueError, LookupError, TypeError):
        label = None
    classes = description["classes"]
    is_unsorted = len(classes) == 2 and classes[0] > classes[1]
    pos_label = description["estimator"]["parameters"].get("pos_label")
    return {
        "label": label,
        "label_values": [[str(name)] for name in classes],
        "has_positive": is_unsorted or pos_label is not None,
    }


def _costs_of_version_5(description: Plain) -> Plain | None:
    costs = description.get("costs")
    estimator = description["estimator"]
    if costs is None:
        matrix = estimator.get("matrix")
        if matrix is None:
            return None
        classes = np.array(description["classes"], object)
        decisions = decision_names(len(matrix), classes, estimator.get("decisions"))
        return {"decisions": decisions.tolist(), "matrix": matrix}
    stored = costs.get("limits", [])
    limits = [
        {
            "decision": each["decision"],
            "at_most": f"{100 * each['at_most']:.12g}%" if each["is_share"] else each["at_most"],
            "usage": each["usage"] or 1,
            "per": each["per"],
        }
        for each in stored
    ]
    prices = {f"{key}s": [each[key] for each in stored] for key in ("price", "rate")}
    return {**costs, "limits": limits, **prices}
