"""The scikit-learn face of the blend of networks and trees."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from keras_costsens._estimators import COSTS_FORGOTTEN
from keras_costsens._utils.files import StrPath
from keras_costsens._utils.folders import MODEL_FOLDER, atomic_folder
from keras_costsens._utils.named_probabilities import with_names
from keras_costsens.leakage import refuse_leaking_costs
from keras_costsens.tabular.estimator import encoded_labels
from keras_costsens.tabular.estimator.arguments import (
    has_text_names,
    outcome_columns,
    read_lesson,
    refuse_earlier_outputs,
    with_row_arguments,
)
from keras_costsens.tabular.estimator.scorer import NO_COSTS_ROUTED, Judged, class_indices
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.cells.reader import ColumnReader
from keras_costsens.tabular.io.frames import as_frame, refuse_totals
from keras_costsens.tabular.model.deciding import pricing
from keras_costsens.tabular.model.deciding.limits import within_limits
from keras_costsens.tabular.model.deciding.pipeline import Decided, Pipeline, frame_for
from keras_costsens.tabular.model.fitted import FittedModel, Parameters
from keras_costsens.tabular.model.folder import read_folder
from keras_costsens.tabular.model.keras_form.blended import keras_model
from keras_costsens.tabular.model.keras_form.encoded import EncodedModel
from keras_costsens.tabular.model.keras_form.export import write_folder
from keras_costsens.tabular.model.training.train import train_model
from keras_costsens.tabular.problem.outcomes import real_costs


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
        parameters, named = Parameters(**self.get_params()), has_text_names(X)
        lost = encoded_labels.names_lost(y, costs, self.pos_label)
        if lost:
            X = as_frame(X).drop(columns=outcome_columns(outcome, as_frame(X)))
            costs, outcome = encoded_labels.stakes_alone(costs), None
            parameters = dataclasses.replace(parameters, pos_label=None)
        lesson = read_lesson(X, y, costs, outcome, parameters.pos_label)
        refuse_earlier_outputs(lesson, names.find_trusted(self.trust or (), list(as_frame(X))))
        lesson = with_row_arguments(lesson, sample_weight, groups, times)
        classes, may_leak = lesson.classes.tolist(), lesson.costs.ndim == 3 and not self.trust_costs
        if may_leak:
            refuse_leaking_costs(lesson.labels, lesson.costs, classes=classes)
        model = train_model(lesson, parameters, named)
        if may_leak:  # one more sign needs the model
            fitted = model.blend.probabilities(model.blend.encoding.positions(lesson.cells))
            refuse_leaking_costs(lesson.labels, lesson.costs, fitted, classes)
        return self._adopt(model, lost)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Args:
            X: `(N, features)`. A frame's columns are matched by name, an array's by place.

        Returns:
            `(N, K)`, in the order of `classes_`. The array knows its classes, so that `kc.decide`
            and its kin match it with a cost frame, and refuse costs in another order.
        """
        model, classes = trained_model(self), self.classes_.tolist()
        pipeline = Pipeline(model)
        frame = frame_for(model, X, "X", type(self).__name__)
        probabilities = pipeline.probabilities(frame)
        self._check_cells(pipeline, frame, stacklevel=3)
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
        frame = frame_for(trained_model(self), X, "X", type(self).__name__)
        return self._decide(frame, costs, "predict").decisions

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
        model = trained_model(self)
        if costs is None and model.training.has_unit_costs:
            labels = class_indices(self.classes_, y)
            likeliest = self.predict_proba(X).argmax(axis=1)
            return float(accuracy_score(labels, likeliest, sample_weight=sample_weight))
        return self._savings(X, y, costs, sample_weight)

    def _savings(self, X: Any, y: Any, costs: Any, sample_weight: Any) -> float:
        model = trained_model(self)
        if costs is None and model.training.has_unit_costs:
            raise ValueError(NO_COSTS_ROUTED)
        refuse_totals(as_frame(X))
        frame = frame_for(model, X, "X", type(self).__name__)
        decided = self._decide(frame, costs, "score")
        formulas, expected = decided.pricing.formulas, decided.pricing.matrices
        labels, real = class_indices(model.classes, y), expected
        if formulas is not None and formulas.unknowns and len(labels) == len(frame):
            real = real_costs(formulas, ColumnReader().read(frame, formulas.all_columns), labels)
        judged = Judged(model.classes, decided.probabilities, decided.choices, expected, real)
        return judged.savings(y, sample_weight, self.trust_costs)

    def _decide(self, frame: pd.DataFrame, costs: Any, method: str) -> Decided:
        model, given = pricing.with_costs(self._with_known_classes(), costs, list(frame))
        if given is None and not pricing.has_costs(model):
            raise ValueError(COSTS_FORGOTTEN.format(method))
        pipeline = Pipeline(model)
        decided = pipeline.decide(frame, given)
        self._check_cells(pipeline, frame, stacklevel=4)
        return within_limits(decided, self._model.formulas, frame)

    def _check_cells(self, pipeline: Pipeline, frame: pd.DataFrame, stacklevel: int) -> None:
        pipeline.refuse_other_scales(names.find_trusted(self.trust or (), list(frame)))
        for note in pipeline.notes():
            warnings.warn(note, stacklevel=stacklevel)

    def _with_known_classes(self) -> FittedModel:
        model = trained_model(self)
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
        model = self._with_known_classes()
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

    def _adopt(self, model: FittedModel, lost_names: str | None = None) -> Self:
        self._model, self._keras_model = model, None
        self._lost_names = lost_names
        training = model.training
        # scikit-learn's metrics count on sorted classes, wherever the positive one falls.
        self.classes_ = np.sort(model.classes)
        self.blend_ = [dataclasses.asdict(group) for group in training.blend]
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


def trained_model(estimator: CostSensitiveClassifier) -> FittedModel:
    """What a fitted estimator holds, with any further training that its `model_` has had."""
    check_is_fitted(estimator, "classes_")
    if estimator._keras_model is None:
        return estimator._model
    return dataclasses.replace(estimator._model, blend=estimator._keras_model.to_blend())
