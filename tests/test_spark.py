"""`kc.spark.decide` on real PySpark, in local mode on the loopback address."""

import shutil

import pandas as pd
import pytest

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
    assert command("decide", folder, rows, "--out", tmp_path / "command.csv")[0] == 0
    code = """
for name, infer in (("text", False), ("typed", True)):
    rows = spark.read.csv("rows.csv", header=True, inferSchema=infer).repartition(3)
    decided = kc.spark.decide(rows, sys.argv[1])
    assert decided.schema.fields[: len(rows.columns)] == rows.schema.fields
    decided.write.parquet(name)
assert kc.spark.decide(rows.limit(0), sys.argv[1]).count() == 0
try:
    kc.spark.decide(rows.drop("rate"), sys.argv[1])
except ValueError as error:
    print(error)
assert "keras" not in sys.modules

import shutil, textwrap
shutil.copy("rows.csv", "loans.csv"), shutil.copytree(sys.argv[1], "model")
exec(textwrap.dedent(kc.spark.decide.__doc__.partition("::")[2]))"""
    assert "no column 'rate'" in run_python(SESSION + code, folder, cwd=tmp_path)
    expected = pd.read_csv(tmp_path / "command.csv", dtype={"id": "Int64"}).set_index("id")
    added = list(expected.columns[-7:])
    for name in ("text", "typed", "decisions"):
        decided = pd.read_parquet(tmp_path / name, dtype_backend="numpy_nullable")
        decided = decided.astype({"id": "Int64"}).set_index("id").loc[expected.index]
        assert list(decided) == list(expected) and added[0] == "decision_new"
        pd.testing.assert_frame_equal(decided[added], expected[added], check_dtype=False, rtol=2e-6)
