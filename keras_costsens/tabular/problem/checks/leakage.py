"""Finding all the features that give a label away, alone or with others."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from keras_costsens.reports.calibration import mean_auc
from keras_costsens.tabular.encoding.learning import NoFeaturesError, learn_encoding
from keras_costsens.tabular.encoding.quick_trees import balanced_sample, held_part, quick_trees
from keras_costsens.tabular.encoding.target_encoding import MOST_ONE_HOT_LEVELS
from keras_costsens.tabular.encoding.text_learning import is_text
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.problem.checks.costs import leaking_costs
from keras_costsens.tabular.problem.checks.single_columns import (
    LATE_DATE_AUC,
    TELLING_AUC,
    by_marks,
    by_ranking,
    by_words,
    parts_one_class,
)
from keras_costsens.tabular.problem.rows import LabelledRows

_MOST_ROWS, _MOST_VALUES, _MOST_ROUNDS = 20_000, 1_000_000, 40
_MOST_DIVISORS, _FEWEST_ROWS = 3, 10
_LEAST_ACCURACY = 0.9  # among many classes, an ordinary model reaches a high AUC too
_LEAST_GAIN = 0.05  # as a share of all the columns'
_SURE_AUC = 0.95
_CLOSE_CORRELATION, _ROWS_TO_CORRELATE = 0.9, 1000


def refuse_leaks(table: LabelledRows, groups: np.ndarray | None) -> None:
    """Raise, naming them all. A column is judged on other `groups` than it is learnt from."""
    priced = [column.name for column in table.costs.columns]
    suspects = [
        name
        for name in table.feature_names
        if name not in priced and not table.problem.trusts(name)
    ]
    evidence = {name: text for name in suspects if (text := _alone(table, name, groups))}
    others = [name for name in suspects if name not in evidence]
    together = list(_together(table, others, priced, groups))
    evidence |= {name: "with other columns" for name in together if name not in priced}
    evidence |= _in_pairs(table, [name for name in others if name not in evidence], groups)
    if together and not evidence:
        raise leaking_costs([f"{together[0]!r} (with other columns)"], together)
    if not evidence:
        return
    stems = {_stem(name) for name in evidence} - {None}
    kin = [name for name in others if name not in evidence and _stem(name) in stems]
    evidence |= dict.fromkeys(kin, "named like one of those")
    by_reason = {
        text: [name for name in evidence if evidence[name] == text] for text in evidence.values()
    }
    reasons = [f"{names.listing(own, most=len(own))} ({text})" for text, own in by_reason.items()]
    # In a retraining, these replace the stored ones.
    ignore = [*(table.problem.ignore if table.problem._seen else ()), *evidence]
    raise ValueError(
        f"The label is given away by {'; '.join(reasons)}. A column that really is known before "
        "the outcome can be named in `trust`. Leave out the others with "
        f"`ignore={ignore}`"
    )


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


def _alone(table: LabelledRows, name: str, groups: np.ndarray | None) -> str | None:
    values, labels = table.cells[name], table.labels
    found = by_ranking(values, labels, groups) or by_marks(values, labels, table.costs.classes)
    has_words = name in table.problem.text or is_text(values)
    # Where there are only texts and identifiers, to read them is the task, however easy it is.
    others = (table.cells[other] for other in table.feature_names if other != name)
    if not found and has_words and not all(map(_has_many_categories, others)):
        found = by_words(values, labels, groups)
    if found or name not in _later_dates(table):
        return found
    if by_ranking(values - table.times, labels, groups, LATE_DATE_AUC):
        return f"later than {table.problem.time!r}, by a time that goes with the label"
    return None


def _stem(name: str) -> str | None:
    """The first two words of a longer name."""
    words = re.split(r"[\W_]+", name.lower())
    return " ".join(words[:2]) if len(words) > 2 else None


def _together(
    table: LabelledRows, suspects: Sequence[str], priced: Sequence[str], groups: np.ndarray | None
) -> Iterator[str]:
    """Quick trees lose their most useful column, again and again, while they are nearly perfect.

    So the columns that would stand in for a leak are found too. The `priced` ones stay, as a leak
    is often set against the amount. One is named only if nothing else explains the result.
    """
    # Remembering a customer is no leak, but a matter of how the rows are held out.
    suspects = [name for name in suspects if not _has_many_categories(table.cells[name])]
    amounts = [
        name
        for name in priced
        if not (table.problem.trusts(name) and by_ranking(table.cells[name], table.labels))
    ]
    size = min(_MOST_ROWS, _MOST_VALUES // max(len(suspects), 1))
    rows = balanced_sample(table.labels, size)
    held = held_part(rows, groups, 3)
    labels = np.unique(table.labels[rows], return_inverse=True)[1]
    if min(_minority(labels[held]), _minority(labels[~held])) < _FEWEST_ROWS:
        return
    try:
        values, categorical, owners = _features(table.take(rows), suspects, amounts)
    except NoFeaturesError:
        return
    for _ in range(_MOST_ROUNDS):
        probabilities, gains = quick_trees(values, categorical, labels, held)
        if not _is_nearly_perfect(labels[held], probabilities):
            return
        shares = {name: gains[owners == name].sum() / gains.sum() for name in [*suspects, *amounts]}
        best = max(suspects, key=shares.__getitem__, default=None)
        if best is None or shares[best] < min(_LEAST_GAIN, 1 / len(shares)):
            best = max(shares, key=shares.__getitem__)
        if best in amounts:
            if not table.problem.trusts(best):
                yield best
            return
        yield best
        values[:, owners == best] = 0


def _in_pairs(
    table: LabelledRows, suspects: Sequence[str], groups: np.ndarray | None
) -> dict[str, str]:
    """Two numbers that nearly agree, as what was due and what was paid. Trees miss the gap."""
    numbers = [each.name for each in table.cells.select(suspects).columns if each.kind == "number"]
    if len(numbers) < 2:
        return {}
    rows = balanced_sample(table.labels, _ROWS_TO_CORRELATE)
    ranks = [stats.rankdata(np.nan_to_num(table.cells[name][rows])) for name in numbers]
    with np.errstate(all="ignore"):
        closeness = np.tril(np.nan_to_num(np.corrcoef(ranks)), -1)
    found: dict[str, str] = {}
    for name, others in zip(numbers, closeness, strict=True):
        partner = numbers[others.argmax()]
        if others.max() >= _CLOSE_CORRELATION:
            with np.errstate(invalid="ignore"):
                gaps = table.cells[name] - table.cells[partner]
            if by_ranking(gaps, table.labels, groups):
                found |= dict.fromkeys([partner, name], "by their difference; one may be enough")
    return found


def _has_many_categories(values: np.ndarray | Categories) -> bool:
    return isinstance(values, Categories) and len(values.levels) > MOST_ONE_HOT_LEVELS


def _features(
    table: LabelledRows, suspects: Sequence[str], amounts: Sequence[str]
) -> tuple[np.ndarray, list[int], np.ndarray]:
    """The values for the trees, which of them are categories, and the column behind each.

    Trees are slow to learn a ratio or a difference, so they get those that leaks usually hide in.
    """
    cells = table.cells.select([*suspects, *amounts])
    encoding = learn_encoding(cells)
    values, categorical = encoding.for_lightgbm(encoding.positions(cells))
    blocks, owners = [values], [feature.column for feature in encoding.features]
    dates = [column.name for column in table.cells.columns if column.kind == "date"]
    for column in table.cells.select(suspects).columns:
        own = cells[column.name]
        with np.errstate(all="ignore"):
            if column.kind == "number":
                derived = [own / cells[name] for name in amounts[:_MOST_DIVISORS]]
            elif column.kind == "date":
                # The time between two dates counts against the later one.
                gaps = [own - table.cells[name] for name in dates[:_MOST_DIVISORS]]
                derived = [gap for gap in gaps if np.sum(gap > 0) > np.sum(gap < 0)]
            else:
                derived = []
        blocks += [np.where(np.isfinite(each), each, np.nan) for each in derived]
        owners += [column.name] * len(derived)
    return np.column_stack(blocks), categorical, np.array(owners)


def _minority(labels: np.ndarray) -> int:
    return len(labels) - np.bincount(labels, minlength=1).max()


def _is_nearly_perfect(labels: np.ndarray, probabilities: np.ndarray) -> bool:
    auc = mean_auc(labels, probabilities)
    doubt = 2 * np.sqrt(auc * (1 - auc) / _minority(labels))
    is_accurate = np.mean(probabilities.argmax(axis=1) == labels) >= _LEAST_ACCURACY
    ranks_all = auc >= TELLING_AUC and auc - doubt >= _SURE_AUC and is_accurate
    return bool(ranks_all or parts_one_class(labels, probabilities))
