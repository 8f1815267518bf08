"""Validation of concrete inputs, shared by every public function."""

import math
import numbers
import os
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from keras_costsens.core.tensor_types import keras_ops

# Half-precision softmax outputs miss 1 by up to about this much.
SUM_TOLERANCE = 2e-2
_LABEL_ROUNDING = 1e-4
PACKED_AS_COSTS = (
    "`costs` must be cost matrices, but these are packed targets, whose first row is the label. "
    "Take them apart with `labels, costs = kc.unpack(targets)`. If they are costs whose first row "
    "happens to sum to 1 in every example, put another decision first."
)
# The live results of `kc.pack`, by their id. Where all the labels are the same, their values cannot
# tell them from costs.
_PACKED: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()


def as_array(value: Any, name: str) -> np.ndarray:
    """Turn a list, pandas object or eager tensor into a numeric array, copying only if need be."""
    try:
        if ops := keras_ops(value):
            value = ops.convert_to_numpy(value)
        if np.ma.isMaskedArray(value):
            value = np.ma.filled(value.astype(float), np.nan)
        array = np.asarray(value)
        if array.dtype.kind == "O" and array.size and np.ndim(array.flat[0]):
            array = np.stack(list(array))  # a pandas column that holds one matrix per row
        if array.dtype.kind in "USMmc":
            raise TypeError(f"its type is {array.dtype}")
        return array if array.dtype.kind in "iuf" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"`{name}` must be a regular array of real numbers: {error}.") from None


def require(
    good: np.ndarray, values: np.ndarray, name: str, expected: str, first_row: int = 0
) -> None:
    """Raise unless `good` holds everywhere, naming the first row where it does not."""
    if np.all(good):
        return
    index = np.unravel_index(np.argmin(good), np.shape(good))
    place = f" in row {first_row + index[0]}" if index else ""
    raise ValueError(f"`{name}` must be {expected}. Received: {values[index]}{place}.")


def check_number(
    value: Any, name: str, *, above: float | None = None, at_least: float | None = None
) -> float:
    """Return a finite scalar as a float."""
    bound = "" if above is None else f" greater than {above:g}"
    bound += "" if at_least is None else f" of at least {at_least:g}"
    if np.ndim(value) == 0 and (isinstance(value, np.ndarray) or keras_ops(value)):
        value = float(value)
    if (
        not isinstance(value, numbers.Real)
        or not math.isfinite(value)
        or (above is not None and float(value) <= above)
        or (at_least is not None and float(value) < at_least)
    ):
        raise ValueError(f"`{name}` must be a finite number{bound}. Received: {name}={value!r}.")
    return float(value)


def check_count(value: Any, name: str, at_least: int = 1) -> int:
    """Return a whole number of at least `at_least`."""
    if not isinstance(value, numbers.Integral) or int(value) < at_least:
        raise ValueError(
            f"`{name}` must be a whole number of at least {at_least}. Received: {name}={value!r}."
        )
    return int(value)


def check_ignore_class(value: Any) -> int | None:
    """Return a whole number, of any sign, or None."""
    if value is not None and not isinstance(value, numbers.Integral):
        raise ValueError(f"`ignore_class` must be a whole number or None. Received: {value!r}.")
    return None if value is None else int(value)


def check_choice(value: Any, name: str, choices: Any) -> Any:
    """Return `value` if it is one of `choices`."""
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"`{name}` must be one of {listed}. Received: {name}={value!r}.")
    return value


def check_finite(value: Any, name: str) -> np.ndarray:
    """Return an array that holds no NaN and no infinity."""
    array = as_array(value, name)
    require(np.isfinite(array), array, name, "finite")
    return array


