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

from keras_costsens.tabular.encoding.codes import Codes
from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.model.members.blend import Blend, Member, Plan, member_of
from keras_costsens.tabular.model.members.forest import Forest
from keras_costsens.tabular.model.members.network import Architecture, Style
from keras_costsens.tabular.model.members.tree_layout import Layout, check_nodes


def plan_to_config(plan: Plan) -> dict[str, Any]:
    return json.loads(json.dumps(dataclasses.asdict(plan)))  # tuples become lists


def plan_from_config(config: dict[str, Any]) -> Plan:
    return Layout(**config) if "rounds" in config else architecture_from_config(config)


def architecture_from_config(config: dict[str, Any]) -> Architecture:
    return Architecture(
        num_classes=config["num_classes"],
        styles=[Style(*style) for style in config["styles"]],
        hidden=config["hidden"],
        dropout=config["dropout"],
        l2=config["l2"],
        seed=config["seed"],
    )


def read_blend(path: Path) -> Blend:
    with zipfile.ZipFile(path) as archive:
        saved = json.loads(archive.read("config.json"))
        if saved["class_name"] not in ("TabularModel", "BlendedModel"):
            raise ValueError(f"{path.name} is not a tabular model")
        config = saved["config"]
        encoding = Encoding.from_json(config["encoding"])
        with h5py.File(io.BytesIO(archive.read("model.weights.h5")), "r") as file:
            if saved["class_name"] == "BlendedModel":
                plans, shares = list(map(plan_from_config, config["members"])), config["shares"]
                places = [f"blended_{index}" for index in range(len(plans))]
            else:
                plans, shares = [architecture_from_config(config)], [1.0]
                # Keras files a layer under the first attribute through which it finds it.
                places = ["layers/members" if "layers/members" in file else "members"]
            members = [
                _read_member(encoding, plan, file[f"{place}/vars"], path.name)
                for plan, place in zip(plans, places, strict=True)
            ]
    if len(shares) != len(members) or min(shares) < 0 or not np.isclose(sum(shares), 1):
        raise ValueError(f"the shares in {path.name} do not make a blend")
    blend = Blend(encoding, members, shares, config.get("ratios", ()))
    if blend.ratios and (len(blend.ratios) != blend.num_classes or min(blend.ratios) <= 0):
        raise ValueError(f"the ratios in {path.name} do not fit its classes")
    return blend


def _read_member(encoding: Encoding, plan: Plan, stored: h5py.Group, name: str) -> Member:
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
