"""Changing the costs of a trained model."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.costs import Costs, Entry
from keras_costsens.tabular.problem.labels import find_class


def revise(
    old: Costs, entries: Sequence[Entry], columns: Sequence[str], numbers: Mapping[str, float]
) -> Costs:
    """New formulas replace the cells that they name; a wholly new set of decisions, all cells."""
    entries = [
        entry._replace(decision=names.lookup(entry.decision, old.decisions) or entry.decision)
        for entry in entries
    ]
    named = {entry.decision for entry in entries}
    if len(named) > 1 and named.isdisjoint(old.decisions):
        return Costs.parse(entries, old.classes, columns, numbers)
    replaced = set()
    for entry in entries:
        truths = old.classes if entry.truth == "*" else [find_class(entry.truth, old.classes)]
        replaced |= {(entry.decision, truth) for truth in truths}
    # A slip of the pen would otherwise make a decision that is free.
    for decision, truth in itertools.product(sorted(named - set(old.decisions)), old.classes):
        if (decision, truth) not in replaced:
            raise ValueError(
                f"{decision!r} is a new decision beside {names.listing(old.decisions)}, so it "
                f"needs a cost for every class; there is none for {truth!r}."
            )
    kept = [entry for entry in old.entries if (entry.decision, entry.truth) not in replaced]
    table = Costs.parse([*kept, *entries], old.classes, columns, numbers)
    decisions = list(dict.fromkeys([*old.decisions, *table.decisions]))
    return dataclasses.replace(table, decisions=decisions)
