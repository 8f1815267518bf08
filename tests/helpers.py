import json
import os
import re
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import keras_costsens as kc
from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.checks.holdout import HoldOut

ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests" / "stored"
BLOCK_PACKAGE = "import sys; sys.modules['keras_costsens'] = None\n"

XLA = keras.config.backend() != "torch"  # there `jit_compile` means `torch.compile`

seeds = st.integers(0, 2**31 - 1)


def outside(relative):
    """A path under KERAS_COSTSENS_DATA; skips the test where there is none."""
    folder = os.environ.get("KERAS_COSTSENS_DATA")
    if not folder or not Path(folder, relative).exists():
        pytest.skip(f"needs {relative} under KERAS_COSTSENS_DATA")
    return Path(folder, relative).resolve()


def reference_values(name):
    lines = outside(f"../reference/{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


def run_python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def as_frame(table):
    """The values of a `TypedTable`."""
    columns = {
        name: cells if isinstance(cells, np.ndarray) else cells.lookup(cells.levels, None)
        for name, cells in table.values.items()
    }
    return pd.DataFrame(columns, table.rows)


def numpy(tensor):
    return np.asarray(keras.ops.convert_to_numpy(tensor))


def gradient(function, x):
    """Gradient of `sum(function(x))` on the current back end."""
    if keras.config.backend() == "jax":
        import jax

        return np.asarray(jax.grad(lambda value: function(value).sum())(jax.numpy.asarray(x)))
    if keras.config.backend() == "torch":
        x = keras.ops.convert_to_tensor(x).requires_grad_()
        function(x).sum().backward()
        return numpy(x.grad)
    import tensorflow as tf

    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        value = function(x)
    return tape.gradient(value, x).numpy()


def compiled(function):
    """`function` under XLA, on a back end that has it."""
    if keras.config.backend() == "jax":
        import jax

        return jax.jit(function)
    if keras.config.backend() == "torch":
        return function
    import tensorflow as tf

    return tf.function(function, jit_compile=True)


def problem(seed=0, rows=12, classes=3, decisions=None):
    """Random labels, costs and probabilities."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    costs = random.uniform(-1, 5, (rows, decisions or classes, classes))
    return labels, costs, random.dirichlet(np.ones(classes), rows)


def loans(rows=400, seed=0):
    """Features, labels and costs that a linear model can learn."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4)).astype("float32")
    labels = (random.random(rows) < 1 / (1 + np.exp(1 - 2 * x[:, 0] + x[:, 1]))).astype(int)
    costs = np.zeros((rows, 2, 2))
    costs[:, 0, 1], costs[:, 1, 0] = random.uniform(2, 8, rows), random.uniform(0.5, 2, rows)
    return x, labels, costs


def loan_table(rows=600, seed=0):
    """Numbers, gaps, a category and a date; the risk rises with the rate and in one region."""
    random = np.random.default_rng(seed)
    days = pd.to_timedelta(random.integers(900, size=rows), "D")
    income = random.lognormal(10.5, 0.5, rows).round()
    table = pd.DataFrame(
        {
            "amount": random.lognormal(8, 0.8, rows).round(2),
            "rate": random.uniform(0.03, 0.2, rows).round(4),
            "months": random.choice([12, 24, 36], rows),
            "Annual income": np.where(random.random(rows) < 0.1, np.nan, income),
            "région": random.choice(["Nord", "Süd", "West Side"], rows),
            "opened": (pd.Timestamp("2022-01-01") + days).strftime("%Y-%m-%d"),
        }
    )
    risk = 1 / (1 + np.exp(7 - 35 * table["rate"] - 2 * (table["région"] == "Süd")))
    return table.assign(status=np.where(random.random(rows) < risk, "default", "paid"))


def three_forms(model, folder, rows):
    """The probabilities of a saved table model: in the runtime, in Keras and in the SavedModel."""
    import tensorflow as tf

    model.save(folder)
    about = json.loads((folder / "model.json").read_text())
    inputs = {}
    for column, name in about["saved_model_inputs"].items():
        is_number = about["columns"].get(column, "number") == "number"
        values = rows[column].astype(float) if is_number else rows[column].fillna("").astype(str)
        inputs[name] = tf.constant(values.to_numpy())
    loaded = tf.saved_model.load(folder / "saved_model")
    return [
        kc.load(folder).decide(rows).filter(like="probability_").to_numpy(),
        keras.saving.load_model(folder / "model.keras").predict(rows, 4096, verbose=0),
        loaded.signatures["serving_default"](**inputs)["probabilities"].numpy(),
    ]


def loan_problem(fn="amount", fp="amount * rate", **fields):
    return kc.Problem("status", positive="default", cost_fn=fn, cost_fp=fp, **fields)


def held_out(table, test=None, **fields):
    """The checked rows of a table with a `status`, and the notes on them."""
    return HoldOut.of(table, loan_problem(**fields), test, notes := Notes()), notes
