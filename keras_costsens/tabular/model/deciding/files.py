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
from keras_costsens.tabular.io.added_columns import added_names, note_on_renaming, renamed_as_old
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.files.table_file import TableFile
from keras_costsens.tabular.io.files.writing import Format, Heading, format_of, table_writer
from keras_costsens.tabular.model.deciding.pipeline import Decided, Pipeline
from keras_costsens.tabular.model.deciding.pricing import decision_type, own_decisions
from keras_costsens.tabular.model.deciding.reasons import Reasons
from keras_costsens.tabular.model.deciding.summary import FilePlan, Summary
from keras_costsens.tabular.model.fitted import FittedModel
from keras_costsens.tabular.model.folder import read_folder
from keras_costsens.tabular.model.revising import revised
from keras_costsens.tabular.problem.limits import group_columns
from keras_costsens.tabular.problem.mistakes import refuse_negative_mistakes
from keras_costsens.tabular.problem.request import Request

_MOST_COSTS_AT_ONCE = 2**21
_MOST_ROWS_EXPLAINED = 2000  # in a chunk, so that the progress bar moves


@dataclasses.dataclass(frozen=True)
class Messages:
    notes: Sequence[str]
    warnings: Sequence[str]
    summary: Sequence[str]


@dataclasses.dataclass(frozen=True)
class Options:
    """`reasons` is how many to give for each row, and `trust` names columns of any scale."""

    reasons: int = 0
    trust: Sequence[str] = ()
    progress: bool = False


def decide_to_file(
    folder: StrPath, request: Request, out: StrPath, overwrite: bool, options: Options
) -> Messages:
    """Write each row with its decision, probabilities and expected costs."""
    form = format_of(out)
    check_output(out, overwrite, [*request.inputs, *model_files(folder)])
    model = read_folder(folder)
    with atomic_file(out, overwrite) as path, path.open("wb") as file:
        return _decide(model, request, file, form, options)


def decide_to_stream(folder: StrPath, request: Request, out: IO[str], options: Options) -> Messages:
    """The same, held back until the last row is decided, so that an error leaves no half table."""
    for path in request.inputs:
        check_stream(out, path)
    model = read_folder(folder)
    with held_back(out) as file:
        return _decide(model, request, file, Format(), options)


def _decide(
    stored: FittedModel, request: Request, out: IO[bytes], form: Format, options: Options
) -> Messages:
    with request.open([column.name for column in stored.blend.encoding.columns]) as file:
        now = revised(stored, request, file.columns)
        model, trust = now.model, names.find_trusted(options.trust, file.columns)
        used = file.find(model.columns)
        file.require([*used, *group_columns(now.formulas.limits, file.columns)])
        pipeline = Pipeline(model, request.reader(file, chunked=True), watch=True)
        reasons = Reasons(model) if options.reasons else None
        # Where the input has no types and the output has, its numbers are the ones that were read.
        numbers = {
            name: column.name
            for name, column in used.items()
            if column.kind == "number" and form.has_numbers and not file.types
        }
        size = _MOST_COSTS_AT_ONCE // (len(own_decisions(model)) * len(model.classes))
        plan = None
        if now.formulas.limits and not request.by_price:
            plan = FilePlan(model, now.formulas, file, request, size, trust)
        added = added_names(model.classes, own_decisions(model), options.reasons)
        renamed = renamed_as_old(file.columns, added, model.classes)
        headings = [*_input_headings(file, numbers, renamed), *_added_headings(model, added)]
        summary = Summary(model)
        rows, size = 0, min(size, _MOST_ROWS_EXPLAINED) if reasons else size
        with (
            table_writer(out, form, headings) as write,
            progress_bar("Deciding", None, options.progress) as advance,
            # Reading, deciding and writing overlap.
            contextlib.closing(one_ahead(file.chunks(size))) as chunks,
            contextlib.closing(one_ahead((c, pipeline.decide(c)) for c in chunks)) as results,
        ):
            for chunk, decided in results:
                refuse_negative_mistakes(request.binary, decided.pricing.matrices, chunk.index)
                decided = plan.applied(decided) if plan else decided
                summary.add(decided)
                texts = reasons.columns(chunk, decided, options.reasons) if reasons else []
                write([*_output(chunk, decided, numbers), *map(pd.Series, texts)])
                rows += len(chunk)
                advance(len(chunk), f"{rows:,} rows")
            pipeline.refuse_other_scales(trust)
    return Messages(
        notes=[
            *file.notes,
            *pipeline.novelties(),
            *now.notes,
            *([note_on_renaming(renamed)] if renamed else []),
        ],
        warnings=[*now.warnings, *pipeline.warnings()],
        summary=[*summary.lines(), *(plan.lines() if plan else ())],
    )


def _input_headings(
    file: TableFile, numbers: Container[str], renamed: Mapping[str, str]
) -> list[Heading]:
    headings = []
    for shown, name in zip(file.header, file.columns, strict=True):
        kind = pa.float64() if name in numbers else file.types.get(name, pa.string())
        headings.append(Heading(renamed.get(name, shown), renamed.get(name, name), kind))
    return headings


def _added_headings(model: FittedModel, added: Sequence[str]) -> list[Heading]:
    types = [
        decision_type(model),
        *[pa.float32()] * len(model.classes),
        *[pa.float64()] * (1 + len(own_decisions(model))),
    ]
    types += [pa.string()] * (len(added) - len(types))  # the reasons
    return [Heading(name, name, kind) for name, kind in zip(added, types, strict=True)]


def _output(chunk: pd.DataFrame, decided: Decided, numbers: Mapping[str, str]) -> list[pd.Series]:
    given = [
        pd.Series(decided.table[numbers[name]]) if name in numbers else chunk[name]
        for name in chunk
    ]
    # The model has no more digits than float32 shows.
    short = dataclasses.replace(decided, probabilities=decided.probabilities.astype("float32"))
    return [*given, *map(pd.Series, short.columns())]
