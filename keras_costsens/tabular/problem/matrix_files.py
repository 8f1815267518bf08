"""A whole cost matrix, with the decisions down the side and the classes across the top."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.io.cells import names, numbers, spelling
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.raw_table import RawTable
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.problem.label_column import find_class


def has_formulas(costs: Any) -> bool:
    """Whether `costs` is a data frame with more than numbers in it."""
    if not isinstance(costs, pd.DataFrame):
        return False
    return any(isinstance(cell, str) for cell in costs.to_numpy().flat)


def stated_matrix(frame: pd.DataFrame) -> pd.DataFrame:
    """With text for its names and cells. An empty cell costs 0."""
    if frame.isna().any(axis=None):
        raise ValueError("`costs` has a missing cell. If that decision is free there, write 0.")
    matrix = frame.astype(object).map(str).rename(index=str, columns=str)
    for decision, row in matrix.iterrows():
        if not any(row):
            raise ValueError(f"In `costs`, {decision!r} has no costs. If it is free, write 0.")
    return matrix


def check_matrix(matrix: pd.DataFrame, classes: Sequence[str]) -> None:
    """A class that was forgotten would make every decision free for it."""
    try:
        covered = {find_class(truth, classes) for truth in matrix.columns if truth != "*"}
    except ValueError as error:
        raise ValueError(f"The cost matrix must have the classes across its top. {error}") from None
    lacking = [name for name in classes if name not in covered]
    if lacking and "*" not in matrix.columns:
        raise ValueError(f"The cost matrix has no column for the class {names.listing(lacking)}.")


def read_matrix(source: Any) -> pd.DataFrame:
    """From a table file."""
    with RawTable(source, ()) as table:
        table.require(table.columns if all(table.header[1:]) else ())
        frame = table.read(trim=False)
    # A table may begin at any column of a sheet, so only the filled ones count.
    filled = [
        (heading, frame[name])
        for heading, name in zip(table.header, table.columns, strict=True)
        if heading or any(spelling.stripped(frame[name]))
    ]
    if len(filled) < 2 or not all(heading for heading, _ in filled[1:]):
        raise ValueError(
            f"{table.name} must have decisions in its first column, and a class above each other."
        )
    decisions = spelling.stripped(filled[0][1])
    if "" in decisions:
        row = frame.index[decisions.index("")]
        raise ValueError(f"{table.name}, row {row}: the decision has no name.")
    cells = pd.concat([cells.astype(object) for _, cells in filled[1:]]).rename(table.name)
    reader = table.reader()
    formulas = _formulas(cells, reader)
    Notes([f"{table.name}: {note}" for note in (*table.notes, *reader.warnings)]).announce()
    rows = [formulas[row :: len(decisions)] for row in range(len(decisions))]
    return stated_matrix(pd.DataFrame(rows, decisions, [heading for heading, _ in filled[1:]]))


def _formulas(cells: pd.Series, reader: ColumnReader) -> list[str]:
    """Numbers are read as a column's are, so that they may have a currency or a decimal comma."""
    formulas = ["" if text == "-" else text.removeprefix("=") for text in spelling.stripped(cells)]
    reading = numbers.read(cells, words=False)
    (places,) = (~reading.unreadable & ~reading.missing).nonzero()
    name = str(cells.name)
    values = reader.read(cells.iloc[places].to_frame(), [Column(name, "number")])[name]
    for place, value in zip(places, values.tolist(), strict=True):
        formulas[place] = repr(value).removesuffix(".0")
    return formulas
