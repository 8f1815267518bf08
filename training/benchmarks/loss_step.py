"""Time of a training step of the paper's MLP with EDBD, over one with Keras's cross entropy."""

import time

import keras
import numpy as np
import tensorflow as tf

import keras_costsens as kc

STEPS, ROUNDS = 100, 61


def timer(loss: keras.losses.Loss, targets: np.ndarray, xla: bool):
    model = kc.models.mlp(24, 2, seed=0)
    # A small rate keeps the outputs from saturating, where denormal numbers would set the pace.
    model.compile(keras.optimizers.Adam(1e-6), loss, steps_per_execution=STEPS, jit_compile=xla)
    x = np.random.default_rng(0).normal(size=(100, 24)).astype("float32")
    data = tf.data.Dataset.from_tensors((x, targets.astype("float32"))).repeat()
    # Time the compiled steps alone: `fit` adds a set-up and a wait that depend on neither loss.
    model.fit(data, steps_per_epoch=STEPS, shuffle=False, verbose=0)
    batches = iter(data)

    def seconds_per_step() -> float:
        start = time.perf_counter()
        float(model.train_function(batches)["loss"])
        return (time.perf_counter() - start) / STEPS

    seconds_per_step()
    return seconds_per_step


def main() -> None:
    random = np.random.default_rng(0)
    labels, costs = random.integers(2, size=100), kc.costs.loan(random.random(100), 2)
    for xla in (False, True):
        stock = timer(keras.losses.CategoricalCrossentropy(), np.eye(2)[labels], xla)
        ours = timer(kc.EDBD(), kc.pack(labels, costs), xla)
        times = np.array([(stock(), ours()) for _ in range(ROUNDS)])
        stock_ms, our_ms = np.median(times, axis=0) * 1e3
        ratio = np.median(times[:, 1] / times[:, 0])
        print(
            f"XLA {xla}: cross entropy {stock_ms:.3f} ms, EDBD {our_ms:.3f} ms, ratio {ratio:.2f}"
        )


if __name__ == "__main__":
    main()
