"""From a model's named classes to the columns of a cost matrix, and from its rows to decisions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from keras_costsens._utils import checks, named_costs
from keras_costsens._utils.class_order import have_an_order, treat_classes_alike
from keras_costsens.decisions import rows_by_class


class NamedMatrices(NamedTuple):
    """Matrices whose columns are a model's classes, and their rows' names if they have some."""

    matrices: np.ndarray
    decisions: list[Any] | None = None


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
    costs: Any, classes: np.ndarray, positive_known: bool, decisions: Sequence[Any] | None = None
) -> NamedMatrices:
    """A user's costs, with `classes` as their columns. A data frame is matched by its names.

    Args:
        costs: Arrays, or data frames.
        classes: In the order that the result is to have.
        positive_known: Whether the user has said which of two classes comes last.
        decisions: The model's own names for its decisions. Rows without names are taken for them.
    """
    matrices, frame, names = numbers_of(costs), named_costs.as_frame(costs), classes.tolist()
    if matrices.shape[-1] != len(names):
        raise ValueError(
            f"`costs` has columns for {matrices.shape[-1]} classes, but there are {len(names)}: "
            f"{names[:10]}."
        )
    own = list(decisions) if decisions and len(decisions) == matrices.shape[-2] else None
    if own and list(map(str, own)) == list(map(str, names)):
        own = None  # decisions that are the classes go with their columns
    columns = None if frame is None else _columns_of_classes(frame, names)
    if columns is None:
        is_settled = positive_known or have_an_order(names)
        if not is_settled and not (own is None and frame is None and treat_classes_alike(matrices)):
            raise ValueError(_unsettled(names))
    else:
        matrices = matrices[..., columns]
    if frame is None:
        return NamedMatrices(matrices, own)

    given = named_costs.names_of(frame.index)
    if own and (rows := named_costs.permutation(own, given)):
        return NamedMatrices(matrices[..., rows, :], own)
    if rows := named_costs.rows_of_classes(frame, names):
        return NamedMatrices(matrices[..., rows, :])
    if given is None and own:
        return NamedMatrices(matrices, own)
    are_numbered = given is None or frame.index.dtype.kind in "iu"
    if len(frame) != len(names) or not are_numbered:
        return NamedMatrices(matrices, given)
    if columns is None:
        return NamedMatrices(matrices)
    # Its decisions are labels, so each row must stand in the place of the class that it suits.
    matrices = matrices[..., columns, :]
    return NamedMatrices(matrices[..., rows_by_class(matrices), :])


def _unsettled(classes: list[Any]) -> str:
    if len(classes) == 2:
        remedy = (
            f"Name the positive class, as in pos_label={classes[0]!r}; or use labels that are True "
            "for it; or give"
        )
    else:
        remedy = "Use the columns' indices as the labels, or give"
    return (
        f"Nothing says which column of `costs` is for which of the classes {classes[:10]}. "
        f"{remedy} `costs` as a data frame with the classes as its columns."
    )


def _columns_of_classes(frame: pd.DataFrame, classes: list[Any]) -> list[int] | None:
    """Each class's column, or None where the columns are merely numbered."""
    given = named_costs.names_of(frame.columns)
    columns = named_costs.permutation(classes, given)
    if given is None or columns is not None or given == list(range(len(given))):
        return columns
    raise ValueError(
        f"The columns of `costs` must be the classes {classes}. Received: {given}. Rename them, or "
        "use those names as the labels."
    )


def numbers_of(costs: Any, examples: tuple[int, ...] | None = None) -> np.ndarray:
    """The matrices as they stand, whatever their names."""
    matrices = checks.check_costs(named_costs.in_own_order(costs), examples)
    return matrices.astype(np.float64, copy=False)


def decision_names(count: int, classes: np.ndarray, names: Sequence[Any] | None) -> np.ndarray:
    """What `predict` calls each of `count` decisions: its name, its class, or its row number."""
    if names is None:
        return classes if count == len(classes) else np.arange(count)
    if list(map(str, names)) == list(map(str, classes)):
        return classes  # they keep the labels' own type
    return np.array(names, object if any(isinstance(name, str) for name in names) else None)
