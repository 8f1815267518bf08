"""The one training function."""

import copy
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_costsens._keras import origins, output_kinds, stock_metrics
from keras_costsens._keras.data_reader import are_arrays
from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.progress import progress_bar
from keras_costsens.core import checks
from keras_costsens.core.measured_costs import column_names, in_order
from keras_costsens.fitting.averaging import constrain, keep_average, take_average
from keras_costsens.fitting.checkpoints import Checkpoint
from keras_costsens.fitting.examples import Examples
from keras_costsens.fitting.recipes import MLP_RECIPES, Recipe
from keras_costsens.fitting.run_identity import describe_run
from keras_costsens.fitting.stages import SecondStage
from keras_costsens.fitting.stopping import Stopper
from keras_costsens.fitting.streams import Stream, read_data
from keras_costsens.fitting.validation_scores import scorer
from keras_costsens.inference.trained_model import TrainedModel
from keras_costsens.losses import PolicyEDBD
from keras_costsens.metrics import OnLabels


def train(
    model: keras.Model,
    data: Any,
    loss: str | keras.losses.Loss = "EDBD",
    recipe: str | Recipe = "recommended",
    *,
    validation: Any = None,
    metrics: Sequence[Any] | None = None,
    seed: int = 0,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    checkpoint_dir: StrPath | None = None,
    progress: bool = True,
) -> dict[str, list[float]]:
    """Compile `model` and train it in place.

    By default it warms up under the loss of `EDBD.for_costs`, goes on with smaller steps under a
    sharper loss, and keeps the weights whose decisions cost least on the validation data. The model
    is left compiled with the loss of the warm-up, `metrics` and a fresh optimiser.

    Args:
        model: Any Keras model. With the same initial weights and seed, a run repeats exactly.
            A KerasHub task takes raw strings or pixels.
        data: `(x, y)` or `(x, y, weights)`, a tf.data set, a `PyDataset` or a PyTorch loader. The
            targets are packed, or whatever else the `loss` takes.
        loss: A Keras loss, or `"CE"`, `"CDCE"`, `"EDCE"`, `"BD"` or `"EDBD"` to have the recipe
            set it up, with the `from_logits` and `ignore_class` of the loss that the model was
            compiled with. An EDBD or BD of your own is sharpened too, in a copy. For costs `(N, D)`
            as targets, `"PolicyEDBD"`. A model that is compiled with that loss keeps it by default.
        recipe: `"recommended"`, `"paper"`, `"authors"` or a `Recipe`.
        validation: Data for early stopping, or a function that scores the model (lower is
            better). By default a part of `data`, for which a data set is read into memory once.
            Give it for a data set that is large or is augmented at random: that is then streamed.
        metrics: To log, also on the validation data, in place of any that were compiled before.
            They follow the sample weights, as the loss does. Keras's own, such as `"accuracy"`,
            are put into `kc.metrics.OnLabels`.
        seed: Fixes the validation split and the order of the batches.
        callbacks: More Keras callbacks. Their logs have all that is returned.
        checkpoint_dir: Save there after each epoch, and resume from there.
        progress: Show a bar on standard error.

    Returns:
        The values of `loss` and the metrics in each epoch. With validation also those of each
        metric after `val_`; of `val_loss`, which the second stage does not sharpen; and of
        `val_cost`, if there are costs and the loss is one of this package's.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> x = np.random.default_rng(0).normal(size=(100, 3))
        >>> data = x, kc.pack(x[:, 0] > 0, [[0, 5], [1, 0]])
        >>> model, recipe = kc.models.mlp(3, 2, hidden=[4]), kc.fitting.Recipe(epochs=2)
        >>> len(kc.fitting.train(model, data, recipe=recipe, progress=False)["val_loss"])
        2
    """
    if isinstance(recipe, str):
        recipe = MLP_RECIPES[checks.check_choice(recipe, "recipe", MLP_RECIPES)]
    seed = checks.check_count(seed, "seed", 0)
    must_split = validation is None and recipe.patience is not None
    identify = checkpoint_dir is not None
    trained = TrainedModel(model, "`kc.fitting.train`")
    loss = _for_policy(loss, model, data)
    if isinstance(loss, PolicyEDBD):
        data, validation = (_in_order(each, loss.decisions) for each in (data, validation))
    data = read_data(data, trained, recipe.batch_size, "data", must_split, identify)
    if validation is not None and not callable(validation):
        validation = read_data(
            validation, trained, recipe.batch_size, "validation", False, identify
        )
    if must_split:
        data, validation = data.split(seed, recipe.validation_fraction)
    given_loss = loss
    if isinstance(loss, str):
        loss = _named_loss(loss, recipe, data, trained.loss_options())
    metrics = list(metrics or ())
    if output_kinds.is_ours(loss) or data.packed:
        metrics = [OnLabels(each) if stock_metrics.is_stock(each) else each for each in metrics]
    batch_size = min(recipe.batch_size, len(data))
    steps = data.steps(batch_size, whole_batches=recipe.xla)
    # A whole epoch in one call, as the overhead of a call exceeds the step of a small model.
    # A pretrained one is no such model, and on PyTorch there is nothing to gain.
    is_small = not trained.has_preprocessing and keras.config.backend() != "torch"
    stride = steps if data.in_memory and is_small else 1
    xla = _jit_compile(recipe)
    stopper = None
    if validation is not None:
        score = scorer(trained, loss, validation, batch_size, bool(metrics))
        stopper = Stopper(score, recipe.patience, recipe.keep_best)
    stage = SecondStage(loss, recipe, stopper, callbacks)
    optimizer = recipe.make_optimizer()
    keep_average(optimizer, recipe.averaged_steps, steps * recipe.epochs)
    # Without `metrics`, Keras would keep the earlier ones, and KerasHub would add an accuracy.
    options = {"metrics": [], "weighted_metrics": metrics, "jit_compile": xla}
    model.compile(optimizer=optimizer, loss=stage.loss, steps_per_execution=stride, **options)
    _create_variables(trained, data)

    identity = None
    if checkpoint_dir is not None:
        identity = describe_run(model, given_loss, recipe, seed, data, validation, callbacks)
    checkpoint = Checkpoint(checkpoint_dir, identity, stopper, stage)
    checkpoint.restore(model)
    epochs = range(checkpoint.epochs_done, recipe.epochs)
    if epochs and not checkpoint.stopped:
        resumed = f", resumed after epoch {epochs.start}" if epochs.start else ""
        title = f"Training {loss.name.upper()}{resumed}"
        with progress_bar(title, steps * len(epochs), progress) as advance:
            bar = keras.callbacks.LambdaCallback(
                on_train_batch_end=lambda _, logs: advance(stride, f"loss {logs['loss']:.4g}")
            )
            scoring = [] if stopper is None else [stopper]  # it adds to the logs of the others
            model.fit(
                **data.feed(batch_size, steps, seed, epochs),
                initial_epoch=epochs.start,
                epochs=recipe.epochs,
                callbacks=[stage, *scoring, *callbacks, checkpoint, bar],
                shuffle=False,
                verbose=0,
            )
        constrain(model)  # `fit` has taken the average, before a callback could restore weights
    else:
        take_average(model)
    if stopper:
        stopper.restore_best(model)
    # A later `fit` must not meet the average, the second stage or the stride of this one.
    model.reset_metrics()  # once it is compiled anew, the next `evaluate` would not
    model.compile(optimizer=recipe.make_optimizer(), loss=loss, **options)
    model.optimizer.build(model.trainable_variables)  # or loading the saved model would warn
    return checkpoint.history


