"""Keras layers."""

from typing import Any

import keras

from keras_costsens import links
from keras_costsens._keras import tensors
from keras_costsens._keras.tensors import Tensor, register

__all__ = ["InverseLink"]


@register
class InverseLink(keras.layers.Layer):
    """Turns raw scores into probabilities of class 1, of the same shape.

    Args:
        link: One of `kc.links`, or `"logit"`, `"probit"` or `"cloglog"`.
        dtype: float32 or wider, whatever the model's precision.
        name: Of the layer.
        **kwargs: What else any Keras layer takes, such as `trainable`.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> float(kc.layers.InverseLink("logit")(np.zeros((1, 1)))[0, 0])
        0.5
    """

    def __init__(
        self, link: links.Link | str, *, dtype: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(dtype=tensors.wide_dtype(dtype), name=name, **kwargs)
        self.link = links.get(link)
        self.supports_masking = True

    def call(self, scores: Tensor) -> Tensor:
        return self.link.inverse(keras.ops.cast(scores, self.compute_dtype))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "link": links.serialize(self.link)}
