import jax
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import keras_costsens as kc
from tests.helpers import problem, seeds

MATRIX = [[0, 5], [1, 0]]


@given(seeds, st.integers(2, 5), st.integers(0, 2))
def test_unpack_undoes_pack(seed, classes, extra):
    labels, costs, _ = problem(seed, 7, classes, classes + extra)
    one_hot, matrices = kc.unpack(kc.pack(labels, costs))
    np.testing.assert_array_equal(one_hot, np.eye(classes)[labels])
    np.testing.assert_array_equal(matrices, costs)


@pytest.mark.parametrize(
    "labels",
    [
        [0.0, 1.0, 1.0],
        [False, True, True],
        [[0], [1], [1]],
        [[1, 0], [0, 1], [0, 1]],
        pd.Series([0, 1, 1], index=[9, 4, 7], dtype="Int64"),
        pd.DataFrame({"bad": [0, 1, 1]}),
        tf.constant([0, 1, 1]),
    ],
)
def test_every_form_of_label_packs_alike(labels):
    for costs in (MATRIX, pd.DataFrame(MATRIX), [MATRIX] * 3, pd.Series([np.array(MATRIX)] * 3)):
        expected = [[[1, 0], *MATRIX], [[0, 1], *MATRIX], [[0, 1], *MATRIX]]
        np.testing.assert_array_equal(kc.pack(labels, costs), expected)


def test_soft_labels_and_sequences():
    assert kc.pack([[0.25, 0.75]], MATRIX)[0, 0].tolist() == [0.25, 0.75]
    assert kc.pack(np.zeros((4, 3)), MATRIX).shape == (4, 3, 3, 2)
    assert kc.pack(np.zeros((4, 2)), np.ones((4, 2, 2, 2))).shape == (4, 2, 3, 2)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("one_hot", [False, True])
def test_pack_inside_tf_data(batched, shared, one_hot):
    labels, costs, _ = problem()
    data = tf.data.Dataset.from_tensor_slices((np.eye(3)[labels] if one_hot else labels, costs))
    data = (data.batch(5) if batched else data).map(
        lambda y, c: kc.pack(y, costs[0] if shared else c)
    )
    packed = list((data.unbatch() if batched else data).as_numpy_iterator())
    np.testing.assert_array_equal(packed, kc.pack(labels, costs[0] if shared else costs))


@pytest.mark.parametrize("label, cost, name", [(2, 1.0, "labels"), (0, np.nan, "costs")])
def test_tf_data_refuses_bad_values(label, cost, name):
    data = tf.data.Dataset.from_tensors((label, [[0, cost], [1, 0]])).map(kc.pack)
    with pytest.raises(tf.errors.InvalidArgumentError, match=name):
        list(data)


@pytest.mark.parametrize(
    "labels, costs, message",
    [
        ([0, 2], MATRIX, "`labels` must be whole numbers from 0 to 1.*2 in row 1"),
        ([0, -1], MATRIX, "`labels`.*row 1"),
        ([0, 1, 0.5], MATRIX, "`labels`.*0.5 in row 2"),
        ([np.nan, 1], MATRIX, "`labels`.*row 0"),
        (["good", "bad"], MATRIX, "`labels` must be a regular array"),
        ([[1.0, 0], [1, 1]], MATRIX, "`labels` must be rows that sum to 1.*row 1"),
        ([0, 1], [MATRIX, [[0, np.nan], [1, 0]]], "`costs` must be finite.*row 1"),
        ([0, 1], [[0, np.inf], [1, 0]], "`costs` must be finite"),
        ([0, 1, 1], [MATRIX] * 2, r"`costs`.*\(3, 2, 2\).*\(2, 2, 2\)"),
        ([0, 1], [1, 5], "`costs` must have shape"),
    ],
)
def test_bad_input_is_named(labels, costs, message):
    with pytest.raises(ValueError, match=message):
        kc.pack(labels, costs)


def test_a_packed_array_beyond_memory_is_refused():
    costs = np.broadcast_to(1 - np.eye(1000), (10**6, 1000, 1000))
    with pytest.raises(MemoryError, match=r"tf\.data.*BD.*sample_weight"):
        kc.pack(np.zeros(10**6), costs)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("one_hot", [False, True])
def test_pack_under_jax_jit(shared, one_hot):
    labels, costs, _ = problem()
    given = np.eye(3)[labels] if one_hot else labels
    packed = jax.jit(lambda y, c: kc.pack(y, costs[0] if shared else c))(given, costs)
    np.testing.assert_allclose(packed, kc.pack(labels, costs[0] if shared else costs), rtol=1e-6)


def test_under_jax_jit_a_bad_label_is_nan_and_an_ignored_one_zero():
    packed = jax.jit(lambda y: kc.pack(y, MATRIX, ignore_class=-1))(np.array([1, 2, -1]))
    np.testing.assert_array_equal(packed.sum(axis=(1, 2)), [7, np.nan, 0])


@pytest.mark.parametrize("tags", [3, 9])
def test_a_length_that_equals_the_number_of_tags_is_no_class_axis(tags):
    labels, matrix = np.random.default_rng(0).integers(-1, tags, (6, tags)), 1 - np.eye(tags)

    def pack(labels):
        return kc.pack(labels, matrix, ignore_class=-1)

    expected = pack(labels.ravel()).reshape(6, tags, 1 + tags, tags)
    (in_tf_data,) = tf.data.Dataset.from_tensors(labels).map(pack)
    for packed in (pack(labels), pack(labels.astype(float)), in_tf_data, jax.jit(pack)(labels)):
        np.testing.assert_array_equal(packed, expected)


def test_two_one_hot_columns_of_integers_stay_one_hot_in_a_graph():
    (packed,) = tf.data.Dataset.from_tensors([[1, 0], [0, 1]]).map(lambda y: kc.pack(y, MATRIX))
    np.testing.assert_array_equal(packed, kc.pack([0, 1], MATRIX))


@pytest.mark.parametrize("labels", [[0, 1, 1], [1, 1, 1], [1, -1, 0], [[0.2, 0.8]] * 2 + [[1, 0]]])
def test_packed_targets_are_not_taken_for_costs(labels):
    targets, p = kc.pack(labels, MATRIX, ignore_class=-1), [0.1, 0.5, 0.9]
    calls = [
        lambda: kc.decide(p, targets),
        lambda: kc.evaluate([0, 1, 1], [0, 1, 1], targets),
        lambda: kc.pack([0, 1, 1], targets),
        lambda: kc.EDBD.for_costs(targets),
        lambda: kc.baselines.CostSensitiveTree().fit(np.eye(3), [0, 1, 1], targets),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"packed targets.*kc\.unpack"):
            call()


def test_costs_whose_first_row_is_0_and_1_are_costs():
    review = np.array([[[0, 1], [0.15, 0.15], [0.3, 0]], [[0, 0], [0.15, 0.15], [0.3, 0]]])
    assert kc.decide([0.4, 0.4], review).tolist() == [1, 0]
    assert kc.decide([0.01, 0.99], review[[0, 0]]).tolist() == [0, 2]
    for_all = np.array([[[0, 1], [0, 0.2], [refusal, 0]] for refusal in (0.1, 0.3, 0.2)])
    assert kc.decide([0.1, 0.2, 0.9], for_all).tolist() == [1, 1, 2]
