"""Whether a random split would flatter, beside one by a repeated entity."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from keras_costsens.tabular.encoding.bin_learning import NoFeaturesError
from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.encoding.trial_trees import is_clear_gain, small_trees
from keras_costsens.tabular.problem.labelled_rows import LabelledRows

_MOST_ROWS, _MOST_VALUES, _MOST_TRIED = 60_000, 2_000_000, 6
_LEAST_LIKELIHOOD = 1e-4  # so that a class of a few rows does not outweigh the rest
_LEAST_LOSS, _LEAST_Z = 0.1, 3  # as a share of the random split's gain, and in standard errors


def flattering_entities(table: LabelledRows, columns: Sequence[str]) -> list[str]:
    """Those by which trees do clearly worse than under a random split; the worst first."""
    losses, at_random = {}, {}
    for column in columns[:_MOST_TRIED]:
        ruled = table.with_role("group", column)
        units = pd.factorize(ruled.groups)[0]
        rows = _sample(units, min(_MOST_ROWS, _MOST_VALUES // max(len(table.feature_names), 1)))
        if (sample := rows.tobytes()) not in at_random:
            at_random[sample] = _gains(table.take(rows))
        losses[column] = _loss(at_random[sample], _gains(ruled.take(rows)), units[rows])
    ranked = sorted(losses, key=lambda column: -losses[column])
    return [column for column in ranked if losses[column] >= _LEAST_LOSS]


def _sample(units: np.ndarray, size: int) -> np.ndarray:
    """Whole groups, so that each keeps the rows that a model would remember it by."""
    count = units.max() + 1
    ranks = np.random.default_rng(0).permutation(count)
    return np.flatnonzero(ranks[units] <= count * size / len(units))


def _loss(at_random: np.ndarray, by_entity: np.ndarray, units: np.ndarray) -> float:
    """The share of the gain that is lost; 0 if that may be chance."""
    by_unit = np.bincount(pd.factorize(units)[0], at_random - by_entity)
    if at_random.mean() <= 0 or not is_clear_gain(by_unit, _LEAST_Z):
        return 0.0
    return float(by_unit.sum() / at_random.sum())


def _gains(table: LabelledRows) -> np.ndarray:
    """Each row's log likelihood in the folds that `fit` tunes on, less that of the base rates."""
    labels = np.unique(table.labels, return_inverse=True)[1]
    if not labels.any():
        return np.zeros(len(labels))
    costs = 1 - np.eye(labels.max() + 1)
    try:
        folds = Folds(table.features, labels, costs, 0, groups=table.units, quick=True)
    except NoFeaturesError:
        return np.zeros(len(labels))
    likelihoods = np.empty(len(labels))
    for fold in np.unique(folds.index):
        held = folds.index == fold
        values, categorical = folds.encoding.for_lightgbm(folds.positions_without(fold))
        probabilities, _ = small_trees(values, categorical, labels, held)
        likelihoods[held] = probabilities[np.arange(held.sum()), labels[held]]
    return np.log(np.maximum(likelihoods, _LEAST_LIKELIHOOD) / folds.prior[labels])
