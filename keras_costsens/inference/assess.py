"""`kc.assess`."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras
import numpy as np

from keras_costsens.core import checks
from keras_costsens.core.decisions import bayes_rule
from keras_costsens.core.measured_costs import decision_names
from keras_costsens.core.predictions import Predictions
from keras_costsens.inference.forward_pass import ForwardPass
from keras_costsens.inference.trained_model import TrainedModel, is_calibrated
from keras_costsens.limits.stored_prices import priced
from keras_costsens.reports.batched_report import judge_batches
from keras_costsens.reports.report_record import Report

_ROWS_AT_ONCE, _VALUES_AT_ONCE = 512, 2**20
_ALIKE = ("multi_label", "ignore_class", "class_names")  # in two models that are compared


def assess(
    model: keras.Model,
    data: Any,
    costs: Any = None,
    *,
    against: keras.Model | None = None,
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
    A model with limits decides by their prices, which no cost or saving in the report includes.

    Args:
        model: A trained classifier, or a policy that is compiled with `PolicyEDBD`, which has not
            seen `data`. It runs as its `predict` does, so a KerasHub task takes raw inputs.
        data: `(x, y)` or `(x, y, weights)`, a tf.data set, a `PyDataset` or a PyTorch loader, with
            plain or packed targets; for a policy, with costs `(N, D)`. What is masked or has a
            weight of 0 does not count.
        costs: `(D, K)`, or `(L, D, 2)` for several labels; beside arrays, also `(N, D, K)`. By
            default those in the packed targets, of a compiled `BD`, or of the model's limits.
        against: Another model for the same inputs, to compare with on the same examples. Each
            follows its own limits. `from_logits` and `link` describe both, but for one that
            `kc.calibrate` has made.
        from_logits: Whether the outputs are logits. By default, as the compiled loss says.
        link: One of `kc.links`, if they are its scores. By default, that of a compiled GEV loss.
        multi_label: Whether they are `(N, L)`, one for each yes-or-no label. By default, as the
            compiled loss, the last layer or the targets show.
        ignore_class: A label that does not count. By default, that of the compiled loss.
        output: The name or the number of the output, if the model has several.
        class_names: Those of the model's columns, by which a data frame of `costs` is matched. By
            default, those of a data set that Keras has read from folders of images or texts.
        trust_costs: Go on where the costs seem to give the label away, but are known in time;
            or where they are unlike those that the prices of the model's limits were found for.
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

    def adapted(each: keras.Model, owner: str, **options: Any) -> TrainedModel:
        if against is None or not is_calibrated(each):
            options |= {"from_logits": from_logits, "link": link}
        return TrainedModel(each, owner, **options)

    trained = adapted(
        model,
        "`kc.assess`",
        multi_label=multi_label,
        ignore_class=ignore_class,
        output=output,
        class_names=getattr(data, "class_names", None) if class_names is None else class_names,
    )
    forward, others = ForwardPass(trained, data, costs, batch_size), []
    if against is not None:
        alike = {name: getattr(trained, name) for name in _ALIKE}
        others = [forward.beside(adapted(against, "`kc.assess`", output=output, **alike))]
    if any(each.trained.kind.is_policy for each in (forward, *others)):
        return _of_policy(forward, others, progress, seed, currency)
    order = forward.costs.places_among(trained.class_names)
    batches = _in_longer_parts(_predictions(forward, others, progress, trust_costs))
    first = next(batches)
    assert first.costs is not None
    decisions, classes = trained.names(forward.costs, first.costs.shape)
    guarantees = trained.prices.guarantees if trained.prices else None
    batches = itertools.chain([first], batches)
    if order is not None and order != sorted(order):
        batches = (_in_order(batch, order) for batch in batches)
        classes = [classes[place] for place in order]
        guarantees = guarantees and guarantees.with_classes(order)
    return judge_batches(
        batches, decisions, classes, seed, currency, trust_costs, guarantees=guarantees
    )


def _of_policy(
    forward: ForwardPass,
    others: Sequence[ForwardPass],
    progress: bool,
    seed: int,
    currency: str | None,
) -> Report:
    trained = forward.trained
    for other in (each.trained for each in others):
        ours, theirs = trained.decision_names, other.decision_names
        if other.kind.is_policy != trained.kind.is_policy or (ours and theirs and ours != theirs):
            raise ValueError(
                "A policy is compared with another that has the same decisions in the same order. "
                "For any other model, use `kc.policy.report(decisions, costs, policy=theirs)`."
            )
    batches = (
        dataclasses.replace(batch, rival=rivals[0].given) if rivals else batch
        for batch, *rivals in forward.predictions("Assessing", progress, others)
    )
    names = decision_names(trained.decision_names, trained.width)
    guarantees = trained.prices.guarantees if trained.prices else None
    return judge_batches(
        _in_longer_parts(batches), names, (), seed, currency, True, guarantees=guarantees
    )


def _predictions(
    forward: ForwardPass, others: Sequence[ForwardPass], progress: bool, trust_costs: bool
) -> Iterator[Predictions]:
    """With the decisions of the one other model, if any. Each one's prices check the costs."""
    stored = [each.trained.prices for each in (forward, *others)]
    unusual: dict[int, Any] = collections.defaultdict(int)
    examples = 0
    for batch, *theirs in forward.predictions("Assessing", progress, others):
        if batch.costs is None:
            raise ValueError(
                "`kc.assess` needs costs. Give it a matrix, as in `kc.assess(model, data, "
                "1 - np.eye(K))` where every mistake costs 1, or data with packed targets."
            )
        costs = (
            batch.costs[batch.weights > 0] if any(stored) and batch.has_row_costs else batch.costs
        )
        examples += int(np.count_nonzero(batch.weights))
        for place, prices in enumerate(stored):
            if prices is not None:
                prices.require_own(costs)
                unusual[place] += prices.count_unusual(costs)
        if theirs:
            deciding = priced(batch.costs.astype(np.float64), stored[1])
            batch = dataclasses.replace(
                batch, rival=bayes_rule(theirs[0].probabilities(), deciding)
            )
        yield batch
    for place, prices in enumerate(stored):
        if prices is not None and not trust_costs:
            prices.refuse_unusual(unusual[place], examples)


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
