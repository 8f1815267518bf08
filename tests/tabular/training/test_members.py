"""Target statistics, weights, groups, the stopping and the blend."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import preprocessing
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_validate

import keras_costsens as kc
from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.encoding.target_encoding import TargetEncoder, Targets
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.training.blend_shares import choose_shares
from keras_costsens.tabular.training.early_stopping import Candidate, EarlyStopping
from tests.helpers import seeds

pytestmark = pytest.mark.filterwarnings("ignore:Cells with")


def trees():
    return kc.CostSensitiveClassifier(members="trees", random_state=0)


def customers(numbers):
    return pd.DataFrame({"customer": [f"c{number:04}" for number in numbers]})


def target_encoder(numbers, labels, weights, classes):
    cells = ColumnReader().learn(customers(numbers))["customer"]
    return TargetEncoder("customer", cells, Targets(labels, weights, classes))


@pytest.mark.parametrize("classes", [2, 4])
def test_statistics_are_scikit_learns_and_a_weight_repeats_a_row(classes):
    random = np.random.default_rng(0)
    numbers, labels = np.arange(900) % 80, random.integers(classes, size=900)
    weights = random.integers(1, 4, 900)
    encoded = target_encoder(numbers, labels, weights * 1.0, classes).encoding()
    found = encoded.array[encoded.places(ColumnReader().learn(customers(range(81)))["customer"])]
    encoder = preprocessing.TargetEncoder(smooth=2)
    encoder.fit(numbers.repeat(weights)[:, None], labels.repeat(weights))
    expected = encoder.transform(np.arange(81)[:, None]) - encoder.target_mean_  # 80 is unseen
    np.testing.assert_allclose(found[:81, :-1], expected, atol=1e-8)
    np.testing.assert_allclose(found[:80, -1], np.bincount(numbers, weights) / weights.sum(), 1e-6)


@settings(max_examples=15)
@given(seeds, st.integers(2, 5))
def test_no_label_reaches_its_own_part_or_leaves_an_unusable_one(seed, classes):
    random = np.random.default_rng(seed)
    numbers, parts = random.integers(70, size=400), random.integers(6, size=400)
    labels, weights, usable = random.integers(classes, size=400), random.random(400), parts != 5

    def statistics(changed_part):
        changed = np.where(parts == changed_part, (labels + 1) % classes, labels)
        encoder = target_encoder(numbers, changed, weights, classes)
        return encoder.out_of_part(parts, usable, {part: parts == part for part in range(6)})

    before = statistics(None)
    np.testing.assert_allclose(statistics(0)[parts == 0], before[parts == 0], atol=2e-9)
    assert not np.allclose(statistics(0)[parts == 1], before[parts == 1])
    np.testing.assert_array_equal(statistics(5), before)


@pytest.mark.parametrize(
    "members, classes", [("trees", 3), pytest.param("networks", 2, marks=pytest.mark.slow)]
)
def test_a_thousand_categories_are_learnt(members, classes):
    numbers = np.arange(5000) % 1000
    truth = np.random.default_rng(0).integers(classes, size=1000)
    loss = "CE" if members == "networks" else "auto"
    model = kc.CostSensitiveClassifier(loss, 0, epochs=15, members=members)
    model.fit(customers(numbers), truth[numbers])
    assert model.score(customers(range(1000)), truth) > 0.99
    assert {member["kind"] for member in model.blend_} == {members}
    with pytest.warns(UserWarning, match="unseen.* 2 in 'customer'"):
        model.predict(customers([1, 5000, 5001]))


def test_whole_numbers_are_target_encoded_only_where_they_act_as_codes():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(400, size=(4000, 2)), columns=["shop", "age"])
    labels = (random.random(400)[X["shop"]] + X["age"] / 400 > 1).astype(int).to_numpy()
    task = Folds(ColumnReader().learn(X), labels, 1 - np.eye(2), 0)
    assert [encoded.column for encoded in task.encoding.target_encodings] == ["shop"]
    by_shop = Folds(ColumnReader().learn(X), labels, 1 - np.eye(2), 0, groups=X["shop"].to_numpy())
    assert not by_shop.encoding.target_encodings


def test_categories_of_noise_teach_nothing():
    random = np.random.default_rng(0)
    X, labels = customers(random.integers(300, size=6000)), random.integers(2, size=6000)
    model = trees().fit(X[:3000], labels[:3000])
    assert log_loss(labels[3000:], model.predict_proba(X[3000:])) < np.log(2) + 0.005


def test_groups_tune_the_model_for_groups_that_it_has_not_seen():
    random = np.random.default_rng(0)
    firms = np.arange(3000) % 300
    X = pd.DataFrame(random.normal(size=(600, 3)))
    truth = random.integers(2, size=600)  # nothing to learn, but each firm can be remembered

    rows = X.iloc[firms] + random.normal(0, 1e-6, (3000, 3))  # or they would be copies

    def loss_on_new_firms(groups):
        model = trees().fit(rows, truth[firms], groups=groups)
        return log_loss(truth[300:], model.predict_proba(X[300:]))

    assert loss_on_new_firms([f"firm {firm}" for firm in firms]) < 0.72
    assert loss_on_new_firms(None) > 1


NOISE, HALVES = np.random.default_rng(0).normal(size=(1000, 2)), np.arange(1000) % 2
WEIGHTS = np.where(HALVES, 4.0, 1.0)


@pytest.mark.parametrize("options", [{"members": "trees"}, {"loss": "CE", "epochs": 20}])
def test_weights_move_the_probabilities(options):
    model = kc.CostSensitiveClassifier(random_state=0, **options)
    model.fit(NOISE, HALVES, sample_weight=WEIGHTS)
    assert model.predict_proba(NOISE)[:, 1].mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    "options",
    [{"members": "trees"}, pytest.param({"loss": "CE", "epochs": 2}, marks=pytest.mark.slow)],
)
def test_a_row_without_weight_is_absent(options):
    model = kc.CostSensitiveClassifier(random_state=0, **options)
    expected = model.fit(NOISE, HALVES, sample_weight=WEIGHTS).predict_proba(NOISE)
    more = np.vstack([NOISE, 100 + NOISE]), np.tile(HALVES, 2)
    model.fit(*more, sample_weight=np.concatenate([8 * WEIGHTS, np.zeros(1000)]))
    np.testing.assert_array_equal(model.predict_proba(NOISE), expected)


def test_weights_and_groups_are_routed():
    random = np.random.default_rng(0)
    X, labels = random.normal(size=(300, 2)), random.integers(2, size=300)
    given = {"sample_weight": random.random(300), "groups": np.arange(300) // 6}
    with sklearn.config_context(enable_metadata_routing=True):
        model = trees()
        options = {"return_estimator": True, "return_indices": True, "error_score": "raise"}
        found = cross_validate(model, X, labels, cv=GroupKFold(2), params=given, **options)
    rows = found["indices"]["train"][0]
    direct = trees().fit(X[rows], labels[rows], **{name: given[name][rows] for name in given})
    np.testing.assert_array_equal(found["estimator"][0].predict_proba(X), direct.predict_proba(X))


@settings(max_examples=15)
@given(seeds, st.sampled_from([3, 12, 400]), st.booleans())
def test_folds_in_time_follow_one_another_and_only_the_latest_is_judged(seed, moments, grouped):
    random = np.random.default_rng(seed)
    times, labels = random.integers(moments, size=400), random.integers(2, size=400)
    groups = random.integers(150, size=400) if grouped else None
    table = ColumnReader().learn(customers(random.integers(90, size=400)))

    def task_of(labels):
        return Folds(table, labels, 1 - np.eye(2), 0, groups=groups, times=times)

    task, latest = task_of(labels), task_of(labels).index == 4
    rows = pd.DataFrame({"time": times, "fold": task.index, "group": groups})
    if grouped:
        assert rows.groupby("group")["fold"].nunique().max() == 1
        rows["time"] = rows.groupby("group")["time"].transform("max")
    ends = rows.groupby("fold")["time"].agg(["min", "max"]).to_numpy().ravel()
    assert len(ends) == 10 and (np.diff(ends) >= 0).all()
    assert np.array_equal(task.judging > 0, latest)
    # The statistics of the latest rows know nothing of their own period's labels.
    changed = task_of(np.where(latest, 1 - labels, labels))
    before, after = (each._statistics["target", "customer"] for each in (task, changed))
    np.testing.assert_allclose(before[latest], after[latest], atol=2e-9)


def test_times_tune_the_model_for_rows_that_are_yet_to_come():
    random = np.random.default_rng(0)
    days = np.arange(3000) // 10
    X = pd.DataFrame(random.normal(size=(600, 3)))
    truth = random.integers(2, size=600)  # nothing to learn, but each day can be remembered
    dates = pd.Timestamp("2024") + pd.to_timedelta(days, "D")
    model = trees().fit(X.iloc[days], truth[days], times=dates)
    assert log_loss(truth[300:], model.predict_proba(X[300:])) < 0.72


def test_too_few_groups_are_refused():
    with pytest.raises(ValueError, match=r"4 groups, too few.*set_fit_request"):
        trees().fit(np.eye(20), np.arange(20) % 2, groups=np.arange(20) % 4)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_outlier_does_not_blur_its_neighbours(sign):
    x = np.append(np.random.default_rng(0).uniform(0, 100, 2000), 1e12)[:, None]
    model = trees().fit(sign * x, x[:, 0] > 96)
    assert model.predict(sign * np.array([[93], [95], [97], [99]])).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "options, given, message",
    [
        ({"epochs": None}, {}, "`epochs`"),
        ({"members": "forest"}, {}, "`members`"),
        ({"members": "trees", "loss": "EDBD"}, {}, "loss of networks"),
        ({}, {"sample_weight": -np.ones(20)}, "`sample_weight`.*0 or more"),
        ({}, {"sample_weight": np.arange(20) % 2}, "one class among the rows that have weight"),
        ({}, {"sample_weight": np.zeros(20)}, "weights are zero"),
        ({}, {"groups": np.arange(19)}, r"`groups` must have shape \(20,\)"),
        ({}, {"times": ["soon"] * 20}, "`times`.*a date or a number"),
        ({"members": "trees", "epochs": -3}, {}, "`epochs`"),
        ({}, {"groups": [None, *range(19)]}, "`groups`.*row 0"),
    ],
)
def test_bad_arguments_are_named(options, given, message):
    with pytest.raises(ValueError, match=message):
        kc.CostSensitiveClassifier(**options).fit(np.eye(20), np.arange(20) % 2, **given)


def test_the_shares_recover_a_mixture_and_drop_what_adds_nothing():
    random = np.random.default_rng(0)
    forecasts = random.random((50_000, 3))
    labels = random.random(50_000) < forecasts @ [0.7, 0.3, 0]
    likelihoods = np.where(labels[:, None], forecasts, 1 - forecasts)
    shares = choose_shares(likelihoods, np.ones(50_000))
    np.testing.assert_allclose(shares, [0.7, 0.3, 0], atol=0.02)
    assert shares[2] == 0 and shares.sum() == pytest.approx(1)


def test_the_shares_follow_the_rows_with_most_at_stake():
    likelihoods = np.repeat([[0.9, 0.5], [0.5, 0.9]], [900, 100], axis=0)
    assert choose_shares(likelihoods, np.ones(1000)).tolist() == [1, 0]
    assert choose_shares(likelihoods, np.repeat([1.0, 1000], [900, 100])).tolist() == [0, 1]


def test_a_member_stops_when_it_stalls_or_cannot_catch_up():
    table = ColumnReader().learn(pd.DataFrame({"x": range(10)}))
    stopping = EarlyStopping(Folds(table, np.arange(10) % 2, 1 - np.eye(2), 0))
    slow, quick = [0.6, 0.59, 0.58, 0.57], [0.9, 0.7, 0.6, 0.55]
    assert stopping.should_stop([0.5, 0.5, 0.5, 0.4999], 3) and not stopping.should_stop(slow, 3)
    stopping.add(Candidate(None, None, np.full((10, 2), np.exp(-0.3))))
    assert stopping.should_stop(slow, 3) and not stopping.should_stop(quick, 3)
