"""Counting the cells that are unlike any in training."""

import numpy as np

from keras_costsens.tables.encoding.features import MISSING, UNSEEN, Encoding

_TITLES = {
    UNSEEN: "Cells with an unseen category (new, or too rare to learn)",
    MISSING: "Missing cells in a column that had none in training, taken as average",
}


class Novelties:
    """Sums over the chunks of a table."""

    def __init__(self, encoding: Encoding) -> None:
        self._features = encoding.features
        self._counts = {kind: np.zeros(len(self._features), int) for kind in _TITLES}

    def add(self, positions: np.ndarray) -> None:
        if positions.min(initial=0) < 0:
            for kind, counts in self._counts.items():
                counts += np.count_nonzero(positions == kind, axis=0)

    def notes(self) -> list[str]:
        notes = []
        for kind, counts in self._counts.items():
            by_column = {
                feature.column: count
                for feature, count in zip(self._features, counts.tolist(), strict=True)
                if count and (kind == UNSEEN or not feature.missing_share)
            }
            if by_column:
                listed = ", ".join(f"{count:,} in {name!r}" for name, count in by_column.items())
                notes.append(f"{_TITLES[kind]}: {listed}.")
        return notes
