import numpy as np
import tensorflow as tf

import keras_costsens as kc
from keras_costsens.datasets.costsens_msd_genre.stored_tracks import StoredTracks


def test_a_resumed_run_sees_the_same_batches_under_a_global_seed_of_0():
    ids = np.array([f"track {number}" for number in range(20)])
    stored = tf.data.Dataset.from_tensor_slices({"id": ids, "features": np.arange(20)})
    examples = StoredTracks(ids, kc.pack(np.arange(20) % 2, 1 - np.eye(2)), stored=stored)

    def batches(epochs):
        return [x.tolist() for x, _ in examples.epochs(20, 1, 0, epochs).as_numpy_iterator()]

    tf.random.set_seed(0)
    try:
        first, second = batches(range(2))
        assert batches(range(1, 2)) == [second]
    finally:
        tf.random.set_seed(None)
    assert first != second and sorted(first) == sorted(second) == list(range(20))
