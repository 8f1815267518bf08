"""Signs that a random split would flatter: rows that repeat a customer or firm, and dates."""

import re

import numpy as np
import pandas as pd

from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.spelling import Categories
from keras_costsens.tables.labelled import LabelledTable
from keras_costsens.tables.typed import Column

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|row|no|nr)\.?$|^id[\W_])|[a-z]I[Dd]$")
_ENTITY_NAME = re.compile(
    r"(?i)(customer|client|user|member|account|patient|borrower|donor|household|person|firm|company"
    r"|issuer|symbol|ticker|merchant|store|shop)([\W_]?(name|number|code))?"
)
_FEWEST_ENTITIES, _LEAST_REPEATED = 20, 0.3
_LEAST_ALIKE, _LEAST_Z = 0.25, 5


def repeated_entities(table: LabelledTable, test_rows: int = 0) -> list[str]:
    """Ignored columns count too: the other columns of a firm's rows still give the firm away.

    If the last `test_rows` are the ones to be held out, only an entity on both sides counts.
    """
    if table.roles.group is not None:
        return []
    alike = {}
    for column, values in _columns(table):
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
        if likeness or _ENTITY_NAME.fullmatch(column.name) or ID_NAME.search(column.name):
            alike[column.name] = likeness
    if not alike:
        return []
    first, *others = sorted(alike, key=lambda name: -alike[name])
    return [
        f"Column {first!r} looks like a customer, firm or other entity with several rows"
        f"{f' (so may {names.listing(others, most=4)})' if others else ''}. A model can remember "
        "it, and the held-out rows then flatter. If new rows will bring new ones, give "
        f"--group {first}."
    ]


def dates_to_split_by(table: LabelledTable) -> list[str]:
    dates = [
        column.name
        for column, values in _columns(table)
        if column.kind == "date" and not np.isnan(values).any() and np.ptp(values) > 0
    ]
    if not dates:
        return []
    return [
        f"The rows are held out regardless of time, which hides any change in it. If "
        f"{names.listing(dates, 'or', most=4)} says when a row happened, give it to --time."
    ]


def _columns(table: LabelledTable) -> list[tuple[Column, np.ndarray]]:
    parts = [table.features, *([table.ignored] if table.ignored else [])]
    return [(column, part[column.name]) for part in parts for column in part.columns]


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
