"""Savings as a scikit-learn score."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import MetadataRequest

from keras_costsens._labels import cost_order, costs_of_classes
from keras_costsens._utils import checks
from keras_costsens.decisions import decide
from keras_costsens.evaluation import evaluate
from keras_costsens.tables.cells import spelling


def class_indices(classes: np.ndarray, y: Any) -> np.ndarray:
    """-1 for an unknown label. A model from the command line has its classes as text."""
    y = np.ravel(y)
    exact = pd.Index(classes).get_indexer(y)
    known, given = (list(spelling.tidy(pd.Series(labels))) for labels in (classes, y))
    by_text = {text: index for index, text in enumerate(known)}
    return np.where(exact >= 0, exact, [by_text.get(text, -1) for text in given])


def weighted_savings(
    y: Any, labels: np.ndarray, decisions: np.ndarray, costs: np.ndarray, sample_weight: Any
) -> float:
    """The savings of `decisions`. `labels` is `class_indices` of `y`."""
    if sample_weight is not None:
        weights = checks.check_weights(sample_weight, len(labels))
        labels, costs = np.where(weights > 0, labels, 0), weights[:, None, None] * costs
    checks.require(labels >= 0, np.ravel(y), "y", "among the classes seen in training")
    return evaluate(labels, decisions, costs).savings


def _positive_class(estimator: Any) -> Any:
    """The `pos_label` of an estimator of this package, even deep inside a pipeline or a search."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    for part in (estimator, *parts):
        if hasattr(part, "_positive_class"):
            return part._positive_class()
    return None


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
