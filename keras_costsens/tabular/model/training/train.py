"""From labelled rows to a trained model. The estimator and the command `fit` both come here."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens._utils import checks
from keras_costsens.decisions import expectation, reweighted, rows_of
from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.encoding.seen_rows import SeenRows
from keras_costsens.tabular.io.typed import TypedTable
from keras_costsens.tabular.model.deciding.pricing import has_costs, stored_pricing
from keras_costsens.tabular.model.distributions import Distribution
from keras_costsens.tabular.model.drift import Profile
from keras_costsens.tabular.model.estimates import Estimate
from keras_costsens.tabular.model.fitted import FittedModel, Parameters, Training
from keras_costsens.tabular.model.training.amounts import learn_estimate
from keras_costsens.tabular.model.training.members import blend_of, check_members, train_members
from keras_costsens.tabular.model.training.prices import with_prices
from keras_costsens.tabular.problem.costs import Costs
from keras_costsens.tabular.problem.limits import Portions
from keras_costsens.tabular.problem.outcomes import real_amounts
from keras_costsens.tabular.problem.priors import class_shares
from keras_costsens.tabular.problem.rows import LabelledRows


@dataclasses.dataclass(frozen=True)
class Lesson:
    """Checked rows to learn from.

    Attributes:
        cells: The features, and the columns of the formulas.
        classes: In the order of the columns of `costs`.
        labels: Indices into them.
        costs: `(N, D, K)` or `(D, K)`, with any amounts known only afterwards at their means.
        decisions: The names of the rows of `costs`, if a data frame of numbers gave some.
        has_unit_costs: Whether no costs were given, so that `costs` charges 1 for a mistake.
        weights: Positive.
        ratios: Each class's share in the population, over its share in these rows.
        portions: For the limits of `formulas`.
    """

    cells: TypedTable
    feature_names: Sequence[str]
    classes: np.ndarray
    labels: np.ndarray
    costs: np.ndarray
    formulas: Costs | None = None
    decisions: Sequence[Any] | None = None
    has_unit_costs: bool = False
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    ratios: np.ndarray | None = None
    portions: Portions | None = None

    @classmethod
    def of(cls, table: LabelledRows) -> "Lesson":
        return cls(
            cells=table.cells,
            feature_names=table.feature_names,
            classes=np.array(table.formulas.classes, object),
            labels=table.labels,
            costs=table.typical_costs,
            formulas=table.formulas,
            weights=None if table.roles.weight is None else table.weights,
            groups=table.groups,
            times=table.times,
            ratios=table.ratios,
            portions=table.portions if table.formulas.limits else None,
        )

    @property
    def population_weights(self) -> np.ndarray | None:
        """`weights`, with those of the prior."""
        if self.ratios is None:
            return self.weights
        return self.ratios[self.labels] * (1 if self.weights is None else self.weights)

    def estimates(self, task: Folds) -> list[Estimate]:
        if self.formulas is None:
            return []
        classes, found = self.formulas.classes, []
        for unknown, values in real_amounts(self.formulas, self.cells, self.labels).items():
            rows = np.flatnonzero(self.labels == classes.index(unknown.truth))
            found.append(learn_estimate(task, unknown, rows, values))
        return found

    def task(self, random_state: object) -> Folds:
        features = self.cells.select(self.feature_names)
        return Folds(
            features, self.labels, self.costs, random_state, self.weights, self.groups, self.times
        )


def train_model(lesson: Lesson, parameters: Parameters, named: bool = True) -> FittedModel:
    """`named` is whether the columns had names of their own."""
    members = check_members(parameters.members, parameters.loss)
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
        matrix=lesson.costs.tolist() if lesson.costs.ndim == 2 and not lesson.formulas else None,
        decisions=lesson.decisions,
        has_unit_costs=lesson.has_unit_costs,
        class_shares=class_shares(lesson.labels, lesson.population_weights, task.classes).tolist(),
    )
    blend, probabilities = blended.blend, blended.probabilities
    if lesson.ratios is not None:
        blend = dataclasses.replace(blend, ratios=lesson.ratios.tolist())
        probabilities = reweighted(probabilities, lesson.ratios)
    estimates = lesson.estimates(task)
    model = FittedModel(blend, lesson.classes, training, lesson.formulas, estimates=estimates)
    if lesson.formulas is not None and lesson.portions is not None:
        costs = stored_pricing(model, lesson.cells, task.positions).matrices
        # With times only the latest rows are predicted as new ones will be.
        rows, weights = np.flatnonzero(task.judging), lesson.population_weights
        formulas = with_prices(
            lesson.formulas,
            lesson.cells.take(rows),
            lesson.portions.take(rows),
            expectation(probabilities[rows], rows_of(costs, rows)),
            np.ones(len(rows)) if weights is None else weights[rows],
        )
        model = dataclasses.replace(model, formulas=formulas)
    return dataclasses.replace(model, profile=_profile(model, lesson, task, probabilities))


def _profile(model: FittedModel, lesson: Lesson, task: Folds, probabilities: np.ndarray) -> Profile:
    cells, weights, decisions = lesson.cells, lesson.population_weights, None
    columns = [
        Distribution.of(column, cells[column.name], weights, lesson.groups)
        for column in model.columns
    ]
    if has_costs(model):
        pricing = stored_pricing(model, cells, task.positions)
        bins = Distribution("decision", levels=[str(name) for name in pricing.decisions])
        # Where many rows tie near a threshold, the folds part them and the whole model does not.
        held_out, trained = (
            bins.filled(pricing.decide(each, cells), weights, lesson.groups)
            for each in (probabilities, model.blend.probabilities(task.positions))
        )
        others = [*held_out.alternatives, trained.shares, *trained.alternatives]
        decisions = dataclasses.replace(held_out, alternatives=others)
    return Profile(
        len(cells), SeenRows.of(model.blend.encoding.positions(cells)), columns, decisions
    )
