import functools

import keras
import numpy as np
import pytest
from sklearn import metrics as sk

import keras_costsens as kc
from keras_costsens.metrics import AverageCost, OnLabels, Savings, TotalCost
from tests.helpers import XLA, loans, problem

pytestmark = pytest.mark.any_backend


def stream(metric, targets, p, batch_size=7, weights=None):
    for start in range(0, len(p), batch_size):
        rows = slice(start, start + batch_size)
        metric.update_state(targets[rows], p[rows], None if weights is None else weights[rows])
    return float(metric.result())


@pytest.mark.parametrize("batch_size", [1, 7, 16])
@pytest.mark.parametrize("rule, decisions", [("bayes", 3), ("bayes", 5), ("argmax", 3)])
def test_any_batch_size_agrees_with_evaluate(batch_size, rule, decisions):
    labels, costs, p = problem(1, 16, 3, decisions)
    costs[:5] = 1  # ties
    chosen = kc.decide(p, costs) if rule == "bayes" else p.argmax(axis=1)
    truth, targets = kc.evaluate(labels, chosen, costs), kc.pack(labels, costs)
    expected = {TotalCost: truth.total_cost, AverageCost: truth.total_cost / 16}
    for kind, value in {**expected, Savings: truth.savings}.items():
        assert stream(kind(rule), targets, p, batch_size) == pytest.approx(value, rel=1e-5)


@pytest.mark.parametrize(
    "make", [TotalCost, AverageCost, Savings, lambda: OnLabels("accuracy"), lambda: OnLabels("AUC")]
)
def test_weights_repeat_rows_and_masks_drop_them(make):
    labels, costs, p = problem(2, 24, 2)
    targets, weights, metric = kc.pack(labels, costs), np.arange(24) % 3, make()
    expected = stream(metric, targets.repeat(weights, 0), p.repeat(weights, 0))
    metric.reset_state()
    assert stream(metric, targets, p, weights=weights) == pytest.approx(expected, rel=1e-5)
    steps = keras.layers.Masking()((p * (weights > 0)[:, None]).reshape(4, 6, 2))
    masked = float(make()(targets.reshape(4, 6, 3, 2), steps))
    assert masked == pytest.approx(stream(make(), targets[weights > 0], p[weights > 0]), rel=1e-5)


@pytest.mark.tensorflow
def test_small_costs_still_count_after_a_large_one():
    targets = kc.pack(np.ones(201), kc.costs.binary(fp=1e12, fn=[2.0**27] + [4] * 200))
    assert stream(TotalCost(), targets, np.zeros(201), 1) == 2**27 + 800


def test_nan_predictions_have_no_cost():
    assert np.isnan(stream(TotalCost(), kc.pack([0], [[0, 1], [1, 0]]), np.array([np.nan])))


@pytest.mark.parametrize("columns", [slice(None), slice(1, 2), 1])
@pytest.mark.parametrize(
    "metric, truth",
    [
        ("accuracy", sk.accuracy_score),
        ("Accuracy", sk.accuracy_score),
        ("sparse_categorical_accuracy", sk.accuracy_score),
        ("binary_accuracy", sk.accuracy_score),
        ("Precision", sk.precision_score),
        ("Recall", sk.recall_score),
    ],
)
def test_on_labels_agrees_with_scikit_learn(metric, truth, columns):
    labels, costs, p = problem(3, 50, 2)
    value = stream(OnLabels(metric), kc.pack(labels, costs), p[:, columns])
    assert value == pytest.approx(truth(labels, p.argmax(axis=1)))


def test_auc_reads_the_positive_column_and_logits():
    labels, costs, p = problem(3, 50, 2)
    expected = pytest.approx(sk.roc_auc_score(labels, p[:, 1]), abs=5e-3)
    targets = kc.pack(labels, costs)
    assert stream(OnLabels(keras.metrics.AUC()), targets, p) == expected
    assert stream(OnLabels(keras.metrics.AUC(from_logits=True)), targets, np.log(p)) == expected


