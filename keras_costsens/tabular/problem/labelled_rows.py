"""Rows whose class is known, with their features and costs."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from keras_costsens.limits.constraints import Constraint
from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.sampling_design import Design, are_enough
from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.typed_table import TypedTable
from keras_costsens.tabular.problem import outcomes
from keras_costsens.tabular.problem.copies import copy_numbers
from keras_costsens.tabular.problem.formula_costs import Costs, Unknown
from keras_costsens.tabular.problem.label_delay import gap_size
from keras_costsens.tabular.problem.priors import class_shares, population_shares
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.problem.table_limits import fractions_of

_BY_ROW = ("labels", "sample_weight", "groups", "times", "policy")


@dataclasses.dataclass(frozen=True, eq=False)
class LabelledRows:
    """The rows to learn from, or to judge decisions on.

    Attributes:
        problem: With the names that the columns have in `cells`.
        cells: The features, and the columns of the formulas and the roles.
        feature_names: The columns that a model may use.
        classes: In the order of the costs' columns, and with the label's own type.
        labels: Each row's index into them.
        label_values: For each class, the values of the label that make it.
        sample_weight: Positive, if there is any.
        groups: A number for each row, the same for all the rows of a group.
        times: Numbers, or days since 1970.
        policy: Each row's index into `costs.decisions`.
        fractions: Their parts of the limits of the whole table; None if they are all of it.
        ignored: The other columns that can be read; only checks look at them.
        by: The columns of `problem.by`, with their values as people write them.
        source: The name of their file, if they are from one.
        unknown_rows: How many rows of the table were left out for having no outcome.
    """

    problem: Problem
    cells: TypedTable
    feature_names: Sequence[str]
    classes: np.ndarray
    labels: np.ndarray
    label_values: Sequence[Sequence[str]]
    costs: Costs
    sample_weight: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    policy: np.ndarray | None = None
    fractions: np.ndarray | None = None
    ignored: TypedTable | None = None
    by: pd.DataFrame | None = None
    source: str | None = None
    unknown_rows: int = 0

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def features(self) -> TypedTable:
        return self.cells.select(self.feature_names)

    @property
    def readable(self) -> TypedTable:
        """The features and the ignored columns, in the order of their names."""
        return (self.features.beside(self.ignored) if self.ignored else self.features).sorted()

    @functools.cached_property
    def units(self) -> np.ndarray | None:
        """A number for each row, the same for those that no split may part: groups, or copies."""
        if self.groups is not None or self.problem.probability:
            return self.groups
        columns = [
            cells.codes if isinstance(cells, Categories) else cells
            for name, cells in self.features.values.items()
            if self.cells.kind(name) != "date" and name != self.problem.time  # as of an export
        ]
        return copy_numbers(columns, self.labels)

    @property
    def originals(self) -> np.ndarray:
        """The places of the rows that are no copies of earlier ones."""
        if self.groups is not None or self.units is None:
            return np.arange(len(self))
        return np.unique(self.units, return_index=True)[1]

    @property
    def has_dates(self) -> bool:
        """Whether `times` are days."""
        return self.cells.kind(self.problem.time) == "date"

    @property
    def gap(self) -> float:
        """In the unit of `times`."""
        return gap_size(self.problem.gap, self.problem.time, self.has_dates)

    @property
    def directions(self) -> dict[str, int]:
        """1 for each `increasing` column, and -1 for each `decreasing` one."""
        problem = self.problem
        return dict.fromkeys(problem.increasing, 1) | dict.fromkeys(problem.decreasing, -1)

    @functools.cached_property
    def real_costs(self) -> np.ndarray:
        """As they turned out, `(N, D, K)` or `(D, K)`."""
        return outcomes.real_costs(self.costs, self.cells, self.labels)

    @functools.cached_property
    def typical_costs(self) -> np.ndarray:
        """The same, with the amounts that are known only afterwards at their means."""
        if not self.costs.outcomes:
            return self.real_costs
        return outcomes.typical_costs(self.costs, self.cells, self.labels)

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    @property
    def prior(self) -> np.ndarray | None:
        """The population's share of each class, if it was given."""
        if not self.problem.prior:
            return None
        has_positive = bool(self.problem.positive)
        return population_shares(self.problem.prior, self.costs.classes, has_positive)

    @property
    def ratios(self) -> np.ndarray | None:
        """Each class's share in the population over its share in these rows, given a prior."""
        if self.prior is None:
            return None
        shares = class_shares(self.labels, self.weights, len(self.classes))
        if not shares.all():
            raise ValueError(
                "`prior` needs rows of every class, both to train on and to judge, but "
                f"{self.costs.classes[int(shares.argmin())]!r} has none. For the rows as they are, "
                "give `prior=''`."
            )
        return self.prior / shares

    @property
    def population_weights(self) -> np.ndarray | None:
        """`sample_weight`, with that of the prior."""
        if self.ratios is None:
            return self.sample_weight
        return self.ratios[self.labels] * self.weights

    @functools.cached_property
    def design(self) -> Design:
        return Design(
            self.weights if self.population_weights is None else self.population_weights,
            self.units,
            self.times,
            self.has_dates,
            strata=None if self.ratios is None else self.labels,
            labels=self.labels,
            has_intervals=are_enough(np.bincount(self.labels)),
        )

    @property
    def constraints(self) -> list[Constraint]:
        """The limits, scaled to these rows."""
        costs = self.costs
        return costs.constraints(costs.usages(self.cells), self.cells, self.weights, self.fractions)

    def folds(self, random_state: Any) -> Folds:
        """For training."""
        return Folds(
            self.features,
            self.labels,
            self.typical_costs,
            random_state,
            self.sample_weight,
            self.units,
            self.times,
            gap=self.gap,
            text=self.problem.text,
            directions=self.directions,
            quick=bool(self.problem.probability),
        )

    def judged(
        self, probabilities: np.ndarray, estimates: Mapping[Unknown, Any] | None = None
    ) -> JudgedRows:
        """`estimates` are a model's, of the amounts that are known only afterwards."""
        costs = self.costs
        return JudgedRows(
            labels=self.labels,
            probabilities=probabilities,
            costs=self.real_costs,
            weights=self.design.weights,
            examples=np.arange(len(self)),
            classes=costs.classes,
            decisions=costs.decisions,
            rivals={} if self.policy is None else {"policy": self.policy},
            deciding_costs=costs.matrices(self.cells, estimates) if estimates else None,
            typical_costs=self.typical_costs,
            ratios=self.ratios,
            constraints=self.constraints,
            prices=[np.array([price]) for price in costs.prices] or None,
            guarantees=costs.guarantees,
        )

    def take(self, rows: np.ndarray) -> Self:
        fractions = self.fractions
        if fractions is None and self.costs.limits and not self.costs.prices:
            fractions = fractions_of(self.costs.limits, self.cells, self.weights)
        by_row = {name: getattr(self, name) for name in _BY_ROW} | {"fractions": fractions}
        taken: Any = {name: None if each is None else each[rows] for name, each in by_row.items()}
        return dataclasses.replace(
            self,
            cells=self.cells.take(rows),
            costs=self.costs.take(rows),
            ignored=None if self.ignored is None else self.ignored.take(rows),
            by=None if self.by is None else self.by.iloc[rows],
            **taken,
        )

    def with_guarantees_of(self, costs: Costs | None) -> Self:
        """To be decided as a model with those costs does."""
        own = dataclasses.replace(self.costs, guarantees=costs.guarantees if costs else None)
        return dataclasses.replace(self, costs=own)

    def with_roles(self) -> Self:
        """With the weights, the groups and the times of the problem's columns."""
        problem, cells = self.problem, self.cells
        return dataclasses.replace(
            self,
            sample_weight=cells[problem.weight] if problem.weight else None,
            groups=_group_numbers(cells[problem.group]) if problem.group else None,
            times=_without_gaps(cells[problem.time]) if problem.time else None,
        )

    def with_role(self, role: str, name: str) -> Self:
        """With a feature or an ignored column as the `time` or the `group`.

        A date stays a feature, for its hour and weekday. A group's name tells nothing of another.
        """
        cells = self.cells
        if name not in cells.values and self.ignored is not None:
            cells = cells.beside(self.ignored.select([name]))
        features = [each for each in self.feature_names if each != name or role == "time"]
        problem = self.problem.replace(**{role: name})
        rows = dataclasses.replace(self, problem=problem, cells=cells, feature_names=features)
        return rows.with_roles()

    def followed_by(self, other: Self) -> Self:
        """With the rows of a table that was read like this one."""
        policies = [part.policy for part in (self, other) if part.policy is not None]
        return dataclasses.replace(
            self,
            cells=self.cells.followed_by(other.cells),
            labels=np.concatenate([self.labels, other.labels]),
            policy=np.concatenate(policies) if policies else None,
            ignored=None,
            by=None if self.by is None else pd.concat([self.by, other.by]),
            unknown_rows=self.unknown_rows + other.unknown_rows,
        ).with_roles()


def _group_numbers(cells: np.ndarray | Categories) -> np.ndarray:
    """A row without a group is one of its own."""
    codes = cells.codes if isinstance(cells, Categories) else pd.factorize(cells, sort=True)[0]
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def _without_gaps(times: np.ndarray) -> np.ndarray:
    """A row without a time counts among the earliest."""
    return np.where(np.isnan(times), np.fmin.reduce(times), times)
