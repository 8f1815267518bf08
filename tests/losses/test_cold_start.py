"""`for_costs` trains from random weights about as well as cross entropy, or better."""

import keras
import numpy as np
import pytest
from sklearn.datasets import load_digits

import keras_costsens as kc
from keras_costsens.fitting import Recipe, train
from keras_costsens.losses.cold_start import cold_start_settings


def digits(random, unit, costs):
    x, labels = load_digits(return_X_y=True)
    wrong, rows = 1 - np.eye(10), len(labels)
    if costs == "mild":
        return x / unit, labels, wrong * random.uniform(1, 10, (10, 10)) * np.ones((rows, 1, 1))
    shape = {"1 to 10,000 by pair": (10, 10), "1 to 10,000 by example": (rows, 1, 1)}[costs]
    return x / unit, labels, wrong * 10 ** random.uniform(0, 4, shape) * np.ones((rows, 1, 1))


def rare(random):
    x = random.normal(size=(20_000, 8))
    labels = random.logistic(size=20_000) < 2 * x[:, 0] + x[:, 1] * x[:, 2] - 6.3  # about 1.5%
    return x, labels.astype(int), kc.costs.binary(fp=2, fn=random.lognormal(4, 1, 20_000))


PROBLEMS = {
    "raw digits": lambda random: digits(random, 1, "mild"),
    "scaled digits": lambda random: digits(random, 16, "mild"),
    "raw digits, wide costs": lambda random: digits(random, 1, "1 to 10,000 by pair"),
    "scaled digits, wide stakes": lambda random: digits(random, 16, "1 to 10,000 by example"),
    "rare class": rare,
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", PROBLEMS)
def test_savings_are_within_two_points_of_cross_entropy(name, seed):
    random = np.random.default_rng(seed)
    x, labels, costs = PROBLEMS[name](random)
    test, rows = np.array_split(random.permutation(len(x)), [len(x) // 3])
    as_plain_fit = {"patience": None, "sharpening": 0, "averaged_steps": 1}
    recipe = Recipe(batch_size=32, epochs=5 if name == "rare class" else 30, **as_plain_fit)
    savings = []
    for loss in (kc.CE(), kc.EDBD.for_costs(costs[rows])):
        model = kc.models.mlp(x.shape[1], costs.shape[-1], hidden=[64], seed=seed)
        train(model, (x[rows], kc.pack(labels[rows], costs[rows])), loss, recipe, progress=False)
        decisions = kc.decide(model(x[test]), costs[test])
        savings.append(kc.evaluate(labels[test], decisions, costs[test]).savings)
    print(f"{name}, seed {seed}: CE {savings[0]:.3f}, EDBD {savings[1]:.3f}")
    assert savings[1] > savings[0] - 0.02 and savings[0] > 0.2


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
