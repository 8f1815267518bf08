"""Counting the cells that are unlike any in training."""

import numpy as np

from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.encoding.levels import MISSING, UNSEEN
from keras_costsens.tabular.io.typed import TypedTable

_TITLES = {
    UNSEEN: "Cells with an unseen category (new, or too rare to learn)",
    MISSING: "Missing cells in a column that had none in training, taken as average",
}


class UnseenValues:
    """Sums over the chunks of a table. Texts are expected to be new."""

    def __init__(self, encoding: Encoding) -> None:
        categories = {column.name for column in encoding.columns if column.kind == "category"}
        self._encodings = [
            encoded for encoded in encoding.target_encodings if encoded.column in categories
        ]
        # For the features and then the target encodings: the column, and whether it had gaps.
        self._columns = [(each.column, each.missing_share > 0) for each in encoding.features]
        self._columns += [
            (each.column, each.statistics[MISSING][-1] > 0) for each in self._encodings
        ]
        self._texts = {column.name for column in encoding.columns if column.kind == "text"}
        self._counts = {kind: np.zeros(len(self._columns), int) for kind in _TITLES}

    def add(self, table: TypedTable, positions: np.ndarray) -> None:
        if self._encodings:
            places = [encoded.places(table[encoded.column]) for encoded in self._encodings]
            positions = np.column_stack([positions, *places])
        if positions.min(initial=0) < 0:
            for kind, counts in self._counts.items():
                counts += np.count_nonzero(positions == kind, axis=0)

    def notes(self) -> list[str]:
        notes = []
        for kind, counts in self._counts.items():
            by_column = {
                name: count
                for (name, had_gaps), count in zip(self._columns, counts.tolist(), strict=True)
                if count and name not in self._texts and (kind == UNSEEN or not had_gaps)
            }
            if by_column:
                listed = ", ".join(f"{count:,} in {name!r}" for name, count in by_column.items())
                notes.append(f"{_TITLES[kind]}: {listed}.")
        return notes
