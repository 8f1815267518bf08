import json
import pickle
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_costsens as kc
from keras_costsens.tabular.storage.keras_file import read_blend
from tests.helpers import STORED, loan_table, loans, numpy, seeds

pytestmark = pytest.mark.filterwarnings("ignore:Cells with", "ignore:Missing cells")

FOLDER = STORED / "folder_v1"
ROWS = pd.read_csv(STORED / "folder_v1_rows.csv")
RELEASED = pd.read_csv(STORED / "folder_v1_decisions.csv").drop(columns=list(ROWS))


def as_released(model, rows):
    """The columns that the first release added."""
    return model.decide(rows).iloc[:, :4]


@pytest.mark.parametrize("dtype", [None, str, object])
def test_a_released_folder_gives_its_released_numbers(dtype):
    rows = pd.read_csv(STORED / "folder_v1_rows.csv", dtype=dtype).set_axis(range(50, 70))
    model = pickle.loads(pickle.dumps(kc.load(FOLDER)))
    pd.testing.assert_frame_equal(
        as_released(model, rows), RELEASED.set_axis(rows.index), rtol=2e-6
    )


@given(st.lists(st.integers(0, len(ROWS) - 1), max_size=30))
def test_a_row_gets_the_same_result_in_any_batch(rows):
    decided = as_released(kc.load(FOLDER), ROWS.iloc[rows])
    pd.testing.assert_frame_equal(decided, RELEASED.iloc[rows], rtol=2e-6, check_dtype=bool(rows))


def test_many_rows_in_many_threads():
    model, many = kc.load(FOLDER), pd.concat([ROWS] * 4000)
    with ThreadPoolExecutor(3) as pool:
        for decided in pool.map(as_released, [model] * 3, [many] * 3):
            pd.testing.assert_frame_equal(decided, pd.concat([RELEASED] * 4000), rtol=2e-6)


@pytest.mark.any_backend
@pytest.mark.parametrize("classes, hidden", [(2, (8, 4)), (3, (5,)), (4, ())])
def test_numpy_computes_what_keras_does(classes, hidden, tmp_path):
    model = kc.models.tabular(loan_table(300), classes, members=3, hidden=hidden, seed=0)
    random = np.random.default_rng(0)
    model.set_weights([random.normal(size=weight.shape) for weight in model.weights])
    model.save(tmp_path / "model.keras")
    positions = model.encode(
        loan_table(200, seed=1).assign(région=["Ost", "Süd", None, "Nord"] * 50)
    )
    network, in_keras = read_blend(tmp_path / "model.keras"), numpy(model(positions))
    np.testing.assert_allclose(network.probabilities(positions), in_keras, atol=1e-5)
    many = network.probabilities(np.tile(positions, (20, 1)))  # these go through a table
    np.testing.assert_allclose(many[:200], in_keras, atol=1e-5)


def test_a_model_from_python_decides_by_its_matrix_or_asks_for_costs(command, tmp_path):
    x, labels, costs = loans()
    for name, given_costs in (("matrix", costs[0]), ("rows", costs)):
        fitted = kc.CostSensitiveClassifier(members="trees", random_state=0)
        fitted.fit(x, labels, given_costs)
        fitted.save(tmp_path / name)
        decided = kc.load(tmp_path / name).decide(x, costs)
        assert decided["decision"].tolist() == fitted.predict(x, costs).tolist()
        np.testing.assert_array_equal(decided.iloc[:, 1:3], fitted.predict_proba(x))
    with pytest.raises(ValueError, match=r"Give `costs`\.$"):
        kc.load(tmp_path / "rows").decide(x)
    with pytest.raises(ValueError, match="one per example"):
        kc.load(tmp_path / "rows").decide(x, costs[:1])
    decided = kc.load(tmp_path / "matrix").decide(x)
    assert decided["decision"].tolist() == kc.decide(decided["probability_1"], costs[0]).tolist()
    pd.DataFrame(x).add_prefix("x").to_csv(tmp_path / "x.csv", index=False)
    assert "Give --cost" in command("decide", tmp_path / "rows", tmp_path / "x.csv")[2]
    assert "the matrix" in command("decide", tmp_path / "matrix", tmp_path / "x.csv")[2]
    notes = command("decide", tmp_path / "matrix", tmp_path / "x.csv", "--cost-fp", 2)[2]
    assert f"0 for 1: {costs[0, 0, 1]}; 1 for 0: 2." in notes
    one_row = {"x3": x[0, 3], "id": 7, "x0": x[0, 0], "x1": x[0, 1], "x2": x[0, 2]}
    pd.testing.assert_frame_equal(kc.load(tmp_path / "matrix").decide(one_row), decided[:1])


@given(seeds)
def test_a_damaged_folder_is_named_or_gives_the_same_numbers(tmp_path_factory, seed):
    folder = shutil.copytree(FOLDER, tmp_path_factory.mktemp("damaged") / "model")
    content, random = bytearray((FOLDER / "model.keras").read_bytes()), np.random.default_rng(seed)
    content[random.integers(len(content))] ^= 0xFF
    (folder / "model.keras").write_bytes(content)
    try:
        pd.testing.assert_frame_equal(as_released(kc.load(folder), ROWS), RELEASED, rtol=2e-6)
    except ValueError as error:
        assert "is damaged" in str(error)


def test_weights_of_another_shape_are_refused(tmp_path):
    shutil.copy(FOLDER / "model.json", tmp_path)
    with (
        zipfile.ZipFile(FOLDER / "model.keras") as old,
        zipfile.ZipFile(tmp_path / "model.keras", "w") as new,
    ):
        config = json.loads(old.read("config.json"))
        config["config"]["styles"] = config["config"]["styles"][:1]
        new.writestr("config.json", json.dumps(config))
        new.writestr("model.weights.h5", old.read("model.weights.h5"))
    with pytest.raises(ValueError, match="do not fit"):
        kc.load(tmp_path)
