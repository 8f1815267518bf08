"""Plain `model.fit` on JAX, alone or as one of several processes. Prints the outcome as JSON."""

import json
import sys

import jax
import keras
import numpy as np
import tensorflow as tf

import keras_costsens as kc
from tests.helpers import loans

if __name__ == "__main__":
    if len(sys.argv) > 1:
        address, index = sys.argv[1], int(sys.argv[2])
        jax.distributed.initialize(address, 2, index, coordinator_bind_address=address)
        keras.distribution.set_distribution(keras.distribution.DataParallel())
    x, labels, costs = loans(192)
    start = keras.initializers.Constant(0.1)
    layer = keras.layers.Dense(1, "sigmoid", kernel_initializer=start)
    model = keras.Sequential([keras.Input((4,)), layer])
    model.compile(
        keras.optimizers.SGD(0.1), kc.EDBD.for_costs(costs), metrics=[kc.metrics.Savings()]
    )
    data = tf.data.Dataset.from_tensor_slices((x, kc.pack(labels, costs))).batch(32)
    history = model.fit(data, epochs=3, shuffle=False, verbose=0).history
    print(json.dumps({**history, "weights": np.ravel(model.get_weights()[0]).tolist()}))
