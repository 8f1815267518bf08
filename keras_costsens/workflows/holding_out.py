"""The rows that `fit` and `compare` keep from all fitting and choosing."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from keras_costsens.tables.labelled import LabelledTable


def splits(table: LabelledTable, count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows, 3:1, stratified by label."""
    splitter = StratifiedShuffleSplit(count, test_size=0.25, random_state=seed)
    return splitter.split(table.labels, table.labels)
