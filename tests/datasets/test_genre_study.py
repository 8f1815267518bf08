import json
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorflow as tf
from generated_msd import write_collection

import keras_costsens as kc
from tests.helpers import outside


def test_the_papers_network():
    shapes = [tuple(w.shape) for w in kc.models.strided_convnet().weights if w.name == "kernel"]
    assert shapes == [(5, 5, 1, 8), (5, 5, 8, 16), (5, 5, 16, 32), (250 * 12 * 32, 100), (100, 13)]


@pytest.mark.slow
def test_the_network_learns_a_planted_signal(tmp_path):
    manual = write_collection(tmp_path / "manual", 208)
    study = kc.datasets.Study("msd_genre", epochs=5, manual_dir=manual, data_dir=tmp_path)
    table = study.compare(splits=1, losses=["EDBD"])
    assert table.query("rule == 'argmax'")["accuracy"].item() > 0.5  # chance is 1 in 13


@pytest.mark.slow
def test_fit_on_the_real_sample_resumes_after_a_kill(command, tmp_path):
    folders = "--manual-dir", outside("msd_sample"), "--data-dir", tmp_path, "--out", tmp_path / "m"
    arguments = ["fit", "msd_genre", "--epochs=3", *map(str, folders)]
    with subprocess.Popen([sys.executable, "-m", "keras_costsens", *arguments]) as process:
        while not list(tmp_path.glob("costsens_checkpoints/*/*.npz")):
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    assert not (tmp_path / "m").exists()
    status, _, err = command(*arguments)
    assert status == 0 and "resumed after epoch" in err
    assert len(json.loads((tmp_path / "m/report.json").read_text())["history"]["loss"]) == 3
    assert not list(tmp_path.glob("costsens_checkpoints/*"))
    served = tf.saved_model.load(tmp_path / "m/saved_model")
    outputs = served.decide(tf.zeros((2, 1000, 12)), tf.zeros((2, 13, 13)))
    np.testing.assert_array_equal(outputs["decision"], np.argmax(outputs["probabilities"], axis=1))
