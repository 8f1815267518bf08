"""Savings as a scikit-learn score."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import MetadataRequest

from keras_costsens._classes import cost_order, costs_of_classes
from keras_costsens._estimators import weighted_savings
from keras_costsens.decisions import decide
from keras_costsens.tables.cells import spelling


def class_indices(classes: np.ndarray, y: Any) -> np.ndarray:
    """-1 for an unknown label. A model from the command line has its classes as text."""
    y = np.ravel(y)
    exact = pd.Index(classes).get_indexer(y)
    known = spelling.categories(pd.Series(classes), missing=())
    given = spelling.categories(pd.Series(y), missing=())
    places = {known.levels[code]: index for index, code in enumerate(known.codes)}
    by_text = given.lookup([places.get(text, -1) for text in given.levels], -1)
    return np.where(exact >= 0, exact, by_text)


def _positive_class(estimator: Any) -> Any:
    """That of a `CostSensitiveClassifier`, even deep inside a pipeline or a search."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    for part in (estimator, *parts):
        if hasattr(part, "_positive_class"):
            return part._positive_class()
    return None


class _SavingsScorer:
    """Savings of the Bayes decisions of any classifier or pipeline that has `predict_proba`.

    Use it as `scoring=kc.savings_scorer`, with metadata routing on and `costs` among the params.

    Args:
        estimator: A fitted classifier.
        X: The rows, `(N, features)`.
        y: Their labels, `(N,)`.
        costs: `(D, K)` or `(N, D, K)`, with a column per class in sorted order; or a data frame,
            which is matched by its names.

    Returns:
        The savings, as `kc.evaluate` has them.

    Example:
        >>> import keras_costsens as kc
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[0], [1], [8], [9]], [0, 0, 1, 1]
        >>> kc.savings_scorer(LogisticRegression().fit(X, y), X, y, costs=[[0, 5], [1, 0]])
        1.0
    """

    def __call__(self, estimator: Any, X: Any, y: Any, costs: Any = None) -> float:
        if costs is None:
            raise ValueError(
                "`savings_scorer` needs `costs`. Call sklearn.set_config(enable_metadata_routing="
                'True), and pass params={"costs": costs}.'
            )
        classes, positive = np.asarray(estimator.classes_), _positive_class(estimator)
        order = cost_order(classes, positive)
        costs = costs_of_classes(costs, classes[order], positive is not None)
        decisions = decide(np.asarray(estimator.predict_proba(X))[:, order], costs)
        return weighted_savings(y, class_indices(classes[order], y), decisions, costs, None)

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="savings_scorer")
        request.score.add_request(param="costs", alias=True)
        return request

    def __repr__(self) -> str:
        return "savings_scorer"


savings_scorer = _SavingsScorer()
