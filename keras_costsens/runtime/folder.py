"""The model folder of a table: model.json, model.keras and saved_model/. Nothing is pickled."""

import dataclasses
import json
import zipfile
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

import keras_costsens as kc
from keras_costsens._utils.files import StrPath, to_json, user_path
from keras_costsens.exporting.saved_model import export_table
from keras_costsens.models.table import TabularModel
from keras_costsens.tables.formulas.cost_table import CostTable

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class TableModel:
    """A trained network, with the names and costs that make its outputs decisions.

    Attributes:
        network: It holds the encoding.
        classes: In the order of its outputs.
        costs: The formulas, for a model from the command line.
        estimator: What else a `CostSensitiveClassifier` needs, as plain data.
    """

    network: TabularModel
    classes: np.ndarray
    costs: CostTable | None = None
    estimator: dict[str, Any] = dataclasses.field(default_factory=dict)

    def write(self, folder: Path) -> None:
        self.network.save(folder / "model.keras")
        inputs = None
        if keras.config.backend() == "tensorflow":
            inputs = export_table(self.network, folder / "saved_model", self.costs)
        costs = self.costs and {
            "decisions": self.costs.decisions,
            "formulas": self.costs.entries,
            "columns": [column.name for column in self.costs.columns],
        }
        description = {
            "format_version": FORMAT_VERSION,
            "written_by": f"keras-costsens {kc.__version__}",
            "classes": self.classes,
            "costs": costs,
            "columns": {column.name: column.kind for column in self.network.encoding.columns},
            "saved_model_inputs": inputs,
            "estimator": self.estimator,
        }
        (folder / "model.json").write_text(to_json(description), encoding="utf-8")

    @classmethod
    def read(cls, path: StrPath) -> Self:
        folder = user_path(path)
        if not (folder / "model.json").is_file():
            if (folder / "model.keras").is_file():
                raise ValueError(
                    f"{path} has no model.json, so it is not the model of a table file. A model of "
                    "a built-in data set decides through its saved_model."
                )
            raise FileNotFoundError(f"{path} is not a model folder: it has no model.json.")
        try:
            plain = json.loads((folder / "model.json").read_text(encoding="utf-8-sig"))
            version = plain["format_version"]
            if version == FORMAT_VERSION:
                return cls._from_version_1(plain, folder)
        except (ValueError, KeyError, TypeError, OSError, zipfile.BadZipFile) as error:
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            raise ValueError(f"The model folder {path} is damaged ({cause}).") from error
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade keras-costsens."
        )

    @classmethod
    def _from_version_1(cls, plain: dict[str, Any], folder: Path) -> Self:
        network = keras.saving.load_model(folder / "model.keras", compile=False)
        classes, costs = plain["classes"], plain["costs"]
        if not isinstance(network, TabularModel) or network.num_classes != len(classes):
            raise ValueError("model.keras does not belong to model.json")
        if costs:
            table = CostTable.parse(costs["formulas"], classes, costs["columns"])
            costs = dataclasses.replace(table, decisions=costs["decisions"])
        labels = np.array(classes, object if isinstance(classes[0], str) else None)
        return cls(network, labels, costs, plain["estimator"])
