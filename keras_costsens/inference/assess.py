"""`kc.assess`."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras
import numpy as np

from keras_costsens.core import checks
from keras_costsens.core.predictions import Predictions
from keras_costsens.inference.forward_pass import ForwardPass
from keras_costsens.inference.trained_model import TrainedModel
from keras_costsens.reports.batched_report import judge_batches
from keras_costsens.reports.report_record import Report

_ROWS_AT_ONCE, _VALUES_AT_ONCE = 512, 2**20


def assess(
    model: keras.Model,
    data: Any,
    costs: Any = None,
    *,
    from_logits: bool | None = None,
    link: Any = None,
    multi_label: bool | None = None,
    ignore_class: int | None = None,
    output: str | int | None = None,
    class_names: Sequence[Any] | None = None,
    trust_costs: bool = False,
    batch_size: int = 32,
    progress: bool = True,
    seed: int = 0,
    currency: str | None = None,
) -> Report:
    """What deciding by a Keras model saves, and how sure that is: `kc.report`, from one pass.

    Each batch is decided, summed up and dropped, so shuffling does no harm and the memory is
    bounded. The intervals resample whole examples, however many pixels or steps they have.

    Args:
        model: A trained classifier, which has not seen `data`. It runs as its `predict` does, so a
            KerasHub task takes raw strings or pixels.
        data: `(x, y)` or `(x, y, weights)`, a tf.data set, a `PyDataset` or a PyTorch loader, with
            plain or packed targets. What is masked or has a weight of 0 does not count.
        costs: `(D, K)`, or `(L, D, 2)` for several labels; beside arrays, also `(N, D, K)`. By
            default those in the packed targets, or of a compiled `BD`.
        from_logits: Whether the outputs are logits. By default, as the compiled loss says.
        link: One of `kc.links`, if they are its scores. By default, that of a compiled GEV loss.
        multi_label: Whether they are `(N, L)`, one for each yes-or-no label. By default, as the
            compiled loss, the last layer or the targets show.
        ignore_class: A label that does not count. By default, that of the compiled loss.
        output: The name or the number of the output, if the model has several.
        class_names: Those of the model's columns, by which a data frame of `costs` is matched. By
            default, those of a data set from Keras's `image_dataset_from_directory` and its kin.
        trust_costs: Go on where the costs seem to give the label away, but are known in time.
        batch_size: For arrays, and for a data set that is not batched.
        progress: Show a bar on standard error.
        seed: For the bootstrap.
        currency: The unit to show beside the amounts, such as "$" or "EUR".

    Returns:
        A report with `summary`, `warnings`, `to_dict()` and `to_html()`. A notebook shows it.

    Example:
        >>> import numpy as np
        >>> import keras
        >>> import keras_costsens as kc
        >>> model = keras.Sequential([keras.Input((1,)), keras.layers.Activation("sigmoid")])
        >>> data = np.array([[-3.0], [-1.0], [2.0]]), np.array([0, 0, 1])
        >>> kc.assess(model, data, [[0, 5], [1, 0]], progress=False).to_dict()["savings"]
        0.5
    """
    seed = checks.check_count(seed, "seed", 0)
    trained = TrainedModel(
        model,
        "`kc.assess`",
        from_logits=from_logits,
        link=link,
        multi_label=multi_label,
        ignore_class=ignore_class,
        output=output,
        class_names=getattr(data, "class_names", None) if class_names is None else class_names,
    )
    forward = ForwardPass(trained, data, costs, batch_size)
    order = forward.costs.places_among(trained.class_names)
    batches = _in_longer_parts(forward.predictions("Assessing", progress))
    first = next(batches)
    if first.costs is None:
        raise ValueError(
            "`kc.assess` needs costs. Give it a matrix, as in `kc.assess(model, data, "
            "1 - np.eye(K))` where every mistake costs 1, or data with packed targets."
        )
    names = forward.costs.names(first.costs.shape, trained.class_names)
    batches = itertools.chain([first], batches)
    if order is not None and order != sorted(order):
        batches = (_in_order(batch, order) for batch in batches)
    return judge_batches(batches, *names, seed, currency, trust_costs)


def _in_longer_parts(batches: Iterable[Predictions]) -> Iterator[Predictions]:
    """Each part pays for a pass over the cost matrix, which with many classes outweighs a batch."""
    waiting: list[Predictions] = []
    for batch in batches:
        waiting.append(batch)
        values = sum(array.size for each in waiting for array in each.row_arrays.values())
        if sum(map(len, waiting)) >= _ROWS_AT_ONCE or values >= _VALUES_AT_ONCE:
            yield Predictions.joined(waiting)
            waiting = []
    if waiting:
        yield Predictions.joined(waiting)


def _in_order(predictions: Predictions, order: list[int]) -> Predictions:
    """With the classes in the order of the costs, which the report keeps."""
    assert predictions.costs is not None
    return dataclasses.replace(
        predictions,
        scores=predictions.scores[..., order],
        labels=np.argsort(order)[predictions.labels],
        costs=predictions.costs[..., order],
    )
