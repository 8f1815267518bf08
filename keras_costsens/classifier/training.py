"""From labelled rows to a trained model. The estimator and the command `fit` both come here."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens._utils import checks
from keras_costsens.classifier.members import blend_of, check_members, train_members
from keras_costsens.classifier.task import Task
from keras_costsens.decisions import bayes_rule
from keras_costsens.runtime.drift import Profile
from keras_costsens.runtime.model import Parameters, TrainedModel, Training
from keras_costsens.runtime.pricing import has_costs, stored_pricing
from keras_costsens.tables.distributions import Distribution
from keras_costsens.tables.formulas.cost_table import CostTable
from keras_costsens.tables.labelled import LabelledTable
from keras_costsens.tables.typed import TypedTable


@dataclasses.dataclass(frozen=True)
class Lesson:
    """Checked rows to learn from.

    Attributes:
        cells: The features, and the columns of the formulas.
        classes: In the order of the columns of `costs`.
        labels: Indices into them.
        costs: `(N, D, K)` or `(D, K)`.
        weights: Positive.
    """

    cells: TypedTable
    feature_names: Sequence[str]
    classes: np.ndarray
    labels: np.ndarray
    costs: np.ndarray
    formulas: CostTable | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    @classmethod
    def of(cls, table: LabelledTable) -> "Lesson":
        return cls(
            cells=table.cells,
            feature_names=table.feature_names,
            classes=np.array(table.formulas.classes, object),
            labels=table.labels,
            costs=table.costs,
            formulas=table.formulas,
            groups=table.groups,
            times=table.times,
        )

    def task(self, random_state: object) -> Task:
        features = self.cells.select(self.feature_names)
        return Task(
            features, self.labels, self.costs, random_state, self.weights, self.groups, self.times
        )


def train_model(lesson: Lesson, parameters: Parameters, named: bool = True) -> TrainedModel:
    """`named` is whether the columns had names of their own."""
    members = check_members(parameters.members, parameters.loss)
    if parameters.epochs is not None:
        checks.check_count(parameters.epochs, "epochs")
    task = lesson.task(parameters.random_state)
    candidates = train_members(
        task, members, parameters.loss, parameters.epochs, parameters.verbose
    )
    blended = blend_of(task, candidates)
    if not isinstance(parameters.random_state, int | np.integer):
        parameters = dataclasses.replace(parameters, random_state=None)  # it cannot be stored
    training = Training(
        columns=list(lesson.feature_names),
        named=named,
        blend=blended.groups,
        parameters=parameters,
        matrix=lesson.costs.tolist() if lesson.costs.ndim == 2 else None,
    )
    model = TrainedModel(blended.blend, lesson.classes, training, lesson.formulas)
    return dataclasses.replace(model, profile=_profile(model, lesson, blended.probabilities))


def _profile(model: TrainedModel, lesson: Lesson, probabilities: np.ndarray) -> Profile:
    cells, weights, decisions = lesson.cells, lesson.weights, None
    columns = [Distribution.of(column, cells[column.name], weights) for column in model.columns]
    if has_costs(model):
        pricing = stored_pricing(model, cells)
        bins = Distribution("decision", levels=[str(name) for name in pricing.decisions])
        decisions = bins.filled(bayes_rule(probabilities, pricing.matrices), weights)
    group_size = 1.0
    if lesson.groups is not None:
        sizes = np.unique(lesson.groups, return_counts=True)[1]
        group_size = float(np.average(sizes, weights=sizes))
    return Profile(len(cells), group_size, columns, decisions)
