"""Counting the cells that are unlike any in training."""

from collections.abc import Sequence

import numpy as np

from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.encoding.levels import MISSING, UNSEEN
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.ranges import FEWEST_ROWS
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.typed_table import TypedTable

_HARDLY_ANY = 0.01  # of the training rows
_TITLES = {
    UNSEEN: "Cells with an unseen category (new, or too rare to learn)",
    MISSING: "Missing cells in a column that had none in training, taken as average",
}


class UnseenValues:
    """Sums over the chunks of a table. Texts are expected to be new."""

    def __init__(self, encoding: Encoding) -> None:
        worded = {column.name for column in encoding.columns if column.kind != "number"}
        self._encodings = [
            encoded for encoded in encoding.target_encodings if encoded.column in worded
        ]
        # For the features and then the target encodings: the column, and its share of empty cells.
        self._columns = [(each.column, each.missing_share) for each in encoding.features]
        self._columns += [(each.column, each.statistics[MISSING][-1]) for each in self._encodings]
        self._texts = {column.name for column in encoding.columns if column.kind == "text"}
        self._counts = {kind: np.zeros(len(self._columns), int) for kind in _TITLES}
        self._rows = 0
        self._empty = {name for name, _ in self._columns}  # in all the rows so far
        self._empty -= {name for name, share in self._columns if share > _HARDLY_ANY}

    def add(self, table: TypedTable, positions: np.ndarray) -> None:
        self._rows += len(table)
        self._empty = {name for name in self._empty if _is_empty(table[name])}
        if self._encodings:
            places = [encoded.places(table[encoded.column]) for encoded in self._encodings]
            positions = np.column_stack([positions, *places])
        if positions.min(initial=0) < 0:
            for kind, counts in self._counts.items():
                counts += np.count_nonzero(positions == kind, axis=0)

    def refuse_empty_columns(self, trust: Sequence[str]) -> None:
        """Raise for a feature that training had, and that many rows all lack."""
        empty = sorted(name for name in self._empty if not names.is_among(name, trust))
        if empty and self._rows >= FEWEST_ROWS:
            raise ValueError(
                f"Column {names.listing(empty)} is empty in all {self._rows:,} rows, though "
                "training had it filled in. Check where it comes from. To decide without it, give "
                f"`trust={empty}`"
            )

    def notes(self) -> list[str]:
        notes = []
        for kind, counts in self._counts.items():
            by_column = {
                name: count
                for (name, share), count in zip(self._columns, counts.tolist(), strict=True)
                if count and name not in self._texts and (kind == UNSEEN or not share)
            }
            if by_column:
                listed = ", ".join(f"{count:,} in {name!r}" for name, count in by_column.items())
                notes.append(f"{_TITLES[kind]}: {listed}.")
        return notes


def _is_empty(cells: np.ndarray | Categories) -> bool:
    return bool((cells.codes < 0 if isinstance(cells, Categories) else np.isnan(cells)).all())
