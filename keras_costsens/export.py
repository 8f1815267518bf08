"""SavedModels that decide, and that need nothing but TensorFlow to run."""

from typing import Any

import keras
from keras import ops

from keras_costsens import _tensors
from keras_costsens._files import StrPath, atomic_folder
from keras_costsens._tensors import Tensor
from keras_costsens.decisions import bayes_rule, expectation
from keras_costsens.models.table import TabularModel
from keras_costsens.tables.cost_table import CostTable


def export(
    model: keras.Model, path: StrPath, *, from_logits: bool | None = None, overwrite: bool = False
) -> None:
    """Write `model` as a SavedModel. The folder appears whole or not at all.

    It has two signatures. `serving_default(features)` gives `probabilities` `(N, K)`.
    `decide(features, costs)` takes costs `(N, D, K)` and gives `decision` `(N,)`, `probabilities`
    and `expected_cost` `(N, D)`. A model with several inputs takes them by their own names,
    and one from `kc.models.tabular` takes the raw columns.

    Args:
        model: A built model with one output: K probabilities, or the probability of class 1.
        path: The folder to create.
        from_logits: Whether the outputs are logits. By default, what the compiled loss says;
            the raw scores of a GEV loss go through its link.
        overwrite: Replace an exported model at `path`.
    """
    tf = require_tensorflow()
    if isinstance(model, TabularModel):
        with atomic_folder(path, overwrite) as folder:
            export_table(model, folder)
        return
    features = _input_specs(model)
    compiled = getattr(model, "loss", None) if from_logits is None else None
    loss = next(iter(keras.tree.flatten(compiled)), None)
    link = getattr(loss, "link", None)
    from_logits = bool(from_logits or getattr(loss, "from_logits", False))
    dtype = _tensors.wide_dtype(model.dtype_policy)
    structure = model.input if getattr(model, "inputs", None) and len(features) > 1 else None

    def probabilities_of(*inputs: Tensor) -> Tensor:
        given = inputs[0] if structure is None else keras.tree.pack_sequence_as(structure, inputs)
        outputs = keras.tree.flatten(model(given, training=False))
        if len(outputs) != 1:
            raise ValueError(f"`model` must have one output. Received: {len(outputs)} outputs.")
        output = ops.cast(outputs[0], dtype)
        output = output[:, None] if len(output.shape) == 1 else output
        return _tensors.probabilities(link.inverse(output) if link else output, from_logits)

    def serve(*inputs: Tensor) -> dict[str, Tensor]:
        return {"probabilities": probabilities_of(*inputs)}

    def decide(*inputs: Tensor) -> dict[str, Tensor]:
        return decision_outputs(probabilities_of(*inputs[:-1]), inputs[-1])

    shape = tf.function(probabilities_of).get_concrete_function(*features).output_shapes
    costs = tf.TensorSpec((None, *shape[1:-1], None, shape[-1]), dtype, name="costs")
    with atomic_folder(path, overwrite) as folder:
        endpoints = {"serving_default": (serve, features), "decide": (decide, [*features, costs])}
        write_saved_model(folder, model, endpoints)


def export_table(
    model: TabularModel, folder: StrPath, formulas: CostTable | None = None
) -> dict[str, str]:
    """Write a SavedModel that takes raw columns, and return the input name of each.

    Given `formulas`, `serving_default` computes the costs from the columns and decides as well.
    """
    tf = require_tensorflow()
    from keras_costsens.tables import serving

    features = model.encoding.columns
    columns = formulas.with_features(features) if formulas else features
    specs = serving.input_specs(columns)

    def by_name(inputs: tuple[Tensor, ...]) -> dict[str, Tensor]:
        return {column.name: values for column, values in zip(columns, inputs, strict=False)}

    def probabilities_of(inputs: tuple[Tensor, ...]) -> Tensor:
        return ops.cast(model(serving.positions(model.encoding, by_name(inputs))), "float64")

    def serve(*inputs: Tensor) -> dict[str, Tensor]:
        probabilities = probabilities_of(inputs)
        if formulas is None:
            return {"probabilities": probabilities}
        zeros = ops.zeros_like(probabilities[:, 0])
        return decision_outputs(probabilities, formulas.evaluate(by_name(inputs), zeros, ops))

    def decide(*inputs: Tensor) -> dict[str, Tensor]:
        return decision_outputs(probabilities_of(inputs[:-1]), inputs[-1])

    costs = tf.TensorSpec((None, None, model.num_classes), "float64", name="costs")
    decide_specs = [*specs[: len(features)], costs]
    endpoints = {"serving_default": (serve, specs), "decide": (decide, decide_specs)}
    write_saved_model(folder, model, endpoints)
    return serving.input_names(columns)


def require_tensorflow() -> Any:
    """The `tensorflow` module, if it is the back end."""
    if keras.config.backend() != "tensorflow":
        raise RuntimeError(
            f"Export needs the TensorFlow back end, not {keras.config.backend()}. Save a .keras "
            "file, and load it in a process with KERAS_BACKEND=tensorflow."
        )
    import tensorflow as tf

    return tf


def decision_outputs(probabilities: Tensor, costs: Tensor) -> dict[str, Tensor]:
    """The outputs of a `decide` signature. Inputs that allow no decision stop the call."""
    tf = require_tensorflow()
    # The number of decisions is open until the call, and the tie rule depends on it.
    classes = probabilities.shape[-1]
    square = (*costs.shape[:-2], classes, classes)
    checks = [
        tf.debugging.Assert(tf.reduce_all(tf.math.is_finite(costs)), ["`costs` must be finite."]),
        tf.debugging.Assert(
            tf.reduce_all((probabilities >= 0) & (probabilities <= 1 + 1e-6)),
            ["The model's outputs are not probabilities: are the features NaN, or these logits?"],
        ),
    ]
    with tf.control_dependencies(checks):
        costs = tf.identity(costs)
        decision = (
            bayes_rule(probabilities, costs, ops)
            if costs.shape[-2]
            else tf.cond(
                tf.shape(costs)[-2] == classes,
                lambda: bayes_rule(probabilities, tf.ensure_shape(costs, square), ops),
                lambda: bayes_rule(probabilities, costs, ops),
            )
        )
        return {
            "decision": ops.cast(decision, "int64"),
            "probabilities": probabilities,
            "expected_cost": expectation(probabilities, costs, ops),
        }


def write_saved_model(folder: StrPath, model: keras.Model, endpoints: dict[str, Any]) -> None:
    """Save `endpoints`, each a function with its input specs, along with the model's weights."""
    archive = keras.export.ExportArchive()
    archive.track(model)
    for name, (function, specs) in endpoints.items():
        archive.add_endpoint(name, function, input_signature=specs)
    archive.write_out(str(folder), verbose=False)


def _input_specs(model: keras.Model) -> list[Any]:
    tf = require_tensorflow()
    if not isinstance(model, keras.Model) or not model.built:
        raise ValueError(f"`model` must be a Keras model that has been built. Received: {model!r}.")
    if getattr(model, "inputs", None):
        inputs = [(tensor.name, tensor.shape, tensor.dtype) for tensor in model.inputs]
    elif shape := (model.get_build_config() or {}).get("input_shape"):
        inputs = [("features", shape, model.input_dtype)]
    else:
        raise ValueError(
            "The input shape of `model` is unknown. Wrap it: "
            "`inputs = keras.Input(shape); keras.Model(inputs, model(inputs))`."
        )
    return [
        tf.TensorSpec((None, *shape[1:]), dtype, name="features" if len(inputs) == 1 else name)
        for name, shape, dtype in inputs
    ]