def test_early_stopping_knows_the_direction():
    x, labels, costs = loans()
    targets, model = kc.pack(labels, costs), kc.models.mlp(4, 2, hidden=[8], seed=0)
    metrics = [TotalCost(), AverageCost(), Savings(), Savings("argmax"), OnLabels("accuracy")]
    model.compile(keras.optimizers.Adam(0.01), kc.EDBD(), metrics=metrics, jit_compile=XLA)
    best = {"total_cost": min, "average_cost": min, "savings": max, "accuracy": max}
    stoppers = {name: keras.callbacks.EarlyStopping(f"val_{name}", patience=9) for name in best}
    history = model.fit(
        x, targets, 50, 4, verbose=0, validation_data=(x, targets), callbacks=[*stoppers.values()]
    ).history
    for name, stopper in stoppers.items():
        assert len(set(history[f"val_{name}"])) > 1
        assert stopper.best == best[name](history[f"val_{name}"])
    truth = kc.evaluate(labels, kc.decide(model(x), costs), costs)
    assert history["val_savings"][-1] == pytest.approx(truth.savings, rel=1e-5)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="`rule`"):
        TotalCost("best")
    with pytest.raises(ValueError, match="needs costs"):
        TotalCost()(np.array([0, 1]), np.array([0.5, 0.5]))
    with pytest.raises(ValueError, match="one decision per class"):
        TotalCost("argmax")(kc.pack([0], np.ones((3, 2))), np.array([0.5]))


@pytest.mark.parametrize("kind", [TotalCost, AverageCost, Savings])
@pytest.mark.parametrize("scores", [[2.0, 3.0], [0.2, 0.3], [3.0]])
def test_scores_that_are_no_probabilities_are_refused(kind, scores):
    with pytest.raises(ValueError, match="not probabilities"):
        stream(kind(), kc.pack([0], [[1, 5], [2, 0]]), np.array([scores]))


@pytest.mark.parametrize("columns", [slice(None), slice(1, 2)])
@pytest.mark.parametrize(
    "function, truth",
    [
        (keras.metrics.sparse_categorical_accuracy, "accuracy"),
        (keras.metrics.categorical_accuracy, "accuracy"),
        (keras.metrics.binary_accuracy, "accuracy"),
        (functools.partial(keras.metrics.sparse_top_k_categorical_accuracy, k=1), "accuracy"),
        (keras.metrics.MeanMetricWrapper(keras.metrics.sparse_categorical_accuracy), "accuracy"),
        (keras.losses.sparse_categorical_crossentropy, "log loss"),
        (keras.losses.categorical_crossentropy, "log loss"),
        (keras.losses.kl_divergence, "log loss"),
        (keras.losses.SparseCategoricalCrossentropy(reduction=None), "log loss"),
    ],
)
def test_on_labels_gives_a_stock_function_the_labels_that_it_takes(function, truth, columns):
    labels, costs, p = problem(3, 50, 2)
    expected = {"accuracy": np.mean(labels == p.argmax(axis=1)), "log loss": sk.log_loss(labels, p)}
    metric = OnLabels(function)
    metric.reset_state()
    value = stream(metric, kc.pack(labels, costs), p[:, columns])
    assert value == pytest.approx(expected[truth], rel=1e-4)


@pytest.mark.parametrize("kind", [TotalCost, AverageCost, Savings])
@pytest.mark.parametrize("decisions", [3, 4])
def test_one_matrix_serves_plain_labels(kind, decisions):
    labels, costs, p = problem(4, 30, 3, decisions)
    expected = stream(kind(), kc.pack(labels, costs[0]), p)
    for targets in (labels, np.eye(3)[labels], kc.pack(labels, costs)):
        metric = kind.from_config(kind(costs=costs[0]).get_config())
        assert stream(metric, targets, p) == pytest.approx(expected, rel=1e-5)
