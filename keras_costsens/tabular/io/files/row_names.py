"""Row names without a header cell, as R writes them."""

import itertools
import re
from collections.abc import Sequence

from keras_costsens.tabular.io.files.rows import FileRow, any_filled


def have_row_names(
    header: Sequence[str], rows: Sequence[FileRow], lines: Sequence[str], delimiter: str
) -> bool:
    """Whether the first `rows` each have one cell too many, and begin with a name of their own."""
    # A far shorter row may be a note below the table.
    rows = [row for row in rows if any_filled(row.cells) and 2 * len(row.cells) > len(header)]
    if not rows or any(len(row.cells) != len(header) + 1 for row in rows):
        return False
    firsts = [row.cells[0].strip() for row in rows]
    if len(set(firsts)) < len(firsts) or not all(firsts):
        return False
    if not any_filled([row.cells[-1] for row in rows]):  # each line ends with a delimiter
        return False
    if all(lines[row.number - 1].startswith('"') for row in rows) and all(map(str.isdigit, firsts)):
        return True
    counts_up = firsts in ([str(n + start) for n in range(len(firsts))] for start in (0, 1))
    return counts_up or delimiter != "," or not _may_split_a_number([row.cells for row in rows])


def _may_split_a_number(rows: Sequence[Sequence[str]]) -> bool:
    """Whether an unquoted comma in a number, as in 1,234.5 or 12,5, would explain every row."""
    has_points = any(re.fullmatch(r"-?\d+\.\d+", cell) for cells in rows for cell in cells)
    number = r"\D?\d{1,3},\d{3}(\.\d+)?" if has_points else r"\D?\d+,\d+\D*"
    return all(
        any(re.fullmatch(number, ",".join(pair)) for pair in itertools.pairwise(cells))
        for cells in rows
    )
