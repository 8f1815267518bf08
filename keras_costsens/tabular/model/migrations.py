"""From the model.json of each earlier format version to that of today."""

from typing import Any

import numpy as np

from keras_costsens._utils.choices import TABLE_EPOCHS
from keras_costsens.tabular.encoding.seen_rows import packed

FORMAT_VERSION = 5


def migrated(description: dict[str, Any]) -> dict[str, Any]:
    """Version 2 reads as version 3 does, whose further keys are all optional."""
    version = description["format_version"]
    if version < 1:
        raise ValueError(f"there is no format version {version}")
    if version == 1:
        description = _from_version_1(description)
    if version <= 3:
        description = _from_version_3(description)
    if version <= 4:
        description = _from_version_4(description)
    return description


def _from_version_1(description: dict[str, Any]) -> dict[str, Any]:
    """Its blends were of networks, in even shares."""
    estimator = description["estimator"]
    blend = [{**group, "share": 1 / len(estimator["blend"])} for group in estimator["blend"]]
    return {**description, "estimator": {**estimator, "blend": blend}}


def _from_version_3(description: dict[str, Any]) -> dict[str, Any]:
    """It had no names for a matrix's rows, and did not record whether costs had been given."""
    estimator = description["estimator"]
    unit_costs = 1 - np.eye(len(description["classes"]))
    epochs = estimator["parameters"]["epochs"] or TABLE_EPOCHS
    added = {
        "has_unit_costs": estimator.get("matrix") == unit_costs.tolist(),
        "parameters": {**estimator["parameters"], "epochs": epochs},
    }
    return {"estimates": [], **description, "estimator": {**estimator, **added}}


def _from_version_4(description: dict[str, Any]) -> dict[str, Any]:
    """It had no digests of the other files, and listed the hashes of training rows as numbers."""
    profile = description.get("profile")
    if profile:
        profile = {**profile, "seen": {"hashes": packed(profile["fingerprints"])}}
    return {**description, "files": {}, "profile": profile}
