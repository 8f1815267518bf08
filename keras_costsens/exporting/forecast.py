"""Any Keras classifier as functions from its inputs to probabilities and decisions."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from keras_costsens._keras import kinds, origins, tensors
from keras_costsens._keras.tensors import Tensor
from keras_costsens._utils import checks
from keras_costsens.decisions import is_finite
from keras_costsens.exporting.inputs import apart_from_costs, input_specs
from keras_costsens.exporting.outputs import (
    has_labels,
    last_operation,
    looks_for_nan,
    require_probabilities,
)
from keras_costsens.exporting.signatures import (
    Endpoint,
    checked_decisions,
    checked_probabilities,
    decision_outputs,
)


class Forecast:
    """Checks what it can of `model`, and gives the endpoints to export."""

    def __init__(
        self, model: keras.Model, declared: kinds.OutputKind | None, multi_label: bool | None
    ) -> None:
        self._model, self._structure = model, input_specs(model)
        self._dtype = tensors.wide_dtype(model.dtype_policy)
        self._features = features = keras.tree.flatten(self._structure)
        output = last_operation(tf.function(self._output).get_concrete_function(*features))
        origin = origins.of_model(model)
        origin = dataclasses.replace(origin, head=origin.head or output.head)
        self._kind = kinds.settle_kind(declared, origin, "`kc.export`")
        self._has_labels = has_labels(output, origin) if multi_label is None else multi_label

        traced = tf.function(self._probabilities).get_concrete_function(*features)
        if declared is None and self._kind == kinds.PROBABILITIES:
            width = 1 if self._has_labels or len(output.shape) == 1 else output.shape[-1]
            kinds.refuse_other_than_probabilities(origin.head, width, "`kc.export`")
            require_probabilities(traced, features)
        self._expects_nan = looks_for_nan(traced)
        *steps, classes = traced.output_shapes[1:]
        costs = tf.TensorSpec((None, *steps, None, classes), self._dtype, name="costs")
        self._with_costs = [*apart_from_costs(features), costs]

    def endpoints(self) -> list[Endpoint]:
        """Those of a SavedModel."""

        def forecast(features: Sequence[Tensor]) -> Tensor:
            probabilities = self._probabilities(*features)
            if self._expects_nan:
                return probabilities
            return _nan_unless_inputs(_is_number, features, probabilities)

        def serve(*inputs: Tensor) -> dict[str, Tensor]:
            return {"probabilities": checked_probabilities(forecast(inputs), allow_nan=True)}

        def decide(*inputs: Tensor) -> dict[str, Tensor]:
            *features, costs = inputs
            is_packed = checks.are_packed_targets(costs, ops)
            with tf.control_dependencies([tf.Assert(~is_packed, [checks.PACKED_AS_COSTS])]):
                return checked_decisions(forecast(features), tf.identity(costs))

        return [
            Endpoint("serving_default", serve, self._features),
            Endpoint("decide", decide, self._with_costs),
        ]

    def portable_endpoint(self) -> Endpoint:
        """`decide` for runtimes that cannot stop a call."""

        def decide(*inputs: Tensor) -> dict[str, Tensor]:
            *features, costs = inputs
            probabilities = _nan_unless_inputs(is_finite, features, self._probabilities(*features))
            is_packed = checks.are_packed_targets(costs, ops)
            return decision_outputs(probabilities, tensors.nan_unless(~is_packed, costs))

        return Endpoint("decide", decide, self._with_costs)

    def _output(self, *inputs: Tensor) -> Tensor:
        given = keras.tree.pack_sequence_as(self._structure, inputs)
        outputs = keras.tree.flatten(self._model(given, training=False))
        if len(outputs) != 1:
            raise ValueError(f"`model` must have one output. Received: {len(outputs)} outputs.")
        if not outputs[0].dtype.is_floating:
            raise ValueError(
                f"`model` must give probabilities. Received: outputs in {outputs[0].dtype.name}. "
                "A model that ends in `kc.layers.Decide` exports by itself, with `model.export`."
            )
        return outputs[0]

    def _probabilities(self, *inputs: Tensor) -> Tensor:
        output = ops.cast(self._output(*inputs), self._dtype)
        if self._has_labels or len(output.shape) == 1:
            output = output[..., None]
        return self._kind.probabilities(output)


def _is_number(values: Tensor, xp: Any) -> Tensor:
    return xp.abs(values) >= 0


def _nan_unless_inputs(
    are_good: Callable[[Tensor, Any], Tensor], features: Sequence[Tensor], probabilities: Tensor
) -> Tensor:
    """NaN for the examples with a bad input. Left to itself, a ReLU may turn NaN into 0."""
    row_shape = [-1] + [1] * (len(probabilities.shape) - 1)
    for values in features:
        if values.dtype.is_floating:
            good = tf.reduce_all(are_good(values, ops), list(range(1, len(values.shape))))
            probabilities = tensors.nan_unless(ops.reshape(good, row_shape), probabilities)
    return probabilities
