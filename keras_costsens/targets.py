"""Packed targets: a label and its cost matrix in one tensor, so that Keras can carry both."""

import math
from typing import Any

import numpy as np

from keras_costsens._utils import checks, named_costs
from keras_costsens._utils.tensor_types import dtype_name, shapes_agree, tracing_framework
from keras_costsens.decisions import are_distributions
from keras_costsens.leakage import refuse_leaking_costs


def pack(
    labels: Any,
    costs: Any,
    *,
    dtype: str | None = None,
    ignore_class: int | None = None,
    trust_costs: bool = False,
) -> Any:
    """Stack labels on their cost matrices, as the `y` of `model.fit`.

    Args:
        labels: Class indices `(N,)` or `(N, 1)`, or one-hot or soft labels `(N, K)`. More leading
            axes work too, as for sequences or for several yes-or-no labels. Beside one matrix,
            a last axis of length K holds indices if they are integers and not all one-hot rows;
            inside a graph, which cannot look, if they are integers and K is above 2.
        costs: `(D, K)` or `(N, D, K)`; `costs[..., i, j]` is the cost of decision i for class j.
            For labels `(N, L)`, also `(L, D, 2)`. Beside a data frame, labels may be the names of
            its columns. Costs that give the labels away are refused.
        dtype: By default float32 for float32 costs, and float64 for others.
        ignore_class: A label, such as -1 for padding, whose examples become all zeros whatever
            their costs are. No loss or metric of this package counts them.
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
    labels, costs = named_costs.labels_and_costs(labels, costs)
    if framework := tracing_framework(labels) or tracing_framework(costs):
        if not tracing_framework(costs):
            costs = checks.as_array(costs, "costs")
            checks.check_cost_shape(costs.shape)
            if costs.ndim == 2 or ignore_class is None:
                checks.check_finite(costs, "costs")
        in_graph = _pack_in_jax if framework == "jax" else _pack_in_tensorflow
        return in_graph(labels, costs, dtype, ignore_class)
    labels, costs = checks.as_array(labels, "labels"), checks.as_array(costs, "costs")
    targets = pack_arrays(labels, costs, dtype, ignore_class)
    checks.refuse_packed_targets(costs)
    if costs.ndim == targets.ndim and not trust_costs:
        one_hot, matrices = unpack(targets)
        is_one_hot = one_hot.max(axis=-1) == 1
        refuse_leaking_costs(np.where(is_one_hot, one_hot.argmax(axis=-1), -1), matrices)
    return targets


def pack_arrays(
    labels: np.ndarray, costs: np.ndarray, dtype: str | None = None, ignore_class: int | None = None
) -> np.ndarray:
    """`pack`, for costs whose origin is known."""
    checks.check_cost_shape(costs.shape)
    decisions, classes = costs.shape[-2:]
    width = _label_width(labels.shape, costs.shape)
    if width == classes and _are_indices(labels, costs.shape):
        width = 0
    if not width and checks.are_for_labels(costs.shape, labels.shape):
        costs = np.broadcast_to(costs, (*labels.shape, decisions, classes))
    examples = labels.shape[:-1] if width else labels.shape
    checks.check_cost_shape(costs.shape, examples)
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


def _label_width(labels: tuple[Any, ...], costs: tuple[Any, ...]) -> int:
    """Length of the labels' class axis: K, 1 for a column of indices, or 0 where there is none."""
    has_axis = len(labels) == len(costs) - 1 if len(costs) > 2 else len(labels) >= 2
    return labels[-1] if has_axis and labels[-1] in (1, costs[-1]) else 0


def _are_indices(labels: np.ndarray, costs: tuple[int, ...]) -> bool:
    """Whether a last axis of length K holds K steps or labels, in place of one-hot rows."""
    is_for_labels = checks.are_for_labels(costs, labels.shape)
    if len(costs) > 2 and not is_for_labels:
        return False
    if is_for_labels and len(labels) != costs[0]:
        return True
    could_be_soft = labels.dtype.kind == "f" and ((labels >= 0) & (labels <= 1)).all()
    return not ((could_be_soft and not is_for_labels) or are_distributions(labels).all())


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
    labels: Any, costs: Any, dtype: str | None, ignore_class: int | None
) -> Any:
    # tf.data runs TensorFlow whatever the Keras back end, so keras.ops will not do here.
    import tensorflow as tf

    labels, costs = tf.convert_to_tensor(labels), tf.convert_to_tensor(costs)
    if costs.shape.rank is None:
        raise ValueError("`costs` must have shape (..., D, K) with a known K. Received: no shape.")
    dtype = dtype or _default_dtype(costs)
    packed, valid = _stack(labels, costs, dtype, ignore_class, tf.experimental.numpy)
    last = costs.shape[-1] - 1
    message = f"`labels` must be whole numbers from 0 to {last}, or rows that sum to 1."
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(valid), [message])]):
        return tf.debugging.check_numerics(packed, "`costs` must be finite")


def _pack_in_jax(labels: Any, costs: Any, dtype: str | None, ignore_class: int | None) -> Any:
    """A traced function cannot raise for a bad label, so that example becomes NaN."""
    import jax

    labels, costs = jax.numpy.asarray(labels), jax.numpy.asarray(costs)
    available = jax.dtypes.canonicalize_dtype(dtype or _default_dtype(costs)).name
    packed, valid = _stack(labels, costs, available, ignore_class, jax.numpy)
    return jax.numpy.where(valid[..., None, None], packed, math.nan)


def _stack(
    labels: Any, costs: Any, dtype: str, ignore_class: int | None, xp: Any
) -> tuple[Any, Any]:
    """Packed targets from tensors, and for each example whether its label is a valid one."""
    shape = tuple(costs.shape)
    if len(shape) < 2 or shape[-1] is None:
        raise ValueError(
            f"`costs` must have shape (..., D, K) with a known K. Received: shape {shape}."
        )
    classes, width = shape[-1], _label_width(tuple(labels.shape), shape)
    is_float, given = "float" in dtype_name(labels), tuple(labels.shape)
    if is_float and len(shape) == 2 and given == (classes,):
        width = classes  # one example of a data set that is not batched yet
    is_for_labels = checks.are_for_labels(shape, given) and not (width and given[0] == shape[0])
    # Two one-hot columns, if they were misread as indices, would pass for two labels unseen.
    if is_for_labels or (width == classes > 2 and len(shape) == 2 and not is_float):
        width = 0
    labels, costs = xp.asarray(labels, dtype), xp.asarray(costs, dtype)
    if width == classes:
        marks = np.asarray(np.arange(classes) == ignore_class, dtype)
        ignored = xp.sum(labels * marks, axis=-1) == 1
    else:
        indices = labels[..., 0] if width else labels
        ignored = indices == (math.nan if ignore_class is None else ignore_class)
        labels = xp.asarray(indices[..., None] == np.arange(classes, dtype=dtype), dtype)
    examples = tuple(labels.shape[:-1])
    if len(shape) == 2 or is_for_labels:
        costs = costs + xp.zeros_like(labels)[..., None, :]
    elif not shapes_agree(shape[:-2], examples):
        raise ValueError(
            f"`costs` must be one matrix, or one per example: leading axes {examples}. "
            f"Received: shape {shape}."
        )
    packed = xp.concatenate([labels[..., None, :], costs], axis=-2)
    if ignore_class is not None:
        packed = xp.where(ignored[..., None, None], xp.zeros_like(packed), packed)
    return packed, are_distributions(labels, xp) | ignored


def _default_dtype(costs: Any) -> str:
    return "float32" if dtype_name(costs) in ("float16", "float32") else "float64"
