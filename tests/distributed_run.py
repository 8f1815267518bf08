"""Trains on one device, on two, or as one of two workers, and prints the outcome as JSON."""

import json
import sys

import keras
import numpy as np
import tensorflow as tf

import keras_costsens as kc
from tests.helpers import loans

MATRIX = [[0, 5], [1, 0]]
LOSSES = {
    "EDBD": lambda: kc.EDBD(log_weight=0.1, from_logits=True),
    "BD": lambda: kc.BD(MATRIX, from_logits=True),
    "CE": lambda: kc.CE(from_logits=True),
    "EDCE": lambda: kc.EDCE(from_logits=True),
    "CDCE": lambda: kc.CDCE(MATRIX, from_logits=True),
    "ExpectedCost": lambda: kc.ExpectedCost(from_logits=True),
    "GEVCanonical": lambda: kc.GEVCanonical(0.2),
    "GEVLog": lambda: kc.GEVLog(0.1),
}


def parts(name):
    start = keras.initializers.Constant(0.1)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1, kernel_initializer=start)])
    kinds = kc.metrics.TotalCost, kc.metrics.AverageCost, kc.metrics.Savings
    metrics = [kind(from_logits=True) for kind in kinds]
    metrics.append(kc.metrics.OnLabels("accuracy", from_logits=True))
    return model, keras.optimizers.SGD(0.1), LOSSES[name](), metrics if name == "EDBD" else []


def batches():
    x, labels, costs = loans(96)
    return tf.data.Dataset.from_tensor_slices((x, kc.pack(labels, costs))).batch(32)


def by_fit(strategy, name):
    with strategy.scope():
        model, optimizer, loss, metrics = parts(name)
        model.compile(optimizer, loss, metrics=metrics)
    sharpen = [kc.callbacks.Sharpen(end=4)] if name == "BD" else []
    history = model.fit(batches(), epochs=2, shuffle=False, verbose=0, callbacks=sharpen).history
    return model, [values[-1] for values in history.values()]


def by_loop(strategy, name):
    with strategy.scope():
        model, optimizer, loss, metrics = parts(name)
        optimizer.build(model.trainable_variables)

    def step(x, targets):
        with tf.GradientTape() as tape:
            outputs = model(x, training=True)
            value = loss(targets, outputs)
        optimizer.apply(tape.gradient(value, model.trainable_variables), model.trainable_variables)
        for metric in metrics:
            metric.update_state(targets, outputs)

    run = tf.function(lambda batch: strategy.run(step, args=batch))
    for batch in strategy.experimental_distribute_dataset(batches()):
        run(batch)
    return model, [float(metric.result()) for metric in metrics]


def outcome(train, strategy):
    results = {name: train(strategy, name) for name in LOSSES}
    return {
        name: np.concatenate([*map(np.ravel, model.get_weights()), figures]).tolist()
        for name, (model, figures) in results.items()
    }


if __name__ == "__main__":
    if sys.argv[1] == "mirrored":
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
        train, strategy = by_fit, tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    else:
        train, strategy = by_loop, tf.distribute.MultiWorkerMirroredStrategy()
    assert strategy.num_replicas_in_sync == 2
    print(json.dumps(outcome(train, strategy)))
