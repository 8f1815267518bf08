"""Raising an error on the values of a tensor, eagerly or from inside a compiled step."""

import numpy as np
from keras import ops

from keras_costsens._keras import internals, tensors
from keras_costsens._keras.tensors import Tensor
from keras_costsens.core.tensor_types import tracing_framework


def refuse_now(is_wrong: Tensor, message: str) -> None:
    """Raise if the scalar `is_wrong` is true. Inside a graph it has no value, and passes."""
    if tensors.concrete(is_wrong) and not internals.is_dry_run():
        raise ValueError(message)


def refuse(is_wrong: Tensor, message: str) -> None:
    """The same, and a graph raises when it runs. TensorFlow leaves that out under XLA."""
    framework = tracing_framework(is_wrong)
    if framework == "tensorflow":
        import tensorflow as tf

        tf.debugging.Assert(tf.logical_not(is_wrong), [message])
    elif framework == "jax":
        import jax

        def check(value: Tensor) -> None:  # under `vmap` both branches run
            if value:
                raise ValueError(message)

        jax.lax.cond(is_wrong, lambda: jax.debug.callback(check, is_wrong), lambda: None)
    else:
        refuse_now(is_wrong, message)


def refuse_missing_costs(costs: Tensor) -> None:
    """A step sees only a batch, perhaps a shuffled one, so it cannot name the row in the data."""
    values, place = tensors.concrete(costs), "a row"
    if values is not None:
        place = f"row {np.isfinite(values).reshape(len(values), -1).all(axis=1).argmin()}"
    refuse(
        ops.logical_not(ops.isfinite(ops.sum(costs))),
        f"The costs must be finite, but one is missing or infinite in {place} of this batch. "
        "`PolicyEDBD.for_costs(costs)` names its row in the data.",
    )
