"""What makes two runs the same, so that one resumes from the other's checkpoint."""

import keras
import numpy as np
import pytest

import keras_costsens as kc
from keras_costsens.fitting.run_identity import describe_run
from keras_costsens.fitting.streams import read_data
from keras_costsens.inference.trained_model import TrainedModel
from tests.helpers import loans

X, LABELS, COSTS = loans(6000)


class Scaled(keras.Model):
    def __init__(self, activation):
        super().__init__()
        self.hidden, self.last = keras.layers.Dense(3), keras.layers.Dense(2, "softmax")
        self.activation = activation

    def call(self, x):
        return self.last(self.activation(self.hidden(x)))


class Penalty(keras.Regularizer):
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, weights):
        return self.factor * keras.ops.sum(weights**2)


def leaky(slope):
    def activation(x):
        return keras.ops.leaky_relu(x, slope)

    return activation


def network(activation="relu", penalty=None, mean=0.0):
    scaling = keras.layers.Normalization(mean=mean, variance=1.0)
    hidden = keras.layers.Dense(3, activation, kernel_regularizer=penalty)
    features = keras.Input((4,))
    return keras.Model(features, keras.layers.Dense(2, "softmax")(hidden(scaling(features)) * 2))


def identity(model, features=X):
    model.compile("adam", kc.CE())
    model(X[:1])
    trained = TrainedModel(model, "this test")
    data = read_data((features, kc.pack(LABELS, COSTS)), trained, 3000, "data", False, True)
    return describe_run(model, "CE", kc.fitting.Recipe(), 0, data, None, [])


@pytest.mark.parametrize(
    "make, one, other",
    [
        (network, "relu", "tanh"),
        (lambda penalty: network(penalty=penalty), None, "l2"),
        (lambda mean: network(mean=mean), 0.0, 1.0),
        (lambda factor: network(penalty=Penalty(factor)), 0.1, 0.2),
        (lambda slope: network(leaky(slope)), 0.1, 0.2),
        (Scaled, keras.ops.relu, keras.ops.tanh),
    ],
)
def test_a_model_that_is_built_again_is_the_same_until_a_setting_differs(make, one, other):
    assert identity(make(one)) == identity(make(one)) != identity(make(other))


def test_the_last_row_of_the_data_counts():
    assert identity(network()) != identity(network(), np.r_[X[:-1], X[-1:] + 1])
