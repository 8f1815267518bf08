"""Whatever a Python user calls a table, as a data frame."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.core import checks
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.files.totals import find_totals, is_label


def has_names(X: object) -> bool:
    """Whether the columns of `X` can be matched by name."""
    return hasattr(X, "columns") or isinstance(X, dict) or _are_records(X) or _is_row(X)


def _are_records(X: object) -> bool:
    return isinstance(X, list) and bool(X) and all(isinstance(row, dict) for row in X)


def _is_row(X: object) -> bool:
    """As `frame.iloc[0]` gives it."""
    return isinstance(X, pd.Series) and pd.api.types.infer_dtype(X.index) == "string"


def as_frame(X: object, argument: str = "X") -> pd.DataFrame:
    """A data frame with text for names; the columns of an array are called x0, x1, ..."""
    if hasattr(X, "tocsr"):  # first, as one kind of sparse matrix is a dict
        raise TypeError(
            f"`{argument}` is sparse, which is not supported: pass a data frame or an array."
        )
    if isinstance(X, pd.DataFrame):
        frame = X
    elif isinstance(X, dict):
        is_one_row = all(pd.api.types.is_scalar(value) for value in X.values())
        frame = pd.DataFrame([X] if is_one_row else X)
    elif _are_records(X):
        frame = pd.DataFrame(X)
    elif _is_row(X):
        frame = pd.DataFrame([X])
    elif hasattr(X, "to_pandas"):
        frame = X.to_pandas()
    else:
        array = np.asarray(X, object) if isinstance(X, list) else np.asarray(X)
        if array.ndim != 2:
            raise ValueError(
                f"`{argument}` must be a table. Received: shape {array.shape}. Reshape your data."
            )
        frame = pd.DataFrame(array).add_prefix("x")
    if any(dtype.kind == "c" for dtype in frame.dtypes.to_numpy()):
        raise ValueError(f"Complex data not supported in `{argument}`.")
    given = frame.columns.tolist()
    header = [str(name) for name in given]
    names.check_width(len(header))
    return frame if header == given else frame.set_axis(header, axis=1)


def read_times(times: Any, count: int) -> tuple[np.ndarray, bool]:
    """A number for each of `count` rows, and whether they are dates, in days since 1970."""
    if np.shape(times) != (count,):
        raise ValueError(f"`times` must have shape ({count},). Received: {np.shape(times)}.")
    table = ColumnReader().learn(pd.DataFrame({"times": pd.Series(times).array}))
    kind = table.columns[0].kind
    good = np.zeros(count, bool) if kind == "category" else np.isfinite(table["times"])
    checks.require(good, np.asarray(times, object), "times", "a date or a number in every row")
    return table["times"], kind == "date"


def refuse_totals(frame: pd.DataFrame) -> None:
    """Labels go row by row with a frame, so a row of totals cannot be left out, as in a file."""
    if _ends_in_totals(frame):
        raise ValueError(f"{_totals_message(frame)} Drop it.")


def warn_of_totals(frame: pd.DataFrame) -> None:
    """The other rows' decisions are right all the same."""
    if _ends_in_totals(frame):
        warnings.warn(f"{_totals_message(frame)} Its result means nothing.", stacklevel=4)


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    if len(frame) < 3 or not any(map(is_label, frame.iloc[-1].tolist())):
        return False
    return len(frame) - 1 in find_totals([frame.reset_index(drop=True)])


def _totals_message(frame: pd.DataFrame) -> str:
    return f"The last row, {frame.index[-1]}, holds the totals of the others."
