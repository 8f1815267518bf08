"""`kc.compare`: the blend, its kinds of members, and simpler methods, on the same splits."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens._utils.notes import Notes
from keras_costsens._utils.progress import progress_bar
from keras_costsens.baselines import CostSensitiveTree
from keras_costsens.core import checks
from keras_costsens.core.decisions import argmax_rule, reweighted
from keras_costsens.core.evaluate import Evaluation
from keras_costsens.core.option_names import TABLE_EPOCHS
from keras_costsens.reports.method_table import Comparison
from keras_costsens.tabular.checks.holdout import HoldOut
from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.evidence.simpler_methods import Peers
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.problem import Problem, require_problem
from keras_costsens.tabular.runtime.fitted_model import Settings
from keras_costsens.tabular.training.early_stopping import Candidate
from keras_costsens.tabular.training.train_amounts import learn_estimates
from keras_costsens.tabular.training.train_members import blend_of, train_members


def compare(
    table: Any,
    problem: Problem,
    *,
    test: Any = None,
    splits: int | None = None,
    epochs: int = TABLE_EPOCHS,
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Run the default model, its members and simpler methods on the same held-out rows.

    `auto` is what `kc.fit` trains, and `trees` and `networks` are what it trains with those
    `members`. `CE` and `EDBD` are the halves of `networks` with one loss each. Beside them stand
    logistic regression, `linear EDBD`, GEV-canonical regression for two classes, histogram
    boosting, the cost-sensitive tree `EDDT`, and the constant decision. Under limits, `EDDT` and
    the argmax rule are left out, as they cannot keep to one.

    Args:
        table: A data frame, or the path of a table file.
        problem: What the table means.
        test: A second table to judge on.
        splits: How many; by default 5, or 1 under a `time` or a `test`.
        epochs: The networks' most passes over the data.
        seed: For all that is random.
        progress: Show a progress bar.

    Returns:
        A row for each `method` and `rule`, with the means over the splits of `total_cost`,
        `savings`, `accuracy` and `top_accuracy`, and their standard deviations in `..._sd`.

    Example:
        With a table and a problem as for `kc.fit`::

            kc.compare(loans, problem).sort_values("total_cost")
    """
    if require_problem(problem).probability:
        raise ValueError("The methods are compared on features, so leave out `probability`.")
    problem.refuse_guarantee()
    splits = None if splits is None else checks.check_count(splits, "splits")
    seed = checks.check_count(seed, "seed", 0)
    epochs = checks.check_count(epochs, "epochs")
    notes = Notes()
    held = HoldOut.of(table, problem, test, notes)
    count = splits or (1 if held.is_fixed else 5)
    first = next(held.splits(1, seed))
    more = ", with several seeds" if held.is_fixed else ", and on more splits like that"
    notes.note(f"Judged on {held.describe(*first)['_rows']}{more if count > 1 else ''}.")
    notes.note(*held.notes_on(*first))
    if held.table.directions:
        notes.note("Only 'auto' and 'trees' keep to `increasing` and `decreasing`.")
    if problem.by:
        notes.note("The comparison has no figures for `by`. The report of a fit has them.")
    notes.announce()
    comparison = Comparison()
    with progress_bar("Comparing", count, progress) as advance:
        for split_seed, (training, judged) in enumerate(held.splits(count, seed), seed):
            for method, rule, result in _results(training, judged, split_seed, epochs):
                comparison.add(method, rule, result)
            advance()
    frame = comparison.to_frame()
    frame.attrs |= {"notes": notes.notes, "warnings": notes.warnings}
    return frame


def _results(
    training: LabelledRows, test: LabelledRows, seed: int, epochs: int
) -> Iterator[tuple[str, str | None, Evaluation]]:
    """The argmax rule and the tree cannot heed limits, and are left out where there are some."""
    folds = training.folds(seed)
    peers = Peers(training.features, test.features, folds)
    positions = folds.encoding.positions(test.features)
    estimates = learn_estimates(training, folds, folds.encoding, folds.positions)
    forecasts = {
        name: blend_of(folds, candidates).blend.probabilities(positions)
        for name, candidates in _ensembles(folds, epochs).items()
    }
    data = test.judged(forecasts["auto"], {x.unknown: x.values(positions) for x in estimates})
    square = len(data.decisions) == len(data.classes)
    with_argmax = set(forecasts) if square and not data.constraints else set()
    labels = training.labels
    forecasts |= dict(peers.probabilities(labels, training.sample_weight, folds.classes, seed))
    for name, probabilities in forecasts.items():
        if training.ratios is not None:
            probabilities = reweighted(probabilities, training.ratios)
        yield name, "bayes", data.evaluation(data.replace(probabilities=probabilities).choices)
        if name in with_argmax:
            yield name, "argmax", data.evaluation(argmax_rule(probabilities))
    # These two fit their decisions to the costs, so they learn from rows as in the population.
    weights = training.population_weights
    probabilities = peers.cost_regression(labels, weights, training.typical_costs, seed)
    yield "linear EDBD", "bayes", data.evaluation(data.replace(probabilities=probabilities).choices)
    if not data.constraints:
        costs = training.real_costs * (1 if weights is None else weights[:, None, None])
        tree = CostSensitiveTree(random_state=seed).fit(peers.training, labels, costs)
        yield "EDDT", None, data.evaluation(np.asarray(tree.predict(peers.test)))
    if test.policy is not None:
        yield "policy", None, data.evaluation(test.policy)
    yield "constant", None, data.baseline_evaluation()


def _ensembles(folds: Folds, epochs: int) -> dict[str, Sequence[Candidate]]:
    """The first three as `fit` has them. The two losses share the training of networks."""
    default = train_members(folds, Settings(epochs=epochs), progress=False)
    networks = train_members(folds, Settings("networks", epochs=epochs), progress=False)
    return {
        "auto": default,
        "trees": [each for each in default if each.spec.kind == "trees"],
        "networks": networks,
        "CE": [each for each in networks if each.spec.loss == "CE"],
        "EDBD": [each for each in networks if each.spec.loss == "EDBD"],
    }
