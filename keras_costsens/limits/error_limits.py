"""`kc.MissLimit` and `kc.ErrorLimit`, and the cells of a cost matrix that each limit is about."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.core.class_names import are_unnamed
from keras_costsens.limits.allocate import PERCENTAGE, Limit, place_of, share_of
from keras_costsens.limits.guarantees import RateLimit

_MOST_NAMED = 4


@dataclasses.dataclass(frozen=True, eq=False)
class MissLimit:
    """At most a share of one class gets a wrong decision, on new rows like those that tested it.

    Args:
        label: The class: its index, or its name if the classes have names.
        at_most: The share, as in 0.02 or "2%".
        decisions: Those that miss it. By default, each that is the cheapest for another class and
            not for this one. So a review catches.
        confidence: The chance that the rows lead to prices which keep the limit.

    Example:
        >>> import keras_costsens as kc
        >>> kc.MissLimit("tumour", "2%")
        MissLimit(label='tumour', at_most=0.02, decisions=None, confidence=0.95)
    """

    label: Any
    at_most: Any
    _: dataclasses.KW_ONLY
    decisions: Any = None
    confidence: Any = 0.95

    def __post_init__(self) -> None:
        _settle(self)


@dataclasses.dataclass(frozen=True, eq=False)
class ErrorLimit:
    """At most a share is wrong among the rows that get some decisions, on new rows like the old.

    A decision is wrong unless it is the cheapest for the row's class.

    Args:
        at_most: The share, as in 0.01 or "1%".
        decisions: By index or name. By default, each that is the cheapest for some classes and not
            for all. So the rows that go to a review do not count.
        confidence: The chance that the rows lead to prices which keep the limit.

    Example:
        >>> import keras_costsens as kc
        >>> kc.ErrorLimit("1%", decisions="block")
        ErrorLimit(at_most=0.01, decisions=['block'], confidence=0.95)
    """

    at_most: Any
    _: dataclasses.KW_ONLY
    decisions: Any = None
    confidence: Any = 0.95

    def __post_init__(self) -> None:
        _settle(self)


AnyLimit = Limit | MissLimit | ErrorLimit


def _settle(limit: MissLimit | ErrorLimit) -> None:
    """Gives each field one form."""
    for name in ("at_most", "confidence"):
        object.__setattr__(limit, name, as_share(getattr(limit, name), name))
    if limit.decisions is not None:
        decisions = np.ravel(np.array(limit.decisions, object)).tolist()
        if not decisions:
            raise ValueError("`decisions` must name a decision or more, or be left out.")
        object.__setattr__(limit, "decisions", decisions)


def as_share(given: Any, name: str) -> float:
    is_percentage = isinstance(given, str) and PERCENTAGE.fullmatch(given)
    share = float(given.strip()[:-1]) / 100 if is_percentage else given
    if not isinstance(share, numbers.Real) or not 0 < float(share) < 1:
        raise ValueError(
            f"`{name}` must be a share above 0 and below 1, such as 0.05 or '5%'. "
            f"Received: {given!r}."
        )
    return float(share)


def has_guarantee(limits: Sequence[Any]) -> bool:
    return any(isinstance(limit, MissLimit | ErrorLimit) for limit in limits)


def rate_limits_of(
    limits: Sequence[Any], costs: np.ndarray, decisions: Sequence[str], classes: Sequence[str]
) -> list[RateLimit]:
    """A user's limits, checked. Of costs `(N, D, K)`, the mean says which decision is right."""
    mean = costs.reshape(-1, *costs.shape[-2:]).mean(axis=0, dtype=np.float64)
    right = np.isclose(mean, mean.min(axis=0), rtol=1e-9, atol=0)
    found = []
    for limit in limits:
        if isinstance(limit, MissLimit):
            found.append(_on_misses(limit, right, decisions, classes))
        elif isinstance(limit, ErrorLimit):
            found.append(_on_errors(limit, right, decisions))
        elif isinstance(limit, Limit):
            found.append(_on_share(limit, right.shape, decisions))
        else:
            raise ValueError(
                "Each limit must be a `kc.MissLimit`, a `kc.ErrorLimit` or a `kc.Limit`. "
                f"Received: {limit!r}."
            )
    return found


def _on_misses(
    limit: MissLimit, right: np.ndarray, decisions: Sequence[str], classes: Sequence[str]
) -> RateLimit:
    label = place_of(limit.label, classes, "The class of a limit on misses")
    missing = _chosen(limit, right.any(axis=1) & ~right[:, label], decisions)
    fate = "missed" if limit.decisions is None else f"given {_in_words(missing, decisions)}"
    rows = f"rows of class {classes[label]!r}"
    name = f"at most {100 * limit.at_most:g}% of the {rows} {fate}"
    if missing.all():
        raise ValueError(f"The limit of {name} leaves those rows no decision.")
    base = np.zeros_like(right)
    base[:, label] = True
    return RateLimit.of(name, rows, limit.at_most, limit.confidence, base & missing[:, None], base)


def _on_errors(limit: ErrorLimit, right: np.ndarray, decisions: Sequence[str]) -> RateLimit:
    answers = _chosen(limit, np.ptp(1 * right, axis=1) > 0, decisions)
    rows = "rows" if answers.all() else f"rows that get {_in_words(answers, decisions)}"
    name = f"at most {100 * limit.at_most:g}% wrong among the {rows}"
    base = np.broadcast_to(answers[:, None], right.shape)
    return RateLimit.of(name, rows, limit.at_most, limit.confidence, base & ~right, base)


def _on_share(limit: Limit, shape: tuple[int, ...], decisions: Sequence[str]) -> RateLimit:
    decision = place_of(limit.decision, decisions, "The decision of a limit")
    share = share_of(limit)
    if share is None or limit.per is not None:
        raise ValueError(
            f"A stored price knows no batch and no group, so the limit on "
            f"{_spelled(decision, decisions)} must be a share of all the rows, such as '5%'."
        )
    events = np.zeros(shape, bool)
    events[decision] = True
    name = f"{_spelled(decision, decisions)} for at most {100 * share:g}% of the rows"
    return RateLimit.of(name, "rows", share, None, events, np.ones_like(events))


def _chosen(
    limit: MissLimit | ErrorLimit, default: np.ndarray, decisions: Sequence[str]
) -> np.ndarray:
    """For each decision, whether the limit is about it."""
    if limit.decisions is not None:
        places = [place_of(each, decisions, "A decision of a limit") for each in limit.decisions]
        return np.isin(np.arange(len(decisions)), places)
    if not default.any():
        raise ValueError(
            f"The costs do not show which decisions {limit!r} is about, as the same one is the "
            "cheapest for every class. Name them with `decisions`."
        )
    return default


def _in_words(chosen: np.ndarray, decisions: Sequence[str]) -> str:
    """The shorter of two lists: these decisions, or the others."""
    is_most = chosen.sum() > max(_MOST_NAMED, len(chosen) / 2)
    names = [_spelled(place, decisions) for place in np.flatnonzero(chosen != is_most).tolist()]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} more"]
    return ("any decision but " if is_most else "") + " or ".join(names)


def _spelled(place: int, decisions: Sequence[str]) -> str:
    return f"decision {place}" if are_unnamed(decisions) else repr(decisions[place])
