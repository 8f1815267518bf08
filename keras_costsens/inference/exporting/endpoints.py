"""Any Keras classifier or policy as functions from its inputs to decisions."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from keras_costsens._keras import origins, output_kinds, tensors
from keras_costsens._keras.tensors import Tensor
from keras_costsens.core import checks
from keras_costsens.core.decisions import is_finite, regrets
from keras_costsens.inference import predict_parts
from keras_costsens.inference.exporting import inspection
from keras_costsens.inference.exporting.input_specs import apart_from_costs, input_specs
from keras_costsens.inference.exporting.signatures import (
    Endpoint,
    check_stored_costs,
    checked_decisions,
    checked_policy_outputs,
    checked_probabilities,
    decision_outputs,
    policy_outputs,
)
from keras_costsens.inference.trained_model import TrainedModel
from keras_costsens.limits.stored_prices import OTHER_COSTS, priced, prices_by_decision


class Forecast:
    """Checks what it can of a model, and gives the endpoints to export.

    Attributes:
        is_raw: Whether they hold the model's preprocessing.
        stored_costs: Those that were given, or else those of the model's limits.
    """

    def __init__(
        self, trained: TrainedModel, stored_costs: np.ndarray | None, preprocess: bool
    ) -> None:
        trained.require_built()
        self._trained, self.stored_costs = trained, stored_costs
        self.is_raw = preprocess and trained.has_preprocessing
        self._structure = input_specs(trained.model, self.is_raw)
        self._dtype = tensors.wide_dtype(trained.model.dtype_policy)
        self._features = features = keras.tree.flatten(self._structure)

        traced = tf.function(self._outputs).get_concrete_function(*features)
        outputs = traced.structured_outputs
        heads = [origins.head_behind_reshaping(each) for each in keras.tree.flatten(outputs)]
        trained.choose_output(outputs, heads)
        self._prices = trained.prices
        output = trained.chosen(outputs)
        if trained.kind.is_policy:
            trained.settle_decisions(output.shape, stored_costs, None)
        else:
            self._settle_classifier(output)
        self._try_out(traced)
        self._expects_nan = inspection.looks_for_nan(traced)

    def _settle_classifier(self, output: Tensor) -> None:
        trained, prices, stored_costs = self._trained, self._prices, self.stored_costs
        if prices is not None and stored_costs is not None:
            prices.require_own(stored_costs)
        elif prices is not None:
            self.stored_costs = prices.costs
        trained.settle_form(output.shape, lambda: self._shows_labels(output))
        steps = output.shape[1:] if trained.lacks_class_axis else output.shape[1:-1]
        classes = 2 if trained.width == 1 else trained.width
        decisions = None if prices is None else len(prices.decisions)
        costs = tf.TensorSpec((None, *steps, decisions, classes), self._dtype, name="costs")
        self._with_costs = [*apart_from_costs(self._features), costs]
        if stored_costs is not None:
            check_stored_costs(stored_costs, (*steps, classes))

    def _shows_labels(self, output: Tensor) -> bool:
        origin = self._trained.origin
        if self.stored_costs is not None and self.stored_costs.ndim == 3:
            return origin.head != "softmax"
        return inspection.has_labels(output, origin)

    def _try_out(self, traced: Any) -> None:
        """There is no data here, so the checks on the values of the output run on made-up rows."""
        trained = self._trained
        inputs = inspection.made_up_inputs(self._features)
        outputs = inspection.trial_outputs(traced, inputs)
        scores = None if outputs is None else trained.chosen(outputs).numpy()
        if self.is_raw == trained.has_preprocessing:
            features = keras.tree.pack_sequence_as(self._structure, inputs)
            trained.require_same_as_predict(features, scores)
        if scores is None or trained.stated_kind is not None:
            return
        trained.refuse_squashed(scores)
        if trained.kind == output_kinds.PROBABILITIES and not trained.are_probabilities(scores):
            raise ValueError(
                f"On a trial input `model` gives {scores.ravel()[:5].round(3)}, which are not "
                "probabilities, so the exported model would refuse them. "
                f"{output_kinds.remedy(trained.owner)} If real inputs do give probabilities, pass "
                "from_logits=False."
            )

    def endpoints(self, decision_names: Sequence[str] | None) -> list[Endpoint]:
        """Those of a SavedModel."""

        def forecast(features: Sequence[Tensor]) -> Tensor:
            values = self._values(*features)
            return values if self._expects_nan else _nan_unless_inputs(_is_number, features, values)

        def serve(*inputs: Tensor) -> dict[str, Tensor]:
            if self._trained.kind.is_policy:
                outputs = checked_policy_outputs(forecast(inputs), *self._unit_and_prices())
            elif self.stored_costs is None:
                return {"probabilities": checked_probabilities(forecast(inputs), allow_nan=True)}
            else:
                outputs = checked_decisions(forecast(inputs), *self._costs_and_regrets())
            if decision_names:
                outputs["decision_name"] = tf.gather(decision_names, outputs["decision"])
            return outputs

        def decide(*inputs: Tensor) -> dict[str, Tensor]:
            *features, costs = inputs
            stops = [tf.Assert(~checks.are_packed_targets(costs, ops), [checks.PACKED_AS_COSTS])]
            if self._prices is not None:
                stops.append(tf.Assert(ops.all(self._prices.are_own(costs, ops)), [OTHER_COSTS]))
            with tf.control_dependencies(stops):
                costs = tf.identity(costs)
                return checked_decisions(
                    forecast(features), costs, priced(costs, self._prices, ops)
                )

        serving = Endpoint("serving_default", serve, self._features)
        if self._trained.kind.is_policy:
            return [serving]
        return [serving, Endpoint("decide", decide, self._with_costs)]

    def portable_endpoint(self) -> Endpoint:
        """The one that decides, for runtimes that cannot stop a call."""

        def forecast(features: Sequence[Tensor]) -> Tensor:
            return _nan_unless_inputs(is_finite, features, self._values(*features))

        def serve(*inputs: Tensor) -> dict[str, Tensor]:
            if self._trained.kind.is_policy:
                return policy_outputs(forecast(inputs), *self._unit_and_prices())
            return decision_outputs(forecast(inputs), *self._costs_and_regrets())

        def decide(*inputs: Tensor) -> dict[str, Tensor]:
            *features, costs = inputs
            costs = tensors.nan_unless(~checks.are_packed_targets(costs, ops), costs)
            if self._prices is not None:
                costs = tensors.nan_unless(self._prices.are_own(costs, ops)[:, None, None], costs)
            return decision_outputs(forecast(features), costs, priced(costs, self._prices, ops))

        if self.stored_costs is not None or self._trained.kind.is_policy:
            return Endpoint("serving_default", serve, self._features)
        return Endpoint("decide", decide, self._with_costs)

    def _costs_and_regrets(self) -> list[Tensor]:
        """The regrets decide. They are taken in float64, where a large constant does no harm."""
        both = self.stored_costs, regrets(priced(self.stored_costs, self._prices))
        return [tf.constant(each, self._dtype) for each in both]

    def _unit_and_prices(self) -> tuple[float, Any]:
        return self._trained.kind.gain_unit, prices_by_decision(self._prices)

    def _outputs(self, *inputs: Tensor) -> Any:
        model, features = self._trained.model, keras.tree.pack_sequence_as(self._structure, inputs)
        prepared = predict_parts.preprocessed(model, features) if self.is_raw else features
        return predict_parts.predict_step(model, prepared)

    def _values(self, *inputs: Tensor) -> Tensor:
        """Probabilities, or the scores of a policy."""
        trained = self._trained
        output = ops.cast(trained.chosen(self._outputs(*inputs)), self._dtype)
        if trained.kind.is_policy:
            return output
        return trained.kind.probabilities(output[..., None] if trained.lacks_class_axis else output)


def _is_number(values: Tensor, xp: Any) -> Tensor:
    return xp.abs(values) >= 0


def _nan_unless_inputs(
    are_good: Callable[[Tensor, Any], Tensor], features: Sequence[Tensor], outputs: Tensor
) -> Tensor:
    """NaN for the examples with a bad input. Left to itself, a ReLU may turn NaN into 0."""
    row_shape = [-1] + [1] * (len(outputs.shape) - 1)
    for values in features:
        if values.dtype.is_floating:
            good = tf.reduce_all(are_good(values, ops), list(range(1, len(values.shape))))
            outputs = tensors.nan_unless(ops.reshape(good, row_shape), outputs)
    return outputs
