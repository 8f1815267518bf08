"""One pass of a model over labelled data. A prediction never leaves the batch of its label."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import kinds, origins
from keras_costsens._keras.batches import Batch, Batches, are_arrays, is_single_for
from keras_costsens._keras.tensors import Tensor, is_packed
from keras_costsens._utils import checks, named_costs
from keras_costsens._utils.labels import only_counted, spread_weights
from keras_costsens._utils.progress import progress_bar
from keras_costsens.models.calibrated import own_output, stored_option
from keras_costsens.predictions import Predictions
from keras_costsens.targets import unpack
from keras_costsens.trained.outputs import Declared, OutputForm


class _Mask(keras.layers.Layer):
    """Keras hands a mask to layers only."""

    def call(self, outputs: Tensor, mask: Tensor = None) -> Tensor:
        return ops.ones(ops.shape(outputs)[:1]) if mask is None else ops.cast(mask, "float32")

    def compute_mask(self, inputs: Tensor, mask: Tensor = None) -> None:
        return None


class _WithMasks(keras.Model):
    """Gives a model's outputs and their masks, which `predict_on_batch` would drop."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__(name="with_masks", autocast=False)
        self.model, self.mask = model, _Mask(name="mask")
        self.jit_compile, self.run_eagerly = model.jit_compile, model.run_eagerly

    def call(self, features: Any) -> tuple[Any, list[Tensor]]:
        outputs = self.model(features, training=False)
        return outputs, [self.mask(output) for output in keras.tree.flatten(outputs)]


