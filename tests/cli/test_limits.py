"""Limits and budgets on the command line."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import keras_costsens as kc
from keras_costsens.cli import main
from keras_costsens.tabular.io import raw_table
from tests.cli.loan_book import COSTS, DECISIONS, book, matrices, outcomes
from tests.helpers import STORED

LIMITS = ["--limit", "review", "10%", "--budget", "approve", "amount", "2e6"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    book(2000, 0).drop(columns=["risk", "when"]).to_csv(folder / "old.csv", index=False)
    arguments = [*COSTS, *LIMITS, "--time=", "--members", "trees", "--quiet", "--out", folder / "m"]
    assert main(list(map(str, ["fit", folder / "old.csv", *arguments]))) == 0
    return folder / "m"


@pytest.mark.parametrize("per", [None, "when", "région"])
def test_limits_cover_the_whole_file_whatever_its_chunks(model, run, monkeypatch, per):
    monkeypatch.setattr(raw_table, "_CHUNK_CELLS", 2000)
    new = book(400, 1)
    new["amount"] = new["amount"].round(-3).clip(1000)
    reasons = ["--reasons", 1] if per == "région" else []
    flags = [*reasons, "--limit", "REVIEW", 7, "--budget", "approve", "amount", 90_000]
    rows, err = run(new, "decide", model, *flags, *(["--per", per] if per else []))
    keys = new[per].str[:10] if per else np.zeros(400)
    assert ((rows["decision"] == "review").groupby(keys).sum() == 7).all()
    lent = (new["amount"] * (rows["decision"] == "approve")).groupby(keys).sum()
    assert lent.between(85_000, 90_000).all()
    limits = [kc.Limit(1, 7, per=keys), kc.Limit(0, 90_000, usage=new["amount"], per=keys)]
    best = kc.allocate(rows["probability_default"], matrices(new), limits).expected_cost
    assert rows["expected_cost"].sum() == pytest.approx(best, rel=1e-3)
    assert f"'review' for {7 * len(lent)} (" in err and f"used {7 * len(lent)} of" in err
    assert f"Expected cost: {rows['expected_cost'].sum():,.0f}" in err and "Stored" not in err


def test_stored_prices_are_the_same_everywhere_and_meet_the_limits_on_average(model, run):
    new = book(4000, 2)
    rows, err = run(new, "decide", model, "--by-price")
    assert (rows["decision"] == "review").mean() == pytest.approx(0.1, rel=0.2)
    assert new["amount"] @ (rows["decision"] == "approve") == pytest.approx(4e6, rel=0.2)
    assert "on average only" in err and "moved" not in err
    about = json.loads((model / "model.json").read_text())
    review, lend = about["costs"]["prices"]
    expected = rows[[f"expected_cost_{name}" for name in DECISIONS]].to_numpy()
    np.testing.assert_allclose(
        expected, kc.expected_cost(rows["probability_default"], matrices(new)), 1e-4
    )
    choices = (expected + np.c_[lend * new["amount"], [review] * 4000, [0] * 4000]).argmin(axis=1)
    assert rows["decision"].tolist() == np.array(DECISIONS)[choices].tolist()
    assert (
        kc.load(model).decide(new, by_price=True)["decision"].tolist() == rows["decision"].tolist()
    )

    loaded = tf.saved_model.load(model / "saved_model")
    serve = loaded.signatures["serving_default"]
    specs, names = serve.structured_input_signature[1], about["saved_model_inputs"]
    served = serve(**{n: tf.constant(new[c].tolist(), specs[n].dtype) for c, n in names.items()})
    assert np.mean(served["decision"] == choices) > 0.999
    np.testing.assert_allclose(served["expected_cost"], expected, rtol=1e-3)
    found = run(new[:200], "evaluate", "--model", model, "--by-price")
    assert found["total_cost"] == pytest.approx(outcomes(new)[range(200), choices[:200]].sum())
    changed = ["--set", "lgd=0.5", "--by-price"]
    assert "found under other costs" in run(new[:9], "decide", model, *changed)[1]


def test_a_stored_price_that_overshoots_gets_a_warning_and_no_credit(model, run):
    found = run(
        book(600, 3).assign(amount=lambda table: table["amount"] * 4),
        "evaluate",
        "--model",
        model,
        "--by-price",
    )
    assert any("far off" in text for text in found["warnings"])
    review = found["limits"][0]
    assert review["used"] > 90 and found["baseline_rates"]["review"] == pytest.approx(
        review["used"] / 600
    )


def use(table, decisions):
    """Of the two limits of the model."""
    return (decisions == "review").mean(), table["amount"] @ (decisions == "approve")


@pytest.mark.filterwarnings("ignore")
def test_stored_limits_hold_on_a_busier_file(model, run):
    new = book(4000, 2).assign(amount=lambda table: 2 * table["amount"])
    rows, err = run(new, "decide", model)
    assert "used 400 of 400" in err
    limits = [kc.Limit(1, 400), kc.Limit(0, 2e6, usage=new["amount"])]
    best = kc.allocate(rows["probability_default"], matrices(new), limits).expected_cost
    assert rows["expected_cost"].sum() == pytest.approx(best, rel=1e-4)
    found = run(new[:300], "evaluate", "--model", model)
    assert [each["allowed"] for each in found["limits"]] == [30, 2e6]
    assert found["limits"][0]["used"] == 30
    named = pd.DataFrame({"paid": [0, 1, 900], "default": [900, 1, 0]}, DECISIONS)
    for decisions in (
        rows["decision"],
        run(new, "decide", model, "--set", "lgd=0.5")[0]["decision"],
        kc.load(model).decide(new)["decision"],
        kc.load(model).decide(new, named)["decision"],
        kc.CostSensitiveClassifier.load(model).predict(new),
    ):
        share, lent = use(new, decisions)
        assert share == 0.1 and lent <= 2e6


def test_a_limit_that_is_given_again_replaces_only_that_one(model, run):
    new = book(4000, 2)
    share, lent = use(new, run(new, "decide", model, "--limit", "Review", "100%")[0]["decision"])
    assert share > 0.2 and 1.99e6 < lent <= 2e6
    flags = ["--budget", "approve", " AMOUNT", 6e5, "--per", "when"]
    decisions = run(new, "decide", model, *flags)[0]["decision"]
    daily = (new["amount"] * (decisions == "approve")).groupby(new["when"].str[:10]).sum()
    assert daily.between(5.9e5, 6e5).all() and (decisions == "review").sum() == 400


@pytest.mark.filterwarnings("ignore")
def test_one_row_at_a_time_goes_by_the_price(model):
    loaded, new = kc.load(model), book(60, 2)
    single = [loaded.decide(new[row : row + 1])["decision"].item() for row in range(60)]
    assert single == loaded.decide(new, by_price=True)["decision"].tolist() and "review" in single


@pytest.mark.filterwarnings("ignore")
def test_a_stored_limit_for_each_day_needs_the_day(model, run, tmp_path):
    path = shutil.copytree(model, tmp_path / "daily") / "model.json"
    about = json.loads(path.read_text())
    about["costs"]["limits"][0] |= {"at_most": 5, "per": "when"}
    path.write_text(json.dumps(about))
    loaded, new = kc.load(path.parent), book(600, 2)
    for rows in (run(new, "decide", path.parent)[0], loaded.decide(new, reasons=1)):
        assert ((rows["decision"] == "review").groupby(new["when"].str[:10]).sum() == 5).all()
    undated = new.drop(columns="when")
    assert "has no column 'when'" in run(undated, "decide", path.parent, status=2)
    assert len(run(undated, "decide", path.parent, "--by-price")[0]) == 600
    assert len(loaded.decide(undated[:5])) == 5
    with pytest.raises(ValueError, match=r"no column 'when'.*by_price=True"):
        loaded.decide(undated)
    about["costs"]["limits"][0] |= {"at_most": "2%"}
    path.write_text(json.dumps(about))
    assert (kc.load(path.parent).decide(new[:60])["decision"] == "review").sum() == 1
    about["costs"]["limits"][0] |= {"at_most": -1}
    path.write_text(json.dumps(about))
    assert "at least 0" in run(new, "decide", path.parent, status=2)


def test_the_limits_of_fit_are_scaled_to_the_held_out_rows(model):
    report = json.loads((model / "report.json").read_text())
    review, lend = report["limits"]
    assert (review["allowed"], review["used"], lend["allowed"]) == pytest.approx((50, 50, 5e5))
    assert 4.99e5 < lend["used"] <= 5e5 and report["baseline_rates"]["review"] == pytest.approx(0.1)
    assert report["without_limits"]["total_cost"] < report["total_cost"]
    assert "One more unit" in (model / "report.html").read_text()


def test_the_baseline_the_curve_and_the_usual_way_by_hand(scored):
    new = book(600, 1)
    found, real = scored(new, "--limit", "review", 12, "--per", "when"), outcomes(new)
    days, expected = new["when"].str[:10], kc.expected_cost(new["risk"], matrices(new))
    others = 2 * expected[:, [0, 2]].argmin(axis=1)

    def total(merit, most):
        first = (merit.groupby(days).rank(ascending=False, method="first") <= most) & (merit > 0)
        return real[np.arange(600), np.where(first, 1, others)].sum()

    gains, (limit,) = pd.Series(expected[:, [0, 2]].min(axis=1) - 100), found["limits"]
    for point in limit["curve"]:
        assert point["total_cost"] == pytest.approx(total(gains, 12 * point["multiple"]))
    assert found["total_cost"] == pytest.approx(total(gains, 12)) and len(limit["curve"]) == 8
    assert limit["price"] == pytest.approx(
        gains.groupby(days).nlargest(13).groupby(level=0).min().mean()
    )
    assert found["likeliest_first"]["cost"] == pytest.approx(total(new["risk"], 12))
    sums = real.sum(axis=0)
    assert found["baseline_cost"] == pytest.approx(0.1 * sums[1] + 0.9 * sums[[0, 2]].min())


@pytest.mark.slow
def test_compare_keeps_every_method_within_the_limits(run):
    table = book(400, 0).drop(columns=["risk", "when"])
    flags = [*LIMITS[:3], "--prior", "default=0.1", "--splits", 1, "--epochs", 1, "--quiet"]
    rows = {row["method"]: row for row in run(table, "compare", *COSTS, *flags)["rows"]}
    assert "EDDT" not in rows and rows["constant"]["savings"] == 0 < rows["logistic"]["savings"]


def test_a_released_folder_takes_limits(run):
    rows = pd.read_csv(STORED / "folder_v1_rows.csv")
    decided, _ = run(rows, "decide", STORED / "folder_v1", "--limit", "approve", "25%")
    assert (decided["decision"] == "approve").sum() == 5
    assert run(rows[:0], "decide", STORED / "folder_v1", "--limit", "approve", 1)[0].empty


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--limit", "reveiw", 1], "Did you mean 'review'"),
        (["--limit", "review", "0.05"], "as in 5%"),
        (["--limit", "review", "-1"], "0 or more"),
        (["--budget", "review", "amount", "1,000"], "without separators"),
        (["--budget", "review", "-amount", 5], "must be 0 or more"),
        (["--budget", "review", "Annual income", 5], "'Annual income' is missing"),
        (["--limit", "review", 1, "--per", "when", "--per", "rate"], "takes one column"),
        (["--per", "when"], "needs a --limit"),
        (["--limit", "review", 1, "--per", "Annual income"], "has no value in row"),
        ([w for name in DECISIONS for w in ("--limit", name, 9)], "cannot all be met: 'approve'"),
        (["--set", "lgb=1"], "No formula uses the number 'lgb'"),
        (["--set", "amount=1"], "is a column"),
        (["--set", "lgd"], "accept=0.3"),
    ],
)
def test_a_mistake_is_named_by_both_commands(model, run, scored, arguments, cause):
    assert cause in run(book(60, 1), "decide", model, *arguments, status=2)
    assert cause in scored(book(60, 1), *arguments, status=2)
