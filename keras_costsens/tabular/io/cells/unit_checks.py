"""Checks that the numbers of one table have the units and sizes that training had."""

from collections import Counter, defaultdict
from collections.abc import Sequence, Set

import numpy as np

from keras_costsens.tabular.io.cells import names, units
from keras_costsens.tabular.io.cells.ranges import RangeCounts
from keras_costsens.tabular.io.typed_table import Column

_FEWEST_TO_NOTE = 3


class UnitChecks:
    """Sums over the chunks. The columns in `trust` may differ from training.

    Attributes:
        units: By column, the one that its cells have shown.
    """

    def __init__(self, trust: Sequence[str]) -> None:
        self._trust = trust
        self.units: dict[str, str | None] = {}
        self._shown: dict[str, set[str]] = defaultdict(set)
        self._columns: dict[str, Column] = {}
        self._counts: dict[str, RangeCounts] = defaultdict(RangeCounts)
        self._infinite: Counter[str] = Counter()

    def add_units(self, column: Column, shown: Set[str]) -> None:
        self._shown[column.name] |= shown
        trained = None if names.is_among(column.name, self._trust) else column.unit
        self.units[column.name] = units.only(column.name, self._shown[column.name], trained)

    def add_values(self, column: Column, values: np.ndarray) -> None:
        self._columns[column.name] = column
        counts = RangeCounts.of(values, column)
        self._counts[column.name] += counts
        self._infinite[column.name] += int(np.count_nonzero(np.isinf(values)))
        # 5% is 0.05 and may stand for it. But it may not stand for 5, nor 5 for it.
        is_percent = self.units.get(column.name) == units.PERCENT
        if counts.are_most and is_percent != (column.unit == units.PERCENT):
            now = "percentages" if is_percent else "plain numbers"
            then = "plain numbers" if is_percent else "percentages"
            raise ValueError(
                f"Column {column.name!r} has {now}, but training had {then} of another size "
                f"({_range(column)}; 5% counts as 0.05). Write them as in training."
            )

    def refuse_other_scales(self) -> None:
        suspects = [
            name
            for name, counts in self._counts.items()
            if counts.are_telling and not names.is_among(name, self._trust)
        ]
        if suspects:
            raise ValueError(
                f"{' '.join(map(self._describe_range, suspects))} Convert such values to "
                f"training's unit. If they are right as they are, give `trust={suspects}`"
            )

    def _describe_range(self, name: str) -> str:
        counts = self._counts[name]
        side = "larger" if counts.larger > counts.smaller else "smaller"
        return (
            f"Column {name!r}: {max(counts.larger, counts.smaller):,} of {counts.count:,} values "
            f"are about ten times {side} than was usual in training, or more (it had "
            f"{_range(self._columns[name])})."
        )

    def notes(self) -> list[str]:
        notes = []
        for name, column in self._columns.items():
            unit = self.units.get(name)
            if column.span and unit not in (None, units.PERCENT) and not column.unit:
                notes.append(f"Column {name!r} is in {unit!r}, which is taken as training's unit.")
            counts = self._counts[name]
            if counts.are_telling or (counts.are_most and counts.outside >= _FEWEST_TO_NOTE):
                notes.append(self._describe_range(name))
        if infinite := [
            f"{count:,} in {name!r}" for name, count in self._infinite.items() if count
        ]:
            notes.append(
                "Infinite cells, taken as the largest or smallest value in training: "
                f"{', '.join(infinite)}."
            )
        return notes


def _range(column: Column) -> str:
    return " to ".join(f"{end:.6g}" for end in column.span or ())
