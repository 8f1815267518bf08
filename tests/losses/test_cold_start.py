"""`for_costs` trains from random weights about as well as cross entropy, or better."""

import keras
import numpy as np
import pytest
from cold_starts import measure

import keras_costsens as kc
from keras_costsens.losses.cold_start import cold_start_settings


@pytest.mark.slow
@pytest.mark.parametrize("name", ["raw digits, wide costs", "rare class"])
def test_savings_are_within_two_points_of_cross_entropy(name):
    by_ce, by_edbd = measure(name, seed=0)
    assert by_edbd > by_ce - 0.02 and by_ce > 0.2


@pytest.mark.any_backend
def test_the_settings_do_not_depend_on_the_unit_and_can_be_overridden():
    matrix = np.array([[0, 9], [1, 0]])
    p, targets = np.float32([0.2, 0.7]), kc.pack([1, 0], matrix)
    expected = float(kc.EDBD(cost_scale=5, log_weight=1.64)(targets, p))
    in_cents = kc.EDBD.for_costs([matrix * 100] * 3)(kc.pack([1, 0], matrix * 100), p)
    assert float(in_cents) == pytest.approx(expected, rel=1e-5)
    assert float(kc.BD.for_costs(matrix)([1, 0], p)) == pytest.approx(expected, rel=1e-5)
    loss = kc.BD.for_costs(matrix, n=4, log_weight=0.1, from_logits=True)
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(loss))
    assert (copy.n, copy.log_weight, copy.cost_scale, copy.from_logits) == (4, 0.1, 5, True)
    assert kc.EDBD.for_costs([matrix, 0 * matrix]).log_weight == pytest.approx(1.64)
    assert kc.EDBD.for_costs(np.zeros((2, 2))).log_weight == 1


def test_many_classes_and_examples_get_the_bold_settings():
    stakes = np.random.default_rng(0).uniform(0, 9, (6000, 1, 1))
    costs = stakes * (1 - np.eye(40))
    bold, few = kc.EDBD.for_costs(costs), kc.EDBD.for_costs(costs[:100])
    assert (bold.n, bold.stakes_power, few.stakes_power) == (4, 0.5, 0) and few.log_weight > 1
    assert np.mean(bold.log_weight * np.sqrt(stakes / bold.cost_scale)) == pytest.approx(0.3)
    # Of a data set only a sample of the matrices is kept, but all its examples count.
    assert cold_start_settings(costs[:100], sampled=1 / 60)["stakes_power"] == 0.5
