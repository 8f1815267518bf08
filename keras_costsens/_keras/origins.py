"""Where a tensor of predictions comes from: the model's last layer, and its compiled loss."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal

import keras

from keras_costsens._keras import internals
from keras_costsens._keras.tensors import Tensor
from keras_costsens.core.tensor_types import tracing_framework
from keras_costsens.limits.stored_prices import StoredPrices

# "squashed" is a softmax or a sigmoid, where it is not known which. "labels" are sigmoids that
# their layer declares to be for several yes-or-no labels.
Head = Literal["softmax", "sigmoid", "squashed", "labels", "link", "linear"]

_KEEPING_VALUES = ("Cast", "Dropout", "Flatten", "Identity", "Reshape", "Squeeze")
_RESHAPING = ("Identity", "Cast", "Squeeze", "Reshape", "StridedSlice")  # TensorFlow's names
_HEAD_OF_OPERATION: dict[str, Head] = {
    "Softmax": "softmax",
    "Sigmoid": "sigmoid",
    "InverseLink": "link",
    "BiasAdd": "linear",
}


@dataclasses.dataclass(frozen=True)
class Origin:
    """What is known of one output of a model. A part that is unknown is None.

    Attributes:
        metrics: Those that were compiled for it, as the user gave them.
        prices: Those that `kc.calibrate` has stored for limits.
    """

    head: Head | None = None
    loss: Any = None
    metrics: Sequence[Any] = ()
    prices: StoredPrices | None = None


def of_model(model: keras.Model, index: int = 0, names: list[str] | None = None) -> Origin:
    """That of the model's output at `index`. `names` are the keys of a dict of outputs."""
    loss = internals.compile_arguments(model).get("loss") or getattr(model, "loss", None)
    names = names or _names_of(internals.nested_outputs(model), model)
    if isinstance(loss, dict) and names:
        loss = loss.get(names[index]) if index < len(names) else None
    elif keras.tree.is_nested(loss):
        losses = keras.tree.flatten(loss)
        loss = losses[index] if index < len(losses) else None
    metrics = _metrics_of(model, index, names)
    return Origin(_head_of_layer(model, index), loss, metrics, _prices_of_layer(model, index))


def _metrics_of(model: keras.Model, index: int, names: list[str] | None) -> list[Any]:
    arguments = internals.compile_arguments(model)
    found = []
    for metrics in (arguments.get("metrics"), arguments.get("weighted_metrics")):
        if isinstance(metrics, dict):
            metrics = metrics.get(names[index]) if names else None
        elif metrics and names and len(names) > 1:
            metrics = metrics[index] if len(metrics) == len(names) else None
        found += [metric for metric in keras.tree.flatten(metrics) if metric is not None]
    return found


def _names_of(outputs: Any, model: keras.Model) -> list[str] | None:
    """In the order of `keras.tree.flatten`, which sorts a dict's keys unless it is ordered."""
    if isinstance(outputs, dict) or hasattr(outputs, "_fields"):
        return ["/".join(map(str, path)) for path, _ in keras.tree.flatten_with_path(outputs)]
    return list(getattr(model, "output_names", None) or ()) or None


def output_place(outputs: Any, model: keras.Model, output: str | int | None) -> tuple[int, Any]:
    """Where `output` is among the flattened `outputs` of `model`, and their names if any."""
    count = len(keras.tree.flatten(outputs))
    names = _names_of(outputs, model)
    names = names if names and len(names) == count else None
    if output is None and count == 1:
        return 0, names
    if names and output in names:
        return names.index(output), names
    if isinstance(output, int) and 0 <= output < count:
        return output, names
    choices: list[Any] = [*(names or range(count))]
    raise ValueError(
        f"`model` has the outputs {choices}. Name the one with the classes, as in "
        f"output={choices[0]!r}. Received: output={output!r}."
    )


def of_symbolic(tensor: keras.KerasTensor) -> Origin:
    """That of a tensor in a functional model that is being put together."""
    operation, index, first_input = internals.source_of(tensor)
    if _keeps_values(operation):
        return of_symbolic(first_input)
    if isinstance(operation, keras.Model):
        return of_model(operation, index)
    return Origin(_head_of_layer(operation), prices=_prices_of_layer(operation))


