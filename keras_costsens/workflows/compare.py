"""`compare` on a table file."""

from keras_costsens._utils.choices import TABLE_LOSSES
from keras_costsens._utils.progress import progress_bar
from keras_costsens.baselines import CostSensitiveTree
from keras_costsens.classifier.networks import fit_ensemble
from keras_costsens.reports.comparison import Comparison, Row, Truth
from keras_costsens.tables.labelled import LabelledTable
from keras_costsens.workflows.holding_out import splits
from keras_costsens.workflows.peers import Peers


def compare_table(
    table: LabelledTable, count: int, seed: int, epochs: int, progress: bool
) -> list[Row]:
    """The network, its two losses alone, and the simpler methods, all on the same splits."""
    comparison, square = Comparison(), table.costs.shape[1] == table.costs.shape[2]
    with progress_bar("Comparing", count, progress) as advance:
        for split_seed, (rows, held) in enumerate(splits(table, count, seed), seed):
            training, test = table.features.take(rows), table.features.take(held)
            labels, costs = table.labels[rows], table.costs[rows]
            truth = Truth(table.labels[held], table.costs[held])
            # As the estimator trains, but keeping the members that its blend would drop.
            ensemble = fit_ensemble(training, labels, costs, "auto", split_seed, epochs, False)
            encoding = ensemble.members.encoding
            for loss in TABLE_LOSSES:
                probabilities = ensemble.network(loss).probabilities(encoding.positions(test))
                comparison.add_probabilities(loss, probabilities, truth, argmax=square)
            peers = Peers(encoding, training, test)
            for name, probabilities in peers.probabilities(labels, split_seed):
                comparison.add_probabilities(name, probabilities, truth, argmax=False)
            tree = CostSensitiveTree(random_state=split_seed).fit(peers.training, labels, costs)
            comparison.add_decisions("EDDT", tree.predict(peers.test), truth)
            comparison.add_constant(truth)
            advance()
    return comparison.rows()
