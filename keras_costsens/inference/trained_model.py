"""A model as its `predict` runs it, for `calibrate`, `assess`, `export` and `train`."""

import contextlib
import dataclasses
import functools
import io
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from keras_costsens._keras import origins, output_kinds
from keras_costsens._keras.data_reader import Batches, are_arrays, is_single_for, is_text
from keras_costsens._keras.origins import Head
from keras_costsens._keras.tensors import Tensor
from keras_costsens.core import checks
from keras_costsens.core.decisions import are_distributions, both_classes
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.core.predictions import look_like_softmax
from keras_costsens.inference import predict_parts
from keras_costsens.limits.stored_prices import HIDDEN_PRICES, StoredPrices
from keras_costsens.models.calibration_layer import Calibration
from keras_costsens.models.pricing_layer import Pricing


class TrainedModel:
    """Its preprocessing, the chosen output, what that output is, and its class names.

    The arguments are what the caller has said, or None; see `kc.assess`. `owner` is that caller's
    name, for messages. The rest is known once the model has run, or has been traced: first call
    `choose_output`, and then `settle_form`.

    Attributes:
        index: Of the output, among the flattened ones.
        source: The place and the name of its targets, where the data has several.
        origin: Its last layer and its compiled loss.
        hides_prices: Whether it has some in a layer, behind which anything may happen.
        kind: Probabilities, logits, or the scores of a link or of a policy.
        lacks_class_axis: Whether each value is for class 1, with no axis of length 1 to say so.
        width: How many values make one prediction.
        decision_names: Those of a policy's scores, if they are known.
    """

    def __init__(
        self,
        model: keras.Model,
        owner: str,
        *,
        from_logits: bool | None = None,
        link: Any = None,
        multi_label: bool | None = None,
        ignore_class: int | None = None,
        output: str | int | None = None,
        class_names: Sequence[Any] | None = None,
    ) -> None:
        if not isinstance(model, keras.Model):
            raise ValueError(f"`model` must be a Keras model. Received: {model!r}.")
        self.model, self.owner = model, owner
        self.stated_kind = output_kinds.declared_kind(from_logits, link)
        self.multi_label = multi_label
        self.ignore_class = checks.check_ignore_class(ignore_class)
        self.has_preprocessing = predict_parts.has_preprocessing(model)
        self.has_custom_step = predict_parts.has_custom_step(model)
        self.class_names = self._checked_names(class_names)
        self.origin = origins.Origin()
        self.decision_names: list[str] | None = None
        self._preprocess: Callable[[Any], Any] | None = None
        # A calibrated model has kept that one output alone.
        self._output = None if output in (self._stored("source") or ()) else output

    def require_built(self) -> None:
        if not self.model.built:
            raise ValueError(f"`model` must be trained, or built. Received: {self.model!r}.")

    def batches(self, data: Any, size: int, name: str = "data") -> Batches:
        """Of raw features, as `predict` takes them."""
        if getattr(self.model, "reads_frames", False) and are_arrays(data):
            data = (self.model.encoded(data[0]), *data[1:])
        is_single = is_single_for(predict_parts.innermost(self.model), self.has_preprocessing)
        return Batches(data, is_single, checks.check_count(size, "batch_size"), name)

    def prepare(self, features: Any) -> Any:
        """A batch of raw arrays, as the arrays that the network takes."""
        if not self.has_preprocessing:
            return features
        if predict_parts.has_tokenizer(self.model) and not any(
            map(is_text, keras.tree.flatten(features))
        ):
            raise ValueError(
                "The task has a tokenizer, so it takes raw strings, as its `predict` does. For "
                "inputs that are tokenised already, set `task.preprocessor = None`."
            )
        import tensorflow as tf

        tensors = keras.tree.map_structure(tf.convert_to_tensor, features)
        if self._preprocess is None:
            self._preprocess = _traced(
                functools.partial(predict_parts.preprocessed, self.model), tensors
            )
        return keras.tree.map_structure(lambda part: part.numpy(), self._preprocess(tensors))

    def outputs_for_loss(self, features: Any) -> Any:
        """Those that `fit` gives to the loss, which a custom `predict_step` has not changed."""
        prepared = self.prepare(features)
        with without_gradients():
            if self.has_custom_step:
                return self.model(prepared, training=False)
            return predict_parts.predict_step(self.model, prepared)

    def loss_options(self) -> dict[str, Any]:
        """Those under which a new loss reads the outputs and labels as the compiled one does."""
        origin = origins.of_model(self.model)
        kind = output_kinds.trained_kind(origin)
        if kind.link is not None or kind.is_policy:
            raise ValueError(
                f"The model was compiled for {kind}, which a loss that is given by name cannot "
                f"take. Give {self.owner} the loss itself, as in loss=model.loss."
            )
        ignore_class = output_kinds.loss_option(origin.loss, "ignore_class")
        return {"from_logits": kind.from_logits, "ignore_class": ignore_class}

    def choose_output(self, outputs: Any, heads: Sequence[Head | None] | None = None) -> None:
        """`outputs` are those of the predict step, and `heads` what its graph shows of each."""
        self.index, names = origins.output_place(outputs, self.model, self._output)
        self.source = self._stored("source") or (self.index, names and names[self.index])
        dtype = keras.backend.standardize_dtype(self.chosen(outputs).dtype)
        if "float" not in dtype:
            raise ValueError(
                f"`model` must give probabilities or logits. Received: outputs in {dtype}. Use the "
                "model without its `Decide` layer. With that, it exports by `model.export`."
            )
        origin = origins.of_model(self.model, self.index, names)
        head = heads[self.index] if heads else None
        if self.has_custom_step:
            self.origin = dataclasses.replace(origin, head=head)
            self.kind = output_kinds.kind_after_step(self.stated_kind, origin, head, self.owner)
        else:
            self.origin = dataclasses.replace(origin, head=origin.head or head)
            self.kind = output_kinds.settle_kind(self.stated_kind, self.origin, self.owner)
        is_single = len(keras.tree.flatten(outputs)) == 1
        self.hides_prices = (
            is_single and not origin.prices and origins.has_prices_within(self.model)
        )
        if self.ignore_class is None:
            of_loss = output_kinds.loss_option(origin.loss, "ignore_class")
            self.ignore_class = self._stored("ignore_class") if of_loss is None else of_loss

    def chosen(self, outputs: Any) -> Tensor:
        return keras.tree.flatten(outputs)[self.index]

    def settle_form(self, shape: Sequence[Any], shows_labels: Callable[[], bool]) -> None:
        """Unless the caller has said so, `shows_labels` tells labels `(N, L)` from classes."""
        has_columns = len(shape) > 1 and shape[-1] != 1
        are_steps = self.multi_label is False and self.origin.head == "sigmoid" and has_columns
        if self.multi_label is None:
            self.multi_label = has_columns and shows_labels()
        self.lacks_class_axis = bool(self.multi_label or len(shape) == 1 or are_steps)
        self.width = 1 if self.lacks_class_axis else shape[-1]
        if self.stated_kind is None and self.kind == output_kinds.PROBABILITIES:
            output_kinds.refuse_other_than_probabilities(self.origin.head, self.width, self.owner)
        if self.kind.link is not None and self.width != 1:
            raise ValueError(
                "A `link` takes one score per example; for one per label, pass multi_label=True."
            )
        if self.multi_label:
            self.class_names = None
        elif self.class_names is not None and len(self.class_names) != max(self.width, 2):
            raise ValueError(
                f"The model has {max(self.width, 2)} classes, and the data "
                f"{len(self.class_names)}: {self.class_names[:10]}. Its labels would stand for the "
                "wrong ones. A folder of examples needs a subfolder for each class, even an empty "
                "one."
            )

    def settle_decisions(self, shape: Sequence[Any], costs: Any, columns: list[str] | None) -> None:
        """In place of `settle_form`, for a policy. `columns` are those of its data's costs."""
        if costs is not None or self.class_names is not None or self.multi_label:
            raise ValueError(
                f"The model is a policy: it has no classes, and its targets are its costs. Give "
                f"{self.owner} no `costs`, `class_names` or `multi_label`."
            )
        self.width = shape[-1]
        self.decision_names = self.origin.loss.decisions or columns

    def are_probabilities(self, scores: np.ndarray) -> bool:
        """Whether these values of the output could be. Rows of NaN or zeros may be padding."""
        rows = scores.reshape(-1, self.width).astype("float32")
        rows = rows[~np.isnan(rows).any(axis=1) & rows.any(axis=1)]
        return bool(are_distributions(both_classes(rows) if self.width == 1 else rows).all())

    def refuse_squashed(self, scores: np.ndarray) -> None:
        """Raise if values of the output that are taken for raw scores seem to be probabilities."""
        if self.kind == output_kinds.PROBABILITIES:
            return
        if self.has_custom_step and self.stated_kind is None and self.are_probabilities(scores):
            raise ValueError(
                f"The compiled loss takes {self.kind}, but the model's own `predict_step` seems to "
                f"give probabilities. If it does, give {self.owner} from_logits=False; if not, "
                "give it the loss's `from_logits` or `link`."
            )
        if look_like_softmax(scores.reshape(-1, self.width).astype("float32")):
            raise ValueError(output_kinds.squashed_twice(self.kind, "softmax", self.owner))

    def require_same_as_predict(self, features: Any, scores: np.ndarray | None) -> None:
        """Raise unless a custom `predict` gives these values of the output, if there are any."""
        if not predict_parts.has_custom_predict(self.model):
            return
        with contextlib.redirect_stdout(io.StringIO()):  # it may not take `verbose`
            outputs = keras.tree.flatten(self.model.predict(features))
        expected = np.asarray(outputs[self.index]) if self.index < len(outputs) else np.zeros(0)
        if scores is None or not _are_close(expected, scores):
            raise ValueError(
                f"{self.owner} cannot reproduce the model's own `predict`, which gives other "
                "values than its layers do. Move what that adds into `call` or `predict_step`. Or "
                "give its results to `kc.Calibrator` and `kc.report`."
            )

    @property
    def prices(self) -> StoredPrices | None:
        """Those that its decisions must follow."""
        if self.hides_prices:
            raise ValueError(HIDDEN_PRICES)
        return self.origin.prices

    def names(self, costs: CostMatrix, shape: Sequence[int]) -> tuple[list[str], list[str]]:
        """Of the decisions, and of the classes in the order of the outputs. Or their numbers."""
        stored = self.origin.prices
        if stored and costs.classes is None and tuple(shape[-2:]) == np.shape(stored.low):
            return list(stored.decisions), list(stored.classes)
        decisions, classes = costs.names(shape, self.class_names)
        return decisions, list(map(str, self.class_names or classes))

    def _stored(self, name: str) -> Any:
        """What `kc.calibrate` was told or found, if the model ends in its layer; or else None."""
        return getattr(self.model.layers[-1], name, None) if is_calibrated(self.model) else None

    def _checked_names(self, given: Sequence[Any] | None) -> list[Any] | None:
        stored = self._stored("class_names")
        if given is None:
            return stored
        names = np.asarray(given).tolist()
        if stored not in (None, names):
            raise ValueError(
                f"The model was calibrated for the classes {stored}, but the data has {names}."
            )
        return names


