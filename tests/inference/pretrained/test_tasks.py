"""KerasHub tasks, tiny and with random weights: raw strings and pixels go into every call."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy import special

import keras_costsens as kc
from tests.helpers import STORED
from tests.inference.helpers import data_set, reloaded, served

keras_hub = pytest.importorskip("keras_hub", exc_type=ImportError)
pytestmark = pytest.mark.any_backend

RANDOM = np.random.default_rng(0)
WORDS = ["good", "bad", "film", "très", "long"]
TEXTS = [" ".join(RANDOM.choice(WORDS, RANDOM.integers(1, 5))) for _ in range(64)]
PIXELS = (RANDOM.random((64, 12, 10, 3)) * RANDOM.integers(256, size=(64, 1, 1, 3))).astype("uint8")
COSTS = kc.costs.with_review([[0, 2], [1, 0]], 0.5)


@pytest.fixture(autouse=True)
def no_check_of_calibration(monkeypatch):
    monkeypatch.setattr("keras_costsens.reports.miscalibration.recalibrated", lambda *_: None)


def text_task():
    hub = keras_hub.models
    tokenizer = hub.BertTokenizer(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])
    preprocessor = hub.BertTextClassifierPreprocessor(tokenizer, sequence_length=10)
    return hub.BertTextClassifier(hub.BertBackbone(10, 1, 1, 8, 8), 2, preprocessor)


def image_task(interpolation="bicubic"):
    hub = keras_hub.models
    converter = keras_hub.layers.ResNetImageConverter(
        image_size=(8, 8), scale=1 / 64, offset=-2, interpolation=interpolation
    )
    backbone = hub.ResNetBackbone([64], [3], [64], [1], [1], "basic_block")
    return hub.ResNetImageClassifier(backbone, 2, hub.ResNetImageClassifierPreprocessor(converter))


def with_labels(make, features):
    """A task whose logits are spread out on these features, and labels drawn by them."""
    keras.utils.set_random_seed(0)
    task = make()
    logits = task.predict(features, verbose=0)
    kernel, _ = (last := task.layers[-1]).get_weights()
    factor = 3 / np.std(logits[:, 1] - logits[:, 0])
    last.set_weights([factor * kernel, -factor * logits.mean(axis=0)])
    probabilities = special.softmax(task.predict(features, verbose=0), axis=1)
    return task, features, probabilities, np.random.default_rng(0).random(64) < probabilities[:, 1]


@pytest.fixture(scope="module")
def text():
    return with_labels(text_task, TEXTS)


@pytest.fixture(scope="module")
def image():
    return with_labels(image_task, PIXELS)


@pytest.fixture(params=["text", "image"])
def case(request):
    return request.getfixturevalue(request.param)


def total_cost(model, data):
    return kc.assess(model, data, COSTS, progress=False).to_dict()["total_cost"]


def cost_of(labels, probabilities):
    return pytest.approx(kc.evaluate(labels, kc.decide(probabilities, COSTS), COSTS).total_cost)


def as_served(features):
    return features if isinstance(features, list) else features.astype("float32")


def test_assess_judges_what_predict_gives(case):
    task, features, probabilities, labels = case
    forms = [(features, labels), data_set("single", features, labels)]
    if isinstance(features, list):
        as_a_loader_gives = [(tuple(features[:2]), labels[:2]), (tuple(features[2:]), labels[2:])]
        forms += [(pd.Series(features), labels), as_a_loader_gives]
    for data in forms:
        assert total_cost(task, data) == cost_of(labels, probabilities)


def test_tokens_in_place_of_strings_are_named(text):
    task, features, _, labels = text
    with pytest.raises(ValueError, match=r"task\.preprocessor = None"):
        total_cost(task, (task.preprocessor(features), labels))


def test_a_calibrated_task_reloads_and_still_takes_raw_inputs(case, tmp_path):
    task, features, probabilities, _ = case
    labels = probabilities[:, 1] > 0.9  # so that there is much to mend
    expected = kc.Calibrator(from_logits=True).fit(np.log(probabilities), labels)
    calibrated = kc.calibrate(task, (features, labels), class_names=["a", "b"], progress=False)
    calibrated = reloaded(calibrated, tmp_path)
    found = calibrated.predict(features, verbose=0)
    assert expected.method_ != "none" and calibrated.layers[-1].class_names == ["a", "b"]
    np.testing.assert_allclose(found, expected.predict_proba(np.log(probabilities)), atol=2e-3)
    again = kc.calibrate(calibrated, (features, labels), progress=False)
    assert total_cost(again, (features, labels)) == cost_of(
        labels, again.predict(features, verbose=0)
    )
    if keras.config.backend() == "tensorflow":
        np.testing.assert_allclose(calibrated(tf.constant(as_served(features))), found, atol=2e-3)
        outputs = served(calibrated, tmp_path, "saved_model", as_served(features), costs=COSTS)
        np.testing.assert_array_equal(outputs["decision"], kc.decide(found, COSTS))


@pytest.mark.tensorflow
def test_a_task_is_served_as_it_predicts(case, tmp_path):
    task, features, probabilities, _ = case
    found = served(task, tmp_path, "saved_model", as_served(features))["probabilities"]
    np.testing.assert_allclose(found, probabilities, atol=2e-3)


@pytest.mark.tensorflow
def test_onnx_holds_the_resizing(image, tmp_path):
    task, features, probabilities, _ = image
    found = served(task, tmp_path, "onnx", as_served(features), costs=COSTS)["probabilities"]
    np.testing.assert_allclose(found, probabilities, atol=2e-3)


@pytest.mark.tensorflow
def test_a_file_that_cannot_hold_the_preprocessing_says_how_to_do_without(image, tmp_path):
    task, features, probabilities, _ = image
    for refused, format in ((task, "litert"), (text_task(), "onnx"), (text_task(), "litert")):
        with pytest.raises(ValueError, match="preprocess=False"):
            kc.export(refused, tmp_path / "file", format)
    assert not list(tmp_path.iterdir())
    prepared = task.preprocessor(as_served(features)).numpy()
    found = served(task, tmp_path, "litert", prepared, costs=COSTS, preprocess=False)
    np.testing.assert_allclose(found["probabilities"], probabilities, atol=2e-3)


@pytest.mark.tensorflow
def test_pairs_of_sentences(text, tmp_path):
    task, _, _, labels = text
    pairs = TEXTS, TEXTS[::-1]
    calibrated = kc.calibrate(task, (pairs, labels), progress=False)
    expected = calibrated.predict(tf.data.Dataset.from_tensors((tuple(map(tf.constant, pairs)),)))
    assert total_cost(calibrated, (pairs, labels)) == cost_of(labels, expected)
    kc.export(calibrated, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    found = loaded.serving_default(*map(tf.constant, pairs))["probabilities"]
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.tensorflow
def test_a_task_without_its_preprocessor_takes_what_that_gave(tmp_path):
    task, features, probabilities, labels = with_labels(image_task, PIXELS)
    prepared, task.preprocessor = task.preprocessor(as_served(features)).numpy(), None
    assert total_cost(task, (prepared, labels)) == cost_of(labels, probabilities)
    found = served(task, tmp_path, "saved_model", prepared)["probabilities"]
    np.testing.assert_allclose(found, probabilities, atol=2e-3)


@pytest.mark.parametrize(
    "make, features, form",
    [(text_task, TEXTS, "arrays"), (image_task, PIXELS, "PyDataset")],
    ids=["text", "image"],
)
def test_train_takes_raw_inputs_and_scores_what_predict_gives(make, features, form, tmp_path):
    task, labels = make(), np.arange(64) % 2
    data, recipe = data_set(form, features, kc.pack(labels, COSTS)), kc.fitting.Recipe(epochs=2)
    options = {"validation": data, "metrics": ["accuracy"], "checkpoint_dir": tmp_path}
    history = kc.fitting.train(task, data, recipe=recipe, progress=False, **options)
    logits, best = task.predict(features, verbose=0), np.argmin(history["val_loss"])
    loss = float(task.loss(kc.pack(labels, COSTS), logits))
    assert history["val_loss"][best] == pytest.approx(loss, rel=1e-4)
    assert history["val_accuracy"][best] == np.mean(logits.argmax(axis=1) == labels)
    assert kc.fitting.train(task, data, recipe=recipe, progress=False, **options) == history


def test_a_stored_calibrated_task():
    """With its vocabulary, and a calibration that rescales and turns its logits."""
    model = keras.saving.load_model(STORED / "calibrated_task_v7.keras")
    stored = np.load(STORED / "calibrated_task_v7.npz")
    found = model.predict(stored["texts"].tolist(), verbose=0)
    np.testing.assert_allclose(found, stored["probabilities"], atol=2e-3)


def test_a_task_keeps_its_limit_in_its_file_and_its_export(text, tmp_path):
    task, features, _, labels = text
    limit = kc.MissLimit(1, "20%", decisions=[0, 2])
    model = kc.calibrate(task, (features, labels), COSTS, limits=limit, progress=False)
    model = reloaded(model, tmp_path)
    (use,) = kc.assess(model, (features, labels), progress=False).guarantees
    decisions = served(model, tmp_path, "saved_model", features)["decision"]
    assert use.price > 0 and np.mean(decisions[labels] != 1) == pytest.approx(use.rate)
