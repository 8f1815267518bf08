"""A model that only calibrates someone else's scores."""

import json

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy import special

import keras_costsens as kc


def scored(rows, seed, classes):
    """Scores that are three times too sure, and the true probabilities."""
    random = np.random.default_rng(seed)
    logits = random.normal(size=(rows, len(classes)))
    truth = special.softmax(logits, axis=1)
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    table = pd.DataFrame(special.softmax(3 * logits, axis=1), columns=classes)
    table = table.add_prefix("probability_").assign(amount=random.lognormal(3, 0.5, rows))
    return table.assign(grade=np.array(classes)[labels]), pd.DataFrame(truth, columns=classes)


@pytest.mark.parametrize(
    "classes, columns",
    [(["a", "b"], ["b"]), (["a", "b"], ["a"]), (["a", "b", "c"], ["c", "a", "b"])],
)
def test_it_gives_the_true_probabilities_in_all_three_forms(tmp_path, classes, columns):
    columns = [f"probability_{name}" for name in columns]
    costs = {"go": {"b": "amount"}, "stop": {"*": 8}}
    positive = "b" if len(classes) == 2 else ()
    problem = kc.Problem("grade", positive=positive, costs=costs, probability=columns)
    kc.fit(scored(4000, 0, classes)[0], problem).save(tmp_path / "m")
    new, truth = scored(500, 1, classes)
    new = new[[*columns, "amount"]]
    decided = kc.load(tmp_path / "m").decide(new, reasons=1)
    probabilities = decided.filter(like="probability").to_numpy()
    assert np.abs(probabilities - truth.to_numpy()).mean() < 0.02
    assert decided["reason_1"].str.startswith("probability").mean() > 0.3
    in_keras = keras.saving.load_model(tmp_path / "m/model.keras").predict(new, verbose=0)
    np.testing.assert_allclose(in_keras, probabilities, atol=1e-5)
    loaded = tf.saved_model.load(tmp_path / "m/saved_model")
    serve = loaded.signatures["serving_default"]
    served = serve(**{name: tf.constant(new[name]) for name in new})
    np.testing.assert_allclose(served["probabilities"], probabilities, atol=1e-5)
    names = json.loads((tmp_path / "m/model.json").read_text())["costs"]["decisions"]
    assert np.array(names)[served["decision"]].tolist() == decided["decision"].tolist()
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be probabilities"):
        serve(**{name: tf.constant(100 * new[name]) for name in new})


def test_it_is_the_calibrators_map_and_keeps_to_limits():
    table, new = (scored(2000, seed, ["a", "b"])[0] for seed in (0, 1))
    limit = kc.Limit("b", "10%")
    fields = {"cost_fn": "amount", "cost_fp": 5, "probability": "probability_b", "limits": limit}
    model = kc.fit(table, kc.Problem("grade", positive="b", **fields))
    costs = kc.costs.binary(fn=table["amount"], fp=5)
    calibrator = kc.Calibrator().fit(table["probability_b"], table["grade"] == "b", costs)
    decided = model.decide(new, whole=True)
    expected = calibrator.predict_proba(new["probability_b"])
    np.testing.assert_allclose(decided["probability_b"], expected, atol=1e-4)
    plan = kc.allocate(
        expected.to_numpy(), kc.costs.binary(fn=new["amount"], fp=5), kc.Limit(1, "10%")
    )
    assert (decided["decision"] == "b").tolist() == (plan.decisions == 1).tolist()
    assert plan.decisions.sum() == 200
    for wrong, cause in ((100 * new["probability_b"], "from 0 to 1"), (np.nan, "in every row")):
        with pytest.raises(ValueError, match=cause):
            model.decide(new.assign(probability_b=wrong))


def test_the_other_classs_scores_stop_the_fit():
    table, _ = scored(600, 0, ["a", "b"])
    problem = kc.Problem("grade", positive="b", cost_fn=2, cost_fp=1, probability="score")
    with pytest.raises(ValueError, match=r"another class's.*'probability_a'"):
        kc.fit(table.rename(columns={"probability_a": "score"}), problem)
