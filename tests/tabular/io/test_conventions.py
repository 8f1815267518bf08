"""A row means the same alone, in any batch and in any chunk."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import keras_costsens as kc
from keras_costsens.tabular.io import raw_table
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from tests.helpers import STORED, as_frame, seeds

GERMAN = str.maketrans(",.", ".,")


def styled_table(random, rows):
    """Text in a convention of each column's own, with many cells that do not show it."""
    text, truth = {}, {}
    for name in ("a", "b", "c"):
        cents = random.integers(1, 100, rows) * (random.random(rows) < 0.3)
        truth[name] = random.integers(900, 9000, rows) + np.r_[50, cents[1:]] / 100
        cells = pd.Series([f"{value:,.2f}".removesuffix(".00") for value in truth[name]])
        text[name] = cells.str.translate(GERMAN) if random.random() < 0.5 else cells
    for name in ("d", "e"):
        truth[name] = np.r_[19_750, random.integers(19_000, 20_000, rows - 1)]
        pattern = random.choice(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m.%d.%Y"])
        text[name] = pd.to_datetime(truth[name], unit="D").strftime(str(pattern))
    return pd.DataFrame(text), pd.DataFrame(truth).astype(float)


@given(seeds)
def test_a_row_reads_the_same_alone_and_in_any_batch(seed):
    random = np.random.default_rng(seed)
    text, truth = styled_table(random, 12)
    columns = ColumnReader().learn(text).columns
    for size in (1, 1, 2, 5):
        rows = random.choice(12, size, replace=False)
        reader = ColumnReader(delimiter=random.choice(["", ",", ";", "\t"]))
        pd.testing.assert_frame_equal(
            as_frame(reader.read(text.iloc[rows], columns)), truth.iloc[rows]
        )


@given(seeds)
def test_a_file_in_another_style_reads_the_same_in_any_chunks(seed):
    random = np.random.default_rng(seed)
    columns = ColumnReader().learn(styled_table(random, 12)[0]).columns
    text, truth = (table.iloc[::-1] for table in styled_table(random, 12))  # the evidence is last
    size = random.integers(1, 7)
    chunks = [text[start : start + size] for start in range(0, 12, size)]
    reader = ColumnReader(whole_table=lambda: chunks)
    pd.testing.assert_frame_equal(
        pd.concat(as_frame(reader.read(c, columns)) for c in chunks), truth
    )


def test_a_cell_is_read_as_in_training_unless_another_column_has_changed_its_style():
    training = pd.DataFrame({"amount": ["2.500,50", "1.234"], "rate": ["0.05", "0.07"]})
    columns = ColumnReader().learn(training).columns
    for rate in ("0.07", "7"):
        reader = ColumnReader()
        assert reader.read(training[1:].assign(rate=rate), columns)["amount"].item() == 1234
        assert not reader.warnings
    columns = ColumnReader().learn(training.assign(amount=["2500.5", "1234"])).columns
    with pytest.raises(ValueError, match=r"'1\.234' in row 1 could have a decimal mark"):
        ColumnReader().read(training[1:].assign(rate="0,07"), columns)


def test_a_code_is_the_same_category_whatever_its_neighbours():
    frame = pd.DataFrame({"code": [12345678901.0, 1.5]})
    typed = ColumnReader().learn(frame, {"code": "category"})
    alone = ColumnReader().read(frame[:1], typed.columns)
    assert as_frame(alone)["code"][0] == as_frame(typed)["code"][0]


def test_a_mix_of_units_is_refused_across_chunks_too():
    columns = ColumnReader().learn(pd.DataFrame({"rate": [0.1]})).columns
    reader = ColumnReader()
    reader.read(pd.DataFrame({"rate": ["5%"]}), columns)
    with pytest.raises(ValueError, match="mixes '%'"):
        reader.read(pd.DataFrame({"rate": ["5"]}), columns)


@pytest.mark.parametrize("cells_in_a_chunk", [1, 40, 10**6])
def test_decide_does_not_depend_on_the_chunks(command, tmp_path, monkeypatch, cells_in_a_chunk):
    monkeypatch.setattr(raw_table, "_CHUNK_CELLS", cells_in_a_chunk)
    rows = pd.read_csv(STORED / "folder_v1_rows.csv").assign(amount=[1234] * 19 + [2500.5])
    rows.to_csv(tmp_path / "plain.csv", index=False)
    rows.assign(amount=["1.234"] * 19 + ["2.500,50"]).to_csv(tmp_path / "german.csv", index=False)
    outputs = (command("decide", STORED / "folder_v1", path)[1] for path in tmp_path.iterdir())
    first, second = (pd.read_csv(io.StringIO(out)).drop(columns="amount") for out in outputs)
    pd.testing.assert_frame_equal(first, second)


def test_the_keras_model_passes_on_what_the_reader_has_to_say():
    frame = pd.DataFrame({"size": [*"12345678" * 5, "n/k"], "x": range(41)})
    with pytest.warns(UserWarning, match="the cell in row 40 is not one"):
        model = kc.models.tabular(frame)
    with pytest.warns(UserWarning, match="unseen category.*1 in 'size'"):
        model.encode(frame[:1].assign(size="9"))
