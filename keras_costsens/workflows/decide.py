"""`decide` on a table file, a chunk at a time."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence
from typing import IO

import numpy as np
import pandas as pd

from keras_costsens._utils.progress import progress_bar
from keras_costsens.decisions import decide, expected_cost
from keras_costsens.runtime.folder import TableModel
from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.labels import find_class
from keras_costsens.tables.encoding.features import novelty_notes
from keras_costsens.tables.files.writing import CsvWriter
from keras_costsens.tables.formulas.cost_table import CostTable, binary_entries
from keras_costsens.workflows.problem import Request


def decide_file(model: TableModel, request: Request, out: IO[str], progress: bool) -> list[str]:
    """Write each row with its decision, probabilities and expected cost. Returns notes."""
    encoding = model.network.encoding
    file, reader = request.open([column.name for column in encoding.columns], chunked=True)
    table = _costs(model, request, file.columns)
    kinds = {column.name: column for column in table.with_features(encoding.columns)}
    if missing := [name for name in kinds if names.lookup(name, file.columns) is None]:
        hint = names.suggestion(missing[0], [name for name in file.columns if name not in kinds])
        raise ValueError(f"{file.path} lacks the column {names.listing(missing)}. {hint}")

    added = ["decision", *(f"probability_{name}" for name in table.classes), "expected_cost"]
    writer = CsvWriter(out, _with_new_names(file.columns, added))
    novelties: collections.Counter[tuple[int, str]] = collections.Counter()
    decision_names, rows = np.array(table.decisions, object), 0
    with progress_bar("Deciding", None, progress) as advance:
        for chunk in file.chunks(2**21 // (len(table.decisions) * len(table.classes))):
            typed = reader.read(chunk, list(kinds.values()))
            positions, costs = encoding.positions(typed), table.matrices(typed)
            probabilities = model.network.probabilities(positions)
            decisions = decide(probabilities, costs)
            risk = expected_cost(probabilities, costs)[np.arange(len(chunk)), decisions]
            results = decision_names[decisions], *probabilities.T.astype("float32"), risk
            writer.write([*(chunk[name] for name in chunk), *map(pd.Series, results)])
            novelties.update(encoding.novelties(positions))
            rows += len(chunk)
            advance(len(chunk), f"{rows:,} rows")
    notes = [*file.notes, *reader.warnings, *novelty_notes(novelties)]
    if table is not model.costs:
        listed = (f"{decision} for {truth}: {text}" for decision, truth, text in table.entries)
        notes.append(f"Costs used: {'; '.join(listed)}.")
    return notes


def _costs(model: TableModel, request: Request, header: Sequence[str]) -> CostTable:
    """New formulas replace the cells that they name; a wholly new set of decisions, all cells."""
    old, classes = model.costs, [str(name) for name in model.classes]
    decisions = old.decisions if old else classes
    entries = [*request.entries, *binary_entries(request.binary, decisions, classes)]
    if not entries:
        if old is None:
            raise ValueError(
                "This model holds no cost formulas. Give --cost, or --cost-fp and -fn."
            )
        return old
    # The model's own spelling of a column comes first, so that it is read only once.
    own = [
        column.name for column in (*model.network.encoding.columns, *(old.columns if old else ()))
    ]
    spelled = {names.lookup(name, header) for name in own}
    columns = list(dict.fromkeys([*own, *(name for name in header if name not in spelled)]))
    entries = [(names.lookup(name, decisions) or name, *rest) for name, *rest in entries]
    named = {entry[0] for entry in entries}
    if old is None or (len(named) > 1 and not named & set(decisions)):
        return CostTable.parse(entries, classes, columns)
    replaced = {
        (decision, name)
        for decision, truth, _ in entries
        for name in (classes if truth == "*" else [find_class(truth, classes)])
    }
    for decision, truth in itertools.product(sorted(named - set(decisions)), classes):
        if (
            decision,
            truth,
        ) not in replaced:  # a slip of the pen would make a decision that is free
            raise ValueError(
                f"{decision!r} is a new decision beside {names.listing(decisions)}, so it needs a "
                f"cost for every class; there is none for {truth!r}."
            )
    kept = [entry for entry in old.entries if tuple(entry[:2]) not in replaced]
    table = CostTable.parse([*kept, *entries], classes, columns)
    return dataclasses.replace(table, decisions=list(dict.fromkeys([*decisions, *table.decisions])))


def _with_new_names(existing: Sequence[str], added: Sequence[str]) -> list[str]:
    header = list(existing)
    for name in added:
        while name in header:
            name += "_new"
        header.append(name)
    return header
