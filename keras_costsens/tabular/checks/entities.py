"""Columns that name a customer, a firm or another entity: repeated ones, and identifiers."""

import re

import numpy as np
import pandas as pd

from keras_costsens.tabular.checks.time_column import is_time
from keras_costsens.tabular.encoding.text_learning import is_text
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.problem.labelled_rows import LabelledRows

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|row|no|nr)\.?$|^id[\W_])|[a-z]I[Dd]$")
_ENTITY_NAME = re.compile(
    r"(?i)(customer|client|user|member|account|patient|borrower|donor|household|person|firm|company"
    r"|issuer|symbol|ticker|merchant|store|shop|applicant|employee|student|subject|e-?mail)"
    r"([\W_]?(name|number|code))?"
)
# So many values must repeat, and more if the column's name says nothing; in that share of the rows.
_FEWEST_ENTITIES, _FEWEST_UNNAMED, _LEAST_REPEATED = 20, 30, 0.3
_LEAST_ALIKE, _LEAST_Z = 0.1, 5  # how alike the labels of one value are, and in standard errors
_ONE_TO_ONE = 0.8  # of the pairs of values, for a column that only describes another


def repeated_entities(table: LabelledRows, test_rows: int = 0) -> list[str]:
    """The columns, the likeliest first.

    Ignored columns count too: the other columns of a firm's rows still give the firm away. If the
    last `test_rows` are the ones to be held out, only an entity on both sides counts.
    """
    ranks, found = {}, {}
    cells = table.readable
    for column in cells.columns:
        values = cells[column.name]
        codes = _codes(column, values)
        if codes is None:
            continue
        known = codes >= 0
        counts = np.bincount(codes[known])
        repeats = counts[counts > 1]
        if len(repeats) < _FEWEST_ENTITIES or repeats.sum() < _LEAST_REPEATED * len(codes):
            continue
        if test_rows and np.isin(codes[-test_rows:], codes[:-test_rows]).mean() < _LEAST_REPEATED:
            continue
        likeness = _likeness(codes[known], table.labels[known], column.kind == "number")
        # A few values with many rows each, such as products or regions, will all come again.
        are_many = len(repeats) >= max(_FEWEST_UNNAMED, len(codes) ** 0.5 / 2)
        is_named = _ENTITY_NAME.fullmatch(column.name) or _ID_NAME.search(column.name)
        if is_named or (likeness and are_many):
            ranks[column.name] = (bool(is_named), column.kind == "category", likeness)
            found[column.name] = codes
    kept: list[str] = []
    for name in sorted(ranks, key=ranks.__getitem__, reverse=True):
        if not any(_is_attribute(found[name], found[other]) for other in kept):
            kept.append(name)
    return kept


def _is_attribute(codes: np.ndarray, entities: np.ndarray) -> bool:
    """Whether nearly each entity has a value of its own, as a firm has its name or its income."""
    pairs = np.unique(codes * (len(entities) + 1) + entities)
    return min(len(np.unique(codes)), len(np.unique(entities))) >= _ONE_TO_ONE * len(pairs)


def entity_warnings(entities: list[str]) -> list[str]:
    if not entities:
        return []
    first, *others = entities
    return [
        f"Column {first!r} looks like a customer, firm or other entity with several rows"
        f"{f' (so may {names.listing(others, most=4)})' if others else ''}. A model can remember "
        "it, and the held-out rows then flatter. If new rows will bring new ones, give "
        f"`group={first!r}`."
    ]


def identifier_warnings(table: LabelledRows) -> list[str]:
    found = []
    for column in table.features.columns:
        values = table.cells[column.name]
        has_words = column.name in table.problem.text or is_text(values)
        if not (is_time(column, values) or has_words) and _is_identifier(column.name, values):
            # Words that do not repeat are left out unasked; numbers are not.
            ending = ". Leave it out with `ignore`"
            if column.kind == "category":
                ending = ", and those teach nothing. If they are free text, name it in `text`"
            found.append(
                f"Column {column.name!r} looks like an identifier: nearly every row has its own "
                f"value{ending}."
            )
    return found


def _is_identifier(name: str, values: np.ndarray | Categories) -> bool:
    if isinstance(values, Categories):
        present = values.codes[values.codes >= 0]
    else:
        present = values[~np.isnan(values)]
    if len(present) < 20 or len(np.unique(present)) < 0.95 * len(present):
        return False
    if isinstance(values, Categories):
        return True
    if (present != np.floor(present)).any():
        return False
    # Amounts of money can be whole and distinct too; they are not dense, sorted or of one length.
    dense, rising = np.ptp(present) < 2 * len(present), (np.diff(present) > 0).all()
    one_length = present.min() >= 1e6 and len(np.unique(np.floor(np.log10(present)))) == 1
    return bool(dense or rising or one_length or _ID_NAME.search(name))


def _codes(column: Column, values: np.ndarray | Categories) -> np.ndarray | None:
    """In the order of the values, and -1 for a gap. None unless they are words or whole numbers."""
    if isinstance(values, Categories):
        return values.codes
    if column.kind == "date" or (values[np.isfinite(values)] % 1).any():
        return None
    return pd.factorize(values, sort=True)[0]


def _likeness(codes: np.ndarray, labels: np.ndarray, ordered: bool) -> float:
    """Cohen's kappa between the labels of two rows of one value; 0 unless it is clearly large.

    Chance is what any two rows agree by. For a number it is what neighbouring values do, so that
    an ordinary strong feature does not count.
    """
    order = np.lexsort((np.random.default_rng(0).random(len(codes)), codes))
    codes, labels = codes[order], labels[order]
    within = codes[1:] == codes[:-1]
    agree = labels[1:] == labels[:-1]
    chance, chance_pairs = np.sum((np.bincount(labels) / len(labels)) ** 2), len(labels)
    if ordered:
        # Each value counts once on both sides, or a common one, such as 0, would outweigh all.
        within &= np.append(True, ~within[:-1])
        between = codes[1:] != codes[:-1]
        chance, chance_pairs = max(agree[between].mean(), chance), between.sum()
    noise = np.sqrt(chance * (1 - chance) * (1 / within.sum() + 1 / chance_pairs))
    excess = agree[within].mean() - chance
    if excess <= max(_LEAST_ALIKE * (1 - chance), _LEAST_Z * noise):
        return 0.0
    return float(excess / (1 - chance))
