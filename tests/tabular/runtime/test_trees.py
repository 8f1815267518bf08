"""Our trees give LightGBM's own numbers: in the runtime, in Keras and in a SavedModel."""

import keras
import lightgbm
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import keras_costsens as kc
from keras_costsens.tabular.encoding.bin_learning import learn_encoding
from keras_costsens.tabular.encoding.levels import MISSING, UNSEEN
from keras_costsens.tabular.estimator.classifier import fitted_model
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.runtime.members.blend import Blend
from keras_costsens.tabular.runtime.members.tree_layout import FEATURE, HIGH, LEFT
from keras_costsens.tabular.serving.blended_model import BlendedModel
from keras_costsens.tabular.training.boosters import forest_of
from tests.helpers import numpy, seeds

pytestmark = pytest.mark.filterwarnings(
    "ignore:Cells with", "ignore:Missing cells", "ignore:Infinite"
)


def shops(seed, rows=1500, classes=2):
    """A number with gaps, one without, a column of 50 categories and one of 200."""
    random = np.random.default_rng(seed)
    size, town, shop = (
        random.normal(size=rows),
        random.integers(50, size=rows),
        random.integers(200, size=rows),
    )
    gap, staff = random.random(rows) < 0.2, random.integers(12, size=rows)
    score = np.where(gap, 1, size) + 2 * (town % 7 == 0) + 2 * (shop % 5 == 0) + (staff > 5)
    frame = pd.DataFrame(
        {
            "size": np.where(gap, np.nan, size),
            "staff": staff.astype(float),
            "town": [f"t{number}" if number else "" for number in town],
            "shop": [f"s{number}" for number in shop],
        }
    )
    return frame, pd.qcut(score + random.logistic(size=rows) / 2, classes, labels=False)


def converted(seed, classes, leaves):
    """A booster, its forest, and positions with gaps, unseen categories and values on splits."""
    frame, labels = shops(seed, 600, classes)
    table = ColumnReader().learn(frame.drop(columns="shop"))
    encoding = learn_encoding(table)
    positions = encoding.positions(table)
    values, categorical = encoding.for_lightgbm(positions)
    options = {"num_leaves": leaves, "min_data_in_leaf": 2, "max_cat_to_onehot": 256, "verbose": -1}
    if classes > 2:
        options |= {"objective": "multiclass", "num_class": classes}
    data = lightgbm.Dataset(values, labels, categorical_feature=categorical)
    booster = lightgbm.train({"objective": "binary", **options}, data, 70)
    bias = np.zeros(1 if classes == 2 else classes)
    forest = forest_of([booster.model_to_string()], encoding, bias)

    random, splits = np.random.default_rng(seed), forest.nodes[:, :, : forest.plan.leaves - 1]
    for feature in (0, 1):
        highs = splits[(splits[..., FEATURE] == feature) & (splits[..., LEFT] > 0), HIGH]
        on_split = random.choice(highs[highs < 100], 100)
        positions[:200, feature] = [*on_split, *np.nextafter(on_split, np.float32("inf"))]
    positions[::9, 0], positions[::7, 2] = MISSING, UNSEEN
    expected = booster.predict(encoding.for_lightgbm(positions)[0]).reshape(len(positions), -1)
    return Blend(encoding, [forest], [1.0]), positions, expected


@settings(max_examples=12)
@given(seeds, st.sampled_from([2, 3, 5]), st.sampled_from([2, 8, 9, 31]))
def test_the_runtime_gives_lightgbms_probabilities(seed, classes, leaves):
    blend, positions, expected = converted(seed, classes, leaves)
    for rows in (len(positions), 150, 1):  # by tables of bits, and by signposts
        found = blend.probabilities(positions[:rows])[:, -expected.shape[1] :]
        np.testing.assert_allclose(found, expected[:rows], atol=2e-6)


@pytest.mark.any_backend
@pytest.mark.parametrize("classes", [2, 3])
def test_keras_gives_lightgbms_probabilities(classes, tmp_path):
    blend, positions, expected = converted(0, classes, 31)
    BlendedModel.of(blend).save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    for found in (numpy(model(positions)), model.predict(positions, 300, verbose=0)):
        np.testing.assert_allclose(found[:, -expected.shape[1] :], expected, atol=2e-6)


def test_a_gap_that_training_never_had_goes_with_the_average():
    blend, positions, _ = converted(0, 2, 8)
    gaps, averages = positions.copy(), positions.copy()
    gaps[:, 1], averages[:, 1] = MISSING, sum(blend.encoding.features[1].means)
    np.testing.assert_array_equal(blend.probabilities(gaps), blend.probabilities(averages))


def test_among_categories_it_goes_with_the_commonest():
    frame = pd.DataFrame({"c": ["a"] * 950 + ["b"] * 50})
    model = kc.CostSensitiveClassifier(members="trees", random_state=0).fit(frame, frame["c"])
    common, gap = model.predict_proba(pd.DataFrame({"c": ["a", None]}))
    np.testing.assert_array_equal(gap, common)


def test_the_runtime_keras_and_the_saved_model_agree(tmp_path):
    frame, labels = shops(0, classes=3)
    hints = np.where(frame.index % 2, labels, frame.index % 3)
    frame["till"] = 3.0 * (frame.index % 50) + hints  # a code, though a number
    frame.loc[::20, "shop"] = "NA"
    fitted = kc.CostSensitiveClassifier(random_state=0).fit(frame, labels)
    assert {member["kind"] for member in fitted.blend_} == {"trees", "networks"}
    tallies = fitted_model(fitted).blend.encoding.target_encodings
    assert [tally.column for tally in tallies] == ["shop", "till"]
    fitted.save(tmp_path)
    new = shops(1, 300)[0].assign(till=np.arange(300) / 2 - 5)
    new.loc[:99, "staff"] = np.arange(100) % 25 / 2  # the splits lie on the halves
    new.loc[100:109, ["town", "shop"]] = "new"
    new.loc[110:119] = np.nan, np.nan, "", "", np.nan
    new.loc[120:129, ["town", "shop", "till"]] = "NA", "NA", np.inf

    expected = kc.load(tmp_path).decide(new).iloc[:, 1:4]
    np.testing.assert_allclose(fitted.predict_proba(new[:150]), expected[:150], atol=2e-6)
    in_keras = keras.saving.load_model(tmp_path / "model.keras").predict(new, verbose=0)
    np.testing.assert_allclose(in_keras, expected, atol=2e-6)
    served = tf.saved_model.load(tmp_path / "saved_model")
    inputs = {name: tf.constant(new[name].to_numpy()) for name in new}
    outputs = served.signatures["serving_default"](**inputs)
    np.testing.assert_allclose(outputs["probabilities"], expected, atol=2e-6)


@pytest.mark.parametrize("rows", [2, 4, 12])
def test_rows_too_few_for_a_split_give_the_prior(rows, capfd):
    model = kc.CostSensitiveClassifier(members="trees", random_state=0)
    model.fit(np.arange(rows)[:, None] % 3, np.arange(rows) % 2)
    np.testing.assert_allclose(model.predict_proba(np.ones((250, 1))), 0.5, atol=0.15)
    assert not capfd.readouterr().out
