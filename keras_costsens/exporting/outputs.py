"""Finding out, before a model is exported, whether its output can be class probabilities."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_costsens._keras import kinds, origins
from keras_costsens.decisions import are_distributions

_KEEPING_VALUES = ("Identity", "Cast", "Squeeze", "Reshape", "StridedSlice")


class Output(NamedTuple):
    """What a model's graph shows of its output.

    Attributes:
        dropped_an_axis: Whether it had a last axis of length 1 just before.
    """

    shape: tuple[int | None, ...]
    head: origins.Head | None
    dropped_an_axis: bool


def last_operation(function: Any) -> Output:
    tensor = function.outputs[0]
    shape, dropped_an_axis = tuple(tensor.shape), False
    while tensor.op.type in _KEEPING_VALUES:
        tensor = tensor.op.inputs[0]
        dropped_an_axis |= tuple(tensor.shape)[1:] == (*shape[1:], 1)
    return Output(shape, origins.head_of_tensor(tensor), dropped_an_axis)


def has_labels(output: Output, origin: origins.Origin) -> bool:
    """Whether outputs `(N, L)` are for L yes-or-no labels. Those for L classes have that shape."""
    if len(output.shape) < 2 or output.shape[-1] == 1:
        return False
    # A loss of this package trains several sigmoids only as labels. Files of release 0.1.0
    # do not record that.
    if kinds.is_multi_label(origin) or (origin.head == "sigmoid" and kinds.is_ours(origin.loss)):
        return True
    if origin.head == "sigmoid" or output.shape[-1] is None or output.dropped_an_axis:
        raise ValueError(
            f"The outputs of `model`, of shape {output.shape}, do not look like those of a fixed "
            "set of classes. If there is one value per step or per yes-or-no label, pass "
            "multi_label=True. If they are classes, end with a softmax, or pass multi_label=False."
        )
    return False


def looks_for_nan(function: Any) -> bool:
    """Whether the model tests values for NaN, as one does that takes it for a missing value."""
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    for node in nodes:
        with_itself = node.op in ("Equal", "NotEqual") and node.input[0] == node.input[1]
        if with_itself or node.op in ("IsNan", "IsFinite"):
            return True
    return False


def require_probabilities(function: Any, specs: Sequence[Any]) -> None:
    """Try the model on made-up inputs, if it can run on them."""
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
        raise ValueError(
            f"On a trial input `model` gives {bad[0][:5].round(3)}, which are not probabilities, "
            f"so the exported model would refuse them. {kinds.remedy('`kc.export`')} If real "
            "inputs do give probabilities, pass from_logits=False."
        )
