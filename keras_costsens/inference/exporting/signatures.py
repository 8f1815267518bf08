"""What the signatures of every exported model share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from keras_costsens._keras.tensors import Tensor, nan_unless
from keras_costsens.core.decisions import (
    NO_DECISION,
    are_decidable,
    are_distributions,
    bayes_rule,
    expectation,
    is_finite,
    policy_rule,
)
from keras_costsens.core.measured_costs import regrets_of_scores


class Endpoint(NamedTuple):
    name: str
    function: Callable[..., dict[str, Tensor]]
    inputs: Sequence[tf.TensorSpec]


def check_stored_costs(costs: np.ndarray, shape: tuple[int | None, ...]) -> None:
    """Raise unless they fit probabilities of that shape, less the axis of the examples."""
    labels = costs.shape[:-2]
    if (*labels, costs.shape[-1]) != shape[-1 - len(labels) :]:
        raise ValueError(
            f"`costs` must be one matrix for the model's {shape[-1]} classes, "
            "or (L, D, 2) for L labels. Costs for each example go to the `decide` signature. "
            f"Received: shape {costs.shape}."
        )


def checked_probabilities(probabilities: Tensor, allow_nan: bool = False) -> Tensor:
    """The same values, behind a check that stops the call unless they are probabilities."""
    good = are_distributions(probabilities, ops)
    if allow_nan:
        good |= ops.any(probabilities != probabilities, axis=-1)
    message = "The model's outputs are not probabilities: are the features NaN, or these logits?"
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(good), [message])]):
        return tf.identity(probabilities)


def checked_decisions(
    probabilities: Tensor, costs: Tensor, deciding_costs: Tensor | None = None
) -> dict[str, Tensor]:
    """The outputs of a `decide` signature. Inputs that allow no decision stop the call."""
    deciding_costs = costs if deciding_costs is None else deciding_costs
    finite = tf.reduce_all(is_finite(deciding_costs, ops))
    with tf.control_dependencies([tf.debugging.Assert(finite, ["`costs` must be finite."])]):
        costs, deciding_costs = tf.identity(costs), tf.identity(deciding_costs)
    return decision_outputs(checked_probabilities(probabilities), costs, deciding_costs)


def decision_outputs(
    probabilities: Tensor, costs: Tensor, deciding_costs: Tensor | None = None
) -> dict[str, Tensor]:
    """For runtimes that cannot stop a call: an example that allows no decision gets -1, and NaN.

    `deciding_costs`, such as those with the prices of limits, count in the decision alone.
    """
    deciding_costs = costs if deciding_costs is None else deciding_costs
    decidable = are_decidable(probabilities, deciding_costs, ops)
    decisions = ops.where(decidable, bayes_rule(probabilities, deciding_costs, ops), NO_DECISION)
    expected = expectation(probabilities, costs, ops)
    return {
        "decision": ops.cast(decisions, "int64"),
        "probabilities": probabilities,
        "expected_cost": nan_unless(ops.expand_dims(decidable, -1), expected),
    }


def policy_outputs(scores: Tensor, gain_unit: float, prices: Any) -> dict[str, Tensor]:
    """An example whose scores are not finite gets -1, and NaN. No price is in the regrets."""
    decisions = policy_rule(scores, ops)
    unpriced = regrets_of_scores(scores, gain_unit, ops) - ops.convert_to_tensor(
        prices, scores.dtype
    )
    regrets = unpriced - ops.min(unpriced, axis=-1, keepdims=True)
    return {
        "decision": ops.cast(decisions, "int64"),
        "expected_regret": nan_unless(ops.expand_dims(decisions != NO_DECISION, -1), regrets),
    }


def checked_policy_outputs(scores: Tensor, gain_unit: float, prices: Any) -> dict[str, Tensor]:
    """Scores that allow no decision stop the call."""
    message = "The model's scores are not finite: are the features NaN?"
    with tf.control_dependencies([tf.Assert(tf.reduce_all(is_finite(scores, ops)), [message])]):
        return policy_outputs(tf.identity(scores), gain_unit, prices)


def write_saved_model(
    folder: Path,
    model: keras.Model,
    endpoints: Sequence[Endpoint],
    more: Sequence[keras.Layer] = (),
) -> None:
    """Save `endpoints` along with the weights of the model, and of `more` layers."""
    archive = keras.export.ExportArchive()
    for layer in (model, *more):
        archive.track(layer)
    for endpoint in endpoints:
        archive.add_endpoint(endpoint.name, endpoint.function, input_signature=endpoint.inputs)
    archive.write_out(str(folder), verbose=False)
