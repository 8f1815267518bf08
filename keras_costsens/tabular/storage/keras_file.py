"""Reading the model of a table from a .keras file without Keras: a zip of JSON and HDF5."""

import dataclasses
import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from keras_costsens._utils.json_text import plain
from keras_costsens.tabular.encoding.codes import Codes
from keras_costsens.tabular.encoding.features import Encoding, Feature, LevelTable
from keras_costsens.tabular.encoding.words import TextModel
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.runtime.members.blend import Blend, Member, MemberPlan, member_of
from keras_costsens.tabular.runtime.members.forest import Forest
from keras_costsens.tabular.runtime.members.network import Architecture, Style
from keras_costsens.tabular.runtime.members.score_calibration import ScoreLayout
from keras_costsens.tabular.runtime.members.tree_layout import TreeLayout, check_nodes
from keras_costsens.tabular.storage.migrations import (
    LONE_NETWORK,
    migrated_config,
    weights_of_member,
)


def config_of(
    encoding: Encoding,
    plans: Sequence[MemberPlan],
    shares: Sequence[float],
    ratios: Sequence[float],
) -> dict[str, Any]:
    """The encoding is text, which Keras would otherwise be slow to walk."""
    return {
        "encoding": json.dumps(dataclasses.asdict(encoding)),
        "members": plain(plans),
        "shares": list(shares),
        "ratios": list(ratios),
    }


def parts_of(config: dict[str, Any]) -> tuple[Encoding, list[MemberPlan], list[float], list[float]]:
    """The reverse, for a configuration of any format version."""
    config = migrated_config(config)
    stored = config["encoding"]
    encoding = Encoding(
        [Column(**each) for each in stored["columns"]],
        [Feature(**each) for each in stored["features"]],
        [LevelTable(**each) for each in stored["target_encodings"]],
        [LevelTable(**each) for each in stored.get("usual_values", ())],
        [TextModel(**each) for each in stored.get("texts", ())],
    )
    return encoding, list(map(_plan_of, config["members"])), config["shares"], config["ratios"]


def _plan_of(config: dict[str, Any]) -> MemberPlan:
    if "styles" in config:
        return Architecture(**{**config, "styles": [Style(*style) for style in config["styles"]]})
    return TreeLayout(**config) if "rounds" in config else ScoreLayout(**config)


def read_blend(path: Path) -> Blend:
    with zipfile.ZipFile(path) as archive:
        saved = json.loads(archive.read("config.json"))
        if saved["class_name"] not in ("BlendedModel", LONE_NETWORK):
            raise ValueError(f"{path.name} is not a tabular model")
        encoding, plans, shares, ratios = parts_of(saved["config"])
        with h5py.File(io.BytesIO(archive.read("model.weights.h5")), "r") as file:
            members = [
                _read_member(encoding, plan, file[weights_of_member(file, index)], path.name)
                for index, plan in enumerate(plans)
            ]
    if len(shares) != len(members) or min(shares) < 0 or not np.isclose(sum(shares), 1):
        raise ValueError(f"the shares in {path.name} do not make a blend")
    blend = Blend(encoding, members, shares, ratios)
    if blend.ratios and (len(blend.ratios) != blend.num_classes or min(blend.ratios) <= 0):
        raise ValueError(f"the ratios in {path.name} do not fit its classes")
    return blend


def _read_member(encoding: Encoding, plan: MemberPlan, stored: h5py.Group, name: str) -> Member:
    weights = [np.asarray(stored[str(index)], "float32") for index in range(len(stored))]
    if isinstance(plan, Architecture):
        shapes: Sequence[Any] = plan.weight_shapes(len(Codes(encoding.features).owners))
    else:
        shapes = plan.weight_shapes()
    if [weight.shape for weight in weights] != shapes:
        raise ValueError(f"the weights in {name} do not fit its configuration")
    if not all(np.isfinite(weight).all() for weight in weights):
        raise ValueError(f"the weights in {name} are not finite")
    member = member_of(encoding, plan, weights)
    if isinstance(member, Forest):
        check_nodes(member.nodes, len(encoding.features))
    return member
