"""Small boosted trees, which tell in a moment how well a table's labels can be predicted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from keras_costsens.core.decisions import both_classes

_SETTINGS = {
    "num_leaves": 15,
    "learning_rate": 0.2,
    "min_data_in_leaf": 5,
    "max_delta_step": 2,
    "max_cat_to_onehot": 256,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}
_MOST_TREES, _MOST_ROUNDS, _FEWEST_ROUNDS, _PATIENCE = 400, 80, 8, 5


def small_trees(
    values: np.ndarray, categorical: Sequence[int], labels: np.ndarray, held: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities for the `held` rows, which also stop the training; and each feature's gain."""
    # It is slow to import, and `evaluate` seldom needs it.
    from keras_costsens.tabular.encoding.lightgbm_import import lightgbm

    classes = labels.max() + 1
    if not values.shape[1]:
        return np.full((held.sum(), max(classes, 2)), 0.5), np.zeros(0)
    objective = {"objective": "multiclass", "num_class": classes}
    training = lightgbm.Dataset(values[~held], labels[~held], categorical_feature=list(categorical))
    booster = lightgbm.train(
        {**_SETTINGS, **({"objective": "binary"} if classes <= 2 else objective)},
        training,
        int(np.clip(_MOST_TREES // classes, _FEWEST_ROUNDS, _MOST_ROUNDS)),
        [training.create_valid(values[held], labels[held])],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )
    scores = np.asarray(booster.predict(values[held], num_threads=1))
    probabilities = both_classes(scores[:, None]) if scores.ndim == 1 else scores
    return probabilities, booster.feature_importance("gain")


def is_clear_gain(gains: np.ndarray, errors: float) -> bool:
    """Whether the mean of the rows' gains is over so many standard `errors` above 0."""
    return bool(gains.mean() > errors * gains.std() / len(gains) ** 0.5)


def balanced_sample(labels: np.ndarray, size: int) -> np.ndarray:
    """At most as many rows of each class, so that a rare one is not lost; each class's shuffled."""
    order = np.random.default_rng(0).permutation(len(labels))
    classes = np.unique(labels)
    each = max(size // len(classes), 10)
    return np.concatenate([order[labels[order] == label][:each] for label in classes])


def held_part(rows: np.ndarray, groups: np.ndarray | None, parts: int, part: int = 0) -> np.ndarray:
    """A mask of one in so many `parts` of these shuffled rows. A group stays together."""
    units = np.arange(len(rows)) if groups is None else pd.factorize(groups[rows])[0]
    return units % parts == part