def _for_policy(loss: Any, model: keras.Model, data: Any) -> Any:
    """Any `PolicyEDBD` that is meant, with the names of the decisions; or else `loss` itself."""
    compiled = origins.of_model(model).loss
    if loss in ("EDBD", "PolicyEDBD") and isinstance(compiled, PolicyEDBD):
        loss = compiled
    elif loss == "PolicyEDBD":
        loss = PolicyEDBD.for_costs(data)
    if isinstance(loss, PolicyEDBD) and loss.decisions is None and are_arrays(data):
        loss = copy.copy(loss)
        loss.decisions = column_names(data[1])
    return loss


def _in_order(data: Any, decisions: Sequence[str] | None) -> Any:
    """With a data frame of measured costs matched to a policy's decisions."""
    return (data[0], in_order(data[1], decisions), *data[2:]) if are_arrays(data) else data


def _jit_compile(recipe: Recipe) -> bool | str:
    backend = keras.config.backend()
    if backend == "jax":
        return "auto"  # without XLA it has no graphs, and runs each operation by itself
    return recipe.xla and backend != "torch"  # there it would mean `torch.compile`


def _create_variables(trained: TrainedModel, data: Examples | Stream) -> None:
    """A checkpoint needs them in place, and a step that has to create them is traced twice."""
    features = next(data.feature_batches())
    trained.outputs_for_loss(keras.tree.map_structure(lambda array: array[:1], features))
    trained.model.optimizer.build(trained.model.trainable_variables)


def _named_loss(
    name: str, recipe: Recipe, data: Examples | Stream, reading: dict[str, Any]
) -> keras.losses.Loss:
    if data.packed:
        return recipe.make_loss(name, data.costs, sampled=data.share_of_costs, **reading)
    if name == "CE":
        return recipe.make_loss(name, np.zeros(0), **reading)
    raise ValueError(
        f"For the loss {name!r}, `targets` must come from `kc.pack(labels, costs)` and have shape "
        "(N, 1 + D, K). With plain labels, give `loss=kc.BD.for_costs(matrix)`. With a cost for "
        'each decision, (N, D), give loss="PolicyEDBD".'
    )
