"""From a model's named classes to the columns of a cost matrix, and from its rows to decisions."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._utils import checks, named_costs
from keras_costsens.decisions import rows_by_class


def cost_order(classes: np.ndarray, pos_label: Any) -> list[int]:
    """The places of the classes in a cost matrix: as they stand, but `pos_label` comes last."""
    if pos_label is None:
        return list(range(len(classes)))
    if len(classes) != 2 or pos_label not in classes.tolist():
        raise ValueError(
            f"`pos_label` must be one of two classes. Received: pos_label={pos_label!r}, and "
            f"the classes {classes[:10].tolist()}."
        )
    return [1, 0] if classes[0] == pos_label else [0, 1]


def costs_of_classes(
    costs: Any, classes: np.ndarray, positive_known: bool, decisions: Sequence[str] | None = None
) -> np.ndarray:
    """Matrices whose columns are `classes`. A data frame is matched by its names.

    Args:
        costs: Arrays, or data frames.
        classes: In the order that the result is to have.
        positive_known: Whether the user has said which of two classes comes last.
        decisions: The rows that the result is to have, if the model has named decisions.
    """
    matrices, frame, names = numbers_of(costs), named_costs.as_frame(costs), classes.tolist()
    columns = None if frame is None else _columns_of_classes(frame, names)
    named = columns is not None
    if columns is None:
        if len(names) == 2 and isinstance(names[0], str) and not positive_known:
            warnings.warn(
                f"{names[1]!r} was taken as the positive class, because it sorts after "
                f"{names[0]!r}: column 1 of `costs`, and `fn` of `kc.costs.binary`, are for it. "
                "Give `pos_label`, or `costs` as a data frame with the classes as its columns.",
                stacklevel=4,
            )
        if frame is None:
            return matrices
        columns = list(range(matrices.shape[-1]))
    matrices, own_names = matrices[..., columns], named_costs.names_of(frame.index)
    rows = named_costs.permutation(decisions, own_names) if decisions else None
    rows = rows or named_costs.rows_of_classes(frame, names)
    if rows is not None:
        return matrices[..., rows, :]
    if named and len(frame) == len(names) and not decisions:
        # A square matrix gives labels, so each row must stand in the place of its class.
        matrices = matrices[..., columns, :]
        return matrices[..., rows_by_class(matrices), :]
    return matrices


def _columns_of_classes(frame: pd.DataFrame, classes: list[Any]) -> list[int] | None:
    """Each class's column, or None where the columns are merely numbered."""
    given = named_costs.names_of(frame.columns)
    columns = named_costs.permutation(classes, given)
    if given is None or columns is not None or given == list(range(len(given))):
        return columns
    words_for_codes = isinstance(given[0], str) and not isinstance(classes[0], str)
    if not words_for_codes or set(named_costs.find(classes, given)) != {None}:
        raise ValueError(
            f"The columns of `costs` must be the classes {classes}. Received: {given}."
        )
    warnings.warn(
        f"The columns of `costs`, {given}, were taken as the classes {classes}, in that order.",
        stacklevel=5,
    )
    return None


def numbers_of(costs: Any, examples: tuple[int, ...] | None = None) -> np.ndarray:
    """The matrices as they stand, whatever their names."""
    if named_costs.as_frame(costs) is not None:
        costs = named_costs.values_of(costs)
    return checks.check_costs(costs, examples).astype(np.float64, copy=False)


def decision_names(count: int, classes: np.ndarray) -> np.ndarray:
    """Class labels if the `count` decisions are the classes, and otherwise their row numbers."""
    return classes if count == len(classes) else np.arange(count)
