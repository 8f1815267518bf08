"""The model folder of a table, and its SavedModel, which takes the raw columns."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from keras_costsens._keras.tensors import Tensor
from keras_costsens.exporting.signatures import (
    Endpoint,
    check_stored_costs,
    checked_decisions,
    write_saved_model,
)
from keras_costsens.tabular.model.estimates import Estimate
from keras_costsens.tabular.model.fitted import FittedModel
from keras_costsens.tabular.model.folder import write_description
from keras_costsens.tabular.model.keras_form.blended import Trees, keras_model
from keras_costsens.tabular.model.keras_form.columns import input_names, input_specs, positions
from keras_costsens.tabular.model.keras_form.encoded import EncodedModel
from keras_costsens.tabular.problem.costs import Costs


def write_folder(model: FittedModel, folder: Path) -> None:
    """Write model.keras, model.json and, on the TensorFlow back end, saved_model/."""
    blend, inputs = keras_model(model.blend), None
    blend.save(folder / "model.keras")
    if keras.config.backend() == "tensorflow":
        export_table(blend, folder / "saved_model", model.formulas, model.estimates)
        inputs = input_names(model.columns)
    write_description(model, inputs, folder)


def export_table(
    model: EncodedModel,
    folder: Path,
    formulas: Costs | None = None,
    estimates: Sequence[Estimate] = (),
    matrix: np.ndarray | None = None,
) -> None:
    """Given a cost `matrix`, or `formulas` over the columns, `serving_default` decides too."""
    if matrix is not None:
        check_stored_costs(matrix, (model.num_classes,))
    features = model.encoding.columns
    columns = formulas.with_features(features) if formulas else features
    specs, trees = input_specs(columns), [Trees(each.forest.layout) for each in estimates]
    for layer, each in zip(trees, estimates, strict=True):
        layer.set_weights(each.forest.weights)

    def by_name(inputs: tuple[Tensor, ...]) -> dict[str, Tensor]:
        return {column.name: values for column, values in zip(columns, inputs, strict=False)}

    def serve(*inputs: Tensor) -> dict[str, Tensor]:
        values = by_name(inputs)
        encoded = positions(model.encoding, values)
        probabilities = ops.cast(model(encoded), "float64")
        if matrix is not None:
            return checked_decisions(probabilities, tf.constant(matrix))
        if formulas is None:
            return {"probabilities": probabilities}
        zeros = ops.zeros_like(probabilities[:, 0])
        amounts = {
            each.unknown: each.amounts(ops.cast(layer(encoded)[:, 0, 0], "float64"), ops)
            for layer, each in zip(trees, estimates, strict=True)
        }
        prices = formulas.prices
        surcharges = formulas.surcharges(values, prices, zeros, ops) if prices else None
        costs = formulas.evaluate(values, zeros, ops, amounts)
        return checked_decisions(probabilities, costs, surcharges)

    def decide(*inputs: Tensor) -> dict[str, Tensor]:
        probabilities = model(positions(model.encoding, by_name(inputs[:-1])))
        return checked_decisions(ops.cast(probabilities, "float64"), inputs[-1])

    costs = tf.TensorSpec((None, None, model.num_classes), "float64", name="costs")
    endpoints = [
        Endpoint("serving_default", serve, specs),
        Endpoint("decide", decide, [*specs[: len(features)], costs]),
    ]
    write_saved_model(folder, model, endpoints, trees)
