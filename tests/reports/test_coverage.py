"""An interval that is shown holds the true saving."""

import numpy as np
import pytest
from scipy import special

import keras_costsens as kc
from keras_costsens.reports import miscalibration, resampling


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(resampling, "_RESAMPLES", 100)
    monkeypatch.setattr(miscalibration, "recalibrated", lambda *arguments: None)


def frauds(rows, seed, spread):
    """About 12 in 1,000 rows. A miss costs the amount, and a review 10."""
    random = np.random.default_rng(seed)
    p, amounts = special.expit(random.normal(-5.5, 1.5, rows)), random.lognormal(4, spread, rows)
    return (random.random(rows) < p) * 1, p, kc.costs.binary(fp=10, fn=amounts)


@pytest.mark.parametrize("rows, spread", [(1000, 1), (3000, 2)])
def test_with_a_rare_class_and_long_tailed_amounts(rows, spread):
    _, p, costs = frauds(1_000_000, 0, spread)
    expected = kc.expected_cost(p, costs)
    baseline, paid = expected.mean(axis=0).min(), expected.min(axis=1).mean()
    truths = {"savings_interval": 1 - paid / baseline, "saved_interval": rows * (baseline - paid)}
    reports = [kc.report(*frauds(rows, seed, spread)).to_dict() for seed in range(1, 61)]
    for key, truth in truths.items():
        low, high = np.transpose([each[key] for each in reports if None not in each[key]])
        assert len(low) > 35 and np.mean((low <= truth) & (truth <= high)) >= 0.9


@pytest.mark.parametrize("shape", [(30,), (30, 1)], ids=["rows", "tallied"])
def test_thirty_rows_without_a_mistake_are_not_certain(shape):
    labels = (np.arange(30) % 3).reshape(shape)
    low, high = kc.report(labels, np.eye(3)[labels], 1 - np.eye(3)).to_dict()["savings_interval"]
    # Clopper and Pearson allow 11.6% of mistakes, where the baseline makes 66.7%.
    assert low == pytest.approx(1 - 0.116 / 0.667, abs=0.05) and high == 1


def test_too_few_rows_of_a_class_give_no_interval_and_the_number_that_it_takes():
    labels, p = np.arange(500) % 100 == 0, np.linspace(0.3, 0, 500)
    report = kc.report(labels, p, [[0, 50], [1, 0]], times=np.arange(500) // 100)
    found = report.to_dict()
    intervals = [found["savings_interval"], *(each["saved_interval"] for each in found["periods"])]
    assert intervals == [[None, None]] * 6
    assert "10 rows of class '1' among those judged, and there are 5" in report.warnings[0]
    assert "95% interval " not in report.to_html() and "nan" not in report.to_html()


def test_decisions_that_never_left_the_baseline_here_get_no_interval():
    report = kc.report(np.arange(200) % 10 == 0, np.full(200, 0.1), [[0, 5], [1, 0]])
    assert report.to_dict()["savings_interval"] == [None, None]
    assert "cost the same as always taking decision 0" in report.summary
