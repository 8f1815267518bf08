"""`compare` on a table file."""

from collections.abc import Sequence

from keras_costsens._utils.progress import progress_bar
from keras_costsens.baselines import CostSensitiveTree
from keras_costsens.classifier.members import blend_of, train_members
from keras_costsens.classifier.task import Candidate, Task
from keras_costsens.reports.comparison import Comparison, Row, Truth
from keras_costsens.tables.labelled import LabelledTable
from keras_costsens.workflows.holding_out import splits
from keras_costsens.workflows.peers import Peers


def compare_table(
    table: LabelledTable, count: int, seed: int, epochs: int, progress: bool
) -> list[Row]:
    """The blend, its kinds of members alone, and the simpler methods, all on the same splits."""
    comparison, square = Comparison(), table.costs.shape[1] == table.costs.shape[2]
    with progress_bar("Comparing", count, progress) as advance:
        for split_seed, (rows, held) in enumerate(splits(table, count, seed), seed):
            training, test = table.features.take(rows), table.features.take(held)
            labels, costs = table.labels[rows], table.costs[rows]
            truth = Truth(table.labels[held], table.costs[held])
            task = Task(training, labels, costs, split_seed)
            positions = task.encoding.positions(test)
            for name, candidates in _line_ups(task, epochs).items():
                probabilities = blend_of(task, candidates)[0].probabilities(positions)
                comparison.add_probabilities(name, probabilities, truth, argmax=square)
            peers = Peers(training, test)
            for name, probabilities in peers.probabilities(labels, split_seed):
                comparison.add_probabilities(name, probabilities, truth, argmax=False)
            tree = CostSensitiveTree(random_state=split_seed).fit(peers.training, labels, costs)
            comparison.add_decisions("EDDT", tree.predict(peers.test), truth)
            comparison.add_constant(truth)
            advance()
    return comparison.rows()


def _line_ups(task: Task, epochs: int) -> dict[str, Sequence[Candidate]]:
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
