"""A randomised trial as a cost for each decision: doubly robust estimates (Dudik et al. 2011)."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from keras_costsens.core import checks
from keras_costsens.core.class_names import find
from keras_costsens.core.measured_costs import with_nan

_FOLDS = 5
_FEWEST_ROWS = 20  # in each arm, for a model of the features
_FALSE_ALARMS = 1e-4  # the share of sound trials that each of the two checks stops
_ROUNDING = 0.011  # as of 0.33 three times
_SMALL_TREES = {"max_leaf_nodes": 15, "early_stopping": True}
_MOST_ARMS = 100
_FEWEST_UNUSUAL = 10  # rows of an arm, such as its buyers, for a report's interval to hold


def read_arms(arms: Any) -> tuple[np.ndarray, list[Any]]:
    """Each row's index among the arms, and their names: sorted, or as a categorical has them."""
    if np.ndim(arms) != 1:
        raise ValueError(f"`arms` must have shape (N,). Received: shape {np.shape(arms)}.")
    series = pd.Series(arms)
    checks.require(series.notna().to_numpy(), series.to_numpy(), "arms", "given for every row")
    indices, names = pd.factorize(series, sort=True)
    if not 2 <= len(names) <= _MOST_ARMS:
        raise ValueError(
            f"A trial needs 2 to {_MOST_ARMS} arms, and `arms` has {len(names):,}. The arms come "
            "first, and then the costs."
        )
    return indices, names.tolist()


def read_costs(costs: Any, rows: int) -> np.ndarray:
    values = checks.check_finite(with_nan(costs), "costs").astype(np.float64)
    if values.shape != (rows,):
        raise ValueError(
            f"`costs` must have shape ({rows},): what each row cost under its own arm. "
            f"Received: shape {values.shape}."
        )
    return values


def read_shares(shares: Any, arms: np.ndarray, names: list[Any]) -> np.ndarray:
    """`(N, D)`: the chance that each row had of each arm."""
    if shares is None:
        shares = np.bincount(arms) / len(arms)
    elif isinstance(shares, Mapping | pd.Series | pd.DataFrame):
        keys = list(shares.keys())
        places = find(names, keys)
        if None in places or len(keys) != len(names):
            raise ValueError(f"`shares` must be given for the arms {names}. Received: {keys[:10]}.")
        shares = np.transpose([shares[keys[place or 0]] for place in places])
    chances = checks.check_finite(shares, "shares").astype(np.float64)
    if chances.shape not in ((len(names),), (len(arms), len(names))):
        raise ValueError(
            f"`shares` must have a number for each of the arms {names}, or a row of those for each "
            f"row. Received: shape {chances.shape}."
        )
    chances = np.broadcast_to(chances, (len(arms), len(names)))
    checks.require(chances > 0, chances, "shares", "above 0, so that each row could get each arm")
    sums = chances.sum(axis=1)
    checks.require(np.abs(sums - 1) <= _ROUNDING, sums, "shares", "such that they sum to 1")
    return chances / sums[:, None]


def read_features(features: Any, arms: np.ndarray) -> np.ndarray:
    """As ranks, with -1 for a missing value. Trees need no more of numbers, dates or text."""
    shape = np.shape(features)
    if len(shape) > 2 or shape[:1] != arms.shape or 0 in shape or sparse.issparse(features):
        raise ValueError(
            f"`features` must be a dense table of {len(arms)} rows. "
            f"Received: {type(features).__name__} of shape {shape}."
        )
    if (fewest := np.bincount(arms).min()) < _FEWEST_ROWS:
        raise ValueError(
            f"`features` need {_FEWEST_ROWS} rows in each arm, but one has {fewest}. Omit them."
        )
    columns = pd.DataFrame(features).items()
    return np.column_stack([pd.factorize(column, sort=True)[0] for _, column in columns])


def refuse_other_shares(arms: np.ndarray, shares: np.ndarray, names: list[Any]) -> None:
    """Raise if the arms are clearly more or less common than their shares say."""
    found, expected = np.bincount(arms), shares.sum(axis=0)
    if stats.chisquare(found, expected).pvalue < _FALSE_ALARMS:
        raise ValueError(
            f"The arms {names} have {found.tolist()} rows, where `shares` would give about "
            f"{expected.round().astype(int).tolist()}. Are the shares in that order, and were no "
            "rows dropped after the draw? To go on all the same, pass trust_arms=True."
        )


def refuse_predictable_arms(
    arms: np.ndarray, shares: np.ndarray, features: np.ndarray, seed: int
) -> None:
    """Raise if a model of the other half of the rows favours the arms that these were given.

    Under the stated shares, whatever it says of a row is worth 0 on average. So the sum over the
    rows is a test, however poor the model is.
    """
    model = HistGradientBoostingClassifier(**_SMALL_TREES, random_state=seed)
    halves = StratifiedKFold(2, shuffle=True, random_state=seed)
    learnt = cross_val_predict(model, features, arms, cv=halves, method="predict_proba")
    leanings = np.log(np.maximum(learnt, 1e-12) / shares)
    leanings -= np.sum(shares * leanings, axis=1, keepdims=True)
    # Each half has trained the other's model, which at worst doubles the variance.
    noise = np.sqrt(2 * np.sum(shares * leanings**2))
    if leanings[np.arange(len(arms)), arms].sum() > stats.norm.isf(_FALSE_ALARMS) * noise + 1e-6:
        raise ValueError(
            "The features predict a row's arm better than its shares do, so the costs would be "
            "wrong. If the arms were not drawn at random, this is no trial. If their chances "
            "differed between the rows, give `shares` of shape (N, D). Leave out any feature that "
            "was measured after the draw. To go on all the same, pass trust_arms=True."
        )


def warn_of_thin_arms(arms: np.ndarray, costs: np.ndarray, names: list[Any]) -> None:
    """The costs are still right on average, but do not show how unsure they are."""
    for arm, name in enumerate(names):
        counts = np.unique(costs[arms == arm], return_counts=True)[1]
        if (unusual := counts.sum() - counts.max()) < _FEWEST_UNUSUAL:
            warnings.warn(
                f"In the arm {name!r}, only {unusual} rows differ from its commonest cost. If its "
                "cost can vary, a report's interval on these rows will be too narrow.",
                stacklevel=3,
            )


def fitted_costs(
    arms: np.ndarray, costs: np.ndarray, features: np.ndarray, seed: int
) -> np.ndarray:
    """`(N, D)`: each row's cost under each arm, by boosted trees that have not seen the row."""
    fitted = np.empty((len(arms), arms.max() + 1))
    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=seed)
    for training, held in folds.split(features, arms):
        model = HistGradientBoostingRegressor(
            **_SMALL_TREES, categorical_features=[0], random_state=seed
        )
        model.fit(np.column_stack([arms, features])[training], costs[training])
        for arm in range(fitted.shape[1]):
            as_if = np.column_stack([np.full(len(held), arm), features[held]])
            fitted[held, arm] = model.predict(as_if)
    return fitted


def corrected(
    fitted: np.ndarray, arms: np.ndarray, costs: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """A row's own arm takes the model's error, for all the rows like it that got another arm."""
    was_given = arms[:, None] == np.arange(shares.shape[1])
    return fitted + was_given * (costs[:, None] - fitted) / shares
