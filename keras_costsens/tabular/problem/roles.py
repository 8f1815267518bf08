"""What the user said that a table's columns mean."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.files.table_file import TableFile
from keras_costsens.tabular.problem.priors import read_prior


@dataclasses.dataclass(frozen=True)
class Roles:
    """Each but `unset` is named after its flag.

    Attributes:
        positive, negative: The values of the label that make those classes.
        unknown: Those of the rows that have no outcome.
        probability: The columns of someone's scores, in place of a model.
        time: The column that says when each row happened.
        group: That of the customer or firm that it belongs to.
        policy: That of the decision that it gets today.
        weight: That of how many rows it stands for.
        outcome: Those of amounts that are known only afterwards.
        trust: Those that the user has checked, or `*`.
        prior: The population's mix of classes, as text or as a share for each class.
        currency: The unit of the costs, to show.
        unset: The flags that were given as "", to switch off what would be chosen or carried over.
    """

    label: str
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    unknown: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    probability: Sequence[str] = ()
    time: str | None = None
    group: str | None = None
    policy: str | None = None
    weight: str | None = None
    outcome: Sequence[str] = ()
    trust: Sequence[str] = ()
    prior: str | Sequence[float] | None = None
    currency: str | None = None
    unset: Sequence[str] = ()

    @property
    def special(self) -> dict[str, str]:
        """The columns that are never features, with the flag of each."""
        single = {flag: getattr(self, flag) for flag in _SINGLE if getattr(self, flag) is not None}
        found = dict.fromkeys(self.probability, "--probability")
        found |= dict.fromkeys(self.outcome, "--outcome")
        for flag, name in single.items():
            if name in found:
                raise ValueError(f"Column {name!r} cannot be both {found[name]} and --{flag}.")
            found[name] = f"--{flag}"
        return found

    @property
    def mentioned(self) -> list[str]:
        return [*self.special, *self.ignore, *self.categorical]

    def prior_of(self, classes: Sequence[str]) -> np.ndarray | None:
        """The population's share of each."""
        if isinstance(self.prior, str):
            return read_prior(self.prior, classes, bool(self.positive))
        return None if self.prior is None else np.array(self.prior)

    def trusts(self, column: str) -> bool:
        return names.is_among(column, self.trust)

    def spelled_as_in(self, file: TableFile) -> Self:
        single = {
            flag: names.find(getattr(self, flag), file.columns)
            for flag in _SINGLE
            if getattr(self, flag) is not None
        }
        return dataclasses.replace(
            self,
            ignore=_with_repeats(self.ignore, file),
            categorical=_with_repeats(self.categorical, file),
            probability=names.find_all(self.probability, file.columns),
            outcome=names.find_all(self.outcome, file.columns),
            trust=names.find_trusted(self.trust, file.columns),
            **single,
        )


_SINGLE = ("label", "time", "group", "policy", "weight")


def _with_repeats(given: Sequence[str], file: TableFile) -> list[str]:
    found = set(names.find_all(given, file.columns))
    return [
        name
        for heading, name in zip(file.header, file.columns, strict=True)
        if {heading, name} & found
    ]
