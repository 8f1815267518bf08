"""The core is light, and Keras still finds the classes."""

import pytest

from tests.helpers import STORED, run_python


@pytest.mark.slow
def test_only_networks_and_export_load_keras_or_tensorflow(tmp_path):
    code = """
import contextlib, pickle, sys
import keras_costsens as kc
from keras_costsens.cli import main
with contextlib.suppress(SystemExit):
    main(["fit", "--help"])
assert "pandas" not in sys.modules
import pandas as pd
assert main(["decide", *sys.argv[1:3], "--out", "out.csv"]) == 0
pickle.loads(pickle.dumps(kc.load(sys.argv[1]))).decide(pd.read_csv(sys.argv[2]))
assert not {"sklearn", "scipy"} & set(sys.modules)
costs = kc.costs.binary(fp=1, fn=5)
fitted = kc.linear.GEVCanonicalRegression(0.1, 1).fit([[0], [1], [2], [3]], [0, 1, 0, 1])
kc.evaluate([0, 1], kc.decide(fitted.predict_proba([[0], [3]]), costs), costs)
kc.report([0, 1], [0.1, 0.9], costs).to_html()
pd.read_csv(sys.argv[2]).assign(y=[0, 1] * 10).to_csv("labelled.csv", index=False)
assert main(["evaluate", "labelled.csv", "--model", sys.argv[1], "--label", "y"]) == 0
kc.pack([0], costs), kc.links.GEV(0.1).inverse([0.0]), kc.baselines, kc.savings_scorer
rows = kc.read_table("labelled.csv")
kc.CostSensitiveClassifier(members="trees").fit(rows[["rate"]], rows["y"]).predict(rows)
problem = kc.Problem("y", positive=1, cost_fn=2, cost_fp=1)
kc.fit(rows, problem, members="trees"), kc.fit(rows, problem.replace(probability="rate"))
assert not {"keras", "tensorflow", "jax"} & set(sys.modules)
sys.modules["matplotlib"] = None  # Keras loads it where it finds it, so absence is what is tested
assert fitted.to_keras().output_shape == (None, 1) and "tensorflow_datasets" not in sys.modules
print(type(sys.modules["keras"].models.load_model(sys.argv[1] + "/model.keras")).__name__)"""
    out = run_python(code, STORED / "folder_v1", STORED / "folder_v1_rows.csv", cwd=tmp_path)
    assert out.endswith("TabularModel\n")


@pytest.mark.slow
def test_a_keras_user_loads_nothing_of_the_tables_until_a_file_names_them():
    code = """
import sys, keras
import keras_costsens as kc
kc.EDBD, kc.metrics.Savings, kc.layers.Decide, kc.models.mlp, kc.fitting.train
kc.calibrate, kc.assess, kc.export, kc.report, kc.allocate
print([name for name in sys.modules if name.startswith("keras_costsens.tabular")])
print(type(keras.models.load_model(sys.argv[1])).__name__)"""
    assert run_python(code, STORED / "folder_v7/model.keras").split() == ["[]", "BlendedModel"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "imports",
    [
        "import keras; import keras_costsens",
        "import keras_costsens, importlib.util as u; u.find_spec('keras'); import tensorflow",
        "from keras_costsens.metrics import Savings",
        "from keras_costsens.models import mlp",
    ],
)
def test_load_model_finds_the_classes_whatever_is_imported_first(imports):
    code = f"""
{imports}
import keras, sys
for path in sys.argv[1:]:
    print(type(keras.models.load_model(path)).__name__)"""
    out = run_python(code, STORED / "all_v1.keras", STORED / "folder_v1/model.keras")
    assert out.split() == ["Functional", "TabularModel"]
