"""A column of Arrow as a pandas series whose cells Python can hold."""

import contextlib
import datetime

import numpy as np
import pandas as pd
import pyarrow as pa

# Between these days, a time is within Python's years 1 to 9999 in every zone.
_FIRST_DAY = np.datetime64("0001-01-02")
_LAST_DAY = np.datetime64("9999-12-30")
# pandas can spell a time beyond those years in a named offset, but not in `datetime.UTC` itself.
_UTC = datetime.timezone(datetime.timedelta(0), "UTC")


def as_series(cells: pa.Array) -> pd.Series:
    if _has_far_dates(cells):
        series = cells.to_pandas(date_as_object=False)
        return series.dt.tz_convert(_UTC) if series.dt.tz else series
    if not pa.types.is_timestamp(cells.type):
        with contextlib.suppress(pa.ArrowInvalid):  # bytes that are not text stay bytes
            cells = cells.cast(_readable(cells.type))
    try:
        return cells.to_pandas(integer_object_nulls=True)
    except (OverflowError, ValueError):  # from `datetime`, within a struct or a list
        raise ValueError(
            f"A column of {cells.type} holds a time outside the years 1 to 9999. Drop it."
        ) from None


def _has_far_dates(cells: pa.Array) -> bool:
    if not pa.types.is_timestamp(cells.type) and not pa.types.is_date(cells.type):
        return False
    days = cells.to_numpy(zero_copy_only=False).astype("datetime64[D]")
    return bool(np.any((days < _FIRST_DAY) | (days > _LAST_DAY)))


def _readable(kind: pa.DataType) -> pa.DataType:
    """With text for bytes, which is how Impala and Hive store it, and with times in UTC."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_readable(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_readable(kind.key_type), _readable(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_readable(kind.value_type))
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _readable(kind.value_type), kind.ordered)
    if pa.types.is_timestamp(kind) and kind.tz:
        return pa.timestamp(kind.unit, "UTC")
    is_bytes = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return pa.string() if is_bytes or pa.types.is_fixed_size_binary(kind) else kind
