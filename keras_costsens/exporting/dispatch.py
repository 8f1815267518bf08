"""`kc.export`."""

import keras

from keras_costsens._utils.files import StrPath
from keras_costsens._utils.folders import SAVED_MODEL, atomic_folder
from keras_costsens.exporting.saved_model import export_model
from keras_costsens.exporting.tables import export_table
from keras_costsens.models.table import TabularModel


def export(
    model: keras.Model, path: StrPath, *, from_logits: bool | None = None, overwrite: bool = False
) -> None:
    """Write `model` as a SavedModel that decides. It appears whole or not at all.

    It has two signatures. `serving_default(features)` gives `probabilities` `(N, K)`.
    `decide(features, costs)` takes costs `(N, D, K)` and gives `decision` `(N,)`, `probabilities`
    and `expected_cost` `(N, D)`. A model with several inputs takes them by their own names,
    and one from `kc.models.tabular` takes the raw columns.

    Args:
        model: A built model with one output: K probabilities, or the probability of class 1.
        path: The folder to create.
        from_logits: Whether the outputs are logits. By default, what the compiled loss says;
            the raw scores of a GEV loss go through its link.
        overwrite: Replace an exported model at `path`. Other files there are kept.

    Example:
        >>> import tempfile
        >>> import tensorflow as tf
        >>> import keras_costsens as kc
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     kc.export(kc.models.mlp(4, 2, hidden=[8]), folder)
        ...     loaded = tf.saved_model.load(folder)
        >>> sorted(loaded.signatures["decide"](features=tf.ones((1, 4)), costs=tf.ones((1, 2, 2))))
        ['decision', 'expected_cost', 'probabilities']
    """
    if keras.config.backend() != "tensorflow":
        raise RuntimeError(
            f"Export needs the TensorFlow back end, not {keras.config.backend()}. Save a .keras "
            "file, and load it in a process with KERAS_BACKEND=tensorflow."
        )
    with atomic_folder(path, SAVED_MODEL, overwrite) as folder:
        if isinstance(model, TabularModel):
            export_table(model, folder)
        else:
            export_model(model, folder, from_logits)
