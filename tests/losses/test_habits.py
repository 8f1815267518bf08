"""What Keras users type by habit: label smoothing, stock metrics and class weights."""

import keras
import numpy as np
import pytest

import keras_costsens as kc
from tests.helpers import numpy, problem

LABELS, COSTS, P = problem()
TARGETS = kc.pack(LABELS, COSTS)
SMOOTH = 0.8 * np.eye(3)[LABELS] + 0.2 / 3


@pytest.mark.any_backend
def test_label_smoothing_is_that_of_keras():
    expected = keras.losses.CategoricalCrossentropy(label_smoothing=0.2)(np.eye(3)[LABELS], P)
    assert float(kc.CE(label_smoothing=0.2)(LABELS, P)) == pytest.approx(float(expected), 1e-5)
    labels = (P > 0.3).astype("float32")
    expected = keras.losses.BinaryCrossentropy(label_smoothing=0.2)(labels, P)
    found = kc.CE(label_smoothing=0.2, multi_label=True)(labels, P)
    assert float(found) == pytest.approx(float(expected), 1e-5)


@pytest.mark.parametrize("loss", [kc.EDBD, kc.EDCE, kc.ExpectedCost])
def test_label_smoothing_is_the_loss_on_soft_labels(loss):
    smoothing = loss.from_config(loss(label_smoothing=0.2, reduction=None).get_config())
    expected = loss(reduction=None)(kc.pack(SMOOTH, COSTS), P)
    np.testing.assert_allclose(numpy(smoothing(kc.pack(LABELS, COSTS), P)), expected, atol=1e-5)
    with pytest.raises(ValueError, match="at most 1"):
        loss(label_smoothing=10)


def test_label_smoothing_under_a_link_mixes_the_two_losses():
    scores, loss = P[:, :1], kc.GEVCanonical(0.1)
    expected = 0.9 * float(loss(np.ones(12), scores)) + 0.1 * float(loss(np.zeros(12), scores))
    found = kc.GEVCanonical(0.1, label_smoothing=0.2)(np.ones(12), scores)
    assert float(found) == pytest.approx(expected, 1e-5)


def fit(metrics, data=(P, TARGETS), **options):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(3, "softmax")])
    model.compile(loss=kc.EDBD(), metrics=metrics)
    return model.fit(*data, verbose=0, shuffle=False, **options).history


@pytest.mark.parametrize(
    "metric, spelled", [("accuracy", "'accuracy'"), (keras.metrics.AUC, "keras.metrics.AUC()")]
)
def test_a_stock_metric_on_packed_targets_gets_a_plain_error(metric, spelled):
    with pytest.raises(ValueError, match="cannot read packed targets") as caught:
        fit([metric if isinstance(metric, str) else metric()])
    assert f"kc.metrics.OnLabels({spelled})" in str(caught.value)


@pytest.mark.any_backend
def test_on_any_back_end_behind_a_metric_of_ours():
    with pytest.raises(Exception, match="cannot read packed targets"):
        fit([kc.metrics.Savings(), "accuracy"])


def test_a_metric_of_ones_own_may_read_packed_targets():
    assert fit([lambda targets, outputs: targets[:, 1, 0]])["lambda"] == [
        pytest.approx(COSTS[:, 0, 0].mean(), 1e-5)
    ]


def test_class_weight_on_a_data_set_gets_a_plain_error():
    import tensorflow as tf

    data = tf.data.Dataset.from_tensor_slices((P, kc.pack(LABELS, COSTS))).batch(4)
    with pytest.raises(ValueError, match="`class_weight` cannot be used"):
        fit([], (data,), class_weight={0: 1.0, 1: 2.0, 2: 1.0})


def evaluate_scores(loss, metric, width=1):
    model = keras.Sequential([keras.Input((width,)), keras.layers.Identity()])
    model.compile("sgd", loss, metrics=[metric])
    scores = np.float32([[-3, -2, -4], [-2, -3, -4], [0.3, -1, -4], [0.1, 1, -4]])[:, :width]
    return model.evaluate(scores, np.array([0, 0, 1, 1]), verbose=0)[1]


@pytest.mark.any_backend
@pytest.mark.parametrize("loss", [kc.GEVCanonical(0.3), kc.CE(from_logits=True)])
@pytest.mark.parametrize("metric", ["AUC", "accuracy", "Recall"])
def test_a_stock_metric_is_not_left_to_take_scores_for_probabilities(loss, metric):
    with pytest.raises(ValueError, match=rf"OnLabels\('{metric}'\)"):
        evaluate_scores(loss, metric)


def test_a_stock_metric_that_is_right_on_scores_is_left_alone():
    logits, gev = kc.CE(from_logits=True), kc.GEVCanonical(0.3)
    assert evaluate_scores(gev, keras.metrics.AUC(from_logits=True)) == 1
    assert evaluate_scores(logits, keras.metrics.BinaryAccuracy(threshold=0)) == 1
    assert evaluate_scores(logits, keras.metrics.Recall(thresholds=0)) == 1
    assert evaluate_scores(logits, "accuracy", width=3) == 0.5
    assert evaluate_scores(logits, keras.metrics.SparseTopKCategoricalAccuracy(2), width=3) == 1
    assert evaluate_scores(logits, "hinge") == evaluate_scores("mse", "hinge")
    stock_loss = keras.losses.BinaryCrossentropy(from_logits=True)
    assert evaluate_scores(logits, stock_loss) == pytest.approx(0.3436, abs=1e-4)
    with pytest.raises(ValueError, match="OnLabels"):
        evaluate_scores(logits, keras.metrics.Recall(thresholds=0.2))
