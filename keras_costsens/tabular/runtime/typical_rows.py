"""Made-up rows whose columns, each on its own, are spread as in training.

They come from the encoding, so no real row is stored, and folders of every version have them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.tabular.encoding.features import USUAL, Encoding, Feature
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.typed_table import Column, TypedTable
from keras_costsens.tabular.runtime.fitted_model import FittedModel


def typical_values(model: FittedModel, rows: int) -> dict[str, Any]:
    """By column. One that only a formula uses is left out, unless the model has a profile."""
    random, encoding = np.random.default_rng(0), model.blend.encoding
    profiled = {each.column: each for each in model.profile.columns} if model.profile else {}
    features, values = {column.name for column in encoding.columns}, {}
    for column in model.columns:
        # Evenly spaced quantiles in a random order: a Latin hypercube.
        quantiles = (random.permutation(rows) + 0.5) / rows
        if column.name in features and not model.blend.reads_scores:
            values[column.name] = _of_feature(encoding, column, quantiles)
        elif column.name in profiled and profiled[column.name].cuts:
            values[column.name] = profiled[column.name].quantiles(quantiles)
    return values


def typical_positions(encoding: Encoding, values: Mapping[str, Any], rows: int) -> np.ndarray:
    """A made-up number would be odd for its made-up category, so their difference is drawn too."""
    positions = encoding.positions(TypedTable(encoding.columns, values, pd.RangeIndex(rows)))
    random = np.random.default_rng(1)
    for index, feature in enumerate(encoding.features):
        if feature.source == USUAL:
            quantiles = (random.permutation(rows) + 0.5) / rows
            positions[:, index] = feature.positions(_numbers(feature, quantiles))
    return positions


def _of_feature(
    encoding: Encoding, column: Column, quantiles: np.ndarray
) -> np.ndarray | Categories:
    own = [each for each in encoding.features if each.column == column.name and not each.source]
    for encoded in encoding.target_encodings:
        if encoded.column == column.name and column.kind == "category":
            shares = encoded.array[:, -1]
            return _categories(list(encoded.levels), shares[:-2], shares[-1], quantiles)
    if column.kind == "text":  # one whose words are all new, and so say nothing
        return Categories(np.zeros(len(quantiles), int), ["\0"])
    if not own:  # a column that only gives usual values
        missing = np.full(len(quantiles), -1)
        return missing * np.nan if column.kind == "number" else Categories(missing, [])
    feature = own[0]
    if column.kind == "category":
        shares = np.array(feature.means) * (1 - feature.missing_share)
        return _categories(list(feature.levels), shares, feature.missing_share, quantiles)
    return _numbers(feature, quantiles)


def _categories(
    levels: list[str], shares: np.ndarray, missing_share: float, quantiles: np.ndarray
) -> Categories:
    places = np.searchsorted(np.cumsum([missing_share, *shares]), quantiles)
    return Categories(places - 1, [*levels, "\0"])  # the last is for values too rare to learn


def _numbers(feature: Feature, quantiles: np.ndarray) -> np.ndarray:
    """The mean of a bin's code is the share of the rows at its upper edge or beyond."""
    present = (quantiles - feature.missing_share) / (1 - feature.missing_share)
    places = np.searchsorted(1 - np.array(feature.means), present)
    values = np.array(feature.edges)[places]
    return np.where(present < 0, np.nan, np.where(values < 1e300, values, 0))
