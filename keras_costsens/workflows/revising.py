"""A saved model, with the costs that a command asks for."""

import dataclasses
from collections.abc import Sequence

from keras_costsens.runtime.model import TrainedModel
from keras_costsens.runtime.pricing import require_costs
from keras_costsens.tables.cells import names
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.formulas.revision import revise
from keras_costsens.tables.request import Request


def with_requested_costs(
    model: TrainedModel, request: Request, header: Sequence[str]
) -> tuple[TrainedModel, list[str]]:
    """The model, and notes on the costs that it now has. `header` is the new file's."""
    old, classes = model.formulas, [str(name) for name in model.classes]
    matrix = model.training.matrix
    if old is None and matrix is not None and len(matrix) == len(classes):
        old = CostTable.from_matrix(matrix, classes, classes)
    entries = request.all_entries(old.decisions if old else classes, classes)
    if not entries:
        require_costs(model)
        if model.formulas is None:
            return model, [f"Costs used: the matrix that the model was fitted with, {matrix}."]
        return model, []
    # The model's own spelling of a column comes first, so that it is read only once.
    own = [column.name for column in model.columns]
    spelled = {names.lookup(name, header) for name in own}
    columns = [*own, *(name for name in header if name not in spelled)]
    if old is None or request.matrix is not None:
        formulas = CostTable.parse(entries, classes, columns)
    else:
        formulas = revise(old, entries, columns)
    formulas = dataclasses.replace(formulas, learnt=old.learnt if old else ())
    # Other costs are meant to give other decisions.
    profile = model.profile and dataclasses.replace(model.profile, decisions=None)
    cells = [f"{decision} for {truth}: {text}" for decision, truth, text in formulas.entries]
    notes = [*request.notes, f"Costs used: {'; '.join(cells)}."]
    return dataclasses.replace(model, formulas=formulas, profile=profile), notes
