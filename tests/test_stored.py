"""Files as earlier releases wrote them. Add to tests/stored; never regenerate what is there."""

import json
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from generated_msd import write_collection

import keras_costsens as kc
from tests.helpers import STORED


def test_a_model_folder_of_version_1(command, tmp_path):
    arguments = STORED / "folder_v1", STORED / "folder_v1_rows.csv", "--out", tmp_path / "out.csv"
    assert command("decide", *arguments)[0] == 0
    expected = pd.read_csv(STORED / "folder_v1_decisions.csv")
    released_columns = pd.read_csv(tmp_path / "out.csv").iloc[:, : expected.shape[1]]
    pd.testing.assert_frame_equal(released_columns, expected, rtol=1e-4)
    model = kc.CostSensitiveClassifier.load(STORED / "folder_v1")
    assert model.predict(expected).tolist() == expected["decision"].tolist()
    labels, costs = np.arange(len(expected)) % 2, [[0, 1], [1, 0]]  # the file's labels are text
    truth = kc.evaluate(labels, expected["probability_1"] > 0.5, costs)
    assert model.score(expected, labels, costs) == truth.savings


def test_a_model_folder_of_version_2():
    """Trees and a network, with statistics of a category and of a code, and a unit."""
    expected = pd.read_csv(STORED / "folder_v2_decisions.csv", keep_default_na=False)
    rows, added = expected.iloc[:, :-4], expected.iloc[:, -4:]
    for copies in (1, 20):  # few rows and many take different paths
        decided = kc.load(STORED / "folder_v2").decide(pd.concat([rows] * copies))
        pd.testing.assert_frame_equal(decided.iloc[: len(rows), :4], added, rtol=1e-4)
    in_keras = keras.saving.load_model(STORED / "folder_v2/model.keras").predict(rows, verbose=0)
    np.testing.assert_allclose(in_keras, added.iloc[:, 1:3], atol=1e-5)


def test_a_model_folder_of_version_3():
    """Trees under a prior, a named number, a late amount, a priced budget, and drift figures."""
    expected = pd.read_csv(STORED / "folder_v3_decisions.csv")
    rows, added = expected.loc[:, :"opened"], expected.loc[:, "decision":]
    model = kc.load(STORED / "folder_v3")
    pd.testing.assert_frame_equal(model.decide(rows, reasons=1)[list(added)], added, rtol=1e-4)
    assert (
        added["expected_cost"] > added.filter(like="expected_cost_").min(axis=1)
    ).any()  # priced
    with pytest.warns(UserWarning, match="'months' has moved far"):
        model.decide(rows.assign(months=36))
    in_keras = keras.saving.load_model(STORED / "folder_v3/model.keras").predict(rows, verbose=0)
    np.testing.assert_allclose(in_keras, added.filter(like="probability"), atol=1e-5)


def test_a_model_folder_of_version_4():
    """From Python, with `pos_label` and a matrix whose decisions have names."""
    expected = pd.read_csv(STORED / "folder_v4_decisions.csv")
    rows, added = expected.loc[:, :"région"], expected.loc[:, "decision":]
    pd.testing.assert_frame_equal(kc.load(STORED / "folder_v4").decide(rows), added, rtol=1e-4)


def test_a_model_folder_of_version_5():
    """With hashed categories, the digest of model.keras, and a limit for each day."""
    expected = pd.read_csv(STORED / "folder_v5_decisions.csv")
    rows, added = expected.loc[:, :"branch"], expected.loc[:, "decision":]
    model = kc.load(STORED / "folder_v5")
    pd.testing.assert_frame_equal(model.decide(rows), added, rtol=1e-4)
    with pytest.raises(ValueError, match="ten times"):
        model.decide(rows.assign(amount=10 * rows["amount"]))


def test_a_model_folder_of_version_6():
    """With its whole problem, a text, usual values and a monotone effect."""
    expected = pd.read_csv(STORED / "folder_v6_decisions.csv")
    rows, added = expected.loc[:, :"note"], expected.loc[:, "decision":]
    model = kc.load(STORED / "folder_v6")
    pd.testing.assert_frame_equal(model.decide(rows), added, rtol=1e-4)
    assert model.problem.increasing == ["amount"] and model.settings["members"] == "trees"
    in_keras = keras.saving.load_model(STORED / "folder_v6/model.keras").predict(rows, verbose=0)
    np.testing.assert_allclose(in_keras, added.filter(like="probability"), atol=1e-5)


@pytest.mark.parametrize("name", ["folder_v6_khmer", "folder_v7"])
def test_a_folder_with_its_report_and_a_script_that_version_7_splits_anew(name):
    expected = pd.read_csv(STORED / f"{name}_decisions.csv")
    model = kc.load(STORED / name)
    pd.testing.assert_frame_equal(model.decide(expected), expected.loc[:, "decision":], rtol=1e-4)
    assert model.report.summary.startswith("On 150 held-out rows") and model.report.to_html()


def test_an_older_folder_with_no_limit_on_the_epochs_can_be_fitted_again(tmp_path):
    path = shutil.copytree(STORED / "folder_v2", tmp_path / "model") / "model.json"
    description = json.loads(path.read_text())
    description["estimator"]["parameters"]["epochs"] = None
    path.write_text(json.dumps(description))
    assert kc.CostSensitiveClassifier.load(path.parent).epochs == 100


def test_a_keras_file_with_several_labels_and_a_link():
    model = keras.saving.load_model(STORED / "labels_v4.keras")
    stored = np.load(STORED / "labels_v4.npz")
    values = model.evaluate(stored["x"], [stored["y"]] * 2, verbose=0)
    np.testing.assert_allclose(values, stored["values"], rtol=1e-4)
    np.testing.assert_array_equal(model(stored["x"])[1], stored["decisions"])


def test_a_calibrated_keras_file():
    """With a full matrix behind logits, and the names of its classes."""
    model = keras.saving.load_model(STORED / "calibrated_v5.keras")
    stored = np.load(STORED / "calibrated_v5.npz")
    np.testing.assert_allclose(model(stored["x"]), stored["probabilities"], atol=1e-6)
    costs = kc.costs.ordinal(["low", "mid", "high"])
    report = kc.assess(model, (stored["x"], np.arange(10) % 4 - 1), costs, progress=False)
    assert report.to_dict()["test_rows"] == 7


def test_a_keras_file_with_every_loss_and_metric():
    model, stored = keras.saving.load_model(STORED / "all_v1.keras"), np.load(STORED / "all_v1.npz")
    values = model.evaluate(stored["x"], [stored["targets"]] * len(model.outputs), verbose=0)
    np.testing.assert_allclose(values, stored["values"], rtol=1e-4)


def test_prepared_data_of_version_1(tmp_path):
    """Five generated tracks. Preparing the same ones today gives the same split."""
    old = shutil.copytree(STORED / "msd_v1", tmp_path / "old")
    manual = write_collection(tmp_path / "manual", 5)
    for options in ({"data_dir": old}, {"data_dir": tmp_path / "new", "manual_dir": manual}):
        _, test = kc.datasets.load("msd_genre", standardize=False, **options)
        sums = sorted((x.sum(), target.sum()) for x, target in test.as_numpy_iterator())
        np.testing.assert_allclose(sums, [(-58009.0, 1), (23164.2, 138)], rtol=1e-4)
