import json
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_costsens as kc


@pytest.mark.slow
def test_edbd_with_bayes_decisions_beats_argmax_and_the_constant(command, data_dir):
    status, out, _ = command(
        "compare", "german_credit", "--splits", 2, "--json", "--data-dir", data_dir
    )
    rows = {(row["method"], row["rule"]): row for row in json.loads(out)["rows"]}
    losses = ("CE", "CDCE", "EDCE", "BD", "EDBD")
    assert status == 0
    assert {(name, rule) for name in losses for rule in ("bayes", "argmax")} < set(rows)
    best = rows["EDBD", "bayes"]
    assert best["total_cost"] < 0.45 * rows["CE", "argmax"]["total_cost"]
    assert best["total_cost"] < rows["constant", None]["total_cost"]
    assert best["total_cost_sd"] > 0 and rows["constant", None]["savings"] == 0


@pytest.mark.slow
def test_the_report_is_what_the_saved_models_do_on_raw_features(command, data_dir, tmp_path):
    arguments = "fit", "german_credit/monthly", "--out", tmp_path / "m", "--data-dir", data_dir
    status, out, _ = command(*arguments, "--epochs", 3)
    assert status == 0 and "constant" in out
    _, test = kc.datasets.load(arguments[1], data_dir=data_dir, batch_size=250)
    x, targets = next(iter(test))
    labels, costs = kc.unpack(targets)
    served = tf.saved_model.load(tmp_path / "m/saved_model")
    decisions = served.signatures["decide"](features=x, costs=costs)["decision"]
    model = keras.saving.load_model(tmp_path / "m/model.keras")
    np.testing.assert_array_equal(decisions, kc.decide(model(x), costs))
    report = json.loads((tmp_path / "m/report.json").read_text())
    assert report["total_cost"] == pytest.approx(kc.evaluate(labels, decisions, costs).total_cost)
    study = kc.datasets.Study(arguments[1], epochs=3, data_dir=data_dir)
    assert study.fit(tmp_path / "twin").to_dict()["total_cost"] == report["total_cost"]
    status, _, err = command(*arguments)
    assert status == 2 and "already exists" in err


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["compare", "german_credit/weekly"], "weekly"),
        (["compare", "german_credit", "--splits", "0"], "--splits"),
        (["compare", "german_credit", "--n", "1"], "--n must be"),
        (["compare", "german_credit", "--data-dir", __file__], "Cannot prepare"),
        (["fit", "german_credit"], "--out"),
        (["fit", "german_credit", "--out", f"{__file__}/model"], "is a file"),
        ([], "command"),
    ],
)
def test_a_mistake_gives_one_line(command, arguments, cause):
    status, out, err = command(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


@pytest.mark.slow
def test_tensorflow_and_tfds_add_nothing_to_that_line(tmp_path):
    arguments = [sys.executable, "-m", "keras_costsens", "compare", "msd_genre"]
    arguments += ["--data-dir", tmp_path, "--manual-dir", tmp_path]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr


@pytest.mark.any_backend
def test_fit_writes_what_the_back_end_can(command, data_dir, tmp_path):
    arguments = "--out", tmp_path, "--data-dir", data_dir, "--epochs", 1
    status, _, err = command("fit", "german_credit", *arguments)
    exported = keras.config.backend() == "tensorflow"
    assert status == 0 and keras.saving.load_model(tmp_path / "model.keras").built
    assert (tmp_path / "saved_model").exists() == exported == ("left out" not in err)
