"""Any Keras classifier as functions from its inputs to probabilities and decisions."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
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
    check_stored_costs,
    checked_decisions,
    checked_probabilities,
    decision_outputs,
)


class Forecast:
    """Checks what it can of `model`, and gives the endpoints to export."""

    def __init__(
        self,
        model: keras.Model,
        declared: kinds.OutputKind | None,
        multi_label: bool | None,
        name: str | int | None,
        stored_costs: np.ndarray | None,
    ) -> None:
        self._model, self._structure = model, input_specs(model)
        self._dtype = tensors.wide_dtype(model.dtype_policy)
        self._features = features = keras.tree.flatten(self._structure)
        outputs = tf.function(self._outputs).get_concrete_function(*features).structured_outputs
        self._index, names = origins.output_place(outputs, model, name)
        output = last_operation(tf.function(self._output).get_concrete_function(*features))
        origin = origins.of_model(model, self._index, names)
        origin = dataclasses.replace(origin, head=origin.head or output.head)
        self._kind = kinds.settle_kind(declared, origin, "`kc.export`")
        if multi_label is None and stored_costs is not None and stored_costs.ndim == 3:
            multi_label = origin.head != "softmax" and len(output.shape) > 1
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
        self._stored_costs = stored_costs
        if stored_costs is not None:
            check_stored_costs(stored_costs, (*steps, classes))

    def endpoints(self) -> list[Endpoint]:
        """Those of a SavedModel."""

        def forecast(features: Sequence[Tensor]) -> Tensor:
            probabilities = self._probabilities(*features)
            if self._expects_nan:
                return probabilities
            return _nan_unless_inputs(_is_number, features, probabilities)

        def serve(*inputs: Tensor) -> dict[str, Tensor]:
            if self._stored_costs is not None:
                costs = tf.constant(self._stored_costs, self._dtype)
                return checked_decisions(forecast(inputs), costs)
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
        """The one that decides, for runtimes that cannot stop a call."""

        def forecast(features: Sequence[Tensor]) -> Tensor:
            return _nan_unless_inputs(is_finite, features, self._probabilities(*features))

        def serve(*inputs: Tensor) -> dict[str, Tensor]:
            return decision_outputs(forecast(inputs), tf.constant(self._stored_costs, self._dtype))

        def decide(*inputs: Tensor) -> dict[str, Tensor]:
            *features, costs = inputs
            is_packed = checks.are_packed_targets(costs, ops)
            return decision_outputs(forecast(features), tensors.nan_unless(~is_packed, costs))

        if self._stored_costs is not None:
            return Endpoint("serving_default", serve, self._features)
        return Endpoint("decide", decide, self._with_costs)

    def _outputs(self, *inputs: Tensor) -> Any:
        return self._model(keras.tree.pack_sequence_as(self._structure, inputs), training=False)

    def _output(self, *inputs: Tensor) -> Tensor:
        output = keras.tree.flatten(self._outputs(*inputs))[self._index]
        if not output.dtype.is_floating:
            raise ValueError(
                f"`model` must give probabilities. Received: outputs in {output.dtype.name}. "
                "A model that ends in `kc.layers.Decide` exports by itself, with `model.export`."
            )
        return output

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
