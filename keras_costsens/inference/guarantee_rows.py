"""The part of `kc.calibrate` that finds the prices of limits."""

import dataclasses
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.core.predictions import Predictions
from keras_costsens.limits.error_limits import has_guarantee, rate_limits_of
from keras_costsens.limits.find_prices import NOT_INDEPENDENT, TooFewRowsError, guarantees_for
from keras_costsens.limits.stored_prices import StoredPrices, priced

_ONE_IN = 3  # of the rows fits the calibration, which needs fewer than a test does
_LEAST_USE = 0.75  # of a share that has a price


def require_plain_rows(batch: Predictions) -> None:
    """Raise unless each example has one prediction, and there are costs."""
    if batch.labels.shape[1] > 1:
        raise ValueError(f"{NOT_INDEPENDENT}, so `limits` cannot go with several labels.")
    if len(batch) > batch.examples[-1] + 1:
        raise ValueError(
            f"{NOT_INDEPENDENT}, which the pixels or steps of one example are not. So `limits` "
            "need one prediction for each example."
        )
    if batch.costs is None:
        raise ValueError("`limits` need `costs`, or data with packed targets.")


def split_for(limits: Sequence[Any], rows: Predictions) -> tuple[Predictions, Predictions]:
    """The rows that fit the calibration, and those that find the prices. A share needs no test."""
    if np.ptp(rows.weights):
        raise ValueError(
            f"{NOT_INDEPENDENT}, so `limits` cannot go with sample weights. Give `data` without "
            "them, as a fair sample of new rows."
        )
    if not has_guarantee(limits):
        return rows, rows
    # Sorted first, so that the order in which a data set gives its rows does not matter.
    shuffled = np.random.default_rng(0).permutation(np.lexsort(rows.scores[:, 0, :2].T))
    by_class = shuffled[np.argsort(rows.labels[shuffled, 0], kind="stable")]
    is_fitted = np.isin(shuffled, by_class[::_ONE_IN])
    rows = dataclasses.replace(rows.take(shuffled), examples=np.arange(len(rows)))
    return rows.take(is_fitted), rows.take(~is_fitted)


def prices_for(
    limits: Sequence[Any],
    rows: Predictions,
    probabilities: np.ndarray,
    names: tuple[list[str], list[str]],
) -> StoredPrices:
    """`probabilities` are the calibrated ones of those rows, `(N, K)`."""
    assert rows.costs is not None
    costs = (rows.costs[:, 0] if rows.has_row_costs else rows.costs).astype(np.float64)
    rates = rate_limits_of(limits, costs, *names)
    try:
        guarantees = guarantees_for(rates, rows.labels[:, 0], probabilities, costs)
    except TooFewRowsError as error:
        in_all = math.ceil(error.needed * _ONE_IN / (_ONE_IN - 1)) + 1
        raise ValueError(
            f"{error} A third of the rows fit the calibration, so `data` needs {in_all:,} "
            f"{error.rows}."
        ) from None
    return StoredPrices.of(guarantees, costs, *names)


def warn_of_unused_shares(prices: StoredPrices, rows: Predictions) -> None:
    """For a policy, whose `rows` have the costs that it expects."""
    assert rows.costs is not None
    decisions = priced(rows.costs[:, 0], prices)[..., 0].argmin(axis=1)
    for limit, price in zip(prices.guarantees.limits, prices.guarantees.prices, strict=True):
        used = limit.cells[0][decisions].mean()
        if price.per_event and used + 1 / len(rows) < _LEAST_USE * limit.at_most:
            warnings.warn(
                f"Under the limit of {limit.name}, only {used:.1%} get it. Many rows have the same "
                "scores, and a price cannot part them. `kc.policy.allocate` can, within a batch.",
                stacklevel=4,
            )
