"""Tables work on every back end."""

import numpy as np
import pytest

import keras_costsens as kc
from tests.helpers import STORED, loan_table

pytestmark = pytest.mark.any_backend

X = loan_table(1500)
Y = X.pop("status") == "default"
COSTS = kc.costs.binary(fp=X["amount"] * X["rate"] * 2, fn=X["amount"])


@pytest.mark.slow
def test_the_classifier_learns_and_is_saved(tmp_path):
    model = kc.CostSensitiveClassifier(random_state=0, epochs=4).fit(X, Y, COSTS)
    assert model.score(X, Y, COSTS) > 0.35
    model.save(tmp_path)
    decided = kc.load(tmp_path).decide(X, COSTS)
    np.testing.assert_allclose(decided.iloc[:, 1:3], model.model_.predict(X, verbose=0), atol=1e-5)


@pytest.mark.slow
def test_the_keras_model_learns():
    model = kc.models.tabular(X, l2=1e-4, seed=0)
    model.compile("adam", kc.EDBD.for_costs(COSTS), metrics=[kc.metrics.Savings()])
    history = model.fit(X, kc.pack(Y, COSTS), 100, 10, verbose=0, shuffle=False).history
    assert history["savings"][-1] > 0.3


def test_a_released_folder_opens_in_keras():
    model = kc.CostSensitiveClassifier.load(STORED / "folder_v1")
    rows = X[:20].assign(**{"class": 12})
    np.testing.assert_allclose(
        model.predict_proba(rows), model.model_.predict(rows, verbose=0), atol=1e-5
    )
