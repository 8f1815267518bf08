"""What the metrics share: settling what the outputs are, and refusing those that do not fit."""

from typing import Any, Self

import keras
from keras import ops

from keras_costsens._keras import assertions, counted_batch, habits, origins, output_kinds, tensors
from keras_costsens._keras.output_kinds import PROBABILITIES, OutputKind
from keras_costsens._keras.tensors import Tensor
from keras_costsens.core import checks


class OutputMetric(keras.metrics.Metric):
    """A metric on a model's outputs, which it reads as the compiled loss does.

    A compiled step cannot raise. So outputs that are no probabilities are counted, and `result`
    raises when Keras calls it eagerly, at the end of an epoch or of `evaluate`.
    """

    def __init__(
        self,
        *,
        from_logits: bool | None,
        link: Any,
        multi_label: bool | None,
        ignore_class: int | None,
        name: str,
        dtype: Any,
    ) -> None:
        super().__init__(name=name, dtype=tensors.wide_dtype(dtype))
        self.multi_label = None if multi_label is None else bool(multi_label)
        self.ignore_class = checks.check_ignore_class(ignore_class)
        self._declared = output_kinds.declared_kind(from_logits, link)
        self._strays = self.add_variable((), "zeros", name="strays")

    def _default_kind(self) -> OutputKind:
        """What the outputs are, where neither the arguments nor the model say."""
        return PROBABILITIES

    def _read(
        self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor, order_only: bool
    ) -> tuple[counted_batch.CountedBatch, OutputKind]:
        """With `order_only`, the outputs for several classes may be any scores."""
        owner, origin = type(self).__name__, origins.of_predictions(y_pred)
        if output_kinds.trained_kind(origin).is_policy:
            raise ValueError(f"{owner} {habits.NO_LABELS}")
        habits.refuse_on_packed(y_true, y_pred, sample_weight, origin)
        multi_label = self._is_multi_label(origin, y_true, y_pred)
        ignore_class = self.ignore_class
        if ignore_class is None:
            ignore_class = output_kinds.loss_option(origin.loss, "ignore_class")
        batch = counted_batch.read_batch(
            y_true, y_pred, sample_weight, ignore_class, self.dtype, multi_label
        )
        kind = output_kinds.settle_kind(self._declared, origin, owner, self._default_kind())
        width = batch.outputs.shape[-1]
        if kind == PROBABILITIES and not (order_only and width > 1):
            if self._declared is None:
                output_kinds.refuse_other_than_probabilities(origin.head, width, owner)
            strays = output_kinds.are_strays(kind.probabilities(batch.outputs))
            self._strays.assign_add(ops.cast(ops.any(strays), self.dtype))
        return batch, kind

    def _is_multi_label(self, origin: origins.Origin, y_true: Tensor, y_pred: Tensor) -> bool:
        if self.multi_label is not None or tensors.is_packed(y_true, y_pred):
            return bool(self.multi_label)  # packed targets show it by their shape
        has_columns = len(y_pred.shape) == len(y_true.shape) > 1 and y_pred.shape[-1] != 1
        if not (has_columns and output_kinds.is_multi_label(origin)):
            return False
        if y_pred.shape[-1] == 2 and not output_kinds.is_ours(origin.loss):
            raise ValueError(
                "Two outputs under a binary loss may be two classes or two yes-or-no labels. Give "
                f"{type(self).__name__} multi_label=False or multi_label=True."
            )
        return True

    def _checked(self, value: Tensor) -> Tensor:
        """`value`, unless some outputs were no probabilities: then an error, or in a graph NaN."""
        has_strays = ops.convert_to_tensor(self._strays) > 0
        assertions.refuse_now(has_strays, output_kinds.not_probabilities(type(self).__name__))
        is_valid = ops.logical_not(has_strays)
        return keras.tree.map_structure(lambda part: tensors.nan_unless(is_valid, part), value)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            **output_kinds.kind_to_config(self._declared),
            "multi_label": self.multi_label,
            "ignore_class": self.ignore_class,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        if "link" not in config:  # in files of release 0.1.0, False stood for "not given"
            config = {**config, "from_logits": config.get("from_logits") or None}
        return cls(**config)
