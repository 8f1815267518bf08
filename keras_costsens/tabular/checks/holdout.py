"""The rows that `fit` and `compare` keep from all fitting and choosing."""

import dataclasses
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from keras_costsens._utils.atomic_files import user_path
from keras_costsens._utils.notes import Notes
from keras_costsens.core.splits import held_out, latest_quarter
from keras_costsens.reports.periods import spell_span
from keras_costsens.reports.report_record import Split
from keras_costsens.tabular.checks.screening import screened
from keras_costsens.tabular.io.raw_table import TableFile
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.problem.assumptions import Ranges
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.problem.read_rows import read_rows, read_test_rows

_FEWEST_GROUPS, _FEWEST_ROWS = 8, 3  # to hold some out; and in each of two classes, to train


@dataclasses.dataclass(frozen=True)
class HoldOut:
    """All the rows, and the rule that parts them.

    Attributes:
        test_source: The file that the last `test_rows` rows are from, if the user gave one.
        automatic: Whether the table's time or group was found, and not given.
    """

    table: LabelledRows
    test_source: str | None = None
    test_rows: int = 0
    automatic: bool = False

    @classmethod
    def of(
        cls,
        source: Any,
        problem: Problem,
        test: Any,
        notes: Notes,
        vary: Ranges | None = None,
        earlier: Sequence[Column] = (),
    ) -> "HoldOut":
        """Reads the tables. Raises for a leak, and for a `test` table that would flatter."""
        if test is not None and _is_same(source, test):
            raise ValueError("`test` must be another table than the one to train on.")
        table = read_rows(source, problem, notes, vary, earlier=earlier)
        if test is None:
            whole = screened(table, None, notes)
            return cls(whole, automatic=whole.problem is not table.problem)
        judged = read_test_rows(test, table, notes)
        return cls(screened(table, judged, notes), judged.source, len(judged))

    @property
    def method(self) -> str:
        problem = self.table.problem
        rules = [
            name for name, column in (("time", problem.time), ("group", problem.group)) if column
        ]
        return "file" if self.test_source else " and ".join(rules) or "random"

    @property
    def _gap(self) -> str:
        """In words. For dates, a bare number is days."""
        gap = self.table.problem.gap
        return f"{gap} days" if self.table.has_dates and not gap[-1].isalpha() else gap

    @property
    def is_fixed(self) -> bool:
        """Whether every split has the same rows."""
        return self.method in ("file", "time")

    def splits(self, count: int, seed: int) -> Iterator[tuple[LabelledRows, LabelledRows]]:
        """Training and test rows, about 3:1 unless the test rows were given."""
        if self.method == "random":
            pairs = _at_random(self.table, count, seed)
        else:
            pairs = map(self._by_rule, range(seed, seed + count))
        for rows, held in pairs:
            yield self.table.take(rows), self.table.take(held)

    def describe(self, training: LabelledRows, test: LabelledRows) -> dict[str, Any]:
        """Those fields of the report."""
        problem = self.table.problem
        details = ["chosen at random"] if self.method == "random" else []
        if self.test_source:
            details.append(f"from {self.test_source}")
        if test.times is not None:
            span = f"{problem.time} {spell_span(test.times, test.has_dates)}"
            details.append(span if self.test_source else f"the latest: {span}")
        if test.groups is not None and not self.test_source:
            details.append(f"{len(np.unique(test.groups)):,} unseen values of {problem.group}")
        if self.table.gap:
            details.append(f"after a gap of {self._gap}")
        if self.automatic:  # only an entity is put to a trial
            details.append(f"since a random split {'could' if problem.time else 'would'} flatter")
        return {
            "_rows": f"{len(test):,} held-out rows ({'; '.join(details)})",
            "split": Split(self.method, problem.time or None, problem.group or None),
            "split_was_automatic": self.automatic,
            "gap": problem.gap or None,
            "train_rows": len(training),
        }

    def notes_on(self, training: LabelledRows, test: LabelledRows) -> list[str]:
        dropped, share = len(self.table) - len(training) - len(test), len(test) / len(self.table)
        if dropped:
            unit = "group" if "group" in self.method else "copy of a row"
            has_units = self.table.units is not None and not self.test_source
            aims = [f"no {unit} is on both sides"] if has_units else []
            if self.table.gap:
                aims.append(f"a gap of {self._gap} lies between the two sides")
            return [f"So that {' and '.join(aims)}, the measuring left out {dropped:,} rows."]
        if self.method == "random" and (copies := len(self.table) - len(self.table.originals)):
            return [f"{copies:,} rows are copies of others, and are held out together with them."]
        if not self.test_source and not 0.15 < share < 0.35:
            return [f"Holding out by {self.method} takes {share:.0%} of the rows, not a quarter."]
        return []

    def _by_rule(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        table, times = self.table, self.table.times
        if self.test_source:
            held = np.arange(len(table)) >= len(table) - self.test_rows
            trained = ~held
        else:
            trained, held = self._by_time_or_group(seed)
        if times is not None and table.gap and held.any():
            trained &= times < times[held].min() - table.gap
        learnable = np.count_nonzero(np.bincount(table.labels[trained]) >= _FEWEST_ROWS)
        if learnable < 2 or not held.any():
            remedy = "Give a shorter `gap`" if table.gap else "For a random split, give `time=''`"
            raise ValueError(
                f"Holding out by {self.method} leaves {trained.sum():,} rows to train on and "
                f"{held.sum():,} to judge. Training needs two classes of {_FEWEST_ROWS} rows. "
                f"{remedy}."
            )
        return np.flatnonzero(trained), np.flatnonzero(held)

    def _by_time_or_group(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the rows to train on, and to judge."""
        table, times, groups = self.table, self.table.times, self.table.groups
        if groups is not None and (count := len(np.unique(groups))) < _FEWEST_GROUPS:
            raise ValueError(
                f"`group` {table.problem.group!r} has {count} groups; it needs {_FEWEST_GROUPS}."
            )
        if times is not None:
            if not np.ptp(times):
                raise ValueError(f"`time` {table.problem.time!r} is the same in every row.")
            held = latest_quarter(times)
        elif groups is not None:
            _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
            held = held_out(table.labels, sizes[group], seed, groups=groups)
        if times is not None and table.units is not None:
            return _without_straddling(table.units, held, seed)
        return ~held, held


def _is_same(first: Any, second: Any) -> bool:
    paths = [each.path if isinstance(each, TableFile) else each for each in (first, second)]
    if all(isinstance(each, str | os.PathLike) for each in paths):
        return user_path(paths[0]).resolve() == user_path(paths[1]).resolve()
    return first is second


def _at_random(
    table: LabelledRows, count: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stratified by label. A class of one row is trained on, and a copy goes with its original."""
    originals, units = table.originals, table.units
    labels = table.labels[originals]
    alone = np.bincount(labels)[labels] == 1
    rows = np.flatnonzero(~alone)
    labels = labels[rows]
    test_rows = max(math.ceil(len(rows) / 4), len(np.unique(labels)))
    splitter = StratifiedShuffleSplit(count, test_size=test_rows, random_state=seed)
    for training, test in splitter.split(labels, labels):
        if units is None:
            yield np.concatenate([rows[training], np.flatnonzero(alone)]), rows[test]
        else:
            held = np.isin(units, rows[test])
            yield np.flatnonzero(~held), np.flatnonzero(held)


def _without_straddling(
    groups: np.ndarray, late: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of the groups on both sides of the cut, half lose their late rows and half their early."""
    straddling = np.random.default_rng(seed).permutation(
        np.intersect1d(groups[late], groups[~late])
    )
    return ~late & ~np.isin(groups, straddling[::2]), late & ~np.isin(groups, straddling[1::2])
