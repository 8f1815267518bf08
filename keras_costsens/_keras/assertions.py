"""Raising an error on the values of a tensor, eagerly or from inside a compiled step."""

from keras import ops

from keras_costsens._keras import internals, tensors
from keras_costsens._keras.tensors import Tensor
from keras_costsens.core import checks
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
    """A compiled step sees only a batch, perhaps a shuffled one, so it cannot name the row."""
    if (values := tensors.concrete(costs)) is not None:
        checks.check_finite(values, "costs")
    else:
        refuse(
            ops.logical_not(ops.isfinite(ops.sum(costs))),
            "A cost is missing or infinite. `PolicyEDBD.for_costs(costs)` names its row.",
        )
