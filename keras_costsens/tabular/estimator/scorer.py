"""Savings as a scikit-learn score."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from keras_costsens.core.class_names import cost_order
from keras_costsens.core.decisions import decide
from keras_costsens.core.estimator_mixin import savings_of
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.tabular.io.cells import spelling
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.data_frames import as_frame
from keras_costsens.tabular.problem.matrix_files import has_formulas
from keras_costsens.tabular.problem.problem import Problem

NO_COSTS_ROUTED = (
    "`savings_scorer` needs `costs`. Call sklearn.set_config(enable_metadata_routing=True), and "
    'pass params={"costs": costs}.'
)
_NOT_FOR_THRESHOLDS = (
    "`savings_scorer` decides each row by its expected cost, so a threshold makes no difference to "
    "it. To tune or judge one, on labels 0 and 1, use `make_scorer(lambda y, decisions, costs: "
    "kc.evaluate(y, decisions, costs).savings).set_score_request(costs=True)`."
)


def class_indices(classes: np.ndarray, y: Any) -> np.ndarray:
    """-1 for an unknown label. A model from the command line has its classes as text."""
    y = np.ravel(y)
    exact = pd.Index(classes).get_indexer(y)
    if (exact >= 0).all():
        return exact
    known = spelling.categories(pd.Series(classes), missing=())
    given = spelling.categories(pd.Series(y), missing=())
    places = {known.levels[code]: index for index, code in enumerate(known.codes)}
    by_text = given.lookup([places.get(text, -1) for text in given.levels], -1)
    return np.where(exact >= 0, exact, by_text)


def _positive_class(estimator: Any) -> Any:
    """That of a `CostSensitiveClassifier`, even deep inside a pipeline or a search."""
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    for part in (estimator, *parts):
        if hasattr(part, "_positive_class"):
            return part._positive_class()
    return None


def _decides_itself(last_step: Any, costs: Any) -> bool:
    """Formulas that are given here name the columns of `X`, which a pipeline may have changed."""
    if not hasattr(last_step, "_savings"):
        return False
    return not has_formulas(costs) or bool(last_step._model.estimates)


class _SavingsScorer:
    """Savings of the Bayes decisions of any classifier or pipeline that has `predict_proba`.

    Use it as `scoring=kc.savings_scorer`, with metadata routing on and `costs` among the params.

    Args:
        estimator: A fitted classifier.
        X: The rows, `(N, features)`.
        y: Their labels, `(N,)`.
        costs: As for `CostSensitiveClassifier.fit`. Such a model's own serve by default.
        sample_weight: `(N,)`, how much each row counts.

    Returns:
        The savings, as `kc.evaluate` has them.

    Example:
        >>> import keras_costsens as kc
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[0], [1], [8], [9]], [0, 0, 1, 1]
        >>> kc.savings_scorer(LogisticRegression().fit(X, y), X, y, costs=[[0, 5], [1, 0]])
        1.0
    """

    @property
    def _score_func(self) -> NoReturn:
        """What `TunedThresholdClassifierCV` asks a scorer for."""
        raise TypeError(_NOT_FOR_THRESHOLDS)

    def __call__(
        self, estimator: Any, X: Any, y: Any, costs: Any = None, sample_weight: Any = None
    ) -> float:
        estimator = getattr(estimator, "best_estimator_", estimator)
        if isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV):
            raise TypeError(_NOT_FOR_THRESHOLDS)
        if isinstance(estimator, Pipeline) and _decides_itself(estimator[-1], costs):
            rows = estimator[:-1].transform(X) if len(estimator) > 1 else X
            return self(estimator[-1], rows, y, costs, sample_weight)
        if hasattr(estimator, "_savings"):  # it has costs of its own, and estimates of amounts
            return estimator._savings(X, y, costs, sample_weight)
        if costs is None:
            raise ValueError(NO_COSTS_ROUTED)
        classes, positive = np.asarray(estimator.classes_), _positive_class(estimator)
        order = cost_order(classes, positive)
        classes, probabilities = classes[order], np.asarray(estimator.predict_proba(X))[:, order]
        if has_formulas(costs):
            frame = as_frame(X)
            formulas = Problem(costs=costs).parsed_costs([*map(str, classes)], list(frame))
            matrices = formulas.matrices(ColumnReader().read(frame, formulas.columns))
        else:
            matrices = CostMatrix.of(costs).for_estimator(classes, positive is not None).values
        decisions = decide(probabilities, matrices)
        labels = class_indices(classes, y)
        return savings_of(
            classes,
            y,
            labels,
            decisions,
            matrices,
            sample_weight,
            seen_costs=matrices,
            probabilities=probabilities,
        )

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="savings_scorer")
        request.score.add_request(param="costs", alias=True)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """A search with several scorers asks this where routing is off."""
        return True

    def __repr__(self) -> str:
        return "savings_scorer"


savings_scorer = _SavingsScorer()
