"""What the losses share: precision, reading the targets, and serialisation."""

import abc
import warnings
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import counting, tensors
from keras_costsens._keras.tensors import Tensor
from keras_costsens._utils import checks
from keras_costsens.decisions import are_distributions

MEAN = "sum_over_batch_size"


class WideLoss(keras.losses.Loss):
    """A loss computed in float32 or wider, on the examples that count."""

    def __init__(
        self, *, ignore_class: int | None, reduction: str | None, name: str | None, dtype: Any
    ) -> None:
        name = name or type(self).__name__.lower()
        super().__init__(name=name, reduction=reduction, dtype=tensors.wide_dtype(dtype))
        self.ignore_class = checks.check_ignore_class(ignore_class)
        # Only the targets tell `(N, T)` values for class 1 from T classes, and export must know.
        self._one_value_per_step = False

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        # Keras would take a nested list for a structure of several outputs.
        y_true, y_pred = (np.asarray(y) if isinstance(y, list) else y for y in (y_true, y_pred))
        batch = counting.read_batch(y_true, y_pred, sample_weight, self.ignore_class, self.dtype)
        self._one_value_per_step = 2 <= len(y_pred.shape) < len(batch.outputs.shape)
        if not getattr(self, "from_logits", True):
            self._warn_unless_probabilities(batch.outputs)
        weights = batch.weights
        if self.reduction in ("mean", MEAN):
            # As under Keras's own mask, the mean is over the examples that are present.
            weights = ops.divide_no_nan(weights, ops.mean(batch.present))
        return super().__call__(batch.y_true, batch.outputs, weights)

    def _warn_unless_probabilities(self, outputs: Tensor) -> None:
        values = tensors.concrete(tensors.probabilities(outputs, from_logits=False))
        if values is None or np.isnan(values).any():  # NaN shows in the loss
            return
        if not are_distributions(values).all():
            warnings.warn(
                f"The predictions given to {type(self).__name__} are not probabilities that sum "
                "to 1. For logits, pass from_logits=True.",
                stacklevel=3,
            )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "dtype": self.dtype, "ignore_class": self.ignore_class}


class CostLoss(WideLoss, abc.ABC):
    """Unpacks and checks its inputs, then leaves the formula to `per_example`.

    Attributes:
        costs: One matrix for all examples, in place of any in the targets; or None.
    """

    costs: np.ndarray | None = None

    def __init__(
        self,
        *,
        cost_scale: float = 1,
        from_logits: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(ignore_class=ignore_class, reduction=reduction, name=name, dtype=dtype)
        self.cost_scale = checks.check_number(cost_scale, "cost_scale", above=0)
        self.from_logits = bool(from_logits)

    @abc.abstractmethod
    def per_example(self, labels: Tensor, costs: Tensor, outputs: Tensor) -> Tensor:
        """One value per example, from labels `(..., K)` and costs `(..., D, K)`."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        labels, costs, outputs = tensors.read_costs(y_true, y_pred, self.costs, type(self).__name__)
        return self.per_example(labels, costs, outputs)

    def get_config(self) -> dict[str, Any]:
        config = {
            **super().get_config(),
            "cost_scale": self.cost_scale,
            "from_logits": self.from_logits,
        }
        return config if self.costs is None else {**config, "costs": self.costs.tolist()}


def cross_entropy(labels: Tensor, outputs: Tensor, from_logits: bool) -> Tensor:
    """`-sum(labels * log(p))` for each example."""
    return -ops.sum(labels * tensors.log_probabilities(outputs, from_logits), axis=-1)


def with_slope(value: Tensor, slope: Tensor, x: Tensor) -> Tensor:
    """`value[..., 0]`, whose gradient with respect to `x` is exactly `slope`."""

    @ops.custom_gradient
    def attach(x: Tensor, value: Tensor, slope: Tensor) -> Any:
        def gradient(*args: Tensor, upstream: Tensor = None) -> Any:
            upstream = args[0] if upstream is None else upstream  # PyTorch passes it by name
            return ops.expand_dims(upstream, -1) * slope, None, None

        return ops.squeeze(value, -1), gradient

    return attach(x, ops.stop_gradient(value), ops.stop_gradient(slope))
