"""The figures for each value of a `by` column."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import keras_costsens as kc
from tests.helpers import loan_problem, loan_table


def scored(rows=900):
    random = np.random.default_rng(0)
    risk = random.random(rows)
    return pd.DataFrame(
        {
            "risk": risk,
            "bad": (random.random(rows) < risk).astype(int),
            "sex": random.choice(
                ["F", "f ", "M", "<b>", None], rows, p=[0.4, 0.05, 0.4, 0.1, 0.05]
            ),
            "age": random.integers(18, 80, rows),
            "firm": np.arange(rows),
        }
    )


def report_of(table, **fields):
    costs = {"cost_fn": 3, "cost_fp": 1}
    problem = kc.Problem("bad", positive=1, probability="risk", **costs, **fields)
    return kc.evaluate_scores(table, problem)


def segments(table, **fields):
    return {each["value"]: each for each in report_of(table, **fields).to_dict()["segments"]}


def test_the_rates_are_those_of_pandas_with_scipys_intervals():
    table = scored()
    found = segments(table, by="sex")
    assert set(found) == {"F", "M", "<b>", "(missing)"}
    women = table[table["sex"].isin(["F", "f "])]
    refused, is_bad = women["risk"] > 0.25, women["bad"] == 1
    segment = found["F"]
    for share, hits in [
        (segment["decision_rates"]["1"], refused),
        (segment["error_rates"]["0"], refused[~is_bad]),
        (segment["error_rates"]["1"], ~refused[is_bad]),
        (segment["observed"], is_bad),
    ]:
        interval = stats.binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson")
        np.testing.assert_allclose(
            [share["share"], *share["interval"]], [hits.mean(), *interval], 1e-3
        )
    assert segment["forecast"] == pytest.approx(women["risk"].mean())
    assert segment["total_cost"] == (refused & ~is_bad).sum() + 3 * (~refused & is_bad).sum()


@pytest.mark.parametrize("column", ["sex", "age", "firm"])
def test_the_segments_of_a_column_add_up_to_the_report(column):
    table = scored().astype({"firm": str}).assign(firm=lambda table: "firm " + table["firm"])
    report = report_of(table, by=column).to_dict()
    parts = pd.DataFrame(report["segments"])
    assert len(parts) <= 21 and parts["rows"].sum() == 900
    assert parts["saved"].sum() == pytest.approx(report["saved"])
    largest = max(report["segments"], key=lambda each: each["rows"])
    assert largest["saved_interval"][0] < largest["saved"] < largest["saved_interval"][1]


def test_numbers_are_binned_as_their_names_say():
    table = scored()
    (first, low), *_, (last, high) = segments(table, by="age").items()
    assert low["rows"] == (table["age"] < int(first.removeprefix("below "))).sum()
    assert high["rows"] == (table["age"] >= int(last.removesuffix(" and above"))).sum()


def test_copies_within_a_group_do_not_narrow_an_interval():
    once = segments(scored(), by="sex")["M"]["observed"]
    copied = segments(pd.concat([scored()] * 5), by="sex", group="firm")["M"]["observed"]
    np.testing.assert_allclose(copied["interval"], once["interval"])


def test_the_page_shows_values_as_text():
    page = report_of(scored(), by="sex").to_html()
    assert "Who is affected, by sex" in page and "<td>&lt;b&gt;</td>" in page


def test_an_ignored_column_is_reported_on_but_never_needed():
    problem = loan_problem(ignore="région", by="région")
    model = kc.fit(loan_table(300), problem, members="trees", refit=False)
    new = loan_table(200, seed=1)
    assert "région" not in model.report.to_dict()["columns"]
    rows = {each["value"]: each["rows"] for each in model.evaluate(new).to_dict()["segments"]}
    assert rows == new["région"].value_counts().to_dict()
    assert model.evaluate(new.drop(columns="région")).to_dict()["segments"] == []


def test_codes_are_not_binned():
    table = scored().assign(region=10_001 + np.arange(900) % 15)
    found = segments(table, by="region", categorical="region")
    assert set(found) == {str(code) for code in range(10_001, 10_016)}


def test_a_word_among_numbers_stands_beside_their_bins():
    table = scored().astype({"age": object})
    table.loc[:9, "age"] = "refused"
    found = segments(table, by="age")
    assert len(found) == 6 and found["refused"]["rows"] == 10


def test_the_moments_of_one_day_are_binned_evenly():
    table = scored().assign(when=pd.date_range("2024-05-01", periods=900, freq="min"))
    assert [each["rows"] for each in segments(table, by="when").values()] == [180] * 5


@pytest.mark.parametrize("small", [["X"], ["X"] * 6 + ["Y"] * 6])
def test_no_figure_is_of_fewer_than_ten_rows(small):
    table = scored().assign(sex=small + ["M"] * 400 + ["F"] * (500 - len(small)))
    rows = {value: each["rows"] for value, each in segments(table, by="sex").items()}
    assert min(rows.values()) >= 10 and sum(rows.values()) == 900
    assert "(small groups)" in rows and "F" in rows and "X" not in rows
