"""`compare` on a table file."""

from collections.abc import Iterator, Sequence

import numpy as np

from keras_costsens._utils.progress import progress_bar
from keras_costsens.baselines import CostSensitiveTree
from keras_costsens.decisions import argmax_rule, reweighted
from keras_costsens.evaluation import Evaluation
from keras_costsens.reports.comparison import Comparison, Row
from keras_costsens.reports.evaluation_data import EvaluationData
from keras_costsens.tabular.encoding.folds import Candidate, Folds
from keras_costsens.tabular.evaluation.peers import Peers
from keras_costsens.tabular.model.training.members import blend_of, train_members
from keras_costsens.tabular.model.training.train import Lesson
from keras_costsens.tabular.problem.holdout import HoldOut
from keras_costsens.tabular.problem.rows import LabelledRows


def compare_table(rows: HoldOut, count: int, seed: int, epochs: int, progress: bool) -> list[Row]:
    """The blend, its kinds of members alone, and the simpler methods, all on the same splits."""
    comparison = Comparison()
    with progress_bar("Comparing", count, progress) as advance:
        for split_seed, (training, test) in enumerate(rows.splits(count, seed), seed):
            for method, rule, result in _results(training, test, split_seed, epochs):
                comparison.add(method, rule, result)
            advance()
    return comparison.rows()


def _results(
    training: LabelledRows, test: LabelledRows, seed: int, epochs: int
) -> Iterator[tuple[str, str | None, Evaluation]]:
    """The argmax rule and the tree cannot heed limits, and are left out where there are some."""
    lesson = Lesson.of(training)
    task, peers = lesson.task(seed), Peers(training.features, test.features)
    positions = task.encoding.positions(test.features)
    cases = EvaluationData.of(
        test, {each.unknown: each.values(positions) for each in lesson.estimates(task)}
    )
    forecasts = {
        name: blend_of(task, candidates).blend.probabilities(positions)
        for name, candidates in _line_ups(task, epochs).items()
    }
    square = len(cases.decisions) == len(cases.classes)
    with_argmax = set(forecasts) if square and not cases.constraints else set()
    forecasts |= dict(peers.probabilities(lesson.labels, lesson.weights, task.classes, seed))
    for name, probabilities in forecasts.items():
        if lesson.ratios is not None:
            probabilities = reweighted(probabilities, lesson.ratios)
        yield name, "bayes", cases.evaluation(cases.decide(probabilities).indices)
        if name in with_argmax:
            yield name, "argmax", cases.evaluation(argmax_rule(probabilities))
    # These two fit their decisions to the costs, so they learn from rows as in the population.
    weights = lesson.population_weights
    probabilities = peers.cost_regression(lesson.labels, weights, lesson.costs, seed)
    yield "linear EDBD", "bayes", cases.evaluation(cases.decide(probabilities).indices)
    if not cases.constraints:
        costs = training.costs if weights is None else training.costs * weights[:, None, None]
        tree = CostSensitiveTree(random_state=seed).fit(peers.training, lesson.labels, costs)
        yield "EDDT", None, cases.evaluation(np.asarray(tree.predict(peers.test)))
    if cases.policy is not None:
        yield "policy", None, cases.evaluation(cases.policy)
    yield "constant", None, cases.baseline_evaluation()


def _line_ups(task: Folds, epochs: int) -> dict[str, Sequence[Candidate]]:
    """The first three as the estimator has them. The two losses share the training of networks."""
    default = train_members(task, "auto", "auto", epochs, progress=False)
    networks = train_members(task, "networks", "auto", epochs, progress=False)
    return {
        "auto": default,
        "trees": [each for each in default if each.group.kind == "trees"],
        "networks": networks,
        "CE": [each for each in networks if each.group.loss == "CE"],
        "EDBD": [each for each in networks if each.group.loss == "EDBD"],
    }
