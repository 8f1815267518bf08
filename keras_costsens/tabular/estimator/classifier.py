"""The model of `kc.fit` as a scikit-learn estimator, which takes arrays and holds no rows out."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.notes import Notes
from keras_costsens.core.estimator_mixin import COSTS_FORGOTTEN, savings_of
from keras_costsens.core.leaking_costs import refuse_leaking_costs
from keras_costsens.core.named_probabilities import with_names
from keras_costsens.tabular.estimator import encoded_labels, fit_arguments
from keras_costsens.tabular.estimator.scorer import NO_COSTS_ROUTED, class_indices
from keras_costsens.tabular.io.data_frames import as_frame, refuse_totals
from keras_costsens.tabular.model import Model
from keras_costsens.tabular.problem.outcomes import real_costs
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.runtime import decide_frame
from keras_costsens.tabular.runtime.fitted_model import FittedModel, Settings
from keras_costsens.tabular.runtime.pipeline import Decided, Pipeline
from keras_costsens.tabular.storage.model_folder import read_folder
from keras_costsens.tabular.training.train_model import train_model

_OWN_ARGUMENTS = ("verbose", "pos_label", "trust_costs", "trust")  # those that `kc.fit` lacks


class CostSensitiveClassifier(ClassifierMixin, BaseEstimator):
    """The cheapest decisions for the rows of a table, with no tuning.

    It takes numbers, categories, dates and missing values as they are. Its probabilities are
    usable as such, so the costs can change at decision time.

    Args:
        loss: `"CE"` or `"EDBD"` trains networks alone, with that loss.
        random_state: Fixes folds, weights and batches.
        epochs: The networks' most passes over the data; they stop early well before the default.
        verbose: Show a progress bar.
        pos_label: The positive one of two classes, which is class 1 in an array of `costs`. It is
            needed for labels other than 0 and 1, -1 and 1, or False and True.
        members: `"auto"` blends boosted trees and networks, as out-of-fold predictions favour.
            `"trees"` is the quickest. `"networks"` blends cross entropy and EDBD.
        trust_costs: Go on where the costs seem to give the label away, but are known in time.
        trust: Columns, or "*" for all, whose new values may be ten times off training's, or
            that are features though named as the output of `decide`.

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
        trust_costs: bool = False,
        trust: str | Sequence[str] | None = None,
    ) -> None:
        self.loss = loss
        self.random_state = random_state
        self.epochs = epochs
        self.verbose = verbose
        self.pos_label = pos_label
        self.members = members
        self.trust_costs = trust_costs
        self.trust = trust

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
            costs: A data frame, with the decisions as its index and the classes as its columns.
                Its cells may be formulas over the columns of `X`, as in "0.68 - gift". Or an array
                `(N, D, K)` or `(D, K)`, if the labels are rising numbers or there is a
                `pos_label`. By default every mistake costs 1.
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
        seed = int(self.random_state) if isinstance(self.random_state, int | np.integer) else None
        settings = Settings(self.members, self.loss, self.epochs, seed)
        own = {name: getattr(self, name) for name in _OWN_ARGUMENTS}
        frame = as_frame(X)
        lost = encoded_labels.names_lost(y, costs, self.pos_label)
        if lost:
            frame = frame.drop(columns=fit_arguments.outcome_columns(outcome, frame))
            costs = encoded_labels.stakes_alone(costs)
            outcome = own["pos_label"] = None
        rows = fit_arguments.labelled_rows(frame, y, costs, outcome, own["pos_label"], self.trust)
        rows = fit_arguments.with_row_arguments(rows, sample_weight, groups, times)
        classes = rows.classes.tolist()
        may_leak = rows.typical_costs.ndim == 3 and not self.trust_costs
        if may_leak:
            refuse_leaking_costs(rows.labels, rows.typical_costs, classes=classes)
        model = train_model(rows, settings, self.random_state, self.verbose)
        if may_leak:  # one more sign needs the model
            fitted = model.blend.probabilities(model.blend.encoding.positions(rows.cells))
            refuse_leaking_costs(rows.labels, rows.typical_costs, fitted, classes)
        training = dataclasses.replace(
            model.training,
            named=fit_arguments.has_text_names(X),
            has_unit_costs=costs is None,
            estimator=own,
        )
        return self._adopt(dataclasses.replace(model, training=training), lost)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Args:
            X: `(N, features)`. A frame's columns are matched by name, an array's by place.

        Returns:
            `(N, K)`, in the order of `classes_`. The array knows its classes, so that `kc.decide`
            matches it with a cost frame, and refuses costs in another order.
        """
        model = fitted_model(self)
        frame = decide_frame.frame_for(model, X, "X", type(self).__name__)
        pipeline = Pipeline(model, decide_frame.reader_for(frame, self.trust))
        probabilities = pipeline.probabilities(frame)
        notes = Notes()
        pipeline.finish(notes)
        notes.show_as_warnings(stacklevel=2)
        classes = self.classes_.tolist()
        order = [model.classes.tolist().index(label) for label in classes]
        return with_names(probabilities[:, order], classes, model.positive_class)

    def predict(self, X: Any, costs: Any = None) -> np.ndarray:
        """The cheapest decision for each row.

        Args:
            X: As for `predict_proba`.
            costs: As for `fit`. By default the model's formulas, or the one matrix given to `fit`.
                After a fit on costs for each row, they are needed.

        Returns:
            `(N,)`: the decisions' names, if a data frame of costs gave some; or else labels for a
            square matrix, and row numbers for any other.
        """
        return self._decide(X, costs, "predict").decisions

    def score(self, X: Any, y: Any, costs: Any = None, sample_weight: Any = None) -> float:
        """How good the decisions on labelled rows are.

        Args:
            X: As for `predict_proba`.
            y: Labels `(N,)`.
            costs: As for `predict`. Amounts known afterwards count as they are in `X`.
            sample_weight: `(N,)`, how much each row counts.

        Returns:
            The savings of `predict`; or its accuracy, if neither `fit` nor this call had costs.
        """
        model = fitted_model(self)
        if costs is None and model.training.has_unit_costs:
            labels = class_indices(self.classes_, y)
            likeliest = self.predict_proba(X).argmax(axis=1)
            return float(accuracy_score(labels, likeliest, sample_weight=sample_weight))
        return self._savings(X, y, costs, sample_weight)

    def _savings(self, X: Any, y: Any, costs: Any, sample_weight: Any) -> float:
        model = fitted_model(self)
        if costs is None and model.training.has_unit_costs:
            raise ValueError(NO_COSTS_ROUTED)
        refuse_totals(as_frame(X))
        decided = self._decide(X, costs, "score")
        stated = decided.model.require_costs()
        labels = class_indices(model.classes, y)
        real = decided.matrices
        if stated.unknowns and len(labels) == len(decided.choices):
            frame = decide_frame.frame_for(model, X, "X", type(self).__name__)
            cells = decide_frame.reader_for(frame, self.trust).read(frame, stated.all_columns)
            real = real_costs(stated, cells, labels)
        seen = None if self.trust_costs else decided.matrices
        return savings_of(
            model.classes,
            y,
            labels,
            decided.choices,
            real,
            sample_weight,
            seen_costs=seen,
            probabilities=decided.probabilities,
        )

    def _decide(self, X: Any, costs: Any, method: str) -> Decided:
        model = self._with_known_classes()
        frame = decide_frame.frame_for(model, X, "X", type(self).__name__)
        if costs is None and model.costs is None:
            raise ValueError(COSTS_FORGOTTEN.format(method))
        stated, values = decide_frame.stated_or_values(costs)
        return decide_frame.decide_frame(
            model, frame, Problem(costs=stated, trust=self.trust), values
        )

    def _with_known_classes(self) -> FittedModel:
        model = fitted_model(self)
        if self._lost_names:
            raise ValueError(
                f"This model gives probabilities alone: its labels, {self.classes_.tolist()}, do "
                f"not match {self._lost_names}. Fit it on labels that do."
            )
        return model

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write a model folder, with a SavedModel that takes the raw columns.

        Args:
            path: The folder to create.
            overwrite: Replace a model at `path`. Other files there are kept.
        """
        Model(self._with_known_classes()).save(path, overwrite=overwrite)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a model folder. `kc.load` gives the same model with its report.

        Args:
            path: A folder from `save`, or from `keras-costsens fit`.

        Returns:
            A fitted estimator.
        """
        model = read_folder(path)
        settings = model.settings
        others = {
            "members": settings.members,
            "epochs": settings.epochs,
            **model.training.estimator,
        }
        return cls(settings.loss, settings.seed, **others)._adopt(model)

    @property
    def model_(self) -> Any:
        """The Keras model, built on first use. Training it further changes the estimator."""
        if self._keras_model is None:
            self._keras_model: Any = Model(self._model).to_keras()
        return self._keras_model

    def _adopt(self, model: FittedModel, lost_names: str | None = None) -> Self:
        self._model = model
        self._keras_model = None
        self._lost_names = lost_names
        training = model.training
        # scikit-learn's metrics count on sorted classes, wherever the positive one falls.
        self.classes_ = np.sort(model.classes)
        self.blend_ = [dataclasses.asdict(member) for member in training.members]
        self.n_features_in_ = len(training.columns)
        self.__dict__.pop("feature_names_in_", None)
        if training.named:
            self.feature_names_in_ = np.array(training.columns, object)
        return self

    def _positive_class(self) -> Any:
        if not hasattr(self, "classes_"):
            return self.pos_label
        return self._with_known_classes().positive_class

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def fitted_model(estimator: CostSensitiveClassifier) -> FittedModel:
    """What a fitted estimator holds, with any further training that its `model_` has had."""
    check_is_fitted(estimator, "classes_")
    if estimator._keras_model is None:
        return estimator._model
    return dataclasses.replace(estimator._model, blend=estimator._keras_model.to_blend())
