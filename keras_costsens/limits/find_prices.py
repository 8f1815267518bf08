"""`kc.find_prices`: the lowest prices under which the cheapest decisions keep some limits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.core import checks
from keras_costsens.core.counted_labels import counted_labels
from keras_costsens.core.decisions import checked_inputs, rows_of
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.limits.error_limits import AnyLimit, rate_limits_of
from keras_costsens.limits.guarantees import Guarantees, Price, RateLimit, price_matrix
from keras_costsens.limits.price_path import HIGHEST_PRICE, PricePath, fewest_rows, with_rebate

_FREE_SWEEPS, _RISING_SWEEPS, _LONGEST_STRIDE = 60, 140, 64
NOT_INDEPENDENT = "Prices need rows that are independent and count alike"


class TooFewRowsError(ValueError):
    """A limit could not pass its test on so few rows, however good the model."""

    def __init__(self, message: str, needed: int = 0, rows: str = "rows") -> None:
        super().__init__(message)
        self.needed, self.rows = needed, rows


def find_prices(
    labels: Any, probabilities: Any, costs: Any, limits: AnyLimit | Sequence[AnyLimit]
) -> Any:
    """A matrix to add to the costs, under which `kc.decide` keeps some limits at the least cost.

    Limits on errors hold together on new rows like these, with their confidence. Shares hold on
    average. Too few rows, and limits that no prices keep, raise a `ValueError`. It loads no Keras.

    Args:
        labels: Class indices `(N,)`; or the names of the classes, if `costs` has them.
        probabilities: `(N, K)`, or `(N,)` for class 1, on independent rows that neither the model
            nor its calibration has seen. Better ones make the limits cheaper, but any will do.
        costs: `(D, K)` or `(N, D, K)`. A data frame names the decisions and the classes.
        limits: `kc.MissLimit`s, `kc.ErrorLimit`s, and shares such as `kc.Limit("review", "5%")`.

    Returns:
        `(D, K)`; for a data frame, one with its rows and columns. Decide by the sum, and judge the
        decisions by `costs` alone.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> random = np.random.default_rng(0)
        >>> risk = random.random(20_000)
        >>> fraud, costs = random.random(20_000) < risk, np.array([[0, 1], [1, 0]])
        >>> prices = kc.find_prices(fraud[:2000], risk[:2000], costs, kc.MissLimit(1, "5%"))
        >>> frauds = risk[2000:][fraud[2000:]]
        >>> [float(np.mean(kc.decide(frauds, c) == 0).round(2)) for c in (costs, costs + prices)]
        [0.25, 0.05]
    """
    matrix = CostMatrix.of(costs).by_indices()
    probabilities, matrices = checked_inputs(probabilities, matrix)
    if probabilities.ndim != 2:
        raise ValueError(
            f"{NOT_INDEPENDENT}, which the pixels, steps or labels of one example are not. "
            f"`probabilities` must have shape (N, K). Received: {probabilities.shape}."
        )
    rows, classes = probabilities.shape
    labels = checks.as_array(matrix.match_labels(labels), "labels")
    labels, weights = counted_labels(labels, (rows,), classes, None, None, matrices)
    prices = np.zeros(matrices.shape[-2:])
    if rates := rate_limits_of(checks.listed(limits), matrices, *matrix.names(matrices.shape)):
        counted = weights > 0
        search = _Search(labels[counted], probabilities[counted], rows_of(matrices, counted))
        prices = price_matrix(rates, search.prices(rates, _levels(rates)))
    return _named_as(costs, prices) if isinstance(costs, pd.DataFrame) else prices


def _named_as(costs: pd.DataFrame, prices: np.ndarray) -> pd.DataFrame:
    """Each price in the cell of the user's frame that its cost came from."""
    cells = np.arange(costs.size).reshape(costs.shape)
    places = CostMatrix.of(pd.DataFrame(cells, costs.index, costs.columns)).by_indices().values
    in_order = prices.ravel()[np.argsort(places, axis=None)].reshape(costs.shape)
    return pd.DataFrame(in_order, costs.index, costs.columns)


def guarantees_for(
    limits: Sequence[RateLimit], labels: np.ndarray, probabilities: np.ndarray, costs: np.ndarray
) -> Guarantees:
    """From checked arrays: `(N,)`, `(N, K)`, and `(D, K)` or `(N, D, K)`."""
    search = _Search(labels, probabilities, costs)
    levels = _levels(limits)
    prices, without = search.prices(limits, levels), []
    for place in range(len(limits)):
        rest = [other for other in range(len(limits)) if other != place]
        others = search.prices([limits[each] for each in rest], [levels[each] for each in rest])
        without.append([*others[:place], Price(), *others[place:]])
    return Guarantees(limits, prices, without)


