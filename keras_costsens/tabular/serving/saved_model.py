"""The model folder of a table, and its SavedModel, which takes the raw columns."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from keras_costsens._keras.tensors import Tensor
from keras_costsens.inference.exporting.signatures import (
    Endpoint,
    check_stored_costs,
    checked_decisions,
    write_saved_model,
)
from keras_costsens.tabular.problem.formula_costs import Costs
from keras_costsens.tabular.runtime.estimates import Estimate
from keras_costsens.tabular.runtime.fitted_model import FittedModel
from keras_costsens.tabular.serving.blended_model import BlendedModel
from keras_costsens.tabular.serving.graph_columns import (
    checked_scores,
    input_names,
    input_specs,
    positions,
)
from keras_costsens.tabular.serving.member_layers import Scores, Trees
from keras_costsens.tabular.storage.model_folder import write_description


def write_folder(model: FittedModel, folder: Path) -> None:
    """Write model.keras, model.json and, on the TensorFlow back end, saved_model/."""
    network = BlendedModel.of(model.blend)
    network.save(folder / "model.keras")
    inputs = None
    if keras.config.backend() == "tensorflow":
        costs = None if model.training.has_unit_costs else model.costs
        _export(network, folder / "saved_model", costs, model.estimates)
        inputs = input_names(model.columns)
    write_description(model, inputs, folder)


def export_with_matrix(model: BlendedModel, folder: Path, matrix: np.ndarray | None) -> None:
    costs = None
    if matrix is not None:
        check_stored_costs(matrix, (model.num_classes,))
        costs = Costs.of_values(matrix, np.arange(model.num_classes), None)
    _export(model, folder, costs, ())


def _export(
    model: BlendedModel, folder: Path, costs: Costs | None, estimates: Sequence[Estimate]
) -> None:
    """Given `costs`, `serving_default` decides too."""
    features = model.encoding.columns
    columns = costs.with_features(features) if costs else features
    specs = input_specs(columns)
    trees = [Trees(each.forest.plan) for each in estimates]
    for layer, each in zip(trees, estimates, strict=True):
        layer.set_weights(each.forest.weights)

    # Both signatures call this, so that the trees are traced only once.
    @tf.function(input_signature=specs[: len(features)], autograph=False)
    def forecast(*inputs: Tensor) -> tuple[Tensor, Tensor]:
        values = by_name(inputs)
        if isinstance(model.member_layers()[0], Scores):
            values = checked_scores(values, list(values))
        encoded = positions(model.encoding, values)
        return encoded, ops.cast(model(encoded), "float64")

    def by_name(inputs: tuple[Tensor, ...]) -> dict[str, Tensor]:
        return {column.name: values for column, values in zip(columns, inputs, strict=False)}

    def serve(*inputs: Tensor) -> dict[str, Tensor]:
        values = by_name(inputs)
        encoded, probabilities = forecast(*inputs[: len(features)])
        if costs is None:
            return {"probabilities": probabilities}
        zeros = ops.zeros_like(probabilities[:, 0])
        amounts = {
            each.unknown: each.amounts(ops.cast(layer(encoded)[:, 0, 0], "float64"), ops)
            for layer, each in zip(trees, estimates, strict=True)
        }
        matrices = costs.evaluate(values, zeros, ops, amounts)
        priced = costs.guaranteed(matrices, ops)
        if costs.prices:
            priced = matrices + costs.surcharges(values, costs.prices, zeros, ops)
        return checked_decisions(probabilities, matrices, priced)

    def decide(*inputs: Tensor) -> dict[str, Tensor]:
        return checked_decisions(forecast(*inputs[:-1])[1], inputs[-1])

    given = tf.TensorSpec((None, None, model.num_classes), "float64", name="costs")
    endpoints = [Endpoint("serving_default", serve, specs)]
    if not (costs and costs.guarantees):  # their prices are for the stored costs alone
        endpoints.append(Endpoint("decide", decide, [*specs[: len(features)], given]))
    write_saved_model(folder, model, endpoints, trees)
