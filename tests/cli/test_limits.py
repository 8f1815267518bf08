"""Limits, priors, weights and assumptions on the command line."""

import io
import json
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import keras_costsens as kc
from keras_costsens.cli import main
from keras_costsens.tables.files import table_file
from tests.helpers import STORED, loan_table

CELLS = [
    ("approve", "default", "lgd * amount"),
    ("review", "*", "100"),
    ("decline", "paid", "0.3 * amount"),
]
COSTS = ["--label", "status", "--set", "lgd=0.8", *(w for c in CELLS for w in ("--cost", *c))]
LIMITS = ["--limit", "review", "10%", "--budget", "approve", "amount", "2e6"]
DECISIONS = ["approve", "review", "decline"]


def book(rows, seed):
    table = loan_table(rows, seed)
    risk = 1 / (1 + np.exp(7 - 35 * table["rate"] - 2 * (table["région"] == "Süd")))
    when = [f"2024-05-{row % 5 + 1:02} {row % 24:02}:00" for row in range(rows)]
    return table.assign(risk=risk, when=when)


def matrices(table, lgd=0.8):
    costs = np.zeros((len(table), 3, 2))
    costs[:, 0, 1], costs[:, 1], costs[:, 2, 0] = lgd * table["amount"], 100, 0.3 * table["amount"]
    return costs


def outcomes(table, **numbers):
    return matrices(table, **numbers)[np.arange(len(table)), :, (table["status"] == "default") * 1]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    book(2000, 0).drop(columns=["risk", "when"]).to_csv(folder / "old.csv", index=False)
    arguments = [*COSTS, *LIMITS, "--members", "trees", "--quiet", "--out", folder / "m"]
    assert main(list(map(str, ["fit", folder / "old.csv", *arguments]))) == 0
    return folder / "m"


@pytest.fixture
def run(command, tmp_path):
    """Runs a command on a table; gives its decisions and notes, or its report."""

    def run(table, name, *arguments, status=0):
        table.to_csv(tmp_path / "rows.csv", index=False)
        if name == "decide":
            ended, out, err = command(name, arguments[0], tmp_path / "rows.csv", *arguments[1:])
        else:
            ended, out, err = command(name, tmp_path / "rows.csv", *arguments, "--json")
        assert ended == status, err
        if status:
            return err
        return (pd.read_csv(io.StringIO(out)), err) if name == "decide" else json.loads(out)

    return run


@pytest.fixture
def scored(run):
    flags = [*COSTS, "--positive", "default", "--probability", "risk"]
    return lambda table, *more, status=0: run(table, "evaluate", *flags, *more, status=status)


@pytest.mark.parametrize("per", [None, "when", "région"])
def test_limits_cover_the_whole_file_whatever_its_chunks(model, run, monkeypatch, per):
    monkeypatch.setattr(table_file, "_CHUNK_CELLS", 500)
    new = book(400, 1)
    flags = ["--limit", "REVIEW", 7, "--budget", "approve", "amount", 90_000]
    rows, err = run(new, "decide", model, *flags, *(["--per", per] if per else []), "--reasons", 1)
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
    review, lend = (limit["price"] for limit in about["costs"]["limits"])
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
    found = run(new, "evaluate", "--model", model, "--by-price")
    assert found["total_cost"] == pytest.approx(outcomes(new)[np.arange(4000), choices].sum())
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
    about["costs"]["limits"][0] |= {"at_most": 5, "is_share": False, "per": "when"}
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
    about["costs"]["limits"][0] |= {"at_most": 0.02, "is_share": True}
    path.write_text(json.dumps(about))
    assert (kc.load(path.parent).decide(new[:60])["decision"] == "review").sum() == 1
    about["costs"]["limits"][0] |= {"at_most": -1}
    path.write_text(json.dumps(about))
    assert "a limit is negative" in run(new, "decide", path.parent, status=2)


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


def test_a_weight_repeats_a_row(scored):
    new = book(300, 1).assign(n=np.arange(300) % 4)
    weighted, repeated = scored(new, "--weight", "n"), scored(new.loc[new.index.repeat(new["n"])])
    for key in ("total_cost", "baseline_cost", "brier", "accuracy"):
        assert weighted[key] == pytest.approx(repeated[key])
    assert np.ptp(weighted["saved_interval"]) > 1.2 * np.ptp(repeated["saved_interval"])
    assert 39 < scored(new, "--weight", "n", "--limit", "review", 40)["limits"][0]["used"] <= 40
    heavy = scored(new.assign(n=new["n"] * 50), "--weight", "n", "--limit", "review", 40)
    assert "decided whole" in heavy["warnings"][-1]


def balanced(table):
    bad = table["status"] == "default"
    return pd.concat([table[bad], table[~bad][: bad.sum()]]), bad.mean()


