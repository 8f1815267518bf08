"""The span by which labels arrive late."""

import datetime
import re
from typing import Any

import numpy as np

_SECOND = 1 / 86_400
_DAYS = {
    **dict.fromkeys(["s", "sec", "second"], _SECOND),
    **dict.fromkeys(["min", "minute"], 60 * _SECOND),
    **dict.fromkeys(["h", "hour"], 1 / 24),
    **dict.fromkeys(["d", "day"], 1),
    **dict.fromkeys(["w", "week"], 7),
    **dict.fromkeys(["mo", "month"], 30.4375),
    **dict.fromkeys(["y", "year"], 365.25),
}
_SPAN = re.compile(rf"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?(?:({'|'.join(_DAYS)})s?)?")


def stated_gap(gap: Any) -> str | None:
    """As text, from a number, a duration, or text such as "30 days". "" stays as it is."""
    if isinstance(gap, datetime.timedelta | np.timedelta64):
        days = np.timedelta64(gap) / np.timedelta64(1, "D")
        gap = f"{days / _SECOND:.12g} seconds" if days < _DAYS["hour"] else f"{days:.12g} days"
    text = None if gap is None else str(gap).strip().lower()
    if text and not _SPAN.fullmatch(text):
        raise ValueError(
            "`gap` must be a number of 0 or more, or a span such as 90s, 36h, 7d or 3 months. "
            f"Received: {gap!r}."
        )
    return text


def gap_size(gap: str | None, time: str | None, has_dates: bool) -> float:
    """In days for dates, and otherwise in the numbers of the column `time`."""
    found = _SPAN.fullmatch(gap or "")
    if found is None:
        return 0.0
    if not time:
        raise ValueError("`gap` is a span of time, so it needs `time`.")
    if found[2] and not has_dates:
        raise ValueError(
            f"`time` {time!r} holds numbers, whose unit is not known. Give `gap` as a bare number "
            "in that unit."
        )
    return float(found[1]) * _DAYS.get(found[2], 1)
