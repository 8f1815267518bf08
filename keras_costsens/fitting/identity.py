"""What makes two training runs the same run, so that one may resume from the other."""

import dataclasses
import hashlib
import re
import types
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import keras
import numpy as np

from keras_costsens.fitting.examples import Examples
from keras_costsens.fitting.recipes import Recipe

# These differ between two builds of one model, or come from compiling it.
_INCIDENTAL = ("shared_object_id", "compile_config", "build_config")
_NAMING = ("name", "keras_history", "input_layers", "output_layers")
_STATE = re.compile("^_|^built$|^compiled$|^stop_|_function$")  # attributes that `fit` sets


def describe_run(
    model: keras.Model, loss: Any, recipe: Recipe, seed: int, data: Examples, validation: Any
) -> dict[str, Any]:
    """Plain data. The weights that training will change are left out: they may start at random."""
    layers = list(_layers(model))
    numbers = {layer.name: f"layer {number}" for number, layer in enumerate(layers)}
    fixed = (layer for layer in layers if not layer.trainable_weights)
    return {
        "layers": [_plain(_settings(layer), numbers) for layer in layers],
        "variables": [(tuple(value.shape), value.trainable) for value in model.variables],
        "fixed weights": _digest(value.numpy() for layer in fixed for value in layer.weights),
        "loss": _plain(_settings(loss), {}),
        "optimizer": _plain(_settings(recipe.make_optimizer()), {}),
        "recipe": dataclasses.asdict(recipe),
        "seed": seed,
        "data": _digest(_arrays(data)),
        "validation": _digest(_arrays(validation)) if isinstance(validation, Examples) else None,
    }


def _layers(layer: keras.Layer) -> Iterator[keras.Layer]:
    yield layer
    for inner in layer._layers:  # only models have the public `layers`
        yield from _layers(inner)


def _settings(part: Any) -> list[Any]:
    """The class, the configuration, and for a user's own class its attributes and its code."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about lambdas, which are never loaded from here
            config = keras.saving.serialize_keras_object(part.get_config())
    except (NotImplementedError, TypeError, ValueError):
        config = None
    if type(part).__module__.startswith(("keras.", "keras_costsens.")):
        return [type(part).__name__, config]
    plain = {
        name: getattr(value, "__name__", value)
        for name, value in vars(part).items()
        if isinstance(value, str | int | float | types.FunctionType) and not _STATE.search(name)
    }
    code = getattr(getattr(type(part), "call", None), "__code__", None)
    constants = [value for value in code.co_consts if np.isscalar(value)] if code else None
    return [type(part).__name__, config, plain, constants, code and code.co_names]


def _plain(value: Any, numbers: dict[str, str], is_name: bool = False) -> Any:
    """With names made alike, since Keras counts in them how many such parts were made before."""
    if isinstance(value, dict):
        kept = (key for key in value if key not in _INCIDENTAL)
        return {str(key): _plain(value[key], numbers, key in _NAMING) for key in kept}
    if isinstance(value, list | tuple):
        return [_plain(item, numbers, is_name) for item in value]
    if isinstance(value, str) and is_name:
        return numbers.get(value) or re.sub(r"_\d+$", "", value)
    return value if value is None or isinstance(value, str | int | float) else type(value).__name__


def _arrays(examples: Examples) -> Iterator[Any]:
    yield examples.targets
    if examples.weights is not None:
        yield examples.weights
    for batch in examples.feature_batches():
        yield from keras.tree.flatten(batch)


def _digest(arrays: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.asarray(array).tobytes())
    return digest.hexdigest()
