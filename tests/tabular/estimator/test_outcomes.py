"""Amounts that are known only afterwards, where their true means are known."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import keras_costsens as kc
from keras_costsens.cli import main
from keras_costsens.tabular.problem.formula import Formula

FLAGS = ["--label", "gave", "--cost", "mail", "1", "2 - gift", "--cost", "mail", "0", "2"]
FLAGS += ["--cost", "skip", "*", "0", "--members", "trees", "--no-refit", "--quiet"]


def donors(rows, seed):
    """Three in ten give. The gift is skewed, and its mean is 2 or 20."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"rich": random.integers(2, size=rows), "age": random.random(rows)})
    gave = random.random(rows) < 0.3
    gift = (2 + 18 * table["rich"]) * random.exponential(size=rows)
    return table.assign(gave=gave * 1, gift=gift.where(gave))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("donors")
    donors(6000, 0).to_csv(folder / "old.csv", index=False)
    donors(1000, 1).to_csv(folder / "test.csv", index=False)
    donors(1000, 1)[["rich", "age"]].to_csv(folder / "new.csv", index=False)
    files = [folder / "old.csv", "--test", folder / "test.csv", "--out", folder / "m"]
    assert main(list(map(str, ["fit", *files, *FLAGS, "--outcome", "gift"]))) == 0
    return folder


@pytest.mark.slow
def test_in_compare_the_linear_model_learns_from_the_typical_amounts(folder, command, monkeypatch):
    seen, fit = [], kc.linear.CostSensitiveRegression.fit

    def noting(self, X, y, costs, weights):
        seen.append(costs)
        return fit(self, X, y, costs, weights)

    monkeypatch.setattr(kc.linear.CostSensitiveRegression, "fit", noting)
    flags = [*FLAGS[:-4], "--outcome", "gift", "--splits", 1, "--epochs", 1]
    assert command("compare", folder / "test.csv", *flags)[0] == 0
    assert len(np.unique(seen[0], axis=0)) == 1


def test_decisions_go_by_the_mean_and_are_judged_on_the_real_amounts(command, folder):
    rows, real = (
        pd.read_csv(io.StringIO(command("decide", folder / "m", folder / "new.csv")[1])),
        donors(1000, 1),
    )
    gifts = (2 - rows["expected_cost_mail"]) / rows["probability_1"]
    assert gifts.groupby(rows["rich"]).mean().tolist() == pytest.approx([2, 20], abs=1.3)
    mailed = rows["decision"] == "mail"
    assert mailed.equals(rows["rich"] == 1)
    report = json.loads((folder / "m/report.json").read_text())
    assert report["total_cost"] == pytest.approx(2 * mailed.sum() - real["gift"][mailed].sum())
    assert report["constant_costs"]["mail"] == pytest.approx(2000 - real["gift"].sum())
    assert report["importance"][0]["column"] == "rich" and report["warnings"] == []
    again = json.loads(
        command("evaluate", folder / "test.csv", "--model", folder / "m", "--json")[1]
    )
    assert again["total_cost"] == report["total_cost"] and "gift" not in again["columns"]
    assert kc.load(folder / "m").decide(real[mailed], reasons=1)["reason_1"].eq("rich = 1").all()

    loaded = tf.saved_model.load(folder / "m/saved_model")
    inputs = {name: tf.constant(rows[name], "float64") for name in ("rich", "age")}
    served = loaded.signatures["serving_default"](**inputs)["expected_cost"]
    np.testing.assert_allclose(served, rows.iloc[:, -2:], atol=1e-4)


def test_only_a_linear_formula_can_change_without_retraining(command, folder):
    def decided(formula):
        return command("decide", folder / "m", folder / "new.csv", "--cost", "mail", 1, formula)

    assert "'skip' for 1,000" in decided("2 - gift / 10")[2]
    assert "has not learnt" in decided("2 - min(gift, 5)")[2]


@pytest.mark.parametrize("blank", [np.nan, 0])
def test_an_amount_that_follows_the_label_saves_nothing_by_itself(command, tmp_path, blank):
    donors(800, 0).drop(columns="rich").fillna(blank).to_csv(tmp_path / "t.csv", index=False)
    arguments = [
        "fit",
        tmp_path / "t.csv",
        *FLAGS,
        "--json",
        "--overwrite",
        "--out",
        tmp_path / "m",
    ]
    assert "--outcome" in command(*arguments, "--ignore", "gift")[2]
    assert abs(json.loads(command(*arguments, "--outcome", "gift")[1])["saved"]) < 15


@pytest.mark.parametrize(
    "more, cause",
    [
        (["--outcome", "gift", "age"], "'age' is in no cost formula"),
        (["--outcome", "gift", "--cost", "skip", 0, "gift"], "class '0'.*'gift' is missing"),
        (["--outcome", "gift", "--budget", "mail", "gift", 5], "cannot use 'gift'"),
        (["--outcome", "gift", "--cost", "skip", 1, "gift^a", "--vary", "a=1:2"], "without retr"),
    ],
)
def test_a_mistake_is_named(command, folder, more, cause):
    status, _, err = command("fit", folder / "test.csv", *FLAGS, *more, "--out", folder / "none")
    assert status == 2 and pd.Series(err).str.contains(cause).all()


@pytest.mark.usefixtures("no_saved_model")
def test_in_python_a_formula_that_is_not_linear_is_learnt_as_a_whole(tmp_path):
    old, new = donors(4000, 0), donors(500, 1)
    costs = pd.DataFrame({0: [0, 2], 1: [0, "2 - min(gift, 10)"]})
    model = kc.CostSensitiveClassifier(members="trees", random_state=0)
    model.fit(old.drop(columns="gave"), old["gave"], costs, outcome="gift").save(tmp_path / "m")
    rows = kc.load(tmp_path / "m").decide(new[["rich", "age"]])
    capped = (2 - rows["expected_cost_1"]) / rows["probability_1"]
    means = np.array([2, 20])
    expected = means * (1 - np.exp(-10 / means))  # not the 10 that capping the mean would give
    assert capped.groupby(new["rich"]).mean().tolist() == pytest.approx(expected, abs=0.4)
    assert (
        model.predict(new).tolist() == rows["decision"].tolist() and rows["decision"].dtype == int
    )
    with pytest.raises(ValueError, match="data frame of formulas"):
        model.fit(old, old["gave"], [[0, 1], [1, 0]], outcome="gift")


TERMS = st.recursive(
    st.sampled_from(["x", "y", "k", "2"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({} + {})",
                "({} - {})",
                "({} * {})",
                "({} / {})",
                "-{}",
                "max({}, {})",
                "exp({})",
                "({})^2",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)


@given(TERMS)
def test_a_linear_formula_has_its_mean_at_the_means(text):
    formula = Formula(text, ["x", "y", "k"])
    columns = {"x": np.array([0.3, 1.9]), "y": np.array([0.2, 0.9]), "k": np.float64(0.7)}
    with np.errstate(all="ignore"):
        mean = np.mean(formula.evaluate(columns))
        at_means = formula.evaluate({name: np.mean(values) for name, values in columns.items()})
    if formula.is_linear_in(["x", "y"]) and np.isfinite(mean):
        assert mean == pytest.approx(at_means)


def test_factors_that_are_known_keep_a_formula_linear():
    assert Formula("-(max(k, 2) * x - y / exp(k))", ["x", "y", "k"]).is_linear_in(["x", "y"])
