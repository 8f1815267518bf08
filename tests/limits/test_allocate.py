"""`kc.allocate`, against SciPy's solvers on the whole problem."""

import itertools

import numpy as np
import pandas as pd
import pytest
from benchmarks.allocation import loans, whole_program
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import keras_costsens as kc
from keras_costsens.limits import prices
from tests.helpers import problem, seeds


def made_up(seed, rows, decisions, kinds, tied):
    """A kind is whether the limit is on an amount, and whether it is per group."""
    random = np.random.default_rng(seed)
    _, costs, p = problem(seed, rows, 2, decisions)
    if tied:
        copies = random.integers(3, size=rows) % rows
        costs, p = costs[copies].round(), p[copies]
    limits = []
    for on_amount, grouped in kinds:
        usage = random.integers(0, 9, rows) / 4 if on_amount else 1
        per = random.choice(list("abc"), rows) if grouped else None
        at_most = random.uniform(0, 0.6) * rows / (3 if grouped else 1)
        limits.append(kc.Limit(int(random.integers(decisions)), at_most, usage=usage, per=per))
    return p, costs, limits


def inequalities(limits, rows, decisions):
    matrix, capacity = [], []
    for limit in limits:
        keys = np.zeros(rows) if limit.per is None else np.asarray(limit.per)
        for key in np.unique(keys):
            matrix.append(np.outer(limit.usage * (keys == key), np.eye(decisions)[limit.decision]))
            capacity.append(limit.at_most)
    return np.reshape(matrix, (len(matrix), -1)), np.array(capacity)


def optimum(expected, limits, whole=True):
    rows, decisions = expected.shape
    matrix, capacity = inequalities(limits, rows, decisions)
    constraints = [(matrix, -np.inf, capacity), (np.eye(rows).repeat(decisions, axis=1), 1, 1)]
    options = {"mip_rel_gap": 0, "presolve": False}
    return optimize.milp(
        expected.ravel(), integrality=whole, constraints=constraints, options=options
    ).fun


def check_feasible(plan, expected, limits):
    matrix, capacity = inequalities(limits, *expected.shape)
    chosen = np.eye(expected.shape[1])[plan.decisions]
    assert (matrix @ chosen.ravel() <= capacity).all()
    assert plan.expected_cost == pytest.approx((chosen * expected).sum())


@settings(max_examples=100)
@given(seeds, st.integers(1, 300), st.integers(2, 4), st.booleans(), st.booleans())
def test_one_count_is_solved_exactly(seed, rows, decisions, grouped, tied):
    p, costs, limits = made_up(seed, rows, decisions, [(False, grouped)], tied)
    plan, expected = kc.allocate(p, costs, limits), kc.expected_cost(p, costs)
    check_feasible(plan, expected, limits)
    assert plan.bound == plan.expected_cost == pytest.approx(optimum(expected, limits))
    (limit,) = limits
    one_more = kc.allocate(p, costs, kc.Limit(limit.decision, limit.at_most + 1, per=limit.per))
    assert plan.expected_cost - one_more.expected_cost == pytest.approx(np.sum(plan.prices[0]))


KINDS = st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=5)


@settings(max_examples=150)
@given(seeds, st.integers(1, 25), st.integers(2, 4), KINDS, st.booleans())
def test_any_limits_are_met_or_named_and_the_bound_holds(seed, rows, decisions, kinds, tied):
    p, costs, limits = made_up(seed, rows, decisions, kinds, tied)
    expected = kc.expected_cost(p, costs)
    best = optimum(expected, limits)
    if best is None:
        with pytest.raises(ValueError, match=r"cannot all be met: limits\[\d\]"):
            kc.allocate(p, costs, limits)
        return
    plan = kc.allocate(p, costs, limits)
    check_feasible(plan, expected, limits)
    assert optimum(expected, limits, whole=False) - 1e-2 <= plan.bound <= best + 1e-9
    assert plan.expected_cost == pytest.approx(best, abs=1e-5)


