"""The page on pretrained models, as it is written. It downloads two of them by name."""

import contextlib
import runpy
import types

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_costsens as kc
from tests.helpers import ROOT, examples

pytest.importorskip("keras_hub", exc_type=ImportError)
huggingface_hub = pytest.importorskip("huggingface_hub")
pytestmark = pytest.mark.slow
MODELS = "sentence-transformers/all-MiniLM-L6-v2", "timm/resnet18.a1_in1k"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """A fixture of the module runs before the network is shut for each test."""
    for name in MODELS:
        try:
            huggingface_hub.hf_hub_download(name, "model.safetensors")
        except Exception as error:  # its classes differ between its versions
            pytest.skip(f"cannot download {name}: {error}")
    with contextlib.chdir(tmp_path_factory.mktemp("pretrained")):
        with open("messages.csv", "w") as file, contextlib.redirect_stdout(file):
            runpy.run_path(ROOT / "datasets/messages.py", run_name="__main__")
        runpy.run_path(ROOT / "datasets/digit_folders.py", run_name="__main__")
        keras.utils.set_random_seed(0)
        names = {}
        exec("\n".join(examples(ROOT / "docs/pretrained.md")), names)
        yield types.SimpleNamespace(**names)


def check(model, features, labels, costs, served):
    decisions = kc.decide(model.predict(features, verbose=0), costs)
    assert np.mean(served == decisions) >= 0.995
    result = kc.evaluate(labels, decisions, costs)
    report = kc.assess(model, (features, labels), costs, progress=False).to_dict()
    assert report["total_cost"] == pytest.approx(result.total_cost, rel=0.02)
    assert result.savings > 0.25
    return decisions


def test_a_text_classifier_is_served_as_it_predicts(page):
    texts, labels = page.texts[1700:], page.labels[1700:]
    served = page.route(features=tf.constant(texts))["decision"].numpy()
    report = kc.assess(page.router, (texts, labels), progress=False)
    result = kc.evaluate(labels, served, page.costs)
    assert report.total_cost == pytest.approx(result.total_cost, rel=0.02) and result.savings > 0.25
    assert np.mean((served != labels)[served < 3]) < page.limit.at_most


def test_an_image_classifier_is_served_as_it_predicts(page):
    from ai_edge_litert.interpreter import Interpreter

    pixels, labels = next(page.test.rebatch(1000).as_numpy_iterator())
    loaded = tf.saved_model.load("served_reader")
    served = loaded.signatures["serving_default"](features=pixels)["decision"].numpy()
    decisions = check(page.reader, pixels, labels, page.digit_costs, served)
    prepared = page.network.preprocessor(pixels).numpy()
    on_device = Interpreter("reader.tflite").get_signature_runner()(features=prepared)
    assert np.mean(on_device["decision"] == decisions) >= 0.995
