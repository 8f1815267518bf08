"""Reading what Keras's `fit` takes, batch by batch: arrays, tf.data, a PyDataset or a loader."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_costsens.core import checks, measured_costs
from keras_costsens.core.packed_targets import unpack
from keras_costsens.core.sampling import Sample

_ENDLESS = -1  # the cardinality of a repeated tf.data set
_MOST_MATRICES, _MOST_COSTS = 200_000, 8_000_000
_FORMS = "a pair of arrays (x, y), a tf.data set, a PyDataset or a PyTorch loader"


class Batch(NamedTuple):
    """Arrays, or lists or dicts of them for a model with several inputs or outputs."""

    features: Any
    targets: Any
    weights: Any = None

    def map(self, function: Callable[[Any], Any]) -> "Batch":
        return Batch(*(_map(function, part) for part in self))

    @property
    def size(self) -> int:
        return len(keras.tree.flatten(self.targets)[0])

    def parts(self, size: int) -> Iterator["Batch"]:
        for start in range(0, keras.tree.flatten(self.features)[0].shape[0], size):
            yield self.map(functools.partial(_rows_of, slice(start, start + size)))


def are_arrays(data: Any) -> bool:
    """Whether `data` is `(x, y)` or `(x, y, weights)`, and no list of batches."""
    is_sequence = isinstance(data, tuple | list) and len(data) in (2, 3)
    return is_sequence and (isinstance(data, tuple) or hasattr(data[1], "shape"))


def is_data_set(data: Any) -> bool:
    """Whether it yields examples or batches, in place of being or holding arrays."""
    is_array = isinstance(data, tuple | list | dict | str) or hasattr(data, "shape")
    return not is_array and (isinstance(data, Iterable) or hasattr(data, "__getitem__"))


def require_end(data: Any, name: str) -> None:
    is_repeated = hasattr(data, "cardinality") and data.cardinality() == _ENDLESS
    if is_repeated or getattr(data, "num_batches", 0) is None:
        raise ValueError(f"`{name}` must come to an end. Give the data set before it is repeated.")


def refuse_single_pass(data: Any, name: str) -> None:
    if isinstance(data, Iterator):
        raise ValueError(f"`{name}` is a generator, which this call would use up. Give {_FORMS}.")


class Batches:
    """`data` as batches of arrays. Each time it is iterated, it makes one pass.

    Args:
        is_single: Whether an element of a data set is one example, and no batch.
        size: Of the batches that are made from arrays or from single examples.
        name: Of the argument, for messages.
    """

    def __init__(
        self, data: Any, is_single: Callable[[Batch], bool], size: int, name: str = "data"
    ) -> None:
        self._data, self._is_single, self._size, self._name = data, is_single, size, name
        self.arrays = self._checked_arrays() if are_arrays(data) else None
        self.were_single = False
        if self.arrays is None and not (is_data_set(data) or isinstance(data, list)):
            raise ValueError(f"`{name}` must be {_FORMS}. Received: {type(data).__name__}.")
        require_end(data, name)

    def __iter__(self) -> Iterator[Batch]:
        if self.arrays is not None:
            yield from self.arrays.parts(self._size)
            return
        elements = map(self._as_batch, self._data)
        first = next(elements, None)
        if first is None:
            raise ValueError(f"`{self._name}` must hold at least one example. Received none.")
        self.were_single = self._is_single(first)
        elements_again = itertools.chain([first], elements)
        yield from self._stacked(elements_again) if self.were_single else elements_again

    def count(self) -> int | None:
        """The number of batches, if it is known. For a data set, ask once the first has come."""
        if self.arrays is not None:
            return math.ceil(self.arrays.size / self._size)
        try:
            length = len(self._data)
        except TypeError:  # a generator, or a data set that has been filtered
            return None
        return math.ceil(length / self._size) if self.were_single else length

    def _checked_arrays(self) -> Batch:
        arrays = Batch(*map(_lists_as_arrays, self._data)).map(_as_array)
        lengths = {np.shape(array)[:1] for array in keras.tree.flatten(arrays) if array is not None}
        if len(lengths) > 1 or lengths & {(), (0,)}:
            raise ValueError(
                f"The arrays in `{self._name}` must all have one row per example, and some rows. "
                f"Received: shapes {tuple(arrays.map(np.shape))[: len(self._data)]}."
            )
        return arrays

    def _as_batch(self, element: Any) -> Batch:
        if not isinstance(element, tuple | list) or len(element) not in (2, 3):
            raise ValueError(
                f"`{self._name}` must yield (x, y) or (x, y, weights), with the labels in y. "
                f"Received: {type(element).__name__}."
            )
        return Batch(*map(_lists_as_arrays, element)).map(_as_array)

    def _stacked(self, examples: Iterable[Batch]) -> Iterator[Batch]:
        """Examples of one shape that follow each other, in batches."""
        for _, alike in itertools.groupby(examples, lambda example: example.map(np.shape)):
            while part := list(itertools.islice(alike, self._size)):
                yield joined(part, np.stack)


def joined(batches: list[Batch], join: Callable[[Any], np.ndarray] = np.concatenate) -> Batch:
    return Batch(
        *(
            None if parts[0] is None else keras.tree.map_structure(lambda *a: join(a), *parts)
            for parts in zip(*batches, strict=True)
        )
    )


def is_single_for(model: keras.Model, is_raw: bool = False) -> Callable[[Batch], bool]:
    """Tells an example from a batch by the model's inputs, or by labels of another length.

    With `is_raw` the features are yet to be preprocessed, and text then has no axis of tokens.
    """
    ranks = sorted(len(each.shape) for each in getattr(model, "inputs", None) or ())

    def is_single(element: Batch) -> bool:
        own = sorted(len(each.shape) + 1 for each in keras.tree.flatten(element.features))
        target = keras.tree.flatten(element.targets)[0]
        features = keras.tree.flatten(element.features)[0]
        if is_raw and is_text(features):
            return not features.ndim
        # Keras adds a last axis of length 1 where it is lacking, as for grey images.
        is_short = own == ranks and not _lacks_last_axis(model, element)
        return is_short or not target.ndim or target.shape[:1] != tuple(features.shape[:1])

    return is_single


def is_text(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "OUS"


def _lacks_last_axis(model: keras.Model, element: Batch) -> bool:
    features, expected = keras.tree.flatten(element.features)[0], model.inputs[0].shape
    return expected[-1] == 1 and features.shape[-1:] not in ((1,), ())


class CostSample:
    """Some of the cost matrices in packed targets: all of them, unless they are very many."""

    def __init__(self, name: str) -> None:
        self._name, self._sample = name, Sample(_MOST_MATRICES, _MOST_COSTS)

    def add(self, targets: Any) -> None:
        """Those of a batch, or of one example."""
        if not are_packed(targets):
            raise ValueError(
                f"`{self._name}` must have packed targets, from `kc.pack(labels, costs)`, of shape "
                f"(N, 1 + D, K). Received: {_map(np.shape, targets)}, as of plain labels."
            )
        costs = unpack(targets.reshape(-1, *targets.shape[-2:]))[1]
        self._sample.add({"costs": costs}, np.arange(len(costs)))

    def costs(self) -> np.ndarray:
        return self._sample.arrays()["costs"]

    def share(self) -> float:
        """Of all the matrices, that which is in the sample."""
        return len(self.costs()) / self._sample.seen


def are_packed(targets: Any) -> bool:
    """By their shape, and by their first rows, which are labels or padding."""
    shape: Sequence[int] = getattr(targets, "shape", ())
    if len(shape) < 2 or shape[-2] < 3 or shape[-1] < 2:
        return False
    sums = targets.sum(axis=-1)
    is_label = np.abs(sums[..., 0] - 1) <= checks.SUM_TOLERANCE
    is_padding = ~targets.any(axis=(-2, -1))
    # A sequence of one-hot labels has such first rows too. So have costs of 1 for two classes.
    is_sequence = tuple(shape[-2:]) != (3, 2) and (np.abs(sums - 1) < 1e-6).all()
    return bool((is_label | is_padding).all() and not is_sequence)


def costs_in(source: Any) -> tuple[Any, float]:
    """`source` itself if it is costs, or a sample of those in its targets; and the share taken."""
    is_pair = are_arrays(source) and len(getattr(source[1], "shape", ())) > 2
    if not (is_pair or is_data_set(source)):
        return source, 1
    refuse_single_pass(source, "costs")
    sample = CostSample("costs")
    targets_only = (source[1], source[1]) if is_pair else source
    for batch in Batches(targets_only, lambda element: False, 4096, "costs"):
        sample.add(batch.targets)
    return sample.costs(), sample.share()


def measured_costs_in(source: Any) -> tuple[np.ndarray, list[str] | None]:
    """Finite costs `(N, D)` and any names: `source` itself, or those of its targets that count."""
    is_data = are_arrays(source) and np.ndim(source[1]) > 1
    names = measured_costs.column_names(source[1] if is_data else source)
    if not (is_data or is_data_set(source)):
        costs = checks.check_finite(measured_costs.with_nan(source), "costs")
        by_step = costs.reshape(-1, costs.shape[-1]) if costs.ndim > 2 else costs
        return measured_costs.check_measured(by_step), names
    refuse_single_pass(source, "costs")
    sample, rows = Sample(_MOST_MATRICES, _MOST_COSTS), 0
    targets_only = (source[1], *source[1:]) if is_data else source
    for batch in Batches(targets_only, lambda element: element.targets.ndim == 1, 4096, "costs"):
        costs, weights = measured_costs.counted_costs(batch.targets, batch.weights, rows)
        sample.add({"costs": costs.reshape(-1, costs.shape[-1])}, np.flatnonzero(weights))
        rows += batch.size
    return measured_costs.check_measured(sample.arrays()["costs"]), names


def _map(function: Callable[[Any], Any], part: Any) -> Any:
    return None if part is None else keras.tree.map_structure(function, part)


def _lists_as_arrays(part: Any) -> Any:
    """A list of numbers or of texts is an array. A list of arrays is several inputs or outputs."""
    if isinstance(part, dict):
        return type(part)({key: _lists_as_arrays(each) for key, each in part.items()})
    # NumPy's own strings would all take the room of the longest. A PyTorch loader gives a tuple.
    if isinstance(part, list | tuple) and part and isinstance(part[0], str | bytes):
        return np.asarray(part, object)
    if type(part) is tuple and all(isinstance(each, list | tuple) for each in part):
        return tuple(map(_lists_as_arrays, part))
    if not isinstance(part, list) or any(len(getattr(item, "shape", ())) for item in part[:1]):
        return part
    return np.asarray(part)


def _rows_of(rows: slice, array: Any) -> Any:
    return array[rows].toarray() if hasattr(array, "tocsr") else array[rows]


def _as_array(value: Any) -> Any:
    """Ragged and sparse tensors, and arrays that stay on disk, are left as they are."""
    if hasattr(value, "detach"):  # PyTorch's, perhaps on a GPU
        value = value.detach().cpu()
        return (value.float() if str(value.dtype) == "torch.bfloat16" else value).numpy()
    if hasattr(value, "tocsr"):  # SciPy's, which is made dense batch by batch
        return value.tocsr()
    if hasattr(value, "columns") and all(dtype.kind in "biuf" for dtype in value.dtypes):
        return value.to_numpy(float, na_value=np.nan)  # mixed columns would give objects
    if any(kind in type(value).__name__ for kind in ("Ragged", "Sparse", "Dataset")):
        return value
    array = np.asarray(value)
    return (
        array.astype(object, copy=False) if is_text(array) else array
    )  # Keras takes no other strings
