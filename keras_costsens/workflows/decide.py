"""`decide` on a table file, a chunk at a time."""

import dataclasses
from collections.abc import Sequence
from typing import IO

import pandas as pd

from keras_costsens._utils.files import StrPath, atomic_file, check_output, check_stream, held_back
from keras_costsens._utils.folders import model_files
from keras_costsens._utils.progress import progress_bar
from keras_costsens._utils.threads import one_ahead
from keras_costsens.runtime.folder import read_folder
from keras_costsens.runtime.model import TrainedModel
from keras_costsens.runtime.pipeline import Pipeline, added_names
from keras_costsens.runtime.pricing import require_costs
from keras_costsens.tables.cells import names
from keras_costsens.tables.files.table_file import TableFile
from keras_costsens.tables.files.writing import CsvWriter
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.formulas.revision import revise
from keras_costsens.tables.request import Request

_MOST_COSTS_AT_ONCE = 2**21


def decide_to_file(
    folder: StrPath, request: Request, out: StrPath, overwrite: bool, progress: bool
) -> list[str]:
    """Write each row with its decision, probabilities and expected cost. Returns notes."""
    check_output(out, overwrite, [request.path, *model_files(folder)])
    model = read_folder(folder)
    with atomic_file(out, overwrite) as path, path.open("wb") as file:
        return _decide(model, request, file, progress)


def decide_to_stream(folder: StrPath, request: Request, out: IO[str], progress: bool) -> list[str]:
    """The same, held back until the last row is decided, so that an error leaves no half table."""
    check_stream(out, request.path)
    model = read_folder(folder)
    with held_back(out) as file:
        return _decide(model, request, file, progress)


def _decide(stored: TrainedModel, request: Request, out: IO[bytes], progress: bool) -> list[str]:
    file = request.open([column.name for column in stored.blend.encoding.columns])
    model = _with_requested_costs(stored, request, file.columns)
    require_costs(model)
    _require_columns(model, file)
    pipeline = Pipeline(model, request.reader(file, chunked=True))
    writer = CsvWriter(out, [*file.columns, *added_names(model, file.columns)])
    decisions = len(model.formulas.decisions if model.formulas else model.classes)
    rows = 0
    with progress_bar("Deciding", None, progress) as advance:
        # Reading, deciding and writing overlap.
        chunks = one_ahead(file.chunks(_MOST_COSTS_AT_ONCE // (decisions * len(model.classes))))
        for chunk, decided in one_ahead((chunk, pipeline.decide(chunk)) for chunk in chunks):
            # The network has no more digits than float32 shows.
            short = dataclasses.replace(
                decided, probabilities=decided.probabilities.astype("float32")
            )
            writer.write([*(chunk[name] for name in chunk), *map(pd.Series, short.columns())])
            rows += len(chunk)
            advance(len(chunk), f"{rows:,} rows")
    notes = [*file.notes, *pipeline.notes()]
    if model.formulas is None:
        notes.append(
            f"Costs used: the matrix that the model was fitted with, {model.training.matrix}."
        )
    elif model is not stored:
        cells = [
            f"{decision} for {truth}: {text}" for decision, truth, text in model.formulas.entries
        ]
        notes.append(f"Costs used: {'; '.join(cells)}.")
    return notes


def _with_requested_costs(
    model: TrainedModel, request: Request, header: Sequence[str]
) -> TrainedModel:
    old, classes = model.formulas, [str(name) for name in model.classes]
    matrix = model.training.matrix
    if old is None and matrix is not None and len(matrix) == len(classes):
        old = CostTable.from_matrix(matrix, classes)
    entries = request.all_entries(old.decisions if old else classes, classes)
    if not entries:
        return model
    # The model's own spelling of a column comes first, so that it is read only once.
    own = [column.name for column in model.columns]
    spelled = {names.lookup(name, header) for name in own}
    columns = [*own, *(name for name in header if name not in spelled)]
    formulas = revise(old, entries, columns) if old else CostTable.parse(entries, classes, columns)
    return dataclasses.replace(model, formulas=formulas)


def _require_columns(model: TrainedModel, file: TableFile) -> None:
    needed = [column.name for column in model.columns]
    missing = [name for name in needed if names.lookup(name, file.columns) is None]
    if missing:
        hint = names.suggestion(missing[0], [name for name in file.columns if name not in needed])
        raise ValueError(f"{file.path} lacks the column {names.listing(missing)}. {hint}")
