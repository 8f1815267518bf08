"""The losses that EDBD is compared with. Only `CE` gives probabilities."""

from typing import Any

from keras import ops

from keras_costsens._keras import tensors
from keras_costsens._keras.output_kinds import OutputKind
from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.core import checks
from keras_costsens.core.decisions import argmax_rule, expectation, regrets
from keras_costsens.losses.loss_base import MEAN, CostLoss, LabelLoss, cross_entropy


@register
class CE(LabelLoss):
    """Cross entropy, `-log p[y]`. It ignores the costs.

    Args:
        from_logits: Whether the predictions are logits.
        label_smoothing: From 0 to 1, as in Keras. It biases the probabilities: see `kc.calibrate`.
        multi_label: Whether the predictions are `(N, L)`, one for each yes-or-no label. Packed
            targets show that by themselves.
        ignore_class: A label, such as -1 for padding, whose examples do not count.
        reduction: As for any Keras loss; None gives one value per example.
        name: In the logs.
        dtype: `"float64"` if you want it. The loss is never computed in less than float32.

    Call arguments:
        y_true: Class indices `(N,)`, one-hot labels `(N, K)`, or packed targets, less their costs.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import keras_costsens as kc
        >>> round(float(kc.CE()([1], [[0.5, 0.5]])), 4)
        0.6931
    """

    def __init__(
        self,
        *,
        from_logits: bool = False,
        label_smoothing: float = 0,
        multi_label: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(
            OutputKind(bool(from_logits)),
            label_smoothing=label_smoothing,
            multi_label=multi_label,
            ignore_class=ignore_class,
            reduction=reduction,
            name=name,
            dtype=dtype,
        )

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        labels, outputs = tensors.read_labels(y_true, y_pred)
        return cross_entropy(self._smoothed(labels), outputs, self.from_logits)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "from_logits": self.from_logits}


@register
class EDCE(CostLoss):
    """Cross entropy weighted by each example's regrets. It is not proper, and needs square costs.

    Args:
        weighting: With `"prediction"`, the paper's form, the weight is the regret of the likeliest
            class, so it is zero on correct examples. With `"label"`, the usual toolbox form, it
            is the mean regret of the other decisions for the true class.
        cost_scale: Divides the costs; `kc.costs.typical_regret(costs)` is a good value.
        from_logits: Whether the predictions are logits.
        label_smoothing: From 0 to 1, as in Keras. It biases the probabilities: see `kc.calibrate`.
        multi_label: Whether the predictions are `(N, L)`, one for each yes-or-no label. Packed
            targets show that by themselves.
        ignore_class: A label, such as -1 for padding, whose examples do not count.
        reduction: As for any Keras loss; None gives one value per example.
        name: In the logs.
        dtype: `"float64"` if you want it. The loss is never computed in less than float32.

    Call arguments:
        y_true: Packed targets `(N, 1 + D, K)`, from `kc.pack`.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import keras_costsens as kc
        >>> round(float(kc.EDCE()(kc.pack([1], [[0, 3], [4, 0]]), [[0.75, 0.25]])), 4)  # 3 log 4
        4.1589

    Reference:
        Hepburn et al., PMLR 94 (2018), Eq. 20.
    """

    def __init__(
        self,
        weighting: str = "prediction",
        *,
        cost_scale: float = 1,
        from_logits: bool = False,
        label_smoothing: float = 0,
        multi_label: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(
            cost_scale=cost_scale,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            multi_label=multi_label,
            ignore_class=ignore_class,
            reduction=reduction,
            name=name,
            dtype=dtype,
        )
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
class CDCE(EDCE):
    """`EDCE` with one cost matrix for all examples.

    Args:
        costs: `(K, K)`; or `(L, 2, 2)`, one for each of several yes-or-no labels.
        weighting: With `"prediction"`, the paper's form, the weight is the regret of the likeliest
            class, so it is zero on correct examples. With `"label"`, the usual toolbox form, it
            is the mean regret of the other decisions for the true class.
        cost_scale: Divides the costs; `kc.costs.typical_regret(costs)` is a good value.
        from_logits: Whether the predictions are logits.
        label_smoothing: From 0 to 1, as in Keras. It biases the probabilities: see `kc.calibrate`.
        multi_label: Whether the predictions are `(N, L)`, one for each yes-or-no label. Packed
            targets show that by themselves.
        ignore_class: A label, such as -1 for padding, whose examples do not count.
        reduction: As for any Keras loss; None gives one value per example.
        name: In the logs.
        dtype: `"float64"` if you want it. The loss is never computed in less than float32.

    Call arguments:
        y_true: Class indices `(N,)`, one-hot labels `(N, K)`, or packed targets, less their costs.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import keras_costsens as kc
        >>> round(float(kc.CDCE([[0, 3], [4, 0]])([1], [[0.75, 0.25]])), 4)
        4.1589
    """

    def __init__(
        self,
        costs: Any,
        weighting: str = "prediction",
        *,
        cost_scale: float = 1,
        from_logits: bool = False,
        label_smoothing: float = 0,
        multi_label: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(
            weighting,
            cost_scale=cost_scale,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            multi_label=multi_label,
            ignore_class=ignore_class,
            reduction=reduction,
            name=name,
            dtype=dtype,
        )
        self._share_costs(costs)
        _check_square(self.costs, "CDCE")


@register
class ExpectedCost(CostLoss):
    """`sum_i p[i] * C[i, y]`: the cost of drawing the decision from the outputs. It is not proper.

    Args:
        cost_scale: Divides the costs; `kc.costs.typical_regret(costs)` is a good value.
        from_logits: Whether the predictions are logits.
        label_smoothing: From 0 to 1, as in Keras. It biases the probabilities: see `kc.calibrate`.
        multi_label: Whether the predictions are `(N, L)`, one for each yes-or-no label. Packed
            targets show that by themselves.
        ignore_class: A label, such as -1 for padding, whose examples do not count.
        reduction: As for any Keras loss; None gives one value per example.
        name: In the logs.
        dtype: `"float64"` if you want it. The loss is never computed in less than float32.

    Call arguments:
        y_true: Packed targets `(N, 1 + D, K)`, from `kc.pack`.
        y_pred: `(N, K)`, or `(N, 1)` or `(N,)` for class 1.

    Example:
        >>> import keras_costsens as kc
        >>> float(kc.ExpectedCost()(kc.pack([1], [[0, 3], [4, 0]]), [[0.75, 0.25]]))
        2.25
    """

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
