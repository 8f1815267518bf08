"""Rows whose class is known, with their features and costs."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from keras_costsens.limits.constraints import Constraint
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.typed import TypedTable
from keras_costsens.tabular.problem.costs import Costs
from keras_costsens.tabular.problem.limits import Portions, constraints_on
from keras_costsens.tabular.problem.outcomes import real_costs, typical_costs
from keras_costsens.tabular.problem.priors import class_shares, prior_ratios
from keras_costsens.tabular.problem.roles import Roles


@dataclasses.dataclass(frozen=True)
class LabelledRows:
    """The rows to learn from, or to judge decisions on.

    Attributes:
        source: The name of the file.
        roles: With the names that the columns have in `cells`.
        cells: The features, and the columns of the formulas and the roles.
        feature_names: The columns that a model may use.
        labels: Each row's index into `formulas.classes`.
        label_values: For each class, the values of the label that make it.
        formulas: The costs as the user wrote them.
        policy: Each row's index into `formulas.decisions`, where there is a `roles.policy`.
        whole: For these rows, their parts of the whole table; None if they are all of it.
        ignored: The columns of `roles.ignore` that can be read; only checks look at them.
        unknown_rows: How many rows of the file were left out for having no outcome.
        notes: What was passed over in the file.
        warnings: About its cells.
    """

    source: str
    roles: Roles
    cells: TypedTable
    feature_names: Sequence[str]
    labels: np.ndarray
    label_values: Sequence[Sequence[str]]
    formulas: Costs
    policy: np.ndarray | None = None
    whole: Portions | None = None
    ignored: TypedTable | None = None
    unknown_rows: int = 0
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def features(self) -> TypedTable:
        return self.cells.select(self.feature_names)

    @functools.cached_property
    def costs(self) -> np.ndarray:
        """The values of the formulas as they turned out, `(N, D, K)` or `(D, K)`."""
        return real_costs(self.formulas, self.cells, self.labels)

    @property
    def typical_costs(self) -> np.ndarray:
        """The same, with the amounts that are known only afterwards at their means."""
        if not self.formulas.outcomes:
            return self.costs
        return typical_costs(self.formulas, self.cells, self.labels)

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.roles.weight is None else self.cells[self.roles.weight]

    @property
    def prior(self) -> np.ndarray | None:
        return self.roles.prior_of(self.formulas.classes)

    @property
    def ratios(self) -> np.ndarray | None:
        """Each class's share in the population over its share in these rows, given a prior."""
        if self.prior is None:
            return None
        shares = class_shares(self.labels, self.weights, len(self.prior))
        return prior_ratios(self.prior, shares, self.formulas.classes)

    @property
    def portions(self) -> Portions:
        return self.whole or Portions.of_whole(self.formulas.limits, self.cells, self.weights)

    @property
    def constraints(self) -> list[Constraint]:
        """The limits, scaled to these rows."""
        formulas = self.formulas
        if not formulas.limits:
            return []
        usages = formulas.usages(self.cells)
        return constraints_on(formulas.limits, formulas.decisions, usages, self.portions)

    @property
    def times(self) -> np.ndarray | None:
        """Numbers, or days since 1970. A row without one counts among the earliest."""
        if self.roles.time is None:
            return None
        times = self.cells[self.roles.time]
        return np.where(np.isnan(times), np.fmin.reduce(times), times)

    @property
    def has_dates(self) -> bool:
        """Whether `times` are days."""
        return any(c.name == self.roles.time and c.kind == "date" for c in self.cells.columns)

    @property
    def groups(self) -> np.ndarray | None:
        """A number for each row, the same for all the rows of a group.

        A row without a group is one of its own.
        """
        if self.roles.group is None:
            return None
        cells = self.cells[self.roles.group]
        codes = cells.codes if isinstance(cells, Categories) else pd.factorize(cells, sort=True)[0]
        return np.where(codes < 0, -1 - np.arange(len(codes)), codes)

    def take(self, rows: np.ndarray) -> Self:
        return dataclasses.replace(
            self,
            cells=self.cells.take(rows),
            labels=self.labels[rows],
            policy=None if self.policy is None else self.policy[rows],
            whole=self.portions.take(rows) if self.formulas.limits else None,
            ignored=None if self.ignored is None else self.ignored.take(rows),
        )

    def with_role(self, role: str, name: str) -> Self:
        """With a feature or an ignored column as the `time` or the `group`.

        A date stays a feature, for its hour and weekday. A group's name tells nothing of another.
        """
        cells = self.cells
        if name not in cells.values and self.ignored is not None:
            cells = cells.beside(self.ignored.select([name]))
        features = [each for each in self.feature_names if each != name or role == "time"]
        column: dict[str, Any] = {role: name}
        roles = dataclasses.replace(self.roles, **column)
        return dataclasses.replace(self, roles=roles, cells=cells, feature_names=features)

    def followed_by(self, other: Self) -> Self:
        """With the rows of a table that was read like this one."""
        policies = [part.policy for part in (self, other) if part.policy is not None]
        return dataclasses.replace(
            self,
            cells=self.cells.followed_by(other.cells),
            labels=np.concatenate([self.labels, other.labels]),
            policy=np.concatenate(policies) if policies else None,
            whole=None,
            ignored=None,
            unknown_rows=self.unknown_rows + other.unknown_rows,
            notes=[*self.notes, *(f"{other.source}: {note}" for note in other.notes)],
            warnings=[*self.warnings, *(f"{other.source}: {text}" for text in other.warnings)],
        )
