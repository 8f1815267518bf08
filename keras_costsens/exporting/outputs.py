"""Finding out, before a model is exported, whether its output can be class probabilities."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_costsens.decisions import are_distributions

_PASSING_ON = ("Identity", "Cast")
_RESHAPING = ("Squeeze", "Reshape", "StridedSlice")
_KEEP_THE_AXIS = (
    "If they are one value per step, keep a last axis of length 1, shape (N, T, 1), as with "
    "`keras.layers.Reshape((-1, 1))`."
)


def check_class_axis(function: Any) -> None:
    """`(N, T)` values for class 1 have the shape of T classes; only the graph tells them apart."""
    tensor = function.outputs[0]
    shape = tuple(tensor.shape)
    if len(shape) < 2 or shape[-1] == 1:
        return
    dropped_an_axis = False
    while tensor.op.type in _PASSING_ON + _RESHAPING:
        tensor = tensor.op.inputs[0]
        dropped_an_axis |= tuple(tensor.shape)[1:] == (*shape[1:], 1)
    if tensor.op.type == "Sigmoid" or shape[-1] is None:
        raise ValueError(
            f"The outputs of `model`, of shape {shape}, are not probabilities over a fixed set of "
            f"classes. {_KEEP_THE_AXIS} If they are classes, end with a softmax."
        )
    if dropped_an_axis:
        warnings.warn(
            f"The outputs of `model`, of shape {shape}, are served as {shape[-1]} classes. "
            f"{_KEEP_THE_AXIS}",
            stacklevel=4,
        )


def looks_for_nan(function: Any) -> bool:
    """Whether the model tests values for NaN, as one does that takes it for a missing value."""
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    for node in nodes:
        with_itself = node.op in ("Equal", "NotEqual") and node.input[0] == node.input[1]
        if with_itself or node.op in ("IsNan", "IsFinite"):
            return True
    return False


def warn_unless_probabilities(function: Any, specs: Sequence[Any]) -> None:
    """Try made-up inputs. They may be unlike the real ones, so a failure is only suspect."""
    random = np.random.default_rng(0)
    inputs = []
    for spec in specs:
        shape = [4 if size is None else size for size in spec.shape]
        if spec.dtype.is_floating:
            inputs.append(tf.constant(random.normal(size=shape), spec.dtype))
        else:
            inputs.append(tf.zeros(shape, spec.dtype))
    states = [(value, value.numpy()) for value in function.variables if not value.trainable]
    try:
        outputs = function(*inputs).numpy()
    except tf.errors.OpError:
        return
    finally:
        for variable, state in states:  # a stateful layer must not remember the trial
            variable.assign(state)
    rows = outputs.reshape(-1, outputs.shape[-1])
    bad = rows[~are_distributions(rows) & ~np.isnan(rows).any(axis=1)]
    if len(bad):
        warnings.warn(
            f"On a trial input `model` gives {bad[0][:5].round(3)}, which are not probabilities; "
            "the exported model refuses to serve such outputs. For logits, pass from_logits=True.",
            stacklevel=4,
        )
