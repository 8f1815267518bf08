"""Whether a random split would flatter, beside one by a date or by a repeated entity."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.encoding.learning import NoFeaturesError
from keras_costsens.tabular.encoding.quick_trees import quick_trees
from keras_costsens.tabular.problem.rows import LabelledRows

_MOST_ROWS, _MOST_VALUES, _MOST_TRIED = 60_000, 2_000_000, 6
_LEAST_LIKELIHOOD = 1e-4  # so that a class of a few rows does not outweigh the rest
_LEAST_LOSS, _LEAST_Z = 0.1, 3  # as a share of the random split's gain, and in standard errors


@dataclasses.dataclass(frozen=True, order=True)
class Trial:
    """Holding out with `column` as the `role` loses that share of what a random split gains."""

    loss: float
    role: str = dataclasses.field(compare=False)
    column: str = dataclasses.field(compare=False)


def clear_losses(table: LabelledRows, role: str, columns: Sequence[str]) -> list[Trial]:
    """The trials in which quick trees do clearly worse than under a random split."""
    trials, at_random = [], {}
    for column in columns[:_MOST_TRIED]:
        ruled = table.with_role(role, column)
        units = np.arange(len(ruled)) if ruled.groups is None else pd.factorize(ruled.groups)[0]
        rows = _sample(units, min(_MOST_ROWS, _MOST_VALUES // max(len(table.feature_names), 1)))
        if (sample := rows.tobytes()) not in at_random:
            at_random[sample] = _gains(table.take(rows))
        loss = _loss(at_random[sample], _gains(ruled.take(rows)), units[rows])
        if loss >= _LEAST_LOSS:
            trials.append(Trial(loss, role, column))
    return trials


def _sample(units: np.ndarray, size: int) -> np.ndarray:
    """Whole groups, so that each keeps the rows that a model would remember it by."""
    count = units.max() + 1
    ranks = np.random.default_rng(0).permutation(count)
    return np.flatnonzero(ranks[units] <= count * size / len(units))


def _loss(at_random: np.ndarray, by_rule: np.ndarray, units: np.ndarray) -> float:
    """The share of the gain that is lost; 0 if that may be chance."""
    judged, gain = ~np.isnan(by_rule), at_random.mean()
    places = pd.factorize(units[judged])[0]
    losses = [0.0]
    # The latest rows may be harder to foresee than to fill in, or harder than the rest either way.
    for promised in (at_random[judged], gain):
        by_unit = np.bincount(places, promised - by_rule[judged])
        if gain > 0 and by_unit.mean() > _LEAST_Z * by_unit.std() / len(by_unit) ** 0.5:
            losses.append(float(by_unit.sum() / judged.sum() / gain))
    return max(losses)


def _gains(table: LabelledRows) -> np.ndarray:
    """Each row's log likelihood out of fold, less that of the base rates.

    The folds are those that `fit` would tune on. So under a time, all but the latest rows get NaN.
    """
    labels = np.unique(table.labels, return_inverse=True)[1]
    if not labels.any():
        return np.zeros(len(labels))
    costs = 1 - np.eye(labels.max() + 1)
    try:
        folds = Folds(
            table.features, labels, costs, 0, groups=table.groups, times=table.times, quick=True
        )
    except NoFeaturesError:
        return np.zeros(len(labels))
    likelihoods = np.full(len(labels), np.nan)
    for fold in np.unique(folds.index[folds.judging > 0]):
        held = folds.index == fold
        values, categorical = folds.encoding.for_lightgbm(folds.positions_without(fold))
        probabilities, _ = quick_trees(values, categorical, labels, held)
        likelihoods[held] = probabilities[np.arange(held.sum()), labels[held]]
    return np.log(np.maximum(likelihoods, _LEAST_LIKELIHOOD) / folds.prior[labels])
