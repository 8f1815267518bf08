"""Plain errors for Keras habits that cannot work on packed targets, or on raw scores.

On JAX and PyTorch, Keras runs the metrics before the loss, and fails first unless one of this
package's stands before the stock one. It also fails first for `class_weight` on arrays.
"""

from typing import Any

import keras

from keras_costsens._keras import stock_metrics, tensors
from keras_costsens._keras.origins import Origin
from keras_costsens._keras.output_kinds import OutputKind
from keras_costsens._keras.tensors import Tensor

NO_LABELS = (
    "takes labels, but under PolicyEDBD the targets are costs. Use `kc.metrics.Savings()` or "
    "`kc.metrics.AverageCost()`, without arguments."
)


def refuse_on_packed(y_true: Tensor, y_pred: Tensor, sample_weight: Any, origin: Origin) -> None:
    if not (hasattr(y_true, "shape") and hasattr(y_pred, "shape")):
        return
    if not tensors.is_packed(y_true, y_pred):
        return
    for metric in filter(stock_metrics.is_stock, origin.metrics):
        _refuse(metric, "cannot read packed targets, which hold costs beside the labels")
    # Keras takes each row of a packed target for a one-hot label, and gives each a weight.
    weights, rows = tuple(getattr(sample_weight, "shape", ())), tuple(y_true.shape[:-1])
    if len(weights) == len(rows) and weights[-1] == rows[-1]:
        raise ValueError(
            "`class_weight` cannot be used with packed targets. Leave it out: the costs already "
            "say which mistakes are dear, and deciding needs the true probabilities. A "
            f"`sample_weight` must have shape {rows[:-1]}. Received: weights of shape {weights}."
        )


def refuse_on_scores(kind: OutputKind, width: int, origin: Origin) -> None:
    """Beside a loss on logits or a link's scores, a stock metric takes those for probabilities."""
    for metric in filter(stock_metrics.is_stock, origin.metrics):
        if kind.is_policy:
            raise ValueError(f"The metric {_spelled(metric)} {NO_LABELS}")
        is_ranking = isinstance(metric, keras.metrics.AUC)  # any rising function of them will do
        is_told = stock_metrics.wants_logits(metric) and (kind.from_logits or is_ranking)
        takes_top = bool(getattr(metric, "top_k", None))
        needs_order_only = width > 1 and (takes_top or stock_metrics.goes_by_order(metric))
        if not (is_told or needs_order_only or stock_metrics.takes_raw_scores(metric)):
            _refuse(metric, f"takes probabilities, but the outputs are {kind}")


def _refuse(metric: Any, cause: str) -> None:
    spelled = _spelled(metric)
    raise ValueError(
        f"The metric {spelled} {cause}. Compile with `kc.metrics.OnLabels({spelled})` in its place."
    )


def _spelled(metric: Any) -> str:
    name = getattr(metric, "__name__", None) or f"{type(metric).__name__}()"
    return repr(metric) if isinstance(metric, str) else f"keras.metrics.{name}"
