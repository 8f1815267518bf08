"""A fitted model of a table, as plain data."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.core import checks
from keras_costsens.core.named_cost_matrix import decision_names
from keras_costsens.core.option_names import TABLE_EPOCHS, TABLE_LOSSES, TABLE_MEMBERS
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.problem.formula_costs import Costs, Unknown
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.runtime.drift import Profile
from keras_costsens.tabular.runtime.estimates import Estimate
from keras_costsens.tabular.runtime.members.blend import Blend, MemberSpec


@dataclasses.dataclass(frozen=True)
class Settings:
    """How a model is trained. The fields are the arguments of `kc.fit`."""

    members: str = "auto"
    loss: str = "auto"
    epochs: int = TABLE_EPOCHS
    seed: int | None = 0
    refit: bool = True

    def __post_init__(self) -> None:
        checks.check_choice(self.members, "members", TABLE_MEMBERS)
        checks.check_choice(self.loss, "loss", TABLE_LOSSES)
        checks.check_count(self.epochs, "epochs")
        checks.check_choice(self.refit, "refit", (True, False))
        if self.members == "trees" and self.loss != "auto":
            raise ValueError(
                f"`loss={self.loss!r}` chooses the loss of networks, so it cannot go with "
                "`members='trees'`."
            )

    def updated(self, **given: Any) -> "Settings":
        """`members` and `loss` both choose the members, so either one overrides both."""
        changes = {name: value for name, value in given.items() if value is not None}
        if changes.keys() & {"members", "loss"}:
            changes = {"members": "auto", "loss": "auto"} | changes
        return dataclasses.replace(self, **changes)


@dataclasses.dataclass(frozen=True)
class Training:
    """What the training found and chose.

    Attributes:
        columns: All the features that it was offered, used or not.
        label_values: For each class, the values of the label that make it.
        version, date: Of the package, and of the day. Format version 5 and earlier have no date.
        named: Whether the columns had names. If not, new rows are matched by place.
        time, group: The columns that rows were held out by, whether given or found.
        class_shares: The mix of classes that the probabilities are for.
        has_unit_costs: Whether no costs were given, so that every mistake costs 1.
        estimator: The further arguments of the `CostSensitiveClassifier`, if it was one.
    """

    columns: Sequence[str]
    members: Sequence[MemberSpec]
    label_values: Sequence[Sequence[str]]
    version: str
    date: str | None = None
    named: bool = True
    time: str | None = None
    group: str | None = None
    class_shares: Sequence[float] | None = None
    has_unit_costs: bool = False
    estimator: dict[str, Any] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True, eq=False)
class FittedModel:
    """A blend, with the names and costs that make its outputs decisions.

    Attributes:
        classes: In the order of the blend's outputs, and of the columns of the costs.
        costs: None after a fit on an array of costs for each row.
        problem: As the user stated it.
        profile: None in a folder from before format version 3.
        estimates: Of the amounts in the formulas that are known only afterwards.
    """

    blend: Blend
    classes: np.ndarray
    costs: Costs | None
    problem: Problem
    settings: Settings
    training: Training
    profile: Profile | None = None
    estimates: Sequence[Estimate] = ()

    def estimated(self, positions: np.ndarray) -> dict[Unknown, np.ndarray]:
        return {each.unknown: each.values(positions) for each in self.estimates}

    def require_costs(self) -> Costs:
        if self.costs is None:
            raise ValueError("This model holds no cost formulas. Give `costs`.")
        return self.costs

    @property
    def decisions(self) -> np.ndarray:
        """Their names; with the labels' own type, if they are the classes."""
        named = self.require_costs().decisions
        return decision_names(len(named), self.classes, named)

    @property
    def columns(self) -> Sequence[Column]:
        """Those that a decision needs: the features, and then those of the formulas."""
        features = self.blend.encoding.columns
        return self.costs.with_features(features) if self.costs else features

    @property
    def positive_class(self) -> Any:
        """The one that the user has made class 1 of two; None if the user has not said."""
        return self.classes.tolist()[1] if self.problem.positive else None

    def without_decision_rates(self) -> "FittedModel":
        """For other costs or limits than training had, of which its rates say nothing."""
        profile = self.profile and dataclasses.replace(self.profile, decisions=None)
        return dataclasses.replace(self, profile=profile)
