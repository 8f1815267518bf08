"""What a report assumes: priors, weights, and the numbers in the costs."""

import keras
import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from tests.cli.loan_book import COSTS, book, matrices, outcomes
from tests.helpers import loan_table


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
        assert "fitted with --weight 'n', which this table lacks" in error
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
