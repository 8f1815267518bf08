"""The names of the classes and the decisions, where each format keeps such things."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from keras_costsens._keras.output_kinds import trained_kind
from keras_costsens._utils.json_text import to_json
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.core.output_folders import NAMES_FILE
from keras_costsens.inference.trained_model import TrainedModel

Names = Mapping[str, Sequence[str]]  # "classes" and "decisions", as far as they are known


def known_names(trained: TrainedModel, matrix: CostMatrix, costs: np.ndarray | None) -> Names:
    """`costs` are those to store, and `matrix` is how the user gave them. Numbers are no names."""
    if trained_kind(trained.origin).is_policy:
        return {"decisions": trained.decision_names} if trained.decision_names else {}
    names = {"classes": list(map(str, trained.class_names or ()))}
    if trained.origin.prices is not None:
        costs = np.array(trained.origin.prices.low)
    if costs is not None:
        names["decisions"], names["classes"] = trained.names(matrix, costs.shape)
    return {
        kind: own
        for kind, own in sorted(names.items())
        if own != list(map(str, range(len(own)))) or (own and own == trained.class_names)
    }


def write_names(folder: Path, names: Names) -> None:
    """Into a SavedModel."""
    if names:
        (folder / NAMES_FILE).parent.mkdir(exist_ok=True)
        (folder / NAMES_FILE).write_text(to_json(names), encoding="utf-8")


def with_names_appended(content: bytes, names: Names) -> bytes:
    """A LiteRT file holds further files as a zip archive at its end."""
    file = io.BytesIO(content)
    if names:
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(zipfile.ZipInfo(Path(NAMES_FILE).name), to_json(names))
    return file.getvalue()
