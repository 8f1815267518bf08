"""`decide` on a table file, a chunk at a time."""

import contextlib
import dataclasses
from collections.abc import Container, Mapping, Sequence
from typing import IO

import pandas as pd
import pyarrow as pa

from keras_costsens._utils.files import StrPath, atomic_file, check_output, check_stream, held_back
from keras_costsens._utils.folders import model_files
from keras_costsens._utils.progress import progress_bar
from keras_costsens._utils.threads import one_ahead
from keras_costsens.runtime.folder import read_folder
from keras_costsens.runtime.model import TrainedModel
from keras_costsens.runtime.pipeline import Decided, Pipeline, added_names
from keras_costsens.runtime.pricing import decision_type, require_costs
from keras_costsens.tables.cells import names
from keras_costsens.tables.files.table_file import TableFile
from keras_costsens.tables.files.writing import Format, Heading, format_of, table_writer
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.formulas.revision import revise
from keras_costsens.tables.request import Request
from keras_costsens.tables.typed import Column

_MOST_COSTS_AT_ONCE = 2**21


@dataclasses.dataclass(frozen=True)
class Messages:
    notes: Sequence[str]
    warnings: Sequence[str]


def decide_to_file(
    folder: StrPath, request: Request, out: StrPath, overwrite: bool, progress: bool
) -> Messages:
    """Write each row with its decision, probabilities and expected cost."""
    form = format_of(out)
    check_output(out, overwrite, [*request.inputs, *model_files(folder)])
    model = read_folder(folder)
    with atomic_file(out, overwrite) as path, path.open("wb") as file:
        return _decide(model, request, file, form, progress)


def decide_to_stream(folder: StrPath, request: Request, out: IO[str], progress: bool) -> Messages:
    """The same, held back until the last row is decided, so that an error leaves no half table."""
    for path in request.inputs:
        check_stream(out, path)
    model = read_folder(folder)
    with held_back(out) as file:
        return _decide(model, request, file, Format(), progress)


def _decide(
    stored: TrainedModel, request: Request, out: IO[bytes], form: Format, progress: bool
) -> Messages:
    with request.open([column.name for column in stored.blend.encoding.columns]) as file:
        model = _with_requested_costs(stored, request, file.columns)
        require_costs(model)
        used = _find_columns(model, file)
        file.require(used)
        pipeline = Pipeline(model, request.reader(file, chunked=True))
        # Where the input has no types and the output has, its numbers are the ones that were read.
        numbers = {
            name: column.name
            for name, column in used.items()
            if column.kind == "number" and form.has_numbers and not file.types
        }
        decisions = len(model.formulas.decisions if model.formulas else model.classes)
        rows, size = 0, _MOST_COSTS_AT_ONCE // (decisions * len(model.classes))
        with (
            table_writer(out, form, _headings(model, file, numbers)) as write,
            progress_bar("Deciding", None, progress) as advance,
            # Reading, deciding and writing overlap.
            contextlib.closing(one_ahead(file.chunks(size))) as chunks,
            contextlib.closing(one_ahead((c, pipeline.decide(c)) for c in chunks)) as results,
        ):
            for chunk, decided in results:
                write(_output(chunk, decided, numbers))
                rows += len(chunk)
                advance(len(chunk), f"{rows:,} rows")
    matrix_notes = request.matrix.notes if request.matrix else ()
    notes = [*file.notes, *matrix_notes, *pipeline.novelties(), *_cost_notes(model, stored)]
    return Messages(notes, pipeline.warnings())


def _headings(model: TrainedModel, file: TableFile, numbers: Container[str]) -> list[Heading]:
    headings = [
        Heading(shown, name, pa.float64() if name in numbers else file.types.get(name, pa.string()))
        for shown, name in zip(file.header, file.columns, strict=True)
    ]
    types = [decision_type(model), *[pa.float32()] * len(model.classes), pa.float64()]
    added = added_names(model, file.columns)
    return headings + [Heading(name, name, kind) for name, kind in zip(added, types, strict=True)]


def _output(chunk: pd.DataFrame, decided: Decided, numbers: Mapping[str, str]) -> list[pd.Series]:
    given = [
        pd.Series(decided.table[numbers[name]]) if name in numbers else chunk[name]
        for name in chunk
    ]
    # The model has no more digits than float32 shows.
    short = dataclasses.replace(decided, probabilities=decided.probabilities.astype("float32"))
    return [*given, *map(pd.Series, short.columns())]


def _cost_notes(model: TrainedModel, stored: TrainedModel) -> list[str]:
    notes = []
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
    if old is None or request.matrix is not None:
        formulas = CostTable.parse(entries, classes, columns)
    else:
        formulas = revise(old, entries, columns)
    formulas = dataclasses.replace(formulas, learnt=old.learnt if old else ())
    return dataclasses.replace(model, formulas=formulas)


def _find_columns(model: TrainedModel, file: TableFile) -> dict[str, Column]:
    """The model's columns, by their names in the file."""
    found = [(names.lookup(column.name, file.columns), column) for column in model.columns]
    used = {name: column for name, column in found if name is not None}
    if missing := [column.name for name, column in found if name is None]:
        hint = names.suggestion(missing[0], [name for name in file.columns if name not in used])
        raise ValueError(f"{file.name} lacks the column {names.listing(missing)}. {hint}")
    return used