def test_a_prior_gives_the_figures_of_the_population(scored):
    population = book(12_000, 1)
    sample, share = balanced(population)
    odds = sample["risk"] / (1 - sample["risk"]) * (1 - share) / share
    flags = ["--limit", "review", "10%"]
    truth = scored(population, *flags)
    found = scored(sample.assign(risk=odds / (1 + odds)), "--prior", share, *flags)
    assert found["savings_interval"][0] < truth["savings"] < found["savings_interval"][1]
    assert found["total_cost"] / len(sample) == pytest.approx(
        truth["total_cost"] / 12_000, rel=0.05
    )
    assert found["miscalibration"] is None and found["prior"]["default"] == pytest.approx(share)
    assert 0.095 < found["limits"][0]["used"] / len(sample) <= 0.1


def test_the_weights_of_a_prior_do_not_let_a_limit_see_the_labels(scored):
    rows = pd.DataFrame({"status": ["paid", "default"] * 500, "amount": 1000, "risk": 0.9})
    found = scored(
        rows.assign(day=rows.index // 10), "--prior", "5%", "--limit", "review", 1, "--per", "day"
    )
    reviewed = [cell["rows"] for cell in found["breakdown"] if cell["decision"] == "review"]
    assert sum(reviewed) <= 100 and abs(reviewed[0] - reviewed[1]) < 30


@pytest.mark.parametrize("flag", ["--prior", "--weight"])
def test_a_prior_or_weights_reach_the_saved_probabilities(run, tmp_path, flag):
    sample, share = balanced(loan_table(3000))
    sample = sample.assign(n=np.where(sample["status"] == "paid", 1 - share, share))
    flags = ["--weight", "n"] if flag == "--weight" else ["--prior", share, "--ignore", "n"]
    run(
        sample,
        "fit",
        *COSTS,
        "--positive",
        "default",
        *flags,
        "--members",
        "trees",
        "--no-refit",
        "--out",
        tmp_path / "m",
    )
    new = loan_table(3000, 1)
    p = kc.load(tmp_path / "m").decide(new)["probability_default"]
    assert p.mean() == pytest.approx(share, abs=0.04)
    in_keras = keras.saving.load_model(tmp_path / "m/model.keras")
    np.testing.assert_allclose(in_keras(in_keras.encode(new[:20]))[:, 1], p[:20], atol=1e-5)
    assert (
        "moved"
        not in run(sample, "decide", tmp_path / "m")[1] + run(new, "decide", tmp_path / "m")[1]
    )

    later, model = balanced(new)[0], ["--model", tmp_path / "m"]
    if flag == "--weight":
        error = run(later, "evaluate", *model, status=2)
        assert "fitted with --weight 'n', which this file lacks" in error
    else:
        found = run(later, "evaluate", *model)
        stated = run(later, "evaluate", *model, "--prior", share)
        assert found["total_cost"] == pytest.approx(stated["total_cost"])
    plain = run(later, "evaluate", *model, flag, "")
    assert plain["prior"] is plain["weight"] is None


def test_a_bare_prior_is_never_guessed_from_the_rarer_class(run):
    rows = pd.DataFrame({"y": [1, 1, 0] * 20, "probability_1": 0.6})
    flags = ["--label", "y", "--cost", 0, 1, 5, "--cost", 1, 0, 1, "--prior", 0.05]
    found = run(rows, "evaluate", *flags, "--probability", "probability_1")
    assert found["prior"] == {"1": 0.05, "0": 0.95}
    assert "whose share" in run(
        book(99, 0), "fit", *COSTS, "--prior", 0.05, "--out", "none", status=2
    )


def test_varying_a_number_is_setting_it_again_and_again(scored):
    new = book(500, 1)
    found = scored(new, "--vary", "lgd=0.2:1")
    (scenarios,) = (each["scenarios"] for each in found["assumptions"])
    assumed = kc.decide(new["risk"], matrices(new))
    assert [case["value"] for case in scenarios] == [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
    for case in scenarios:
        real, knowing = (
            outcomes(new, lgd=case["value"]),
            kc.decide(new["risk"], matrices(new, case["value"])),
        )
        right, wrong = real[np.arange(500), [knowing, assumed]].sum(axis=1)
        assert (case["total_cost"], case["regret"]) == pytest.approx((right, wrong - right))
        assert case["saved"] == pytest.approx(real.sum(axis=0).min() - right)
        assert case["changed_rows"] == np.sum(knowing != assumed)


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


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--prior", 5], "between 0 and 1"),
        (["--prior", "paid=0.5,default=0.2"], "sum to 1"),
        (["--vary", "lgd=1:0"], "accept=0.1:0.5"),
        (["--weight", "loss"], "must be 0 or more"),
    ],
)
def test_a_mistake_in_a_report_is_named(scored, arguments, cause):
    assert cause in scored(book(60, 1).assign(loss=-1), *arguments, status=2)
