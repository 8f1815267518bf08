"""Telling a leak from an easy table.

Both have columns that show a sign on their own. But a leak is a cliff: without those columns, the
label is far harder to predict. In an easy table, the other columns do nearly as well.
"""

import itertools
from collections.abc import Container, Iterator, Mapping, Sequence

import numpy as np
from scipy import stats

from keras_costsens.core.auc import auc, class_aucs
from keras_costsens.tabular.checks.single_columns import (
    LATE_DATE_AUC,
    Sign,
    by_marks,
    by_ranking,
    by_words,
)
from keras_costsens.tabular.encoding.bin_learning import plain_encoding
from keras_costsens.tabular.encoding.target_encoding import MOST_ONE_HOT_LEVELS
from keras_costsens.tabular.encoding.text_learning import is_text
from keras_costsens.tabular.encoding.trial_trees import balanced_sample, held_part, small_trees
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.problem.labelled_rows import LabelledRows

_MOST_ROWS, _MOST_VALUES, _FOLDS = 10_000, 500_000, 3
_MOST_DIVISORS = 3
# Without their leaks, public tables reached an AUC of 0.91 at most, and easy ones 0.97 at least.
_EASY_AUC = 0.94
# Leaks can hide one another. Where the other columns are nearly perfect, the trees lose their most
# useful ones, up to that share of them. Those are named too if the AUC then falls off the cliff.
_NEARLY_PERFECT_AUC, _CLIFF_AUC, _FEW = 0.98, 0.9, 1 / 6
_ROUNDING, _MOST_ROWS_ADD_UP = 1e-4, 0.9  # for the parts of a leak that is an exact sum
_CLOSE_CORRELATION, _ROWS_TO_CORRELATE = 0.9, 1000  # two such columns may leak by their difference


def refuse_leaks(table: LabelledRows, groups: np.ndarray | None) -> None:
    """Raise, naming them all. A column is judged on other `groups` than it is learnt from."""
    exempt = [column.name for column in table.costs.columns]
    suspects = [
        name
        for name in table.features.sorted().values
        if name not in exempt and not table.problem.trusts(name)
    ]
    signs = {name: sign for name in suspects if (sign := _alone(table, name, groups))}
    signs |= _in_pairs(table, [name for name in suspects if name not in signs], groups)
    if not signs:
        return
    evidence = _leaks(table, signs, [name for name in suspects if name not in signs], groups)
    if not evidence:
        return
    evidence |= _summands(table, evidence, suspects)
    by_reason = {
        text: [name for name in evidence if evidence[name] == text] for text in evidence.values()
    }
    reasons = [f"{names.listing(own, most=len(own))} ({text})" for text, own in by_reason.items()]
    # In a retraining, these replace the stored ones.
    ignore = [*(table.problem.ignore if table.problem._seen else ()), *evidence]
    raise ValueError(
        f"The label is given away by {'; '.join(reasons)}. A column that really is known before "
        "the outcome can be named in `trust`. Leave out the others, and any more that are known "
        f"only afterwards, with `ignore={ignore}`"
    )


