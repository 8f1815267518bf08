import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import keras_costsens as kc
from keras_costsens.baselines import CostSensitiveTree
from tests.helpers import loans, problem, seeds


@given(seeds, st.sampled_from([(2, 2), (2, 3), (4, 4)]))
def test_a_stump_is_the_best_of_all_splits(seed, shape):
    labels, costs, _ = problem(seed, 40, *shape)
    X, outcomes = np.random.default_rng(seed).integers(9, size=(40, 3)), costs[range(40), :, labels]
    sides = (column <= value for column in X.T for value in range(9))
    best = min(outcomes[left].sum(0).min() + outcomes[~left].sum(0).min() for left in sides)
    stump = CostSensitiveTree(max_depth=1, leaf_price=0).fit(X, labels, costs)
    assert kc.evaluate(labels, stump.predict(X), costs).total_cost == pytest.approx(best)


def test_pruning_drops_what_does_not_carry_over():
    (X, y, costs), (X_new, y_new, costs_new) = loans(1500), loans(20_000, seed=1)
    grown, pruned = (CostSensitiveTree(leaf_price=p).fit(X, y, costs) for p in (0, "auto"))
    assert 1 < pruned.n_leaves_ < grown.n_leaves_
    before, after = (kc.evaluate(y_new, t.predict(X_new), costs_new) for t in (grown, pruned))
    assert after.savings > max(before.savings, 0.3)
    assert CostSensitiveTree(leaf_price=1).fit(X, y, costs).n_leaves_ == 1


def test_named_classes_come_back_named():
    X, y = np.arange(90.0)[:, None], np.repeat(["low", "mid", "high"], 30)
    tree = clone(CostSensitiveTree()).fit(X, y, 1 - np.eye(3))
    assert pickle.loads(pickle.dumps(tree)).predict(X).tolist() == y.tolist()


@pytest.mark.parametrize(
    "X, y, message",
    [
        ([[np.nan], [1], [2]], [0, 1, 1], "NaN"),
        ([[0], [1], [2]], [0, 1, 2], "2 classes, but `y` has 3"),
        ([[0], [1], [2]], [0, 0.5, 1], "`y`.*row 1"),
        ([[0], [1], [2]], [0, 1], "one row per row"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        CostSensitiveTree().fit(X, y, [[0, 5], [1, 0]])
