"""The simpler methods that `compare` sets beside the network."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from keras_costsens.linear import GEVCanonicalRegression
from keras_costsens.tables.encoding.features import Encoding, Feature

# A Newton step grows with the square of the columns, so a wide table gets a short search.
_WIDE = 200
_COARSE_GRIDS: dict[str, Any] = {"xi": [-0.5, 0, 0.5], "alpha": [300, 10]}


def _plain(features: Sequence[Feature], typed: pd.DataFrame) -> np.ndarray:
    """Numbers as they are, and categories by index; NaN for what is missing or unseen."""
    columns = []
    for feature in features:
        if feature.levels:
            index = feature.positions(typed)
            columns.append(np.where(index < 0, np.nan, index))
        else:
            values = typed[feature.column].to_numpy().clip(-1e30, 1e30)
            columns.append(values % feature.cycle if feature.cycle else values)
    return np.stack(columns, axis=1)


class Peers:
    """One split's features, in the forms that trees and linear models take."""

    def __init__(self, encoding: Encoding, training: pd.DataFrame, test: pd.DataFrame) -> None:
        features = encoding.features
        self._categorical = np.array([bool(feature.levels) for feature in features])
        self._plain = [_plain(features, part) for part in (training, test)]
        spread = [
            np.column_stack(
                [
                    column[:, None] == np.arange(len(feature.levels)) if feature.levels else column
                    for feature, column in zip(features, matrix.T, strict=True)
                ]
            ).astype(np.float64)
            for matrix in self._plain
        ]
        filled = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        scaler = make_pipeline(filled, StandardScaler()).fit(spread[0])
        self.training, self.test = map(scaler.transform, spread)

    def probabilities(self, labels: np.ndarray, seed: int) -> Iterator[tuple[str, np.ndarray]]:
        """Each method's name, and its probabilities for the test rows."""
        linear = {"logistic": LogisticRegression(max_iter=1000)}
        if labels.max() == 1:
            grids = _COARSE_GRIDS if self.training.shape[1] > _WIDE else {}
            linear["GEV-canonical"] = GEVCanonicalRegression(**grids, cv=3, random_state=seed)
        for name, model in linear.items():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                model.fit(self.training, labels)
            yield name, model.predict_proba(self.test)
        for name, depth in (("boosting", None), ("boosting, depth 3", 3)):
            model = HistGradientBoostingClassifier(
                max_depth=depth, categorical_features=self._categorical, random_state=seed
            )
            yield name, model.fit(self._plain[0], labels).predict_proba(self._plain[1])
