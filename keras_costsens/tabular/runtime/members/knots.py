"""The first layer as a table, for many rows.

Between two whole positions a feature's code is linear, and so is what it adds to the first layer.
Interpolating a table of those amounts takes two terms a feature, not one for each of its bins.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from keras_costsens.tabular.encoding.codes import Codes
from keras_costsens.tabular.encoding.features import Feature
from keras_costsens.tabular.encoding.levels import UNSEEN


class KnotTable:
    """Gives `codes @ kernel` for a kernel `(members, units, outputs)`, from the positions."""

    def __init__(self, features: Sequence[Feature], kernel: np.ndarray, xp: Any) -> None:
        members, _, outputs = kernel.shape
        self._shape = (-1, members, outputs)
        owners, tables = Codes(features).owners, []
        for owner, feature in enumerate(features):
            # One knot beyond the last, so that every position has a knot above it.
            knots = np.arange(UNSEEN, len(feature.means) + 2, dtype="float32")
            codes = Codes([feature]).expand(knots[:, None], xp)
            amounts = np.tensordot(codes, kernel[:, owners == owner], axes=(1, 1))
            tables.append(amounts.reshape(len(knots), -1))
        self._table = np.concatenate(tables)
        lengths = np.array([len(table) for table in tables])
        self._zeros = (np.cumsum(lengths) - lengths - UNSEEN).astype("int32")  # rows of position 0

    def project(self, positions: np.ndarray) -> np.ndarray:
        """`(N, members, outputs)`."""
        below = np.floor(positions)
        part, rows = positions - below, below.astype("int32") + self._zeros
        shares, knots = np.hstack([1 - part, part]), np.hstack([rows, rows + 1])
        starts = np.arange(0, shares.size + 1, shares.shape[1], dtype="int32")
        shape = len(positions), len(self._table)
        weights = sparse.csr_array((shares.ravel(), knots.ravel(), starts), shape)
        weights.eliminate_zeros()
        return (weights @ self._table).reshape(self._shape)
