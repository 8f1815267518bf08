"""Choosing how to read cells such as 1.234 and 01/02/2024, which can be read in several ways.

The column's own cells come first, and then what `fit` stored for it. Only a column that has
neither goes by the other columns, and by custom.
"""

import dataclasses
from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np
import pandas as pd

from keras_costsens.tabular.io.cells import units
from keras_costsens.tabular.io.cells.ranges import RangeCounts
from keras_costsens.tabular.io.typed import Column

Readings = Mapping[str, np.ndarray]  # some cells' values under each convention
_PAYDAYS = {1, 15, 28, 29, 30, 31}


class Choice(NamedTuple):
    convention: str
    doubt: str | None = None  # where it comes from, if other signs speak against it


@dataclasses.dataclass(frozen=True)
class Evidence:
    """What is known of one kind of convention, by column.

    Attributes:
        allowed: The conventions under which all cells seen so far can be read.
        stored: Those that the training rows had.
    """

    allowed: Mapping[str, Set[str]]
    stored: Mapping[str, str]

    @property
    def news(self) -> set[str]:
        """What columns show here and did not show in training: a sign of another source."""
        shown = {name: min(ways) for name, ways in self.allowed.items() if len(ways) == 1}
        return {way for name, way in shown.items() if way != self.stored.get(name)}


def choose_mark(
    column: Column, readings: Readings, evidence: Evidence, delimiter: str | None, unit: str | None
) -> Choice | None:
    """The decimal mark of a column whose cells do not show it; None if there is no telling.

    Args:
        readings: Of the cells in doubt, which are 1,000 times larger under one mark.
        delimiter: As `ColumnReader` takes it.
        unit: The one that the cells show.
    """
    choice = _mark_by_source(column.name, evidence, delimiter)
    fitting = {mark for mark in readings if not RangeCounts.of(readings[mark], column).are_most}
    is_money = unit is not None and units.is_currency(unit)
    if is_money:
        whole = max(readings, key=lambda mark: abs(readings[mark][0]))
        if choice is None and not evidence.news:
            choice = Choice(whole, "as money seldom has three decimals")
        # Three decimals need more than a hint, unless the currency itself has a decimal point.
        is_known = (column.convention and column.unit) or whole not in fitting
        is_known = is_known or (whole == "," and unit in ("$", "£") and delimiter != "")
        if choice and choice.convention != whole and not is_known:
            return None
    if choice and fitting and choice.convention not in fitting:
        if is_money or delimiter not in (None, ","):
            return None
        return choice._replace(doubt="which gives sizes unlike those in training")
    return choice


def _mark_by_source(name: str, evidence: Evidence, delimiter: str | None) -> Choice | None:
    news, trained = evidence.news, set(evidence.stored.values())
    custom = {",": {"."}, ";": {","}}.get(delimiter or "", set())
    if mark := evidence.stored.get(name):
        # A format that has numbers holds them as text only if they came from somewhere else.
        is_doubtful = (news or custom) - {mark} or (delimiter == "" and not news)
        return Choice(mark, "as in training" if is_doubtful else None)
    if delimiter == ";" and not trained:
        usual = set()  # semicolons alone are too weak a hint
    else:
        usual = trained | custom if trained or delimiter is not None else {"."}
    if len(news or usual) != 1:
        return None
    (mark,) = news or usual
    is_doubtful = (usual | custom) - {mark} or delimiter == ""
    return Choice(mark, "as in other columns" if is_doubtful else None)


def choose_order(
    column: Column, readings: Readings, evidence: Evidence, day_first: bool
) -> Choice | None:
    """The order of a column whose dates allow those of `readings`, and differ under them."""
    allowed, stored = _by_spread(readings), evidence.stored.get(column.name)
    if stored in readings and stored not in allowed:
        return None
    if allowed == {"ymd"}:
        return Choice("ymd", None if stored == "ymd" else "as their first part varies least")
    if stored not in allowed:
        near = {way for way in allowed if not RangeCounts.of(readings[way], column).outside}
        allowed = near or allowed
    if len(allowed) == 1:
        return Choice(min(allowed))
    return _order_by_source(allowed, stored, evidence, day_first)


def _by_spread(readings: Readings) -> set[str]:
    """Whether 23/05/02 begins or ends with its year: years are few where days are many."""
    others = set(readings) - {"ymd"}
    if "ymd" not in readings or not others:
        return set(readings)
    firsts, lasts = _two_digit_years(readings["ymd"]), _two_digit_years(readings[min(others)])
    if (_days_of_month(readings[min(others)] + 1) == 1).all() and len(lasts) > 1:
        return others  # the ends of months
    if len(lasts) >= max(1.5 * len(firsts), 12) and _could_be_years(firsts):
        return {"ymd"}
    if len(firsts) >= max(1.5 * len(lasts), 8) and _could_be_years(lasts):
        return others
    return set(readings)


def _could_be_years(numbers: set[int]) -> bool:
    """A day or two in each month of many years would look like a few years of many days."""
    return not numbers <= _PAYDAYS and max(numbers) - min(numbers) < 2 * len(numbers)


def _days_of_month(days: np.ndarray) -> np.ndarray:
    return pd.to_datetime(days, unit="D").day.to_numpy()


def _two_digit_years(days: np.ndarray) -> set[int]:
    return set(pd.to_datetime(days, unit="D").year % 100)


def _order_by_source(
    allowed: set[str], stored: str | None, evidence: Evidence, day_first: bool
) -> Choice | None:
    news, trained = evidence.news & allowed, set(evidence.stored.values()) & allowed
    custom = {"dmy"} & allowed if day_first else set()
    if stored is not None and stored in allowed:
        return Choice(stored, "as in training" if (news or custom) - {stored} else None)
    orders = custom or news or trained
    if len(orders) != 1:
        return None
    (order,) = orders
    if custom:
        is_doubtful = (news | trained) - custom or "ymd" in allowed
        return Choice(order, "as is usual in this style" if is_doubtful else None)
    return Choice(order, None if trained == orders else "as in other columns")
