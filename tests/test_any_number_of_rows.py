"""What an argument means does not depend on the number of rows, whichever other length it meets."""

import itertools

import jax
import numpy as np
import pytest
import tensorflow as tf

import keras_costsens as kc

ROWS = range(1, 13)
SMALL = [(2, 2), (3, 2), (2, 3), (3, 3), (4, 3), (11, 10), (12, 2)]  # decisions and classes


def draw(shape, decisions, classes, cost_shape):
    random = np.random.default_rng([*shape, decisions, classes])
    costs = random.uniform(0, 5, (*cost_shape, decisions, classes))
    return random.integers(classes, size=shape), random.dirichlet(np.ones(classes), shape), costs


def check(labels, probabilities, given, costs, full, **options):
    """`given` is a form of the `probabilities`, and `full` has a matrix for each of them."""
    expected = np.einsum("...dk,...k->...d", full, probabilities)
    np.testing.assert_allclose(kc.expected_cost(given, costs, **options), expected, strict=True)
    decisions = kc.decide(given, costs, **options)
    np.testing.assert_array_equal(decisions, expected.argmin(axis=-1), strict=True)
    paid = full[(*np.indices(labels.shape), decisions, labels)].sum()
    assert kc.evaluate(labels, decisions, costs, **options).total_cost == pytest.approx(paid)
    return paid


def packed(labels, full):
    return np.concatenate([np.eye(full.shape[-1])[labels][..., None, :], full], axis=-2)


@pytest.mark.parametrize("decisions, classes", SMALL)
def test_classes(decisions, classes):
    for rows, is_shared in itertools.product(ROWS, (False, True)):
        labels, p, costs = draw((rows,), decisions, classes, () if is_shared else (rows,))
        full = np.broadcast_to(costs, (rows, decisions, classes))
        for given in [p, p[:, 1], p[:, 1:]] if classes == 2 else [p]:
            paid = check(labels, p, given, costs, full)
        for form in (labels, labels[:, None], np.eye(classes)[labels]):
            np.testing.assert_array_equal(kc.pack(form, costs), packed(labels, full))
        if rows in (1, 2, decisions):
            assert kc.report(labels, given, costs).to_dict()["total_cost"] == pytest.approx(paid)


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("decisions", [2, 3])
def test_several_labels(decisions, count):
    for rows in range(1, 6):
        labels, p, costs = draw((rows, count), decisions, 2, (count,))
        full = np.broadcast_to(costs, (rows, *costs.shape))
        paid = check(labels, p, p[..., 1], costs, full)
        options = {"multi_label": True} if rows == count == 2 else {}
        np.testing.assert_array_equal(kc.pack(labels, costs, **options), packed(labels, full))
        assert kc.report(labels, p[..., 1], costs).to_dict()["total_cost"] == pytest.approx(paid)


@pytest.mark.parametrize("size", [(4, 4), (3, 2), (2, 3), (3, 3)])
@pytest.mark.parametrize("decisions, classes", SMALL[:5])
def test_the_pixels_of_an_image_share_its_matrix(decisions, classes, size):
    for rows in range(1, 6):
        labels, p, costs = draw((rows, *size), decisions, classes, (rows,))
        labels[:, 0] = 1  # so that no mask is one-hot by chance
        full = np.broadcast_to(costs[:, None, None], (rows, *size, decisions, classes))
        paid = check(labels, p, p, costs, full)
        for form in (labels, labels[..., None], np.eye(classes)[labels]):
            np.testing.assert_array_equal(kc.pack(form, costs), packed(labels, full))
    assert kc.report(labels, p, costs).to_dict()["total_cost"] == pytest.approx(paid)


@pytest.mark.parametrize("classes", [2, 3])
def test_they_do_so_inside_a_graph(classes):
    labels, _, costs = draw((4, 4, 4), 3, classes, (4,))
    (in_tf_data,) = tf.data.Dataset.from_tensor_slices((labels, costs)).batch(4).map(kc.pack)
    for found in (in_tf_data, jax.jit(kc.pack)(labels, costs)):
        np.testing.assert_allclose(found, kc.pack(labels, costs), rtol=1e-6)


def test_under_jax_as_many_indices_as_classes_are_no_one_hot_row():
    labels, matrix = np.float32([0, 1]), [[0, 5], [1, 0]]
    np.testing.assert_array_equal(
        jax.jit(lambda y: kc.pack(y, matrix))(labels), kc.pack(labels, matrix)
    )


@pytest.mark.parametrize("rows", [2, 3, 4])
def test_multi_label_says_whose_matrices_those_of_two_classes_are(rows):
    labels, p, costs = draw((rows, 3), 2, 2, (rows,))
    steps = np.broadcast_to(costs[:, None], (rows, 3, 2, 2))
    np.testing.assert_array_equal(kc.pack(labels, costs, multi_label=False), packed(labels, steps))
    check(labels, p, p, costs, steps, multi_label=False)
    if rows != 3:
        with pytest.raises(ValueError, match="multi_label=False"):
            kc.pack(labels, costs)
    labels, p, costs = draw((rows, 5, 3), 2, 2, (3,))
    tags = np.broadcast_to(costs, (rows, 5, 3, 2, 2))
    np.testing.assert_array_equal(kc.pack(labels, costs, multi_label=True), packed(labels, tags))
    check(labels, p, p[..., 1], costs, tags, multi_label=True)


def test_multi_label_settles_two_rows_that_can_be_read_both_ways():
    labels, costs = np.array([[0, 1], [1, 0]]), kc.costs.binary(fp=1, fn=[2, 9])
    np.testing.assert_array_equal(kc.pack(labels, costs), kc.pack([1, 0], costs))
    assert kc.pack(labels, costs, multi_label=True).shape == (2, 2, 3, 2)
    assert kc.decide([[0.8, 0.2]] * 2, costs).tolist() == [0, 1]
    assert kc.decide([[0.8, 0.2]] * 2, costs, multi_label=True).tolist() == [[1, 1]] * 2


def test_one_row_of_packed_targets_is_no_cost_matrix():
    targets = kc.pack([0, 0, 1], [[0, 5], [1, 0]])
    for rows in (slice(1), slice(2), slice(3)):
        with pytest.raises(ValueError, match="packed targets"):
            kc.decide(np.full(3, 0.5)[rows], targets[rows])
        assert kc.decide(np.full(3, 0.5)[rows], kc.unpack(targets[rows])[1]).all()


def test_a_row_of_costs_for_each_example_is_named():
    with pytest.raises(ValueError, match="from_costcla"):
        kc.decide(np.full(20, 0.5), np.ones((20, 4)))
