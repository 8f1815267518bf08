"""`kc.evaluate` and `kc.report` on weights, padding, sequences, maps and several labels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_costsens as kc
from keras_costsens.core.predictions import Predictions
from keras_costsens.core.sampling import Sample
from keras_costsens.reports import batched_report
from tests.helpers import seeds

COSTS = np.array([[0, 4, 2], [1, 0, 3], [2, 1, 0], [0.7, 0.7, 0.7]])
BY_LABEL = kc.costs.binary(fp=1, fn=[0.5, 3, 9])


def forecasts(shape, seed=0):
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet(np.ones(3), shape)
    return random.multinomial(1, probabilities).argmax(axis=-1), probabilities


def figures(labels, probabilities, costs, **options):
    """Of both functions, which must agree."""
    decisions = kc.decide(np.nan_to_num(probabilities, nan=1 / 3), np.nan_to_num(costs))
    evaluation = vars(kc.evaluate(labels, decisions, costs, **options))
    report = kc.report(labels, probabilities, costs, **options).to_dict()
    assert {key: report[key] for key in evaluation} == pytest.approx(evaluation)
    return report


@pytest.mark.parametrize("shape", [(60,), (20, 3), (8, 4, 5)])
@pytest.mark.parametrize("own_costs", [False, True])
def test_they_agree_with_the_keras_metrics(shape, own_costs):
    random = np.random.default_rng(1)
    labels, probabilities = forecasts(shape)
    costs = COSTS * random.uniform(1, 3, (*shape, 1, 1)) if own_costs else COSTS.copy()
    weights, padding = random.integers(4, size=shape), random.random(shape) < 0.2
    labels[padding], probabilities[padding | (weights == 0)] = -1, np.nan
    if own_costs:
        costs[padding] = np.nan
    found = figures(labels, probabilities, costs, sample_weight=weights, ignore_class=-1)
    targets = kc.pack(labels, costs, ignore_class=-1)
    for metric in (kc.metrics.TotalCost(), kc.metrics.Savings()):
        expected = float(metric(targets, probabilities, sample_weight=weights))
        assert found[metric.name] == pytest.approx(expected, rel=1e-5)
    one_hot, unpacked = kc.unpack(targets)
    again = figures(one_hot, probabilities, unpacked, sample_weight=weights)
    assert again["total_cost"] == pytest.approx(found["total_cost"])


@pytest.mark.parametrize("costs, declared", [(BY_LABEL, None), (BY_LABEL[1], True)])
def test_several_labels_each_have_a_baseline(costs, declared):
    random = np.random.default_rng(0)
    probabilities = random.beta(1, [0.5, 3, 20], (300, 3))
    labels, weights = random.random((300, 3)) < probabilities, random.random(300)
    report = kc.report(labels, probabilities, costs, sample_weight=weights, multi_label=declared)
    found = report.to_dict()
    metric = kc.metrics.Savings(costs=costs, multi_label=declared)
    expected = metric(labels, probabilities, np.repeat(weights[:, None], 3, axis=1))
    assert found["savings"] == pytest.approx(float(expected), rel=1e-5)
    for label, part in enumerate(found["by_label"]):
        own = np.broadcast_to(costs, (3, 2, 2))[label]
        alone = figures(labels[:, label], probabilities[:, label], own, sample_weight=weights)
        assert part == pytest.approx({key: alone[key] for key in part} | {"label": label})
    assert "300 examples (900 labels)" in report.summary and "for each label" in report.summary
    assert "The labels that cost most" in report.to_html()


def test_labels_or_steps_must_be_declared_where_it_matters():
    labels = np.arange(100)[:, None] % 10 < [1, 9]
    with pytest.raises(ValueError, match="multi_label=True or False"):
        kc.report(np.c_[labels, labels], np.full((100, 4), 0.3), 1 - np.eye(2))
    steps = kc.report(labels, np.full((100, 2, 1), 0.3), 1 - np.eye(2))
    assert steps.to_dict()["baseline_cost"] == 100


def test_the_intervals_resample_examples_and_not_their_pixels():
    labels, probabilities = forecasts(80)
    alone = figures(labels, probabilities, COSTS)
    maps = np.tile(labels[:, None, None], (5, 5)), np.tile(probabilities[:, None, None], (5, 5, 1))
    repeated = figures(*maps, COSTS)
    assert repeated["savings_interval"] == pytest.approx(alone["savings_interval"])
    assert (repeated["test_rows"], repeated["predictions"]) == (80, 2000)


def test_a_sequence_of_one_step_gives_the_report_of_plain_rows():
    labels, probabilities = forecasts(600)
    probabilities = probabilities**3 / (probabilities**3).sum(axis=1, keepdims=True)
    random = np.random.default_rng(0)
    costs = COSTS * random.uniform(0.2, 3, (600, 4, 1))
    options = {"groups": np.arange(600) // 3, "times": np.arange(600) // 100}
    options["sample_weight"] = random.integers(3, size=600)
    policy = random.integers(4, size=600)
    rows = kc.report(labels, probabilities, costs, policy=policy, **options).to_dict()
    steps = labels[:, None], probabilities[:, None], costs[:, None]
    found = kc.report(*steps, policy=policy[:, None], **options).to_dict()
    assert rows["miscalibration"] and rows["costs_alone"] and rows["periods"]
    assert_same_report(found, rows)


def assert_same_report(found, expected):
    found, expected = flattened(found), flattened(expected)
    assert list(found) == list(expected)
    for path, value in expected.items():
        assert found[path] == (pytest.approx(value, 1e-4) if type(value) is float else value), path


def flattened(value, path=""):
    items = value.items() if isinstance(value, dict) else None
    items = enumerate(value) if isinstance(value, list) else items
    if items is None:
        return {path: value}
    return {k: v for key, item in items for k, v in flattened(item, f"{path}/{key}").items()}


def test_pooling_and_sampling_keep_the_totals_and_the_intervals(monkeypatch):
    monkeypatch.setattr(batched_report, "_MOST_POOLS", 1000)
    monkeypatch.setattr(batched_report, "_SAMPLE_ROWS", 500)
    labels, probabilities = forecasts(6000)
    order = np.argsort(labels)  # as a folder of images comes
    parts = (
        Predictions.of(probabilities[rows], labels[rows], COSTS, multi_label=False)
        for rows in np.array_split(order, 17)
    )
    found = batched_report.judge_batches(parts, list("abcd"), list("abc"), 0, None, False).to_dict()
    exact = figures(labels, probabilities, COSTS)
    assert "random 8.3%" in found["notes"][0]
    for key in ("test_rows", "total_cost", "baseline_cost", "brier", "accuracy"):
        assert found[key] == pytest.approx(exact[key])
    assert np.ptp(found["saved_interval"]) == pytest.approx(
        np.ptp(exact["saved_interval"]), rel=0.2
    )


@given(seeds, st.integers(1, 60), st.integers(1, 30))
def test_a_sample_does_not_depend_on_the_batches(seed, size, batches):
    whole, parts = Sample(size, 1000, seed), Sample(size, 1000, seed)
    whole.add({"rows": np.arange(50)}, np.arange(50))
    for rows in np.array_split(np.arange(50), batches):
        parts.add({"rows": rows}, np.arange(len(rows)))
    found = parts.arrays()["rows"]
    assert found.tolist() == whole.arrays()["rows"].tolist() and len(found) == min(size, 50)


def test_limits_need_plain_rows():
    with pytest.raises(ValueError, match="one prediction for each row"):
        kc.report(*forecasts((10, 2)), COSTS, limits=kc.Limit(3, 2))
