"""`kc.calibrate`."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_costsens._keras.data_reader import is_text
from keras_costsens.calibration.checked_map import checked_map
from keras_costsens.core import checks
from keras_costsens.core.measured_costs import decision_names
from keras_costsens.core.predictions import Predictions
from keras_costsens.core.sampling import Sample
from keras_costsens.inference import guarantee_rows
from keras_costsens.inference.forward_pass import ForwardPass
from keras_costsens.inference.predict_parts import CalibratedPipeline
from keras_costsens.inference.trained_model import TrainedModel
from keras_costsens.limits.error_limits import AnyLimit, has_guarantee
from keras_costsens.limits.stored_prices import prices_by_decision
from keras_costsens.models.calibration_layer import Calibration
from keras_costsens.models.pricing_layer import Pricing

_MOST_ROWS, _MOST_VALUES = 200_000, 64_000_000


def calibrate(
    model: keras.Model,
    data: Any,
    costs: Any = None,
    *,
    limits: AnyLimit | Sequence[AnyLimit] | None = None,
    from_logits: bool | None = None,
    link: Any = None,
    multi_label: bool | None = None,
    ignore_class: int | None = None,
    output: str | int | None = None,
    class_names: Sequence[Any] | None = None,
    trust_costs: bool = False,
    trust_mix: bool = False,
    batch_size: int = 32,
    progress: bool = True,
) -> keras.Model:
    """The model with one more layer, after which its probabilities can be taken at their word.

    The layer is the map that `kc.Calibrator` chooses on `data`. That also undoes class weights,
    resampling and label smoothing. Of over 200,000 examples or pixels, it takes a random sample.

    A policy, which is compiled with `PolicyEDBD`, has nothing to calibrate. It takes `limits` on
    shares, and its layer changes the scores so that the largest keeps them on average.

    Args:
        model: A trained classifier. It is not changed, and shares its layers with the result.
            It runs as its `predict` does, so a KerasHub task takes raw strings or pixels.
        data: `(x, y)` or `(x, y, weights)`, a tf.data set, a `PyDataset` or a PyTorch loader, with
            plain or packed targets. It must have the true mix of classes, and be new to the model.
        costs: As for `kc.assess`, and optional. They tell which examples matter most.
        limits: As for `kc.find_prices`. The model stores their prices, which `kc.assess`,
            `kc.layers.Decide` and `kc.export` follow. For a limit on errors, a third of `data` fits
            the calibration and the rest tests the prices. They need costs, and no weights.
        from_logits: Whether the outputs are logits. By default, as the compiled loss says.
        link: One of `kc.links`, if they are its scores. By default, that of a compiled GEV loss.
        multi_label: Whether they are `(N, L)`, one for each yes-or-no label. By default, as the
            compiled loss, the last layer or the targets show.
        ignore_class: A label that does not count. By default, that of the compiled loss.
        output: The name or the number of the output, if the model has several.
        class_names: Those of the model's columns, by which a data frame of `costs` is matched. By
            default, those of a data set that Keras has read from folders of images or texts.
        trust_costs: Go on where the costs seem to give the label away, but are known in time.
        trust_mix: Take a class that the rows lack to be that rare. By default it is left as it was,
            and the call stops if the model often predicts it.
        batch_size: For arrays, and for a data set that is not batched.
        progress: Show a bar on standard error.

    Returns:
        A model that is not compiled, from the same inputs to probabilities of the outputs' shape.
        Of several outputs, it has only the one that was named. A policy keeps its loss.

    Example:
        >>> import numpy as np
        >>> import keras
        >>> import keras_costsens as kc
        >>> random = np.random.default_rng(0)
        >>> x = random.normal(size=(5000, 1))
        >>> y = random.logistic(size=(5000, 1)) < x / 3
        >>> model = keras.Sequential([keras.Input((1,)), keras.layers.Activation("sigmoid")])
        >>> calibrated = kc.calibrate(model, (x, y), batch_size=1000, progress=False)
        >>> [round(float(each(np.array([[1.2]]))[0, 0]), 1) for each in (model, calibrated)]
        [0.8, 0.6]
    """
    if getattr(model, "reads_frames", False):
        raise ValueError(
            "A tabular model reads data frames, which a layer behind it would lose. Use "
            "`kc.Calibrator().fit(model.predict(frame), labels)`."
        )
    trained = TrainedModel(
        model,
        "`kc.calibrate`",
        from_logits=from_logits,
        link=link,
        multi_label=multi_label,
        ignore_class=ignore_class,
        output=output,
        class_names=getattr(data, "class_names", None) if class_names is None else class_names,
    )
    forward = ForwardPass(trained, data, costs, batch_size)
    if limits is None and (trained.origin.prices or trained.hides_prices):
        raise ValueError(
            "The model has prices for limits, which do not hold after another calibration. Give "
            "its `limits` again, or limits=[] to drop them."
        )
    if trained.kind.is_policy:
        return _with_prices(forward, limits, progress)
    return _with_layer(forward, _calibration(forward, limits, progress, trust_costs, trust_mix))


def _calibration(
    forward: ForwardPass, limits: Any, progress: bool, trust_costs: bool, trust_mix: bool
) -> Calibration:
    trained, limits = forward.trained, checks.listed(limits)
    rows = tested = _sampled(forward, progress, bool(limits))
    if limits:
        rows, tested = guarantee_rows.split_for(limits, rows)
    fitted, prices = checked_map(rows, trust_costs, trust_mix), None
    if limits:
        assert tested.costs is not None
        names = trained.names(forward.costs, tested.costs.shape)
        probabilities = fitted.probabilities(tested.scores)[:, 0]
        prices = guarantee_rows.prices_for(limits, tested, probabilities, names).to_json()
    return Calibration.of(
        fitted,
        trained.kind,
        trained.width == 1,
        bool(trained.multi_label),
        class_names=trained.class_names,
        ignore_class=trained.ignore_class,
        source=trained.source,
        prices=prices,
        name=f"calibration_{len(trained.model.layers)}",  # a model may be calibrated again
    )


def _with_prices(forward: ForwardPass, limits: Any, progress: bool) -> keras.Model:
    """A policy whose largest score keeps the limits."""
    trained, prices = forward.trained, None
    if limits is None or has_guarantee(checks.listed(limits)):
        raise ValueError(
            "A policy has no classes, so there is nothing to calibrate and no error to limit. "
            "`kc.calibrate` gives it prices for shares, as in limits=kc.Limit(0, '20%')."
        )
    if limits := checks.listed(limits):
        if not trained.origin.loss.log_weight:
            raise ValueError(
                "At log_weight=0 the scores only rank the decisions, and take no price."
            )
        rows, _ = guarantee_rows.split_for(limits, _sampled(forward, progress, True))
        names = decision_names(trained.decision_names, trained.width), [""]
        foreseen = dataclasses.replace(rows, costs=rows.foreseen)
        prices = guarantee_rows.prices_for(limits, foreseen, rows.scores[:, 0], names)
        guarantee_rows.warn_of_unused_shares(prices, foreseen)
    # Any earlier prices are in the scores, and are taken out again.
    changes = prices_by_decision(prices) - prices_by_decision(trained.origin.prices)
    bonuses = (np.max(changes) - changes) * np.ones(trained.width) / trained.kind.gain_unit
    stored = None if prices is None else prices.to_json()
    name = f"pricing_{len(trained.model.layers)}"
    model = _with_layer(forward, Pricing(bonuses, trained.source, stored, name=name))
    # The loss tells the metrics, `Decide`, `assess` and `export` what the outputs are.
    loss = copy.copy(trained.origin.loss)
    loss.decisions = trained.decision_names
    model.compile("sgd", loss)
    model.optimizer.build(model.trainable_variables)  # or loading the saved model would warn
    return model


def _with_layer(forward: ForwardPass, layer: Calibration | Pricing) -> keras.Model:
    trained, model = forward.trained, forward.trained.model
    name = f"{model.name}_calibrated"
    if (
        trained.has_preprocessing
        or trained.has_custom_step
        or isinstance(model, CalibratedPipeline)
    ):
        return CalibratedPipeline(model, layer, trained.index, _inputs_of(forward), name=name)
    inputs, outputs = _graph_of(model, forward)
    return keras.Model(inputs, layer(trained.chosen(outputs)), name=name)


def _sampled(forward: ForwardPass, progress: bool, has_limits: bool) -> Predictions:
    sample, examples = Sample(_MOST_ROWS, _MOST_VALUES), 0
    for (batch,) in forward.predictions("Calibrating", progress):
        if has_limits:
            guarantee_rows.require_plain_rows(batch)
        arrays = {**batch.row_arrays, "examples": examples + batch.examples}
        sample.add(arrays, np.flatnonzero(batch.weights.any(axis=1)))
        examples += batch.examples[-1] + 1
    return batch.with_rows(sample.arrays())


def _graph_of(model: keras.Model, forward: ForwardPass) -> tuple[Any, Any]:
    """Symbolic inputs and outputs. The model's own leave its loss and optimiser out of the file."""
    is_stock = type(model).call.__module__.startswith("keras.")
    if getattr(model, "inputs", None):
        inputs = model.inputs[0] if isinstance(model, keras.Sequential) else model.input
        return inputs, model.outputs if is_stock else model(inputs)
    inputs = _inputs_of(forward)
    return inputs, model(inputs)


def _inputs_of(forward: ForwardPass) -> Any:
    """As the data has them. It does not say which lengths are free, so those that varied are."""
    trained, features = forward.trained, forward.first_features

    def as_input(path: tuple[Any, ...], array: Any) -> keras.KerasTensor:
        shape = forward.feature_shapes[path]
        # Raw pixels may come as bytes, and are served as floats.
        is_image = trained.has_preprocessing and len(shape) == 3
        is_whole = array.dtype.kind in "iub" and not is_image
        dtype = array.dtype.name if is_whole else trained.model.input_dtype
        name = "_".join(map(str, path)) if path and isinstance(path[0], str) else None
        return keras.Input(shape, dtype="string" if is_text(array) else dtype, name=name)

    flat = [as_input(*pair) for pair in keras.tree.flatten_with_path(features)]
    return keras.tree.pack_sequence_as(features, flat)
