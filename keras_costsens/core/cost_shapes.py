"""What the leading axes of costs stand for: examples, their steps or pixels, or yes-or-no labels.

The ranks and `multi_label` settle that. The number of examples never does, or a batch that happens
to have as many rows as labels would be read otherwise than the rest.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.core.tensor_types import shapes_agree

Shape = Sequence[Any]  # a graph leaves some lengths open


def are_for_labels(costs: Shape, values: Shape, multi_label: bool | None = None) -> bool:
    """Whether costs `(L, D, 2)` have a matrix for each label of values `(N, L)`."""
    if not _may_be_labels(costs, values, multi_label):
        return False
    return costs[0] is not None and costs[0] == values[-1]


def _may_be_labels(costs: Shape, values: Shape, multi_label: bool | None) -> bool:
    if len(costs) != 3 or costs[-1] != 2 or len(values) < 2:
        return False
    return len(values) == 2 and values[-1] != 1 if multi_label is None else multi_label


def aligned(costs: Any, values: Shape, multi_label: bool | None = None) -> Any:
    """An array or a tensor of costs, with axes of length 1 where they repeat over `values`.

    That is the shape with an entry for each prediction, and no axis of classes.
    """
    shape = tuple(costs.shape)
    leading = shape[:-2]
    if not leading or are_for_labels(shape, values, multi_label):
        return costs
    may_be_labels = _may_be_labels(shape, values, multi_label)
    if shapes_agree(leading, values[: len(leading)]) and not may_be_labels:
        new_axes = [None] * (len(values) - len(leading))
        return costs[..., *new_axes, :, :]
    hint = ""
    if len(leading) == 1 and shape[-1] == 2:
        hint = (
            " Pass multi_label=True if there is a matrix for each yes-or-no label, or "
            "multi_label=False if an example's steps or pixels share its matrix."
        )
    raise ValueError(
        f"`costs` must be one matrix, or one per example: shape {(*values, *shape[-2:])}. "
        f"Received: shape {shape}.{hint}"
    )


def spread_costs(costs: np.ndarray, values: Shape, multi_label: bool | None = None) -> np.ndarray:
    """A view with a matrix for each prediction. One matrix for all is not repeated."""
    if costs.ndim == 2:
        return costs
    return np.broadcast_to(aligned(costs, values, multi_label), (*values, *costs.shape[-2:]))
