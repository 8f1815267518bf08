"""The prices of a policy's limits, as a Keras layer."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import tensors
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.limits.stored_prices import StoredPrices

_LOG_OF_ZERO = -1e30  # not every runtime takes minus infinity


@register
class Pricing(keras.layers.Layer):
    """Adds a bonus to each decision's expected gain, so that the largest score keeps the limits.

    A bonus for all the other decisions does what a price on one does, and leaves the gains
    positive. So the outputs are again logarithms of gains, and whatever takes the largest follows
    the prices without knowing of them.

    Args:
        bonuses: One for each decision, 0 or more, in the unit of the gains.
        source: The place and the name of the output that it stands behind, among several.
        prices: Those of its limits, as `StoredPrices.to_json` gives them, for reports.
    """

    output_head = None

    def __init__(
        self,
        bonuses: Sequence[float],
        source: Sequence[Any] | None = None,
        prices: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype=tensors.wide_dtype(dtype), **kwargs)
        self.bonuses = list(map(float, bonuses))
        self.source = None if source is None else list(source)
        self._prices = StoredPrices.from_json(prices)

    @property
    def stored_prices(self) -> StoredPrices | None:
        return self._prices

    def call(self, outputs: Tensor) -> Tensor:
        scores = ops.cast(outputs, self.compute_dtype)
        logs = [np.log(bonus) if bonus else _LOG_OF_ZERO for bonus in self.bonuses]
        bonuses = ops.convert_to_tensor(logs, self.compute_dtype)
        # This is `logaddexp`, in operations that ONNX and LiteRT have.
        larger = ops.maximum(scores, bonuses)
        return larger + ops.log(ops.exp(scores - larger) + ops.exp(bonuses - larger))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        prices = None if self._prices is None else self._prices.to_json()
        own = {"bonuses": self.bonuses, "source": self.source, "prices": prices}
        return {**super().get_config(), **own}
