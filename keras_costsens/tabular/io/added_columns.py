"""The columns that deciding adds to a table, and finding them in one that was decided before."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from keras_costsens.tabular.io.cells import names

_ADDED = re.compile(r"decision|expected_cost(_.+)?|reason_\d+|probability_.+")
_EXPECTED_COST = re.compile(r"expected_cost(_.+)?")
_SUFFIXES = re.compile(r"(_old|_new)+$")  # a second run has renamed one set of the columns


def added_names(classes: Iterable[Any], decisions: Iterable[Any], reasons: int = 0) -> list[str]:
    return [
        "decision",
        *(f"probability_{name}" for name in classes),
        "expected_cost",
        *(f"expected_cost_{name}" for name in decisions),
        *(f"reason_{rank + 1}" for rank in range(reasons)),
    ]


def earlier_outputs(header: Sequence[str], classes: Iterable[Any]) -> list[str]:
    """The columns that an earlier decision left. A lone `decision` may be the user's own."""
    stems = {name: _SUFFIXES.sub("", names.plain(name)) for name in header}
    of_classes = {names.plain(f"probability_{name}") for name in classes}
    if not any(stem in of_classes or _EXPECTED_COST.fullmatch(stem) for stem in stems.values()):
        return []
    found: list[str] = []
    for name, stem in stems.items():
        # A probability of something else is the user's own, unless it stands among the others.
        is_own = stem.startswith("probability_") and stem not in of_classes and not found
        if _ADDED.fullmatch(stem) and not is_own:
            found.append(name)
    return found


def renamed_as_old(
    header: Sequence[str], added: Sequence[str], classes: Iterable[Any]
) -> dict[str, str]:
    """New names for the columns that would be taken for those that are `added` now."""
    clashing = set(map(names.plain, added))
    stale = {name for name in earlier_outputs(header, classes) if not name.endswith("_old")}
    taken = clashing | set(map(names.plain, header))
    renamed = {}
    for name in header:
        if name in stale or names.plain(name) in clashing:
            old = f"{name}_old"
            while names.plain(old) in taken:
                old += "_old"
            taken.add(names.plain(old))
            renamed[name] = old
    return renamed


def note_on_renaming(renamed: Iterable[str]) -> str:
    return (
        f"The table already had {names.listing(renamed)}. The earlier values are kept under names "
        "that end in _old."
    )
