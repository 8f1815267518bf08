"""The scikit-learn face of the tabular network."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from keras_costsens._labels import costs_of_classes, name_decisions, read_targets
from keras_costsens._utils import named_costs
from keras_costsens._utils.files import StrPath
from keras_costsens._utils.folders import MODEL_FOLDER, atomic_folder
from keras_costsens.classifier.networks import fit_ensemble
from keras_costsens.classifier.scorer import class_indices, weighted_savings
from keras_costsens.decisions import decide
from keras_costsens.runtime.folder import TableModel
from keras_costsens.tables.cells.labels import MAX_CLASSES
from keras_costsens.tables.cells.reader import ColumnReader, as_frame
from keras_costsens.tables.encoding.features import Encoding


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
        pos_label: The positive one of two classes, which is class 1 in `costs`. By default the
            one that sorts last.

    Attributes:
        classes_: The labels, in the order of the probabilities.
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
        pos_label: Any = None,
    ) -> None:
        self.loss = loss
        self.random_state = random_state
        self.epochs = epochs
        self.verbose = verbose
        self.pos_label = pos_label

    def fit(self, X: Any, y: Any, costs: Any = None) -> Self:
        """Train on a data frame or an array.

        `costs` is `(N, D, K)` or `(D, K)`, with a column per class in sorted order, `pos_label`
        last; a data frame is matched by its names. Without it, every mistake costs 1.
        """
        frame, reader = as_frame(X), ColumnReader()
        if not frame.size:
            raise ValueError(
                f"`X` has {frame.shape[1]} feature(s) (shape={frame.shape}) while a minimum of 1 "
                "is required, and as many rows."
            )
        classes, labels, costs = read_targets(y, costs, self.pos_label, len(frame))
        if len(np.unique(labels)) < 2 or len(classes) > MAX_CLASSES:
            found = "one class" if len(classes) <= MAX_CLASSES else f"{len(classes):,}"
            raise ValueError(f"`y` must have from 2 to {MAX_CLASSES} classes. It has {found}.")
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
        if self.pos_label is not None:
            details["pos_label"] = self.pos_label
        return self._adopt(TableModel(ensemble.model(), classes, None, details))

    def _adopt(self, model: TableModel) -> Self:
        self._table_model, details = model, model.estimator
        self.classes_, self.blend_ = model.classes, details["blend"]
        if "pos_label" in details:  # scikit-learn's metrics count on sorted classes
            self.classes_ = np.sort(model.classes)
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
        """Probabilities `(N, K)`, in the order of `classes_`.

        A frame's columns are matched by name, an array's by place.
        """
        probabilities = self._probabilities(X)
        return probabilities[:, class_indices(self._table_model.classes, self.classes_)]

    def _probabilities(self, X: Any) -> np.ndarray:
        """In the order of the cost matrix's columns."""
        frame = self._frame(X)
        positions = self.model_.encode(frame)
        probabilities = self.model_.probabilities(positions)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Any, costs: Any = None) -> np.ndarray:
        """The cheapest decisions: labels for a square matrix, and otherwise its row numbers.

        A model from the command line gives its decisions by name. Without `costs` it uses its
        formulas, and any other model the one matrix given to `fit`.
        """
        probabilities, model = self._probabilities(X), self._table_model
        table, names = model.costs, None
        if costs is not None:
            matrices, names = self._matrices(costs), self._decision_names(costs)
        elif table is not None:
            columns = table.with_features(self.model_.encoding.columns)
            matrices = table.matrices(ColumnReader().read(self._frame(X), columns))
            names = table.decisions
        else:
            self._warn_if_costs_are_due("`predict` gives the likeliest class, not the cheapest")
            matrices = np.array(model.estimator.get("matrix") or 1 - np.eye(len(model.classes)))
        decisions = decide(probabilities, matrices)
        if names is not None and len(names) == matrices.shape[-2]:
            return np.array(names, object)[decisions]
        return name_decisions(decisions, matrices.shape[-2], model.classes)

    def _decision_names(self, costs: Any) -> Sequence[Any] | None:
        """What a model with formulas calls the rows of `costs`; None if they are its classes."""
        table, frame = self._table_model.costs, named_costs.as_frame(costs)
        given = None if frame is None else named_costs.names_of(frame.index)
        if table is None:
            return None
        if given is None or named_costs.permutation(table.decisions, given):
            return table.decisions
        return None if named_costs.permutation(table.classes, given) else given

    def _positive_class(self) -> Any:
        """The class that the user has made class 1 of the costs, or None."""
        if not hasattr(self, "classes_"):
            return self.pos_label
        model = self._table_model
        if model.costs is not None and len(model.classes) == 2:
            return model.classes[1]
        return model.estimator.get("pos_label")

    def _matrices(self, costs: Any) -> np.ndarray:
        model = self._table_model
        positive_known = self._positive_class() is not None
        decisions = model.costs.decisions if model.costs else None
        return costs_of_classes(costs, model.classes, positive_known, decisions)

    def _warn_if_costs_are_due(self, consequence: str) -> None:
        model = self._table_model
        if model.costs is None and model.estimator.get("matrix") is None:
            warnings.warn(
                f"This model was fitted with costs for each row. Without `costs`, {consequence}.",
                stacklevel=3,
            )

    def score(self, X: Any, y: Any, costs: Any = None, sample_weight: Any = None) -> float:
        """Savings if there are `costs`, and otherwise the accuracy of the likeliest class."""
        probabilities = self._probabilities(X)
        labels = class_indices(self._table_model.classes, y)
        if costs is None:
            self._warn_if_costs_are_due("`score` gives accuracy, not savings")
            likeliest = probabilities.argmax(axis=1)
            return float(accuracy_score(labels, likeliest, sample_weight=sample_weight))
        matrices = self._matrices(costs)
        decisions = decide(probabilities, matrices)
        return weighted_savings(y, labels, decisions, matrices, sample_weight)

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write a model folder, with a SavedModel that takes the raw columns."""
        check_is_fitted(self, "classes_")
        parameters = self.get_params()
        if not isinstance(self.random_state, int | np.integer):
            parameters["random_state"] = None
        parameters["pos_label"] = self._table_model.estimator.get("pos_label")
        self._table_model.estimator["parameters"] = parameters
        with atomic_folder(path, MODEL_FOLDER, overwrite) as folder:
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