def _leaks(
    table: LabelledRows, signs: Mapping[str, Sign], others: Sequence[str], groups: np.ndarray | None
) -> dict[str, str]:
    """Each one's evidence. A sign counts if it is sure, or if the `others` cannot tell as much."""
    rows = balanced_sample(table.labels, min(_MOST_ROWS, _MOST_VALUES // max(len(others), 1)))
    labels = table.labels[rows]
    rounds = _without_the_best(table, rows, others, groups)

    def found(probabilities: np.ndarray) -> dict[str, str]:
        return {
            name: sign.text
            for name, sign in signs.items()
            if sign.is_sure or _auc_of(sign, rows, labels, probabilities) < _EASY_AUC
        }

    probabilities, best = next(rounds)
    evidence = found(probabilities)
    if class_aucs(labels, probabilities).mean() < _NEARLY_PERFECT_AUC:
        return evidence
    # Leaks hide one another: the cliff may come only once a few more columns are gone.
    more: list[str] = []
    while best and len(more) < _FEW * len(others) - 1:
        more.append(best)
        probabilities, best = next(rounds)
        if class_aucs(labels, probabilities).max() < _CLIFF_AUC:
            return found(probabilities) | dict.fromkeys(more, "with other columns")
    return evidence


def _summands(
    table: LabelledRows, leaks: Container[str], suspects: Sequence[str]
) -> dict[str, str]:
    """The other parts of a leak that is an exact sum, as the interest is of all that was paid."""
    rows = balanced_sample(table.labels, _ROWS_TO_CORRELATE)
    numbers = [
        name
        for name in suspects
        if table.cells.kind(name) == "number" and np.isfinite(table.cells[name][rows]).all()
    ]
    found: dict[str, str] = {}
    for total in (name for name in numbers if name in leaks and len(numbers) > 2):
        parts = np.array([name for name in numbers if name != total])
        values = np.column_stack([table.cells[name][rows] for name in parts])
        is_part = np.linalg.lstsq(values, table.cells[total][rows])[0].round() == 1
        adds_up = np.isclose(values @ is_part, table.cells[total][rows], rtol=_ROUNDING)
        if adds_up.mean() >= _MOST_ROWS_ADD_UP:
            found |= dict.fromkeys(parts[is_part].tolist(), f"part of the sum {total!r}")
    return {name: text for name, text in found.items() if name not in leaks}


def _auc_of(sign: Sign, rows: np.ndarray, labels: np.ndarray, probabilities: np.ndarray) -> float:
    """How well the rows that the sign tells are ranked above those of the other classes."""
    is_own = labels == sign.label
    judged = np.ones(len(rows), bool) if sign.marked is None else sign.marked[rows] | ~is_own
    return auc(probabilities[judged, sign.label], is_own[judged])


def later_date_warnings(table: LabelledRows) -> list[str]:
    later = _later_dates(table)
    if not later:
        return []
    return [
        f"The dates in {names.listing(later)} are mostly later than {table.problem.time!r}. Unless "
        "they are fixed in advance, they are leaks: leave them out with `ignore`."
    ]


def _later_dates(table: LabelledRows) -> list[str]:
    """The features whose dates are mostly after each row's time."""
    later = []
    for column in table.features.columns if table.has_dates else ():
        if column.kind == "date" and not table.problem.trusts(column.name):
            days = np.floor(table.cells[column.name])
            if 2 * np.count_nonzero(days > table.times) > np.count_nonzero(~np.isnan(days)):
                later.append(column.name)
    return later


def _alone(table: LabelledRows, name: str, groups: np.ndarray | None) -> Sign | None:
    """The first sure sign, or else the first of any."""
    first = None
    for sign in filter(None, _signs(table, name, groups)):
        if sign.is_sure:
            return sign
        first = first or sign
    return first


def _signs(table: LabelledRows, name: str, groups: np.ndarray | None) -> Iterator[Sign | None]:
    values, labels = table.cells[name], table.labels
    yield by_ranking(values, labels, groups)
    yield by_marks(values, labels, table.costs.classes)
    # Where there are only texts and identifiers, to read them is the task, however easy it is.
    others = (table.cells[other] for other in table.feature_names if other != name)
    has_words = name in table.problem.text or is_text(values)
    if has_words and not all(map(_has_many_categories, others)):
        yield by_words(values, labels, groups)
    for text, derived in _derived(table, name):
        sign = by_ranking(derived, labels, groups)
        yield sign and sign._replace(text=text)
    if name in _later_dates(table):
        sign = by_ranking(values - table.times, labels, groups, LATE_DATE_AUC)
        text = f"later than {table.problem.time!r}, by a time that goes with the label"
        yield sign and Sign(text, sign.label, is_sure=True)


def _derived(table: LabelledRows, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """A leak often hides in a share of the amount, or in the time since an earlier date."""
    own = table.cells[name]
    if table.cells.kind(name) == "number":
        for amount in _amounts(table)[:_MOST_DIVISORS]:
            with np.errstate(all="ignore"):
                shares = own / table.cells[amount]
            yield f"as a share of {amount!r}", np.where(np.isfinite(shares), shares, np.nan)
    elif table.cells.kind(name) == "date":
        dates = [each.name for each in table.cells.sorted().columns if each.kind == "date"]
        earlier = (d for d in dates if np.sum(own > table.cells[d]) > np.sum(own < table.cells[d]))
        for date in itertools.islice(earlier, _MOST_DIVISORS):
            yield f"by the time since {date!r}", own - table.cells[date]


def _amounts(table: LabelledRows) -> list[str]:
    """The columns of the costs, but for a trusted one that tells the label by itself."""
    return [
        column.name
        for column in table.costs.columns
        if not (
            table.problem.trusts(column.name) and by_ranking(table.cells[column.name], table.labels)
        )
    ]


def _in_pairs(
    table: LabelledRows, suspects: Sequence[str], groups: np.ndarray | None
) -> dict[str, Sign]:
    """Two numbers that nearly agree, as what was due and what was paid. Trees miss the gap."""
    numbers = [name for name in suspects if table.cells.kind(name) == "number"]
    if len(numbers) < 2:
        return {}
    rows = balanced_sample(table.labels, _ROWS_TO_CORRELATE)
    ranks = [stats.rankdata(np.nan_to_num(table.cells[name][rows])) for name in numbers]
    with np.errstate(all="ignore"):
        closeness = np.tril(np.nan_to_num(np.corrcoef(ranks)), -1)
    found: dict[str, Sign] = {}
    for name, others in zip(numbers, closeness, strict=True):
        partner = numbers[others.argmax()]
        if others.max() >= _CLOSE_CORRELATION:
            with np.errstate(invalid="ignore"):
                differences = table.cells[name] - table.cells[partner]
            if sign := by_ranking(differences, table.labels, groups):
                sign = sign._replace(text="by their difference; one may be enough")
                found |= dict.fromkeys([partner, name], sign)
    return found


def _without_the_best(
    table: LabelledRows, rows: np.ndarray, suspects: Sequence[str], groups: np.ndarray | None
) -> Iterator[tuple[np.ndarray, str | None]]:
    """Probabilities out of fold, and the trees' most useful suspect, which the next round lacks."""
    # Remembering a customer is no leak, but a matter of how the rows are held out.
    suspects = [name for name in suspects if not _has_many_categories(table.cells[name])]
    classes, labels = np.unique(table.labels[rows], return_inverse=True)
    folds = [held_part(rows, groups, _FOLDS, fold) for fold in range(_FOLDS)]
    probabilities = np.zeros((len(rows), len(table.classes)))
    values, categorical, owners = _features(table.take(rows), suspects)
    while True:
        gains = np.zeros(len(owners))
        for held in (each for each in folds if 0 < each.mean() < 1):
            probabilities[np.ix_(held, classes)], own = small_trees(
                values, categorical, labels, held
            )
            gains += own
        best = max(suspects, key=lambda name: gains[owners == name].sum(), default=None)
        yield probabilities, best
        values[:, owners == best] = 0


def _has_many_categories(values: np.ndarray | Categories) -> bool:
    return isinstance(values, Categories) and len(values.levels) > MOST_ONE_HOT_LEVELS


def _features(
    table: LabelledRows, suspects: Sequence[str]
) -> tuple[np.ndarray, list[int], np.ndarray]:
    """The values for the trees, which of them are categories, and the column behind each."""
    cells = table.cells.select([*suspects, *_amounts(table)]).sorted()
    encoding = plain_encoding(cells)
    values, categorical = encoding.for_lightgbm(encoding.positions(cells))
    derived = [(name, each) for name in suspects for _, each in _derived(table, name)]
    owners = [feature.column for feature in encoding.features] + [name for name, _ in derived]
    return np.column_stack([values, *(each for _, each in derived)]), categorical, np.array(owners)
