"""`kc.export`."""

from typing import Any

import keras

from keras_costsens._utils.atomic_files import StrPath, atomic_file
from keras_costsens.core import checks
from keras_costsens.core.named_cost_matrix import CostMatrix, check_shared_costs
from keras_costsens.core.output_folders import SAVED_MODEL, atomic_folder
from keras_costsens.inference.exporting.converters import to_litert, to_onnx
from keras_costsens.inference.exporting.endpoints import Forecast
from keras_costsens.inference.exporting.name_files import Names, known_names, write_names
from keras_costsens.inference.exporting.signatures import write_saved_model
from keras_costsens.inference.trained_model import TrainedModel

_CONVERTERS = {"onnx": to_onnx, "litert": to_litert}


def export(
    model: keras.Model,
    path: StrPath,
    format: str = "saved_model",
    *,
    costs: Any = None,
    output: str | int | None = None,
    from_logits: bool | None = None,
    link: Any = None,
    multi_label: bool | None = None,
    preprocess: bool = True,
    overwrite: bool = False,
) -> None:
    """Write `model` for another runtime, with its decisions. It appears whole or not at all.

    A SavedModel has two signatures. `serving_default(features)` gives `probabilities` `(N, K)`.
    `decide(features, costs)` takes costs `(N, D, K)` and gives `decision` `(N,)`, `probabilities`
    and `expected_cost` `(N, D)`. A model with several inputs takes them by their own names,
    and one from `kc.models.tabular` takes the raw columns.

    With `costs`, `serving_default` gives all three outputs from the features alone. A policy,
    which is compiled with `PolicyEDBD`, has only `serving_default`. That gives `decision`, and
    `expected_regret` `(N, D)`: what each decision should cost beyond the cheapest, without prices.

    An ONNX or a LiteRT file is `decide` alone, or with `costs` that `serving_default`. It cannot
    stop a call, so an example with NaN or infinity among its inputs gets the decision -1.

    A model from `kc.calibrate(limits=)` decides by its prices, and only under its own costs. Any
    names of the classes and the decisions go into the export.

    Args:
        model: A built model whose output is K probabilities, or that of class 1; or a policy.
        path: The folder or the file to create.
        format: `"saved_model"`, `"onnx"` (needs the `onnx` extra) or `"litert"`.
        costs: A matrix `(D, K)` to store, or `(L, D, 2)` for several labels. A data frame is
            matched with the class names that `kc.calibrate` has stored. By default, the matrix of
            the model's limits.
        output: The name or the number of the output, if the model has several.
        from_logits: Whether the outputs are logits. By default, as the compiled loss says.
        link: One of `kc.links`, if they are its scores. By default, that of a compiled GEV loss.
        multi_label: Whether they are `(N, L)`, one for each yes-or-no label. By default, as the
            compiled loss says. The costs are then `(N, L, D, 2)`, and the decisions `(N, L)`.
        preprocess: Whether a KerasHub task takes raw strings or pixels, as its `predict` does. If
            not, it takes what its preprocessor gives, which ONNX and LiteRT mostly need.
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
    trained = TrainedModel(
        model,
        "`kc.export`",
        from_logits=from_logits,
        link=link,
        multi_label=multi_label,
        output=output,
    )
    is_tabular = getattr(model, "reads_frames", False)
    if is_tabular and model.has_guarantee:
        raise ValueError(
            "This export would lose the prices of the table's guarantee. The folder that `save` "
            "writes has a saved_model that keeps them."
        )
    matrix = CostMatrix.of(costs)
    if costs is not None:
        costs = check_shared_costs(matrix.for_network(trained.class_names))
    if checks.check_choice(format, "format", ("saved_model", *_CONVERTERS)) == "saved_model":
        with atomic_folder(path, SAVED_MODEL, overwrite) as folder:
            if is_tabular:
                model.write_saved_model(folder, costs)
                write_names(folder, known_names(trained, matrix, costs))
            else:
                forecast = Forecast(trained, costs, preprocess)
                names = known_names(trained, matrix, forecast.stored_costs)
                write_saved_model(folder, model, forecast.endpoints(names.get("decisions")))
                write_names(folder, names)
        return
    if is_tabular:
        raise ValueError(
            f"A tabular model reads text and dates, which {format!r} cannot. Export it as a "
            "SavedModel, or save a model from `kc.fit` and decide with `kc.load`."
        )
    with atomic_file(path, overwrite) as file:
        forecast = Forecast(trained, costs, preprocess)
        names = known_names(trained, matrix, forecast.stored_costs)
        file.write_bytes(_converted(model, forecast, format, names))


def _converted(model: keras.Model, forecast: Forecast, format: str, names: Names) -> bytes:
    endpoint = forecast.portable_endpoint()
    without = (
        "To export it without its preprocessing, pass preprocess=False. The file then takes what "
        "the task's `preprocessor` gives."
    )
    if forecast.is_raw and any(spec.dtype == "string" for spec in endpoint.inputs):
        raise ValueError(f"{format!r} cannot hold the tokenizer of `model`. {without}")
    try:
        return _CONVERTERS[format](model, endpoint, names)
    except ValueError as error:
        if not forecast.is_raw:
            raise
        raise ValueError(f"{format!r} cannot hold `model` whole. {without} {error}") from error
