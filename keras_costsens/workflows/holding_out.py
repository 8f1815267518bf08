"""The rows that `fit` and `compare` keep from all fitting and choosing."""

import math
from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from keras_costsens.tables.labelled import LabelledTable


def splits(table: LabelledTable, count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows, 3:1, stratified by label. A class of one row is trained on."""
    alone = np.bincount(table.labels)[table.labels] == 1
    rows = np.flatnonzero(~alone)
    labels = table.labels[rows]
    test_rows = max(math.ceil(len(rows) / 4), len(np.unique(labels)))
    splitter = StratifiedShuffleSplit(count, test_size=test_rows, random_state=seed)
    for training, test in splitter.split(labels, labels):
        yield np.concatenate([rows[training], np.flatnonzero(alone)]), rows[test]
