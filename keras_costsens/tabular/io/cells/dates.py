"""Dates as people write them, read under every order of day, month and year."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from keras_costsens.core.option_names import DATE_ORDERS
from keras_costsens.tabular.io.cells import spelling

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
_PART, _GAP = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?", r"([-/. ]|[.,] )"
_ZONES = {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_ZONES |= {"bst": 1, "cet": 1, "cest": 2, "z": 0, "ut": 0, "utc": 0, "gmt": 0}
_TIME = (
    r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?"
    rf"({'|'.join(_ZONES)})?(?:([-+])(\d\d):?(\d\d)?)?(?: \(.*\))?"
)
_HAS_ZONE = re.compile(rf"\d:\d\d(\.\d+)? ?([ap]m)? ?({'|'.join(_ZONES)}|[-+]\d\d)")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DATE = re.compile(rf"{_WEEKDAY}{_PART}{_GAP}{_PART}{_GAP}{_PART}(?:(?:t|,? ){_TIME})?", re.ASCII)
# Other styles, each turned into one that `_DATE` takes.
_STYLES = (
    (r"(\d\d?)([a-z]{3,9})(\d\d|\d{4})(?:[: ](\d.*))?", r"\1 \2 \3 \4"),  # 10Jun2023
    (rf"{_WEEKDAY}([a-z]{{3}} \d\d?) (\d\d:.*) (\d{{4}})", r"\1 \3 \2"),  # Sat Jun 10 09:00 2023
    (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3"),
)
# These could be codes, so they make a column one of dates only if all its cells are dates.
_LOOSE_STYLES = (
    (r"((?:19|20)\d\d)(\d\d)(\d\d)", r"\1-\2-\3"),
    (r"((?:19|20)\d\d)(\d\d)(\d\d)[t ](\d\d):?(\d\d):?(\d\d)z?", r"\1-\2-\3 \4:\5:\6"),
    (r"((?:19|20)\d\d)[-/m](\d\d?|[a-z]{3,9})", r"\1-\2-1"),  # a month counts as its first day
    (r"(\d\d?|[a-z]{3,9})[-/]((?:19|20)\d\d)", r"\2-\1-1"),
    (r"([a-z]{3,9})[.,]? ?((?:19|20)\d\d)", r"\2-\1-1"),
    (r"([a-z]{3})-(\d\d)", r"\1 1 \2"),
)
_MAYBE_DATE = re.compile(r"\d\d")  # a year has two digits or more
_FIRM, _LOOSE, _COUNTED = range(3)
_SHEET_EPOCH = 25_569  # the number of 1 January 1970 in a spreadsheet
_ISO = r"^([1-9]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?)?$"
_PAYDAYS = {1, 15, 28, 29, 30, 31}
_MANY_CELLS = 100  # for fewer, Arrow takes longer to start than Python to finish
_NO_DATE = [math.nan] * len(DATE_ORDERS)
_EPOCH = datetime.date(1970, 1, 1).toordinal()


class Dates(NamedTuple):
    """Days since 1970 under each order, NaN where a cell is no date under it."""

    by_order: dict[str, np.ndarray]
    missing: np.ndarray
    day_first: bool = False  # by custom, as in 01.02.24 and 01-Feb-24
    loose: np.ndarray | bool = False  # the cells that could be codes or numbers
    counted: np.ndarray | bool = False  # those of them that count days or milliseconds
    zoned: bool = False  # whether some cell names a moment, and not only a time on a clock

    @property
    def unreadable(self) -> np.ndarray:
        return np.isnan(list(self.by_order.values())).all(axis=0) & ~self.missing


def read(column: pd.Series) -> Dates:
    """Times with a zone become UTC; those without are taken as they are."""
    days = _native_days(column) if column.dtype.kind == "M" else _iso_days(column)
    if days is not None:
        zoned = column.dtype.kind == "M" and column.dt.tz is not None
        return Dates(dict.fromkeys(DATE_ORDERS, days), np.isnan(days), zoned=zoned)
    cells = spelling.categories(column)
    *days_by_order, forms = cells.lookup(map(_any_style, cells.levels), [*_NO_DATE, _FIRM]).T
    return Dates(
        by_order=dict(zip(DATE_ORDERS, days_by_order, strict=True)),
        missing=cells.codes < 0,
        day_first=any(re.match(r"\D*\d\d?(\.\d+\.|\W*[a-z])", text) for text in cells.levels),
        loose=forms != _FIRM,
        counted=forms == _COUNTED,
        zoned=any(map(_HAS_ZONE.search, cells.levels)),
    )


def likely_orders(readings: Mapping[str, np.ndarray]) -> set[str]:
    """Whether dates such as 23/05/02 begin or end with the year, which varies least."""
    others = set(readings) - {"ymd"}
    if "ymd" not in readings or not others:
        return set(readings)
    firsts, lasts = (
        set(pd.to_datetime(readings[order], unit="D").year % 100) for order in ("ymd", min(others))
    )
    # A few paydays in each of many years would look like a few years of many days.
    if len(lasts) >= max(1.5 * len(firsts), 12) and _are_successive(firsts) and firsts - _PAYDAYS:
        return {"ymd"}
    if len(firsts) >= max(1.5 * len(lasts), 8) and _are_successive(lasts) and lasts - _PAYDAYS:
        return others
    return set(readings)


def _are_successive(years: set[int]) -> bool:
    return max(years) - min(years) < 2 * len(years)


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


def _any_style(text: str) -> list[float]:
    """The days under each order, and then the kind of style."""
    if not _MAYBE_DATE.search(text):
        return [*_NO_DATE, _FIRM]
    if re.fullmatch(r"[1-7]\d{4}([.,]\d+)?", text, re.ASCII):
        return [float(text.replace(",", ".")) - _SHEET_EPOCH] * len(DATE_ORDERS) + [_COUNTED]
    if re.fullmatch(r"1\d{12}", text, re.ASCII):  # as JSON has them
        return [int(text) / 86_400_000] * len(DATE_ORDERS) + [_COUNTED]
    if not _DATE.fullmatch(text):
        for form, styles in ((_FIRM, _STYLES), (_LOOSE, _LOOSE_STYLES)):
            for pattern, template in styles:
                if match := re.fullmatch(pattern, text, re.ASCII):
                    return [*_every_way(match.expand(template).strip()), form]
    return [*_every_way(text), _FIRM]


def _every_way(text: str) -> list[float]:
    match = _DATE.fullmatch(text)
    if match is None:
        return _NO_DATE
    first, _, second, _, third, *clock = match.groups()
    if first.isdigit() and len(first) == 4:
        days = [_days(first, second, third)] * 3
    elif first.isalpha():
        days = [_days(third, first, second)] * 3
    elif second.isalpha():
        day_first = _days(third, second, first)
        year_first = _days(first, second, third) if len(first) == len(third) == 2 else day_first
        days = [day_first, day_first, year_first]
    else:
        days = [
            _days(third, second, first),
            _days(third, first, second),
            _days(first, second, third),
        ]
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
    hour, minute, second, half, zone_name, sign, zone_hour, zone_minute = (
        part or "0" for part in parts
    )
    if int(hour) > 24 or int(minute) > 59:
        return math.nan
    hours = int(hour) if half == "0" else int(hour) % 12 + {"am": 0, "pm": 12}[half]
    zone = (60 * int(zone_hour) + int(zone_minute)) * (-1 if sign == "-" else 1)
    zone += 60 * _ZONES.get(zone_name, 0)
    return (60 * (60 * hours + int(minute) - zone) + float(second)) / 86_400
