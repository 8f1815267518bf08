"""A table file, read as features, labels and costs."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

from keras_costsens._utils.files import StrPath
from keras_costsens.decisions import rows_by_class
from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.labels import read_labels
from keras_costsens.tables.cells.reader import Column, ColumnReader
from keras_costsens.tables.files.table_file import TableFile
from keras_costsens.tables.formulas.cost_table import CostTable, Entry, binary_entries


@dataclasses.dataclass(frozen=True)
class Request:
    """What the user said about a file: its costs, and how to read it where that is in doubt."""

    path: StrPath
    entries: Sequence[Entry] = ()
    binary: Mapping[str, str] = dataclasses.field(default_factory=dict)  # by fp, fn, tp, tn
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None

    def open(
        self, expected: Sequence[str], chunked: bool = False
    ) -> tuple[TableFile, ColumnReader]:
        file = TableFile(self.path, expected, self.sheet)

        def afresh() -> Iterator[pd.DataFrame]:
            return TableFile(self.path, expected, self.sheet).chunks()

        return file, ColumnReader(
            self.decimal, self.date_order, file.delimiter, afresh if chunked else None
        )


@dataclasses.dataclass(frozen=True)
class Problem:
    label: str
    columns: Sequence[Column]
    typed: pd.DataFrame
    labels: np.ndarray
    table: CostTable
    costs: np.ndarray
    notes: Sequence[str]
    warnings: Sequence[str]

    @classmethod
    def read(
        cls,
        request: Request,
        label: str,
        positive: str | None = None,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
    ) -> Self:
        file, reader = request.open([label, *ignore, *categorical])
        label = names.find(label, file.columns)
        ignored, categorical = (_named(given, file.columns) for given in (ignore, categorical))
        frame = file.read()
        mentioned = [entry[1] for entry in request.entries] + ([positive] if positive else [])
        classes, labels = read_labels(frame[label], positive, mentioned)
        entries = [*request.entries, *binary_entries(request.binary, classes, classes)]
        table = CostTable.parse(entries, classes, file.columns)
        priced = [column.name for column in table.columns]
        if label in priced:
            raise ValueError(f"Costs cannot use the label {label!r}: new rows do not have it.")
        if both := set(priced) & set(categorical):
            raise ValueError(f"Costs need numbers, but {names.listing(both)} is --categorical.")

        features = [name for name in file.columns if name != label and name not in ignored]
        kinds = dict.fromkeys(categorical, "category") | dict.fromkeys(priced, "number")
        columns, typed = reader.learn(frame[list(dict.fromkeys([*features, *priced]))], kinds)
        table, costs = _aligned(table, table.matrices(typed))
        kept = columns[: len(features)]
        return cls(label, kept, typed, labels, table, costs, file.notes, reader.warnings)

    def splits(self, count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Training and test rows, 3:1, stratified by label."""
        splitter = StratifiedShuffleSplit(count, test_size=0.25, random_state=seed)
        return splitter.split(self.labels, self.labels)


def _named(given: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Columns from arguments, each of them one name or several between commas."""
    split = ([text] if names.lookup(text, columns) else text.split(",") for text in given)
    return [names.find(name, columns) for parts in split for name in parts]


def _aligned(table: CostTable, costs: np.ndarray) -> tuple[CostTable, np.ndarray]:
    """In a square matrix, decision i counts as right for class i. Order named decisions so."""
    if len(table.decisions) != len(table.classes) or table.decisions == table.classes:
        return table, costs
    order = rows_by_class(costs)
    decisions = [table.decisions[index] for index in order]
    return dataclasses.replace(table, decisions=decisions), costs[:, order]
