"""Packed targets: a label and its cost matrix in one tensor, so that Keras can carry both."""

import math
from typing import Any

import numpy as np

from keras_costsens.core import checks, cost_shapes
from keras_costsens.core.decisions import are_distributions
from keras_costsens.core.leaking_costs import refuse_leaking_costs
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.core.tensor_types import dtype_name, tracing_framework


def pack(
    labels: Any,
    costs: Any,
    *,
    dtype: str | None = None,
    ignore_class: int | None = None,
    multi_label: bool | None = None,
    trust_costs: bool = False,
) -> Any:
    """Stack labels on their cost matrices, as the `y` of `model.fit`.

    Args:
        labels: Class indices `(N,)` or `(N, 1)`, or one-hot or soft labels `(N, K)`. More leading
            axes work too, as for sequences, pixels or several yes-or-no labels. Unless the costs
            show otherwise, a last axis of length K then holds indices if they are integers and not
            all one-hot rows; inside a graph, which cannot look, if they are integers and K > 2.
        costs: `(D, K)` or `(N, D, K)`; `costs[..., i, j]` is the cost of decision i for class j.
            An example's steps or pixels share its matrix, or each have their own. For labels
            `(N, L)`, also `(L, D, 2)`. Beside a data frame, labels may be the names of its columns.
            Costs that give the labels away are refused.
        dtype: By default float32 for float32 costs, and float64 for others.
        ignore_class: A label, such as -1 for padding, whose examples become all zeros whatever
            their costs are. No loss or metric of this package counts them.
        multi_label: Whether the last axis of `labels` is one of yes-or-no labels. By default it is
            for labels `(N, L)` beside a stack of matrices of two classes. Pass False for a
            sequence of two classes with a matrix for each example.
        trust_costs: Go on where the costs seem to give the label away, but are known in time.

    Returns:
        An array `(N, 1 + D, K)`, or a tensor inside `tf.data`, `tf.function` and `jax.jit`.

    Example:
        >>> import keras_costsens as kc
        >>> kc.pack([1], [[0, 5], [1, 0]]).tolist()
        [[[0.0, 1.0], [0.0, 5.0], [1.0, 0.0]]]
    """
    if dtype is not None:
        dtype = checks.check_choice(np.dtype(dtype).name, "dtype", ("float32", "float64"))
    ignore_class = checks.check_ignore_class(ignore_class)
    matrix = CostMatrix.of(costs).by_indices()
    labels, costs = matrix.match_labels(labels), matrix.values
    if framework := tracing_framework(labels) or tracing_framework(costs):
        if not tracing_framework(costs):
            costs = checks.as_array(costs, "costs")
            checks.check_cost_shape(costs.shape)
            if costs.ndim == 2 or ignore_class is None:
                checks.check_finite(costs, "costs")
        in_graph = _pack_in_jax if framework == "jax" else _pack_in_tensorflow
        return in_graph(labels, costs, dtype, ignore_class, multi_label)
    labels, costs = checks.as_array(labels, "labels"), checks.as_array(costs, "costs")
    targets = pack_arrays(labels, costs, dtype, ignore_class, multi_label)
    checks.refuse_packed_targets(costs)
    if costs.ndim == targets.ndim and not trust_costs:
        one_hot, matrices = unpack(targets)
        is_one_hot = one_hot.max(axis=-1) == 1
        refuse_leaking_costs(np.where(is_one_hot, one_hot.argmax(axis=-1), -1), matrices)
    checks.note_packed_targets(targets)
    return targets


