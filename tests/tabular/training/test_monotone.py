"""`increasing` and `decreasing`."""

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from tests.helpers import three_forms

pytestmark = pytest.mark.filterwarnings("ignore:Column|The decisions|Cells")

DIRECTIONS = {"debt": 1, "shop": 1, "amount": 1, "opened": -1}
FREE = kc.Problem("bad", positive=1, cost_fn=2, cost_fp=1, group="", trust="*")
PROBLEM = FREE.replace(increasing=["debt", "shop", "amount"], decreasing="opened")
QUICK = {"members": "trees", "refit": False, "progress": False}


def applicants(seed, rows=1200):
    """Each column tempts the model: with a wave, a code, a usual value or a weekday."""
    random = np.random.default_rng(seed)
    days, shops, firms = (random.integers(size, size=rows) for size in (400, 70, 40))
    debt, excess = random.random(rows), random.normal(0, 0.3, rows)
    logits = 2 * debt + np.sin(12 * debt) + (shops % 2) + (days % 7 > 4) - days / 200 + 3 * excess
    return pd.DataFrame(
        {
            "debt": np.where(random.random(rows) < 0.05, np.nan, debt),
            "shop": shops,
            "firm": [f"firm {firm}" for firm in firms],
            "amount": np.exp(firms % 9 + excess),
            "opened": (pd.Timestamp("2024") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d"),
            "bad": (random.logistic(size=rows) < logits - 1.5).astype(int),
        }
    )


def sweeps(table, seed, people=12, steps=40):
    """For each column and person, rows that differ only in that column, which rises."""
    blocks = []
    for column in DIRECTIONS:
        values = table[column].dropna().sample(steps, random_state=seed).sort_values()
        blocks.append(
            table.iloc[np.arange(people).repeat(steps)].assign(**{column: [*values] * people})
        )
    return pd.concat(blocks, ignore_index=True)


def steps_along(probabilities, steps=40):
    """`(columns, people, steps - 1)`; none may be negative."""
    changes = np.diff(probabilities[:, 1].reshape(len(DIRECTIONS), -1, steps))
    return changes * np.array([*DIRECTIONS.values()])[:, None, None]


def probabilities_of(model, rows):
    return model.decide(rows).filter(like="probability_").to_numpy()


@pytest.fixture(scope="module")
def model():
    return kc.fit(applicants(0), PROBLEM.replace(prior=0.2), **QUICK)


def test_no_step_goes_against_a_direction_in_any_form(model, tmp_path):
    rows = sweeps(applicants(0), 0)
    few_at_a_time = [
        probabilities_of(model, rows[at : at + 160]) for at in range(0, len(rows), 160)
    ]
    forms = three_forms(model, tmp_path / "m", rows)
    for probabilities in [*forms, np.concatenate(few_at_a_time)]:
        steps = steps_along(probabilities)
        assert steps.min() >= 0 and (steps.max(axis=(1, 2)) > 0).all()


def test_the_report_gives_the_cost_over_the_model_without_directions(model):
    table = applicants(0)
    free = kc.fit(table, FREE.replace(prior=0.2), **QUICK)
    assert (steps_along(probabilities_of(free, sweeps(table, 0))).min(axis=(1, 2)) < 0).all()
    report = model.report.to_dict()
    assert report["monotone"]["cost"] == pytest.approx(
        report["total_cost"] - free.report.total_cost
    )
    assert (
        report["against"] is None and "without monotone effects of 'debt'" in report["details"][0]
    )


@pytest.mark.parametrize(
    "fields, options, message",
    [
        ({"increasing": "firm"}, {}, "must hold numbers or dates"),
        ({"increasing": "debt", "decreasing": "debt"}, {}, "cannot be both"),
        ({"increasing": "debt", "ignore": "debt"}, {}, "is no feature"),
        ({"increasing": "dept"}, {}, "Did you mean 'debt'"),
        ({"increasing": "debt"}, {"members": "networks"}, "Networks cannot keep to"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused(fields, options, message):
    with pytest.raises(ValueError, match=message):
        kc.fit(applicants(0, 200), FREE.replace(**fields), **options)


def test_a_learnt_amount_does_not_follow_a_column_with_a_direction():
    table = applicants(0)[["debt", "shop", "bad"]].dropna()
    table["loss"] = 2 + np.sin(20 * table["debt"]) + table["shop"] / 70
    problem = kc.Problem("bad", positive=1, cost_fn="loss", cost_fp=2, outcome="loss")
    model = kc.fit(table, problem.replace(increasing="debt", group=""), **QUICK)
    grid = pd.DataFrame({"debt": np.tile(np.linspace(0, 1, 50), 2), "shop": np.repeat([5, 65], 50)})
    decided = model.decide(grid)
    low, high = (decided["expected_cost_0"] / decided["probability_1"]).to_numpy().reshape(2, 50)
    assert np.ptp(low) < 1e-9 and high[0] > low[0] + 0.2
