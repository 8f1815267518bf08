"""The simpler methods that `compare` sets beside the blend."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from keras_costsens.linear import CostSensitiveRegression, GEVCanonicalRegression
from keras_costsens.tabular.encoding.bin_learning import plain_encoding
from keras_costsens.tabular.encoding.features import WORDS, Feature
from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.io.typed_table import TypedTable

# A Newton step grows with the square of the columns, so a wide table gets a short search.
_WIDE = 200
_COARSE_GRIDS: dict[str, Any] = {"xi": [-0.5, 0, 0.5], "alpha": [300, 10]}
_COARSE_COST_GRIDS: dict[str, Any] = {"n": [None, 4], "alpha": [100, 1]}


def _plain(features: Sequence[Feature], table: TypedTable) -> list[np.ndarray]:
    """Numbers as they are, and categories by index; NaN for what is missing or unseen."""
    columns = []
    for feature in features:
        if feature.levels:
            index = feature.positions(table[feature.column])
            columns.append(np.where(index < 0, np.nan, index))
        else:
            values = table[feature.column].clip(-1e30, 1e30)
            columns.append(values % feature.cycle if feature.cycle else values)
    return columns


def _one_hot(features: Sequence[Feature], plain: np.ndarray) -> np.ndarray:
    """`plain`, with a column for each level of a category."""
    columns = []
    for feature, values in zip(features, plain.T, strict=True):
        columns.append(
            values[:, None] == np.arange(len(feature.levels)) if feature.levels else values
        )
    return np.column_stack(columns).astype(np.float64)


class Peers:
    """One split's features, in the forms that trees and linear models take."""

    def __init__(self, training: TypedTable, test: TypedTable, folds: Folds) -> None:
        """A text comes as the scores that the `folds` have learnt for it."""
        encoding = folds.encoding
        is_text = np.array([feature.source == WORDS for feature in encoding.features])
        others = [
            name for name in training.values if name not in {x.column for x in encoding.texts}
        ]
        features = list(plain_encoding(training.select(others)).features)
        self._plain_training = np.column_stack(
            [*_plain(features, training), folds.positions[:, is_text]]
        )
        self._plain_test = np.column_stack(
            [*_plain(features, test), encoding.positions(test)[:, is_text]]
        )
        features += itertools.compress(encoding.features, is_text)
        self._categorical = np.array([bool(feature.levels) for feature in features])
        filled = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        scaler = make_pipeline(filled, StandardScaler())
        self.training = scaler.fit_transform(_one_hot(features, self._plain_training))
        self.test = scaler.transform(_one_hot(features, self._plain_test))

    def probabilities(
        self, labels: np.ndarray, weights: np.ndarray | None, classes: int, seed: int
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Each method's name, and its probabilities for the test rows; 0 for an absent class."""
        present, places = np.unique(labels, return_inverse=True)
        for name, probabilities in self._of_present(places, weights, seed):
            yield name, probabilities @ np.eye(classes)[present]

    def cost_regression(
        self, labels: np.ndarray, weights: np.ndarray | None, costs: np.ndarray, seed: int
    ) -> np.ndarray:
        """The probabilities of the linear model that is fitted for costs already screened."""
        grids = _COARSE_COST_GRIDS if self.training.shape[1] > _WIDE else {}
        model = CostSensitiveRegression(
            **grids, cv=3, max_iter=200, random_state=seed, trust_costs=True
        )
        weights = None if weights is None else weights / weights.mean()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(self.training, labels, costs, weights)
        return model.predict_proba(self.test)

    def _of_present(
        self, labels: np.ndarray, weights: np.ndarray | None, seed: int
    ) -> Iterator[tuple[str, np.ndarray]]:
        weights = None if weights is None else weights / weights.mean()
        linear = {"logistic": LogisticRegression(max_iter=1000)}
        if labels.max() == 1:
            grids = _COARSE_GRIDS if self.training.shape[1] > _WIDE else {}
            linear["GEV-canonical"] = GEVCanonicalRegression(**grids, cv=3, random_state=seed)
        for name, model in linear.items():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                model.fit(self.training, labels, sample_weight=weights)
            yield name, model.predict_proba(self.test)
        for name, depth in (("boosting", None), ("boosting, depth 3", 3)):
            model = HistGradientBoostingClassifier(
                max_depth=depth,
                categorical_features=self._categorical,
                # Its own split, for early stopping, needs two rows of each class.
                early_stopping="auto" if np.bincount(labels).min() > 1 else False,
                random_state=seed,
            )
            model.fit(self._plain_training, labels, sample_weight=weights)
            yield name, model.predict_proba(self._plain_test)
