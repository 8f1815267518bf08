"""The names, shapes and types of a Keras model's inputs."""

import warnings
from typing import Any

import keras
import tensorflow as tf

from keras_costsens._keras.tensors import Tensor


def input_specs(model: keras.Model) -> Any:
    """A named `tf.TensorSpec` for each input, nested as the model takes them."""
    if not isinstance(model, keras.Model) or not model.built:
        raise ValueError(f"`model` must be a Keras model that has been built. Received: {model!r}.")
    if getattr(model, "inputs", None):
        inputs = model.inputs[0] if len(model.inputs) == 1 else model.input
    elif shapes := (model.get_build_config() or {}).get("input_shape"):
        inputs = _inputs_of_shapes(shapes, "features", model.input_dtype)
    else:
        raise ValueError(
            "The input shape of `model` is unknown. Wrap it: "
            "`inputs = keras.Input(shape); keras.Model(inputs, model(inputs))`."
        )
    alone = len(keras.tree.flatten(inputs)) == 1

    def spec(tensor: Tensor) -> Any:
        name = "features" if alone else tensor.name
        return tf.TensorSpec((None, *tensor.shape[1:]), tensor.dtype, name)

    return keras.tree.map_structure(spec, inputs)


def _inputs_of_shapes(shapes: Any, name: str, dtype: str) -> Any:
    """The inputs of a subclassed model, which remembers only their shapes and their keys."""
    if isinstance(shapes, dict):
        return {key: _inputs_of_shapes(shape, str(key), dtype) for key, shape in shapes.items()}
    if all(size is None or isinstance(size, int) for size in shapes):
        return keras.KerasTensor(shapes, dtype, name=name)
    return [_inputs_of_shapes(shape, f"{name}_{i}", dtype) for i, shape in enumerate(shapes)]


def apart_from_costs(features: list[Any]) -> list[Any]:
    """The specs for `decide`, where the name `costs` belongs to the matrices."""
    taken = {spec.name.lower() for spec in features}
    specs = []
    for spec in features:
        name = spec.name
        if name.lower() == "costs":
            while name.lower() in taken:
                name = f"model_{name}"
            warnings.warn(
                f"In the `decide` signature `costs` is the cost matrices, so the model's own input "
                f"{spec.name!r} is called {name!r} there.",
                stacklevel=4,
            )
        specs.append(tf.TensorSpec(spec.shape, spec.dtype, name))
    return specs
