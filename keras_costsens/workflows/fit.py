"""`compare` and `fit` on a table file."""

from pathlib import Path
from typing import Any

import numpy as np

from keras_costsens._utils.progress import progress_bar
from keras_costsens.baselines import CostSensitiveTree
from keras_costsens.classifier.networks import Ensemble, fit_ensemble
from keras_costsens.reports.comparison import Comparison, Truth
from keras_costsens.reports.figures import assess
from keras_costsens.runtime.folder import FORMAT_VERSION, TableModel
from keras_costsens.tables.encoding.features import Encoding
from keras_costsens.workflows.peers import Peers
from keras_costsens.workflows.problem import Problem


def compare(
    problem: Problem, splits: int, seed: int, epochs: int, progress: bool
) -> list[dict[str, Any]]:
    """The network, its two losses alone, and the simpler methods, all on the same splits."""
    comparison, square = Comparison(), problem.costs.shape[1] == problem.costs.shape[2]
    with progress_bar("Comparing", splits, progress) as advance:
        for index, (rows, held) in enumerate(problem.splits(splits, seed)):
            labels, truth = problem.labels[rows], Truth(problem.labels[held], problem.costs[held])
            ensemble = _train(problem, rows, "auto", seed + index, epochs, False)
            encoding, test = ensemble.network.encoding, problem.typed.iloc[held]
            for loss in ("auto", "CE", "EDBD"):
                probabilities = ensemble.model(loss).probabilities(encoding.positions(test))
                comparison.add_probabilities(loss, probabilities, truth, argmax=square)
            peers = Peers(encoding, problem.typed.iloc[rows], test)
            for name, probabilities in peers.probabilities(labels, seed + index):
                comparison.add_probabilities(name, probabilities, truth, argmax=False)
            tree = CostSensitiveTree(random_state=seed + index)
            tree.fit(peers.training, labels, problem.costs[rows])
            comparison.add_decisions("EDDT", tree.predict(peers.test), truth)
            comparison.add_constant(truth)
            advance()
    return comparison.rows()


def fit(
    problem: Problem, source: Path, loss: str, seed: int, epochs: int, progress: bool
) -> tuple[TableModel, dict[str, Any]]:
    """The model, and its report on a quarter of the rows that neither fitting nor choosing saw."""
    (rows, held), table = next(problem.splits(1, seed)), problem.table
    ensemble = _train(problem, rows, loss, seed, epochs, progress)
    network = ensemble.model()
    probabilities = network.probabilities(network.encoding.positions(problem.typed.iloc[held]))
    used = {column.name: column.kind for column in network.encoding.columns}
    report = {
        "format_version": FORMAT_VERSION,
        "source": source.name,
        "label": problem.label,
        "classes": table.classes,
        "decisions": table.decisions,
        "formulas": table.entries,
        "columns": used,
        "unused_columns": [column.name for column in problem.columns if column.name not in used],
        "blend": ensemble.summary(),
        "seed": seed,
        "train_rows": len(rows),
        **assess(
            *(probabilities, problem.labels[held], problem.costs[held]),
            *(table.decisions, table.classes, seed),
        ),
    }
    details = {
        "columns": [column.name for column in problem.columns],
        "named": True,
        "blend": report["blend"],
        "parameters": {"loss": loss, "random_state": seed, "epochs": epochs},
    }
    return TableModel(network, np.array(table.classes, object), table, details), report


def _train(
    problem: Problem, rows: np.ndarray, loss: str, seed: int, epochs: int, progress: bool
) -> Ensemble:
    training = problem.typed.iloc[rows]
    encoding = Encoding.fit(problem.columns, training)
    data = encoding.positions(training), problem.labels[rows], problem.costs[rows]
    return fit_ensemble(encoding, *data, loss, seed, epochs, progress)
