"""Learning the mean of an amount from the features, on the rows of one class.

The loss is the squared error. One on logarithms or ranks would learn too little of a skewed amount.
"""

import numpy as np

from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.encoding.lightgbm_import import lightgbm
from keras_costsens.tabular.io.rounding import rounded_outward
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.outcomes import real_amounts
from keras_costsens.tabular.runtime.estimates import Estimate
from keras_costsens.tabular.runtime.members.forest import Forest
from keras_costsens.tabular.runtime.members.tree_layout import FIELDS, LEFT, RIGHT
from keras_costsens.tabular.training.boosters import COMMON_SETTINGS, forest_of

_SETTINGS = {**COMMON_SETTINGS, "objective": "l2", "learning_rate": 0.06, "max_delta_step": 0}
_STYLES = ({"num_leaves": 4, "min_data_in_leaf": 10}, {"num_leaves": 16, "min_data_in_leaf": 5})
_MOST_ROUNDS, _PATIENCE, _FEWEST_ROWS = 500, 30, 30


def learn_estimates(
    rows: LabelledRows, folds: Folds, encoding: Encoding, positions: np.ndarray
) -> list[Estimate]:
    """One for each amount. Where the features do not help, it is the amount's mean."""
    # An amount that followed a column with a direction could turn a decision against it.
    has_direction = [feature.column in rows.directions for feature in encoding.features]
    positions = np.where(has_direction, 0, positions)
    estimates = []
    for unknown, values in real_amounts(rows.costs, rows.cells, rows.labels).items():
        own = rows.labels == rows.costs.classes.index(unknown.truth)
        if not own.any():
            raise ValueError(
                f"{unknown.quantity!r} cannot be learnt: no training row is of class "
                f"{unknown.truth!r}."
            )
        weights = folds.weights[own] / folds.weights[own].mean()
        mean = float(np.average(values, weights=weights))
        scale = float(np.average((values - mean) ** 2, weights=weights) ** 0.5)
        forest = None
        if scale:
            targets = (values - mean) / scale
            splits = [
                (
                    np.flatnonzero(folds.training(fold)[own]),
                    np.flatnonzero(folds.index[own] == fold),
                )
                for fold in np.unique(folds.index[own])
            ]
            forest = _trees(encoding, positions[own], targets, weights, splits, folds.seed)
        span = rounded_outward(values, values.min(), values.max())
        estimates.append(Estimate(unknown, forest or _no_trees(), mean, scale, span))
    return estimates


def _trees(
    encoding: Encoding,
    positions: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    folds: list[tuple[np.ndarray, np.ndarray]],
    seed: int,
) -> Forest | None:
    """The style with the least error out of fold, if that is below the mean's."""
    if min(len(trained) for trained, _ in folds) < _FEWEST_ROWS:
        return None
    positions, categorical = encoding.for_lightgbm(positions)
    least = np.mean([np.average(targets[held] ** 2, weights=weights[held]) for _, held in folds])
    forest = None
    for style in _STYLES:
        found = lightgbm.cv(
            {**_SETTINGS, **style, "seed": seed},
            lightgbm.Dataset(positions, targets, weight=weights, categorical_feature=categorical),
            _MOST_ROUNDS,
            folds,
            callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
            return_cvbooster=True,
        )
        errors, boosters = np.array(found["valid l2-mean"]), found["cvbooster"]
        if errors.min() < least and isinstance(boosters, lightgbm.CVBooster):
            texts = [each.model_to_string(int(errors.argmin()) + 1) for each in boosters.boosters]
            least = errors.min()
            forest = forest_of(texts, encoding, np.zeros(1))
    return forest


def _no_trees() -> Forest:
    """One tree, whose every node leads to a leaf of 0."""
    nodes = np.zeros((1, 1, 3, FIELDS), "float32")
    nodes[..., LEFT] = nodes[..., RIGHT] = [1, 1, 2]
    return Forest(nodes, np.zeros(1, "float32"), depth=1)
