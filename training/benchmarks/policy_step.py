"""Time of a training step with PolicyEDBD, over one with Keras's squared error.

Run from training/ as `python -m benchmarks.policy_step`. The two losses take turns in one process.
"""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from benchmarks.loss_step import seconds
from reporting import print_markdown

import keras_costsens as kc

ROUNDS, STEPS = 101, 50
# Features, hidden units, decisions, and rows in a batch.
CASES = {
    "64 and 64 units, as for the solvers": (100, (64, 64), 12, 96),
    "256 units on a text encoder's vectors": (384, (256,), 7, 128),
}


def prepare(case: str, ours: bool, xla: bool) -> Callable[[], None]:
    features, hidden, decisions, batch = CASES[case]
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((features,))])
    for units in hidden:
        model.add(keras.layers.Dense(units, "relu"))
        model.add(keras.layers.Dropout(0.2))
    model.add(keras.layers.Dense(decisions))
    random = np.random.default_rng(0)
    x = random.normal(size=(batch, features)).astype("float32")
    costs = random.lognormal(size=(batch, decisions)).astype("float32")
    loss = kc.losses.PolicyEDBD.for_costs(costs) if ours else "mse"
    model.compile(keras.optimizers.AdamW(1e-6), loss, steps_per_execution=STEPS, jit_compile=xla)
    # As in `fit`, the graph does not know the size of a batch.
    batches = iter(tf.data.Dataset.from_tensor_slices((x, costs)).batch(batch + 1).cache().repeat())
    model.make_train_function()
    return lambda: model.train_function(batches)["loss"].numpy()


def times(case: str, xla: bool) -> str:
    stock, ours = (prepare(case, is_ours, xla) for is_ours in (False, True))
    rounds = np.array([(seconds(stock), seconds(ours)) for _ in range(2 + ROUNDS)])[2:]
    milliseconds = np.median(rounds[:, 0]) / STEPS * 1e3
    return f"{np.median(rounds[:, 1] / rounds[:, 0]):.2f} (of {milliseconds:.2g} ms)"


if __name__ == "__main__":
    lines = ([case, *(times(case, xla) for xla in (False, True))] for case in CASES)
    print_markdown(["Time, beside squared error", "Without XLA", "With XLA"], lines)
