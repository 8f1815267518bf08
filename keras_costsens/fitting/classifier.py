"""The scikit-learn face of the tabular network."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import check_is_fitted

from keras_costsens import _checks, decide, evaluate
from keras_costsens._files import StrPath, atomic_folder
from keras_costsens._labels import encode_labels, name_decisions
from keras_costsens.fitting.ensemble import fit_ensemble
from keras_costsens.fitting.folder import TableModel
from keras_costsens.tables import cells
from keras_costsens.tables.columns import ColumnReader, as_frame
from keras_costsens.tables.encoding import Encoding, novelty_notes
from keras_costsens.tables.labels import MAX_CLASSES


class CostSensitiveClassifier(ClassifierMixin, BaseEstimator):
    """The cheapest decisions for the rows of a table, with no tuning.

    It takes numbers, categories, dates and missing values as they are. Its probabilities are
    usable as such, so the costs can change at decision time.

    Args:
        loss: `"auto"` blends networks trained with cross entropy and with EDBD, as validation
            data favours. `"CE"` and `"EDBD"` train with that loss alone.
        random_state: Fixes folds, weights and batches.
        epochs: The most passes over the data; training stops early well before the default.
        verbose: Show a progress bar.

    Attributes:
        classes_: The labels, in the order of the probabilities and of the cost matrix's columns.
        model_: The Keras model.
        blend_: The loss, n and style of each group of members that was kept.
    """

    # With metadata routing on, cross-validation and pipelines pass `costs` on without being asked.
    __metadata_request__fit: ClassVar = {"costs": True}
    __metadata_request__predict: ClassVar = {"costs": True}
    __metadata_request__score: ClassVar = {"costs": True}

    def __init__(
        self,
        loss: str = "auto",
        random_state: Any = None,
        *,
        epochs: int = 100,
        verbose: bool = False,
    ) -> None:
        self.loss = loss
        self.random_state = random_state
        self.epochs = epochs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, costs: Any = None) -> Self:
        """Train on a data frame or an array.

        `costs` is `(N, D, K)` or `(D, K)`, with a column per class in sorted order. Without it,
        every mistake costs 1.
        """
        frame, reader = as_frame(X), ColumnReader()
        if not frame.size:
            raise ValueError(
                f"`X` has {frame.shape[1]} feature(s) (shape={frame.shape}) while a minimum of 1 "
                "is required, and as many rows."
            )
        if costs is not None:
            costs = _checks.check_costs(costs, (len(frame),)).astype(np.float64, copy=False)
        classes, labels = encode_labels(y, None if costs is None else costs.shape[-1])
        _checks.check_same_length(X=frame, y=labels)
        if len(np.unique(labels)) < 2 or len(classes) > MAX_CLASSES:
            found = "one class" if len(classes) <= MAX_CLASSES else f"{len(classes):,}"
            raise ValueError(f"`y` must have from 2 to {MAX_CLASSES} classes. It has {found}.")
        costs = 1 - np.eye(len(classes)) if costs is None else costs
        columns, typed = reader.learn(frame)
        for message in reader.warnings:
            warnings.warn(message, stacklevel=2)
        encoding, seed = Encoding.fit(columns, typed), check_random_state(self.random_state)
        ensemble = fit_ensemble(
            *(encoding, encoding.positions(typed), labels, costs, self.loss),
            *(seed.randint(2**31 - 1), self.epochs, self.verbose),
        )
        named = hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)
        details = {
            "columns": list(frame.columns),
            "named": named or isinstance(X, dict),
            "matrix": costs.tolist() if costs.ndim == 2 else None,
            "blend": ensemble.summary(),
        }
        return self._adopt(TableModel(ensemble.model(), classes, None, details))

    def _adopt(self, model: TableModel) -> Self:
        self._table_model, details = model, model.estimator
        self.classes_, self.blend_ = model.classes, details["blend"]
        self.n_features_in_ = len(details["columns"])
        self.__dict__.pop("feature_names_in_", None)
        if details["named"]:
            self.feature_names_in_ = np.array(details["columns"], object)
        return self

    @property
    def model_(self) -> Any:
        return self._table_model.network

    def _frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "classes_")
        frame, details = as_frame(X), self._table_model.estimator
        if details["named"] and (hasattr(X, "columns") or isinstance(X, dict)):
            return frame
        if frame.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {frame.shape[1]} features, but CostSensitiveClassifier is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(details["columns"], axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities `(N, K)`. A frame's columns are matched by name, an array's by place."""
        frame = self._frame(X)
        positions = self.model_.encode(frame)
        for note in novelty_notes(self.model_.encoding.novelties(positions)):
            warnings.warn(note, stacklevel=2)
        probabilities = self.model_.probabilities(positions)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Any, costs: Any = None) -> np.ndarray:
        """The cheapest decisions: labels for a square matrix, and otherwise its row numbers.

        Without `costs`, the formulas of a folder from the command line are used, and give named
        decisions; or else the one matrix given to `fit`; or else every mistake costs 1.
        """
        probabilities, table = self.predict_proba(X), self._table_model.costs
        if costs is None and table is not None:
            columns = table.with_features(self.model_.encoding.columns)
            costs = table.matrices(ColumnReader().read(self._frame(X), columns))
            return np.array(table.decisions, object)[decide(probabilities, costs)]
        if costs is None:
            costs = self._table_model.estimator.get("matrix") or 1 - np.eye(len(self.classes_))
        costs = _checks.check_costs(costs)
        return name_decisions(decide(probabilities, costs), costs.shape[-2], self.classes_)

    def score(self, X: Any, y: Any, costs: Any = None) -> float:
        """Savings if there are `costs`, and otherwise the accuracy of the likeliest class."""
        if costs is not None:
            return savings_scorer(self, X, y, costs=costs)
        likeliest = self.predict_proba(X).argmax(axis=1)
        return float(np.mean(likeliest == _class_indices(self.classes_, y)))

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write a model folder, with a SavedModel that takes the raw columns."""
        check_is_fitted(self, "classes_")
        parameters = self.get_params()
        if not isinstance(self.random_state, int | np.integer):
            parameters["random_state"] = None
        self._table_model.estimator["parameters"] = parameters
        with atomic_folder(path, overwrite) as folder:
            self._table_model.write(folder)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a folder from `save` or from `keras-costsens fit`."""
        model = TableModel.read(path)
        return cls(**model.estimator["parameters"])._adopt(model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _class_indices(classes: np.ndarray, y: Any) -> np.ndarray:
    """-1 for an unknown label. A model from the command line has its classes as text."""
    y = np.ravel(y)
    exact = pd.Index(classes).get_indexer(y)
    known, given = (list(cells.tidy(pd.Series(labels))) for labels in (classes, y))
    by_text = {text: index for index, text in enumerate(known)}
    return np.where(exact >= 0, exact, [by_text.get(text, -1) for text in given])


class _SavingsScorer:
    """Savings of the Bayes decisions of any classifier or pipeline that has `predict_proba`.

    Use it as `scoring=kc.savings_scorer`, with metadata routing on and `costs` among the params.
    """

    def __call__(self, estimator: Any, X: Any, y: Any, costs: Any = None) -> float:
        if costs is None:
            raise ValueError(
                "`savings_scorer` needs `costs`. Call sklearn.set_config(enable_metadata_routing="
                'True), and pass params={"costs": costs}.'
            )
        labels = _class_indices(estimator.classes_, y)
        _checks.require(labels >= 0, np.ravel(y), "y", "among the classes seen in training")
        return evaluate(labels, decide(estimator.predict_proba(X), costs), costs).savings

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="savings_scorer")
        request.score.add_request(param="costs", alias=True)
        return request

    def __repr__(self) -> str:
        return "savings_scorer"


savings_scorer = _SavingsScorer()
