"""Every use of Keras's private parts, and the look at the call stack.

Keras tells a loss or a metric nothing of the model that it serves, and on JAX nothing can be
attached to the tensors. So the model is looked up among the callers. A test of each function here
fails if a new Keras has moved what it reads.
"""

import copy
import functools
import inspect
import weakref
from collections.abc import Iterator
from types import FrameType
from typing import Any

import keras

_KERAS_CALLERS = (keras.Model.compute_loss.__code__, keras.Model.compute_metrics.__code__)
# For each model that has outputs for several labels, the places of their losses.
_LABEL_PLACES: weakref.WeakKeyDictionary[keras.Model, set[int]] = weakref.WeakKeyDictionary()


def calling_model() -> tuple[keras.Model | None, Any]:
    """The model whose loss or metrics are being computed, and its outputs; or None twice."""
    frame = next((frame for frame in _callers() if frame.f_code in _KERAS_CALLERS), None)
    if frame is None:
        return None, None
    model = frame.f_locals["self"]
    # A model's own version of either method may change the outputs before it passes them on.
    if (type(model).compute_loss.__code__, type(model).compute_metrics.__code__) != _KERAS_CALLERS:
        return None, None
    return model, frame.f_locals["y_pred"]


def is_dry_run() -> bool:
    """Whether Keras is only finding shapes, for which on PyTorch it may pass tensors of ones."""
    return any(frame.f_code.co_name == "compute_output_spec" for frame in _callers())


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def compile_arguments(model: Any) -> dict[str, Any]:
    """Those that are saved with it. `get_compile_config` would fail to serialise a lambda."""
    arguments = getattr(getattr(model, "_compile_config", None), "config", {})
    if "loss" not in arguments or model not in _LABEL_PLACES:
        return arguments
    losses = keras.tree.flatten(arguments["loss"])
    for place, loss in enumerate(losses):
        if place in _LABEL_PLACES[model] and hasattr(loss, "multi_label"):
            losses[place] = copy.copy(loss)
            losses[place].multi_label = True
    return {**arguments, "loss": keras.tree.pack_sequence_as(arguments["loss"], losses)}


def declare_labels(loss: Any) -> None:
    """Have the nearest model compiled with `loss` remember that its outputs are yes-or-no labels.

    Packed targets show that, but an export has none to look at. So the model, however it is
    compiled later, is read and saved with a copy of its loss that says so.
    """
    held = (value for frame in _callers() for value in list(frame.f_locals.values()))
    for model in (value for value in held if issubclass(type(value), keras.Model)):
        losses = keras.tree.flatten(getattr(model, "loss", None))
        if places := {place for place, each in enumerate(losses) if each is loss}:
            _LABEL_PLACES.setdefault(model, set()).update(places)
            model.get_compile_config = functools.partial(_compile_config, model)
            return


def _compile_config(model: keras.Model) -> dict[str, Any]:
    return keras.saving.serialize_keras_object(compile_arguments(model))


def nested_outputs(model: keras.Model) -> Any:
    """The symbolic outputs of a functional model, as it returns them; or None."""
    return getattr(model, "_outputs_struct", None)


def inner_layers(layer: keras.Layer) -> list[keras.Layer]:
    """Only models have the public `layers`."""
    return layer._layers


def source_of(tensor: keras.KerasTensor) -> tuple[Any, int, Any]:
    """The operation that made it, its place among the outputs of that, and the first input."""
    history = getattr(tensor, "_keras_history", None)
    if history is None:
        return None, 0, None
    operation, node, index = history
    return operation, index, next(iter(operation._inbound_nodes[node].input_tensors), None)


def has_mask(tensor: keras.KerasTensor) -> bool:
    return getattr(tensor, "_keras_mask", None) is not None


def logits_behind(probabilities: Any) -> Any:
    """Those that Keras keeps on the result of a softmax or a sigmoid; or None."""
    return getattr(probabilities, "_keras_logits", None)


def keep_logits(probabilities: Any, logits: Any) -> None:
    if logits is not None:
        probabilities._keras_logits = logits


def wrapped_function(wrapper: Any) -> Any:
    """That of a stock metric or loss which wraps one; or None."""
    return getattr(wrapper, "_fn", None)


def wrapped_arguments(wrapper: Any) -> dict[str, Any]:
    return getattr(wrapper, "_fn_kwargs", {})


def direction_of(metric: keras.metrics.Metric) -> str | None:
    """Whether "up" or "down" is better, by which `EarlyStopping` does without a `mode`."""
    return getattr(metric, "_direction", None)


def set_direction(metric: keras.metrics.Metric, direction: str | None) -> None:
    if direction is not None:
        metric._direction = direction
