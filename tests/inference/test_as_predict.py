"""`calibrate`, `assess` and `export` run a model as its `predict` does, or stop."""

import collections

import keras
import numpy as np
import pytest
from keras import ops
from scipy import special

import keras_costsens as kc
from tests.inference.helpers import COSTS, TRUTH, X, Y, overconfident, reloaded, served

pytestmark = pytest.mark.any_backend
ON_LOGITS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


@pytest.fixture(autouse=True)
def no_check_of_calibration(monkeypatch):
    monkeypatch.setattr("keras_costsens.reports.miscalibration.recalibrated", lambda *_: None)


def total_cost(model, data=(X, Y), costs=COSTS, **options):
    report = kc.assess(model, data, costs, batch_size=320, progress=False, **options)
    return report.to_dict()["total_cost"]


def cost_of(probabilities, labels=Y, costs=COSTS):
    return pytest.approx(kc.evaluate(labels, kc.decide(probabilities, costs), costs).total_cost)


@keras.saving.register_keras_serializable("tests")
class Stepped(keras.Model):
    """Its layers give logits in the wrong order, which its `predict_step` mends."""

    def __init__(self, ending="logits", **kwargs):
        super().__init__(**kwargs)
        self.ending, self.network = ending, overconfident(None)
        self(X[:1])
        self.compile(loss=ON_LOGITS)

    def call(self, x):
        return ops.roll(self.network(x), 1, axis=-1)

    def predict_step(self, *arguments):
        result = super().predict_step(*arguments)
        if keras.config.backend() == "jax":
            return self.mended(result[0]), result[1]
        return self.mended(result)

    def mended(self, logits):
        logits = ops.roll(logits, -1, axis=-1)
        if self.ending == "mean":  # as over the mirror images of a picture
            return (ops.softmax(logits) + ops.softmax(logits)) / 2
        return ops.softmax(logits) if self.ending == "softmax" else logits

    def get_config(self):
        return {"ending": self.ending}


@pytest.mark.parametrize(
    "ending, options",
    [
        ("logits", {}),
        pytest.param("softmax", {}, marks=pytest.mark.tensorflow),
        ("mean", {"from_logits": False}),
    ],
)
def test_a_custom_predict_step(tmp_path, ending, options):
    model, probabilities = Stepped(ending), special.softmax(3 * X, axis=1)
    assert total_cost(model, **options) == cost_of(probabilities)
    calibrated = kc.calibrate(model, (X, Y), batch_size=320, progress=False, **options)
    calibrated = reloaded(calibrated, tmp_path)
    found = calibrated.predict(X, 320, verbose=0)
    assert np.abs(found - TRUTH).mean() < 0.03 and total_cost(calibrated) == cost_of(found)
    np.testing.assert_allclose(ops.convert_to_numpy(calibrated(X)), found, atol=1e-6)
    if keras.config.backend() == "tensorflow":
        outputs = served(model, tmp_path, "saved_model", X, **options)
        np.testing.assert_allclose(outputs["probabilities"], probabilities, atol=1e-6)
        outputs = served(calibrated, tmp_path, "saved_model", X, overwrite=True)
        np.testing.assert_allclose(outputs["probabilities"], found, atol=1e-6)


@pytest.mark.tensorflow
def test_a_step_that_seems_to_squash_the_logits_asks(tmp_path):
    for call in (total_cost, lambda model: kc.export(model, tmp_path)):
        with pytest.raises(ValueError, match=r"own `predict_step`.*from_logits=False"):
            call(Stepped("mean"))


def test_train_scores_what_the_loss_gets_and_not_what_the_step_makes_of_it():
    model, recipe = Stepped("mean"), kc.fitting.Recipe(epochs=1)
    history = kc.fitting.train(model, (X, Y), "CE", recipe, validation=(X, Y), progress=False)
    assert history["val_loss"] == pytest.approx([float(ON_LOGITS(Y, model(X)))], rel=1e-5)


