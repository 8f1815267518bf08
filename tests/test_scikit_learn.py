"""scikit-learn's own checks, on every estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import keras_costsens as kc

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@parametrize_with_checks(
    [
        kc.linear.GEVCanonicalRegression(),
        kc.linear.BinaryRegression(),
        kc.linear.BinaryRegression("cloglog", alpha=1.0),
        kc.linear.CostSensitiveRegression(n=4, alpha=1.0),
        kc.baselines.CostSensitiveTree(),
    ]
)
@pytest.mark.slow
def test_the_quick_estimators(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks(
    [kc.CostSensitiveClassifier(members="trees")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows fall into other folds"
    },
)
def test_the_classifier(estimator, check):
    check(estimator)
