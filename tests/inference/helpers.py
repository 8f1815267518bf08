import keras
import numpy as np
import pytest
from scipy import special

import keras_costsens as kc

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(0, 1.5, (640, 3)).astype("float32")
Y = (X + RANDOM.gumbel(size=X.shape)).argmax(axis=1)
TRUTH = special.softmax(X, axis=1)
COSTS = np.array([[0, 4, 2], [1, 0, 3], [2, 1, 0], [0.7, 0.7, 0.7]])


def overconfident(activation="softmax", shape=(3,), loss=None, units=3):
    """Its logits are three times the true ones."""
    model = keras.Sequential([keras.Input(shape), keras.layers.Dense(units, activation)])
    model.set_weights([3 * np.eye(3, units), np.zeros(units)])
    if loss is not None:
        model.compile(loss=loss)
    return model


class Shuffled(keras.utils.PyDataset):
    """Another order each time that it is read from the start."""

    def __init__(self, *arrays):
        super().__init__()
        self.arrays, self.random = arrays, np.random.default_rng(0)

    def __len__(self):
        return len(self.arrays[0]) // 64

    def __getitem__(self, index):
        if index == 0 or not hasattr(self, "order"):
            self.order = self.random.permutation(len(self.arrays[0]))
        return tuple(array[self.order[64 * index : 64 * (index + 1)]] for array in self.arrays)


def data_set(form, *arrays):
    """The arrays, shuffled, in one of the forms that Keras's `fit` takes."""
    if form == "arrays":
        return arrays
    if form == "PyDataset":
        return Shuffled(*arrays)
    if form == "loader":
        torch = pytest.importorskip("torch")
        rows = torch.utils.data.TensorDataset(*map(torch.as_tensor, arrays))
        return torch.utils.data.DataLoader(rows, 64, shuffle=True)
    import tensorflow as tf

    examples = tf.data.Dataset.from_tensor_slices(arrays).shuffle(1000, seed=0)
    return examples if form == "single" else examples.batch(64)


FORMS = ["arrays", "tf.data", "single", "PyDataset", "loader"]
FORMATS = ["saved_model", *(pytest.param(f, marks=pytest.mark.slow) for f in ("onnx", "litert"))]


def reloaded(model, folder):
    model.save(folder / "model.keras")
    return keras.saving.load_model(folder / "model.keras")


def served(model, folder, format, features, **options):
    path = folder / format
    kc.export(model, path, format, **options)
    return run_file(path, format, features=features)


def run_file(path, format, **inputs):
    if format == "onnx":
        import onnxruntime

        session = onnxruntime.InferenceSession(path)
        names = [output.name for output in session.get_outputs()]
        return dict(zip(names, session.run(None, inputs), strict=True))
    if format == "litert":
        from ai_edge_litert.interpreter import Interpreter

        return Interpreter(str(path)).get_signature_runner()(**inputs)
    import tensorflow as tf

    loaded = tf.saved_model.load(path)
    outputs = loaded.signatures["serving_default"](features=tf.constant(inputs["features"]))
    return {name: values.numpy() for name, values in outputs.items()}
