"""How a model does on validation data: its loss, what its decisions cost, and its metrics."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from keras_costsens._keras import output_kinds
from keras_costsens._keras.data_reader import Batch
from keras_costsens.fitting.examples import Examples
from keras_costsens.fitting.streams import Stream
from keras_costsens.inference.trained_model import TrainedModel
from keras_costsens.losses import EDCE, ExpectedCost, PolicyEDBD
from keras_costsens.metrics import AverageCost

# With fewer, the cheapest epoch is mostly the luckiest, and the loss is the better guide.
_FEWEST_EXAMPLES_FOR_COST = 300
# A small model takes many rows in a call, whose overhead would outweigh a batch. A large one would
# run out of memory, so the rows times the weights stay below this.
_MOST_ROWS_TIMES_WEIGHTS = 2**28


class ValidationScores(NamedTuple):
    """Both are per example. The cost is None where there are no costs to decide by."""

    loss: Any
    cost: float | None = None
    is_cost_reliable: bool = False
    metrics: Mapping[str, Any] = {}


def predict(trained: TrainedModel, examples: Examples, batch_size: int = 1) -> np.ndarray:
    """The model's outputs. An eager call spares a trace for each of many short-lived models."""
    size = max(batch_size, _MOST_ROWS_TIMES_WEIGHTS // max(trained.model.count_params(), 1))
    outputs = []
    for features in examples.feature_batches():
        for part in Batch(features, None).parts(size):
            outputs.append(ops.convert_to_numpy(trained.outputs_for_loss(part.features)))
    return np.concatenate(outputs)


def scorer(
    trained: TrainedModel,
    loss: keras.losses.Loss,
    validation: Any,
    batch_size: int,
    has_metrics: bool,
) -> Callable[[], ValidationScores]:
    """Scores the weights that the model has at the call. A function stands in for the loss."""
    if callable(validation):
        return lambda: ValidationScores(validation())
    model, cost = trained.model, _cost_metric(loss, validation.packed)

    def scores() -> ValidationScores:
        total, metrics = 0.0, {}
        model.reset_metrics()
        if cost is not None:
            cost.reset_state()
        for batch, outputs in _predicted(trained, validation, batch_size):
            total += batch.size * float(ops.mean(loss(batch.targets, outputs, batch.weights)))
            if cost is not None:
                cost.update_state(batch.targets, outputs, batch.weights)
            if has_metrics:
                _, targets, weights = batch._replace(features=None).map(ops.convert_to_tensor)
                outputs = ops.convert_to_tensor(outputs)
                metrics = model.compute_metrics(batch.features, targets, outputs, weights)
        metrics = {name: value for name, value in metrics.items() if name != "loss"}
        average_cost = None if cost is None else float(cost.result())
        is_reliable = cost is not None and len(validation) >= _FEWEST_EXAMPLES_FOR_COST
        return ValidationScores(total / len(validation), average_cost, is_reliable, metrics)

    return scores


def _predicted(
    trained: TrainedModel, data: Examples | Stream, batch_size: int
) -> Iterator[tuple[Batch, Any]]:
    if isinstance(data, Stream):
        for batch in data.batches:
            yield batch, trained.outputs_for_loss(batch.features)
    else:
        yield Batch(data.features, data.targets, data.weights), predict(trained, data, batch_size)


def _cost_metric(loss: Any, packed: bool) -> AverageCost | None:
    """Costs in the targets come before the loss's own. Only our losses say what outputs are."""
    if isinstance(loss, PolicyEDBD):
        return AverageCost("policy")
    matrix = None if packed else getattr(loss, "costs", None)
    if not output_kinds.is_ours(loss) or (matrix is None and not packed):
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
