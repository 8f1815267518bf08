"""Parquet as Spark, Hive and Impala write it."""

import datetime
import io

import pyarrow as pa
import pytest
from pyarrow import parquet

from keras_costsens.tabular.io.files.writing import Format, Heading, table_writer
from keras_costsens.tabular.io.raw_table import RawTable

END = datetime.datetime(9999, 12, 31, 23, 59, 59)


def save(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table(columns), path, **options)
    return path


def read(path, used=()):
    with RawTable(path, used) as file:
        file.require(used)
        return file.read()


def passed_through(path, form):
    with RawTable(path, ()) as file:
        headings = [Heading(name, name, kind) for name, kind in file.types.items()]
        with table_writer(out := io.BytesIO(), Format(form), headings) as write:
            for chunk in file.chunks():
                write([chunk[name] for name in chunk])
    path.with_suffix(".out").write_bytes(out.getvalue())
    return path.with_suffix(".out")


def test_int96_reaches_far_dates(tmp_path):
    times = [datetime.datetime(1, 1, 1), datetime.datetime(2024, 5, 1), END]
    columns = {"a": times, "b": [{"until": time} for time in times]}
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False, "row_group_size": 1}
    assert read(save(tmp_path / "t", columns, **options)).to_dict("list") == columns


def test_far_zoned_times_pass_through(tmp_path):
    last = int(END.replace(tzinfo=datetime.UTC).timestamp())
    times = pa.array([last * 1000, (last + 3600) * 1000], pa.timestamp("ms", "Europe/Berlin"))
    nested = pa.StructArray.from_arrays([times.take([0, 0])], ["until"])
    days = pa.array([0, last // 86_400 + 1], pa.date32())
    path = save(tmp_path / "t", {"a": times, "b": nested, "c": days})
    assert parquet.read_table(passed_through(path, "parquet")).equals(parquet.read_table(path))
    for form in ("csv", "xlsx"):
        cells = read(passed_through(path, form))
        assert cells["a"].tolist() == ["9999-12-31 23:59:59+00:00", "10000-01-01 00:59:59+00:00"]
        assert cells["c"].iloc[1] == "10000-01-01"


def test_bytes_are_text_if_they_can_be(tmp_path):
    words = pa.array([b"north", "süd".encode()])
    columns = {
        "plain": words,
        "coded": words.dictionary_encode(),
        "fixed": pa.array([b"DE", b"FR"], pa.binary(2)),
        "nested": [{"tags": [b"new"]}, None],
        "photo": [b"\xff\xd8", None],
    }
    path = save(tmp_path / "t", columns)
    cells = read(path, ["plain", "coded", "fixed"])
    assert cells["plain"].tolist() == cells["coded"].tolist() == ["north", "süd"]
    assert cells["fixed"].iloc[0] == "DE" and cells["nested"].iloc[0]["tags"][0] == "new"
    assert parquet.read_table(passed_through(path, "parquet")).equals(parquet.read_table(path))
    with pytest.raises(ValueError, match="'photo' has bytes that are not UTF-8"):
        read(path, ["photo"])


def test_a_folder_of_parts_and_partitions(tmp_path):
    save(tmp_path / "zip=007/city=A%2FB/part-0.parquet", {"a": [1, 2], "b": [None, None]})
    save(tmp_path / "zip=007/city=A%2FB/part-1.parquet", {"b": ["x"], "a": [3]})
    save(tmp_path / "zip=9/city=__HIVE_DEFAULT_PARTITION__/part-0", {"a": [4], "b": ["y"]})
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "zip=007/city=A%2FB/.part-0.parquet.crc").write_text("crc")
    cells = read(tmp_path)
    assert cells.index.tolist() == [1, 2, 3, 4]
    assert cells.fillna("").to_dict("list") == {
        "a": [1, 2, 3, 4],
        "b": ["", "", "x", "y"],
        "zip": ["007", "007", "007", "9"],
        "city": ["A/B", "A/B", "A/B", ""],
    }


@pytest.mark.parametrize(
    "name, columns, message",
    [
        ("_delta_log/checkpoint", {"a": [1]}, "is a Delta table"),
        ("old/part-0", {"a": [1]}, "old is not a Parquet file"),
        ("part-1", {"a": [1], "b": [1]}, "Only one of .* has the column 'b'"),
        ("part-1", {"a": ["x"]}, "do not fit together"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(tmp_path, name, columns, message):
    save(tmp_path / "part-0", {"a": [1]})
    save(tmp_path / name, columns)
    with pytest.raises(ValueError, match=message):
        read(tmp_path)
