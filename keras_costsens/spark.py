"""Deciding on a Spark data frame. Needs the `spark` extra, and this package on every worker."""

import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

try:
    from pyspark.sql import DataFrame, functions, types
    from pyspark.sql.pandas.types import from_arrow_type
except ImportError as error:
    raise ImportError(
        'kc.spark needs PySpark: install the `spark` extra, as in pip install ".[spark]".'
    ) from error

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.io.added_columns import added_names, note_on_renaming, renamed_as_old
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.files.arrow_cells import as_series
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.problem.table_limits import describe
from keras_costsens.tabular.runtime.fitted_model import FittedModel
from keras_costsens.tabular.runtime.pipeline import Pipeline
from keras_costsens.tabular.storage.model_folder import read_folder

__all__ = ["decide"]

_UTC = ("UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00")


def decide(
    frame: DataFrame, folder: StrPath, *, by_price: bool = False, trust: str | Sequence[str] = ()
) -> DataFrame:
    """Add the cheapest decision to each row, lazily, as `keras-costsens decide` does.

    Args:
        frame: Has the model's columns, which are matched by name.
        folder: A model folder with its own costs. Only the driver reads it.
        by_price: Needed for a model with limits. A worker sees only some of the rows, so it decides
            each by the stored prices, which meet the limits on average only.
        trust: Columns, or "*" for all, that are right though mostly ten times off training's.

    Returns:
        The columns of `frame` as they were, and then `decision`, a `probability_CLASS` for each
        class, its `expected_cost`, and an `expected_cost_DECISION` for each decision. A column
        that has such a name already gets `_old` after it.

    Example:
        With a session `spark`, and a folder from `keras-costsens fit`::

            import keras_costsens as kc

            loans = spark.read.csv("loans.csv", header=True)
            kc.spark.decide(loans, "model").write.parquet("decisions")
    """
    if not isinstance(frame, DataFrame):
        raise ValueError(f"`frame` must be a Spark data frame. Received: {type(frame).__name__}.")
    model = read_folder(folder)
    if (limits := model.require_costs().limits) and not by_price:
        raise ValueError(
            f"This model has a limit of {describe(limits[0])}, which Spark's workers cannot "
            "keep to together. Pass by_price=True to meet it on average only, or decide on the "
            "whole table with `keras-costsens decide`."
        )
    added = added_names(model.classes, model.decisions)
    renamed = renamed_as_old(frame.columns, added, model.classes)
    if renamed:
        warnings.warn(note_on_renaming(renamed), stacklevel=2)
    header = [*(renamed.get(name, name) for name in frame.columns), *added]

    # `mapInArrow` fails on a name with a dot in it, so the columns go through it numbered.
    numbered = frame.toDF(*_numbers(len(frame.columns)))
    schema = types.StructType(list(numbered.schema.fields))
    decision, *figures = _numbers(len(header))[len(frame.columns) :]
    schema.add(decision, from_arrow_type(pa.array(model.decisions).type))
    for name in figures:
        schema.add(name, types.DoubleType())
    places = {}
    clocks: list[Any] = []
    for column in model.columns:
        place = frame.columns.index(names.find(column.name, frame.columns))
        if _needs_clock_time(column, frame, place):
            clock = functions.col(numbered.columns[place]).cast(types.TimestampNTZType())
            place = len(frame.columns) + len(clocks)
            clocks.append(clock.alias(f"clock_{place}"))
        places[column.name] = place
    trusted = names.find_trusted(trust, frame.columns)
    work = functools.partial(_decide_batches, model, places, len(frame.columns), trusted)
    return numbered.select("*", *clocks).mapInArrow(work, schema).toDF(*header)


def _needs_clock_time(column: Column, frame: DataFrame, place: int) -> bool:
    """Spark takes a time without a zone to be in the session's, and hands it on in UTC."""
    if not isinstance(frame.schema.fields[place].dataType, types.TimestampType):
        return False
    zone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    if zone in _UTC:
        return False
    if column.kind == "date" and column.zoned is None:
        raise ValueError(
            f"This model does not record whether {column.name!r} had a time zone, and Spark's "
            f"session is in {zone}. Set spark.sql.session.timeZone to UTC before reading the rows."
        )
    return not column.zoned


def _numbers(count: int) -> list[str]:
    return [f"column_{place}" for place in range(count)]


def _decide_batches(
    model: FittedModel,
    places: Mapping[str, int],
    width: int,
    trust: Sequence[str],
    batches: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """The first `width` columns are the user's."""
    pipeline = Pipeline(model, ColumnReader(trust=trust))
    kind = pa.array(model.decisions).type
    for batch in batches:
        cells = {name: as_series(batch.column(place)) for name, place in places.items()}
        decisions, *figures = pipeline.decide(pd.DataFrame(cells)).columns()
        columns = [*batch.columns[:width], pa.array(decisions, kind), *map(pa.array, figures)]
        yield pa.RecordBatch.from_arrays(columns, _numbers(len(columns)))
    notes = Notes()
    pipeline.finish(notes)
    notes.show_as_warnings(stacklevel=1)
