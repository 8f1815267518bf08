"""Noticing that new rows, or the decisions on them, are unlike those of training.

A column has moved far if a fifth of its rows would have to change bins, and chance cannot explain
that: by a two-sample G test, with the tail bound of Agrawal (2020), which suits few rows too.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from keras_costsens.tabular.encoding.seen_rows import SeenRows
from keras_costsens.tabular.io.typed_table import TypedTable
from keras_costsens.tabular.runtime.distributions import Distribution

FEWEST_ROWS = 3  # fewer could never show anything
_FAR = 0.2
_FALSE_ALARMS = 1e-3  # the chance of any, in one batch
# A rare decision has also moved if it is this many times commoner or rarer, in this many rows.
_TIMES, _LEAST_GAP = 5, 0.05
_MOST_NAMED = 8


@dataclasses.dataclass(frozen=True)
class Profile:
    """The training rows, in outline.

    Attributes:
        rows: Their number.
        seen: For recognising them.
        columns: One for each that the model reads.
        decisions: Out of fold, under the model's own costs; None if it has none, or others now.
    """

    rows: int
    seen: SeenRows
    columns: Sequence[Distribution]
    decisions: Distribution | None = None

    def __post_init__(self) -> None:
        for each in filter(None, [*self.columns, self.decisions]):
            if any(len(shares) != each.size for shares in _references(each)):
                raise ValueError(f"the shares of {each.column!r} do not fit its bins")


@dataclasses.dataclass(frozen=True)
class Move:
    """`distance` is the share of the rows that would have to change bins. No column: decisions."""

    column: str | None
    distance: float
    description: str


class Drift:
    """Sums over the chunks of a table."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._counts = {each.column: np.zeros(each.size) for each in profile.columns}
        self._decided = np.zeros(profile.decisions.size if profile.decisions else 0)

    def add(self, table: TypedTable, choices: np.ndarray) -> None:
        for each in self._profile.columns:
            if each.column in table.values:
                places = each.places(table[each.column])
                self._counts[each.column] += np.bincount(places, minlength=each.size)
        if self._profile.decisions:
            self._decided += np.bincount(choices, minlength=len(self._decided))

    def moves(self) -> list[Move]:
        """The decisions first, and then the columns that have moved farthest."""
        moves = []
        for each in self._profile.columns:
            counts = self._counts[each.column]
            distance = self._distance(each, counts)
            if distance >= _FAR:
                moves.append(Move(each.column, distance, _describe(each, counts)))
        return [*self._move_of_decisions(), *sorted(moves, key=lambda move: -move.distance)]

    def _move_of_decisions(self) -> list[Move]:
        trained, counts = self._profile.decisions, self._decided
        if trained is None or not (distance := self._distance(trained, counts)):
            return []
        now = counts / counts.sum()
        if not all(_rates_differ(now, then) for then in _references(trained)):
            return []
        then = np.array(trained.shares)
        place = int(np.argmax(now - then))
        text = _contrast(f"get {trained.levels[place]!r}", now[place], then[place])
        return [Move(None, distance, text)]

    def _distance(self, trained: Distribution, counts: np.ndarray) -> float:
        """The total variation, or 0 if it may be chance."""
        profile, distances = self._profile, []
        if counts.sum() < FEWEST_ROWS:
            return 0
        for shares in _references(trained):
            both = np.stack([counts, shares * profile.rows]) / trained.design_effect
            if _log_chance(both) > math.log(_FALSE_ALARMS / (len(profile.columns) + 1)):
                return 0
            distances.append(float(np.abs(counts / counts.sum() - shares).sum() / 2))
        return min(distances)


def messages(moves: Sequence[Move]) -> list[str]:
    found = [f"The decisions have moved far: {m.description}." for m in moves if m.column is None]
    columns = [move for move in moves if move.column is not None]
    for move in columns[:_MOST_NAMED]:
        found.append(f"Column {move.column!r} has moved far: {move.description}.")
    if rest := [repr(move.column) for move in columns[_MOST_NAMED:]]:
        found.append(f"These columns have moved far too: {', '.join(rest)}.")
    return found


def _references(trained: Distribution) -> list[np.ndarray]:
    """Rows have moved only if they are unlike all of these."""
    return [np.array(shares) for shares in (trained.shares, *trained.alternatives)]


def _log_chance(counts: np.ndarray) -> float:
    """Of two rows of counts differing this much, were they from one source."""
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    seen = counts > 0
    evidence = float(counts[seen] @ np.log(counts[seen] / expected[seen]))
    freedom = counts.shape[1] - 1
    if not 0 < freedom < evidence:
        return 0
    return freedom * (1 + math.log(evidence / freedom)) - evidence


def _rates_differ(now: np.ndarray, then: np.ndarray) -> bool:
    low, high = np.minimum(now, then), np.maximum(now, then)
    manifold = (high >= _TIMES * low) & (high - low >= _LEAST_GAP)
    return bool((high - low).sum() / 2 >= _FAR or manifold.any())


def _describe(trained: Distribution, counts: np.ndarray) -> str:
    """By the set of values whose share has changed most."""
    shares = np.stack([counts / counts.sum(), trained.shares])
    sets = {"are missing": shares[:, -1]}
    for place, level in enumerate(trained.levels):
        shown = f"training's commonest value number {place + 1}" if trained.key else repr(level)
        sets[f"are {shown}"] = shares[:, place]
    if trained.levels:
        sets["have a new or rare value"] = shares[:, -2]
    for place, cut in enumerate(trained.cuts):
        near = cut if abs(cut) > 1e-99 else 0
        shown = f"{near:,.0f}" if 1e4 <= abs(near) < 1e15 else f"{near:.5g}"
        if place < len(trained.cuts) - 1:
            sets[f"are below {shown}"] = shares[:, : place + 1].sum(axis=1)
        if place > 0:
            sets[f"are above {shown}"] = shares[:, place + 1 : -1].sum(axis=1)
    sets["have a value"] = 1 - shares[:, -1]
    # Of two sets that mirror each other, the one that has grown reads better.
    text = max(sets, key=lambda text: round(sets[text][0] - sets[text][1], 6))
    return _contrast(text, *sets[text])


def _contrast(text: str, now: float, then: float) -> str:
    return f"{now:.1%} of the rows {text}, against {then:.1%} in training"
