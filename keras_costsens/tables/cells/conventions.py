"""Choosing how to read cells such as 1.234 and 01/02/2024, which can be read in several ways.

The column's own cells come first, and then what `fit` stored for it. Only a column that has
neither goes by the other columns, and by custom.
"""

import dataclasses
from collections.abc import Mapping, Set
from typing import NamedTuple


class Choice(NamedTuple):
    convention: str
    doubt: str | None = None  # where it comes from, if other signs speak against it


@dataclasses.dataclass(frozen=True)
class Evidence:
    """What is known of one kind of convention, by column.

    Attributes:
        allowed: The conventions under which all cells seen so far can be read.
        stored: Those that the training rows had.
    """

    allowed: Mapping[str, Set[str]]
    stored: Mapping[str, str]

    @property
    def news(self) -> set[str]:
        """What columns show here and did not show in training: a sign of another source."""
        shown = {name: min(ways) for name, ways in self.allowed.items() if len(ways) == 1}
        return {way for name, way in shown.items() if way != self.stored.get(name)}


def choose_mark(name: str, evidence: Evidence, delimiter: str) -> Choice | None:
    """The decimal mark of a column whose cells do not show it; None if there is no telling."""
    news, trained = evidence.news, set(evidence.stored.values())
    custom = {",": {"."}, ";": {","}}.get(delimiter, set())
    if mark := evidence.stored.get(name):
        return Choice(mark, "as in training" if (news or custom) - {mark} else None)
    if delimiter == ";" and not trained:
        usual = set()  # semicolons alone are too weak a hint
    else:
        usual = trained | custom if trained or delimiter else {"."}
    if len(news or usual) != 1:
        return None
    (mark,) = news or usual
    return Choice(mark, "as in other columns" if (usual | custom) - {mark} else None)


def choose_order(name: str, evidence: Evidence, dotted: bool) -> Choice | None:
    """The order of a column whose dates allow several. Between dots, the day is usually first."""
    allowed, stored = evidence.allowed[name], evidence.stored.get(name)
    news, trained = evidence.news & allowed, set(evidence.stored.values()) & allowed
    custom = {"dmy"} & allowed if dotted else set()
    if stored is not None and stored in allowed:
        return Choice(stored, "as in training" if (news or custom) - {stored} else None)
    orders = custom or news or trained
    if len(orders) != 1:
        return None
    (order,) = orders
    if custom:
        return Choice(order, "as is usual between dots" if (news | trained) - custom else None)
    return Choice(order, None if trained == orders else "as in other columns")
