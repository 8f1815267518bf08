"""Plain errors for two Keras habits that cannot work on packed targets.

On JAX and PyTorch, Keras runs the metrics before the loss, and fails first unless one of this
package's stands before the stock one. It also fails first for `class_weight` on arrays.
"""

from typing import Any

from keras_costsens._keras import tensors
from keras_costsens._keras.origins import Origin
from keras_costsens._keras.tensors import Tensor


def refuse_on_packed(y_true: Tensor, y_pred: Tensor, sample_weight: Any, origin: Origin) -> None:
    if not (hasattr(y_true, "shape") and hasattr(y_pred, "shape")):
        return
    if not tensors.is_packed(y_true, y_pred):
        return
    for metric in filter(_is_stock, origin.metrics):
        name = getattr(metric, "__name__", None) or f"{type(metric).__name__}()"
        spelled = repr(metric) if isinstance(metric, str) else f"keras.metrics.{name}"
        raise ValueError(
            f"The metric {spelled} cannot read packed targets, which hold costs beside the labels. "
            f"Compile with `kc.metrics.OnLabels({spelled})` in its place."
        )
    # Keras takes each row of a packed target for a one-hot label, and gives each a weight.
    weights, rows = tuple(getattr(sample_weight, "shape", ())), tuple(y_true.shape[:-1])
    if len(weights) == len(rows) and weights[-1] == rows[-1]:
        raise ValueError(
            "`class_weight` cannot be used with packed targets. Leave it out: the costs already "
            "say which mistakes are dear, and deciding needs the true probabilities. A "
            f"`sample_weight` must have shape {rows[:-1]}. Received: weights of shape {weights}."
        )


def _is_stock(metric: Any) -> bool:
    """Whether it is Keras's own, and no wrapper of a user's function."""
    if isinstance(metric, str):
        return True
    function = getattr(metric, "_fn", metric)
    return (getattr(function, "__module__", None) or "").startswith("keras.")
