"""A cost matrix in a table file: decisions down the side, and classes across the top."""

import dataclasses
from collections.abc import Sequence

import pandas as pd

from keras_costsens.tabular.io.cells import names, numbers, spelling
from keras_costsens.tabular.io.cells.reader import ColumnReader
from keras_costsens.tabular.io.files.table_file import TableFile
from keras_costsens.tabular.io.typed import Column
from keras_costsens.tabular.problem.costs import Entry
from keras_costsens.tabular.problem.labels import find_class


@dataclasses.dataclass(frozen=True)
class MatrixFile:
    """`truths` are the headings of its columns. An empty cell has no entry."""

    name: str
    truths: Sequence[str]
    entries: Sequence[Entry]
    notes: Sequence[str]

    def check(self, classes: Sequence[str]) -> None:
        """A class that was forgotten would make every decision free for it."""
        try:
            covered = {find_class(truth, classes) for truth in self.truths if truth != "*"}
        except ValueError as error:
            raise ValueError(f"{self.name} must have the classes across its top. {error}") from None
        lacking = [name for name in classes if name not in covered]
        if lacking and "*" not in self.truths:
            raise ValueError(f"{self.name} has no column for the class {names.listing(lacking)}.")


def read_matrix(file: TableFile, decimal: str | None) -> MatrixFile:
    # A table may begin at any column of a sheet, so only the filled ones count.
    file.require(file.columns if all(file.header[1:]) else ())
    frame = file.read(trim=False)
    filled = [
        (heading, frame[name])
        for heading, name in zip(file.header, file.columns, strict=True)
        if heading or any(spelling.stripped(frame[name]))
    ]
    if len(filled) < 2 or not all(heading for heading, _ in filled[1:]):
        raise ValueError(
            f"{file.name} must have decisions in its first column, and a class above each other."
        )
    decisions, truths = spelling.stripped(filled[0][1]), [heading for heading, _ in filled[1:]]
    cells = pd.concat([cells.astype(object) for _, cells in filled[1:]]).rename(file.name)
    reader = ColumnReader(decimal, delimiter=file.delimiter)
    formulas = _formulas(cells, reader)
    entries = []
    for row, decision in enumerate(decisions):
        if not decision:
            raise ValueError(f"{file.name}, row {frame.index[row]}: the decision has no name.")
        own = zip(truths, formulas[row :: len(decisions)], strict=True)
        given = [Entry(decision, truth, formula) for truth, formula in own if formula]
        if not given:
            raise ValueError(
                f"{file.name}, row {frame.index[row]}: {decision!r} has no costs. If it is free, "
                "write 0."
            )
        entries += given
    notes = [f"{file.name}: {note}" for note in (*file.notes, *reader.warnings)]
    return MatrixFile(file.name, truths, entries, notes)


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
