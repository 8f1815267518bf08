"""A value whose derivative is written out, on each back end.

`keras.ops.custom_gradient` has no forward mode, and hides the slope from a second derivative. Here
the slope stays an ordinary function of `x`, so that derivatives of any order go through it.
"""

import functools
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from keras_costsens._keras.tensors import Tensor

Attach = Callable[[Tensor, Tensor, Tensor], Tensor]


def with_slope(value: Tensor, slope: Tensor, x: Tensor) -> Tensor:
    """`value[..., 0]`, whose gradient with respect to `x` is exactly `slope`."""
    return _attach()(x, ops.stop_gradient(ops.squeeze(value, -1)), slope)


@functools.cache
def _attach() -> Attach:
    makers = {"jax": _in_jax, "torch": _in_torch, "tensorflow": _in_tensorflow}
    return makers[keras.config.backend()]()


def _in_tensorflow() -> Attach:
    import tensorflow as tf

    @tf.custom_gradient
    def attach(x: Tensor, value: Tensor, slope: Tensor) -> Any:
        return tf.identity(value), lambda upstream: (upstream[..., None] * slope, None, None)

    return attach


def _in_jax() -> Attach:
    import jax

    @jax.custom_jvp
    def attach(x: Tensor, value: Tensor, slope: Tensor) -> Tensor:
        return value

    @attach.defjvp
    def push_forward(primals: Any, tangents: Any) -> tuple[Tensor, Tensor]:
        return attach(*primals), (primals[2] * tangents[0]).sum(-1)

    return attach


def _in_torch() -> Attach:
    import torch
    from torch.autograd import forward_ad

    class Attached(torch.autograd.Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(x: Tensor, value: Tensor, slope: Tensor) -> Tensor:
            return value.clone()

        @staticmethod
        def setup_context(context: Any, inputs: Any, output: Tensor) -> None:
            context.save_for_backward(inputs[2])
            context.save_for_forward(inputs[2])

        @staticmethod
        def backward(context: Any, *upstream: Tensor) -> Any:
            (slope,) = context.saved_tensors
            return upstream[0][..., None] * slope, None, None

        @staticmethod
        def jvp(context: Any, *tangents: Tensor) -> Tensor:
            (slope,) = context.saved_tensors
            # PyTorch turns forward mode off in here, which would make a nested one give zero.
            with forward_ad._set_fwd_grad_enabled(True):
                return (forward_ad.unpack_dual(slope).primal * tangents[0]).sum(-1)

    return Attached.apply