def pack_arrays(
    labels: np.ndarray,
    costs: np.ndarray,
    dtype: str | None = None,
    ignore_class: int | None = None,
    multi_label: bool | None = None,
) -> np.ndarray:
    """`pack`, for costs whose origin is known."""
    checks.check_cost_shape(costs.shape)
    decisions, classes = costs.shape[-2:]
    width = _label_width(labels, costs.shape, multi_label)
    examples = labels.shape[:-1] if width else labels.shape
    costs = cost_shapes.spread_costs(costs, examples, False if width else multi_label)
    dtype = dtype or _default_dtype(costs)
    shape = (*examples, 1 + decisions, classes)
    _check_fits_in_memory(shape, dtype)
    if ignore_class is not None:
        if width == classes:
            ignored = (labels * (np.arange(classes) == ignore_class)).sum(axis=-1) == 1
        else:
            ignored = labels.reshape(examples) == ignore_class
            labels = np.where(ignored, 0, labels.reshape(examples))
        if costs.ndim > 2:
            costs = np.where(ignored[..., None, None], 0, costs)
    checks.check_finite(costs, "costs")
    checks.require(np.abs(costs) <= np.finfo(dtype).max, costs, "costs", f"finite in {dtype}")

    packed = np.empty(shape, dtype)
    if width == classes:
        checks.check_distributions(labels, "labels")
        packed[..., 0, :] = labels
    else:
        indices = checks.check_indices(labels.reshape(examples), "labels", classes)
        packed[..., 0, :] = indices[..., None] == np.arange(classes)
    packed[..., 1:, :] = costs
    if ignore_class is not None:
        packed[ignored] = 0
    return packed


def unpack(targets: Any) -> tuple[Any, Any]:
    """Undo `pack`.

    Args:
        targets: An array or a tensor, `(N, 1 + D, K)`.

    Returns:
        One-hot labels `(N, K)`, and costs `(N, D, K)`.

    Example:
        >>> import keras_costsens as kc
        >>> labels, costs = kc.unpack(kc.pack([1], [[0, 5], [1, 0]]))
        >>> labels.tolist(), costs.shape
        ([[0.0, 1.0]], (1, 2, 2))
    """
    if not hasattr(targets, "dtype") or hasattr(targets, "iloc"):
        targets = checks.as_array(targets, "targets")
    shape = tuple(targets.shape)
    if len(shape) < 2 or (shape[-2] or 3) < 3 or (shape[-1] or 2) < 2:
        raise ValueError(
            "`targets` must come from `kc.pack(labels, costs)` and have shape (N, 1 + D, K). "
            f"Received: shape {shape}."
        )
    return targets[..., 0, :], targets[..., 1:, :]


def _label_width(labels: Any, costs: tuple[Any, ...], multi_label: bool | None) -> int:
    """Length of the labels' class axis: K, 1 for a column of indices, or 0 where there is none."""
    shape, classes, cost_rank = tuple(labels.shape), costs[-1], len(costs) - 2
    if multi_label or len(shape) <= max(cost_rank, 1) or shape[-1] not in (1, classes):
        return 0
    if shape[-1] == 1:
        return 1
    if cost_shapes.are_for_labels(costs, shape, multi_label):
        return classes if _are_two_one_hot_examples(labels) else 0
    has_matrix_for_each_row = len(shape) == cost_rank + 1 > 1
    if has_matrix_for_each_row and classes == 2 and multi_label is None:
        return classes
    return classes if _look_one_hot(labels, has_matrix_for_each_row) else 0


def _look_one_hot(labels: Any, has_matrix_for_each_row: bool) -> bool:
    """Whether a last axis of length K holds one-hot or soft rows, and not K steps or labels."""
    is_float = "float" in dtype_name(labels)
    if tracing_framework(labels):
        # Two one-hot columns, if they were misread as indices, would pass for two labels unseen.
        return is_float or has_matrix_for_each_row or labels.shape[-1] == 2
    could_be_soft = is_float and ((labels >= 0) & (labels <= 1)).all()
    return bool(could_be_soft or are_distributions(labels).all())


def _are_two_one_hot_examples(labels: Any) -> bool:
    """Two of those, each with its matrix, have the very shapes of two examples of two labels."""
    if labels.shape[0] != 2:
        return False
    return bool(tracing_framework(labels) or are_distributions(labels).all())


