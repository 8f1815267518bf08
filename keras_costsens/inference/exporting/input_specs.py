"""The names, shapes and types of a Keras model's inputs."""

import functools
import keyword
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_costsens.inference import predict_parts


def input_specs(model: keras.Model, raw: bool) -> Any:
    """A named `tf.TensorSpec` for each input, nested as the model takes them.

    With `raw` they are those of its preprocessing, and otherwise those of its network.
    """
    inputs = _known_inputs(model, raw)
    flat = keras.tree.flatten(inputs)
    # Those that are identifiers already come first, and so stay as they are.
    names = signature_names(
        sorted((each.name for each in flat), key=lambda n: not n.isidentifier())
    )
    specs = [
        tf.TensorSpec(
            (None, *each.shape[1:]), each.dtype, names[each.name] if len(flat) > 1 else "features"
        )
        for each in flat
    ]
    structure = keras.tree.pack_sequence_as(inputs, specs)
    return _of_any_size(model, structure) if raw else structure


def _known_inputs(model: keras.Model, raw: bool) -> Any:
    is_calibrated = isinstance(model, predict_parts.CalibratedPipeline)
    if is_calibrated and raw == predict_parts.has_preprocessing(model):
        return _named_by_place(model.raw_inputs)
    model = predict_parts.innermost(model)
    if raw and predict_parts.has_tokenizer(model):
        return keras.KerasTensor((None,), "string")
    if getattr(model, "inputs", None):
        return model.inputs[0] if len(model.inputs) == 1 else model.input
    if shapes := (model.get_build_config() or {}).get("input_shape"):
        return _named_by_place(_inputs_of_shapes(shapes, model.input_dtype))
    raise ValueError(
        "The input shape of `model` is unknown. Wrap it: "
        "`inputs = keras.Input(shape); keras.Model(inputs, model(inputs))`."
    )


def _inputs_of_shapes(shapes: Any, dtype: str) -> Any:
    """The inputs of a subclassed model, which remembers only their shapes and their keys."""
    if isinstance(shapes, dict):
        return {key: _inputs_of_shapes(shape, dtype) for key, shape in shapes.items()}
    if all(size is None or isinstance(size, int) for size in shapes):
        return keras.KerasTensor(shapes, dtype)
    return [_inputs_of_shapes(shape, dtype) for shape in shapes]


def _named_by_place(inputs: Any, name: str = "features") -> Any:
    """By their keys, or else as `features_0` and so on."""
    if isinstance(inputs, dict):
        return {key: _named_by_place(part, str(key)) for key, part in inputs.items()}
    if isinstance(inputs, list | tuple):
        return type(inputs)(_named_by_place(part, f"{name}_{i}") for i, part in enumerate(inputs))
    return keras.KerasTensor(inputs.shape, inputs.dtype, name=name)


def _of_any_size(model: keras.Model, spec: Any) -> Any:
    """Images have a free height and width, if the preprocessing resizes them."""
    if not isinstance(spec, tf.TensorSpec) or len(spec.shape) != 4:
        return spec
    shape = [None] * 4
    channels = 1 if keras.config.image_data_format() == "channels_first" else 3
    shape[channels] = spec.shape[channels]
    free = tf.TensorSpec(shape, spec.dtype, spec.name)
    traced = tf.function(
        functools.partial(predict_parts.preprocessed, model)
    ).get_concrete_function(free)
    return free if traced.outputs[0].shape[1:].is_fully_defined() else spec


def signature_names(
    names: Sequence[str], prefix: str = "arg", reserved: Iterable[str] = ()
) -> dict[str, str]:
    """An identifier for each, as TensorFlow needs, which differs from the rest in more than case.

    `prefix` goes before one that would not start with a letter.
    """
    chosen, taken = {}, {"self", *reserved}
    for given in names:
        letters = unicodedata.normalize("NFKD", given).encode("ascii", "ignore").decode()
        name = re.sub(r"\W", "_", letters)
        name = name if name[:1].isalpha() else f"{prefix}_{name}"
        while name.lower() in taken or keyword.iskeyword(name):
            name += "_"
        chosen[given] = name
        taken.add(name.lower())
    return chosen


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
