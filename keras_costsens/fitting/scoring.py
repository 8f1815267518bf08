"""How a model does on validation data: its loss, and what its decisions cost."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_costsens._keras import kinds
from keras_costsens._keras.batches import Batch
from keras_costsens.fitting.examples import Examples
from keras_costsens.fitting.streams import Stream
from keras_costsens.losses import EDCE, ExpectedCost
from keras_costsens.metrics import AverageCost

# With fewer, the cheapest epoch is mostly the luckiest, and the loss is the better guide.
_FEWEST_EXAMPLES_FOR_COST = 300


class Scores(NamedTuple):
    """Both are per example. The cost is None where there are no costs to decide by."""

    loss: Any
    cost: float | None = None
    is_cost_reliable: bool = False


def predict(model: keras.Model, examples: Examples) -> np.ndarray:
    """The model's outputs. An eager call spares a trace for each of many short-lived models."""
    batches = (model(batch, training=False) for batch in examples.feature_batches())
    return np.concatenate([keras.ops.convert_to_numpy(outputs) for outputs in batches])


def scorer(model: keras.Model, loss: keras.losses.Loss, validation: Any) -> Callable[[], Scores]:
    """Scores the weights that `model` has at the call. A function stands in for the loss."""
    if callable(validation):
        return lambda: Scores(validation())
    metric = _cost_metric(loss, validation.packed)

    def scores() -> Scores:
        total = 0.0
        if metric is not None:
            metric.reset_state()
        for batch, outputs in _predicted(model, validation):
            value = keras.ops.mean(loss(batch.targets, outputs, batch.weights))
            total += batch.size * float(value)
            if metric is not None:
                metric.update_state(batch.targets, outputs, batch.weights)
        mean_loss = total / len(validation)
        if metric is None:
            return Scores(mean_loss)
        is_reliable = len(validation) >= _FEWEST_EXAMPLES_FOR_COST
        return Scores(mean_loss, float(metric.result()), is_reliable)

    return scores


def _predicted(model: keras.Model, data: Examples | Stream) -> Iterator[tuple[Batch, Any]]:
    if isinstance(data, Stream):
        for batch in data.batches:
            yield batch, model.predict_on_batch(batch.features)
    else:
        yield Batch(data.features, data.targets, data.weights), predict(model, data)


def _cost_metric(loss: Any, packed: bool) -> AverageCost | None:
    """Costs in the targets come before the loss's own. Only our losses say what outputs are."""
    matrix = None if packed else getattr(loss, "costs", None)
    if not kinds.is_ours(loss) or (matrix is None and not packed):
        return None
    is_improper = isinstance(loss, EDCE | ExpectedCost)  # its outputs are no probabilities
    return AverageCost(
        "argmax" if is_improper else "bayes",
        costs=matrix,
        from_logits=loss.from_logits,
        link=loss.output_kind.link,
        multi_label=loss.multi_label,
        ignore_class=loss.ignore_class,
    )
