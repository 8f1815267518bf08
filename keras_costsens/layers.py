"""Keras layers."""

from typing import Any, Self

import keras
import numpy as np
from keras import ops

from keras_costsens import links
from keras_costsens._keras import assertions, origins, output_kinds, portable_math, tensors
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.core import checks
from keras_costsens.core.decisions import (
    NO_DECISION,
    are_decidable,
    bayes_rule,
    policy_rule,
    regrets,
)
from keras_costsens.core.named_cost_matrix import check_shared_costs
from keras_costsens.core.tensor_types import shapes_agree
from keras_costsens.limits.stored_prices import HIDDEN_PRICES, OTHER_COSTS, StoredPrices, priced

__all__ = ["Decide", "InverseLink"]


@register
class Decide(keras.layers.Layer):
    """The decision with the least expected cost, inside a model. It is that of `kc.decide`.

    It has no gradient, so train the model without it, and add it afterwards. Behind a compiled
    model, in a `Sequential` or functional one, it takes the outputs as that model's loss does.
    There it also follows the prices of a model from `kc.calibrate(limits=)`. Called on arrays, it
    cannot know where they come from. Behind a model under `PolicyEDBD` it takes the largest score.

    Args:
        costs: One `(D, K)` matrix, or `(L, D, 2)` for several yes-or-no labels. Without it, each
            call brings its costs, or they are those that the prices were found for.
        rule: `"policy"` for the scores of a policy, where no compiled loss says so.
        from_logits: Whether the inputs are logits, where no compiled loss says so.
        link: One of `kc.links`, if they are its scores.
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
        self,
        costs: Any = None,
        *,
        rule: str = "bayes",
        from_logits: bool | None = None,
        link: Any = None,
        dtype: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype=tensors.wide_dtype(dtype), name=name, **kwargs)
        self.costs = None if costs is None else check_shared_costs(costs)
        self.rule = checks.check_choice(rule, "rule", ("bayes", "policy"))
        self.supports_masking = True
        self._kind = output_kinds.declared_kind(from_logits, link)
        self._prices: StoredPrices | None = None

    def compute_output_spec(self, inputs: Any) -> keras.KerasTensor:
        """Keras calls this as a model is put together, when the inputs still show their origin."""
        first = keras.tree.flatten(inputs)[0]
        origin = origins.of_symbolic(first)
        if self.rule == "policy" or output_kinds.trained_kind(origin).is_policy:
            self.rule = "policy"
            return super().compute_output_spec(inputs)
        if origin.prices is None and origins.has_prices_before(first):
            raise ValueError(HIDDEN_PRICES)
        self._follow(origin.prices, inputs)
        outputs, costs = self._unpacked(inputs)
        has_labels = self._lacks_class_axis(outputs, costs)
        kind = output_kinds.settle_kind(self._kind, origin, "Decide")
        if kind != output_kinds.PROBABILITIES:
            self._kind = kind
        if outputs.shape[-1] != 1 and not has_labels and output_kinds.is_multi_label(origin):
            raise ValueError(
                "The compiled loss takes the outputs for several yes-or-no labels, so Decide needs "
                f"`costs` for each, shape (L, D, 2). Received: shape {tuple(costs.shape)}."
            )
        if self._kind is None:
            width = 1 if has_labels else outputs.shape[-1]
            output_kinds.refuse_other_than_probabilities(origin.head, width, "Decide")
        return super().compute_output_spec(inputs)

    def _follow(self, prices: StoredPrices | None, inputs: Any) -> None:
        if self._prices not in (None, prices):
            raise ValueError("This Decide follows the prices of another model. Make a new one.")
        self._prices = prices
        if prices is not None and not isinstance(inputs, list | tuple):
            self.costs = prices.costs if self.costs is None else self.costs
            if self.costs is not None:
                prices.require_own(self.costs)

    def call(self, inputs: Any) -> Tensor:
        return self._by_scores(inputs) if self.rule == "policy" else self._by_probabilities(inputs)

    def _by_scores(self, scores: Any) -> Tensor:
        """Any prices are in the scores already."""
        if self.costs is not None or self._kind is not None or isinstance(scores, list | tuple):
            raise ValueError("A policy decides by its scores alone. Use `Decide()` on them.")
        return ops.cast(policy_rule(ops.cast(scores, self.compute_dtype), ops), "int32")

    def _by_probabilities(self, inputs: Any) -> Tensor:
        outputs, costs = self._unpacked(inputs)
        kind, has_labels = (
            self._kind or output_kinds.PROBABILITIES,
            self._lacks_class_axis(outputs, costs),
        )
        output_kinds.refuse_second_squashing(kind, origins.head_of_tensor(outputs), "Decide")
        if costs is self.costs:
            # The regrets, since float32 would lose them in a large constant.
            costs = regrets(priced(costs, self._prices))
        outputs, costs = (
            ops.convert_to_tensor(part, self.compute_dtype) for part in (outputs, costs)
        )
        probabilities = kind.probabilities(ops.expand_dims(outputs, -1) if has_labels else outputs)
        examples, leading = tuple(probabilities.shape[:-1]), tuple(costs.shape[:-2])
        if not leading or not isinstance(inputs, list | tuple):
            examples = examples[len(examples) - len(leading) :]  # shared costs serve every example
        if probabilities.shape[-1] != costs.shape[-1] or not shapes_agree(examples, leading):
            raise ValueError(
                "Decide needs probabilities (N, K), and costs (D, K) or (N, D, K); or for several "
                "labels (N, L), and costs (L, D, 2) of its own. Received: "
                f"shapes {tuple(outputs.shape)} and {tuple(costs.shape)}."
            )
        decidable = are_decidable(probabilities, costs, ops)
        if isinstance(inputs, list | tuple):
            is_packed = checks.are_packed_targets(costs, ops)
            assertions.refuse_now(is_packed, checks.PACKED_AS_COSTS)
            decidable = ops.logical_and(decidable, ~is_packed)
            if self._prices is not None:
                are_own = self._prices.are_own(costs, ops)
                assertions.refuse_now(~ops.all(are_own), OTHER_COSTS)
                decidable = ops.logical_and(decidable, are_own)
                costs = priced(costs, self._prices, ops)
        decisions = ops.cast(bayes_rule(probabilities, costs, ops), "int32")
        return ops.where(decidable, decisions, NO_DECISION)

    def _lacks_class_axis(self, outputs: Tensor, costs: Any) -> bool:
        """Whether each value is for class 1 of its own example, or of its own label."""
        if len(costs.shape) == 3 and costs is self.costs:
            return True
        return len(outputs.shape) < max(len(costs.shape) - 1, 2)

    def _unpacked(self, inputs: Any) -> tuple[Tensor, Any]:
        if not isinstance(inputs, list | tuple):
            if self.costs is None:
                raise ValueError(
                    "Decide needs `costs`, or a call on [probabilities, costs]. For the scores of "
                    'a policy, pass rule="policy".'
                )
            return inputs, self.costs
        if len(inputs) != 2:
            raise ValueError(
                f"Decide takes [probabilities, costs]. Received: {len(inputs)} inputs."
            )
        outputs, costs = inputs
        return outputs, costs if hasattr(costs, "shape") else np.asarray(costs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask[0] if isinstance(mask, list | tuple) else mask

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            **output_kinds.kind_to_config(self._kind),
            "rule": self.rule,
            "costs": None if self.costs is None else self.costs.tolist(),
            **({} if self._prices is None else {"prices": self._prices.to_json()}),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        # In release 0.1.0 the layer took probabilities, whatever stood before it.
        options = {"from_logits": False, **config}
        prices = StoredPrices.from_json(options.pop("prices", None))
        layer = cls(**options)
        layer._prices = prices
        return layer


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
        return self.link._inverse(ops.cast(scores, self.compute_dtype), portable_math.FUNCTIONS)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "link": links.serialize(self.link)}
