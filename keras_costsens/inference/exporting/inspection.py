"""What the graph of a model shows before it is exported, and what it gives on made-up inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_costsens._keras import origins, output_kinds
from keras_costsens._keras.tensors import Tensor


def has_labels(output: Tensor, origin: origins.Origin) -> bool:
    """Whether outputs `(N, L)` are for L yes-or-no labels. Those for L classes have that shape."""
    # A loss of this package trains several sigmoids only as labels. Files of release 0.1.0
    # do not record that.
    if output_kinds.is_multi_label(origin) or (
        origin.head == "sigmoid" and output_kinds.is_ours(origin.loss)
    ):
        return True
    shape = tuple(output.shape)
    earlier_shapes = [tuple(each.shape)[1:] for each in origins.reshaped_from(output)]
    if origin.head == "sigmoid" or shape[-1] is None or (*shape[1:], 1) in earlier_shapes:
        raise ValueError(
            f"The outputs of `model`, of shape {shape}, do not look like those of a fixed "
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


def made_up_inputs(specs: Sequence[Any]) -> list[np.ndarray]:
    """Random numbers for floats, and otherwise zeros or empty strings."""
    random = np.random.default_rng(0)
    inputs = []
    for spec in specs:
        shape = [4 if size is None else size for size in spec.shape]
        if spec.dtype.is_floating:
            inputs.append(random.normal(size=shape).astype(spec.dtype.as_numpy_dtype))
        else:
            inputs.append(tf.zeros(shape, spec.dtype).numpy())
    return inputs


def trial_outputs(function: Any, inputs: Sequence[np.ndarray]) -> Any:
    """None if the model cannot run on those inputs."""
    states = [(value, value.numpy()) for value in function.variables if not value.trainable]
    try:
        return function(*map(tf.constant, inputs))
    except tf.errors.OpError:
        return None
    finally:
        for variable, state in states:  # a stateful layer must not remember the trial
            variable.assign(state)
