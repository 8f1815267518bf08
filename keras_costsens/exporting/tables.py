"""The model folder of a table, and its SavedModel, which takes the raw columns."""

from pathlib import Path

import keras
import tensorflow as tf
from keras import ops

from keras_costsens._keras.tensors import Tensor
from keras_costsens.exporting.columns import input_names, input_specs, positions
from keras_costsens.exporting.signatures import Endpoint, checked_decisions, write_saved_model
from keras_costsens.models.blended import keras_model
from keras_costsens.models.encoded import EncodedModel
from keras_costsens.runtime.folder import write_description
from keras_costsens.runtime.model import TrainedModel
from keras_costsens.tables.formulas.cost_table import CostTable


def write_folder(model: TrainedModel, folder: Path) -> None:
    """Write model.keras, model.json and, on the TensorFlow back end, saved_model/."""
    blend, inputs = keras_model(model.blend), None
    blend.save(folder / "model.keras")
    if keras.config.backend() == "tensorflow":
        export_table(blend, folder / "saved_model", model.formulas)
        inputs = input_names(model.columns)
    write_description(model, inputs, folder)


def export_table(model: EncodedModel, folder: Path, formulas: CostTable | None = None) -> None:
    """Given `formulas`, `serving_default` computes the costs from the columns and decides too."""
    features = model.encoding.columns
    columns = formulas.with_features(features) if formulas else features
    specs = input_specs(columns)

    def by_name(inputs: tuple[Tensor, ...]) -> dict[str, Tensor]:
        return {column.name: values for column, values in zip(columns, inputs, strict=False)}

    def probabilities_of(inputs: tuple[Tensor, ...]) -> Tensor:
        return ops.cast(model(positions(model.encoding, by_name(inputs))), "float64")

    def serve(*inputs: Tensor) -> dict[str, Tensor]:
        probabilities = probabilities_of(inputs)
        if formulas is None:
            return {"probabilities": probabilities}
        zeros = ops.zeros_like(probabilities[:, 0])
        return checked_decisions(probabilities, formulas.evaluate(by_name(inputs), zeros, ops))

    def decide(*inputs: Tensor) -> dict[str, Tensor]:
        return checked_decisions(probabilities_of(inputs[:-1]), inputs[-1])

    costs = tf.TensorSpec((None, None, model.num_classes), "float64", name="costs")
    endpoints = [
        Endpoint("serving_default", serve, specs),
        Endpoint("decide", decide, [*specs[: len(features)], costs]),
    ]
    write_saved_model(folder, model, endpoints)
