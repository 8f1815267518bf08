"""The losses that EDBD is compared with. Only `CE` gives probabilities."""

from typing import Any

from keras import ops

from keras_costsens._keras import tensors
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens._utils import checks
from keras_costsens.decisions import argmax_rule, expectation, regrets
from keras_costsens.losses.base import CostLoss, SharedCosts, WideLoss, cross_entropy


@register
class CE(WideLoss):
    """Cross entropy, `-log p[y]`, on packed targets (whose costs it ignores) or plain labels."""

    def __init__(self, *, from_logits: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.from_logits = bool(from_logits)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return cross_entropy(*tensors.read_labels(y_true, y_pred), self.from_logits)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "from_logits": self.from_logits}


@register
class EDCE(CostLoss):
    """Cross entropy weighted by each example's regrets (Hepburn et al. 2018, Eq. 20). Not proper.

    Args:
        weighting: With `"prediction"`, the paper's form, the weight is the regret of the likeliest
            class, so it is zero on correct examples. With `"label"`, the usual toolbox form, it
            is the mean regret of the other decisions for the true class.
        **kwargs: `cost_scale`, `from_logits` and the others, as for `EDBD`.
    """

    def __init__(self, weighting: str = "prediction", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.weighting = checks.check_choice(weighting, "weighting", ("prediction", "label"))

    def per_example(self, labels: Tensor, costs: Tensor, outputs: Tensor) -> Tensor:
        _check_square(costs, type(self).__name__)
        classes = costs.shape[-1]
        regret = regrets(costs, ops)
        if self.weighting == "prediction":
            likeliest = argmax_rule(tensors.probabilities(outputs, self.from_logits), ops)
            decided = ops.one_hot(likeliest, classes, dtype=self.dtype)
            weights = expectation(decided, ops.swapaxes(regret, -1, -2), ops)
        else:
            others = 1 - ops.eye(classes, dtype=self.dtype)
            weights = ops.sum(regret * others, axis=-2) / (classes - 1)
        weights = ops.stop_gradient(weights / self.cost_scale)
        return cross_entropy(labels * weights, outputs, self.from_logits)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "weighting": self.weighting}


@register
class CDCE(SharedCosts, EDCE):
    """`EDCE` with one `(K, K)` cost matrix for all examples. Takes plain labels too."""

    def __init__(self, costs: Any, weighting: str = "prediction", **kwargs: Any) -> None:
        super().__init__(costs, weighting, **kwargs)
        _check_square(self.costs, "CDCE")


@register
class ExpectedCost(CostLoss):
    """`sum_i p[i] * C[i, y]`: the cost of drawing the decision from the outputs. Not proper."""

    def per_example(self, labels: Tensor, costs: Tensor, outputs: Tensor) -> Tensor:
        _check_square(costs, "ExpectedCost")
        chances = tensors.probabilities(outputs, self.from_logits)
        return ops.sum(chances * expectation(labels, costs, ops), axis=-1) / self.cost_scale


def _check_square(costs: Tensor, owner: str) -> None:
    if costs.shape[-2] != costs.shape[-1]:
        raise ValueError(
            f"{owner} needs square `costs`, with one decision per class; EDBD and BD take any. "
            f"Received: {costs.shape[-2]} decisions for {costs.shape[-1]} classes."
        )
