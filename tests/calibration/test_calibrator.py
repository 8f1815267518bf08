"""`kc.Calibrator`, against probabilities that are known to be true."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import keras_costsens as kc
from keras_costsens.calibration.objective import Objective
from keras_costsens.calibration.scaling import Scaling
from tests.helpers import outside, run_python, seeds


def truth(rows=4000, classes=4, seed=0):
    random = np.random.default_rng(seed)
    logs = special.log_softmax(1.5 * random.normal(size=(rows, classes)), axis=-1)
    return logs, (logs + random.gumbel(size=logs.shape)).argmax(axis=-1)


LOGS, LABELS = truth()
MIXING = np.eye(4) + 0.5 * np.eye(4)[[1, 0, 3, 2]] * [1, 1, -1, -1]
FAULTS = {
    "none": LOGS,
    "temperature": 3 * LOGS,
    "offsets": LOGS + np.array([2, 0, -1, 0]),
    "vector": LOGS * [2, 1, 0.5, 1],
    "matrix": LOGS @ MIXING,
}


@pytest.mark.parametrize("method", FAULTS)
def test_each_fault_gets_the_simplest_map_that_mends_it(method):
    scores = special.softmax(FAULTS[method], axis=1)
    calibrator = kc.Calibrator().fit(scores, LABELS)
    assert calibrator.method_ == method
    error = np.abs(calibrator.predict_proba(scores) - np.exp(LOGS)).mean()
    assert error < (1e-12 if method == "none" else 0.02)


@pytest.mark.parametrize("factor", [0.01, 3, 100])
def test_a_temperature_is_that_of_the_likelihood(factor):
    logits = factor * LOGS

    def loss(inverse):
        return log_loss(LABELS, special.softmax(inverse * LOGS, axis=1))

    best = special.softmax(optimize.minimize_scalar(loss, bounds=(0.1, 10)).x * LOGS, axis=1)
    found = kc.Calibrator(from_logits=True).fit(logits, LABELS).predict_proba(logits)
    np.testing.assert_allclose(found, best, atol=0.02)


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_margins_of_a_rare_class_get_platt_scaling(shape):
    random = np.random.default_rng(0)
    margins = random.normal(size=20_000)
    labels = random.logistic(size=20_000) < 2 * margins - 5
    platt = LogisticRegression(C=1e6).fit(margins[:, None], labels).predict_proba(margins[:, None])
    calibrator = kc.Calibrator(from_logits=True).fit(margins.reshape(shape), labels)
    found = calibrator.predict_proba(margins.reshape(shape))
    assert found.shape == margins.reshape(shape).shape
    assert np.abs(found.ravel() - platt[:, 1]).mean() < 0.003


def test_probabilities_of_exactly_0_or_1():
    random = np.random.default_rng(0)
    hard = (random.random(3000) < 0.3).astype(float)
    labels = random.random(3000) < np.where(hard, 0.7, 0.1)
    found = kc.Calibrator().fit(hard, labels).predict_proba([0, 1])
    np.testing.assert_allclose(found, [labels[hard == each].mean() for each in (0, 1)], atol=0.01)
    masked = np.where((np.arange(4) == 3) & (LABELS[:, None] != 3) & (LOGS < -4), -np.inf, 3 * LOGS)
    found = kc.Calibrator(from_logits=True).fit(masked, LABELS).predict_proba(masked)
    assert np.abs(found - np.exp(LOGS)).mean() < 0.02


def test_several_labels_each_get_their_own_map():
    random = np.random.default_rng(0)
    log_odds = random.normal(-1, 1.5, size=(4000, 3))
    labels = random.logistic(size=(4000, 3)) < log_odds
    scores = special.expit(log_odds * [1, 2, 0.5] + [2, 0, -1])
    for costs in (None, kc.costs.binary(fp=1, fn=[1, 3, 9])):
        found = kc.Calibrator().fit(scores, labels, costs).predict_proba(scores)
        assert np.abs(found - special.expit(log_odds)).mean(axis=0).max() < 0.025


def test_a_sequence_leaves_its_padding_out():
    logits, labels = (3 * LOGS).reshape(400, 10, 4).copy(), LABELS.reshape(400, 10).copy()
    logits[:, 8:], labels[:, 8:] = np.nan, -1
    found = kc.Calibrator(from_logits=True, ignore_class=-1).fit(logits, labels)
    assert np.abs(found.predict_proba(3 * LOGS[None]) - np.exp(LOGS)).mean() < 0.02


@pytest.mark.parametrize("by", ["costs", "sample_weight"])
def test_the_rows_that_matter_get_their_way(by):
    logs, labels = truth(4000, 2)
    is_dear = np.arange(4000) % 2 == 0
    logits = logs[:, 1] - logs[:, 0] + np.where(is_dear, 1.5, -1.5)
    stakes = np.where(is_dear, 1e4, 1)
    given = {by: kc.costs.binary(fp=stakes, fn=stakes) if by == "costs" else stakes}
    found = kc.Calibrator(from_logits=True).fit(logits, labels, **given).predict_proba(logits)
    assert np.abs(found - np.exp(logs[:, 1]))[is_dear].mean() < 0.03


def test_edbd_bends_a_map_that_is_too_simple_toward_the_threshold():
    random = np.random.default_rng(0)
    margins = random.uniform(-4, 4, 8000)
    chances = np.interp(margins, [-4, -1.5, -1, 1, 1.5, 4], [0, 0.02, 0.25, 0.3, 0.98, 1])
    labels, costs = random.random(8000) < chances, np.array([[0, 1], [2, 0]])

    def expected_cost(calibrator):
        decisions = kc.decide(calibrator.predict_proba(margins), costs)
        return kc.expected_cost(chances, costs)[np.arange(8000), decisions].mean()

    plain, shaped = (kc.Calibrator(from_logits=True).fit(margins, labels, c) for c in (None, costs))
    assert shaped.method_.endswith("under EDBD") and expected_cost(shaped) < expected_cost(plain)


@settings(max_examples=10)
@given(seeds, st.booleans())
def test_the_gradient_is_that_of_the_loss(seed, with_costs):
    random = np.random.default_rng(seed)
    logs, labels = truth(20, 3, seed)
    costs = random.random((20, 1, 4, 3)) if with_costs else None
    objective = Objective(logs[:, None], labels[:, None], random.random((20, 1)), costs)

    def at(values):
        scaling = Scaling(values[None, :3], values[None, 3:6], values[6:].reshape(3, 3))
        return objective.loss_and_gradient(scaling)

    values = random.normal(0, 0.5, 15)
    found = np.concatenate([np.ravel(part) for part in vars(at(values)[1]).values()])
    expected = optimize.approx_fprime(values, lambda values: at(values)[0])
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def test_a_hundred_rows_leave_true_probabilities_nearly_alone():
    changes = []
    for seed in range(12):
        logs, labels = truth(100, 2 + seed % 3, seed)
        found = kc.Calibrator(from_logits=True).fit(logs, labels).predict_proba(logs)
        changes.append(np.abs(found - np.exp(logs)).mean())
    assert np.mean(changes) < 0.01


def test_a_thousand_classes():
    logs, labels = truth(500, 1000)
    found = kc.Calibrator(from_logits=True).fit(3 * logs, labels).predict_proba(3 * logs)
    assert np.abs(found - np.exp(logs)).sum(axis=1).mean() < 0.15


def test_named_columns_are_matched_and_kept():
    names = ["mid", "low", "top", "high"]
    scores = pd.DataFrame(special.softmax(FAULTS["offsets"], axis=1), columns=names)[:1000]
    costs = kc.costs.ordinal(["low", "mid", "high", "top"])
    calibrator = kc.Calibrator().fit(scores, np.array(names)[LABELS[:1000]], costs)
    calibrator = pickle.loads(pickle.dumps(calibrator))
    found = calibrator.predict_proba(scores[sorted(names)])
    assert list(found) == sorted(names) and calibrator.classes_.tolist() == names
    assert np.abs(found[names] - np.exp(LOGS[:1000])).to_numpy().mean() < 0.03
    assert not hasattr(clone(calibrator), "method_")


def test_a_frame_of_labels_is_matched_by_name():
    names = ["mid", "low", "top", "high"]
    scores = pd.DataFrame(np.exp(LOGS), columns=names)[:500]
    assert (
        kc.Calibrator().fit(scores, pd.get_dummies(np.array(names)[LABELS[:500]])).method_ == "none"
    )
    tags = pd.DataFrame(
        np.random.default_rng(0).random((500, 3)) < [0.1, 0.5, 0.9], columns=[*"abc"]
    )
    halves = pd.DataFrame(0.5, range(500), [*"cab"])
    found = kc.Calibrator().fit(halves, tags).predict_proba(halves[[*"bca"]])
    np.testing.assert_allclose(found[[*"abc"]].mean(), [0.1, 0.5, 0.9], atol=0.05)


def test_a_class_that_the_rows_lack_is_not_erased_unasked():
    scores, labels = np.exp(LOGS[:300]), LABELS[:300]
    some = scores[labels < 3], labels[labels < 3]
    with pytest.raises(ValueError, match=r"classes \[3\].*trust_mix=True"):
        kc.Calibrator().fit(*some)
    assert kc.Calibrator(trust_mix=True).fit(*some).predict_proba(scores)[:, 3].mean() < 0.02
    with pytest.raises(ValueError, match=r"labels \[1\] never vary"):
        kc.Calibrator().fit(scores[:, :3], (labels[:, None] == [0, -1, 2]), None)
    with pytest.warns(UserWarning, match="of one class"):
        assert kc.Calibrator().fit(scores, 0 * labels).method_ == "none"


@pytest.mark.parametrize("rows", [100, 200, 500])
def test_a_lacking_class_that_a_good_model_seldom_predicts_there_is_left_as_it_was(rows):
    random = np.random.default_rng(0)
    labels = random.integers(4, size=4000)
    logits = 3 * (3 * np.eye(4)[labels] + random.normal(size=(4000, 4)))  # the true ones
    some = np.flatnonzero(labels != 3)[:rows]
    found = kc.Calibrator(from_logits=True).fit(logits[some], labels[some]).predict_proba(logits)
    recalls = [np.mean(each[labels == 3].argmax(axis=1) == 3) for each in (found, logits)]
    assert recalls[0] == pytest.approx(recalls[1], abs=0.02)


P = np.exp(LOGS[:200])
Y = LABELS[:200]
GIFTS = np.where(Y == 1, 5 + 10 * P[:, 0], 0)


@pytest.mark.parametrize(
    "options, arguments, cause",
    [
        ({}, (LOGS, LABELS), "from_logits=True"),
        ({"from_logits": True}, (P, Y), "probabilities already"),
        ({}, (P / 2, Y), "sum to 1"),
        ({}, (P, Y[:-1]), r"shape \(200,\)"),
        ({}, (P, Y + 1), "from 0 to 3"),
        ({}, (P, np.array(list("abcd"))[Y]), "columns=model.classes_"),
        ({}, (P[:4], Y[:4]), "5 examples or more"),
        ({}, (P, Y, np.ones((2, 2))), "`costs` has 2 classes"),
        ({}, (P, Y, None, 0 * Y), "No example counts"),
        ({}, (P[:, 1], Y == 1, kc.costs.binary(fp=1, fn=GIFTS)), "give away"),
        ({"multi_label": True}, (P, Y), "multi_label=True"),
    ],
)
def test_a_mistake_is_named(options, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kc.Calibrator(**options).fit(*arguments)


@pytest.mark.parametrize("scores, later", [(P, P[:, :3]), (P, P[:, 0]), (P[:, 0], P[:, :2])])
def test_scores_of_another_shape_are_refused(scores, later):
    with pytest.raises(ValueError, match="as for `fit`"):
        kc.Calibrator(trust_mix=True).fit(scores, Y % 2).predict_proba(later)


def test_it_loads_no_keras():
    run_python(
        "import sys, keras_costsens as kc\n"
        "kc.Calibrator().fit([0.1, 0.9] * 9, [0, 1] * 9).predict_proba([0.5])\n"
        "assert not {'keras', 'tensorflow'} & set(sys.modules)"
    )


def test_on_a_real_network_it_halves_the_cost():
    stored = np.load(outside("scores/pathmnist_resnet50.npz"))
    order = np.random.default_rng(0).permutation(len(stored["labels"]))
    logits, labels = stored["logits"][order], stored["labels"][order]
    costs = kc.costs.with_review(1 - np.eye(9), 0.15)
    calibrator = kc.Calibrator(from_logits=True).fit(logits[:2000], labels[:2000])
    raw, calibrated = (
        kc.evaluate(labels[2000:], kc.decide(p, costs), costs).total_cost
        for p in (special.softmax(logits[2000:], axis=1), calibrator.predict_proba(logits[2000:]))
    )
    assert calibrated < raw / 2
