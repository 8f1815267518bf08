"""What a table's ordinary rows look like, to tell whether another row could be one of them."""

from collections.abc import Sequence

import pandas as pd

from keras_costsens.tabular.io.cells import dates, numbers, spelling

_SAMPLE = 200


def row_texts(frame: pd.DataFrame, place: int) -> list[str]:
    """The cells of one row; "" for any that is missing."""
    texts = (text.strip() for text in spelling.as_text(frame.iloc[place]).to_pylist())
    return ["" if text.lower() in spelling.NEVER_WORDS else text for text in texts]


def is_number(text: str) -> bool:
    return bool(text) and not numbers.read(pd.Series([text])).unreadable[0]


def is_date(text: str) -> bool:
    return bool(text) and not dates.read(pd.Series([text])).unreadable[0]


class Body:
    """Columns are named by their place.

    Attributes:
        numeric, dated: The columns of numbers, and of dates.
        words: For each other column, its tidy values.
        usually_filled: The columns with few gaps.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        sample = rows.iloc[:: len(rows) // _SAMPLE + 1]
        self.numeric: set[int] = set()
        self.dated: set[int] = set()
        self.words: dict[int, list[str]] = {}
        self.usually_filled: set[int] = set()
        for column, (_, cells) in enumerate(sample.items()):
            reading = numbers.read_plain(cells, ".") or numbers.read(cells)
            if len(cells) and reading.missing.mean() <= 0.1:
                self.usually_filled.add(column)
            if not reading.missing.all() and not reading.unreadable.any():
                self.numeric.add(column)
            elif not reading.missing.all() and not dates.read(cells).unreadable.any():
                self.dated.add(column)
            else:
                self.words[column] = spelling.categories(cells).levels

    def recognises(self, cells: Sequence[str]) -> bool:
        """Whether a row has a date, or a value that others have, such as a region or a label."""
        if any(spelling.tidy(cells[column]) in words for column, words in self.words.items()):
            return True
        return any(is_date(cells[column]) for column in self.dated)

    def figures(self, cells: Sequence[str]) -> int:
        """How many numbers a row has where numbers belong."""
        return sum(is_number(cells[column]) for column in self.numeric)

    def has_misplaced_text(self, cells: Sequence[str]) -> bool:
        """Whether a row has words where numbers or dates belong."""
        filled = [cells[column] for column in self.numeric | self.dated if cells[column]]
        return any(not is_number(text) and not is_date(text) for text in filled)