def is_calibrated(model: Any) -> bool:
    """Whether it ends in the layer of `kc.calibrate`."""
    return any(
        isinstance(last, Calibration | Pricing) for last in getattr(model, "layers", [])[-1:]
    )


def _traced(preprocess: Callable[[Any], Any], tensors: Any) -> Callable[[Any], Any]:
    """As a TensorFlow graph on any back end, like that of a task's `predict` and of an export."""
    import tensorflow as tf

    def of_any_length(tensor: Tensor) -> tf.TensorSpec:
        return tf.TensorSpec((None, *tensor.shape[1:]), tensor.dtype)

    function = tf.function(preprocess, reduce_retracing=True)
    # Tracing a tokenizer takes a second, which a last, shorter batch would spend again.
    function.get_concrete_function(keras.tree.map_structure(of_any_length, tensors))
    return function


def _are_close(expected: np.ndarray, found: np.ndarray) -> bool:
    if expected.shape != found.shape or expected.dtype.kind in "OUS":
        return False
    return np.allclose(expected, found, rtol=1e-3, atol=1e-5, equal_nan=True)


def without_gradients() -> contextlib.AbstractContextManager[Any]:
    """On PyTorch, a call would keep every activation for a backward pass."""
    if keras.config.backend() != "torch":
        return contextlib.nullcontext()
    import torch

    return torch.no_grad()
