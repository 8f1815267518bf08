"""The column that says when a row happened, by which the latest rows are held out."""

import re

import numpy as np

from keras_costsens.core.splits import latest_quarter
from keras_costsens.tabular.checks.single_columns import LATE_DATE_AUC, by_ranking
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.problem.labelled_rows import LabelledRows

_BIRTH_NAME = re.compile(r"birth|built|manufactur|\b(dob|born|model year)\b")
_DATE_WORDS = r"(?<!to )date\b|\b(datum|fecha)\b| (dt|at|on)$"
_DATE_NAME = re.compile(rf"{_DATE_WORDS}|^\w+ed$")  # the last as in "opened"
_TIME_NAME = re.compile(rf"{_DATE_WORDS}|time|month|year|period|vintage|cohort|\b(day|ts)\b")
_COUNTERS = ("date", "day", "week", "month", "quarter", "period", "step", "timestamp")
# Numbers that spell a time: years, as in 202406 or 20240630, and Unix seconds or milliseconds.
_TIME_RANGES = ((1950, 2100), (195001, 210012), (19500101, 21001231), (6e8, 4e9), (6e11, 4e12))
_DAY_NUMBERS = (25_569, 62_094)  # of the years 1970 to 2069 in a spreadsheet
_MOST_MISSING, _LEAST_HELD, _MOST_HELD = 0.5, 0.1, 0.75  # shares of the rows


def latest_date(table: LabelledRows) -> str | None:
    """Of the dates, that which ends latest; or failing those, a number that is a time."""
    cells = table.readable
    times = {
        column.name: values
        for column in cells.columns
        if is_time(column, values := cells[column.name])
        and not _BIRTH_NAME.search(_words(column.name))
        and np.isnan(values).mean() <= _MOST_MISSING
        and np.nanmin(values) < np.nanmax(values)
        and _LEAST_HELD <= latest_quarter(values).mean() <= _MOST_HELD
    }

    def follows_the_outcome(days: np.ndarray) -> bool:
        """As the day of the last payment does, which may be why it is ignored."""
        spans = [days - other for other in times.values() if np.mean(days > other) > 0.5]
        return any(by_ranking(each, table.labels, least=LATE_DATE_AUC) for each in [days, *spans])

    def end(name: str) -> tuple[float, int]:
        """Numbers have no common scale, so the finest of them serves."""
        last = np.nanmax(times[name]) if cells.kind(name) == "date" else -np.inf
        return last, len(np.unique(times[name]))

    usable = [n for n in times if n in table.feature_names or not follows_the_outcome(times[n])]
    return max(usable, key=end, default=None)


def is_time(column: Column, values: np.ndarray) -> bool:
    """A date; a number that is named as a time and spells one; or a count of days that rises."""
    if column.kind != "number":
        return column.kind == "date"
    name = _words(column.name)
    counts = name in _COUNTERS and (np.diff(values[~np.isnan(values)]) >= 0).all()
    spells = _TIME_NAME.search(name) and any(_lie_within(values, each) for each in _TIME_RANGES)
    return bool(counts or spells or _are_day_numbers(column, values))


def refuse_day_numbers(table: LabelledRows) -> None:
    """As numbers, they would give no weekday and no season."""
    for column in table.features.columns:
        name = column.name
        if _are_day_numbers(column, table.cells[name]) and not table.problem.trusts(name):
            raise ValueError(
                f"Column {name!r} is named as a date, but holds numbers such as a spreadsheet has "
                "for days. Format its cells as dates there, or convert them with pd.to_datetime("
                f"..., unit='D', origin='1899-12-30'). If they are numbers, give `trust={[name]}`"
            )


def _are_day_numbers(column: Column, values: np.ndarray) -> bool:
    is_named = column.kind == "number" and _DATE_NAME.search(_words(column.name))
    return bool(is_named) and _lie_within(values, _DAY_NUMBERS)


def _lie_within(values: np.ndarray, bounds: tuple[float, float]) -> bool:
    known = values[~np.isnan(values)]
    return bool(len(known) and bounds[0] <= known.min() and known.max() <= bounds[1])


def _words(name: str) -> str:
    """As "order date", for order_date or OrderDate."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
