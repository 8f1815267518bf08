"""The scikit-learn face of the blend of networks and trees."""

import dataclasses
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from keras_costsens._estimators import weighted_savings
from keras_costsens._utils.files import StrPath
from keras_costsens._utils.folders import MODEL_FOLDER, atomic_folder
from keras_costsens.classifier.arguments import has_text_names, read_lesson, with_row_arguments
from keras_costsens.classifier.scorer import class_indices
from keras_costsens.classifier.training import train_model
from keras_costsens.decisions import decide
from keras_costsens.exporting.tables import write_folder
from keras_costsens.models.blended import keras_model
from keras_costsens.models.encoded import EncodedModel
from keras_costsens.runtime import pricing
from keras_costsens.runtime.folder import read_folder
from keras_costsens.runtime.model import Parameters, TrainedModel
from keras_costsens.runtime.pipeline import Pipeline, frame_for


class CostSensitiveClassifier(ClassifierMixin, BaseEstimator):
    """The cheapest decisions for the rows of a table, with no tuning.

    It takes numbers, categories, dates and missing values as they are. Its probabilities are
    usable as such, so the costs can change at decision time.

    Args:
        loss: `"CE"` or `"EDBD"` trains networks alone, with that loss.
        random_state: Fixes folds, weights and batches.
        epochs: The networks' most passes over the data; they stop early well before the default.
        verbose: Show a progress bar.
        pos_label: The positive one of two classes, which is class 1 in `costs`. By default the
            one that sorts last.
        members: `"auto"` blends boosted trees and networks, as out-of-fold predictions favour.
            `"trees"` is the quickest. `"networks"` blends cross entropy and EDBD.

    Attributes:
        classes_: The labels, in the order of `predict_proba`.
        model_: The Keras model.
        blend_: For each member that was kept: its loss, n, style, kind and share.

    Example:
        >>> import numpy as np
        >>> import pandas as pd
        >>> import keras_costsens as kc
        >>> loans = pd.DataFrame({"rate": np.linspace(0.02, 0.2, 200), "amount": 1000})
        >>> status = np.where(loans["rate"] > 0.15, "bad", "good")
        >>> costs = kc.costs.binary(fp=loans["rate"] * loans["amount"], fn=loans["amount"])
        >>> model = kc.CostSensitiveClassifier(random_state=0, pos_label="bad")
        >>> model.fit(loans, status, costs).predict(loans, costs)[[0, -1]].tolist()
        ['good', 'bad']
    """

    # With metadata routing on, cross-validation and pipelines pass these on without being asked.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["costs", "sample_weight", "groups", "times"], True
    )
    __metadata_request__predict: ClassVar = {"costs": True}
    __metadata_request__score: ClassVar = {"costs": True, "sample_weight": True}

    def __init__(
        self,
        loss: str = "auto",
        random_state: Any = None,
        *,
        epochs: int = 100,
        verbose: bool = False,
        pos_label: Any = None,
        members: str = "auto",
    ) -> None:
        self.loss = loss
        self.random_state = random_state
        self.epochs = epochs
        self.verbose = verbose
        self.pos_label = pos_label
        self.members = members

    def fit(
        self,
        X: Any,
        y: Any,
        costs: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        times: Any = None,
        outcome: Any = None,
    ) -> Self:
        """Train on a table.

        Args:
            X: A data frame or an array, `(N, features)`.
            y: Labels `(N,)`, of any type.
            costs: `(N, D, K)` or `(D, K)`, with a column per class in sorted order, `pos_label`
                last; a data frame is matched by its names. By default every mistake costs 1.
                A data frame's cells may be formulas over the columns of `X`, as in "0.68 - gift".
            sample_weight: `(N,)`, how much each row counts. Only their ratios matter, and a row
                of weight 0 is left out.
            groups: `(N,)`, such as each row's customer. The inner folds keep a group whole, so
                that the model is tuned for groups that it has not seen.
            times: `(N,)`, dates or numbers. The inner folds follow one another, and the model is
                tuned on the latest, so for rows that are yet to come.
            outcome: A column of `X` in those formulas, or several, that is known only afterwards.
                It is no feature. Its mean is learnt for each class, and `predict` goes by that.

        Returns:
            This estimator.
        """
        lesson = read_lesson(X, y, costs, outcome, self.pos_label)
        lesson = with_row_arguments(lesson, sample_weight, groups, times)
        return self._adopt(train_model(lesson, Parameters(**self.get_params()), has_text_names(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Args:
            X: `(N, features)`. A frame's columns are matched by name, an array's by place.

        Returns:
            `(N, K)`, in the order of `classes_`.
        """
        model = trained_model(self)
        order = [model.classes.tolist().index(label) for label in self.classes_.tolist()]
        return self._probabilities(model, X)[:, order]

    def predict(self, X: Any, costs: Any = None) -> np.ndarray:
        """The cheapest decision for each row.

        Args:
            X: As for `predict_proba`.
            costs: As for `fit`. By default, the model's formulas, or the
                one matrix given to `fit`. Without either, the likeliest class, and a warning.

        Returns:
            `(N,)`: labels for a square matrix, and otherwise its row numbers. A model with
            formulas gives its decisions by name.
        """
        model, prices = trained_model(self), None
        if costs is not None:
            prices = pricing.given_pricing(model, costs)
        elif not pricing.has_costs(model):
            _warn_of_forgotten_costs("`predict` gives the likeliest class, not the cheapest")
            prices = pricing.matrix_pricing(model, 1 - np.eye(len(model.classes)))
        pipeline = Pipeline(model)
        decided = pipeline.decide(frame_for(model, X, "X", "CostSensitiveClassifier"), prices)
        for note in pipeline.notes():
            warnings.warn(note, stacklevel=2)
        return decided.decisions

    def score(self, X: Any, y: Any, costs: Any = None, sample_weight: Any = None) -> float:
        """How good the decisions on labelled rows are.

        Args:
            X: As for `predict_proba`.
            y: Labels `(N,)`.
            costs: As for `fit`.
            sample_weight: `(N,)`, how much each row counts.

        Returns:
            Savings if there are `costs`, and otherwise the accuracy of the likeliest class.
        """
        model = trained_model(self)
        probabilities, labels = self._probabilities(model, X), class_indices(model.classes, y)
        if costs is not None:
            matrices = pricing.given_pricing(model, costs).matrices
            decisions = decide(probabilities, matrices)
            return weighted_savings(y, labels, decisions, matrices, sample_weight)
        if not pricing.has_costs(model):
            _warn_of_forgotten_costs("`score` gives accuracy, not savings")
        likeliest = probabilities.argmax(axis=1)
        return float(accuracy_score(labels, likeliest, sample_weight=sample_weight))

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write a model folder, with a SavedModel that takes the raw columns.

        Args:
            path: The folder to create.
            overwrite: Replace a model at `path`. Other files there are kept.
        """
        model = trained_model(self)
        with atomic_folder(path, MODEL_FOLDER, overwrite) as folder:
            write_folder(model, folder)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a model folder. To decide without Keras, use `kc.load`.

        Args:
            path: A folder from `save`, or from `keras-costsens fit`.

        Returns:
            A fitted estimator.
        """
        model = read_folder(path)
        return cls(**dataclasses.asdict(model.training.parameters))._adopt(model)

    @property
    def model_(self) -> EncodedModel:
        """The Keras model, built on first use. Training it further changes the estimator."""
        if self._keras_model is None:
            self._keras_model: EncodedModel | None = keras_model(self._model.blend)
        return self._keras_model

    def _adopt(self, model: TrainedModel) -> Self:
        self._model, self._keras_model = model, None
        training = model.training
        # scikit-learn's metrics count on sorted classes, wherever the positive one falls.
        reordered = training.parameters.pos_label is not None
        self.classes_ = np.sort(model.classes) if reordered else model.classes
        self.blend_ = [dataclasses.asdict(group) for group in training.blend]
        self.n_features_in_ = len(training.columns)
        self.__dict__.pop("feature_names_in_", None)
        if training.named:
            self.feature_names_in_ = np.array(training.columns, object)
        return self

    def _probabilities(self, model: TrainedModel, X: Any) -> np.ndarray:
        pipeline = Pipeline(model)
        probabilities = pipeline.probabilities(frame_for(model, X, "X", "CostSensitiveClassifier"))
        for note in pipeline.notes():
            warnings.warn(note, stacklevel=3)
        return probabilities

    def _positive_class(self) -> Any:
        return self._model.positive_class if hasattr(self, "classes_") else self.pos_label

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def trained_model(estimator: CostSensitiveClassifier) -> TrainedModel:
    """What a fitted estimator holds, with any further training that its `model_` has had."""
    check_is_fitted(estimator, "classes_")
    if estimator._keras_model is None:
        return estimator._model
    return dataclasses.replace(estimator._model, blend=estimator._keras_model.to_blend())


def _warn_of_forgotten_costs(consequence: str) -> None:
    warnings.warn(
        f"This model was fitted with costs for each row. Without `costs`, {consequence}.",
        stacklevel=3,
    )
