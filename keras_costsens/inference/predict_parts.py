"""The two parts of `predict` that `model(x)` skips: preprocessing, and a custom `predict_step`.

A KerasHub task preprocesses in `preprocess_samples`. It is known by that method, so that keras-hub
is never imported.
"""

import json
from typing import Any, Self

import keras
from keras import ops

from keras_costsens._keras.origins import Head
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.limits.stored_prices import StoredPrices
from keras_costsens.models.calibration_layer import Calibration
from keras_costsens.models.pricing_layer import Pricing

_KNOWN_PACKAGES = ("keras.", "keras_hub.", "keras_costsens.")


@register
class CalibratedPipeline(keras.Model):
    """A model with either of those parts, and the layer of `kc.calibrate`. It takes raw inputs.

    A functional model cannot hold them: a tokenizer has no vocabulary while a file's graph is
    rebuilt, and only TensorFlow takes strings into a graph.

    Args:
        index: Of the output that is calibrated, among the flattened ones.
        raw_inputs: A `KerasTensor` for each, nested as `predict` takes them.
    """

    def __init__(
        self,
        pipeline: keras.Model,
        calibration: Calibration | Pricing,
        index: int,
        raw_inputs: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs, autocast=False)
        self.pipeline, self.calibration, self.index = pipeline, calibration, index
        # As text, since Keras would wrap a nested attribute in containers of its own.
        bare = keras.tree.map_structure(lambda x: keras.KerasTensor(x.shape, x.dtype), raw_inputs)
        self._raw_inputs = json.dumps(keras.saving.serialize_keras_object(bare))
        self.built = True

    @property
    def raw_inputs(self) -> Any:
        inputs = keras.saving.deserialize_keras_object(json.loads(self._raw_inputs))
        return keras.tree.lists_to_tuples(inputs)  # as in `predict`; JSON has no tuples

    @property
    def output_head(self) -> Head | None:
        return self.calibration.output_head

    @property
    def stored_prices(self) -> StoredPrices | None:
        return self.calibration.stored_prices

    def calibrated(self, outputs: Any) -> Tensor:
        return self.calibration(keras.tree.flatten(outputs)[self.index])

    def call(self, inputs: Any) -> Tensor:
        return predict_step(self, preprocessed(self, inputs))

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return ops.convert_to_numpy(self.calibrated(self.pipeline.predict(x, *args, **kwargs)))

    def predict_on_batch(self, x: Any) -> Any:
        return ops.convert_to_numpy(self.calibrated(self.pipeline.predict_on_batch(x)))

    def get_build_config(self) -> None:
        """Its parts build themselves. Keras would otherwise call it before they are loaded."""

    def get_config(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in ("pipeline", "calibration", "raw_inputs")}
        return {
            "name": self.name,
            "index": self.index,
            **keras.saving.serialize_keras_object(parts),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config, custom_objects))


def innermost(model: keras.Model) -> keras.Model:
    """The user's own model, behind any number of calibrations."""
    return innermost(model.pipeline) if isinstance(model, CalibratedPipeline) else model


def has_preprocessing(model: keras.Model) -> bool:
    model = innermost(model)
    if not hasattr(model, "preprocess_samples") or _module_of(model.predict).startswith("keras."):
        return False
    is_stock = _module_of(model.preprocess_samples).startswith("keras_hub.")
    return not is_stock or getattr(model, "preprocessor", None) is not None


def has_tokenizer(model: keras.Model) -> bool:
    preprocessor = getattr(innermost(model), "preprocessor", None)
    return getattr(preprocessor, "tokenizer", None) is not None


def has_custom_step(model: keras.Model) -> bool:
    return not _module_of(model.predict_step).startswith("keras.")


def has_custom_predict(model: keras.Model) -> bool:
    """Whether `predict` may do more than those two parts, in code that no graph can hold."""
    methods = innermost(model).predict, innermost(model).make_predict_function
    return not all(_module_of(method).startswith(_KNOWN_PACKAGES) for method in methods)


def preprocessed(model: keras.Model, features: Any) -> Any:
    if not has_preprocessing(model):
        return features
    samples = innermost(model).preprocess_samples(features)
    return keras.utils.unpack_x_y_sample_weight(samples)[0]


def predict_step(model: keras.Model, prepared: Any) -> Any:
    """The outputs for features that are preprocessed already."""
    if isinstance(model, CalibratedPipeline):
        return model.calibrated(predict_step(model.pipeline, prepared))
    if not has_custom_step(model):
        return model(prepared, training=False)
    data = keras.utils.pack_x_y_sample_weight(prepared)
    if keras.config.backend() != "jax":
        return model.predict_step(data)
    variables = model.trainable_variables, model.non_trainable_variables
    state = tuple([variable.value for variable in part] for part in variables)
    return model.predict_step(state, data)[0]


def predict_on_batch(model: keras.Model, prepared: Any) -> Any:
    """`predict_step` on arrays, in the function that the model keeps compiled for `predict`."""
    if isinstance(model, CalibratedPipeline):
        return ops.convert_to_numpy(model.calibrated(predict_on_batch(model.pipeline, prepared)))
    return keras.Model.predict_on_batch(model, prepared)  # a task's own would preprocess again


def _module_of(method: Any) -> str:
    return getattr(method, "__module__", None) or ""
