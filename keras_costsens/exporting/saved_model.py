"""SavedModels that decide, and that need nothing but TensorFlow to run."""

import warnings
from typing import Any

import keras
from keras import ops

from keras_costsens._keras import tensors
from keras_costsens._keras.tensors import Tensor
from keras_costsens._utils.files import StrPath
from keras_costsens._utils.folders import SAVED_MODEL, atomic_folder
from keras_costsens.decisions import are_distributions, bayes_rule, expectation
from keras_costsens.exporting import outputs
from keras_costsens.models.table import TabularModel
from keras_costsens.tables.formulas.cost_table import CostTable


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
        overwrite: Replace an exported model at `path`. Other files there are kept.
    """
    tf = require_tensorflow()
    if isinstance(model, TabularModel):
        with atomic_folder(path, SAVED_MODEL, overwrite) as folder:
            export_table(model, folder)
        return
    structure = _input_specs(model)
    features = keras.tree.flatten(structure)
    own_loss = next(iter(keras.tree.flatten(getattr(model, "loss", None))), None)
    loss = own_loss if from_logits is None else None
    link = getattr(loss, "link", None)
    from_logits = bool(from_logits or getattr(loss, "from_logits", False))
    per_step = getattr(own_loss, "_one_value_per_step", False)
    dtype = tensors.wide_dtype(model.dtype_policy)

    def output_of(*inputs: Tensor) -> Tensor:
        given = keras.tree.pack_sequence_as(structure, inputs)
        outputs = keras.tree.flatten(model(given, training=False))
        if len(outputs) != 1:
            raise ValueError(f"`model` must have one output. Received: {len(outputs)} outputs.")
        return outputs[0][..., None] if per_step else outputs[0]

    def probabilities_of(*inputs: Tensor) -> Tensor:
        output = ops.cast(output_of(*inputs), dtype)
        output = output[:, None] if len(output.shape) == 1 else output
        return tensors.probabilities(link.inverse(output) if link else output, from_logits)

    def serve(*inputs: Tensor) -> dict[str, Tensor]:
        return {"probabilities": checked_probabilities(probabilities_of(*inputs), allow_nan=True)}

    def decide(*inputs: Tensor) -> dict[str, Tensor]:
        return decision_outputs(probabilities_of(*inputs[:-1]), inputs[-1])

    outputs.check_class_axis(tf.function(output_of).get_concrete_function(*features))
    traced = tf.function(probabilities_of).get_concrete_function(*features)
    outputs.warn_unless_probabilities(traced, features)
    shape = traced.output_shapes
    costs = tf.TensorSpec((None, *shape[1:-1], None, shape[-1]), dtype, name="costs")
    decide_specs = [*_apart_from_costs(features), costs]
    with atomic_folder(path, SAVED_MODEL, overwrite) as folder:
        endpoints = {"serving_default": (serve, features), "decide": (decide, decide_specs)}
        write_saved_model(folder, model, endpoints)


def export_table(
    model: TabularModel, folder: StrPath, formulas: CostTable | None = None
) -> dict[str, str]:
    """Write a SavedModel that takes raw columns, and return the input name of each.

    Given `formulas`, `serving_default` computes the costs from the columns and decides as well.
    """
    tf = require_tensorflow()
    from keras_costsens.exporting import columns as serving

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


def checked_probabilities(probabilities: Tensor, allow_nan: bool = False) -> Tensor:
    """The same values, behind a check that stops the call unless they are probabilities."""
    tf = require_tensorflow()
    good = are_distributions(probabilities, ops)
    if allow_nan:
        good |= ops.any(ops.isnan(probabilities), axis=-1)
    message = "The model's outputs are not probabilities: are the features NaN, or these logits?"
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(good), [message])]):
        return tf.identity(probabilities)


def decision_outputs(probabilities: Tensor, costs: Tensor) -> dict[str, Tensor]:
    """The outputs of a `decide` signature. Inputs that allow no decision stop the call."""
    tf = require_tensorflow()
    # The number of decisions is open until the call, and the tie rule depends on it.
    classes = probabilities.shape[-1]
    square = (*costs.shape[:-2], classes, classes)
    probabilities = checked_probabilities(probabilities)
    finite = tf.reduce_all(tf.math.is_finite(costs))
    with tf.control_dependencies([tf.debugging.Assert(finite, ["`costs` must be finite."])]):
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


def _input_specs(model: keras.Model) -> Any:
    """A named `tf.TensorSpec` for each input, nested as the model takes them."""
    tf = require_tensorflow()
    if not isinstance(model, keras.Model) or not model.built:
        raise ValueError(f"`model` must be a Keras model that has been built. Received: {model!r}.")
    if getattr(model, "inputs", None):
        inputs = model.inputs[0] if len(model.inputs) == 1 else model.input
    elif shapes := (model.get_build_config() or {}).get("input_shape"):
        inputs = _inputs_of_shapes(shapes, "features", model.input_dtype)
    else:
        raise ValueError(
            "The input shape of `model` is unknown. Wrap it: "
            "`inputs = keras.Input(shape); keras.Model(inputs, model(inputs))`."
        )
    alone = len(keras.tree.flatten(inputs)) == 1

    def spec(tensor: Tensor) -> Any:
        name = "features" if alone else tensor.name
        return tf.TensorSpec((None, *tensor.shape[1:]), tensor.dtype, name)

    return keras.tree.map_structure(spec, inputs)


def _inputs_of_shapes(shapes: Any, name: str, dtype: str) -> Any:
    """The inputs of a subclassed model, which remembers only their shapes and their keys."""
    if isinstance(shapes, dict):
        return {key: _inputs_of_shapes(shape, str(key), dtype) for key, shape in shapes.items()}
    if all(size is None or isinstance(size, int) for size in shapes):
        return keras.KerasTensor(shapes, dtype, name=name)
    return [_inputs_of_shapes(shape, f"{name}_{i}", dtype) for i, shape in enumerate(shapes)]


def _apart_from_costs(features: list[Any]) -> list[Any]:
    """The specs for `decide`, where the name `costs` belongs to the matrices."""
    tf = require_tensorflow()
    taken = {spec.name.lower() for spec in features}
    specs = []
    for spec in features:
        name = spec.name
        if name.lower() == "costs":
            while name.lower() in taken:
                name = f"model_{name}"
            warnings.warn(
                f"In the `decide` signature `costs` is the cost matrices, so the model's own input "
                f"{spec.name!r} is called {name!r} there.",
                stacklevel=3,
            )
        specs.append(tf.TensorSpec(spec.shape, spec.dtype, name))
    return specs
