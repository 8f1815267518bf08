"""Keras layers."""

from typing import Any

import keras
from keras import ops

from keras_costsens import links
from keras_costsens._keras import portable, tensors
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens._utils import checks
from keras_costsens.decisions import NO_DECISION, are_decidable, bayes_rule

__all__ = ["Decide", "InverseLink"]


@register
class Decide(keras.layers.Layer):
    """The decision with the least expected cost, inside a model. It is that of `kc.decide`.

    It has no gradient, so train the model without it, and add it afterwards.

    Args:
        costs: One `(D, K)` matrix. Without it, each call brings its costs.
        dtype: Of the arithmetic: float32 or wider, whatever the model's precision.
        name: Of the layer.
        **kwargs: What else any Keras layer takes, such as `trainable`.

    Call arguments:
        inputs: Probabilities `(N, K)`, or `(N, 1)` or `(N,)` for class 1. Or the list
            `[probabilities, costs]`, with costs `(N, D, K)` or `(D, K)`.

    Returns:
        Indices `(N,)` in int32; -1 for an example with NaN, or whose scores are no probabilities.

    Example:
        >>> import numpy as np
        >>> import keras
        >>> import keras_costsens as kc
        >>> model = keras.Sequential([keras.Input((1,)), kc.layers.Decide([[0, 5], [1, 0]])])
        >>> model.predict(np.array([[0.1], [0.3], [np.nan]]), verbose=0).tolist()
        [0, 1, -1]
    """

    def __init__(
        self, costs: Any = None, *, dtype: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(dtype=tensors.wide_dtype(dtype), name=name, **kwargs)
        self.costs = None if costs is None else checks.check_one_matrix(costs)
        self.supports_masking = True

    def call(self, inputs: Any) -> Tensor:
        outputs, costs = self._unpacked(inputs)
        outputs, costs = (
            ops.convert_to_tensor(part, self.compute_dtype) for part in (outputs, costs)
        )
        if len(outputs.shape) < max(len(costs.shape) - 1, 2):
            outputs = ops.expand_dims(outputs, -1)
        probabilities = tensors.probabilities(outputs, from_logits=False)
        if probabilities.shape[-1] != costs.shape[-1] or len(costs.shape) not in (
            2,
            len(outputs.shape) + 1,
        ):
            raise ValueError(
                "Decide needs probabilities (N, K), and costs (D, K) or (N, D, K). Received: "
                f"shapes {tuple(outputs.shape)} and {tuple(costs.shape)}."
            )
        decisions = ops.cast(bayes_rule(probabilities, costs, ops), "int32")
        return ops.where(are_decidable(probabilities, costs, ops), decisions, NO_DECISION)

    def _unpacked(self, inputs: Any) -> tuple[Tensor, Any]:
        if not isinstance(inputs, list | tuple):
            if self.costs is None:
                raise ValueError("Decide needs `costs`, or a call on [probabilities, costs].")
            return inputs, self.costs
        if len(inputs) != 2:
            raise ValueError(
                f"Decide takes [probabilities, costs]. Received: {len(inputs)} inputs."
            )
        return inputs[0], inputs[1]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask[0] if isinstance(mask, list | tuple) else mask

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "costs": None if self.costs is None else self.costs.tolist(),
        }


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
        return self.link._inverse(ops.cast(scores, self.compute_dtype), portable.FUNCTIONS)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "link": links.serialize(self.link)}