@pytest.mark.tensorflow
def test_a_custom_predict_stops_unless_it_changes_nothing(tmp_path):
    class Scaling(keras.Sequential):
        def predict(self, x):
            return super().predict(self.factor * x, verbose=0)

    model = Scaling([keras.Input((3,)), overconfident()])
    calls = total_cost, lambda m: kc.calibrate(m, (X, Y)), lambda m: kc.export(m, tmp_path)
    model.factor = 1 / 255
    for call in calls:
        with pytest.raises(ValueError, match="cannot reproduce the model's own `predict`"):
            call(model)
    model.factor = 1
    assert total_cost(model) == cost_of(model.predict(X))
    kc.export(model, tmp_path)


def test_outputs_in_an_ordered_dict_go_by_name(tmp_path):
    features = keras.Input((3,))
    outputs = collections.OrderedDict(
        species=keras.layers.Identity()(features), colour=keras.layers.Softmax()(-features)
    )
    model = keras.Model(features, outputs)
    losses = {"species": ON_LOGITS, "colour": "sparse_categorical_crossentropy"}
    model.compile(loss=losses)
    data = X, {"colour": Y[::-1], "species": Y}
    assert total_cost(model, data, output="species") == cost_of(TRUTH)
    calibrated = kc.calibrate(model, data, output="species", batch_size=320, progress=False)
    assert np.abs(calibrated.predict_on_batch(X) - TRUTH).mean() < 0.03
    if keras.config.backend() == "tensorflow":
        found = served(model, tmp_path, "saved_model", X, output="species")["probabilities"]
        np.testing.assert_allclose(found, TRUTH, atol=1e-6)


@pytest.mark.tensorflow
def test_strings_go_into_a_model_that_has_its_own_text_layer(tmp_path):
    texts, labels = ["good film", "a bad film"] * 20, np.array([0, 1] * 20)
    words = keras.layers.TextVectorization(vocabulary=["good", "bad"], output_mode="multi_hot")
    model = keras.Sequential(
        [keras.Input((), dtype="string"), words, keras.layers.Dense(2, "softmax")]
    )
    costs, recipe = 1 - np.eye(2), kc.fitting.Recipe(learning_rate=0.5, epochs=5)
    for _ in range(2):  # the second run must know its checkpoint by the content of the strings
        data = ["".join(list(text)) for text in texts], kc.pack(labels, costs)
        kc.fitting.train(model, data, recipe=recipe, checkpoint_dir=tmp_path, progress=False)
    assert len(list(tmp_path.iterdir())) == 1
    calibrated = kc.calibrate(model, (np.array(texts), labels), progress=False)
    assert total_cost(calibrated, (texts, labels), costs) == 0
    found = served(calibrated, tmp_path, "saved_model", texts, costs=costs)["decision"]
    np.testing.assert_array_equal(found, labels)


@pytest.mark.tensorflow
@pytest.mark.parametrize("rows", [2, 3, 4, 7])
def test_no_number_of_rows_changes_what_the_costs_mean(rows):
    probabilities = special.softmax(3 * X[:rows], axis=1)
    assert total_cost(overconfident(), (X[:rows], Y[:rows])) == cost_of(probabilities, Y[:rows])
    tags, by_tag = X[:rows] > 0.5, kc.costs.binary(fp=1, fn=[1, 3, 9])
    found = total_cost(overconfident(None), (X[:rows], tags), by_tag, from_logits=True)
    assert found == cost_of(special.expit(3 * X[:rows]), tags, by_tag)


@pytest.mark.tensorflow
def test_the_pixels_of_an_image_share_its_costs():
    costs = COSTS * np.random.default_rng(0).uniform(1, 9, (40, 4, 1))
    images, masks = X.reshape(40, 4, 4, 3), Y.reshape(40, 4, 4)
    found = total_cost(overconfident(shape=(4, 4, 3)), (images, masks), costs)
    assert found == cost_of(special.softmax(3 * images, axis=-1), masks, costs)
