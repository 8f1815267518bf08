"""A table file, read as features, labels and costs."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from keras_costsens.decisions import rows_by_class
from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.labels import read_labels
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
        positive: str | None = None,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
    ) -> Self:
        file = request.open([label, *ignore, *categorical])
        label = names.find(label, file.columns)
        ignore, categorical = _named(ignore, file.columns), _named(categorical, file.columns)
        frame = file.read()
        mentioned = [entry.truth for entry in request.entries] + ([positive] if positive else [])
        classes, labels = read_labels(frame[label], positive, mentioned)
        formulas = CostTable.parse(request.all_entries(classes, classes), classes, file.columns)
        priced = [column.name for column in formulas.columns]
        if label in priced:
            raise ValueError(f"Costs cannot use the label {label!r}: new rows do not have it.")
        if both := set(priced) & set(categorical):
            raise ValueError(f"Costs need numbers, but {names.listing(both)} is --categorical.")

        features = [name for name in file.columns if name != label and name not in ignore]
        kinds = dict.fromkeys(categorical, "category") | dict.fromkeys(priced, "number")
        reader = request.reader(file, chunked=False)
        table = reader.learn(frame[list(dict.fromkeys([*features, *priced]))], kinds)
        formulas, costs = _aligned(formulas, formulas.matrices(table))
        return cls(
            source=file.path.name,
            label=label,
            features=table.select(features),
            labels=labels,
            formulas=formulas,
            costs=costs,
            notes=file.notes,
            warnings=reader.warnings,
        )


def _named(given: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Columns from arguments, each of them one name or several between commas."""
    found = []
    for text in given:
        parts = [text] if names.lookup(text, columns) else text.split(",")
        found += [names.find(name, columns) for name in parts]
    return found


def _aligned(formulas: CostTable, costs: np.ndarray) -> tuple[CostTable, np.ndarray]:
    """In a square matrix, decision i counts as right for class i. Order named decisions so."""
    if len(formulas.decisions) != len(formulas.classes) or formulas.decisions == formulas.classes:
        return formulas, costs
    order = rows_by_class(costs)
    decisions = [formulas.decisions[index] for index in order]
    return dataclasses.replace(formulas, decisions=decisions), costs[:, order]