def _check_fits_in_memory(shape: tuple[int, ...], dtype: str) -> None:
    size, limit = math.prod(shape) * np.dtype(dtype).itemsize, checks.memory_limit()
    if size > limit / 2:  # training makes a copy
        raise MemoryError(
            f"Packed targets of shape {shape} would take {size / 1e9:,.1f} GB, over half of the "
            f"{limit / 1e9:,.1f} GB of memory. Call `kc.pack` batch by batch inside "
            "`tf.data.Dataset.map`, or, if the matrices differ only by a factor, train "
            "`kc.losses.BD(costs)` on plain labels with that factor as `sample_weight`."
        )


def _pack_in_tensorflow(
    labels: Any, costs: Any, dtype: str | None, ignore_class: int | None, multi_label: bool | None
) -> Any:
    # tf.data runs TensorFlow whatever the Keras back end, so keras.ops will not do here.
    import tensorflow as tf

    labels, costs = tf.convert_to_tensor(labels), tf.convert_to_tensor(costs)
    if costs.shape.rank is None:
        raise ValueError("`costs` must have shape (..., D, K) with a known K. Received: no shape.")
    dtype = dtype or _default_dtype(costs)
    packed, valid = _stack(labels, costs, dtype, ignore_class, multi_label, tf.experimental.numpy)
    last = costs.shape[-1] - 1
    message = f"`labels` must be whole numbers from 0 to {last}, or rows that sum to 1."
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(valid), [message])]):
        return tf.debugging.check_numerics(packed, "`costs` must be finite")


def _pack_in_jax(
    labels: Any, costs: Any, dtype: str | None, ignore_class: int | None, multi_label: bool | None
) -> Any:
    """A traced function cannot raise for a bad label, so that example becomes NaN."""
    import jax

    labels, costs = jax.numpy.asarray(labels), jax.numpy.asarray(costs)
    available = jax.dtypes.canonicalize_dtype(dtype or _default_dtype(costs)).name
    packed, valid = _stack(labels, costs, available, ignore_class, multi_label, jax.numpy)
    return jax.numpy.where(valid[..., None, None], packed, math.nan)


def _stack(
    labels: Any, costs: Any, dtype: str, ignore_class: int | None, multi_label: bool | None, xp: Any
) -> tuple[Any, Any]:
    """Packed targets from tensors, and for each example whether its label is a valid one."""
    shape = tuple(costs.shape)
    if len(shape) < 2 or shape[-1] is None:
        raise ValueError(
            f"`costs` must have shape (..., D, K) with a known K. Received: shape {shape}."
        )
    classes, width = shape[-1], _label_width(labels, shape, multi_label)
    is_one_row = "float" in dtype_name(labels) and tuple(labels.shape) == (classes,)
    if is_one_row and len(shape) == 2 and not multi_label and tracing_framework(labels) != "jax":
        width = classes  # one example of a tf.data set that is not batched yet
    labels, costs = xp.asarray(labels, dtype), xp.asarray(costs, dtype)
    if width == classes:
        marks = np.asarray(np.arange(classes) == ignore_class, dtype)
        ignored = xp.sum(labels * marks, axis=-1) == 1
    else:
        indices = labels[..., 0] if width else labels
        ignored = indices == (math.nan if ignore_class is None else ignore_class)
        labels = xp.asarray(indices[..., None] == np.arange(classes, dtype=dtype), dtype)
    costs = cost_shapes.aligned(costs, tuple(labels.shape[:-1]), False if width else multi_label)
    costs = costs + xp.zeros_like(labels)[..., None, :]
    packed = xp.concatenate([labels[..., None, :], costs], axis=-2)
    if ignore_class is not None:
        packed = xp.where(ignored[..., None, None], xp.zeros_like(packed), packed)
    return packed, are_distributions(labels, xp) | ignored


def _default_dtype(costs: Any) -> str:
    return "float32" if dtype_name(costs) in ("float16", "float32") else "float64"
