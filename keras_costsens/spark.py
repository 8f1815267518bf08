"""Deciding on a Spark data frame. Needs the `spark` extra, and this package on every worker."""

import functools
import warnings
from collections.abc import Iterator, Mapping

import pandas as pd
import pyarrow as pa

try:
    from pyspark.sql import DataFrame, types
    from pyspark.sql.pandas.types import from_arrow_type
except ImportError as error:
    raise ImportError(
        'kc.spark needs PySpark: install the `spark` extra, as in pip install ".[spark]".'
    ) from error

from keras_costsens._utils.files import StrPath
from keras_costsens.runtime.folder import read_folder
from keras_costsens.runtime.model import TrainedModel
from keras_costsens.runtime.pipeline import Pipeline, added_names
from keras_costsens.runtime.pricing import decision_type, own_decisions
from keras_costsens.tables.cells import names
from keras_costsens.tables.files.parquet import ParquetSource

__all__ = ["decide"]


def decide(frame: DataFrame, folder: StrPath) -> DataFrame:
    """Add the cheapest decision to each row, lazily, as `keras-costsens decide` does.

    Args:
        frame: Has the model's columns, which are matched by name.
        folder: A model folder with its own costs. Only the driver reads it.

    Returns:
        The columns of `frame` as they were, and then `decision`, a `probability_CLASS` for each
        class, its `expected_cost`, and an `expected_cost_DECISION` for each decision.

    Example:
        With a session `spark`, and a folder from `keras-costsens fit`::

            import keras_costsens as kc

            loans = spark.read.csv("loans.csv", header=True)
            kc.spark.decide(loans, "model").write.parquet("decisions")
    """
    if not isinstance(frame, DataFrame):
        raise ValueError(f"`frame` must be a Spark data frame. Received: {type(frame).__name__}.")
    model = read_folder(folder)
    header = [*frame.columns, *added_names(model, own_decisions(model), frame.columns)]
    places = {
        column.name: header.index(names.find(column.name, frame.columns))
        for column in model.columns
    }
    # `mapInArrow` fails on a name with a dot in it, so the columns go through it numbered.
    numbered = frame.toDF(*_numbers(len(frame.columns)))
    schema = types.StructType(list(numbered.schema.fields))
    decision, *figures = _numbers(len(header))[len(frame.columns) :]
    schema.add(decision, from_arrow_type(decision_type(model)))
    for name in figures:
        schema.add(name, types.DoubleType())
    work = functools.partial(_decide_batches, model, places)
    return numbered.mapInArrow(work, schema).toDF(*header)


def _numbers(count: int) -> list[str]:
    return [f"column_{place}" for place in range(count)]


def _decide_batches(
    model: TrainedModel, places: Mapping[str, int], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    pipeline, kind = Pipeline(model), decision_type(model)
    for batch in batches:
        cells = {name: ParquetSource.series(batch.column(place)) for name, place in places.items()}
        decisions, *figures = pipeline.decide(pd.DataFrame(cells)).columns()
        columns = [*batch.columns, pa.array(decisions, kind), *map(pa.array, figures)]
        yield pa.RecordBatch.from_arrays(columns, _numbers(len(columns)))
    for note in pipeline.notes():
        warnings.warn(note, stacklevel=1)
