"""Scores with their true classes, in one shape for classes, sequences, maps and several labels."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from scipy import special

from keras_costsens.core import checks, cost_shapes
from keras_costsens.core.counted_labels import counted_labels, only_counted
from keras_costsens.core.decisions import are_distributions, are_of_labels, both_classes
from keras_costsens.core.leaking_costs import refuse_leaking_costs

_BLOCK_VALUES = 2**20
_FEWEST_SOFTMAX_ROWS, _ROWS_TO_LOOK_AT = 8, 100


@dataclasses.dataclass(frozen=True)
class Predictions:
    """Checked arrays with a row for each example, or for each of its steps or pixels.

    A row has L labels of K classes each. L is 1 unless the scores are multi-label. Where the costs
    were measured, there is no class, which is held as one class that is certain.

    Attributes:
        scores: `(R, L, K)`: probabilities, or logits if `from_logits`.
        labels: `(R, L)`, class indices.
        weights: `(R, L)`; 0 for what does not count.
        examples: `(R,)`, the number of each row's example, or of its group of examples.
        costs: `(D, K)`, `(L, D, K)` or `(R, L, D, K)`; None if there are none.
        given: `(R, L)`: decisions that were made already.
        policy, rival: `(R, L)`: today's decisions and another model's, to compare with.
        foreseen: `(R, L, D, K)`: the costs as a model expected them, if that differs.
    """

    scores: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    examples: np.ndarray
    costs: np.ndarray | None = None
    from_logits: bool = False
    given: np.ndarray | None = None
    policy: np.ndarray | None = None
    rival: np.ndarray | None = None
    foreseen: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        labels: Any,
        costs: np.ndarray | None,
        *,
        multi_label: bool,
        from_logits: bool = False,
        sample_weight: Any = None,
        ignore_class: int | None = None,
        name: str = "probabilities",
    ) -> Self:
        """From `scores` whose last axis has the K classes, or class 1 alone."""
        shape, classes = scores.shape[:-1], max(scores.shape[-1], 2)
        if not shape or not scores.size:
            raise ValueError(f"`{name}` must hold at least one example. Received: {scores.shape}.")
        if costs is not None:
            costs = _fitted_costs(costs, shape, classes, multi_label, name)
        labels, weights = counted_labels(labels, shape, classes, sample_weight, ignore_class, costs)
        scores = checked_scores(only_counted(scores, weights, 1 / classes), from_logits, name)
        count = shape[-1] if multi_label else 1
        if costs is not None and costs.ndim == len(shape) + 2:
            costs = only_counted(costs, weights, 0)
            checks.refuse_packed_targets(costs)
            costs = costs.reshape(-1, count, *costs.shape[-2:])
        rows = labels.size // count
        return cls(
            scores.reshape(rows, count, classes),
            labels.reshape(rows, count),
            weights.reshape(rows, count),
            np.arange(rows) // (rows // shape[0]),
            None if costs is None else checks.check_finite(costs, "costs"),
            from_logits,
        )

    @classmethod
    def without_classes(
        cls,
        costs: np.ndarray,
        weights: np.ndarray,
        given: np.ndarray,
        foreseen: np.ndarray | None = None,
    ) -> Self:
        """From checked costs `(N, ..., D)`, with a weight and a decision for each row of them."""
        rows, shape = weights.size, (weights.size, 1, costs.shape[-1], 1)
        return cls(
            np.ones((rows, 1, 1)),
            np.zeros((rows, 1), int),
            weights.reshape(rows, 1),
            np.arange(rows) // (rows // len(costs)),
            costs.reshape(shape),
            given=given.reshape(rows, 1),
            foreseen=None if foreseen is None else foreseen.reshape(shape),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One after the other. The examples of each part are numbered from 0."""
        if len(parts) == 1:
            return parts[0]
        arrays = {name: [part.row_arrays[name] for part in parts] for name in parts[0].row_arrays}
        starts = np.cumsum([0, *(part.examples[-1] + 1 for part in parts[:-1])])
        arrays["examples"] = list(map(np.add, arrays["examples"], starts))
        return parts[0].with_rows({name: np.concatenate(each) for name, each in arrays.items()})

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def has_row_costs(self) -> bool:
        return self.costs is not None and self.costs.ndim == 4

    @property
    def row_arrays(self) -> dict[str, np.ndarray]:
        """The fields that have an entry for each row."""
        names = ["scores", "labels", "weights", "examples", "given", "policy", "rival", "foreseen"]
        arrays = {name: getattr(self, name) for name in names + ["costs"] * self.has_row_costs}
        return {name: array for name, array in arrays.items() if array is not None}

    def counted(self) -> Self:
        """The rows that have some weight."""
        counted = self.weights.any(axis=1)
        return self if counted.all() else self.take(counted)

    def take(self, rows: Any) -> Self:
        return self.with_rows({name: array[rows] for name, array in self.row_arrays.items()})

    def with_rows(self, arrays: dict[str, Any]) -> Self:
        return dataclasses.replace(self, **arrays)

    def blocks(self) -> Iterator[slice]:
        """Parts of the rows that are small enough to work on in float64."""
        width = self.scores[0].size if self.costs is None else self.scores[0].size + self._cells()
        size = max(_BLOCK_VALUES // width, 1)
        return (slice(start, start + size) for start in range(0, len(self), size))

    def _cells(self) -> int:
        """How many costs a row brings. A shared matrix only gives it one for each decision."""
        assert self.costs is not None
        if self.costs.ndim == 2:
            return self.labels.shape[1] * len(self.costs)
        return int(np.prod(self.costs.shape[-3:]))

    def probabilities(self) -> np.ndarray:
        """In float64, with rows that sum to 1."""
        scores = self.scores.astype(np.float64)
        if self.from_logits:
            return special.softmax(scores, axis=-1)
        return scores / scores.sum(axis=-1, keepdims=True)

    def base_rates(self) -> np.ndarray:
        """`(L, K)`: each label's shares of the classes; even ones if it never counts."""
        classes = self.scores.shape[-1]
        columns = zip(self.labels.T, self.weights.T, strict=True)
        counts = np.array([np.bincount(labels, weights, classes) for labels, weights in columns])
        counts[~counts.any(axis=1)] = 1
        return counts / counts.sum(axis=1, keepdims=True)

    def refuse_leaking_costs(self) -> None:
        if self.costs is not None and self.has_row_costs:
            labels = np.where(self.weights > 0, self.labels, -1)
            refuse_leaking_costs(labels, self.costs, self.probabilities())


def checked_scores(scores: np.ndarray, from_logits: bool, name: str) -> np.ndarray:
    """With a column for each class. A logit may be minus infinity, as that of an impossible one."""
    if scores.dtype not in (np.float32, np.float64):
        scores = scores.astype(np.float32)
    if from_logits:
        checks.require(~np.isnan(scores), scores, name, "numbers")
        if scores.shape[-1] == 1:
            return np.concatenate([-np.maximum(scores, 0), np.minimum(scores, 0)], axis=-1)
        largest = scores.max(axis=-1)
        checks.require(np.isfinite(largest), largest, name, "finite")
        return scores
    if scores.shape[-1] == 1:
        checks.require((scores >= 0) & (scores <= 1 + 1e-6), scores, name, "between 0 and 1")
        return both_classes(np.minimum(scores, 1))
    checks.check_distributions(scores, name)
    return scores


def look_like_softmax(scores: np.ndarray) -> bool:
    """Whether scores `(..., K)` sum to 1 in row after row, as real logits do not."""
    rows = scores.reshape(-1, scores.shape[-1])[:_ROWS_TO_LOOK_AT]
    is_wide = rows.shape[1] > 1 and len(rows) >= _FEWEST_SOFTMAX_ROWS
    return is_wide and bool(are_distributions(rows).all())


def has_class_axis(
    scores: np.ndarray, labels: np.ndarray, costs: np.ndarray | None, multi_label: bool | None
) -> bool:
    """Whether the last axis of `scores` is one of classes. If not, each value is for class 1."""
    if scores.ndim < 2:
        return False
    classes = None if costs is None else costs.shape[-1]
    if (scores.shape[-1] == 1 and not multi_label) or classes not in (2, None):
        return True
    if labels.shape != scores.shape:
        return labels.ndim <= scores.ndim
    if multi_label is not None:
        # One-hot labels (N, L, 2) have the shape of labels (N, T, L), and are rarer.
        return not multi_label and classes in (scores.shape[-1], None)
    sums = labels.sum(axis=-1)
    is_one_hot = (sums == 1).all() or ((sums <= 1).all() and are_distributions(scores).all())
    has_cost_for_each = costs is not None and are_of_labels(scores, costs.shape)
    return bool(is_one_hot and classes in (scores.shape[-1], None) and not has_cost_for_each)


def _fitted_costs(
    costs: np.ndarray, shape: tuple[int, ...], classes: int, multi_label: bool, name: str
) -> np.ndarray:
    """One matrix, one for each label, or one for each prediction."""
    checks.check_cost_shape(costs.shape)
    if costs.shape[-1] != classes:
        checks.refuse_packed_targets(costs)
        raise ValueError(
            f"`{name}` must have shape (N, {costs.shape[-1]}), as `costs` has {costs.shape[-1]} "
            f"classes; for several labels, give costs (L, D, 2). Received: {classes} classes."
        )
    if cost_shapes.are_for_labels(costs.shape, shape, multi_label):
        return costs
    return cost_shapes.spread_costs(costs, shape, multi_label)
