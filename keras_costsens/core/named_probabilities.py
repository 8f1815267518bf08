"""Probabilities that remember the classes of their columns."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from keras_costsens.core.class_names import have_an_order


class NamedProbabilities(np.ndarray):
    """What `predict_proba` gives where the columns may not be in the order of a cost matrix.

    scikit-learn's scorers count on sorted classes, so the columns must stay in that order. With the
    names at hand, `kc.decide` can match a data frame of costs, or refuse an array.

    Attributes:
        classes: Those of the columns. They are kept by indexing, copying and rounding, and are
            otherwise None, as another operation may change what the columns mean.
        positive: The class that the user has made class 1 of two, or None.
    """

    classes: list[Any] | None = None
    positive: Any = None

    def like(self, values: Any) -> Any:
        """Other values for the same classes."""
        return self._on(values, self.classes)

    def _on(self, values: Any, classes: list[Any] | None) -> Any:
        if classes is None:
            return np.asarray(values) if isinstance(values, np.ndarray) else values
        named = np.asarray(values).view(NamedProbabilities)
        named.classes, named.positive = classes, self.positive
        return named

    def __getitem__(self, key: Any) -> Any:
        values = np.asarray(self)[key]
        if self.classes is None or not isinstance(values, np.ndarray) or not values.size:
            return values
        # Indexing the column numbers alike shows which columns the result holds.
        numbers = np.arange(len(self.classes)) if self.ndim == 2 else np.zeros((), int)
        columns = np.broadcast_to(numbers, self.shape)[key]
        if values.ndim == 1 and (columns == columns[0]).all():
            return self._on(values, [self.classes[columns[0]]])
        if values.ndim == 2 and (columns == columns[0]).all():
            return self._on(values, [self.classes[column] for column in columns[0]])
        return values

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        return self.like(super().copy(*args, **kwargs))

    def astype(self, *args: Any, **kwargs: Any) -> Any:
        return self.like(super().astype(*args, **kwargs))

    def round(self, *args: Any, **kwargs: Any) -> Any:
        return self.like(np.asarray(self).round(*args, **kwargs))

    def clip(self, *args: Any, **kwargs: Any) -> Any:
        return self.like(np.asarray(self).clip(*args, **kwargs))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _restored, (np.asarray(self), self.classes, self.positive)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def check_order(self) -> None:
        """Raise unless the columns stand as those of an array of costs do."""
        classes, positive = self.classes, self.positive
        if classes is None:
            return
        if positive is not None and classes[-1] != positive:
            raise ValueError(
                f"These probabilities are for {classes}, but class 1 of an array of `costs` is the "
                f"positive one, {positive!r}. Decide with the model's `predict(X, costs)`, or pass "
                f"the column of {positive!r} alone."
            )
        if positive is None and len(classes) > 1 and classes == sorted(classes):
            refuse_sorted_classes(classes)


def refuse_sorted_classes(classes: list[Any]) -> NoReturn:
    raise ValueError(
        f"These probabilities are for {classes[:10]}, and an array of `costs` does not say which "
        "of its columns is which. Give `costs` as a data frame with the classes as its columns; "
        "or, of two classes, pass the positive one's column alone. If the columns of `costs` are "
        "in this order, pass `np.asarray(probabilities)`."
    )


def with_names(values: np.ndarray, classes: Sequence[Any], positive: Any = None) -> np.ndarray:
    """`(N, K)` probabilities for `classes`, with their names if the order is not that of costs."""
    if have_an_order(classes) and positive in (None, classes[-1]):
        return values
    return _restored(values, classes, positive)


def _restored(values: np.ndarray, classes: Sequence[Any] | None, positive: Any) -> np.ndarray:
    named = values.view(NamedProbabilities)
    named.classes, named.positive = None if classes is None else list(classes), positive
    return named