class ForwardPass:
    """Runs the first batch at once, which settles the attributes.

    Attributes:
        index: Of the output, among the flattened ones.
        form: What it holds.
        source: The place and the name of its targets, where the data has several.
        class_names: Those of its columns, if they are known.
        ignore_class: As declared, or else as the model has it.
        first_features: Of the first batch.
        feature_shapes: By their path in that structure; None for a length that has varied.
    """

    def __init__(
        self, model: keras.Model, data: Any, costs: Any, declared: Declared, batch_size: int
    ) -> None:
        if not isinstance(model, keras.Model) or not model.built:
            raise ValueError(f"`model` must be a trained Keras model. Received: {model!r}.")
        if getattr(model, "reads_frames", False) and are_arrays(data):
            data = (model.encoded(data[0]), *data[1:])
        self.class_names = _class_names(model, data, declared.class_names)
        self.feature_shapes: dict[tuple[Any, ...], tuple[int | None, ...]] = {}
        self._runner = _WithMasks(model)
        size = checks.check_count(batch_size, "batch_size")
        self._batches = Batches(data, is_single_for(model), size)
        self._rest = iter(self._batches)
        self._first = first, outputs, _ = self._run(next(self._rest))
        self.first_features = first.features

        self.index, names = origins.output_place(outputs, model, own_output(model, declared.output))
        self.source = stored_option(model, "source") or (self.index, names and names[self.index])
        scores, targets = keras.tree.flatten(outputs)[self.index], self._own(first.targets)
        origin = origins.of_model(model, self.index, names)
        of_loss = kinds.loss_option(origin.loss, "ignore_class")
        sources = declared.ignore_class, of_loss, stored_option(model, "ignore_class")
        stated = next((label for label in sources if label is not None), None)
        self.ignore_class = checks.check_ignore_class(stated)
        if costs is None and not is_packed(targets, scores) and kinds.is_ours(origin.loss):
            costs = kinds.loss_option(origin.loss, "costs")
        self._costs = None
        if costs is not None:
            self._costs = checks.as_array(named_costs.for_classes(costs, self.class_names), "costs")
            checks.check_cost_shape(self._costs.shape)
        leading = () if self._costs is None else self._costs.shape[:-2]
        arrays = self._batches.arrays
        has_row_costs = arrays is not None and leading[:1] == (arrays.size,)
        has_label_costs = leading == scores.shape[-1:] and not has_row_costs
        self.form = OutputForm.of(scores, targets, origin, declared, has_label_costs)
        self._has_row_costs = bool(leading) and not (self.form.multi_label and len(leading) == 1)
        if self._has_row_costs and not has_row_costs:
            raise ValueError(
                "`costs` for each example must go with arrays of as many rows. A data set may "
                "shuffle, so let it carry them: `kc.pack(labels, costs)` makes such targets."
            )
        self._check_class_names()

    def predictions(self, title: str, progress: bool) -> Iterator[Predictions]:
        """Those of each batch, whose examples are numbered from 0."""
        start = 0
        with progress_bar(title, self._batches.count(), progress) as advance:
            for batch, outputs, masks in itertools.chain([self._first], map(self._run, self._rest)):
                scores = keras.tree.flatten(outputs)[self.index]
                yield self._checked(batch, scores, masks[self.index], start)
                start += len(scores)
                advance(1, f"{start:,} examples")

    def _run(self, batch: Batch) -> tuple[Batch, Any, list[np.ndarray]]:
        for path, array in keras.tree.flatten_with_path(batch.features):
            shape = tuple(array.shape[1:])
            sizes = zip(self.feature_shapes.get(path, shape), shape, strict=True)
            self.feature_shapes[path] = tuple(new if old == new else None for old, new in sizes)
        with _without_gradients():
            outputs, masks = self._runner.predict_on_batch(batch.features)
        return batch, outputs, masks

    def _own(self, part: Any) -> Any:
        """Of targets or weights for several outputs, those of this one."""
        place, name = self.source
        if isinstance(part, dict) and name in part:
            return part[name]
        parts = keras.tree.flatten(part)
        if len(parts) > 1 and (isinstance(part, dict) or place >= len(parts)):
            raise ValueError("`data` has several targets, and none is named after that output.")
        return parts[place if len(parts) > 1 else 0]

    def _check_class_names(self) -> None:
        if self.form.multi_label:
            self.class_names = None
        classes = max(self.form.width, 2)
        if self.class_names is not None and len(self.class_names) != classes:
            raise ValueError(
                f"The model has {classes} classes, and the data {len(self.class_names)}: "
                f"{self.class_names[:10]}. Its labels would stand for the wrong ones. A folder of "
                "examples needs a subfolder for each class, even an empty one."
            )

    def _checked(
        self, batch: Batch, scores: np.ndarray, mask: np.ndarray, start: int
    ) -> Predictions:
        labels, costs, form = self._own(batch.targets), self._costs, self.form
        if costs is not None and self._has_row_costs:
            costs = costs[start : start + len(scores)]
        scores = scores[..., None] if form.lacks_class_axis else scores
        shape = scores.shape[:-1]
        weights = spread_weights(self._own(batch.weights), shape) * spread_weights(mask, shape)
        if is_packed(labels, scores):
            labels, packed_costs = unpack(labels)
            weights = weights * labels.any(axis=-1)
            costs = packed_costs if costs is None else costs
        elif labels.dtype.kind in "OU" and self.class_names is not None:
            labels = named_costs.indices_of(labels, self.class_names, "labels")
        if form.kind.link is not None:
            scores = form.kind.link.inverse(only_counted(scores, weights, 0))
        return Predictions.of(
            scores,
            labels,
            costs,
            multi_label=form.multi_label,
            from_logits=form.kind.from_logits,
            sample_weight=weights,
            ignore_class=self.ignore_class,
            name="model(x)",
        )


def _without_gradients() -> contextlib.AbstractContextManager[Any]:
    """On PyTorch, `predict_on_batch` would keep every activation for a backward pass."""
    if keras.config.backend() != "torch":
        return contextlib.nullcontext()
    import torch

    return torch.no_grad()


def _class_names(model: keras.Model, data: Any, given: Sequence[Any] | None) -> list[Any] | None:
    """Those given, or of a Keras data set from folders, or those that the model has stored."""
    names = getattr(data, "class_names", None) if given is None else given
    stored = stored_option(model, "class_names")
    if names is None:
        return stored
    names = np.asarray(names).tolist()
    if stored not in (None, names):
        raise ValueError(
            f"The model was calibrated for the classes {stored}, but the data has {names}."
        )
    return names