def of_predictions(y_pred: Tensor) -> Origin:
    """That of the `y_pred` which a loss or a metric has just been given."""
    origin = Origin()
    model, outputs = internals.calling_model()
    for index, output in enumerate(keras.tree.flatten(outputs)):
        if output is y_pred:
            origin = of_model(model, index, _names_of(outputs, model))
            break
    return dataclasses.replace(origin, head=origin.head or head_of_tensor(y_pred))


def head_of_tensor(tensor: Tensor) -> Head | None:
    """What a back end's own tensor shows. A subclassed model has no layers to follow."""
    if tracing_framework(tensor) == "tensorflow" and tensor.op.type in _HEAD_OF_OPERATION:
        return _HEAD_OF_OPERATION[tensor.op.type]
    return None if internals.logits_behind(tensor) is None else "squashed"


def reshaped_from(tensor: Tensor) -> list[Tensor]:
    """`tensor`, and in a TensorFlow graph those before it that hold the same values."""
    chain = [tensor]
    while tracing_framework(tensor) == "tensorflow" and tensor.op.type in _RESHAPING:
        tensor = tensor.op.inputs[0]
        chain.append(tensor)
    return chain


def head_behind_reshaping(tensor: Tensor) -> Head | None:
    return head_of_tensor(reshaped_from(tensor)[-1])


def may_have_masks(model: keras.Model) -> bool:
    """False where its graph shows one row of outputs for each example, and no mask on those."""
    outputs = getattr(model, "outputs", None)
    return not outputs or any(
        len(output.shape) != 2 or internals.has_mask(output) for output in outputs
    )


def _keeps_values(operation: Any) -> bool:
    if isinstance(operation, keras.layers.Activation):
        return operation.activation is keras.activations.linear
    return type(operation).__name__ in _KEEPING_VALUES


def has_prices_within(layer: Any) -> bool | None:
    """Whether the last calibration in or among these layers has prices; None if there is none."""
    if hasattr(type(layer), "stored_prices"):
        return layer.stored_prices is not None
    inner = internals.inner_layers(layer) if isinstance(layer, keras.Layer) else []
    found = (has_prices_within(each) for each in reversed(inner))
    return next((each for each in found if each is not None), None)


def has_prices_before(tensor: keras.KerasTensor | None) -> bool:
    """The same, for the layers that lead to a tensor."""
    while tensor is not None:
        operation, _, tensor = internals.source_of(tensor)
        if (found := has_prices_within(operation)) is not None:
            return found
    return False


def _prices_of_layer(layer: Any, index: int = 0) -> StoredPrices | None:
    if hasattr(type(layer), "stored_prices"):
        return layer.stored_prices
    outputs = isinstance(layer, keras.Model) and getattr(layer, "outputs", None)
    return of_symbolic(outputs[index]).prices if outputs and index < len(outputs) else None


def _head_of_layer(layer: Any, index: int = 0) -> Head | None:
    # Asked of the class, as a user's model may well have a layer of that name.
    if hasattr(type(layer), "output_head"):
        return layer.output_head
    if isinstance(layer, keras.Model):
        outputs = getattr(layer, "outputs", None) or []
        return of_symbolic(outputs[index]).head if index < len(outputs) else None
    if isinstance(layer, keras.layers.TimeDistributed):
        return _head_of_layer(layer.layer)
    if getattr(layer, "axis", -1) != -1:
        return None
    has_kernel = hasattr(layer, "kernel_constraint") and not isinstance(layer, keras.layers.RNN)
    if not (has_kernel or isinstance(layer, keras.layers.Activation)):
        return _HEAD_OF_OPERATION.get(type(layer).__name__)
    activation = getattr(layer, "activation", None)
    if activation is keras.activations.softmax:
        return "softmax"
    if activation is keras.activations.sigmoid:
        return "sigmoid"
    # Weights that are fixed or constrained may well average probabilities.
    is_free = has_kernel and layer.trainable and layer.kernel_constraint is None
    return "linear" if is_free and activation is keras.activations.linear else None
