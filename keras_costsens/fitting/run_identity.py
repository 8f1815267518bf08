"""What makes two training runs the same run, so that one may resume from the other."""

import dataclasses
import hashlib
import inspect
import re
import types
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras

from keras_costsens._keras import internals
from keras_costsens.callbacks import Sharpen
from keras_costsens.fitting.examples import Examples
from keras_costsens.fitting.recipes import Recipe
from keras_costsens.fitting.streams import Stream, bytes_of

# These differ between two builds of one model, or come from compiling it.
_INCIDENTAL = ("shared_object_id", "compile_config", "build_config")
_DEPTH = 4
_NAMING = ("name", "keras_history", "input_layers", "output_layers")
# Attributes that are private, differ between builds, or are set by `compile` and `fit`.
_STATE = re.compile(
    "^_|^stop_|_(compile_config|function|initializer|names)$|"
    "^(built|call|compiled|history|loss|optimizer|steps_per_execution|training)$"
)


def describe_run(
    model: keras.Model,
    loss: str | keras.losses.Loss,
    recipe: Recipe,
    seed: int,
    data: Examples | Stream,
    validation: Any,
    callbacks: Sequence[keras.callbacks.Callback],
) -> dict[str, Any]:
    """Plain data. The weights that training will change are left out: they may start at random.

    A loss that is given by name is known by that name. Its settings come from a sample of the
    costs, which differs a little each time that a shuffled data set is read.
    """
    layers = list(_layers(model))
    numbers = {layer.name: f"layer {number}" for number, layer in enumerate(layers)}
    fixed = (layer for layer in layers if not layer.trainable_weights)
    return {
        "layers": [_plain(_settings(layer), numbers) for layer in layers],
        "variables": [(tuple(value.shape), value.trainable) for value in model.variables],
        "fixed weights": _digest(value.numpy() for layer in fixed for value in layer.weights),
        "loss": loss if isinstance(loss, str) else _plain(_settings(loss), {}),
        "optimizer": _plain(_settings(model.optimizer), {}),
        "recipe": dataclasses.asdict(recipe),
        "seed": seed,
        "schedules": [_schedule(callback) for callback in callbacks if _schedule(callback)],
        "data": _digest_of_data(data),
        "validation": _digest_of_data(validation),
    }


def _schedule(callback: keras.callbacks.Callback) -> Any:
    """Most callbacks only watch, and may come and go. These change what is trained."""
    if isinstance(callback, Sharpen):
        return ["n", callback.end, callback.epochs]
    if isinstance(callback, keras.callbacks.LearningRateScheduler):
        return ["learning rate", _content(callback.schedule)]
    return None


def _layers(layer: keras.Layer) -> Iterator[keras.Layer]:
    yield layer
    for inner in internals.inner_layers(layer):
        yield from _layers(inner)


def _settings(part: Any) -> list[Any]:
    """The class, its configuration, and the numbers that a configuration leaves out.

    Code counts by its name alone.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about lambdas, which are never loaded from here
            config = keras.saving.serialize_keras_object(part.get_config())
    except (NotImplementedError, TypeError, ValueError):
        config = None
    attributes = _attributes(part)
    if type(part).__module__.startswith(("keras.", "keras_costsens.")) and config is not None:
        attributes = {key: value for key, value in attributes.items() if callable(value)}
    return [type(part).__name__, config, _content(attributes)]


def _attributes(part: Any) -> dict[str, Any]:
    return {
        name: value
        for name, value in getattr(part, "__dict__", {}).items()
        if not _STATE.search(name) and not isinstance(value, keras.Layer | keras.Variable)
    }


def _content(value: Any, depth: int = _DEPTH) -> Any:
    """The names and numbers in an object, or in the closure of a function."""
    if value is None or isinstance(value, str | int | float):
        return value
    if depth == 0 or isinstance(value, keras.Layer):  # a layer is described in its own turn
        return type(value).__name__
    if isinstance(value, dict):
        return {str(key): _content(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_content(item, depth - 1) for item in value]
    if isinstance(value, types.FunctionType):
        return [value.__qualname__, _content(inspect.getclosurevars(value).nonlocals, depth)]
    return [type(value).__name__, _content(_attributes(value), depth)]


def _plain(value: Any, numbers: dict[str, str], is_name: bool = False) -> Any:
    """With names made alike, since Keras counts in them how many such parts were made before."""
    if isinstance(value, dict):
        kept = (key for key in value if key not in _INCIDENTAL)
        return {str(key): _plain(value[key], numbers, key in _NAMING) for key in kept}
    if isinstance(value, list | tuple):
        return [_plain(item, numbers, is_name) for item in value]
    if isinstance(value, str) and is_name:
        return numbers.get(value) or re.sub(r"_\d+$", "", value)
    if isinstance(value, float):
        return f"{value:.10g}"  # the last digits of a mean depend on the order of the examples
    return value if value is None or isinstance(value, str | int) else type(value).__name__


def _digest_of_data(data: Any) -> str | None:
    if isinstance(data, Stream):
        return f"{data.digest:x}"
    return _digest(_arrays(data)) if isinstance(data, Examples) else None


def _arrays(examples: Examples) -> Iterator[Any]:
    yield examples.targets
    if examples.weights is not None:
        yield examples.weights
    for batch in examples.feature_batches():
        yield from keras.tree.flatten(batch)


def _digest(arrays: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(bytes_of(array))
    return digest.hexdigest()
