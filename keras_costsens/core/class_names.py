"""Matching the names of classes, and telling when they show their order by themselves."""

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


def names_of(axis: Any) -> list[Any] | None:
    """The names along an axis, or None for the numbering that pandas gives by default."""
    names = list(axis)
    by_default = type(axis).__name__ == "RangeIndex" and names == list(range(len(names)))
    return None if by_default else names


def class_of(column: Any) -> Any:
    """The class that a column of probabilities is named after."""
    return column.removeprefix("probability_") if isinstance(column, str) else column


def find(wanted: Sequence[Any], names: Sequence[Any]) -> list[int | None]:
    """The place of each of `wanted` among `names`. Failing an equal name, the spelling counts."""
    exact = {name: place for place, name in enumerate(names)}
    spelled = {str(name).strip().lower(): place for place, name in enumerate(names)}
    return [exact.get(name, spelled.get(str(name).strip().lower())) for name in wanted]


def permutation(wanted: Sequence[Any], names: Sequence[Any] | None) -> list[int] | None:
    """The order that turns `names` into `wanted`, or None unless they are the same names."""
    if names is None or len(names) != len(wanted):
        return None
    places = [place for place in find(wanted, names) if place is not None]
    return places if len(set(places)) == len(names) else None


def indices_of(values: Any, names: Sequence[Any], argument: str) -> np.ndarray:
    """The place of each of the `values` among the `names`."""
    given = np.asarray(values, object)
    distinct = list(dict.fromkeys(given.flat))
    places = dict(zip(distinct, find(distinct, names), strict=True))
    for name, place in places.items():
        if place is None:
            raise ValueError(
                f"`{argument}` must be among {names}, as in `costs`. Received: {name!r}."
            )
    return np.reshape([places[name] for name in given.flat], given.shape)


def are_unnamed(decisions: Sequence[str]) -> bool:
    """Whether they are known by their indices alone."""
    return list(decisions) == list(map(str, range(len(decisions))))
