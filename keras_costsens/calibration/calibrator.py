"""`kc.Calibrator`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from keras_costsens.calibration.checked_map import checked_map
from keras_costsens.core import checks
from keras_costsens.core.class_names import class_of, find, names_of, permutation
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.core.named_probabilities import NamedProbabilities
from keras_costsens.core.predictions import (
    Predictions,
    checked_scores,
    has_class_axis,
    look_like_softmax,
)


class Calibrator(BaseEstimator):
    """Turns any model's scores into probabilities that can be taken at their word.

    It chooses by cross-validation among doing nothing, a temperature, an offset for each class, a
    slope for each class too, and a full matrix. Each is shrunk toward no change, and is taken only
    as far as its gain is clear, so that a hundred rows do no harm. It loads no Keras.

    Args:
        from_logits: Whether the scores are logits, or margins in any unit, in place of
            probabilities. Scores that fall as their class gets likelier are turned round.
        multi_label: Whether scores `(N, L)` are for L yes-or-no labels. By default they are, if the
            labels have the same shape and are not one-hot.
        ignore_class: A label, such as -1 for padding, that does not count.
        trust_costs: Go on where the costs seem to give the label away, but are known in time.
        trust_mix: Take a class that the rows lack to be that rare. By default it is left as it was,
            and the call stops if the model often predicts it.

    Attributes:
        method_: The richest kind of map that was taken: `"none"`, `"temperature"`, `"shared
            offset"` (of several labels), `"offsets"`, `"vector"` or `"matrix"`. It ends in
            `" under EDBD"` if the costs have shaped it.
        classes_: The names of the columns, or else the indices of the classes.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> random = np.random.default_rng(0)
        >>> log_odds = random.normal(size=5000)
        >>> labels = random.logistic(size=5000) < log_odds
        >>> calibrator = kc.Calibrator(from_logits=True).fit(3 * log_odds, labels)  # overconfident
        >>> calibrator.method_, calibrator.predict_proba([0, 3, 6]).round(1).tolist()
        ('temperature', [0.5, 0.7, 0.9])
    """

    def __init__(
        self,
        *,
        from_logits: bool = False,
        multi_label: bool | None = None,
        ignore_class: int | None = None,
        trust_costs: bool = False,
        trust_mix: bool = False,
    ) -> None:
        self.from_logits = from_logits
        self.multi_label = multi_label
        self.ignore_class = ignore_class
        self.trust_costs = trust_costs
        self.trust_mix = trust_mix

    def fit(self, scores: Any, labels: Any, costs: Any = None, sample_weight: Any = None) -> Self:
        """Learn the map, on rows that the model was not trained on and that have the true mix.

        Args:
            scores: `(N, K)`; `(N,)` or `(N, 1)` for class 1; or `(N, L)` for several labels.
                Sequences and maps have more axes before the last.
            labels: Class indices, or one-hot. They may be names if the columns of `scores` are.
            costs: `(D, K)` or `(N, D, K)`, or `(L, D, 2)` for several labels. Rows then weigh the
                root of their stakes, and the map may be fitted under EDBD.
            sample_weight: `(N,)`, or one for each label. Only their ratios matter.

        Returns:
            This calibrator.
        """
        values = checks.as_array(scores, "scores")
        classes, labels, matrices = _by_columns(scores, labels, costs, self.multi_label)
        has_axis = has_class_axis(values, labels, matrices, self.multi_label)
        multi_label = _is_multi_label(values, has_axis, self.multi_label)
        _refuse_other_kind(values, has_axis, self.from_logits)
        predictions = Predictions.of(
            values if has_axis else values[..., None],
            labels,
            matrices,
            multi_label=multi_label,
            from_logits=bool(self.from_logits),
            sample_weight=sample_weight,
            ignore_class=self.ignore_class,
            name="scores",
        )
        self.map_ = checked_map(predictions, self.trust_costs, self.trust_mix)
        self._has_labels, self._shape, self._names = multi_label, values.shape, classes
        self._has_axis = has_axis and values.shape[-1] > 1
        self.method_ = self.map_.method
        self.classes_ = np.array(classes or range(predictions.scores.shape[-1]))
        return self

    def predict_proba(self, scores: Any) -> Any:
        """Calibrated probabilities.

        Args:
            scores: In the form that `fit` had. Named columns are matched by name.

        Returns:
            Probabilities of the same shape, and with the same names, as `scores`.
        """
        check_is_fitted(self)
        values, order = checks.as_array(scores, "scores"), self._column_order(scores)
        fitted = self.map_.floors.shape
        width = fitted[0] if self._has_labels else fitted[1] if self._has_axis else None
        is_misshapen = values.ndim < 2 or values.shape[-1] != width
        if width is None:
            is_misshapen = values.shape[-1:] != (1,) and values.ndim > len(self._shape)
        if is_misshapen:
            raise ValueError(
                f"`scores` must be as for `fit`, whose shape was {self._shape}. "
                f"Received: shape {values.shape}."
            )
        rows = values[..., order].reshape(-1, fitted[0], width if self._has_axis and width else 1)
        found = self.map_.probabilities(checked_scores(rows, self.map_.from_logits, "scores"))
        calibrated = np.empty(values.shape)
        calibrated[..., order] = (found if self._has_axis else found[..., 1]).reshape(values.shape)
        if isinstance(scores, pd.DataFrame):
            return pd.DataFrame(calibrated, scores.index, scores.columns)
        if isinstance(scores, pd.Series):
            return pd.Series(calibrated, scores.index, name=scores.name)
        return scores.like(calibrated) if isinstance(scores, NamedProbabilities) else calibrated

    def to_keras(self) -> Any:
        """The same map in Keras, to put behind a model.

        Returns:
            A Keras model from scores to probabilities. A single score is a column, `(N, 1)`.
        """
        from keras_costsens.models.calibration_layer import map_as_model

        check_is_fitted(self)
        has_columns = self._has_axis or self._has_labels or self._shape[1:][-1:] == (1,)
        shape = self._shape[1:] if has_columns else (*self._shape[1:], 1)
        return map_as_model(self.map_, (*[None] * len(shape[:-1]), shape[-1]), self._has_labels)

    def _column_order(self, scores: Any) -> Any:
        names = _column_names(scores)
        if self._names is None or names is None:
            return slice(None)
        order = permutation(self._names, names)
        if order is None:
            raise ValueError(f"`scores` must have the columns {self._names}. Received: {names}.")
        return order


def _column_names(scores: Any) -> list[Any] | None:
    if isinstance(scores, pd.DataFrame):
        names = names_of(scores.columns)
        return names and [class_of(name) for name in names]
    return scores.classes if isinstance(scores, NamedProbabilities) else None


def _by_columns(
    scores: Any, labels: Any, costs: Any, multi_label: bool | None
) -> tuple[list[Any] | None, np.ndarray, np.ndarray | None]:
    """The names of the classes, if any; and the labels and costs in the order of those columns."""
    names = _column_names(scores)
    names = names if names and len(names) > 1 else None
    labels = _in_order_of(names, labels, multi_label)
    given, matrix = np.asarray(labels), CostMatrix.of(costs)
    if names and given.ndim == 1:
        codes, values = pd.factorize(given, use_na_sentinel=False)
        places = find(values.tolist(), names)
        if None not in places:
            is_known = getattr(scores, "positive", None) == names[-1]
            if costs is not None:
                costs = matrix.for_estimator(np.array(names, object), is_known).values
            return names, np.array(places)[codes], costs
    if matrix.classes is not None:
        if matrix.match_probabilities(scores) is not scores:
            raise ValueError(
                "Beside a data frame of `costs`, give `scores` a column for each class, and "
                "`labels` by the names of those columns."
            )
        labels, costs = matrix.match_labels(labels), matrix.by_indices().values
    elif given.dtype.kind in "OUS" and any(isinstance(label, str) for label in given.flat):
        raise ValueError(
            "`labels` are names, and `scores` has no column for each of them. Give "
            "`pd.DataFrame(scores, columns=model.classes_)`; or, for one column of scores, labels "
            "that are True for its class."
        )
    matrices = None if costs is None else checks.as_array(costs, "costs")
    return names, checks.as_array(labels, "labels"), matrices


def _in_order_of(names: list[Any] | None, labels: Any, multi_label: bool | None) -> Any:
    """A frame of labels with its columns as the scores have them; if it is one-hot, as names."""
    own = _column_names(labels)
    if names is None or own is None or set(find(names, own)) == {None}:
        return labels
    order = permutation(names, own)
    if order is None:
        raise ValueError(f"`labels` must have the columns of `scores`, {names}. Received: {own}.")
    values = checks.as_array(labels, "labels")[:, order]
    is_one_hot = (values.max(axis=1) == 1).all() and (values.sum(axis=1) == 1).all()
    if is_one_hot and not multi_label:
        return np.array(names, object)[values.argmax(axis=1)]
    return values


def _is_multi_label(scores: np.ndarray, has_axis: bool, declared: bool | None) -> bool:
    if declared and (has_axis or scores.ndim < 2):
        raise ValueError(
            "With multi_label=True, `scores` and `labels` must both have shape (N, L). "
            f"Received: scores of shape {scores.shape}."
        )
    return scores.ndim > 1 and not has_axis if declared is None else bool(declared)


def _refuse_other_kind(scores: np.ndarray, has_axis: bool, from_logits: bool) -> None:
    if not from_logits and ((scores < 0) | (scores > 1 + 1e-6)).any():
        raise ValueError(
            "`scores` must be probabilities, between 0 and 1. For logits or margins, use "
            f"`Calibrator(from_logits=True)`. Received: {np.nanmin(scores)} to {np.nanmax(scores)}."
        )
    if from_logits and has_axis and look_like_softmax(scores):
        raise ValueError("`scores` are probabilities already. Leave out from_logits=True.")
