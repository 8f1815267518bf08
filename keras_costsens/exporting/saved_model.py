"""The SavedModel of any Keras classifier."""

from pathlib import Path

import keras
import tensorflow as tf
from keras import ops

from keras_costsens._keras import tensors
from keras_costsens._keras.tensors import Tensor
from keras_costsens.exporting.inputs import apart_from_costs, input_specs
from keras_costsens.exporting.outputs import check_class_axis, warn_unless_probabilities
from keras_costsens.exporting.signatures import (
    Endpoint,
    checked_probabilities,
    decision_outputs,
    write_saved_model,
)


def export_model(model: keras.Model, folder: Path, from_logits: bool | None) -> None:
    structure = input_specs(model)
    features = keras.tree.flatten(structure)
    own_loss = next(iter(keras.tree.flatten(getattr(model, "loss", None))), None)
    loss = own_loss if from_logits is None else None
    link = getattr(loss, "link", None)
    from_logits = bool(from_logits or getattr(loss, "from_logits", False))
    per_step = getattr(own_loss, "_one_value_per_step", False)
    dtype = tensors.wide_dtype(model.dtype_policy)

    def output_of(*inputs: Tensor) -> Tensor:
        given = keras.tree.pack_sequence_as(structure, inputs)
        outputs = keras.tree.flatten(model(given, training=False))
        if len(outputs) != 1:
            raise ValueError(f"`model` must have one output. Received: {len(outputs)} outputs.")
        return outputs[0][..., None] if per_step else outputs[0]

    def probabilities_of(*inputs: Tensor) -> Tensor:
        output = ops.cast(output_of(*inputs), dtype)
        output = output[:, None] if len(output.shape) == 1 else output
        return tensors.probabilities(link.inverse(output) if link else output, from_logits)

    def serve(*inputs: Tensor) -> dict[str, Tensor]:
        return {"probabilities": checked_probabilities(probabilities_of(*inputs), allow_nan=True)}

    def decide(*inputs: Tensor) -> dict[str, Tensor]:
        return decision_outputs(probabilities_of(*inputs[:-1]), inputs[-1])

    check_class_axis(tf.function(output_of).get_concrete_function(*features))
    traced = tf.function(probabilities_of).get_concrete_function(*features)
    warn_unless_probabilities(traced, features)
    shape = traced.output_shapes
    costs = tf.TensorSpec((None, *shape[1:-1], None, shape[-1]), dtype, name="costs")
    decide_specs = [*apart_from_costs(features), costs]
    endpoints = [
        Endpoint("serving_default", serve, features),
        Endpoint("decide", decide, decide_specs),
    ]
    write_saved_model(folder, model, endpoints)
