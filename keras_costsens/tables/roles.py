"""What the user said that a table's columns mean."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from keras_costsens.tables.cells import names
from keras_costsens.tables.files.table_file import TableFile
from keras_costsens.tables.priors import read_prior


@dataclasses.dataclass(frozen=True)
class Roles:
    """Each is named after its flag. All but `positive` and `prior` are names of columns.

    Attributes:
        positive: The values of the label that make the positive class.
        probability: Someone's scores, in place of a model.
        time: When each row happened.
        group: The customer or firm that it belongs to.
        policy: The decision that it gets today.
        weight: How many rows it stands for.
        outcome: Amounts that are known only afterwards.
        per: The group in which the limits hold. It may be a feature, or have another role.
        prior: The population's mix of classes.
    """

    label: str
    positive: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    probability: Sequence[str] = ()
    time: str | None = None
    group: str | None = None
    policy: str | None = None
    weight: str | None = None
    outcome: Sequence[str] = ()
    per: str | None = None
    prior: str | None = None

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
        return None if self.prior is None else read_prior(self.prior, classes, bool(self.positive))

    def spelled_as_in(self, file: TableFile) -> Self:
        single = {
            flag: names.find(getattr(self, flag), file.columns)
            for flag in (*_SINGLE, "per")
            if getattr(self, flag) is not None
        }
        return dataclasses.replace(
            self,
            ignore=_with_repeats(self.ignore, file),
            categorical=_with_repeats(self.categorical, file),
            probability=_listed(self.probability, file),
            outcome=_listed(self.outcome, file),
            **single,
        )


_SINGLE = ("label", "time", "group", "policy", "weight")


def _listed(given: Sequence[str], file: TableFile) -> list[str]:
    """Columns from arguments, each one name or several between commas."""
    found = []
    for text in given:
        parts = [text] if names.lookup(text, file.columns) else text.split(",")
        found += [names.find(name, file.columns) for name in parts]
    return list(dict.fromkeys(found))


def _with_repeats(given: Sequence[str], file: TableFile) -> list[str]:
    found = set(_listed(given, file))
    return [
        name
        for heading, name in zip(file.header, file.columns, strict=True)
        if {heading, name} & found
    ]
