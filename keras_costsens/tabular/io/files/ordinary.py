"""The fast path for delimited text: lines that Arrow reads as the forgiving reader does."""

import re

import pyarrow as pa
from pyarrow import compute, csv

from keras_costsens.tabular.io.files.rows import LONGEST_CELL

_BLANK = r'\s\pZ\x0b\x1a\x1c-\x1f\x85"'


def parse_ordinary(block: str, delimiter: str, width: int) -> list[pa.Array] | None:
    """The columns as text, or None unless each line is a full row of bare or well-quoted cells."""
    whole = pa.array([block], pa.string())
    if block.startswith("\ufeff") or not _is_ordinary(whole, delimiter):
        return None
    names = [str(index) for index in range(width)]
    data = whole.buffers()[2]
    try:
        table = csv.read_csv(
            data,
            csv.ReadOptions(column_names=names, use_threads=False, block_size=data.size + 1),
            csv.ParseOptions(delimiter=delimiter),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:  # a row of another width
        return None
    columns = [column.combine_chunks() for column in table.columns]
    longest = max(compute.max(compute.binary_length(column)).as_py() for column in columns)
    return columns if longest <= LONGEST_CELL else None


def _is_ordinary(block: pa.Array, delimiter: str) -> bool:
    gap = re.escape(delimiter)
    quoted = r'"([^"\r\n]|"")*"'
    bare = rf'[^ "\r\n{gap}][^"\r\n{gap}]*'
    line = rf"({quoted}|{bare})?({gap}({quoted}|{bare})?)*"
    well_formed = rf"^({line}\r?\n)*{line}$"
    blank_line = rf"(^|\n)[{_BLANK}{gap}]*\n|(^|\n)[{_BLANK}{gap}]+$"
    if not compute.match_substring_regex(block, well_formed)[0].as_py():
        return False
    return not compute.match_substring_regex(block, blank_line)[0].as_py()
