"""Dates as people write them, read under every order of day, month and year."""

import datetime
import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from keras_costsens._utils.choices import DATE_ORDERS
from keras_costsens.tables.cells import spelling

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
_PART, _GAP = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?", r"([-/. ]|[.,] )"
_TIME = r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:z|utc|([-+])(\d\d):?(\d\d)?)?"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}{_GAP}{_PART}{_GAP}{_PART}"
    rf"(?:(?:t|,? ){_TIME})?",
    re.ASCII,
)
_ISO = r"^([1-9]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?)?$"
_MANY_CELLS = 100  # for fewer, Arrow takes longer to start than Python to finish
_NO_DATE = [math.nan] * len(DATE_ORDERS)
_EPOCH = datetime.date(1970, 1, 1).toordinal()


class Dates(NamedTuple):
    """Days since 1970 under each order, NaN where a cell is no date under it."""

    by_order: dict[str, np.ndarray]
    missing: np.ndarray
    dotted: bool = False  # as in 01.02.2024, where custom puts the day first

    @property
    def unreadable(self) -> np.ndarray:
        return np.isnan(list(self.by_order.values())).all(axis=0) & ~self.missing


def read(column: pd.Series) -> Dates:
    """Times with a zone become UTC; those without are taken as they are."""
    days = _native_days(column) if column.dtype.kind == "M" else _iso_days(column)
    if days is not None:
        return Dates(dict.fromkeys(DATE_ORDERS, days), np.isnan(days))
    cells = spelling.categories(column)
    table = cells.lookup([_every_way(text) for text in cells.levels], _NO_DATE)
    dotted = any(re.match(r"\d+\.", text) for text in cells.levels)
    return Dates(dict(zip(DATE_ORDERS, table.T, strict=True)), cells.codes < 0, dotted)


def _native_days(column: pd.Series) -> np.ndarray:
    if not isinstance(column.dtype, np.dtype):
        column = pd.to_datetime(column, utc=True).dt.tz_localize(None)
    moments = column.to_numpy("datetime64[ms]")
    return (moments - np.datetime64(0, "ms")) / np.timedelta64(1, "D")


def _iso_days(column: pd.Series) -> np.ndarray | None:
    """What `_every_way` gives, far sooner; or None unless every cell is an ISO date, or empty."""
    if len(column) < _MANY_CELLS:
        return None
    text = spelling.as_text(column)
    if not compute.all(compute.match_substring_regex(text, _ISO)).as_py():
        return None
    try:
        moments = compute.if_else(compute.equal(text, ""), None, text).cast(pa.timestamp("s"))
    except pa.ArrowInvalid:
        return None
    seconds = moments.cast(pa.int64()).cast(pa.float64()).to_numpy(zero_copy_only=False)
    days, rest = np.divmod(seconds, 86_400)
    return days + rest / 86_400


def _every_way(text: str) -> list[float]:
    match = _DATE.fullmatch(text)
    if match is None:
        return _NO_DATE
    first, gap, second, _, third, *clock = match.groups()
    if first.isdigit() and len(first) == 4:
        days = [_days(first, second, third)] * 3
    elif first.isalpha():
        days = [_days(third, first, second)] * 3
    elif second.isalpha():
        days = [_days(third, second, first)] * 3
    else:
        year_first = _days(first, second, third) if gap == "-" else math.nan
        days = [_days(third, second, first), _days(third, first, second), year_first]
    time = _part_of_day(*clock)
    return [day + time for day in days]


def _days(year: str, month: str, day: str) -> float:
    try:
        century = {2: 1900 if int(year) >= 69 else 2000, 4: 0}[len(year)]  # as POSIX has it
        date = datetime.date(century + int(year), int(_MONTH_NUMBERS.get(month, month)), int(day))
    except (ValueError, KeyError):
        return math.nan
    return date.toordinal() - _EPOCH


def _part_of_day(*parts: str | None) -> float:
    hour, minute, second, half, sign, zone_hour, zone_minute = (part or "0" for part in parts)
    if int(hour) > 24 or int(minute) > 59:
        return math.nan
    hours = int(hour) if half == "0" else int(hour) % 12 + {"am": 0, "pm": 12}[half]
    zone = (60 * int(zone_hour) + int(zone_minute)) * (-1 if sign == "-" else 1)
    return (60 * (60 * hours + int(minute) - zone) + float(second)) / 86_400
