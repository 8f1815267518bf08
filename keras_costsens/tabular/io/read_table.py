"""`kc.read_table`."""

import contextlib
import dataclasses
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pyarrow import compute

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.files.sheet_rows import ErrorCell
from keras_costsens.tabular.io.raw_table import RawTable, TableFile, note_on_aside
from keras_costsens.tabular.io.typed_table import Column

# A number would lose the zeros in front of a code, and the last digits of a long one.
_CODE = r"^(0\d+|\d{16,})$"
_ROWS_AT_ONCE = 20_000


def read_table(
    path: StrPath,
    *,
    columns: Sequence[str] = (),
    categorical: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
) -> pd.DataFrame:
    """Read a table file as the commands do, without its titles, totals and footnotes.

    Args:
        path: Delimited text, JSON, Parquet or a workbook, packed or not; or a folder of Parquet.
        columns: Some names in its header. They help to find it below a title, or on its sheet.
        categorical: Columns that hold codes. They stay text, though they look like numbers.
        sheet: The name of a workbook's sheet.
        encoding: Of a text file that is not UTF-8, such as `"cp1252"`.
        decimal: `"."` or `","`, for cells such as 1.234.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`, for cells such as 01/02/24.

    Returns:
        A data frame with numbers and dates where the cells show them. A column that is ambiguous
        or damaged stays text, with a warning; to use it is an error unless a model settles it.
        Rows that are left out are named in a warning too.

    Example:
        >>> import pathlib, tempfile
        >>> import keras_costsens as kc
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "loans.csv")
        ...     _ = path.write_text("Loans\\n\\namount;rate\\n$1.200,50;5%\\n$80,00;7%\\n")
        ...     kc.read_table(path).to_dict("list")
        {'amount': [1200.5, 80.0], 'rate': [0.05, 0.07]}
    """
    file = TableFile(path, sheet, encoding, decimal, date_order)
    codes = _listed(categorical)
    with RawTable(file, [*_listed(columns), *codes]) as table:
        raw = table.read()
    for text in table.left_out:
        warnings.warn(text, stacklevel=2)
    aside = table.columns_aside(raw)
    notes = Notes([*table.notes, *([note_on_aside(aside)] if aside else [])])
    cells = {name: raw[name] for name in raw.columns.drop(aside)}
    codes = names.find_all(codes, list(cells))
    spelled = [name for name in cells if not table.types or _is_text(raw[name])]
    cells |= {name: _as_text(raw[name]) for name in [*spelled, *codes]}
    candidates = [name for name in spelled if name not in codes and not _has_codes(raw[name])]
    reader = table.reader()
    for name in candidates:
        reader.take_note_of(raw[name])
    converted = {}
    for name in candidates:
        try:
            values, column = _converted(reader, raw[name])
        except ValueError as error:
            warnings.warn(f"{error} The column is left as text.", stacklevel=2)
            continue
        if column.kind != "category":
            cells[name], converted[name] = values, column
    frame = pd.DataFrame(cells).reset_index(drop=True)
    respelled = [name for name in converted if _is_respelled(raw[name], cells[name])]
    origin = dataclasses.replace(
        table.origin,
        notes=notes.notes,
        columns=converted,
        assumed=reader.assumed,
        respelled=respelled,
    )
    origin.attach_to(frame)
    notes.announce()
    return frame


def readable_values(table: RawTable, cells: pd.Series, are_codes: bool) -> pd.Series:
    """Numbers or dates where the cells are; and words, each in its commonest spelling."""
    are_codes = are_codes or (cells.dtype.kind != "M" and _has_codes(cells))
    if not are_codes:
        with contextlib.suppress(ValueError):
            is_typed = table.types and not _is_text(cells)
            values = cells if is_typed else _converted(table.reader(), cells)[0]
            if spelling.is_numeric(values):
                return pd.Series(spelling.native_numbers(values), cells.index)
            if values.dtype.kind == "M":
                return values
    codes = spelling.categories(cells, spelling.NEVER_WORDS).codes
    written = pd.DataFrame({"code": codes, "text": spelling.stripped(cells)}).query("code >= 0")
    commonest = written.value_counts().reset_index().drop_duplicates("code").set_index("code")
    words = commonest["text"].reindex(codes).set_axis(cells.index).astype(object)
    numbers = pd.to_numeric(words, errors="coerce")
    is_mostly_numbers = not are_codes and 2 * numbers.count() > words.count()
    return words.where(numbers.isna(), numbers) if is_mostly_numbers else words


def _listed(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _is_text(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) == "string"


def _has_codes(cells: pd.Series) -> bool:
    return bool(compute.any(compute.match_substring_regex(spelling.as_text(cells), _CODE)).as_py())


def _is_respelled(cells: pd.Series, values: pd.Series) -> bool:
    """Whether the values would make other categories than the cells that they were read from."""
    for start in range(0, len(cells), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        before = spelling.categories(cells.iloc[rows], spelling.NEVER_WORDS)
        after = spelling.categories(values.iloc[rows])
        if before.levels != after.levels:
            return True
    return False


def _converted(reader: ColumnReader, cells: pd.Series) -> tuple[pd.Series, Column]:
    """The values, and the column's style."""
    typed = reader.learn(cells.to_frame())
    (column,) = typed.columns
    if column.kind == "category":
        return cells, column
    values = pd.Series(typed[column.name], cells.index)
    if column.kind == "date":
        return (values * 86_400_000).round().astype("datetime64[ms]"), column
    are_whole = (values.abs() < 2**53).all() and not (values % 1).any()
    return values.astype(np.int64) if are_whole else values, column


def _as_text(cells: pd.Series) -> pd.Series:
    """An empty cell is missing. A workbook's error stays what it is, so that no model takes it."""
    if cells.dtype == object and any(isinstance(cell, ErrorCell) for cell in cells):
        return cells
    text = spelling.as_text(cells).to_pandas().set_axis(cells.index)
    return text.mask(text == "")
