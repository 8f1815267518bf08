"""Deciding on a table file, a chunk at a time."""

import contextlib
import dataclasses
import os
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from keras_costsens._utils.atomic_files import (
    StrPath,
    atomic_file,
    check_output,
    check_stream,
    held_back,
)
from keras_costsens._utils.notes import Notes
from keras_costsens._utils.progress import progress_bar
from keras_costsens._utils.threads import one_ahead
from keras_costsens.limits.prices import Plan, solve
from keras_costsens.tabular.io.added_columns import added_names, note_on_renaming, renamed_as_old
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.files.writing import Format, Heading, format_of, table_writer
from keras_costsens.tabular.io.raw_table import RawTable, TableFile
from keras_costsens.tabular.problem.negative_costs import refuse_negative_mistakes
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.runtime.changed_costs import require_groups, revised
from keras_costsens.tabular.runtime.file_summary import Summary, lines_on_limits
from keras_costsens.tabular.runtime.fitted_model import FittedModel
from keras_costsens.tabular.runtime.pipeline import Decided, Pipeline
from keras_costsens.tabular.runtime.reasons import Reasons

_MOST_COSTS_AT_ONCE = 2**21
_MOST_ROWS_EXPLAINED = 2000  # in a chunk, so that the progress bar moves


@contextlib.contextmanager
def output_to(
    out: StrPath | IO[str], overwrite: bool, inputs: Sequence[StrPath]
) -> Iterator[tuple[IO[bytes], Format]]:
    """Yield a file whose content arrives only if the block succeeds, and its format."""
    if not isinstance(out, str | os.PathLike):
        for path in inputs:
            check_stream(out, path)
        with held_back(out) as held:
            yield held, Format()
        return
    form = format_of(out)
    check_output(out, overwrite, inputs)
    with atomic_file(out, overwrite) as path, path.open("wb") as file:
        yield file, form


def decide_file(
    model: FittedModel,
    source: TableFile,
    changes: Problem,
    out: IO[bytes],
    form: Format,
    *,
    reasons: int,
    by_price: bool,
    progress: bool,
) -> list[str]:
    """Write each row with its decision, probabilities and expected costs. Returns the summary."""
    notes = Notes()
    with RawTable(source, [column.name for column in model.blend.encoding.columns]) as table:
        model = revised(model, changes, table.columns, notes, by_price=by_price)
        require_groups(model, changes, table.columns)
        costs = model.require_costs()
        if costs.values is not None:
            notes.note(
                f"Costs used: the matrix that the model was fitted with, {costs.values.tolist()}."
            )
        trust = names.find_trusted(changes.trust, table.columns)
        used = table.find(model.columns)
        table.require([*used, *costs.group_columns(table.columns)])
        # Where the input has no types and the output has, its numbers are the ones that were read.
        numbers = {
            name: column.name
            for name, column in used.items()
            if column.kind == "number" and form.has_numbers and not table.types
        }
        size = _MOST_COSTS_AT_ONCE // (len(costs.decisions) * len(model.classes))
        plan = _plan(model, table, size, trust)
        added = added_names(model.classes, model.decisions, reasons)
        renamed = renamed_as_old(table.columns, added, model.classes)
        headings = [*_input_headings(table, numbers, renamed), *_added_headings(model, added)]
        pipeline = Pipeline(model, table.reader(chunked=True, trust=trust), watch=True)
        explainer = Reasons(model) if reasons else None
        summary = Summary(model)
        size = min(size, _MOST_ROWS_EXPLAINED) if reasons else size
        rows = 0
        with (
            table_writer(out, form, headings) as write,
            progress_bar("Deciding", None, progress) as advance,
            # Reading, deciding and writing overlap.
            contextlib.closing(one_ahead(table.chunks(size))) as chunks,
            contextlib.closing(one_ahead((c, pipeline.decide(c)) for c in chunks)) as results,
        ):
            for chunk, decided in results:
                refuse_negative_mistakes(changes, decided.matrices, chunk.index)
                rows += len(chunk)
                if plan and rows > len(plan.choices):
                    raise ValueError("The file changed while it was being read.")
                if plan:
                    decided = decided.following(plan, slice(rows - len(chunk), rows))
                summary.add(decided)
                texts = explainer.columns(chunk, decided, reasons) if explainer else []
                write([*_output(chunk, decided, numbers), *map(pd.Series, texts)])
                advance(len(chunk), f"{rows:,} rows")
            notes.note(*table.notes, *([note_on_renaming(renamed)] if renamed else []))
            pipeline.finish(notes)
    notes.announce()
    return [*summary.lines(), *(lines_on_limits(plan) if plan else ())]


def _plan(model: FittedModel, table: RawTable, size: int, trust: Sequence[str]) -> Plan | None:
    """Under limits, the decisions for all the rows, from a first pass that keeps only numbers."""
    costs = model.require_costs()
    if not costs.limits or costs.prices:
        return None
    pipeline = Pipeline(model, table.reader(chunked=True, trust=trust))
    parts, keys = [], []
    for chunk in table.chunks(size):
        decided = pipeline.decide(chunk)
        parts.append((decided.expected, decided.choices, costs.usages(decided.table)))
        keys.append(chunk[costs.group_columns(table.columns)])
    pipeline.finish(Notes())
    if not parts:
        return Plan(np.zeros(0, int), 0.0, 0.0, [], [])
    expected, unlimited, usages = map(np.concatenate, zip(*parts, strict=True))
    groups = table.reader().learn_keys(pd.concat(keys))
    constraints = costs.constraints(usages, groups, np.ones(len(usages)))
    return solve(expected, constraints, unlimited)


def _input_headings(
    table: RawTable, numbers: Container[str], renamed: Mapping[str, str]
) -> list[Heading]:
    headings = []
    for shown, name in zip(table.header, table.columns, strict=True):
        kind = pa.float64() if name in numbers else table.types.get(name, pa.string())
        headings.append(Heading(renamed.get(name, shown), renamed.get(name, name), kind))
    return headings


def _added_headings(model: FittedModel, added: Sequence[str]) -> list[Heading]:
    types = [
        pa.array(model.decisions).type,
        *[pa.float32()] * len(model.classes),
        *[pa.float64()] * (1 + len(model.decisions)),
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