@settings(max_examples=40)
@given(seeds, st.integers(2, 4), KINDS, st.booleans())
def test_programs_over_a_few_rows_reach_the_bound_of_all(seed, decisions, kinds, tied):
    p, costs, limits = made_up(seed, 400, decisions, kinds, tied)
    expected = kc.expected_cost(p, costs)
    relaxed = optimum(expected, limits, whole=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prices, "_FIRST_ROWS", 10)
        patch.setattr(prices, "_INTEGER_ROWS", 20)
        if relaxed is None:
            with pytest.raises(ValueError, match="cannot all be met"):
                kc.allocate(p, costs, limits)
            return
        plan = kc.allocate(p, costs, limits)
    check_feasible(plan, expected, limits)
    assert plan.bound >= relaxed - 1e-2 and plan.expected_cost - plan.bound < 3 * len(limits)


def test_a_count_and_a_budget_in_money(capfd):
    risk, costs, limits = loans(3000)
    plan, expected = kc.allocate(risk, costs, limits), kc.expected_cost(risk, costs)
    check_feasible(plan, expected, limits)
    best = whole_program(expected, limits)
    assert (plan.bound, plan.expected_cost) == pytest.approx((best, best), rel=1e-4)
    richer = [limits[0], kc.Limit(0, limits[1].at_most + 1000, usage=limits[1].usage)]
    assert best - whole_program(expected, richer) == pytest.approx(1000 * plan.prices[1], rel=0.01)
    assert capfd.readouterr().out == ""


def test_limits_that_do_not_bind_change_nothing():
    _, costs, p = problem(rows=50)
    for limits in ([], [kc.Limit(0, 50)]):
        plan = kc.allocate(p, costs.round(), limits)
        assert plan.decisions.tolist() == kc.decide(p, costs.round()).tolist()
        assert plan.prices == [0] * len(limits)


def test_names_and_a_capacity_for_each_group():
    costs = pd.DataFrame({0: [0, 10], 1: [100, 10]}, ["allow", "review"])
    limit = kc.Limit("review", {"Tue": 2, "Mon": 0}, per=["Tue", "Mon", "Tue", "Tue"])
    plan = kc.allocate([0.9, 0.8, 0.3, 0.5], costs, limit)
    assert plan.decisions.tolist() == [1, 0, 0, 1]
    assert plan.prices[0].to_dict() == pytest.approx({"Mon": 70, "Tue": 20})


def test_amounts_that_fit_exactly_are_taken():
    plan = kc.allocate([1, 1, 1], [[0, 10], [0, 0]], kc.Limit(1, 0.3, usage=[0.1, 0.2, 0.7]))
    assert plan.decisions.tolist() == [1, 1, 0]


@pytest.mark.parametrize("seed", range(3))
def test_every_decision_can_be_full(seed):
    _, costs, p = problem(seed, rows=6000, classes=2, decisions=3)
    plan = kc.allocate(p, costs, [kc.Limit(decision, 2000) for decision in range(3)])
    assert np.bincount(plan.decisions).tolist() == [2000] * 3
    assert plan.expected_cost == pytest.approx(plan.bound, rel=1e-6) and min(plan.prices) == 0
    for place, price in enumerate(plan.prices):
        roomier = kc.allocate(p, costs, [kc.Limit(d, 2000 + (d == place)) for d in range(3)])
        assert plan.expected_cost - roomier.expected_cost == pytest.approx(price, abs=1e-6)


def test_only_the_limits_at_fault_are_named():
    per = ["Mon", "Tue", "Tue", "Tue"]
    limits = [kc.Limit(0, 1, per=per), kc.Limit(1, 3), kc.Limit(1, 1, per=per)]
    with pytest.raises(ValueError, match=r"\[0\], on decision 0 in Tue; limits\[2\].* 1 of the 4"):
        kc.allocate([0.5] * 4, 1 - np.eye(2), limits)


