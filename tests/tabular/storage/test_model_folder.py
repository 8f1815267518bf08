"""What a model folder holds of people, and what happens when its files do not fit."""

import copy
import json
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import keras_costsens as kc
from keras_costsens.cli import main
from keras_costsens.tabular.encoding.bin_learning import learn_encoding
from keras_costsens.tabular.encoding.levels import Places, hash_of
from keras_costsens.tabular.encoding.seen_rows import SeenRows
from keras_costsens.tabular.io.cells import spelling
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from tests.helpers import STORED, loan_problem, loan_table, seeds

RICHEST, POOREST, LARGEST_LOSS = 7_654_321.0, 1_234.56, 987_654.0


def people(rows, seed):
    random = np.random.default_rng(seed)
    table = loan_table(rows, seed)
    manager = random.integers(30, size=rows)
    return table.assign(
        email=[f"person{n}@example.org" for n in random.zipf(1.3, rows) % 200],
        manager=[f"Manager{n}" for n in manager],
        account=[f"{n:09}" for n in 7_770_001 + 13 * random.integers(90, size=rows)],
        doctor=[f"Doctor{n}" if n < 8 else "none given" for n in range(rows)],
        loss=table["amount"] * random.random(rows),
        status=table["status"].where(manager > 3, "default"),
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    table = people(1200, 0)
    table.loc[:1, "Annual income"] = RICHEST, POOREST
    table.loc[table["status"].eq("default").idxmax(), "loss"] = LARGEST_LOSS
    table.to_csv(folder / "people.csv", index=False)
    flags = ["--label", "status", "--positive", "default", "--cost-fn", "loss", "--cost-fp", "500"]
    flags += ["--outcome", "loss", "--categorical", "account", "--group", "", "--members", "trees"]
    assert main(["fit", str(folder / "people.csv"), *flags, "--out", str(folder / "m")]) == 0
    return folder / "m"


def test_no_file_holds_a_name_or_someones_exact_amount(folder):
    contents = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    with zipfile.ZipFile(folder / "model.keras") as archive:
        contents += map(archive.read, archive.namelist())
    whole = b"".join(contents)
    assert b"west side" in whole  # few categories stay readable, and the search can find them
    assert not re.search(rb"(?i)example\.org|(manager|doctor)\d|\b0*777[01]\d{3}\b", whole)
    for amount in (RICHEST, POOREST, LARGEST_LOSS):
        assert f"{amount:.9g}".encode() not in whole and np.float64(amount).tobytes() not in whole


def test_nothing_is_stored_for_a_category_or_a_word_of_fewer_than_five_rows():
    table = people(1200, 0)
    table.loc[:3, "région"] = "Jane Doe"
    cues = np.where(table["status"] == "default", "late", "early")
    table["note"] = [f"{cue} again at branch {n % 100} x{n // 4}" for n, cue in enumerate(cues)]
    fitted = kc.fit(table, loan_problem(group="", trust="*"), members="trees")._fitted
    encoding = fitted.blend.encoding
    parts = [*encoding.features, *encoding.target_encodings, *encoding.usual_values]
    parts = [each for each in [*parts, *fitted.profile.columns] if each.levels]
    assert {"email", "région"} <= {each.column for each in parts}
    for part in (each for each in parts if each.column in ("email", "région", "doctor")):
        cells = spelling.categories(table[part.column])
        is_found = Places(part.levels, part.key).of(cells) >= 0
        assert cells.counts()[cells.codes[is_found]].min() >= 5
    (text,) = encoding.texts
    assert [hash_of(word, text.key) in text.vocabulary for word in ("late", "x7")] == [True, False]


@pytest.mark.parametrize("name", ["report.json", "report.html"])
@pytest.mark.parametrize("is_foreign", [True, False])
def test_a_foreign_or_damaged_report_is_named_and_stops_no_decision(tmp_path, name, is_foreign):
    path = shutil.copytree(STORED / "folder_v7", tmp_path / "m") / name
    path.write_bytes((STORED / "folder_v6_khmer" / name).read_bytes() if is_foreign else b"{")
    model = kc.load(path.parent)
    assert len(model.decide({"note": "a", "x": 1})) == 1
    with pytest.raises(ValueError, match=f"{name} is damaged, or is the report of another"):
        model.report.save(tmp_path / "copy")


def test_a_damaged_report_of_an_older_folder_is_named(tmp_path):
    (shutil.copytree(STORED / "folder_v6_khmer", tmp_path / "m") / "report.json").write_text("{")
    with pytest.raises(ValueError, match=r"report\.json is damaged"):
        kc.load(tmp_path / "m").report.to_dict()


@pytest.mark.filterwarnings("ignore:Cells with")
def test_hashed_categories_are_found_alike_in_the_package_and_in_the_saved_model(folder):
    new, model = people(300, 1), kc.load(folder)
    new.loc[:3, "email"] = ["stranger@example.org", "", "None", " PERSON1@example.org"]
    risk = model.decide(new)["probability_default"]
    assert risk[new["manager"].isin(["Manager0", "Manager1"])].mean() > risk.mean() + 0.2
    assert model.decide(new.astype({"account": int}))["probability_default"].equals(risk)
    loaded = tf.saved_model.load(folder / "saved_model")
    serve = loaded.signatures["serving_default"]
    names = json.loads((folder / "model.json").read_text())["saved_model_inputs"]
    specs = serve.structured_input_signature[1]
    served = serve(**{n: tf.constant(new[c].tolist(), specs[n].dtype) for c, n in names.items()})
    np.testing.assert_allclose(served["probabilities"][:, 1], risk, atol=1e-5)


@given(seeds, st.integers(-6, 12), st.integers(10, 2000))
def test_rounded_edges_rise_and_enclose_every_row(seed, exponent, rows):
    random = np.random.default_rng(seed)
    values = (random.lognormal(0, 2, rows) - 3 * random.random()) * 10.0**exponent
    (feature,) = learn_encoding(ColumnReader().learn(pd.DataFrame({"x": values}))).features
    assert feature.edges[0] < values.min() and values.max() < feature.edges[-1]
    assert (np.diff(feature.edges) > 0).all() and not np.isin(feature.edges, values).any()


@pytest.mark.parametrize("distinct", [10**9, 30_000, 50])
def test_rows_that_recur_by_nature_are_not_taken_for_training_rows(distinct):
    rows = np.random.default_rng(0).integers(distinct, size=(7000, 1)).astype("float32")
    seen = SeenRows.of(rows[:5000])
    assert seen.share_of(rows[5000:]) == 0
    assert seen.share_of(rows[4000:6000]) == pytest.approx(0.5 * (distinct > 50), abs=0.05)


@pytest.mark.parametrize("name", ["model.keras", "saved_model/saved_model.pb"])
def test_a_file_of_another_model_is_refused(folder, tmp_path, name):
    mixed = shutil.copytree(folder, tmp_path / "m")
    shutil.copy(STORED / "folder_v3/model.keras", mixed / name)
    with pytest.raises(ValueError, match=f"{name} has changed, or belongs to another model"):
        kc.load(mixed)
    shutil.copy(folder / "model.keras", mixed)
    shutil.rmtree(mixed / "saved_model")
    assert kc.load(mixed)


def test_an_older_folder_refuses_the_weights_of_another_model(tmp_path):
    mixed = shutil.copytree(STORED / "folder_v3", tmp_path / "m")
    shutil.copy(STORED / "folder_v2/model.keras", mixed)
    with pytest.raises(ValueError, match="belongs to another model"):
        kc.load(mixed)


def places(item, path=()):
    """The path to each value in some JSON, but for the later entries of a list."""
    yield path
    children = (
        item.items()
        if isinstance(item, dict)
        else enumerate(item[:1])
        if isinstance(item, list)
        else ()
    )
    for key, child in children:
        yield from places(child, (*path, key))


DESCRIPTION = json.loads((STORED / "folder_v3/model.json").read_text())


@settings(max_examples=120)
@given(st.sampled_from(list(places(DESCRIPTION))), st.sampled_from([None, "x", -1, [], {}, [[]]]))
def test_a_damaged_description_gives_one_line_or_does_no_harm(tmp_path_factory, path, junk):
    folder = tmp_path_factory.mktemp("damaged")
    shutil.copy(STORED / "folder_v3/model.keras", folder)
    holder = parent = [copy.deepcopy(DESCRIPTION)]
    *steps, last = (0, *path)
    for step in steps:
        parent = parent[step]
    parent[last] = junk
    (folder / "model.json").write_text(json.dumps(holder[0]))
    assert main(["decide", str(folder), str(STORED / "folder_v3_decisions.csv")]) in (0, 2)
