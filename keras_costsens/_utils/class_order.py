"""When labels show by themselves which column of a cost matrix is theirs."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

_NEGATIVE_THEN_POSITIVE = (["0", "1"], ["-1", "1"], ["false", "true"])


def have_an_order(classes: Sequence[Any]) -> bool:
    """Whether these classes, as they stand, are in an order that nobody could mistake.

    Of two, that holds for 0 and 1 and their like, but not for 1 and 2: either may be the positive
    one. More than two must be rising numbers.
    """
    are_numbers = all(isinstance(name, numbers.Real) for name in classes)
    spelled = [f"{float(name):g}" if are_numbers else str(name).lower() for name in classes]
    if len(classes) == 2:
        return spelled in _NEGATIVE_THEN_POSITIVE
    are_indices = spelled == [str(index) for index in range(len(classes))]
    return are_indices or (are_numbers and list(classes) == sorted(classes))


def treat_classes_alike(costs: np.ndarray) -> bool:
    """Whether the matrices are the same in any order of the classes."""
    if costs.shape[-2] != costs.shape[-1]:
        return False
    diagonal = np.eye(costs.shape[-1], dtype=bool)
    return bool((costs == np.where(diagonal, costs[..., :1, :1], costs[..., :1, 1:2])).all())
