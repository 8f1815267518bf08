"""How well a calibration map fits some labelled scores, and the gradient of that."""

import dataclasses
from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

import numpy as np

from keras_costsens.calibration.scaling import Scaling, Units, starting_logs
from keras_costsens.core.decisions import regrets
from keras_costsens.core.divergence import bregman
from keras_costsens.core.predictions import Predictions
from keras_costsens.costs import typical_regret

_BLOCK_VALUES = 2**16  # a block stays in the processor's cache through all its steps
_LOWEST_LOGIT = -50  # below it, products become subnormal and many times slower
_IMPOSSIBLE = 1e30
_SHARPNESS, _EDBD_WEIGHT = 4, 8
_FEW_CLASSES = 16


class Block(NamedTuple):
    rows: slice
    logs: np.ndarray
    probabilities: np.ndarray
    losses: np.ndarray
    errors: np.ndarray  # the slope of the losses with respect to the new logits


@dataclasses.dataclass(frozen=True)
class Objective:
    """The weighted log loss; with `costs`, EDBD is added to it.

    Attributes:
        logs: The model's log probabilities, `(N, L, K)` in float32.
        labels: Class indices, `(N, L)`.
        weights: `(N, L)`.
        costs: As in `Predictions`, and scaled so that a typical mistake costs 1.
        absent: `(L, K)`: classes that the rows say nothing about. The loss is that of the labels
            given that they are none of these, so no term learns that they are rare.
    """

    logs: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    costs: np.ndarray | None = None
    absent: np.ndarray | None = None

    @classmethod
    def of(cls, predictions: Predictions, floors: np.ndarray, units: Units | None) -> Self:
        """Where the costs differ from row to row, a row weighs the root of its stakes.

        The full stakes would leave too few rows to learn from. EDBD goes by them all the same.
        """
        scores, weights, costs = predictions.scores, predictions.weights, predictions.costs
        logs = np.empty(scores.shape, np.float32, _layout(scores))
        floors = floors.astype(scores.dtype)
        for rows in predictions.blocks():
            logs[rows] = starting_logs(scores[rows], floors, predictions.from_logits, units)
        if costs is not None:
            costs = regrets(costs) / typical_regret(regrets(costs))
            stakes = np.broadcast_to(costs.max(axis=(-2, -1)), weights.shape)
            if predictions.has_row_costs and (weights * stakes).any():
                roots = np.sqrt(stakes / np.average(stakes, weights=weights))
                weights = weights * roots
                costs = costs / np.where(roots > 0, roots, 1)[..., None, None]
            costs = costs.astype(np.float32)
        return dataclasses.replace(cls.plain(logs, predictions.labels, weights), costs=costs)

    @classmethod
    def plain(cls, logs: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Self:
        """Uneven weights count as fewer rows (Kish's effective size), so a prior counts more."""
        weights = weights / weights.max()
        weights = weights * weights.sum() / np.sum(weights**2)
        return cls(np.asarray(logs, np.float32, _layout(logs)), labels, weights.astype(np.float32))

    def take(self, rows: np.ndarray) -> Self:
        costs = self.costs[rows] if self.costs is not None and self.costs.ndim == 4 else self.costs
        logs = np.asarray(self.logs[rows], order=_layout(self.logs))
        return type(self)(logs, self.labels[rows], self.weights[rows], costs, self.absent)

    def row_losses(self, scaling: Scaling) -> np.ndarray:
        """`(N,)`, with their weights."""
        blocks = self._blocks(scaling)
        return np.concatenate([(b.losses * self.weights[b.rows]).sum(axis=1) for b in blocks])

    def loss_and_gradient(self, scaling: Scaling) -> tuple[float, Scaling]:
        loss = 0.0
        slopes, offsets = np.zeros((2, *self.logs.shape[1:]))
        mixing = None if scaling.mixing is None else np.zeros(scaling.mixing.shape)
        for block in self._blocks(scaling):
            weights = self.weights[block.rows]
            errors = block.errors * weights[..., None]
            loss += np.sum(block.losses * weights, dtype=np.float64)
            slopes += np.einsum("nlk,nlk->lk", errors, block.logs)
            offsets += errors.sum(axis=0)
            if mixing is not None:
                mixing += np.tensordot(errors, block.logs, ((0, 1), (0, 1)))
        return loss, Scaling(slopes, offsets, mixing)

    def curvature(self, scaling: Scaling) -> tuple[float, Scaling]:
        """Rough second derivatives: for all the slopes at once, and for each entry."""
        common = 0.0
        slopes, offsets = np.zeros((2, *self.logs.shape[1:]))
        mixing = None if scaling.mixing is None else np.zeros(scaling.mixing.shape)
        for block in self._blocks(scaling):
            chances, squares = block.probabilities, block.logs**2
            weights = self.weights[block.rows]
            mean = np.einsum("nlk,nlk->nl", chances, block.logs)
            common += np.sum(weights * (np.einsum("nlk,nlk->nl", chances, squares) - mean**2))
            # The squared errors equal the variances on average. They add what those miss: a label
            # that the map takes to be impossible, toward which a step would be far too long.
            variances = (chances * (1 - chances) + block.errors**2) * (weights[..., None] / 2)
            slopes += np.einsum("nlk,nlk->lk", variances, squares)
            offsets += variances.sum(axis=0)
            if mixing is not None:
                mixing += np.tensordot(variances, squares, ((0, 1), (0, 1)))
        return max(float(common), 0), Scaling(slopes, offsets, mixing)

    def _blocks(self, scaling: Scaling) -> Iterator[Block]:
        scaling = scaling.astype(self.logs.dtype)
        size = max(_BLOCK_VALUES // self.logs[0].size, 1)
        for start in range(0, len(self.logs), size):
            rows = slice(start, start + size)
            logs, labels = self.logs[rows], self.labels[rows]
            own = (*np.indices(labels.shape, sparse=True), labels)
            logits = scaling.logits(logs)
            if self.absent is not None:
                logits[:, self.absent] = -_IMPOSSIBLE
            logits -= logits.max(axis=-1, keepdims=True)
            probabilities = np.maximum(logits, _LOWEST_LOGIT)
            np.exp(probabilities, out=probabilities)
            totals = probabilities.sum(axis=-1)
            probabilities /= totals[..., None]
            losses, errors = np.log(totals) - logits[own], probabilities.copy(order="K")
            errors[own] -= 1
            if self.costs is not None:
                costs = self.costs[rows] if self.costs.ndim == 4 else self.costs
                one_hot = np.zeros_like(probabilities)
                one_hot[own] = 1
                values, slopes = bregman(one_hot, costs, probabilities, _SHARPNESS)
                slopes -= np.einsum("nlk,nlk->nl", probabilities, slopes)[..., None]
                losses += _EDBD_WEIGHT * values[..., 0]
                errors += _EDBD_WEIGHT * probabilities * slopes
            yield Block(rows, logs, probabilities, losses, errors)


def _layout(scores: np.ndarray) -> Literal["C", "F"]:
    """NumPy is slow along a short last axis, unless that is the outermost one in memory."""
    return "F" if scores.shape[-1] < _FEW_CLASSES else "C"
