"""Reading a tabular network from a .keras file without Keras: a zip of JSON and HDF5."""

import dataclasses
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from keras_costsens.runtime.network import Architecture, Network, Style
from keras_costsens.tables.encoding.codes import Codes
from keras_costsens.tables.encoding.features import Encoding


def to_config(encoding: Encoding, architecture: Architecture) -> dict[str, Any]:
    """The Keras configuration of a tabular model."""
    return {
        **dataclasses.asdict(architecture),
        "encoding": json.dumps(dataclasses.asdict(encoding)),
        "styles": [list(style) for style in architecture.styles],
        "hidden": list(architecture.hidden),
    }


def from_config(config: dict[str, Any]) -> tuple[Encoding, Architecture]:
    architecture = Architecture(
        num_classes=config["num_classes"],
        styles=[Style(*style) for style in config["styles"]],
        hidden=config["hidden"],
        dropout=config["dropout"],
        l2=config["l2"],
        seed=config["seed"],
    )
    return Encoding.from_dict(json.loads(config["encoding"])), architecture


def read_network(path: Path) -> Network:
    with zipfile.ZipFile(path) as archive:
        saved = json.loads(archive.read("config.json"))
        if saved["class_name"] != "TabularModel":
            raise ValueError(f"{path.name} is not a tabular model")
        encoding, architecture = from_config(saved["config"])
        shapes = architecture.weight_shapes(len(Codes(encoding.features).owners))
        with h5py.File(io.BytesIO(archive.read("model.weights.h5")), "r") as file:
            # Keras files a layer under the first attribute through which it finds it.
            stored = file["layers/members/vars" if "layers/members" in file else "members/vars"]
            weights = [np.asarray(stored[str(index)], "float32") for index in range(len(stored))]
    if [weight.shape for weight in weights] != shapes:
        raise ValueError(f"the weights in {path.name} do not fit its configuration")
    if not all(np.isfinite(weight).all() for weight in weights):
        raise ValueError(f"the weights in {path.name} are not finite")
    return Network(encoding, architecture, weights)
