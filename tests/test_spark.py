"""`kc.spark.decide` on real PySpark, in local mode on the loopback address."""

import shutil

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from tests.helpers import STORED, loan_table, run_python

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("java"), reason="PySpark needs Java"),
]

SESSION = """
import os, sys
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
from pyspark.sql import SparkSession
import keras_costsens as kc
spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .config("spark.sql.execution.arrow.maxRecordsPerBatch", 37)
    .getOrCreate()
)
"""


@pytest.mark.parametrize("stored", ["folder_v1", "folder_v3"])  # the second has a stored price
def test_spark_decides_as_the_command_does(command, tmp_path, stored):
    table = loan_table(500).assign(decision="earlier", **{"class": 12, "a.b": 1})
    table["id"] = pd.array([None, *range(2**60, 2**60 + 499)], "Int64")
    table.loc[:5, "région"] = ["Ost", None] * 3
    table.to_csv(tmp_path / "rows.csv", index=False)
    folder, rows = STORED / stored, tmp_path / "rows.csv"
    assert command("decide", folder, rows, "--by-price", "--out", tmp_path / "command.csv")[0] == 0
    code = """
for name, infer in (("text", False), ("typed", True)):
    rows = spark.read.csv("rows.csv", header=True, inferSchema=infer).repartition(3)
    decided = kc.spark.decide(rows, sys.argv[1], by_price=True)
    assert [f.dataType for f in decided.schema][: len(rows.columns)] == [
        f.dataType for f in rows.schema
    ]
    decided.write.parquet(name)
assert kc.spark.decide(rows.limit(0), sys.argv[1], by_price=True).count() == 0
try:
    kc.spark.decide(rows.drop("rate"), sys.argv[1], by_price=True)
except ValueError as error:
    print(error)
assert "keras" not in sys.modules

import shutil, textwrap
shutil.copy("rows.csv", "loans.csv"), shutil.copytree(sys.argv[1], "model")
try:
    exec(textwrap.dedent(kc.spark.decide.__doc__.partition("::")[2]))
except ValueError as error:
    print(error)"""
    printed = run_python(SESSION + code, folder, cwd=tmp_path)
    has_limit = stored == "folder_v3"
    assert "no column 'rate'" in printed and ("Pass by_price=True" in printed) == has_limit
    expected = pd.read_csv(tmp_path / "command.csv", dtype={"id": "Int64"}).set_index("id")
    added = list(expected.columns[-7:])
    for name in ["text", "typed"] + ([] if has_limit else ["decisions"]):
        decided = pd.read_parquet(tmp_path / name, dtype_backend="numpy_nullable")
        decided = decided.astype({"id": "Int64"}).set_index("id").loc[expected.index]
        assert list(decided) == list(expected) and added[0] == "decision"
        pd.testing.assert_frame_equal(decided[added], expected[added], check_dtype=False, rtol=2e-6)


def test_times_are_read_as_in_training_whatever_the_zone_of_the_session(tmp_path):
    random = np.random.default_rng(0)
    moments = pd.Timestamp("2024-04-01") + pd.to_timedelta(random.integers(3000, size=300), "h")
    at_night = random.random(300) < np.where(moments.hour < 6, 0.8, 0.05)
    expected = []
    for name, zone in (("plain", ""), ("zoned", "Z")):
        table = pd.DataFrame({"opened": moments.strftime(f"%Y-%m-%dT%H:%M:%S{zone}")})
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        model = kc.CostSensitiveClassifier(members="trees", random_state=0).fit(table, at_night)
        model.save(tmp_path / name)
        expected.append(str(model.predict(table).tolist()))
    code = """
spark.conf.set("spark.sql.session.timeZone", "America/New_York")
for name in ("plain", "zoned"):
    rows = spark.read.csv(f"{name}.csv", header=True, inferSchema=True)
    print([row.decision for row in kc.spark.decide(rows, name).collect()])"""
    assert run_python(SESSION + code, cwd=tmp_path).splitlines() == expected
