"""`adapt=` puts the standardising inside the model."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import keras_costsens as kc
from tests.helpers import numpy

pytestmark = pytest.mark.any_backend

RANDOM = np.random.default_rng(0)
X = (RANDOM.normal(size=(50, 3)) * [1, 1e4, 0] + [0, 1e5, 7]).astype("float32")
Y = np.arange(50) % 2


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return X[index::2], Y[index::2]


def test_any_form_of_data_gives_the_network_of_standardised_features():
    pairs = tf.data.Dataset.from_tensor_slices((X, Y))
    standardised = (X - X.mean(axis=0)) / [*X.std(axis=0)[:2], 1]
    expected = numpy(kc.models.mlp(3, 2, hidden=[4], seed=0)(standardised))
    for data in (X, X.tolist(), pd.DataFrame(X), (X, Y), pairs, pairs.batch(16), Batches()):
        model = kc.models.mlp(3, 2, hidden=[4], adapt=data, seed=0)
        np.testing.assert_allclose(numpy(model(X)), expected, atol=1e-4)


@pytest.mark.parametrize("shape, axes", [((6, 4), 0), ((6, 4, 2), (0, 1, 2))])
def test_the_convolutional_network_standardises_each_channel(shape, axes):
    images = RANDOM.uniform(0, 255, (20, *shape)).astype("float32") * np.arange(1, shape[-1] + 1)
    model = kc.models.strided_convnet(shape, 3, adapt=images)
    copy = keras.Model.from_config(model.get_config())
    expected = (images - images.mean(axes)) / images.std(axes)
    np.testing.assert_allclose(numpy(copy.layers[1](images)), expected, atol=1e-4)


@pytest.mark.parametrize(
    "data, cause",
    [
        (lambda: X[:, :2], r"shape \(3,\)"),
        (lambda: X * np.nan, "finite"),
        (lambda: X[:0], "at least one"),
        (lambda: 3, "an array or a data set"),
        (lambda: tf.data.Dataset.from_tensor_slices(X).repeat(), "come to an end"),
    ],
)
def test_bad_data_is_named(data, cause):
    with pytest.raises(ValueError, match=f"`adapt` must.*{cause}"):
        kc.models.mlp(3, 2, adapt=data())
