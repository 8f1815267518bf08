"""`compare` on a table file."""

from collections.abc import Sequence

from keras_costsens._utils.progress import progress_bar
from keras_costsens.baselines import CostSensitiveTree
from keras_costsens.classifier.members import blend_of, train_members
from keras_costsens.classifier.task import Candidate, Task
from keras_costsens.classifier.training import Lesson
from keras_costsens.reports.comparison import Comparison, Row, Truth
from keras_costsens.workflows.holding_out import HoldOut
from keras_costsens.workflows.peers import Peers


def compare_table(rows: HoldOut, count: int, seed: int, epochs: int, progress: bool) -> list[Row]:
    """The blend, its kinds of members alone, and the simpler methods, all on the same splits."""
    formulas, comparison = rows.table.formulas, Comparison()
    square = len(formulas.decisions) == len(formulas.classes)
    with progress_bar("Comparing", count, progress) as advance:
        for split_seed, (training, test) in enumerate(rows.splits(count, seed), seed):
            lesson, truth = Lesson.of(training), Truth(test.labels, test.costs)
            task = lesson.task(split_seed)
            positions = task.encoding.positions(test.features)
            for name, candidates in _line_ups(task, epochs).items():
                probabilities = blend_of(task, candidates).blend.probabilities(positions)
                comparison.add_probabilities(name, probabilities, truth, argmax=square)
            peers = Peers(training.features, test.features)
            for name, probabilities in peers.probabilities(lesson.labels, task.classes, split_seed):
                comparison.add_probabilities(name, probabilities, truth, argmax=False)
            tree = CostSensitiveTree(random_state=split_seed)
            tree.fit(peers.training, lesson.labels, lesson.costs)
            comparison.add_decisions("EDDT", tree.predict(peers.test), truth)
            if test.policy is not None:
                comparison.add_decisions("policy", test.policy, truth)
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
