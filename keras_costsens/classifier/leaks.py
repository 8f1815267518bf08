"""Finding all the columns that give a label away, where each would stand in for another."""

from collections.abc import Sequence

import lightgbm
import numpy as np

from keras_costsens.classifier.boosters import COMMON_SETTINGS, for_lightgbm
from keras_costsens.reports.giveaways import mean_auc
from keras_costsens.tables.encoding.features import Encoding

_SETTINGS = {
    **COMMON_SETTINGS,
    "num_leaves": 15,
    "learning_rate": 0.2,
    "min_data_in_leaf": 5,
    "bagging_freq": 0,
}
_ROUNDS, _MOST_VALUES, _MOST_COLUMNS = 60, 1_000_000, 12
_ORDINARY_AUC = 0.8


def telling_columns(
    encoding: Encoding, positions: np.ndarray, labels: np.ndarray, priced: Sequence[str]
) -> list[str]:
    """Quick trees lose their most useful column, again and again, until they are ordinary.

    The rows must be held out: a training row's statistics have its own label in them. The
    `priced` columns stay: a leak is often set against the amount, and costs have their own check.
    """
    owners = np.array([feature.column for feature in encoding.features])
    order = np.random.default_rng(0).permutation(len(labels))
    each = max(_MOST_VALUES // len(owners) // len(np.unique(labels)), 10)
    rows = np.concatenate([order[labels[order] == label][:each] for label in np.unique(labels)])
    values, categorical = for_lightgbm(encoding, positions[rows])
    labels = np.unique(labels[rows], return_inverse=True)[1]
    found: list[str] = []
    while len(found) < _MOST_COLUMNS and labels.max() > 0:
        auc, gains = _try_trees(values, categorical, labels)
        gains[np.isin(owners, priced)] = 0
        if not gains.any() or (found and auc < _ORDINARY_AUC):
            break
        found.append(max(dict.fromkeys(owners.tolist()), key=lambda c: gains[owners == c].sum()))
        values[:, owners == found[-1]] = 0
    return found


def _try_trees(
    values: np.ndarray, categorical: list[int], labels: np.ndarray
) -> tuple[float, np.ndarray]:
    """The AUC on a third of the rows, and each feature's gain on the others."""
    seen, classes = np.arange(len(labels)) % 3 > 0, labels.max() + 1
    settings = {**_SETTINGS, "objective": "multiclass", "num_class": classes}
    data = lightgbm.Dataset(values[seen], labels[seen], categorical_feature=categorical)
    booster = lightgbm.train(settings, data, max(_ROUNDS // classes, 10))
    scores = np.asarray(booster.predict(values[~seen]))
    return mean_auc(labels[~seen], scores), booster.feature_importance("gain")
