import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given

from keras_costsens.tabular.encoding.bin_learning import learn_encoding
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.serving import graph_columns as serving
from tests.helpers import seeds


def table(seed, words):
    random = np.random.default_rng(seed)
    moments = pd.to_datetime(random.integers(-3e9, 5e9, 60), unit="s")
    patterns = random.choice(["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "N/A"], 60)
    return pd.DataFrame(
        {
            "number": np.where(random.random(60) < 0.2, np.nan, 1e12 + random.normal(size=60)),
            "word": random.choice(words, 60),
            "date": [moment.strftime(p) for moment, p in zip(moments, patterns, strict=True)],
        }
    )


TRAINING = table(0, ["a b", "Ünï", "7", "", "İzmir", "ΒΟΛΟΣ"])
TYPED = ColumnReader().learn(TRAINING)
COLUMNS, ENCODING = TYPED.columns, learn_encoding(TYPED)


def in_graph(frame):
    raw = {name: tf.constant(frame[name].to_numpy()) for name in frame}
    return serving.positions(ENCODING, raw)


@given(seeds)
def test_the_graph_encodes_as_the_package_does(seed):
    frame = table(seed, [" A\u00a0 B ", "üNÏ", "7.0", "NULL", "new", "İzmir", "ΒΟΛΟΣ"])
    expected = ENCODING.positions(ColumnReader().read(frame, COLUMNS))
    np.testing.assert_allclose(in_graph(frame), expected, atol=1e-5)


def test_the_graph_refuses_a_date_that_is_not_iso():
    with pytest.raises(tf.errors.InvalidArgumentError, match="ISO"):
        in_graph(TRAINING.assign(date="01/02/2024"))


def test_input_names_are_distinct_identifiers():
    names = ["a b", "a-b", "A_b", "costs", "9x", "class", "金額", "名前"]
    inputs = serving.input_names([Column(name, "number") for name in names]).values()
    assert "class" not in inputs
    assert all(map(str.isidentifier, inputs))
    assert len({"costs", *map(str.lower, inputs)}) == len(names) + 1