def _levels(limits: Sequence[RateLimit]) -> list[float | None]:
    """The chance with which each test may err. The tests share it, so that they hold together."""
    tested = sum(limit.confidence is not None for limit in limits)
    return [limit.confidence and (1 - limit.confidence) / tested for limit in limits]


class _Search:
    """Finds one price after the other, given the rest, until none changes."""

    def __init__(self, labels: np.ndarray, probabilities: np.ndarray, costs: np.ndarray) -> None:
        self._labels, self._probabilities, self._costs = labels, probabilities, costs
        self._scale = float(np.ptp(costs, axis=-2).mean()) or 1.0

    def prices(self, limits: Sequence[RateLimit], levels: Sequence[float | None]) -> list[Price]:
        alone = [self._alone(limit, level) for limit, level in zip(limits, levels, strict=True)]
        if len(limits) < 2:
            return alone
        prices = np.zeros(len(limits))
        strides, last_changes = np.ones(len(limits)), np.zeros(len(limits))
        for sweep in range(_FREE_SWEEPS + _RISING_SWEEPS):
            # The steps of two limits can chase one another, which ends once no price may fall.
            may_fall = sweep < _FREE_SWEEPS
            swept = self._sweep(limits, levels, prices, may_fall)
            if swept is None:
                break
            changes = swept - prices
            if not changes.any():
                return self._with_rebates(limits, prices)
            # Limits that pull against each other creep upward, so a steady change is lengthened.
            strides = np.where(changes * last_changes > 0, 2 * strides, strides / 4)
            strides = strides.clip(1, _LONGEST_STRIDE if may_fall else 1)
            prices, last_changes = (swept + (strides - 1) * changes).clip(0, HIGHEST_PRICE), changes
        binding = [limit for limit, price in zip(limits, prices, strict=True) if price]
        names = "; ".join(limit.name for limit in (binding if len(binding) > 1 else limits))
        raise ValueError(
            f"These limits cannot hold together on these rows, though each can alone: {names}. "
            "Loosen one, or give more rows or a better model."
        )

    def _sweep(
        self,
        limits: Sequence[RateLimit],
        levels: Sequence[float | None],
        prices: np.ndarray,
        may_fall: bool,
    ) -> np.ndarray | None:
        """The next prices; None if some limit has none beside those of the others."""
        prices = prices.copy()
        for place, (limit, level) in enumerate(zip(limits, levels, strict=True)):
            others = self._with_rebates(limits, prices)
            others[place] = Price()
            path = self._path(limit, price_matrix(limits, others))
            passing, now = path.passing(level), path.step_of(prices[place])
            passing = passing if may_fall else passing[passing >= now]
            if not len(passing):
                return None
            if passing[0] != now or (now == 0 and may_fall):
                prices[place] = path.lowest_price_in(passing[0])
        return prices

    def _with_rebates(self, limits: Sequence[RateLimit], prices: np.ndarray) -> list[Price]:
        pairs = zip(limits, prices.tolist(), strict=True)
        return [with_rebate(limit, price, self._scale) for limit, price in pairs]

    def _path(self, limit: RateLimit, added: np.ndarray | float = 0.0) -> PricePath:
        rows = np.flatnonzero(limit.cells[1].sum(axis=0)[self._labels])
        costs = rows_of(self._costs, rows) + added
        return PricePath(limit, self._labels[rows], self._probabilities[rows], costs, self._scale)

    def _alone(self, limit: RateLimit, level: float | None) -> Price:
        path = self._path(limit)
        needed = 0 if level is None else fewest_rows(limit.at_most, level)
        if path.rows.max() < needed:
            raise TooFewRowsError(
                f"The limit of {limit.name} takes {needed:,} {limit.rows} to test, even if none is "
                f"wrong, and there are {'at most ' if limit.has_moving_base else ''}"
                f"{int(path.rows.max()):,}. Give more rows, or loosen the limit.",
                needed,
                limit.rows,
            )
        passing = path.passing(level)
        if not len(passing):
            raise ValueError(_out_of_reach(limit, path, needed))
        return with_rebate(limit, path.lowest_price_in(passing[0]), self._scale)


def _out_of_reach(limit: RateLimit, path: PricePath, needed: int) -> str:
    enough = path.rows >= needed
    best = np.where(enough, path.events / np.maximum(path.rows, 1), np.inf).argmin()
    events, rows = int(path.events[best]), int(path.rows[best])
    found = (
        f"No price passes the test for the limit of {limit.name}. At best, {events:,} of "
        f"{rows:,} {limit.rows} count against it"
    )
    if events <= limit.at_most * rows:
        return f"{found}, which could be luck. Give more rows, or loosen the limit."
    if limit.cells[1].any(axis=0).all():
        return f"{found}. Loosen the limit, or use a better model."
    return (
        f"{found}. The model gives those no chance of their class, so no price reaches them. Mend "
        "that with `kc.Calibrator`, fitted on other rows."
    )
