"""`savings_scorer` in scikit-learn's model selection."""

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, TunedThresholdClassifierCV, cross_val_score

import keras_costsens as kc
from tests.helpers import loans

X, LABELS, COSTS = loans()
TRAIN, TEST = next(KFold(2).split(X))


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_routed_weights_count_as_repeated_rows():
    weights, model = np.arange(400) % 3, LogisticRegression().set_fit_request(sample_weight=False)
    params = {"costs": COSTS, "sample_weight": weights}
    options = {"cv": [(TRAIN, TEST)], "scoring": kc.savings_scorer, "error_score": "raise"}
    (score,) = cross_val_score(model, X, LABELS, params=params, **options)
    rows = TEST.repeat(weights[TEST])
    p = model.fit(X[TRAIN], LABELS[TRAIN]).predict_proba(X[rows])
    expected = kc.evaluate(LABELS[rows], kc.decide(p, COSTS[rows]), COSTS[rows])
    assert score == pytest.approx(expected.savings)


def test_for_a_threshold_it_names_a_scorer_that_works():
    thresholds = np.linspace(0.05, 0.9, 18)
    tuned = TunedThresholdClassifierCV(
        LogisticRegression(), scoring=kc.savings_scorer, cv=[(TRAIN, TEST)], thresholds=thresholds
    )
    with pytest.raises(TypeError, match="`savings_scorer` decides each row") as caught:
        tuned.fit(X, LABELS, costs=COSTS)
    advised = eval(str(caught.value).split("`")[-2], {"make_scorer": make_scorer, "kc": kc})
    tuned.set_params(scoring=advised).fit(X, LABELS, costs=COSTS)
    p = LogisticRegression().fit(X[TRAIN], LABELS[TRAIN]).predict_proba(X[TEST])[:, 1]
    savings = [kc.evaluate(LABELS[TEST], p >= each, COSTS[TEST]).savings for each in thresholds]
    assert tuned.best_score_ == pytest.approx(max(savings))
    with pytest.raises(TypeError, match="a threshold makes no difference"):
        kc.savings_scorer(tuned, X, LABELS, COSTS)
