"""One pass of a model over labelled data. It reads the data once, so shuffling is safe."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import origins, output_kinds
from keras_costsens._keras.data_reader import Batch, are_arrays
from keras_costsens._keras.tensors import Tensor, is_packed, require_cost_for_each_score
from keras_costsens._utils.progress import progress_bar
from keras_costsens.core import checks, cost_shapes, measured_costs
from keras_costsens.core.class_names import indices_of
from keras_costsens.core.counted_labels import only_counted, spread_weights
from keras_costsens.core.decisions import argmax_rule
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.core.packed_targets import unpack
from keras_costsens.core.predictions import Predictions
from keras_costsens.inference import predict_parts
from keras_costsens.inference.trained_model import TrainedModel, without_gradients
from keras_costsens.limits.stored_prices import prices_by_decision


class _Mask(keras.layers.Layer):
    """Keras hands a mask to layers only."""

    def call(self, outputs: Tensor, mask: Tensor = None) -> Tensor:
        return ops.ones(ops.shape(outputs)[:1]) if mask is None else ops.cast(mask, "float32")

    def compute_mask(self, inputs: Tensor, mask: Tensor = None) -> None:
        return None


class _WithMasks(keras.Model):
    """Gives a model's outputs and their masks, which `predict_on_batch` would drop.

    Attributes:
        heads: What the graph of a custom step shows of each output, once it has run.
    """

    def __init__(self, model: keras.Model) -> None:
        super().__init__(name="with_masks", autocast=False)
        self.model, self.mask = model, _Mask(name="mask")
        inner = predict_parts.innermost(model)
        self.jit_compile, self.run_eagerly = inner.jit_compile, inner.run_eagerly
        self.heads: tuple[origins.Head | None, ...] = ()
        self.built = True  # or Keras would trace the model once more, to build it

    def call(self, prepared: Any) -> tuple[Any, list[Tensor]]:
        outputs = predict_parts.predict_step(self.model, prepared)
        flat = keras.tree.flatten(outputs)
        if predict_parts.has_custom_step(self.model):
            self.heads = tuple(map(origins.head_behind_reshaping, flat))
        return outputs, [self.mask(output) for output in flat]


class ForwardPass:
    """Runs the first batch at once, which settles the attributes of `trained`.

    Attributes:
        costs: Those that the caller gave; their values are None if it gave none.
        first_features: Of the first batch.
        feature_shapes: By their path in that structure; None for a length that has varied.
    """

    def __init__(self, trained: TrainedModel, data: Any, costs: Any, batch_size: int) -> None:
        trained.require_built()
        self._batches = trained.batches(data, batch_size)
        self._rest = iter(self._batches)
        self._given_targets = data[1] if are_arrays(data) else None
        self._start(trained, CostMatrix.of(costs), next(self._rest))

    def beside(self, trained: TrainedModel) -> Self:
        """For a second model, which gets this one's batches and costs."""
        trained.require_built()
        other = copy.copy(self)
        other._start(trained, CostMatrix.of(self._costs), self._first[0])
        return other

    def _start(self, trained: TrainedModel, costs: CostMatrix, first: Batch) -> None:
        self.trained, self.costs = trained, costs
        self.feature_shapes: dict[tuple[Any, ...], tuple[int | None, ...]] = {}
        # A second graph of a large model takes seconds to trace, so it is made only if need be.
        inner = predict_parts.innermost(trained.model)
        is_plain = not (origins.may_have_masks(inner) or predict_parts.has_custom_step(inner))
        self._runner = None if is_plain else _WithMasks(trained.model)
        self._first = _, outputs, _ = self._run(first)
        self.first_features = first.features

        trained.choose_output(outputs, None if self._runner is None else self._runner.heads)
        scores, targets = trained.chosen(outputs), self._own(first.targets)
        trained.require_same_as_predict(first.features, scores)
        if trained.kind.is_policy:
            self._start_policy(scores)
        else:
            self._start_classifier(scores, targets)

    def _start_policy(self, scores: np.ndarray) -> None:
        columns = measured_costs.column_names(self._own(self._given_targets))
        self.trained.settle_decisions(scores.shape, self.costs.values, columns)
        self._costs: np.ndarray | None = None
        self._order = measured_costs.order_of_columns(columns, self.trained.decision_names)

    def _start_classifier(self, scores: np.ndarray, targets: np.ndarray) -> None:
        trained = self.trained
        self._costs = self._checked_costs(is_packed(targets, scores))
        trained.settle_form(scores.shape, lambda: self._shows_labels(scores, targets))
        trained.refuse_squashed(scores)
        if trained.kind == output_kinds.PROBABILITIES and not trained.are_probabilities(scores):
            raise ValueError(output_kinds.not_probabilities(trained.owner))

        leading = () if self._costs is None else self._costs.shape[:-2]
        self._has_row_costs = bool(leading) and not (trained.multi_label and len(leading) == 1)
        if self._has_row_costs and leading[0] != self._rows():
            raise ValueError(
                "`costs` for each example must go with arrays of as many rows. A data set may "
                "shuffle, so let it carry them: `kc.pack(labels, costs)` makes such targets."
            )

    def predictions(
        self, title: str, progress: bool, others: Sequence[Self] = ()
    ) -> Iterator[list[Predictions]]:
        """For each batch, this model's and those of the passes `beside` it.

        The examples of a batch are numbered from 0.
        """
        passes, start = [self, *others], 0
        later = ([each._run(batch) for each in passes] for batch in self._rest)
        with progress_bar(title, self._batches.count(), progress) as advance:
            for runs in itertools.chain([[each._first for each in passes]], later):
                found = [each._checked(*run, start) for each, run in zip(passes, runs, strict=True)]
                yield found
                start += int(found[0].examples[-1]) + 1
                advance(1, f"{start:,} examples")

    def _rows(self) -> int | None:
        """Of arrays. A data set does not say."""
        return None if self._batches.arrays is None else self._batches.arrays.size

    def _run(self, batch: Batch) -> tuple[Batch, Any, list[np.ndarray] | None]:
        for path, array in keras.tree.flatten_with_path(batch.features):
            shape = tuple(array.shape[1:])
            sizes = zip(self.feature_shapes.get(path, shape), shape, strict=True)
            self.feature_shapes[path] = tuple(new if old == new else None for old, new in sizes)
        prepared = self.trained.prepare(batch.features)
        with without_gradients():
            if self._runner is not None:
                outputs, masks = self._runner.predict_on_batch(prepared)
                return batch, outputs, masks
            return batch, predict_parts.predict_on_batch(self.trained.model, prepared), None

    def _own(self, part: Any) -> Any:
        """Of targets or weights for several outputs, those of this one."""
        place, name = self.trained.source
        if isinstance(part, dict) and name in part:
            return part[name]
        parts = keras.tree.flatten(part)
        if len(parts) > 1 and (isinstance(part, dict) or place >= len(parts)):
            raise ValueError("`data` has several targets, and none is named after that output.")
        return parts[place if len(parts) > 1 else 0]

    def _checked_costs(self, are_in_targets: bool) -> np.ndarray | None:
        loss, costs = self.trained.origin.loss, self.costs.for_network(self.trained.class_names)
        if costs is None and not are_in_targets and output_kinds.is_ours(loss):
            costs = output_kinds.loss_option(loss, "costs")
        if costs is None and not are_in_targets and self.trained.origin.prices is not None:
            costs = self.trained.origin.prices.costs
        if costs is None:
            return None
        matrices = checks.as_array(costs, "costs")
        checks.check_cost_shape(matrices.shape)
        return matrices

    def _shows_labels(self, scores: np.ndarray, targets: np.ndarray) -> bool:
        """Whether the columns of `scores` are yes-or-no labels, by the targets, costs or model."""
        origin = self.trained.origin
        if is_packed(targets, scores):
            return targets.ndim > scores.ndim + 1
        if targets.shape != scores.shape or origin.head == "softmax":
            return False
        is_likely = output_kinds.is_multi_label(origin) or origin.head == "sigmoid"
        if self._costs is not None and cost_shapes.are_for_labels(self._costs.shape, scores.shape):
            # Two one-hot examples, each with its matrix, have the same shapes.
            return is_likely or (self._rows(), scores.shape[-1]) != (2, 2)
        if origin.head == "labels" or output_kinds.is_ours(origin.loss):
            return output_kinds.is_multi_label(origin)
        if is_likely and scores.shape[-1] == 2:
            raise ValueError(
                "Two sigmoids may be two classes or two yes-or-no labels. Give "
                f"{self.trained.owner} multi_label=True, or end the model with a softmax."
            )
        return is_likely

    def _checked(
        self, batch: Batch, outputs: Any, masks: list[np.ndarray] | None, start: int
    ) -> Predictions:
        labels, costs, trained = self._own(batch.targets), self._costs, self.trained
        scores, mask = trained.chosen(outputs), None if masks is None else masks[trained.index]
        if trained.kind.is_policy:
            return self._measured(labels, scores, self._own(batch.weights), mask, start)
        if costs is not None and self._has_row_costs:
            costs = costs[start : start + len(scores)]
        scores = scores[..., None] if trained.lacks_class_axis else scores
        shape = scores.shape[:-1]
        weights = spread_weights(self._own(batch.weights), shape) * spread_weights(mask, shape)
        if is_packed(labels, scores):
            labels, packed_costs = unpack(labels)
            weights = weights * labels.any(axis=-1)
            costs = packed_costs if costs is None else costs
        elif labels.dtype.kind in "OU" and trained.class_names is not None:
            labels = indices_of(labels, trained.class_names, "labels")
        if trained.kind.link is not None:
            scores = trained.kind.link.inverse(only_counted(scores, weights, 0))
        return Predictions.of(
            scores,
            labels,
            costs,
            multi_label=bool(trained.multi_label),
            from_logits=trained.kind.from_logits,
            sample_weight=weights,
            ignore_class=trained.ignore_class,
            name="model(x)",
        )

    def _measured(
        self, targets: np.ndarray, scores: np.ndarray, weights: Any, mask: Any, start: int
    ) -> Predictions:
        """A policy's decisions, with the regrets that it expects before any prices."""
        trained, shape = self.trained, scores.shape[:-1]
        require_cost_for_each_score(targets, scores, trained.owner, trained.decision_names)
        weights = spread_weights(weights, shape) * spread_weights(mask, shape)
        costs, weights = measured_costs.counted_costs(targets[..., self._order], weights, start)
        scores = only_counted(scores.astype(np.float64), weights, 0)
        checks.require(np.isfinite(scores), scores, "model(x)", "finite", start)
        foreseen = measured_costs.regrets_of_scores(scores, trained.kind.gain_unit)
        foreseen -= prices_by_decision(trained.origin.prices)
        return Predictions.without_classes(costs, weights, argmax_rule(scores), foreseen)