@pytest.mark.parametrize(
    "limit, message",
    [
        (kc.Limit(2, 1), "decision of `limits"),
        (kc.Limit(0, -1), "at_most.*at least 0"),
        (kc.Limit(0, np.nan), "at_most"),
        (kc.Limit(0, 1, usage=[1, -1]), "usage.*row 1"),
        (kc.Limit(0, 1, usage=[1, 1, 1]), r"usage.*shape \(2,\)"),
        (kc.Limit(0, 1, per=["a", None]), "per.*row 1"),
        (kc.Limit(0, 1, per="day"), "a key for each"),
        (kc.Limit(0, {"a": 1}, per=["a", "b"]), "no entry for the group 'b'"),
        ((0, 1), "must be a `kc.Limit`"),
    ],
)
def test_bad_limits_are_named(limit, message):
    with pytest.raises(ValueError, match=message):
        kc.allocate([0.2, 0.7], 1 - np.eye(2), [limit])


TIMES = pd.Series(pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(72), "h"))


@pytest.mark.parametrize(
    "per",
    [
        TIMES,
        TIMES.to_numpy(),
        TIMES.tolist(),
        TIMES.astype(str),
        TIMES.astype("category"),
        TIMES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    ],
)
def test_timestamps_count_by_their_day(per):
    at_most = {"2024-03-01": 1, TIMES[24]: 2, TIMES[48].date(): 3}
    plan = kc.allocate(np.linspace(0.5, 1, 72), [[0, 9], [1, 0]], kc.Limit(1, at_most, per=per))
    assert np.flatnonzero(plan.decisions).tolist() == [23, 46, 47, 69, 70, 71]


def test_a_local_midnight_is_its_own_date():
    days = pd.date_range("2024-05-02", periods=2, tz="Europe/Berlin")
    by_name = {"2024-05-01": 0, "2024-05-02": 3, "2024-05-03": 1}
    for per, at_most in ((days, by_name), (days + pd.Timedelta("12h"), pd.Series([3, 1], days))):
        plan = kc.allocate(np.ones(8), [[0, 9], [1, 0]], kc.Limit(1, at_most, per=per.repeat(4)))
        assert plan.decisions.reshape(2, 4).sum(axis=1).tolist() == [3, 1]


def test_periods_count_as_they_are():
    limit = kc.Limit(1, 1, per=TIMES.repeat(2).dt.to_period("h"))
    assert kc.allocate(np.ones(144), [[0, 9], [1, 0]], limit).decisions.sum() == 72


@pytest.mark.parametrize("rows, decisions", [(8, 2), (13, 2), (7, 3)])
def test_budgets_in_many_small_groups_are_near_the_best_of_every_choice(rows, decisions):
    random, count = np.random.default_rng(0), 300
    risk, amount = random.beta(1, 9, count * rows), random.lognormal(8, 0.7, count * rows)
    costs = np.zeros((len(risk), decisions, 2))
    costs[:, 0], per = np.outer(amount, [-0.15, 0.7]), np.arange(count).repeat(rows)
    limits = [kc.Limit(0, 8000, usage=amount, per=per)]
    if decisions == 3:
        costs[:, 2] = 40 + np.outer(amount, [-0.12, 0.1])
        limits.append(kc.Limit(2, 2, per=per))
    plan = kc.allocate(risk, costs, limits)

    choices = np.array(list(itertools.product(range(decisions), repeat=rows))).T
    expected = kc.expected_cost(risk, costs).reshape(count, rows, decisions)
    totals = sum(expected[..., each] @ (choices == each) for each in range(decisions))
    fits = (amount.reshape(count, rows) @ (choices == 0) <= 8000) & ((choices == 2).sum(0) <= 2)
    best = np.where(fits, totals, np.inf).min(axis=1).sum()
    assert plan.bound <= best + 1e-6 and plan.expected_cost / best > 0.9995
    assert np.bincount(per, amount * (plan.decisions == 0)).max() <= 8000
