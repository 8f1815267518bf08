"""Reasons and importance, on planted signals."""

import dataclasses
import itertools
import types

import numpy as np
import pandas as pd
import pytest
from scipy import special

import keras_costsens as kc
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.model import Model
from keras_costsens.tabular.runtime import reasons
from keras_costsens.tabular.runtime.pipeline import Pipeline
from keras_costsens.tabular.runtime.reasons import Reasons
from keras_costsens.tabular.runtime.typical_rows import typical_values
from tests.helpers import STORED, loan_problem


def planted(rows, seed):
    """Each of three causes makes a default all but certain. `fee` moves the threshold."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.random((rows, 3)).round(3), columns=["a", "b", "noise"])
    table["shop"] = [f"s{number}" for number in random.integers(80, size=rows)]
    table["amount"], table["fee"] = random.lognormal(5, 1, rows), 0.5
    causes = [table["a"] > 0.85, table["b"] < 0.06, table["shop"].isin(["s1", "s2", "s3"])]
    bad = random.random(rows) < np.where(np.any(causes, axis=0), 0.95, 0.04)
    return table.assign(status=np.where(bad, "default", "paid")), np.transpose(causes)


@pytest.fixture(scope="module")
def model():
    problem = loan_problem(fp="fee * amount", ignore="fee", group="", trust="*")
    return kc.fit(planted(3000, 0)[0], problem, members="trees", progress=False)._fitted


def test_the_first_reason_is_the_planted_cause(model):
    new, causes = planted(400, 1)
    alone = causes.sum(axis=1) == 1
    new, cause = new[alone], np.array(["a", "b", "shop"])[causes[alone].argmax(axis=1)]
    decided = Model(model).decide(new, reasons=2)
    expected = [f"{name} = {new[name].iloc[row]}" for row, name in enumerate(cause)]
    assert (decided["reason_1"] == expected).mean() > 0.95 and len(set(cause)) == 3
    alone = Model(model).decide(new[3:4], reasons=2)
    assert alone.iloc[0, -2:].tolist() == decided.iloc[3, -2:].tolist()


def test_a_column_of_the_costs_is_a_reason_if_it_moves_the_threshold(model):
    row = {"a": 0.5, "b": 0.5, "noise": 0.5, "shop": "s9", "amount": 1e4, "fee": 0.001}
    decided = Model(model).decide(row, reasons=6).iloc[0]
    assert decided[["decision", "reason_1", "reason_6"]].tolist() == ["default", "fee = 0.001", ""]


def test_the_pushes_are_the_shapley_values_of_the_lead(model):
    columns = ["a", "b", "noise"]

    def probabilities(positions):
        owners = [feature.column for feature in model.blend.encoding.features]
        a, b, noise = (positions[:, owners.index(name)] for name in columns)
        p = special.expit(a * b / 30 - noise / 5)
        return np.column_stack([1 - p, p])

    blend = types.SimpleNamespace(
        encoding=model.blend.encoding, probabilities=probabilities, reads_scores=False
    )
    known = dataclasses.replace(model, blend=blend)
    rows = planted(5, 1)[0]
    decided = Pipeline(known, ColumnReader()).decide(rows)
    typical = pd.DataFrame({name: typical_values(known, 32)[name] for name in columns})

    def worth(real):
        mixed = rows.drop(columns=[name for name in columns if name not in real])
        mixed = mixed.merge(typical.drop(columns=list(real)), how="cross")
        return (
            Pipeline(known, ColumnReader()).probabilities(mixed)[:, 1].reshape(5, -1).mean(axis=1)
        )

    exact = np.zeros((5, 3))
    for order in itertools.permutations(columns):
        for turn, name in enumerate(order):
            exact[:, columns.index(name)] += (worth(order[: turn + 1]) - worth(order[:turn])) / 6
    exact *= np.where(decided.choices, 1, -1)[:, None]
    pushes = pd.DataFrame(Reasons(known).pushes(decided), columns=[c.name for c in known.columns])
    np.testing.assert_allclose(pushes[columns], exact, atol=0.06)
    np.testing.assert_allclose(pushes[columns].sum(axis=1), exact.sum(axis=1), atol=1e-6)
    assert pushes.drop(columns=columns).abs().max(axis=None) < 1e-5 and np.abs(exact).max() > 0.3


def test_typical_rows_are_spread_as_training_was(model):
    typical = typical_values(model, 800)
    assert np.quantile(typical["a"], [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.06)
    assert np.median(typical["amount"]) == pytest.approx(np.exp(5), rel=0.15)
    assert len(set(typical["shop"].codes)) == 80 and typical["fee"] == pytest.approx(0.5, abs=1e-5)


def test_importance_is_in_money(model):
    new = planted(3000, 2)[0]
    report = Model(model).evaluate(new)
    found = {each.column: each.cost for each in report.importance}
    assert list(found)[:3] in (["a", "b", "shop"], ["a", "shop", "b"])
    shuffled = new.assign(a=new["a"].to_numpy()[::-1])
    refused = Model(model).decide(shuffled)["decision"] == "default"
    cost = kc.evaluate(
        new["status"] == "default", refused, kc.costs.binary(fn=new["amount"], fp=new["amount"] / 2)
    ).total_cost
    assert found["a"] == pytest.approx(cost - report.total_cost, rel=0.15)
    assert abs(found["noise"]) < found["a"] / 50


@pytest.mark.parametrize("version", [1, 2])
def test_released_folders_give_reasons(version):
    rows = pd.read_csv(STORED / f"folder_v{version}_decisions.csv", keep_default_na=False)
    reasons = kc.load(STORED / f"folder_v{version}").decide(rows, reasons=1)["reason_1"]
    assert (
        reasons.str.replace(r" (= .*|is missing)", "", regex=True).isin(rows.columns).mean() > 0.9
    )


@pytest.mark.parametrize(
    "cell, shown",
    [
        ("0.20620000000000002", "0.2062"),
        ("0.20620000362396240", "0.2062"),
        ("1234567.8900000001", "1234567.89"),
        ("1.0000000000000001e-05", "0.00001"),
        ("36.0", "36"),
        ("$1,200.50", "$1,200.50"),
    ],
)
def test_values_are_shown_as_people_write_them(cell, shown):
    assert reasons._as_people_write(cell) == shown
