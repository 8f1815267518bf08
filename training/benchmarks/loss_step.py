"""Time and memory of a training step with BD or EDBD, over one with Keras's cross entropy.

Run from training/ as `python -m benchmarks.loss_step`. The two losses take turns in one process, so
that a busy machine slows both. Memory is measured on Linux, with a fresh process for each loss.
"""

import argparse
import dataclasses
import multiprocessing
import re
import time
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from reporting import print_markdown

import keras_costsens as kc

ROUNDS = 31
MEMORY_FACTOR = 16  # a batch this much larger dwarfs what the process itself takes


def segmenter(channels: int) -> keras.Model:
    layers = [
        keras.Input((64, 64, 3)),
        keras.layers.Conv2D(channels, 3, padding="same", activation="relu"),
        keras.layers.Conv2D(21, 3, padding="same", activation="softmax"),
    ]
    return keras.Sequential(layers)


def dense_layer() -> keras.Model:
    return keras.Sequential([keras.Input((512,)), keras.layers.Dense(1000, activation="softmax")])


@dataclasses.dataclass(frozen=True)
class Case:
    network: Callable[[], keras.Model]
    batch: int
    steps: int  # in one call
    packed: bool = False
    weighted: bool = False


CASES = {
    "segmentation, 16 channels, BD": Case(lambda: segmenter(16), 8, 2, weighted=True),
    "segmentation, 64 channels, BD": Case(lambda: segmenter(64), 8, 2, weighted=True),
    "segmentation, 16 channels, packed EDBD": Case(lambda: segmenter(16), 8, 2, packed=True),
    "1,000 classes, BD": Case(dense_layer, 256, 4),
    "the paper's MLP, packed EDBD": Case(lambda: kc.models.mlp(24, 2), 100, 100, packed=True),
}


def prepare(case: Case, ours: bool, xla: bool, n: float | None) -> Callable[[], None]:
    """A function that takes `case.steps` steps."""
    keras.utils.set_random_seed(0)
    random, model = np.random.default_rng(0), case.network()
    x = random.normal(size=(case.batch, *model.input_shape[1:])).astype("float32")
    *places, classes = model.output_shape[1:]
    labels = random.integers(classes, size=(case.batch, *places))
    stakes = random.lognormal(size=labels.shape).astype("float32")
    matrix = (random.uniform(1, 5, (classes, classes)) * (1 - np.eye(classes))).astype("float32")
    overrides = {} if n is None else {"n": n}
    if not ours:
        loss, targets = keras.losses.SparseCategoricalCrossentropy(), labels
    elif case.packed:
        loss = kc.EDBD.for_costs(matrix, **overrides)
        targets = kc.pack(labels, stakes[..., None, None] * matrix).astype("float32")
    else:
        loss, targets = kc.BD.for_costs(matrix, **overrides), labels
    # A small rate keeps the outputs from saturating, where denormal numbers would set the pace.
    optimizer = keras.optimizers.Adam(1e-6)
    model.compile(optimizer, loss, steps_per_execution=case.steps, jit_compile=xla)
    batch = (x, targets, stakes) if case.weighted else (x, targets)
    batches = iter(tf.data.Dataset.from_tensors(batch).repeat())
    # The compiled steps alone: `fit` adds a set-up and a wait that depend on neither loss.
    model.make_train_function()
    return lambda: model.train_function(batches)["loss"].numpy()


def seconds(steps: Callable[[], None]) -> float:
    start = time.perf_counter()
    steps()
    return time.perf_counter() - start


def times(case: Case, xla: bool, n: float | None) -> str:
    stock, ours = (prepare(case, is_ours, xla, n) for is_ours in (False, True))
    rounds = np.array([(seconds(stock), seconds(ours)) for _ in range(2 + ROUNDS)])[2:]
    milliseconds = np.median(rounds[:, 0]) / case.steps * 1e3
    return f"{np.median(rounds[:, 1] / rounds[:, 0]):.2f} (of {milliseconds:.3g} ms)"


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def peak_of_steps(name: str, ours: bool, xla: bool, n: float | None) -> float:
    """The most memory that the steps take, beyond the model and the data."""
    case = dataclasses.replace(CASES[name], batch=CASES[name].batch * MEMORY_FACTOR, steps=1)
    steps = prepare(case, ours, xla, n)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = megabytes("VmRSS")
    for _ in range(3):
        steps()
    return megabytes("VmHWM") - before


def memory(name: str, xla: bool, n: float | None) -> str:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        stock, ours = (pool.apply(peak_of_steps, (name, each, xla, n)) for each in (False, True))
    return f"{ours / stock:.2f} (of {stock:.0f} MB)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=float, help="in place of that of for_costs")
    n = parser.parse_args().n
    lines = (
        [name, *(times(case, xla, n) for xla in (False, True))] for name, case in CASES.items()
    )
    print_markdown(["Time, beside cross entropy", "Without XLA", "With XLA"], lines)
    names = [name for name, case in CASES.items() if case.weighted]
    lines = ([name, *(memory(name, xla, n) for xla in (False, True))] for name in names)
    print_markdown(["Memory, beside cross entropy", "Without XLA", "With XLA"], lines)


if __name__ == "__main__":
    main()
