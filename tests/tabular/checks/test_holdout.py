import numpy as np
import pytest
from hypothesis import given, settings

from tests.helpers import held_out, loan_table, seeds

TABLE = loan_table(600).assign(month=lambda t: t["opened"].str[:7], firm=np.arange(600) % 97)


@settings(max_examples=10)
@given(seeds)
def test_no_time_and_no_group_is_on_both_sides(seed):
    table = TABLE.sample(frac=1, random_state=seed)
    for roles in (
        {"time": "month"},
        {"group": "firm", "time": ""},
        {"time": "month", "group": "firm"},
    ):
        rows, _ = held_out(table, **roles)
        training, test = next(rows.splits(1, seed))
        before, after = (table.loc[part.cells.rows] for part in (training, test))
        assert not roles.get("time") or before["month"].max() < after["month"].min()
        assert "group" not in roles or set(before["firm"]).isdisjoint(after["firm"])
        assert len(after) / (len(before) + len(after)) == pytest.approx(0.25, abs=0.08)
        assert rows.method == "time and group" or len(before) + len(after) == 600
        assert not set(roles.values()) & set(training.feature_names)


@pytest.mark.parametrize(
    "roles, cause",
    [
        ({"time": "région"}, "must hold dates or numbers"),
        ({"time": "Annual income"}, "needs a value in every row.*row"),
        ({"time": "one"}, "the same in every row"),
        ({"time": "sorted"}, "two classes"),
        ({"group": "région"}, "3 groups"),
        ({"group": "status"}, "both `label` and `group`"),
        ({"policy": "région"}, "must hold the decisions 'paid' or 'default'"),
    ],
)
def test_a_column_that_cannot_serve_is_named(roles, cause):
    table = TABLE.assign(one=1, sorted=(TABLE["status"] == "default") * 1)
    roles = {**roles, "trust": ["sorted"]}
    with pytest.raises(ValueError, match=cause):
        next(held_out(table, **roles)[0].splits(1, 0))
