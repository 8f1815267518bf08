"""A table file, read as features, labels and costs."""

import dataclasses
from collections.abc import Sequence
from pathlib import PurePath
from typing import Self

import numpy as np
import pandas as pd

from keras_costsens.decisions import rows_by_class
from keras_costsens.tables.cells import names, spelling
from keras_costsens.tables.cells.labels import read_labels
from keras_costsens.tables.files.table_file import TableFile
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.request import Request
from keras_costsens.tables.typed import TypedTable


@dataclasses.dataclass(frozen=True)
class LabelledTable:
    """The rows to learn from.

    Attributes:
        source: The name of the file.
        label: The name of the column with the true class.
        features: The columns that a model may use.
        labels: Each row's index into `formulas.classes`.
        formulas: The costs as the user wrote them.
        costs: Their values, `(N, D, K)`.
        notes: What was passed over in the file.
        warnings: About its cells.
    """

    source: str
    label: str
    features: TypedTable
    labels: np.ndarray
    formulas: CostTable
    costs: np.ndarray
    notes: Sequence[str]
    warnings: Sequence[str]

    @classmethod
    def read(
        cls,
        request: Request,
        label: str,
        positive: Sequence[str] = (),
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
    ) -> Self:
        truths = request.matrix.truths if request.matrix else [e.truth for e in request.entries]
        with request.open([label, *ignore, *categorical]) as file:
            label = names.find(label, file.columns)
            ignore, categorical = _named(ignore, file), _named(categorical, file)
            candidates = [name for name in file.columns if name != label and name not in ignore]
            file.require([label, *_with_headings(file, candidates)], ", or give it to --ignore")
            frame = file.read()
        labels = read_labels(frame[label], positive, truths)
        classes = labels.classes
        formulas = CostTable.parse(request.all_entries(classes, classes), classes, file.columns)
        priced = [column.name for column in formulas.columns]
        if label in priced:
            raise ValueError(f"Costs cannot use the label {label!r}: new rows do not have it.")
        if both := set(priced) & set(categorical):
            raise ValueError(f"Costs need numbers, but {names.listing(both)} is --categorical.")

        file.require(priced)
        aside = [
            name for name in _aside(file, frame) if name in candidates and name not in categorical
        ]
        features = [name for name in candidates if name not in aside]
        notes = [*file.notes, *(request.matrix.notes if request.matrix else ()), *labels.notes]
        if aside:
            listed = names.listing(aside)
            notes.append(f"Left out, as they have no name or stand beside the table: {listed}.")
        kinds = dict.fromkeys(categorical, "category") | dict.fromkeys(priced, "number")
        reader = request.reader(file, chunked=False)
        table = reader.learn(frame[list(dict.fromkeys([*features, *priced]))], kinds)
        formulas = dataclasses.replace(formulas, learnt=table.select(priced).columns)
        formulas, costs = _aligned(formulas, formulas.matrices(table))
        return cls(
            source=PurePath(file.name).name,
            label=label,
            features=table.select(features),
            labels=labels.indices,
            formulas=formulas,
            costs=costs,
            notes=notes,
            warnings=[*labels.warnings, *reader.warnings],
        )


def _named(given: Sequence[str], file: TableFile) -> list[str]:
    """Columns from arguments, each one name or several between commas; with any repeats of them."""
    found = set()
    for text in given:
        parts = [text] if names.lookup(text, file.columns) else text.split(",")
        found |= {names.find(name, file.columns) for name in parts}
    return [
        name
        for heading, name in zip(file.header, file.columns, strict=True)
        if {heading, name} & found
    ]


def _with_headings(file: TableFile, columns: Sequence[str]) -> list[str]:
    headings = dict(zip(file.columns, file.header, strict=True))
    return [name for name in columns if headings[name]]


def _aside(file: TableFile, frame: pd.DataFrame) -> list[str]:
    """The columns without a name, and the nearly empty ones beyond an empty column."""
    aside, in_table, past_gap = [], False, False
    for heading, name in zip(file.header, file.columns, strict=True):
        if heading and not past_gap:
            in_table = True
            continue
        filled = np.mean(spelling.categories(frame[name], {""}).codes >= 0)
        if not heading or filled < 0.1:
            aside.append(name)
        past_gap |= in_table and not filled
    return aside


def _aligned(formulas: CostTable, costs: np.ndarray) -> tuple[CostTable, np.ndarray]:
    """In a square matrix, decision i counts as right for class i. Order named decisions so."""
    if len(formulas.decisions) != len(formulas.classes) or formulas.decisions == formulas.classes:
        return formulas, costs
    order = rows_by_class(costs)
    decisions = [formulas.decisions[index] for index in order]
    return dataclasses.replace(formulas, decisions=decisions), costs[:, order]
