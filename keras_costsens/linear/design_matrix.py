"""The data of a fit, read in blocks: beyond the data, memory does not grow with the rows."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from keras_costsens.core import checks

_BLOCK_VALUES = 2**17  # a block and its weighted copy stay in the processor's cache


def row_blocks(X: Any) -> Iterator[slice]:
    """Consecutive slices of the rows."""
    size = 2**15 if sparse.issparse(X) else max(_BLOCK_VALUES // X.shape[1], 512)
    return (slice(start, start + size) for start in range(0, X.shape[0], size))


def check_block(block: Any, first_row: int) -> None:
    """Name the first feature that is not a finite number."""
    if np.isfinite(block.data if sparse.issparse(block) else block).all():
        return
    cells = sparse.coo_array(block)
    bad = np.argmin(np.isfinite(cells.data))
    raise ValueError(
        f"`X` must hold no NaN or infinity. Received: {cells.data[bad]} in row "
        f"{first_row + cells.row[bad]}, column {cells.col[bad]}."
    )


class DesignBlock(NamedTuple):
    x: Any  # less the design's centre
    positive: np.ndarray
    weights: np.ndarray

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        return self.x @ coefficients[1:] + coefficients[0]

    def weighted_sum(self, factors: np.ndarray) -> np.ndarray:
        """`[1, x].T @ factors`."""
        return np.concatenate([[factors.sum()], factors @ self.x])

    def weighted_gram(self, factors: np.ndarray) -> np.ndarray:
        """`[1, x].T @ diag(factors) @ [1, x]`."""
        gram = np.empty((self.x.shape[1] + 1,) * 2)
        gram[0] = gram[:, 0] = self.weighted_sum(factors)
        if sparse.issparse(self.x):
            gram[1:, 1:] = (self.x.T @ self.x.multiply(factors[:, None])).toarray()
        elif factors.min() >= 0:
            scaled = self.x * np.sqrt(factors)[:, None]
            gram[1:, 1:] = scaled.T @ scaled  # BLAS computes only half of this product
        else:
            gram[1:, 1:] = self.x.T @ (self.x * factors[:, None])
        return gram


class DesignMatrix:
    """Features, labels and weights, with the statistics that standardise them.

    The solver works on `beta`: the intercept, then the coefficients of the standardised columns.

    Args:
        X: A dense, memory-mapped or CSR matrix.
        y: Labels, of which `positive` is class 1.
        weights: One per row, or None.
        class_weights: Factors on the weights of class 0 and class 1.
    """

    def __init__(
        self,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
        positive: Any = True,
        class_weights: tuple[float, float] = (1, 1),
    ) -> None:
        self.X, self._y, self._weights, self._positive = X, y, weights, positive
        self._class_weights = np.array(class_weights, np.float64)
        if 8 * 8 * X.shape[1] ** 2 > checks.memory_limit():
            raise MemoryError(
                f"Newton's method keeps several square matrices, and `X` has {X.shape[1]:,} "
                "columns. Train a Keras model with `kc.losses.GEVCanonical` instead."
            )
        with np.errstate(over="ignore", invalid="ignore"):
            mean, deviation = self._moments()
        checks.require(np.isfinite(deviation), deviation, "X", "small enough to be squared")
        # Centring would fill a sparse matrix in; the intercept makes up for it.
        self.center = np.zeros_like(mean) if sparse.issparse(X) else mean
        varies = deviation > 1e-14 * np.abs(mean)
        self.scale = np.concatenate([[1], 1 / np.where(varies, deviation, np.inf)])

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Weighted means and standard deviations; also sums up the weight of each class."""
        self.class_totals = np.zeros(2)
        origin: Any = None
        first = second = np.zeros(self.X.shape[1])
        for rows in row_blocks(self.X):
            x, positive, weights = self._read(rows)
            if origin is None and weights.any():
                # Summing around a real row avoids cancellation, and leaves constants exactly so.
                origin = 0 if sparse.issparse(x) else x[weights.argmax()].astype(np.float64)
            shifted = x if sparse.issparse(x) or origin is None else x - origin
            sums = weights @ shifted
            if not np.isfinite(sums).all() or not weights.all():
                check_block(x, rows.start)
            first, second = first + sums, second + weights @ (shifted * shifted)
            self.class_totals += np.bincount(positive, weights, minlength=2)
        if not self.class_totals.all():
            raise ValueError("`sample_weight` is zero for every example of one class.")
        shift, square = first / self.total, second / self.total
        variance = square - shift**2
        return origin + shift, np.sqrt(np.where(variance < 1e-13 * square, 0, variance))

    @property
    def total(self) -> float:
        return float(self.class_totals.sum())

    def _read(self, rows: slice) -> DesignBlock:
        positive = np.asarray(self._y[rows] == self._positive)
        weights = self._class_weights[positive.astype(np.intp)]
        if self._weights is not None:
            weights = weights * self._weights[rows]
        x = self.X[rows]
        x = sparse.csr_array(x, dtype=np.float64) if sparse.issparse(x) else np.asarray(x)
        return DesignBlock(x, positive, weights)

    def _centred(self) -> Iterator[DesignBlock]:
        for rows in row_blocks(self.X):
            block = self._read(rows)
            if not block.weights.all():
                counted = block.weights > 0
                block = DesignBlock(
                    block.x[counted], block.positive[counted], block.weights[counted]
                )
            if len(block.weights):
                yield block if sparse.issparse(block.x) else block._replace(x=block.x - self.center)

    @functools.cached_property
    def _kept(self) -> list[DesignBlock]:
        return list(self._centred())

    def blocks(self) -> Iterator[DesignBlock]:
        """The rows that have weight. A small design is centred once, and kept."""
        return iter(self._kept) if self.X.size <= 2**20 else self._centred()

    def to_original(self) -> np.ndarray:
        """The matrix that turns `beta` into the intercept and coefficients of `X` as given."""
        matrix = np.diag(self.scale)
        matrix[0, 1:] = -self.center * self.scale[1:]
        return matrix

    def coefficients(self, beta: np.ndarray) -> np.ndarray:
        """`to_original() @ beta`, without the matrix."""
        slopes = (beta * self.scale)[1:]
        return np.concatenate([[beta[0] - self.center @ slopes], slopes])
