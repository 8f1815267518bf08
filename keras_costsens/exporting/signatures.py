"""What the signatures of every exported model share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import keras
import tensorflow as tf
from keras import ops

from keras_costsens._keras.tensors import Tensor
from keras_costsens.decisions import are_distributions, bayes_rule, expectation


class Endpoint(NamedTuple):
    name: str
    function: Callable[..., dict[str, Tensor]]
    inputs: Sequence[tf.TensorSpec]


def checked_probabilities(probabilities: Tensor, allow_nan: bool = False) -> Tensor:
    """The same values, behind a check that stops the call unless they are probabilities."""
    good = are_distributions(probabilities, ops)
    if allow_nan:
        good |= ops.any(ops.isnan(probabilities), axis=-1)
    message = "The model's outputs are not probabilities: are the features NaN, or these logits?"
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(good), [message])]):
        return tf.identity(probabilities)


def decision_outputs(probabilities: Tensor, costs: Tensor) -> dict[str, Tensor]:
    """The outputs of a `decide` signature. Inputs that allow no decision stop the call."""
    # The number of decisions is open until the call, and the tie rule depends on it.
    classes = probabilities.shape[-1]
    square = (*costs.shape[:-2], classes, classes)
    probabilities = checked_probabilities(probabilities)
    finite = tf.reduce_all(tf.math.is_finite(costs))
    with tf.control_dependencies([tf.debugging.Assert(finite, ["`costs` must be finite."])]):
        costs = tf.identity(costs)
        decision = (
            bayes_rule(probabilities, costs, ops)
            if costs.shape[-2]
            else tf.cond(
                tf.shape(costs)[-2] == classes,
                lambda: bayes_rule(probabilities, tf.ensure_shape(costs, square), ops),
                lambda: bayes_rule(probabilities, costs, ops),
            )
        )
        return {
            "decision": ops.cast(decision, "int64"),
            "probabilities": probabilities,
            "expected_cost": expectation(probabilities, costs, ops),
        }


def write_saved_model(folder: Path, model: keras.Model, endpoints: Sequence[Endpoint]) -> None:
    """Save `endpoints` along with the model's weights."""
    archive = keras.export.ExportArchive()
    archive.track(model)
    for endpoint in endpoints:
        archive.add_endpoint(endpoint.name, endpoint.function, input_signature=endpoint.inputs)
    archive.write_out(str(folder), verbose=False)
