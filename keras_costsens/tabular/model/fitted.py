"""A trained model of a table, as plain data."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_costsens.tabular.io.typed import Column
from keras_costsens.tabular.model.drift import Profile
from keras_costsens.tabular.model.estimates import Estimate
from keras_costsens.tabular.model.members.blend import Blend
from keras_costsens.tabular.problem.costs import Costs, Unknown


@dataclasses.dataclass(frozen=True)
class MemberSpec:
    """One member of a blend: networks or trees of one loss and style, one for each fold."""

    loss: str
    n: float | None  # of EDBD
    style: str
    kind: str = "networks"  # or "trees"
    share: float = 1.0


@dataclasses.dataclass(frozen=True)
class Parameters:
    """The arguments of the `CostSensitiveClassifier` that trained a model."""

    loss: str
    random_state: int | None
    epochs: int
    verbose: bool = False
    pos_label: Any = None
    members: str = "auto"
    trust_costs: bool = False
    trust: str | Sequence[str] | None = None


@dataclasses.dataclass(frozen=True)
class Training:
    """What `fit` was given, and what it chose.

    Attributes:
        columns: All those of the training rows, used or not.
        named: Whether they had names. If not, new rows are matched by place.
        matrix: The costs, if they were one matrix for all rows.
        decisions: The names of their rows, if a data frame gave some.
        has_unit_costs: Whether no costs were given, so that the matrix charges 1 for a mistake.
        class_shares: The mix of classes that the probabilities are for.
    """

    columns: Sequence[str]
    named: bool
    blend: Sequence[MemberSpec]
    parameters: Parameters
    matrix: list[list[float]] | None = None
    decisions: Sequence[Any] | None = None
    has_unit_costs: bool = False
    class_shares: Sequence[float] | None = None


@dataclasses.dataclass(frozen=True)
class Meaning:
    """What the command `fit` was told of its table, so that `evaluate` need not be told again.

    Attributes:
        label_values: For each class, the values of the label that make it.
        unknown: Those of the rows without an outcome.
        trust: The columns that are no leaks, whatever they look like.
    """

    label: str
    label_values: Sequence[Sequence[str]]
    time: str | None = None
    group: str | None = None
    weight: str | None = None
    has_positive: bool = False
    unknown: Sequence[str] = ()
    trust: Sequence[str] = ()
    currency: str | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class FittedModel:
    """A blend, with the names and costs that make its outputs decisions.

    Attributes:
        classes: In the order of the blend's outputs, and of the columns of the costs.
        formulas: The costs of a model from the command line.
        profile: None in a folder from before format version 3, as is `meaning`.
        estimates: Of the amounts in the formulas that are known only afterwards.
    """

    blend: Blend
    classes: np.ndarray
    training: Training
    formulas: Costs | None = None
    profile: Profile | None = None
    meaning: Meaning | None = None
    estimates: Sequence[Estimate] = ()

    def estimated(self, positions: np.ndarray) -> dict[Unknown, np.ndarray]:
        return {each.unknown: each.values(positions) for each in self.estimates}

    @property
    def columns(self) -> Sequence[Column]:
        """Those that a decision needs: the features, and then those of the formulas."""
        features = self.blend.encoding.columns
        return self.formulas.with_features(features) if self.formulas else features

    @property
    def positive_class(self) -> Any:
        """The one that the user has made class 1 of two; None if the user has not said."""
        if self.meaning is not None:
            return self.classes.tolist()[1] if self.meaning.has_positive else None
        # Before format version 3, only classes out of their sorted order show `--positive`.
        if len(self.classes) == 2 and self.classes[0] > self.classes[1]:
            return self.classes.tolist()[1]
        return self.training.parameters.pos_label