def check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Return a finite weight of 0 or more for each row."""
    weights = check_finite(sample_weight, "sample_weight")
    if weights.shape != (rows,):
        raise ValueError(
            f"`sample_weight` must have shape {(rows,)}. Received: shape {weights.shape}."
        )
    require(weights >= 0, weights, "sample_weight", "0 or more")
    return weights


def check_cost_shape(shape: tuple[int, ...], examples: tuple[int, ...] | None = None) -> None:
    """Check for one `(D, K)` matrix, or one for each of the `examples`."""
    if len(shape) < 2 or min(shape[-2:]) < 2:
        raise ValueError(
            "`costs` must have shape (D, K) or (N, D, K), with at least 2 decisions D and 2 "
            f"classes K. Received: shape {shape}."
        )
    if examples is not None and len(shape) > 2 and shape[:-2] != examples:
        raise ValueError(
            f"`costs` must be one matrix, or one per example: shape {(*examples, *shape[-2:])}. "
            f"Received: shape {shape}."
        )


def check_matrices(costs: Any, examples: tuple[int, ...] | None = None) -> np.ndarray:
    """Return finite cost matrices."""
    array = as_array(costs, "costs")
    check_cost_shape(array.shape, examples)
    refuse_packed_targets(check_finite(array, "costs"))
    return array


def note_packed_targets(targets: np.ndarray) -> None:
    _PACKED[id(targets)] = targets


def refuse_packed_targets(costs: np.ndarray) -> None:
    packed = _PACKED.get(id(costs if costs.base is None else costs.base))
    is_view_of_packed = packed is not None and packed.shape[-2:] == costs.shape[-2:]
    if is_view_of_packed or are_packed_targets(costs):
        raise ValueError(PACKED_AS_COSTS)


def are_packed_targets(costs: Any, xp: Any = np) -> Any:
    """Whether the first rows are labels: they all sum to 1, and differ between the examples."""
    shape = tuple(costs.shape)
    if len(shape) < 3 or shape[-2] == 2 or 0 in shape:
        return xp.array(False)
    first = xp.reshape(costs[..., 0, :], (-1, shape[-1]))
    is_whole = xp.abs(xp.sum(first, axis=-1) - 1) <= _LABEL_ROUNDING
    is_label = xp.logical_and(is_whole, xp.min(first, axis=-1) >= 0)
    if xp is np and not is_label.any():  # spares real costs a pass over all their cells
        return False
    is_padding = xp.reshape(xp.all(costs == 0, axis=(-2, -1)), (-1,))
    # The largest value in each column sums to 1 only if all the labels are the same.
    differ = xp.sum(xp.max(first, axis=0)) > 1 + 2 * _LABEL_ROUNDING
    has_rows = xp.shape(costs)[-2] > 2  # an exported graph learns this at the call
    return xp.logical_and(xp.all(xp.logical_or(is_label, is_padding)), differ & has_rows)


def check_indices(value: Any, name: str, count: int) -> np.ndarray:
    """Return class or decision indices as integers."""
    array = as_array(value, name)
    good = (array >= 0) & (array < count) & (array == np.floor(array))
    require(good, array, name, f"whole numbers from 0 to {count - 1}")
    return array.astype(np.int64)


def check_distributions(array: np.ndarray, name: str) -> None:
    """Check that the last axis holds probabilities that sum to 1."""
    require((array >= 0) & (array <= 1 + 1e-6), array, name, "between 0 and 1")
    sums = array.sum(axis=-1, dtype=np.float64)
    require(np.abs(sums - 1) <= SUM_TOLERANCE, sums, name, "rows that sum to 1")


def check_same_length(**arrays: Any) -> None:
    """Check that all the named arrays have as many rows as the first."""
    (first, reference), *others = arrays.items()
    for name, array in others:
        if np.shape(array)[:1] != np.shape(reference)[:1]:
            raise ValueError(
                f"`{name}` must have one row per row of `{first}`, whose shape is "
                f"{np.shape(reference)}. Received: shape {np.shape(array)}."
            )


def memory_limit() -> float:
    """Bytes of memory that this process can have; infinite where the system does not say."""
    limits = [math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for container_limit in ("memory.max", "memory/memory.limit_in_bytes"):
        path = Path("/sys/fs/cgroup", container_limit)
        if os.access(path, os.R_OK) and (text := path.read_text().strip()).isdigit():
            limits.append(int(text))
    return min(limits)


def listed(given: Any) -> list[Any]:
    """Of an argument that takes one value, any number of them, or None."""
    if given is None:
        return []
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]
