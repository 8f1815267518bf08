"""A calibration map as a Keras layer."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import output_kinds, tensors
from keras_costsens._keras.origins import Head
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.calibration.scaling import CalibrationMap, Scaling, Units, starting_logs
from keras_costsens.limits.stored_prices import StoredPrices


@register
class Calibration(keras.layers.Layer):
    """From a model's outputs to calibrated probabilities of the same shape. It is not trained.

    Args:
        shape: `(L, K)`, as in `Scaling`.
        method: The kind of map, for people to read.
        has_mixing: Whether the map has a full matrix.
        single: Whether each input is for class 1, with no axis of classes.
        multi_label: Whether the inputs' last axis is one of yes-or-no labels.
        from_logits, link: What the inputs are, if they are no probabilities.
        class_names: Those of the columns, by which a data frame of costs is matched.
        ignore_class: The label that did not count, for `kc.assess` to leave out too.
        source: The place and the name of the output that it stands behind, among several.
        has_units: Whether the inputs are first made into logits, as in `Units`.
        prices: Those of its limits, as `StoredPrices.to_json` gives them. They change no output.
    """

    def __init__(
        self,
        shape: Sequence[int],
        method: str,
        has_mixing: bool,
        single: bool,
        multi_label: bool,
        from_logits: bool | None = None,
        link: Any = None,
        class_names: Sequence[Any] | None = None,
        ignore_class: int | None = None,
        source: Sequence[Any] | None = None,
        has_units: bool = False,
        prices: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype=tensors.wide_dtype(dtype), **kwargs)
        self.shape, self.method, self.has_mixing = tuple(shape), method, has_mixing
        self.single, self.multi_label = single, multi_label
        self.class_names = None if class_names is None else list(class_names)
        self.ignore_class = ignore_class
        self.source = None if source is None else list(source)
        self.supports_masking = True
        self._kind = output_kinds.declared_kind(from_logits, link) or output_kinds.PROBABILITIES
        self.floors = self._add_fixed("floors", self.shape)
        self.slopes = self._add_fixed("slopes", self.shape)
        self.offsets = self._add_fixed("offsets", self.shape)
        self.mixing = self._add_fixed("mixing", (shape[1], shape[1])) if has_mixing else None
        self.has_units = has_units
        self._prices = StoredPrices.from_json(prices)
        if has_units:
            self.factors = self._add_fixed("factors", (shape[0], 1))
            self.shifts = self._add_fixed("shifts", self.shape)

    def _add_fixed(self, name: str, shape: tuple[int, ...]) -> keras.Variable:
        return self.add_weight(shape=shape, initializer="zeros", trainable=False, name=name)

    @classmethod
    def of(
        cls,
        fitted: CalibrationMap,
        kind: output_kinds.OutputKind,
        single: bool,
        multi_label: bool,
        **options: Any,
    ) -> "Calibration":
        scaling = fitted.scaling
        layer = cls(
            fitted.floors.shape,
            fitted.method,
            scaling.mixing is not None,
            single,
            multi_label,
            has_units=fitted.units is not None,
            **options,
            **output_kinds.kind_to_config(kind),
        )
        arrays = [
            fitted.floors,
            scaling.slopes,
            scaling.offsets,
            scaling.mixing,
            *(fitted.units or ()),
        ]
        layer.set_weights([np.asarray(array) for array in arrays if array is not None])
        return layer

    @property
    def output_head(self) -> Head:
        """Tells the metrics, `Decide` and `export` what the outputs are."""
        return "labels" if self.multi_label else "sigmoid" if self.single else "softmax"

    @property
    def stored_prices(self) -> StoredPrices | None:
        """Tells `Decide`, `assess` and `export` what to add to the costs."""
        return self._prices

    def call(self, outputs: Tensor) -> Tensor:
        scores = ops.cast(outputs, self.compute_dtype)
        lacks_axis = self.multi_label or (self.single and scores.shape[-1] != 1)
        lacks_axis = lacks_axis or len(scores.shape) == 1
        scores = ops.expand_dims(scores, -1) if lacks_axis else scores
        is_number = ops.all(scores == scores, axis=-1, keepdims=True)
        if not self._kind.from_logits:
            scores = self._kind.probabilities(scores)
        elif self.single:
            scores = ops.concatenate([-ops.relu(scores), ops.minimum(scores, 0)], axis=-1)
        floors, *parts = (
            None if weight is None else ops.convert_to_tensor(weight)
            for weight in (self.floors, self.slopes, self.offsets, self.mixing)
        )
        units = None
        if self.has_units:
            units = Units(*map(ops.convert_to_tensor, (self.factors, self.shifts)))
        logs = starting_logs(scores, floors, self._kind.from_logits, units, ops)
        probabilities = ops.softmax(Scaling(*parts).logits(logs, ops))
        probabilities = tensors.nan_unless(is_number, probabilities)  # a floor could hide NaN
        if not self.single:
            return probabilities
        return probabilities[..., 1] if lacks_axis else probabilities[..., 1:]

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        names = (
            "shape",
            "method",
            "has_mixing",
            "single",
            "multi_label",
            "class_names",
            "ignore_class",
            "source",
            "has_units",
        )
        own = {name: getattr(self, name) for name in names}
        if self._prices is not None:
            own["prices"] = self._prices.to_json()
        return {**super().get_config(), **own, **output_kinds.kind_to_config(self._kind)}


def map_as_model(
    fitted: CalibrationMap, shape: tuple[int | None, ...], multi_label: bool
) -> keras.Model:
    """For scores of that shape, less the axis of the examples."""
    kind = output_kinds.LOGITS if fitted.from_logits else output_kinds.PROBABILITIES
    scores = keras.Input(shape, name="scores")
    layer = Calibration.of(fitted, kind, multi_label or shape[-1] == 1, multi_label)
    return keras.Model(scores, layer(scores))
